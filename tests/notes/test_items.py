"""Which text each tag governs, and when it may go."""

from datetime import date

import pytest

from memoryd.notes.items import Policy, read_items
from memoryd.text.dates import find_date

CORE = Policy(created_dates=True, core=True)
MAY = date(2026, 5, 1)


def expiring(text, policy=CORE, path="MEMORY.md"):
    """Return the text and the last day of each item that expires."""
    items = read_items(path, text, policy)
    return [(text[item.start : item.end], item.expires) for item in items if item.expires]


@pytest.mark.parametrize(
    "line",
    [
        "- [P1|expire:2026-05-01] a",
        "* [p2 | Expires : 2026/5/1] a",
        "+ [P2][expires:2026/5/1] a",
        "1. [P2] [expire: 2026.05.01] a",
        "- 【P1｜expire：2026年5月1日】a",
        "- ［Ｐ１｜expire：２０２６－０５－０１］ a",
        "- **[P1|expire:2026-05-01]** a",
        "- **[P1]** [expire:20260501] a",
        "- [x] [P1|expire:2026-05-01] done",
        "- ⚠️ [P1|expire:May 1, 2026] a",
        "- \\[P1|expire:1 May 2026\\] a",
        "- [P1, expire=2026-05-01T10:00:00Z] a",
        "- [P1|过期:2026-5-1] a",
        "- [P1][2026-01-01][expire:2026-05-01] a",
        "• [P1|expire:2026-05-01] a",
        "1、[P1|expire:2026-05-01] a",
        "[P1|expire:2026-05-01] a",
        "- [P1:expire:2026-05-01] a",
        "- [P1 - 过期时间：2026-05-01] a",
        "- [P1][2026-01-31] a",
        "- [P2][ts:2026-04-01] a",
    ],
)
def test_every_spelling_expires_on_its_day(line):
    assert expiring(f"# M\n\n{line}\n\nAfter.\n") == [(line + "\n", MAY)]


TAG = "[P1|expire:2026-05-01]"


@pytest.mark.parametrize(
    ("before", "item", "after"),
    [
        ("- a\n", f"- {TAG} b\n  more\n  - child\n\n    deep\n", "- c\n"),
        ("- a\n", f"  - {TAG} b\n    - child\n", "  - sibling\n"),
        ("", f"- {TAG} b\nlazy line\n", "\nnew paragraph\n"),
        ("", f"- {TAG} b\n", "[P0] its own item\n"),
        ("", f"- {TAG} b\n", " - a sibling, though indented\n"),
        ("", f"- {TAG} b\n  ```\n  - [P0] code\n\n  # no heading\n  ```\n", "- c\n"),
        ("", f"- {TAG} b\r\n\t- child\r\n", "\r\n## Next\r\n"),
        ("", f"1. {TAG} b\n  - child, though Markdown says otherwise\n", "2. c\n"),
        ("Notes:\n", f"{TAG} b\n", "[P2|expire:2099-01-01] c\n"),
        ("# M\n\n", f"## Topic {TAG}\n\ntext\n\n### Sub\n\nmore\n\n", "## Next\n"),
        ("", f"## {TAG} Topic\n```\n## no heading\n```\n", "# Next\n"),
        ("", f"Topic {TAG}\n---\ntext", ""),
        ("", f"- {TAG} b\n", "---\n"),
        ("", f"- {TAG} b\n", "📌 line\n"),
        ("", f"- {TAG} b\n", "**Bold** line\n"),
        ("", f"- {TAG} b\n", "##cramped line\n"),
        ("", f"- {TAG} b\n", "① line\n"),
        ("", f"- {TAG} b\n", "（2） line\n"),
        ("", f"- {TAG} b\n", "二、 line\n"),
        ("", f"{TAG} 冻结发布\n", "生产库禁止直连\n"),
        ("", f"{TAG} a sentence that\nwraps\n", "Another note.\n"),
        ("- strip <!-- and 5%% from it\n", f"- {TAG} b\n", "- and --> and %% too\n"),
    ],
)
def test_an_item_reaches_as_far_as_its_children(before, item, after):
    assert expiring(before + item + after)[0] == (item, MAY)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("- [P0] a", None),
        ("- [P0|expire:2026-05-01] a", None),
        ("### P1 (fix this week)\n- a", None),
        ("It is a P1 bug, or [P2] at most.", None),
        (f"```\n- {TAG} a\n```", None),
        (f"text\n\n    - {TAG} a", None),
        (f"- `{TAG}` is the syntax", None),
        (f"<!--\n- {TAG} a\n-->", None),
        (f"%%\n\n- {TAG} a\n\n%%", None),
        ("- [P1](https://example.com) a", None),
        ("- [P1] a", "no date"),
        ("## Topic (P1 - 90天)\n- a", "no date"),
        ("### P2 - Temporary (30 days)\n- a", "no date"),
        ("- [P1|expire:2026-02-30] a", "not a day of the calendar"),
        ("- [P1|expire:03/04/2026] a", "day first or month first"),
        ("- [P1|expire:soon] a", "not a date"),
        ("- [P1|2026-05-01] a", "write expire:"),
        (f"- {TAG}[expire:2026-06-01] a", "two different dates"),
        (f"- [ ] {TAG} a", "open checkbox"),
        (f"- {TAG} a\n  - [ ] b", "open checkbox"),
        (f"- {TAG} [ ] a", "open checkbox"),
        (f"• [ ] {TAG} a", "open checkbox"),
        (f"- {TAG} a\n  1、[ ] b", "open checkbox"),
        (f"## T {TAG}\n- a <!-- b\n- [P0] c", "contains a P0"),
        (f"## T {TAG}\n- a <!-- b\n- [P0 永久] c", "contains a P0"),
        (f"## T {TAG}\n- a <!-- b\n- **P0**: c", "contains a P0"),
        (f"## T {TAG}\n- a\n\n##偏好\n- b", "next heading"),
        (f"## T {TAG}\n<!-- open\n\n## Next\n", "never closed"),
        (f"**{TAG} Steps:**\n- a", "introduces"),
        (f"- {TAG} Run:\n\n```\nx\n```", "introduces"),
        (f"Intro\n- {TAG} a\n---", "would become a heading"),
        ("- [P1][2026-01-01] a [expire:2027-06-01]", "another day"),
        ("- [P1][2026-01-01][due:2027-06-01] a", "another day"),
        ("- (P1|expire:2026-05-01) a", "square brackets"),
        ("- [P1|expire:9999-12-31] a", "outside the years"),
        (f"- tag it {TAG} like so", "not at the start"),
        (f"a sentence that wraps at\n{TAG} and goes on", "mid-sentence"),
        (f"## Use {TAG} in notes\ntext", "mid-sentence"),
        (f"> - {TAG} a", "quote"),
        ("| a |\n|---|\n| [P1][expire:2026-05-01] b |", "table"),
        (f"| a | b |\n|---|---|\n| {TAG} b |", "table"),
        (f"## Topic (P0)\n- {TAG} a", "under a P0"),
        (f"- {TAG} a\n  - [P0] b", "contains a P0"),
        (f"## T {TAG}\n- b, which is [P0]", "contains a P0"),
        (f"## T {TAG}\n- [P1] b", "contains an item that is kept"),
        (f"{TAG} a\n---\nb", "makes it a heading"),
        (f"```\nopen\n\n- {TAG} a", "never closed"),
        (f"- {TAG} a\n\n<<<<<<< HEAD\nb\n=======\n>>>>>>> x", "conflict markers"),
        ("---\npriority: P1\nexpire: 2026-05-01\n---\na", "core file"),
    ],
)
def test_a_doubtful_item_is_kept_with_a_reason(text, reason):
    assert expiring(text) == []
    reasons = [item.kept for item in read_items("MEMORY.md", text, CORE) if item.kept]
    if reason:
        assert reason in reasons[0]
    else:
        assert reasons == []


