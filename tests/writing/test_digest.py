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
        ("## Queue\n**Decision:** use SQS\nReason: cheap\n", ["Queue decision use SQS", "Queue why cheap"]),
        ("## Queue\n- **Action: stop polling.**\n- Why: unrelated\n", ["Queue action stop polling."]),
        (
            "## 队列\n- **决策：改用消息队列**\n- 最后决定先不扩容\n",
            ["队列 decision 改用消息队列", "队列 decision 最后决定先不扩容"],
        ),
        ("## Queue\n- TTL design decision: a day\n", ["Queue decision TTL: a day"]),
        ("## Queue\n### ✅ Decision: keep\n", ["Queue decision keep"]),
        (
            "## Queue\n### Key design decisions\n- **No retries** — too slow\n",
            ["Queue decision No retries — too slow"],
        ),
        ("## 关键技术决策\n### 存储\n1. **单文件**: 简单\n", ["存储 decision 单文件: 简单"]),
        (
            "## Queue\n- 14:05 UTC — Decision (Dana): wait\n- [P0] Decision: go\n",
            ["Queue decision wait", "Queue decision go"],
        ),
        (
            "## Queue\n- We decided to wait.\n- It ran. Decision: ship\n",
            ["Queue decision We decided to wait.", "Queue decision ship"],
        ),
        ("## Queue\n- Decision fatigue is real\n- Routine decisions: 10%\n- Nobody has decided\n", []),
        ("## Queue\n- We haven't decided to wait.\n- If we decided to wait, it fills.\n", []),
        ("## Queue\n- Have we decided to wait?\n- 决定用队列了吗？\n", []),
        (
            "## Queue\n| # | Decision | Why |\n|---|---|---|\n| 1 | SQS | cheap |\n\n| a | b |\n|---|---|\n| c | d |\n",
            ["Queue decision SQS — cheap"],
        ),
        (
            "## Queue\n- Fix: _pool skips `a**b**c` and src/**/x/**\n",
            ["Queue fix _pool skips `a**b**c` and src/**/x/**"],
        ),
        (
            "## Queue\nFix: two steps:\n- drain\n- --force it\n",
            ["Queue fix two steps", "Queue fix drain", "Queue fix --force it"],
        ),
        (
            "## Queue\n**Slow start**\n- Cause: DNS\n\n**Lost jobs**\n- Cause: OOM\n",
            ["Slow start cause DNS", "Lost jobs cause OOM"],
        ),
        ("## Queue\n### Next steps\n- drain\n\n---\n\nWritten by cron\n", ["Queue next drain"]),
    ],
)
def test_findings_are_read_as_people_write_them(folder, log, findings):
    folder.write({LOG: log})
    found = read_findings(OpenNote(folder.workspace, LOG), TODAY, TODAY)
    assert [f"{finding.subject} {finding.field} {finding.value}" for finding in found] == findings


def test_decisions_lead_and_each_fix_stays_with_its_cause(folder):
    log = (
        "## Pool\n- Cause: a1\n- Fix: b1\n- Cause: a2\n- Fix: b2\n## Queue\n- Fix: c1\n- Decision: use SQS\n"
    )
    text = folder.read(folder.write({LOG: log}).digest()["path"])
    places = [text.index(f": {value} (") for value in ("use SQS", "c1", "a1", "b1", "a2", "b2")]
    assert places == sorted(places)


def test_a_date_in_a_subject_does_not_date_its_findings(folder):
    folder.write({LOG: "## Frozen until July 20\n- Cause: audit\n## 2026-07-02 Pool\n- Cause: leak\n"})
    found = read_findings(OpenNote(folder.workspace, LOG), TODAY, TODAY)
    assert [(finding.subject, finding.day.day) for finding in found] == [
        ("Frozen until July 20", 1),
        ("Pool", 2),
    ]


def test_a_conversation_never_feeds_a_digest(folder):
    folder.write({"memory/conversations/claude/2026-07-01-ab12.md": "## Queue\n- Decision: use SQS\n"})
    assert folder.digest()["path"] is None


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
