"""`review` finds what needs a decision, stays quiet about the rest, and gives commands that settle it."""

import json
import os
import shlex
import time
import typing
from datetime import date, timedelta
from pathlib import Path

import pytest

from memoryd.api.context import LoadRequest
from memoryd.api.errors import UsageError
from memoryd.api.review import Kind, ReviewRequest
from memoryd.context.load.load import load
from memoryd.daemon.handlers import review as review_handler
from memoryd.lint.review.dismissals import Dismissals
from memoryd.lint.review.reviewer import Reviewer

from support import TODAY, eventually, patched

LOG = "memory/2026-06-20.md"
KEY = "ghp_" + "k3Jd8fLq0Zx7Vb2Nm5Rt9Wy4Hs6Gc1Pa8EuT"
ALPHA = {"MEMORY.md": "- Default model is Alpha\n", LOG: "- Switched the default model to Beta\n"}


def reviewer_of(folder):
    folder.state.create()
    return Reviewer(Dismissals(folder.state.file("review.json")))


def review(folder, **options):
    return reviewer_of(folder).review(ReviewRequest(**options), folder.workspace, TODAY)["findings"]


def kinds(folder):
    return [finding["kind"] for finding in review(folder)]


def command_of(folder):
    (finding,) = review(folder)
    return shlex.split(finding["command"])[1:]


def commit_on(folder, day):
    return folder.commit(GIT_AUTHOR_DATE=f"{day}T12:00:00+08:00")


def long_section(title, subject, lines=40):
    items = (
        f"- The {subject}{n} part needs washer{n} and gasket{subject}{n} fitted by hand.\n"
        for n in range(lines)
    )
    return f"## {title}\n\n{''.join(items)}\n"


