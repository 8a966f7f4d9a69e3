"""What is true now comes first, and an outdated hit points to its update. Today is 1 July 2026."""

import os
from datetime import datetime

import pytest

from memoryd.search.tense import tense_of

OLD = "memory/2025-12-13.md"
NEW = "memory/2026-06-18.md"
OTHER_NOTES = {
    f"memory/2026-03-{day:02}.md": f"- Reviewed PR {day}0 and answered {day} mails about the model.\n- 整理了第{day}章的笔记，默认排序没变。\n"
    for day in range(1, 21)
}
OPEN_PR = {
    f"memory/2026-05-0{day}.md": f"- PR 512 status: still open, waiting for review (day {day}).\n"
    for day in (1, 2, 3)
}
BUSY = "Long day: repaired the build cache, had lunch with the design team, {}, then cleaned up the wiki and went home."

# Each case is a query without a cue, the same with one, an old statement and its update.
CHANGES = [
    ("默认模型", "目前的默认模型是什么", "默认模型是 Alpha。", "默认模型换成了 Beta。"),
    ("默認模型", "現在的默認模型是什麼", "默认模型是 Alpha。", "默认模型是 Beta。"),
    ("周会时间", "周会现在是几点", "周会时间是周二 10点。", "下午和大家聊了一下，周会改到周四 15点，另外订了新的显示器。"),
    ("登录超时问题", "登录超时问题还在吗", "登录超时问题还没解决。", "登录超时已经修复并上线。"),
    ("发布会日期", "发布会现在是哪天", "发布会日期：8月12日", "发布会日期：9月9日"),
    ("接口限流", "接口限流最新是多少", "接口限流是每分钟 100 次。", "接口限流从 100 次提高到 300 次。"),
    ("default model", "what is the current default model?", "The default model is Alpha.", "The default model is Beta."),
    ("default model", "default model now", "The default model is Alpha.", BUSY.format("switched the default model to Beta")),
    ("api rate limit", "latest api rate limit", "The API rate limit is 100 requests a minute.", BUSY.format("raised the rate limit to 300 requests")),
    ("When is the launch?", "when is the launch now?", "The launch is on March 3.", "Launch postponed to April 9."),
    ("staging port", "which port does staging use now", "Staging listens on port 8080.", "Staging is on port 9090."),
    ("deploys frozen", "are deploys still frozen?", "Deploys are frozen.", "Deploys are open again."),
    ("deploy on Fridays", "do we still deploy on Fridays", "We deploy on Fridays.", "We don't deploy on Fridays."),
    ("orders database", "which orders database do we use now", "The orders database is Postgres.", "Moved from Postgres to SQLite."),
    ("where does Dana live", "where does Dana live these days", "Dana lives in Lyon.", BUSY.format("heard that Dana has moved to Porto")),
    ("结算模块负责人", "结算模块现在谁负责", "结算模块的负责人是阿明。", "阿芳接手了结算模块。"),
    ("where does Ines work", "where does Ines work now", "Ines works at Acme.", "Ines left Acme and joined Initech."),
    ("阿明在哪工作", "阿明现在在哪工作", "阿明在甲公司工作。", "阿明从甲公司离职，去了乙公司。"),
    ("merge on weekends", "can we merge on weekends now", "Never merge on weekends.", "Merges are allowed on weekends again."),
    ("renew the lease", "renew the lease status", "[ ] Renew the lease", "[x] Renew the lease"),
    ("how many reviewers per patch", "how many reviewers per patch now", "Two reviewers per patch.", "One reviewer per patch will do."),
]  # fmt: skip


def pointers(results):
    return {hit["path"]: hit["newer"]["path"] for hit in results if "newer" in hit}


@pytest.mark.parametrize(("plain", "present", "old", "new"), CHANGES)
def test_the_newer_of_two_statements_that_disagree_leads(notes, plain, present, old, new):
    notes.index(OTHER_NOTES | {OLD: f"- {old}\n", NEW: f"- {new}\n"})
    for query in (plain, present):
        results = notes.search(query)
        assert [hit["path"] for hit in results[:2]] == [NEW, OLD], query
        assert "newer" not in results[0]
        assert results[1]["newer"] == {"path": NEW, "startLine": 1, "date": "2026-06-18"}
        assert results[0]["score"] >= results[1]["score"]


