"""`load` makes a good start: rules first, the latest work in its order, and no noise."""

import re

import pytest

from memoryd.api.context import LoadRequest
from memoryd.context.load.load import load

from support import TODAY

CONTACTS = "## People\n\n| Name | Note |\n|---|---|\n" + "".join(
    f"| Person {n} | met at fair {n}, prefers email |\n" for n in range(300)
)
HISTORY = "## History\n\n" + "".join(f"- Shipped release {n} of the billing service\n" for n in range(300))
USER_TEMPLATE = (
    "# USER.md\n\n_Update this as you go._\n\n- **Name:**\n- **Pronouns:** _(optional)_\n- Timezone: [your timezone]\n\n"
    "## Context\n\n_(What do they care about?)_\n\n## Notes\n\n**Projects:**\n- \n- [ ] \n\n## 偏好\n\n（暂无）\n"
)


def text_of(folder, files, hits=(), **options):
    return load(LoadRequest(**options), folder.write(files).workspace, TODAY, list(hits))["text"]


def in_order(text, *wanted):
    return re.search(".*".join(map(re.escape, wanted)), text, re.DOTALL)


@pytest.mark.parametrize("budget", [300, 2000])
@pytest.mark.parametrize(
    "ending",
    [
        "## House rules\n\n- Tabs in KIWI files\n",
        "## Misc\n\n- Never deploy KIWI on a Friday\n",
        "## Misc\n\n- Mara prefers KIWI\n",
        "## Misc\n\n- Mara wants KIWI as PDF\n",
        "## Misc\n\n- No deploys on KIWI days\n",
        "## Misc\n\n- Keep KIWI commits small\n",
        "## 其他\n\n- 别在周末发 KIWI\n",
        "## Misc\n\n**Code style:**\n- Tabs in KIWI files\n",
        "## Misc\n\nAvoid these:\n\n- KIWI\n",
        "## Conventions\n\n| What | How |\n|---|---|\n| KIWI | tabs |\n",
        "## Misc\n\n- Always lint\n- Never force\n- Do not guess\n- Small KIWI commits\n",
        "## 其他\n\n- 部署 KIWI 前必须先备份\n",
        "## 沟通风格\n\n- KIWI 简短\n",
    ],
)
def test_a_rule_comes_first_wherever_it_stands(folder, ending, budget):
    text = text_of(folder, {"MEMORY.md": f"# Memory\n\n{CONTACTS}\n{HISTORY}\n{ending}"}, budget=budget)
    first_part = text.split("\n\n")[0]
    assert first_part.startswith("=== MEMORY.md: rules and preferences ===")
    assert "KIWI" in first_part
    assert not re.search("Person|Shipped", first_part)


def test_a_row_comes_with_the_head_of_its_table_and_the_line_that_introduces_it(folder):
    core = CONTACTS.replace("\n\n", "\n\nWho is who:\n\n")
    assert in_order(
        text_of(folder, {"MEMORY.md": core}), "Who is who:\n| Name | Note |\n|---|---|\n| Person 0"
    )
    assert "Who is who" not in text_of(folder, {"MEMORY.md": core.replace("fair", "fair " * 200)}, budget=150)


@pytest.mark.parametrize(
    "log",
    [
        "# Log\n## 09:00 Tea\nfirst\n## 10:00 Outage\n### Cause\ncause\n### Fix\nfix\n",
        "# Log\n## Tea\nfirst\n## Outage\n- cause {long}\n- fix {long}\n",
        "# Log\n## Day\n### 09:00\nfirst\n### 10:00\n#### Why\ncause\n#### How\nfix\n",
        "# 日志\n\n09:00 first\n\n10:00 cause\n\nfix\n",
        "- first\n- outage\n  - cause\n  - fix\n",
        "## Check\nfirst\n## Check\ncause\n\nfix\n",
    ],
)
def test_the_newest_entry_comes_first_and_keeps_its_own_order(folder, log):
    text = text_of(folder, {"memory/2026-07-01.md": log.format(long="word " * 100)})
    assert in_order(text.partition("\n")[2], "cause", "fix", "first")


def test_a_repeated_status_is_given_once(folder):
    log = "## 08:00 Deploy\nok\n" + "".join(f"## {hour}:00 Heartbeat\nok\n" for hour in range(10, 20))
    text = text_of(folder, {"memory/2026-07-01.md": log})
    assert text.split("\n")[1:] == ["## 19:00 Heartbeat", "ok", "## 08:00 Deploy", "ok"]


@pytest.mark.parametrize(
    "path",
    ["memory/daily/2026-07-01.md", "memory/2026/07/01.md", "journal/2026-07-01.md", "日记/2026-07-01.md"],
)
def test_a_log_is_found_in_a_folder_of_logs(folder, path):
    files = {path: "- kiwi", "memory/archive/2026-07-01.md": "- old", "docs/2026-07-01.md": "- other"}
    assert text_of(folder, files) == f"=== {path}: today, newest first ===\n- kiwi"


def test_after_a_gap_the_last_two_days_with_any_text_are_given(folder):
    days = {
        "07-09": "- future",
        "07-01": "# Log\n## Notes\n- \n",
        "06-26": "- fri",
        "06-24": "- wed",
        "06-23": "- tue",
    }
    text = text_of(folder, {f"memory/2026-{day}.md": log for day, log in days.items()})
    assert re.findall(r"\d+ days ago|- \w+", text) == ["5 days ago", "- fri", "7 days ago", "- wed"]


def test_a_small_budget_still_has_the_latest_entry(folder):
    files = {
        "MEMORY.md": HISTORY.replace("History", "Rules"),
        "memory/2026-06-20.md": f"- {'word ' * 50}kiwi",
    }
    assert "kiwi" in text_of(folder, files, budget=500)


def test_blanks_and_bare_headings_are_left_out(folder):
    files = {
        "USER.md": USER_TEMPLATE,
        "MEMORY.md": "# Memory\n## Lessons learned\n",
        "memory/2026-07-01.md": "## 09:00",
    }
    assert text_of(folder, files) == ""


@pytest.mark.parametrize(
    "line",
    [
        "- Allergies: none",
        "- Editor: (neo)vim",
        "- [[tea]]",
        "**Lesson:** compaction loses state",
        "- [x] tea",
    ],
)
def test_an_answer_among_blanks_is_kept(folder, line):
    assert text_of(folder, {"USER.md": f"{USER_TEMPLATE}\n{line}\n"}) == f"=== USER.md ===\n## 偏好\n{line}"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_both_sides_of_a_conflict_are_given_without_its_markers(folder, newline):
    core = (
        "<<<<<<< HEAD\nport 1\n||||||| base\nport 0\n=======\nport 2\n>>>>>>> main\n\nTitle\n=======\nend\n"
    )
    text = text_of(folder, {"MEMORY.md": core.replace("\n", newline)})
    assert text == "=== MEMORY.md (with both sides of an unresolved merge) ===\nport 1\nport 2\n# Title\nend"


def test_the_user_file_and_the_logs_are_never_shared(folder):
    files = {"USER.md": "- tea", "memory/USER.md": "- milk", "memory/daily/2026-06-20.md": "- sugar"}
    assert in_order(text_of(folder, files), "tea", "milk", "sugar")
    assert text_of(folder, files, shared=True) == ""


def test_an_imported_conversation_is_never_given(folder):
    path = "memory/conversations/claude/2026-07-01-tea.md"
    hit = {"path": path, "startLine": 1, "endLine": 1, "role": "conversation", "snippet": "tea"}
    assert text_of(folder, {path: "tea"}, [hit, hit | {"workspace": "other"}]) == ""
