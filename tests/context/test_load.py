"""`load` gathers what an agent should read first."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memoryd.api.context import LoadRequest
from memoryd.context.load.load import load
from memoryd.text.terms import count_tokens

from support import TODAY

SMALL = {
    "MEMORY.md": "# Memory\n\n<!-- a hint -->\n- plain fact\n- [P0] never on Friday\n- [P1|expire:2026-06-30] stale fact\n- parent\n  - [P2|expire:2026-01-01] stale child\n",
    "memory/SESSION-STATE.md": "# State\n\n- Task: migrate billing\n",
    "memory/.abstract": "<!-- memoryd:abstract -->\nTopics:\n- divorce: 2026-07-01.md\n- billing: lessons/a.md\nKeywords: lawyer\n<!-- /memoryd:abstract -->\n",
    "memory/2026-07-01.md": "# 2026-07-01\n\n## 09:00\n\n- morning entry\n\n## 17:00\n\n- evening entry\n",
    "memory/2026-06-30-log.md": "- yesterday's entry\n",
    "memory/2026-06-29.md": "- older entry\n",
    "memory/lessons/a.md": "a lesson",
    "AGENTS.md": "agent rules",
    "USER.md": "home address",
}
HIT = {"path": "docs/a.md", "startLine": 3, "endLine": 3, "role": "note", "snippet": "the answer"}


def loaded(folder, results=(), **options):
    return load(LoadRequest(**options), folder.workspace, TODAY, list(results))


def test_the_parts_come_in_order_without_what_has_expired(folder):
    result = loaded(folder.write(SMALL), [HIT])
    order = [
        "never on Friday",
        "docs/a.md:3-3",
        "the answer",
        "migrate billing",
        "home address",
        "plain fact",
        "- parent",
        "Topics:",
        "evening",
        "morning",
        "yesterday's",
        "AGENTS.md",
    ]
    assert re.search(".*".join(order), result["text"], re.DOTALL), result["text"]
    assert not re.search("stale|older|a hint|agent rules", result["text"])
    assert result["text"].count("Friday") == 1
    assert result["omitted"] == []


@pytest.mark.parametrize(
    "template",
    [
        "# Session state\n\n<!-- fill in -->\n",
        "# 会话状态\n\n## 当前任务\n\n（暂无）\n\n- 目标：\n- [ ] \n",
        "> Update this before compaction.\n\n## Current Task\n[None]\n\n**Last updated:** [timestamp]\n- Status: none\n\n---\n*Keep it short.*\n",
    ],
)
def test_an_unfilled_template_is_left_out(folder, template):
    assert loaded(folder.write({"memory/SESSION-STATE.md": template}))["text"] == ""


def write_oversized_memory(folder):
    history = "".join(
        f"## Project {n}\n\n" + "".join(f"- fact {n}.{m} {'detail ' * 20}END\n" for m in range(12)) + "\n"
        for n in range(40)
    )
    log = "".join(
        f"## {n:02}:00\n\n" + "".join(f"- 记录 {n}.{m} {'很长的内容' * 12}END\n" for m in range(14)) + "\n"
        for n in range(24)
    )
    core = (
        f"# Memory\n\n{history}## Preferences\n\n- short answers END\n\n## Last\n\n- [P0] the one rule END\n"
    )
    return folder.write(SMALL | {"MEMORY.md": core, "memory/2026-07-01.md": log})


def test_an_oversized_core_gives_its_outline_and_rules_and_leaves_room_for_the_rest(folder):
    result = loaded(write_oversized_memory(folder))
    for wanted in (
        "the one rule",
        "## Project 0 :3-17",
        "short answers",
        "migrate billing",
        "记录 23.13",
        "yesterday's entry",
        "Topics:",
    ):
        assert wanted in result["text"]
    assert result["text"].index("short answers") < result["text"].index("outline")
    assert 1800 < result["tokens"] <= 2000
    assert result["text"].endswith(", ".join(result["omitted"]))
    assert {address.partition(":")[0] for address in result["omitted"]} == {
        "MEMORY.md",
        "memory/2026-07-01.md",
    }


@settings(max_examples=25)
@example(50)
@given(st.integers(50, 3000) | st.integers(50, 60_000))
def test_load_never_exceeds_the_budget_and_cuts_only_between_items(folder, budget):
    result = loaded(write_oversized_memory(folder), [HIT], budget=budget)
    assert count_tokens(result["text"]) == result["tokens"] <= budget
    assert ("=== Left out" in result["text"]) == bool(result["omitted"])
    for line in result["text"].split("\n"):
        if re.match("- (fact|记录)", line):
            assert line.endswith("END")
    ranges = [
        range(int(first), int(last) + 1)
        for first, last in re.findall(r"MEMORY\.md:(\d+)-(\d+)", " ".join(result["omitted"]))
    ]
    for number, line in enumerate(folder.read("MEMORY.md").split("\n"), 1):
        if line.startswith("- ") and line not in result["text"]:
            assert any(number in lines for lines in ranges)


def test_a_shared_conversation_gets_nothing_personal(folder):
    folder.write(
        SMALL | {"memoryd.toml": 'team.members = ["alice"]\n[[area]]\npaths = ["hr/"]\nprivate = true'}
    )
    hits = [
        HIT | {"path": path, "snippet": "secret"}
        for path in ("MEMORY.md", "USER.md", "hr/a.md", "memory/alice/a.md", "memory/2026-07-01.md")
    ]
    text = loaded(folder, [*hits, HIT], shared=True)["text"]
    assert not re.search("secret|Friday|fact|entry|divorce|lawyer|USER|address|MEMORY", text)
    assert all(wanted in text for wanted in ("the answer", "billing: lessons/a.md", "AGENTS.md"))


def test_a_member_gets_their_own_logs(folder):
    folder.write(
        {
            "memoryd.toml": 'team.members = ["alice", "bob"]',
            "memory/alice/2026-07-01.md": "hers",
            "memory/bob/2026-07-01.md": "his",
        }
    )
    assert loaded(folder)["text"].endswith("\nhers")


def test_load_from_the_command_line(space):
    space.write({"MEMORY.md": "- [P0] be kind\n", "docs/a.md": "Rollback takes a minute.\n"})
    answer = space.run("load", "how long is a rollback?").stdout
    assert re.search("be kind.*docs/a.md:1-1.*Rollback takes", answer, re.DOTALL)
    assert "=== Map ===\n" in space.run("load").stdout
    assert "question must be 4,000 characters at most" in space.run("load", "x" * 4001, status=2).stderr
    assert "--budget must be from 50" in space.run("load", "--budget", "1", status=2).stderr


@pytest.mark.parametrize(
    "state",
    [
        "# State\n\n## Current task: migrate billing\n",
        "> Migrating billing, step 3 of 5\n",
        "*Migrating billing*\n",
        "- Task: (see the PR) migrate billing (half done)\n",
        "- Task: [urgent] migrate billing [blocked]\n",
        '{"task": "migrate billing"}\n',
        "- [[billing]]\n",
        "- <https://example.com/billing>\n",
        "## Task\n\n- [ ] billing\n\n## Blockers\n\nNone\n",
    ],
)
def test_a_filled_state_is_never_taken_for_a_template(folder, state):
    assert "billing" in loaded(folder.write({"memory/SESSION-STATE.md": state}))["text"]


def test_text_stays_with_its_own_headings_and_a_heading_alone_is_kept(folder):
    folder.write(
        {
            "MEMORY.md": "# M\n## Alice\n### Likes\n- tea\n## Bob\n### Likes\n- coffee\n## No Fridays [P0]\n## Trip [P2|expire:2026-01-01]\n",
            "memory/2026-07-01.md": "# Log\n## Billing\n### Cause\nA\n## Login\n### Cause\nB\n## 15:00 Shipped\n",
        }
    )
    parts = loaded(folder)["text"].split("\n\n")
    assert [part.split("\n")[1:] for part in parts] == [
        ["## No Fridays [P0]"],
        ["### Alice › Likes", "- tea", "### Bob › Likes", "- coffee"],
        ["## 15:00 Shipped", "### Login › Cause", "B", "### Billing › Cause", "A"],
    ]


@pytest.mark.parametrize("line", ["  - item {} {}END\n", "Item {} {}END.\n", "Step {}: {}END\n"])
def test_one_huge_block_is_cut_between_its_own_items(folder, line):
    block = "".join(line.format(n, "detail " * 20) for n in range(300))
    core = block
    if line.startswith(" "):
        core = f"- Projects\n{block}  - [P0] the one rule\n"
    result = loaded(folder.write({"MEMORY.md": core}))
    assert 1500 < result["tokens"] <= 2000
    assert all("END" in shown for shown in result["text"].split("\n") if "detail" in shown)
    assert ("Projects\n  - [P0] the one rule" in result["text"]) == ("P0" in core)


def test_a_shared_conversation_gets_no_copy_or_summary_of_what_is_personal(folder):
    folder.write(
        {"memory/.abstract": "Mostly the divorce.\n- divorce lawyer\n- divorce: see 2026-07-01.md\n"}
    )
    paths = ("memory/archive/2026-01-01.md", "notes/memory/MEMORY.md")
    assert loaded(folder, [HIT | {"path": path} for path in paths], shared=True)["text"] == ""