@pytest.mark.parametrize(
    "update",
    ["PR 512 was closed.", "Closed #512 in favour of a smaller patch.", BUSY.format("merged PR 512")],
)
@pytest.mark.parametrize("query", ["latest status of PR 512", "is PR 512 still open?", "PR 512"])
def test_a_closed_pull_request_comes_before_the_days_on_which_it_was_open(notes, query, update):
    results = notes.index(OTHER_NOTES | OPEN_PR | {NEW: f"- {update}\n"}).search(query, max_results=3)
    assert results[0]["path"] == NEW
    assert set(pointers(results).values()) == {NEW}


def test_another_pull_request_is_not_an_update(notes):
    results = notes.index(OTHER_NOTES | OPEN_PR | {NEW: "- PR 513 status: closed.\n"}).search(
        "status of PR 512"
    )
    assert results[0]["path"] == "memory/2026-05-03.md"
    assert pointers(results) == {}


def test_an_update_is_found_behind_months_of_the_same_status(notes):
    days = [f"2026-{month:02}-{day}" for month in range(1, 6) for day in range(10, 29)]
    logs = {f"memory/{day}.md": f"- PR 512 status: still open, check {day[5:]}.\n" for day in days}
    notes.index(logs | {NEW: f"- {BUSY.format('closed PR 512')}\n"})
    for query in ("latest status of PR 512", "PR 512 open"):
        assert notes.paths(query)[0] == NEW, query


def test_repeated_status_lines_leave_room_for_other_notes(notes):
    why = {"memory/2026-04-02.md": "- Opened PR 512 to replace the retry loop with a queue.\n"}
    assert "memory/2026-04-02.md" in notes.index(OTHER_NOTES | OPEN_PR | why).paths(
        "PR 512 status", max_results=3
    )


def test_a_value_that_returns_is_the_present_one(notes):
    limits = {"2026-01-05": 100, "2026-02-05": 300, "2026-03-25": 100}
    notes.index(
        {f"memory/{day}.md": f"- The rate limit is {n} requests ({day}).\n" for day, n in limits.items()}
    )
    results = notes.search("rate limit")
    assert results[0]["date"] == "2026-03-25"
    assert pointers(results) == {"memory/2026-02-05.md": "memory/2026-03-25.md"}


def test_a_later_line_of_the_same_log_is_newer(notes):
    log = "## 09:00\n\n- The pool size is 10 workers.\n\n## 12:00\n\n- Lunch.\n\n## 17:00\n\n- Pool: 25 workers.\n"
    first, second = notes.index({NEW: log}).search("pool size")
    assert "25" in first["snippet"]
    assert second["newer"]["startLine"] == 11


def test_an_old_logs_heading_does_not_outrank_the_update(notes):
    notes.index(OTHER_NOTES | {OLD: "# Log\n\n## PR 512\n\nStill open.\n", NEW: "- PR 512 was merged.\n"})
    assert notes.paths("PR 512")[:2] == [NEW, OLD]


@pytest.mark.parametrize(
    ("query", "day"),
    [
        ("what was the default model originally?", "2025-01-10"),
        ("最初的默认模型是什么", "2025-01-10"),
        ("what was the previous default model?", "2025-12-13"),
        ("之前的默认模型是什么", "2025-12-13"),
        ("what was the default model before Gamma?", "2025-12-13"),
        ("default model in December 2025", "2025-12-13"),
    ],
)
def test_a_question_about_the_past_finds_the_past(notes, query, day):
    models = {"2025-01-10": "Alpha", "2025-12-13": "Beta", "2026-06-18": "Gamma"}
    logs = {
        f"memory/{d}.md": f"- The default model is {name}.\n- 默认模型是 {name}。\n"
        for d, name in models.items()
    }
    first = notes.index(OTHER_NOTES | logs).search(query)[0]
    assert (first["date"], first["newer"]["path"]) == (day, NEW)


def test_a_question_about_an_event_finds_that_event(notes):
    notes.index(OTHER_NOTES | {OLD: "- Opened PR 512.\n", NEW: "- Closed PR 512.\n"})
    assert notes.paths("when did we open PR 512?")[0] == OLD


