import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from memoryd.errors import MemorydError
from memoryd.upkeep.digest import DigestRequest, digest, periods_between
from memoryd.upkeep.findings import read_findings
from memoryd.upkeep.remember import RememberRequest, remember
from memoryd.workspace.source import Source

from support import TODAY, eventually

LOG = "memory/2026-07-01.md"
CHINESE = {"MEMORY.md": "- 这个项目的所有记录都用中文来写，包括日志和决策。\n"}
WHY = ("decision", "loss")


def note(folder, text, minute=0, **options):
    return remember(
        RememberRequest(text, **options), folder.workspace, folder.journal, datetime(2026, 7, 1, 9, minute)
    )


def test_entries_go_to_todays_log_and_a_repeat_does_not(folder):
    written = [
        note(folder, text, minute)["written"]
        for text, minute in (("one", 0), ("two\n# lines", 0), ("one", 5), ("on", 5))
    ]
    assert written == [True, True, False, True]
    assert folder.read(LOG) == "# 2026-07-01\n\n## 09:00\n\n- one\n- two\n  # lines\n\n## 09:05\n\n- on\n"


@pytest.mark.parametrize(
    ("files", "fields"),
    [
        ({}, "- Outcome: ok\n- Cause: c\n- Fix: f\n- Files: `a.py`, `b.py`\n- Rule: r\n- Next: n\n"),
        (CHINESE, "- 结果：成功\n- 根因：c\n- 修复：f\n- 文件：`a.py`, `b.py`\n- 优化入库：r\n- 待继续：n\n"),
    ],
)
def test_a_structured_entry_is_in_the_workspaces_language(folder, files, fields):
    options = {
        "title": "Countdown",
        "outcome": "ok",
        "cause": "c",
        "fix": "f",
        "files": ("a.py", "b.py"),
        "rule": "r",
        "next": "n",
    }
    assert [note(folder.write(files), "drift", **options)["written"] for _ in range(2)] == [True, False]
    assert folder.read(LOG) == f"# 2026-07-01\n\n## 09:00 Countdown\n\n- drift\n{fields}"


def test_a_log_keeps_its_encoding_and_line_ends(folder):
    note(folder.write({LOG: "# 日志\r\n\r\nlast".encode("utf-16")}), "新的")
    assert folder.tree()[LOG].decode("utf-16") == "# 日志\r\n\r\nlast\r\n\r\n## 09:00\r\n\r\n- 新的\r\n"


def test_nothing_is_written_inside_an_expiring_section(folder):
    expiring = "# Trip [P2|expire:2026-07-02]\n\n- tickets\n"
    folder.write({LOG: expiring, "MEMORY.md": expiring})
    note(folder, "lasting")
    note(folder, "lasting", priority="P1", because=WHY)
    assert len(folder.janitor(today="2026-08-01")["archived"]) == 2
    assert all("lasting" in folder.read(path) for path in (LOG, "MEMORY.md"))


def test_nothing_is_written_into_a_log_that_expires_whole(folder):
    expiring = "---\npriority: P2\nexpire: 2026-07-02\n---\n- tickets\n"
    folder.write({LOG: expiring})
    assert [note(folder, "lasting")["written"] for _ in range(2)] == [True, False]
    assert folder.read(LOG) == expiring
    assert len(folder.janitor(today="2026-08-01")["archived"]) == 1
    assert "lasting" in folder.read("memory/2026-07-01-2.md")


def test_a_member_writes_in_their_own_folder(folder):
    folder.write({"memoryd.toml": 'team.members = ["alice"]'})
    assert [note(folder, "x", lesson=lesson)["path"] for lesson in (False, True)] == [
        "memory/alice/2026-07-01.md",
        "memory/lessons/alice.jsonl",
    ]


@pytest.mark.parametrize("because", [(), ("loss",), ("loss", "loss")])
def test_the_core_file_needs_two_reasons(folder, because):
    with pytest.raises(MemorydError, match=r"(?s)decision: .*reuse: .*loss: .*verifiable: .*today's log"):
        note(folder, "x", priority="P0", because=because)
    assert folder.tree() == {}


