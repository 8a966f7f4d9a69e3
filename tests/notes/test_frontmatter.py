"""Frontmatter is read in the forms in which people write it."""

import pytest

from memoryd.notes.formats.frontmatter import read_frontmatter
from memoryd.notes.note import read_note


@pytest.mark.parametrize(
    ("written", "aliases"),
    [
        ("aliases: tern, gull", ["tern", "gull"]),
        ("aliases: 燕鸥，海鸥", ["燕鸥", "海鸥"]),
        ('aliases: ["Tern, Arctic", gull]', ["Tern, Arctic", "gull"]),
        ('aliases: "Tern, Arctic"', ["Tern, Arctic"]),
        ("title: not: valid\naliases: tern, gull", ["tern", "gull"]),
        ("aliases: null", []),
    ],
)
def test_aliases_may_be_separated_by_commas(written, aliases):
    assert read_note("a.md", f"---\n{written}\n---\nText\n").ids == aliases


@pytest.mark.parametrize(
    "written",
    [
        "dc.title: Other\ntitle: Birds, mostly",
        "og:type: page\ntitle: Birds, mostly",
        "$schema: x.json\ntitle: Birds, mostly",
        "Last seen (UTC): noon\ntitle: Birds, mostly",
        "📅 due:\ntitle: Birds, mostly",
        "  dc.title: Other\n  title: Birds, mostly",
        '{"title": "Birds, mostly"}',
        r'{"icon": "\ud83d\udc26", "title": "Birds, mostly"}',
        '{\n\t"title": "Birds, mostly",\n\t"tags": ["sea"]\n}',
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_unusual_first_key_or_json_is_frontmatter(written, line_end):
    assert read_note("a.md", f"---\n{written}\n---\nText\n".replace("\n", line_end)).title == "Birds, mostly"


@pytest.mark.parametrize(("written", "title"), [("null", "Heading"), ("~", "Heading"), ('"null"', "null")])
def test_a_null_title_is_no_title(written, title):
    assert read_note("a.md", f"---\ntitle: {written}\n---\n# Heading\n").title == title


@pytest.mark.parametrize("prose", ["It was late. We said: go.", "**Note:** be brief", "> Quote: this"])
def test_prose_between_two_rules_is_no_frontmatter(prose):
    assert read_frontmatter(f"---\n{prose}\n---\nText\n").end == 0