@pytest.mark.parametrize("query", ["upload limit", "what is the current upload limit?"])
def test_a_change_to_something_with_a_similar_name_is_not_an_update(notes, query):
    notes.index({OLD: "- The upload limit is 10 MB.\n", NEW: "- Raised the download limit to 50 MB.\n"})
    results = notes.search(query)
    assert (results[0]["path"], pointers(results)) == (OLD, {})


def test_a_passing_mention_does_not_outdate_a_decision(notes):
    decision = "# Retries\n\nWe retry a payment with an idempotency key, because the bank may time out.\n"
    notes.index({"adr/2025-03-01-retries.md": decision, NEW: "- Showed Dana how a payment retry looks.\n"})
    results = notes.search("why do we retry a payment?")
    assert results[0]["role"] == "decision"
    assert pointers(results) == {}


@pytest.mark.parametrize(
    ("query", "old", "later"),
    [
        (
            "who owns the mail service",
            "The mail service is owned by Dana.",
            "Wrote a new test for the mail service.",
        ),
        (
            "can I now push keys to the wiki",
            "Never push keys to the wiki.",
            "Moved the wiki to a new disk after a push.",
        ),
        ("orders database", "The orders database is Postgres.", "Moved the blog from Postgres to SQLite."),
        (
            "how many nodes does the cluster have",
            "The cluster has 6 nodes.",
            "Switched the cluster to Grafana.",
        ),
        ("deploy tool", "The deploy tool is Ansible.", "Dropped Ansible course."),
        ("PR 512", "PR 512 is open.", "PR 512 isn't merged, and needs to be fixed."),
        ("支付功能", "支付功能还在开发中。", "支付功能还不能上线。"),
    ],
)
def test_a_later_note_that_changes_nothing_gets_no_pointer(notes, query, old, later):
    assert pointers(notes.index({OLD: f"- {old}\n", NEW: f"- {later}\n"}).search(query)) == {}


def test_a_later_note_on_a_part_of_the_subject_does_not_lead(notes):
    notes.index(
        {OLD: "- Fixed a leak in the mail queue reader.\n", NEW: "- Fixed a typo in the mail queue.\n"}
    )
    assert notes.paths("latest on the mail queue reader leak")[0] == OLD


def test_a_decision_record_is_dated_by_the_line_under_its_title(notes):
    record = "# Cache\n\nDate: {}\n\n## Decision\n\nThe session cache is {}.\n"
    notes.index(
        {
            "adr/a.md": record.format("2025-11-02", "Memcached"),
            "adr/b.md": record.format("2026-05-20", "Redis"),
        }
    )
    results = notes.search("session cache", max_results=2)
    assert (results[0]["date"], pointers(results)) == ("2026-05-20", {"adr/a.md": "adr/b.md"})


def test_a_future_date_updates_nothing(notes):
    notes.index(
        {OLD: "- The default model is Alpha.\n", "memory/2027-01-01.md": "- The default model is Beta.\n"}
    )
    assert pointers(notes.search("current default model")) == {}


CORE = {"MEMORY.md": "- The default model is Alpha.\n", NEW: "- Switched the default model to Beta.\n"}


def test_a_log_updates_a_core_item_only_if_the_item_is_surely_older(notes):
    assert notes.index(CORE).paths("current default model") == ["MEMORY.md", NEW]

    notes.commit(GIT_AUTHOR_DATE="2026-01-05T12:00:00").refresh()
    results = notes.search("current default model")
    assert (results[0]["path"], pointers(results)) == (NEW, {"MEMORY.md": NEW})

    results = notes.index({"MEMORY.md": "- The default model is Gamma.\n"}).search("current default model")
    assert (results[0]["path"], pointers(results)) == ("MEMORY.md", {})


def test_without_git_a_notes_age_comes_from_its_file(notes):
    long_ago = datetime(2026, 1, 5).timestamp()
    os.utime(notes.write(CORE).root / "MEMORY.md", (long_ago, long_ago))
    assert notes.index({}).paths("default model") == [NEW, "MEMORY.md"]