def test_a_core_item_gets_its_expiry_and_place_and_is_shown_its_like(folder):
    folder.write(
        {
            "MEMORY.md": "# M\n\n## Rules (P0)\n\n- Never deploy the API on a Friday\n\n## Anchors\n\n- a → b.md\n"
        }
    )
    first = note(folder, "Never deploy on Friday", priority="P0", because=WHY)
    assert [(item["line"], item["same"]) for item in first["similar"]] == [(5, False)]
    second = note(folder, "Staging is frozen", priority="P2", because=WHY)
    assert (first["line"], second["line"], second["expires"]) == (6, 14, "2026-07-31")
    assert note(folder, "Staging is frozen", priority="P2", because=WHY)["written"] is False
    assert folder.read("MEMORY.md").endswith(
        "Friday\n- [P0] Never deploy on Friday\n\n## Anchors\n\n- a → b.md\n\n## Remembered\n\n- [P2|expire:2026-07-31] Staging is frozen\n"
    )


def test_a_lesson_is_one_json_line(folder):
    assert [note(folder, text, lesson=True, cause="c")["written"] for text in ("先\n备份", "b", "b")] == [
        True,
        True,
        False,
    ]
    lines = folder.read("memory/lessons/lessons.jsonl").splitlines()
    assert (len(lines), json.loads(lines[0])) == (
        2,
        {"date": "2026-07-01", "lesson": "先\n备份", "cause": "c"},
    )


def test_a_new_state_keeps_the_old_one_in_the_log(folder):
    note(folder.write({"memory/SESSION-STATE.md": "# Task\n\nold work\n"}), "new work", state=True)
    assert folder.read("memory/SESSION-STATE.md") == "new work\n"
    assert folder.read(LOG).endswith("## 09:00 Earlier session state\n\n> # Task\n>\n> old work\n")


def test_twenty_writers_lose_nothing_and_each_finds_its_own_at_once(space):
    space.serve()
    space.write({"other.md": "unsaved"})

    def write(n):
        space.call("remember", text=f"entry{n}")
        return space.call("search", query=f'"entry{n}"')["results"]

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(write, [*range(20), *range(20)]))
    log = space.read(space.json("remember", "-", input="from stdin")["path"])
    assert [log.count(f"- entry{n}\n") for n in range(20)] == [1] * 20
    assert log.endswith("- from stdin\n")
    assert (space.paths("unsaved"), space.status()["gate"]) == ([], "closed")
    eventually(lambda: space.status()["pendingPaths"] == ["other.md"])


BY_HAND = """\
## 今日工作

**倒计时漂移**
├── 根因：两端各算各的
├── 修复：以服务器为准，密码是 hunter2hunter2
├── 优化入库：[规则](../rules/a.md)加一条
└── 待继续：补测试

## 14:00 Redis pool

### Root cause

The pool held 50.

### Next steps

- [ ] raise it
- [x] measure it

> **User:** Cause: only talk

```
Fix: only code
```
"""


def distil(folder, **options):
    return digest(DigestRequest(**options), folder.workspace, folder.journal, TODAY)


def test_a_digest_groups_findings_by_subject_with_links(folder):
    folder.write(
        {
            "memory/2026-06-29.md": BY_HAND,
            "memory/2026-06-28.md": "- Cause: last week\n",
            "MEMORY.md": "We write all of our notes in plain English. " * 20,
        }
    )
    note(folder, "works now", title="Redis pool", outcome="ok")
    result = distil(folder)
    text = folder.read("memory/insights/2026-W27.md")
    assert (result["from"], result["to"], result["logs"], result["subjects"]) == (
        "2026-06-29",
        "2026-07-05",
        2,
        2,
    )
    assert (
        "## 倒计时漂移\n\n- Cause: 两端各算各的 ([2026-06-29](../2026-06-29.md#L4))\n- Fix: 以服务器为准"
        in text
    )
    assert "- Rule: 规则加一条 (" in text
    assert "- Next: 补测试 (" in text
    assert (
        "## Redis pool\n\n- Outcome: ok — works now ([2026-07-01](../2026-07-01.md#L6))\n- Cause: The pool held 50. ("
        in text
    )
    for unsaid in ("hunter2", "raise it", "measure it", "only talk", "only code", "last week"):
        assert unsaid not in text
    assert distil(folder)["changedPaths"] == []
    assert distil(folder, period="month", date="2026-06")["path"] == "memory/insights/2026-06.md"
    assert distil(folder, date="2020-01-01")["path"] is None