CHANGED = [
    ("Default model is Alpha", "Switched the default model to Beta"),
    ("Default model is Alpha.", "The default model is now Beta."),
    ("**Default model:** Alpha", "Switched to Beta as the default model, because it is cheaper"),
    ("The default model is Alpha", "Default model is Beta"),
    ("The default model is Alpha", "We switched the default model from Alpha to Beta today."),
    ("The API timeout is 30 seconds", "Raised the API timeout to 60 seconds"),
    ("The API timeout is 30 seconds", "The API timeout is 60 seconds"),
    ("The team standup is at 9:30", "Standup moved to 10:00"),
    ("We use Postgres for the orders database", "Migrated the orders database from Postgres to SQLite"),
    ("Use npm for installs", "Switched from npm to pnpm"),
    ("The staging server runs on port 8080", "Moved the staging server to port 9090"),
    ("The staging server listens on port 8080", "The staging server now listens on port 9090"),
    ("Production runs on Heroku", "Migrated production to Fly"),
    ("PR 512 is still open", "PR #512 was merged this morning"),
    ("The billing export is broken", "The billing export is fixed"),
    ("Dana lives in Lisbon", "Dana moved to Berlin"),
    ("Deploy on Fridays", "Never deploy on Fridays"),
    ("Use tabs for indentation", "Use spaces for indentation"),
    ("User prefers dark mode", "User prefers light mode"),
    ("Prefer tabs over spaces", "Prefer spaces over tabs"),
    ("Use pnpm, not npm", "Use npm, not pnpm"),
    ("Deploys happen on Tuesdays", "Deploys now happen on Thursdays"),
    ("We deploy with Docker Compose", "We no longer use Docker Compose"),
    ("Telemetry is on", "Telemetry is off"),
    ("用户喜欢深色主题", "用户不喜欢深色主题"),
    ("PR 512 还没合并", "PR 512 已合并"),
    ("Editor: vim", "Editor: emacs"),
    ("默认模型是 Alpha。", "默认模型换成了 Beta。"),
    ("默认模型是 Alpha", "今天把默认模型从 Alpha 切换到 Beta，效果更好"),
    ("默认模型：Alpha", "默认模型是 Beta"),
    ("接口超时是 30 秒", "接口超时改为 60 秒"),
    ("数据库用 MySQL", "数据库迁移到了 PostgreSQL"),
    ("周五可以部署生产环境", "周五禁止部署生产环境"),
    ("每周例会在周二", "每周例会改到周四"),
    ("每周二发布新版本", "每周四发布新版本"),
    ("Dana is the on-call lead", "Lee is the on-call lead"),
    ("Dana is the on-call lead", "Lee took over as the on-call lead"),
    ("张伟是项目负责人", "李娜是项目负责人"),
    ("The user lives in Berlin", "The user moved to Lisbon"),
    ("用户住在北京", "用户住在上海"),
    ("用户住在北京", "用户搬到了上海"),
    ("The default model is Alpha", "Decision: the new default model is Beta"),
    ("The default model is Alpha", "Beta is now the default model"),
    ("The default model is Alpha", "Decided to switch the default model to Beta"),
    ("The default model is Alpha", "Correction: the default model is Beta, not Alpha"),
    ("We deploy to Heroku", "We now deploy to Fly"),
    ("Backups are stored in /mnt/old", "Backups are stored in /srv/vault"),
    ("Invoices go out on the 1st", "Invoices go out on the 15th"),
    ("The staging URL is https://a.example.org", "The staging URL is https://b.example.org"),
]
UNCHANGED = [
    ("Dana works at Acme", "Dana lives in Oslo"),
    ("Dana works on Borealis", "Dana works on Atlas"),
    ("The gateway runs on Linux", "The gateway runs on port 80"),
    ("Dana is a reviewer", "Lee is a reviewer"),
    ("Rack A has spare disks", "Rack B has spare disks"),
    ("Default model is Alpha", "The default model is slow today"),
    ("Default model is Alpha", "The default model is now faster"),
    ("默认模型是 Alpha", "默认模型是很慢的"),
    ("Default model is Alpha", "Switched the default model to Alpha"),
    ("Default model is Alpha", "Switched the default editor to Helix"),
    ("Default model is Alpha", "Switched the default embedding model to Gamma"),
    ("Default model is Alpha", "Should we switch the default model to Beta?"),
    ("Default model is Alpha", "If it gets slow, the default model is switched to Beta"),
    ("Default model is Alpha", "We have not switched the default model to Beta"),
    ("Default model is Alpha", "Benchmarked the default model on 40 prompts"),
    ("The staging port is 8080", "The production port is 443"),
    ("PR 512 is still open", "PR 513 was merged"),
    ("Server 1 is in Paris", "Server 2 is in Oslo"),
    ("Dana is a designer", "Dana is vegetarian"),
    ("User prefers dark mode", "User prefers short answers"),
    ("Run the tests before each commit", "Run the linter before each commit"),
    ("Never deploy on Fridays", "Deploy on Tuesdays"),
    ("Key insight: caches hide bugs", "Key insight: retries need jitter"),
    ("We use Python", "We use Docker"),
    ("Email: dana@example.org", "Email: nothing new"),
    ("默认模型是 Alpha", "考虑把默认模型换成 Beta"),
    ("默认模型是 Alpha", "默认编辑器换成了 Helix"),
    ("测试环境端口是 8080", "生产环境端口是 443"),
]


@pytest.mark.parametrize(("old", "new"), CHANGED)
def test_a_changed_fact_is_found_in_a_log_and_in_the_core_file(folder, old, new):
    folder.write({"MEMORY.md": f"# Memory\n\n- {old}\n", LOG: f"# 2026-06-20\n\n- {new}\n"})
    (finding,) = review(folder)
    assert (finding["kind"], finding["text"], finding["otherText"]) == ("outdated", old, new)
    assert (finding["address"], finding["otherAddress"]) == ("MEMORY.md:3", f"{LOG}:3")

    folder.write({"MEMORY.md": f"# Memory\n\n- {old}\n- {new}\n", LOG: ""})
    (finding,) = review(folder)
    assert (finding["kind"], finding["text"], finding["otherText"]) == ("conflict", old, new)


@pytest.mark.parametrize(("old", "new"), UNCHANGED)
def test_another_subject_a_plan_or_an_agreement_is_no_finding(folder, old, new):
    assert kinds(folder.write({"MEMORY.md": f"- {old}\n", LOG: f"- {new}\n"})) == []
    assert kinds(folder.write({"MEMORY.md": f"- {old}\n- {new}\n", LOG: ""})) in (
        [],
        ["duplicate"] * ("to Alpha" in new),
    )