def test_the_item_that_replaces_a_log_line_leads_whatever_its_words(notes):
    notes.index(
        {
            OLD: "# Log\n\n- Dana is on call.\n",
            "MEMORY.md": f"- [P1|expire:2026-07-01] Ask Omar at night. (replaces `{OLD}:3`)\n",
        }
    )
    results = notes.search("who is on call")
    assert ([hit["path"] for hit in results], pointers(results)) == (["MEMORY.md", OLD], {OLD: "MEMORY.md"})
    assert pointers(notes.search("who is on call", today=datetime(2026, 7, 2).date())) == {}


def test_replacements_that_name_each_other_end(notes):
    notes.index({OLD: f"- kiwi one (replaces `{NEW}:1`)\n", NEW: f"- kiwi two (replaces `{OLD}:1`)\n"})
    assert sorted(notes.paths("kiwi")) == [OLD, NEW]


def test_no_pointer_leads_out_of_the_filter_or_to_a_deleted_note(notes):
    notes.index({OLD: "- The default model is Alpha.\n", NEW: "- The default model is Beta.\n"})
    assert pointers(notes.search("default model", until="2025")) == {}
    (notes.root / NEW).unlink()
    assert [(hit["path"], "newer" in hit) for hit in notes.search("default model")] == [(OLD, False)]


def test_sorting_by_date_gives_the_good_matches_newest_first(notes):
    days = [f"2026-{month:02}-15" for month in range(1, 7)]
    logs = {
        f"memory/{day}.md": f"- {'Heron deploy. ' * (7 - n)}Run {n} of many.\n" for n, day in enumerate(days)
    }
    notes.index(
        OTHER_NOTES | logs | {"memory/2026-06-30.md": "- Saw a heron.\n", "a.md": "Heron deploy notes."}
    )
    assert [hit["date"] for hit in notes.search("heron deploy", sort="date", max_results=9)] == [
        *days[::-1],
        None,
    ]
    assert [hit["date"] for hit in notes.search("heron deploy", sort="date", max_results=1)] == days[-1:]


def test_the_text_output_load_and_recall_show_the_pointer(space):
    space.write({"memoryd.toml": "hooks.recall = true\nhooks.min_score = 0"})
    space.write({OLD: "- The default model is Alpha.\n", NEW: "- The default model is Beta.\n"})
    shown = space.run("search", "default model", "--sort", "date").stdout
    assert shown.index("Beta") < shown.index("Alpha") < shown.index(f"→ newer: {NEW}:1 (2026-06-18)")
    label = f"{OLD}:1-1 (log), outdated by {NEW}:1"
    assert label in space.call("load", question="default model")["text"]
    assert label in space.call("hook", event="prompt", text="default model")["context"]


@pytest.mark.parametrize(
    ("tense", "queries"),
    [
        (
            "present",
            "latest build|is it still down|do we still use the original name|还在用吗|部署状态|现在呢",
        ),
        (
            "origin",
            "the initial plan|when did we originally meet|original status of PR 512|who was the first lead|一开始用什么",
        ),
        ("former", "we used to deploy how|当时的方案|what was it before the upgrade|工单当时是什么状态"),
        ("dated", "when did the status change|什么时候上线的"),
        (
            None,
            "current_user|git-status|the first sprint|when is the launch|还原数据库|状态同步|出现在哪里|项目前端|HTTP status 502|上线之前要做什么|用甲还是乙",
        ),
    ],
)
def test_a_querys_tense_comes_from_whole_cue_words(tense, queries):
    assert {query: tense_of(query) for query in queries.split("|")} == dict.fromkeys(
        queries.split("|"), tense
    )


def test_a_text_with_a_last_day_is_found_until_that_day_ends(notes):
    notes.remember("Deploys are frozen", until="2026-07-03")
    notes.refresh()
    assert notes.paths("frozen", today=datetime(2026, 7, 3).date()) == ["memory/2026-07-01.md"]
    assert notes.paths("frozen", today=datetime(2026, 7, 4).date()) == []


def test_a_replaced_log_line_points_to_the_item_that_remember_wrote(notes):
    notes.write({OLD: "# Log\n\n- Dana is on call.\n"}).remember(
        "Ask Omar at night.", replaces="Dana is on call"
    )
    results = notes.index({}).search("who is on call")
    assert (results[0]["path"], pointers(results)) == ("memory/2026-07-01.md", {OLD: "memory/2026-07-01.md"})