def test_an_item_lives_as_long_as_its_longest_child():
    text = f"- {TAG} a\n  - [P2|expire:2027-01-01] b\n  - [P2|expire:2026-01-01] c\n"
    assert [day for _, day in expiring(text)] == [date(2027, 1, 1), date(2027, 1, 1), date(2026, 1, 1)]


def test_a_creation_date_counts_only_where_the_policy_says():
    assert expiring("- [P1][2026-01-31] a", Policy()) == []
    assert expiring("- [P1][2026-04-21] a", Policy(p1_days=10, created_dates=True))[0][1] == MAY


@pytest.mark.parametrize(
    "fields", ["priority: P1\nexpire: 2026-05-01", "Priority: 'p2'\ncreated: 2026-04-01 09:00"]
)
def test_frontmatter_tags_the_whole_file(fields):
    text = f"---\n{fields}\n---\n# A\n"
    assert expiring(text, Policy(), "memory/a.md") == [(text, MAY)]


def test_a_jsonl_line_is_an_item():
    lines = [
        '{"priority": "P1", "expires": "2026-05-01"}\n',
        "{bad\n",
        '{"priority": "P0"}\n',
        '["P1"]\n',
        '{"priority": "P2", "created": "2026-04-01"}',
    ]
    assert expiring("".join(lines), Policy(), "memory/l.jsonl") == [(lines[0], MAY), (lines[4], MAY)]


@pytest.mark.parametrize(
    "text", ["2026-05-01-log", "20260501", "日报_2026年5月1日", "Friday, May 1st, 2026", "2026_05_01"]
)
def test_a_full_date_is_found_anywhere(text):
    assert find_date(text) == MAY


@pytest.mark.parametrize("text", ["6/10", "1-2", "v1.2.3", "2026-13-01", "120260501", "a20260501f", "13:36"])
def test_ambiguous_or_invalid_numbers_are_not_read_as_a_date(text):
    assert find_date(text, year=2026) is None


def test_a_date_without_a_year_is_found_only_when_a_year_is_given():
    assert find_date("5月1日") is None
    assert find_date("5月1日", 2026) == MAY
    assert find_date("May 1", 2026) == MAY