def test_what_someone_adds_to_a_digest_survives_a_rerun(folder):
    note(folder, "x", title="Pool", cause="too small", fix="bigger")
    path = distil(folder)["path"]
    edited = folder.read(path).replace("- Fix:", "My aside.\n- Fix: (checked)")
    folder.write({path: f"Above.\n{edited}Below.\n"})
    note(folder, "y", title="Queue", cause="too slow")
    distil(folder)
    distil(folder)
    assert [
        folder.read(path).count(words)
        for words in ("Above.", "My aside.", "(checked)", "Below.", "too small", "too slow")
    ] == [1] * 6


def test_the_nightly_job_digests_what_it_missed(space):
    assert [(p.period, p.date) for p in periods_between(TODAY.replace(month=6, day=27), TODAY)] == [
        ("week", "2026-06-29"),
        ("week", "2026-06-22"),
        ("month", "2026-07-01"),
        ("month", "2026-06-01"),
    ]
    space.write({"memoryd.toml": "digest.auto = true"}).call(
        "remember", text="x", title="Pool", cause="too small"
    )
    space.run("stop")
    space.write({space.state.file("janitor.json"): '{"since": "2020-01-01T00:00:00"}'}).serve()
    eventually(lambda: len(space.paths("too small", role="insight")) >= 1)


@pytest.mark.parametrize("text", ["a\nb", "a\n\nb", "a\n```py\nopen", "a\n~~~~\nopen", "a\n<!-- open"])
def test_an_entry_neither_hides_nor_takes_in_the_next(folder, text):
    note(folder, text)
    first = folder.read(LOG)
    assert [note(folder, again)["written"] for again in (text, "a")] == [False, True]
    assert folder.read(LOG) == first + "- a\n"


@pytest.mark.parametrize("options", [{"cause": "c"}, {"title": "T"}, {}])
@pytest.mark.parametrize("text", ["- dash", "two\nlines"])
def test_a_core_item_of_any_form_is_not_written_twice(folder, text, options):
    twice = [note(folder, text, priority="P1", because=WHY, **options)["written"] for _ in range(2)]
    assert twice == [True, False]


@pytest.mark.parametrize("path", ["memory/SESSION-STATE.md", "SESSION-STATE.md"])
@pytest.mark.parametrize("old", ["# Billing, step 3", "<!-- billing -->"])
def test_a_state_is_replaced_where_it_is_and_nothing_of_it_is_lost(folder, path, old):
    note(folder.write({path: old}), "new", state=True)
    assert (folder.read(path), old in folder.read(LOG)) == ("new\n", True)


@pytest.mark.parametrize(
    ("log", "findings"),
    [
        (
            "## 支付\n**根因**\n\n签名不一致\n\n**修复：**\n- 改算法\n- 加测试\n\n午饭吃了面。\n",
            ["支付 cause 签名不一致", "支付 fix 改算法", "支付 fix 加测试"],
        ),
        (
            "## 登录\n- **原因分析**：过期\n- 解决方法 刷新\n- 待继续：无\n",
            ["登录 cause 过期", "登录 fix 刷新"],
        ),
        ("漂移\n├── 根因：各算各的\n│   时钟不准\n", ["漂移 cause 各算各的 时钟不准"]),
        (
            "## Redis\nCause: a port shared\nwith the mock\nLunch.\n",
            ["Redis cause a port shared with the mock"],
        ),
        (
            "## Redis\n- Root cause - cache\n- Next:\n  - rotate\n- lunch\n",
            ["Redis cause cache", "Redis next rotate"],
        ),
        ("## Redis\n### Root cause: DNS\n\nIt took an hour.\n", ["Redis cause DNS"]),
        ("- Fix: login\n  - Cause: clock\n", ["login fix login", "login cause clock"]),
        ("## Redis\n### TODO\n- ~~old~~\n- new\n", ["Redis done ~~old~~", "Redis next new"]),
        (f"## {'重构登录' * 6}\n- 根因：慢\n", [f"{'重构登录' * 6} cause 慢"]),
        ("## Staging\n- Moved it\n- Outcome: ok\n", ["Staging outcome ok — Moved it"]),
    ],
)
def test_findings_are_read_as_people_write_them(folder, log, findings):
    found = read_findings(Source(folder.write({LOG: log}).workspace, LOG), TODAY, TODAY)
    assert [" ".join(finding[:3]) for finding in found] == findings
