"""A digest collects the findings of a period's logs, and keeps what people add to it."""

import pytest

from memoryd.journal.open_note import OpenNote
from memoryd.writing.digest import periods_between
from memoryd.writing.log_findings import read_findings

from support import TODAY, eventually

LOG = "memory/2026-07-01.md"

FREE_FORM_LOG = """\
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


def test_a_digest_groups_findings_by_subject_with_links(folder):
    folder.write(
        {
            "memory/2026-06-29.md": FREE_FORM_LOG,
            "memory/2026-06-28.md": "- Cause: last week\n",
            "MEMORY.md": "We write all of our notes in plain English. " * 20,
        }
    )
    folder.remember("works now", title="Redis pool", outcome="ok")
    result = folder.digest()
    text = folder.read("memory/insights/2026-W27.md")
    assert (result["from"], result["to"]) == ("2026-06-29", "2026-07-05")
    assert (result["logs"], result["subjects"]) == (2, 2)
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
    for left_out in ("hunter2", "raise it", "measure it", "only talk", "only code", "last week"):
        assert left_out not in text
    assert folder.digest()["changedPaths"] == []
    assert folder.digest(period="month", date="2026-06")["path"] == "memory/insights/2026-06.md"
    assert folder.digest(date="2020-01-01")["path"] is None


def test_what_someone_adds_to_a_digest_survives_a_rerun(folder):
    folder.remember("x", title="Pool", cause="too small", fix="bigger")
    path = folder.digest()["path"]
    edited = folder.read(path).replace("- Fix:", "My aside.\n- Fix: (checked)")
    folder.write({path: f"Above.\n{edited}Below.\n"})
    folder.remember("y", title="Queue", cause="too slow")
    folder.digest()
    folder.digest()
    for words in ("Above.", "My aside.", "(checked)", "Below.", "too small", "too slow"):
        assert folder.read(path).count(words) == 1, words


def test_the_nightly_job_digests_what_it_missed(space):
    requests = periods_between(TODAY.replace(month=6, day=27), TODAY)
    assert [(request.period, request.date) for request in requests] == [
        ("week", "2026-06-29"),
        ("week", "2026-06-22"),
        ("month", "2026-07-01"),
        ("month", "2026-06-01"),
    ]
    space.write({"memoryd.toml": "digest.auto = true"})
    space.call("remember", text="x", title="Pool", cause="too small")
    space.run("stop")
    space.write({space.state.file("janitor.json"): '{"since": "2020-01-01T00:00:00"}'}).serve()
    eventually(lambda: len(space.paths("too small", role="insight")) >= 1)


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
    folder.write({LOG: log})
    found = read_findings(OpenNote(folder.workspace, LOG), TODAY, TODAY)
    assert [f"{finding.subject} {finding.field} {finding.value}" for finding in found] == findings


@pytest.mark.parametrize("left", [None, "", "Moved to the NAS.\n"])
def test_a_digest_keeps_the_findings_of_logs_that_are_gone(folder, left):
    folder.write(
        {"memory/2026-06-29.md": FREE_FORM_LOG, "memory/2026-06-30.md": "## Queue\n- Cause: too slow\n"}
    )
    path = folder.digest()["path"]
    before = folder.read(path)
    for log in folder.root.glob("memory/*.md"):
        if left is None:
            log.unlink()
        else:
            log.write_text(left)
    assert folder.digest()["changedPaths"] == []
    assert folder.read(path) == before
    folder.remember("x", title="Disk", cause="too full")
    folder.digest()
    for words in ("两端各算各的", "too slow", "too full"):
        assert folder.read(path).count(words) == 1, words


def test_a_finding_that_was_corrected_in_its_log_leaves_the_digest(folder):
    path = folder.write({LOG: "## Queue\n- Cause: too slow\n"}).digest()["path"]
    folder.write({LOG: "## Queue\n- Cause: a full disk\n"}).digest()
    assert "too slow" not in folder.read(path)
    assert "a full disk" in folder.read(path)