def test_a_tidy_workspace_has_no_findings(folder):
    core = (
        "# Memory\n\n## Billing\n- Port: 8080\n- Status: live\n- The main branch is trunk\n\n"
        "## Search\n- Port: 9200\n- Status: live\n- The main branch is develop\n\n"
        "## People\n- Dana\n  - Timezone: UTC\n- Lee\n  - Timezone: PST\n\n"
        "## Rules\n- [P0] Never push to main\n- [P1|expire:2026-09-01] The freeze ends in September\n"
        "```\nDefault model is Alpha\nDefault model is Beta\n```\n"
    )
    log = "- Port: 3000\n- Fixed a typo\n> The main branch is next\n"
    assert kinds(folder.write({"MEMORY.md": core, LOG: log})) == []


def test_only_the_outdated_clause_is_replaced(folder):
    folder.write(ALPHA | {"MEMORY.md": "- [P0] Default model is Alpha. Dana's team pays $20 for it.\n"})
    action, text, flag, target = command_of(folder)
    assert (action, flag) == ("remember", "--replaces")
    assert text == "Default model is Beta. Dana's team pays $20 for it."
    assert target in folder.read("MEMORY.md")


@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        (
            "Default model is Alpha.",
            "Switched the default model from Alpha to Beta today.",
            "Default model is Beta.",
        ),
        ("默认模型是 Alpha。", "默认模型换成了 Beta。", "默认模型是 Beta。"),
        ("The user lives in Berlin", "The user moved to Lisbon", "The user lives in Lisbon"),
        ("API timeout: 30 seconds", "Raised the API timeout to 60", "Raised the API timeout to 60"),
    ],
)
def test_the_replacement_keeps_the_items_words_if_the_new_value_fits(folder, old, new, written):
    assert command_of(folder.write({"MEMORY.md": f"- {old}\n", LOG: f"- {new}\n"}))[1] == written


def test_the_last_word_of_the_logs_decides(folder):
    folder.write(ALPHA | {"memory/2026-06-25.md": "- Switched the default model back to Alpha\n"})
    assert kinds(folder) == []
    folder.write({"memory/2026-06-26.md": "- Switched the default model to Gamma\n"})
    assert "Gamma" in command_of(folder)[1]


@pytest.mark.parametrize(
    "core",
    [
        "## {}\n- Default model is Alpha\n",
        "## Models ({})\n- Default model is Alpha\n",
        "- {}: Default model is Alpha\n",
        "- Default model is Alpha ({})\n",
        "- [P1][{}] Default model is Alpha\n",
    ],
)
def test_an_item_is_dated_by_its_text_or_its_heading(folder, core):
    assert kinds(folder.write(ALPHA | {"MEMORY.md": core.format("2026-06-10")})) == ["outdated"]
    assert kinds(folder.write({"MEMORY.md": core.format("2026-06-25")})) == []


@pytest.mark.parametrize(("day", "expected"), [("2026-06-10", ["outdated"]), ("2026-06-25", [])])
def test_an_item_is_otherwise_dated_by_git(folder, day, expected):
    commit_on(folder.write({"MEMORY.md": ALPHA["MEMORY.md"]}), day)
    folder.write(ALPHA | {"MEMORY.md": "- The kettle is in the hall\r\n- Default model is Alpha\r\n"})
    assert kinds(commit_on(folder, "2026-06-30")) == expected


def test_a_first_commit_of_old_notes_dates_nothing(folder):
    assert kinds(commit_on(folder.write(ALPHA), "2026-06-30")) == ["outdated"]


def test_what_has_expired_or_was_replaced_is_left_out(folder):
    assert (
        kinds(folder.write(ALPHA | {"MEMORY.md": "- [P2|expire:2026-06-01] Default model is Alpha\n"})) == []
    )
    assert kinds(folder.write(ALPHA | {LOG: "- [P2|expire:2026-06-21] Default model is Beta\n"})) == []
    mark = {"memory/2026-06-21.md": f"- That was only a trial (replaces `{LOG}:1`)\n"}
    assert kinds(folder.write(ALPHA | mark)) == []


def test_another_members_notes_are_left_out(folder):
    config = 'user = "ann"\n[team]\nmembers = ["ann", "bob"]\njanitor = "bob"\n'
    folder.write({"memoryd.toml": config, "memory/ann/k.md": f"{KEY}\n", "memory/bob/k.md": f"{KEY}\n"})
    folder.commit().git("config", "user.name", "ann")
    assert [finding["address"] for finding in review(folder)] == ["memory/ann/k.md:1"]


def test_a_command_never_copies_an_ignored_log_into_git(folder):
    folder.write(ALPHA | {".gitignore": "memory/\n"})
    assert command_of(commit_on(folder, "2026-06-01")) == ["expire", "Default model is Alpha"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Always run the tests before you commit", "Run the tests before every commit."),
        ("提交前必须运行全部测试", "提交前必须运行全部测试。"),
        ("**Backups** run nightly to the vault in Oslo", "Backups run nightly to the vault"),
    ],
)
def test_an_item_that_says_no_more_is_a_duplicate(folder, first, second):
    (finding,) = review(folder.write({"MEMORY.md": f"## Rules\n- {first}\n\n## Notes\n- {second}\n"}))
    assert (finding["kind"], finding["text"], finding["otherText"]) == ("duplicate", second, first)


def test_the_copy_that_is_kept_is_the_permanent_one(folder):
    folder.write({"MEMORY.md": "- Never push to main\n- [P0] Never push to main\n"})
    assert command_of(folder) == ["expire", "MEMORY.md:1"]


def test_a_repeated_section_is_one_finding(folder):
    section = long_section("Pumps", "pump", 4)
    (finding,) = review(folder.write({"MEMORY.md": section + long_section("Fans", "fan", 4) + section}))
    assert (finding["kind"], finding["command"]) == ("duplicate", "memoryd expire MEMORY.md:15")
    assert review(folder, dismiss=finding["id"]) == []


def test_a_repeated_section_with_facts_of_its_own_is_moved(folder):
    second = long_section("Pumps", "pump", 6) + "- Spares come from Oslo by rail, twice a year, sealed.\n"
    (finding,) = review(folder.write({"MEMORY.md": long_section("Pumps", "pump", 12) + second}))
    assert (finding["kind"], finding["command"]) == ("duplicate", "memoryd move MEMORY.md:16")


def test_a_command_that_names_a_line_comes_before_those_that_would_move_it(folder):
    folder.write(ALPHA | {"MEMORY.md": "- Default model is Alpha\n" + "- Never push to main\n" * 2})
    assert kinds(folder) == ["duplicate", "outdated"]


def test_a_path_counts_only_if_git_has_removed_it(folder):
    core = "- Build with `tools/make.sh`\n- 部署见docs/old.md\n- Logs go to var/out.log\n- We deleted tools/make.sh\n"
    folder.write({"MEMORY.md": core, "tools/make.sh": "make\n", "docs/old.md": "# Deploy\n"}).commit()
    assert kinds(folder) == []
    folder.git("rm", "tools/make.sh")
    folder.git("mv", "docs/old.md", "docs/new.md")
    commands = [shlex.split(finding["command"])[1:3] for finding in review(folder.commit())]
    assert commands == [["remember", "部署见docs/new.md"], ["expire", "Build with `tools/make.sh`"]]


def test_no_secret_is_shown(folder):
    folder.write(
        {"MEMORY.md": f"- The deploy token is {KEY}\n" * 2 + long_section("Pumps", f"pump {KEY} ", 90)}
    )
    findings = review(folder, max_results=1000)
    assert findings[0]["command"].startswith("memoryd forget MEMORY.md:")
    assert KEY[4:12] not in json.dumps(findings)


def test_a_count_reads_only_the_newest_notes_until_a_review_has_read_all(folder, monkeypatch):
    monkeypatch.setattr("memoryd.lint.review.reviewer.MAX_COUNTED_BYTES", 100)
    secret = f"- The deploy token is {KEY}\n"
    folder.write({"MEMORY.md": secret, "docs/old.md": secret, "docs/new.md": secret})
    for age, path in enumerate(["docs/new.md", "docs/old.md", "MEMORY.md"]):
        os.utime(folder.root / path, (0, 1000 - age))
    reviewer = reviewer_of(folder)
    workspace = folder.workspace
    assert reviewer.count(workspace, TODAY) == reviewer.count(workspace, TODAY) == 2
    assert reviewer.review(ReviewRequest(), workspace, TODAY)["total"] == 3
    assert reviewer.count(workspace, TODAY) == 3


def test_no_kind_fills_the_list(folder):
    keys = "".join(f"- Bot {number} has the token {KEY}\n" for number in range(20))
    assert "outdated" in kinds(folder.write(ALPHA | {"memory/bots.md": keys}))


def test_a_dismissed_finding_stays_away_until_its_text_changes(folder):
    (finding,) = review(folder.write(ALPHA))
    assert review(folder, dismiss=finding["id"]) == []
    assert review(folder, dismiss=finding["id"]) == []
    assert kinds(folder.write({"MEMORY.md": "# Memory\r\n\r\n* Default model is Alpha\r\n"})) == []
    assert "Alpha" not in Path(folder.state.file("review.json")).read_text()
    assert kinds(folder.write({"MEMORY.md": "- Default model is Gamma\n"})) == ["outdated"]
    with pytest.raises(UsageError, match="No finding has the id 'abc'"):
        review(folder, dismiss="abc")


def test_unreadable_and_conflicted_notes_are_passed_over(folder):
    conflicted = "<<<<<<< ours\n- Editor: vim\n=======\n- Editor: emacs\n>>>>>>> theirs\n"
    folder.write({"MEMORY.md": conflicted, LOG: b"\0\1\2" * 50, "memory/lessons/a.jsonl": "{\n[1]\n"})
    assert kinds(folder) == []


def test_a_thousand_similar_items_take_seconds(folder):
    items = "".join(f"- The service w{n % 70}x runs on port {n} of host h{n // 70}x\n" for n in range(1000))
    started = time.process_time()
    review(folder.write({"MEMORY.md": items, LOG: items}))
    assert time.process_time() - started < 20


def loaded(folder, findings=0, **options):
    return load(LoadRequest(**options), folder.workspace, TODAY, [], findings=findings)


@pytest.mark.parametrize("budget", [100, 300, 2000])
def test_load_mentions_the_review_within_its_budget(folder, budget):
    result = loaded(folder.write({"MEMORY.md": long_section("Pumps", "pump", 200)}), 3, budget=budget)
    assert "3 findings" in result["text"]
    assert result["tokens"] <= budget
    assert "review" not in loaded(folder, 3, budget=budget, shared=True)["text"]


@pytest.mark.parametrize("holder", ["MEMORY.md", "memory/2026-07-01.md", "memory/lessons/lessons.jsonl"])
def test_load_leaves_out_a_replaced_log_line_and_the_mark(folder, holder):
    new = "The port is 90 (replaces `memory/2026-06-30.md:3`)"
    line = f"- {new}\n"
    if holder.endswith(".jsonl"):
        line = json.dumps({"lesson": new}) + "\n"
    log = "## Setup\n- Servers\n  - The port is 80\n  - The host is atlas\n"
    text = loaded(folder.write({"memory/2026-06-30.md": log, holder: line}))["text"]
    assert "- Servers\n  - The host is atlas" in text
    assert "port is 80" not in text
    assert "replaces" not in text


def test_status_and_load_follow_the_review_across_a_restart(space):
    patient = patched(review_handler, _MAX_WAIT_SECONDS=60)
    space.write(ALPHA).serve(patient)
    assert "1 finding to tidy" in space.run("status").stdout
    assert "1 finding to tidy" in space.call("load")["text"]
    assert (space.status()["review"], space.status()["warnings"]) == (1, [])
    (finding,) = space.call("review")["findings"]
    assert finding["command"] in space.run("review").stdout

    assert "No finding has the id" in space.run("review", "--dismiss", "0000", status=2).stderr
    assert "Nothing to review" in space.run("review", "--dismiss", finding["id"]).stdout
    space.run("stop")
    space.serve(patient)
    space.run("index", "--force")
    assert space.status()["review"] == 0
    assert "review" not in space.call("load")["text"]


def test_a_large_workspace_is_counted_in_the_background(space):
    space.write(ALPHA | {f"docs/{number}.md": "Some text.\n" for number in range(200)}).call("save")
    eventually(lambda: space.status()["review"] == 1)


def test_a_count_ends_although_requests_keep_coming(space):
    always_resting = {"_MIN_WORK_SECONDS": 0, "_REST_AFTER_REQUEST_SECONDS": 600}
    space.serve(
        patched(review_handler, _SMALL_NOTES=-1, _DELAY_SECONDS=0, _LONG_RESTS_SECONDS=0.2, **always_resting)
    )
    space.call("search", query="model")
    space.write(ALPHA).call("save")
    eventually(lambda: space.status()["review"] == 1)


def test_a_costly_count_puts_off_the_next_one_but_not_a_review(space):
    space.write(ALPHA).serve(
        patched(review_handler, _SMALL_NOTES=0, _DELAY_SECONDS=0, _PAUSE_PER_CPU_SECOND=1e6)
    )
    space.call("save")
    eventually(lambda: space.status()["review"] == 1)
    space.write({LOG: ""}).call("save")
    time.sleep(0.5)  # Time enough for a count, if one had started.
    assert space.status()["review"] == 1
    assert space.call("review")["total"] == 0


def test_each_command_settles_its_finding(space):
    soon = date.today() + timedelta(days=2)
    yesterday = date.today() - timedelta(days=1)
    core = (
        "# Memory\n\n## Facts\n"
        '- [P0] Default model is Alpha. Dana\'s "$HOME" is `big`.\n'
        "- 接口超时是 30 秒\n  - 见网关配置\n"
        "- [P0] Editor: vim\n- Editor: emacs\n"
        + "- Never push to main\n"
        * 3
        + "- Build with tools/make.sh\n- See docs/old.md first\n"
        f"- [P1|expire:{soon}] --force is allowed on the sandbox\n"
        f"- The bot's token is {KEY}\n\n"
        f"## Trip [P2|expire:{soon}]\n- The hotel is by the station\n\n"
        + long_section("Fans", "fan", 4) * 2
        + long_section("Pump's parts", "pump", 150)
    )
    lesson = {"lesson": "Retry with jitter", "cause": "a stampede", "priority": "P1", "expire": str(soon)}
    space.write({"MEMORY.md": core, "tools/make.sh": "make\n", "docs/old.md": "# Deploy\n"})
    commit_on(space, "2020-01-01").git("rm", "tools/make.sh")
    space.git("mv", "docs/old.md", "docs/new.md")
    log = f"- Switched the default model to Beta\n- 接口超时改为 60 秒\n- [P2|expire:{soon}] Lee is away\n"
    space.write({f"memory/{yesterday}.md": log, "memory/lessons/lessons.jsonl": json.dumps(lesson) + "\n"})
    space.commit()

    findings = space.call("review", maxResults=100)["findings"]
    assert {finding["kind"] for finding in findings} == set(typing.get_args(Kind))
    while findings:
        for finding in findings:  # in order, with no new list in between
            arguments = shlex.split(finding["command"])[1:]
            if finding["kind"] == "secret":
                arguments.append("--yes")
            space.run(*arguments)
        settled = {finding["id"] for finding in findings}
        findings = space.call("review", maxResults=100)["findings"]
        assert settled.isdisjoint(finding["id"] for finding in findings)

    assert space.status()["review"] == 0
    core = space.read("MEMORY.md")
    assert '[P0] Default model is Beta. Dana\'s "$HOME" is `big`.' in core
    assert "- 接口超时是 60 秒\n  - 见网关配置\n" in core
    assert (core.count("Never push to main"), core.count("Editor:"), core.count("## Fans")) == (1, 1, 1)
    assert "The hotel is by the station" in core
    assert "a stampede" in space.read("memory/lessons/lessons.jsonl")


def test_a_log_does_not_outdate_a_later_correction(folder):
    folder.write(ALPHA).remember("Default model is Gamma", replaces="Default model is Alpha")
    assert kinds(folder) == []
