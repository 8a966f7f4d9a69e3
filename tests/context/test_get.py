"""`get` reads a part of a note."""

import unicodedata

import pytest

from memoryd.api.errors import UsageError

NOTE = "# Top\n\none\n\n## 根因 [P1|expire:2030-01-01]\n\ntwo\n\n### Deep dive\n\nthree\n\n## Next\n\nfour\n"


@pytest.mark.parametrize(
    ("path", "options", "text", "first"),
    [
        ("a.md:3-3", {}, "one", 3),
        ("a.md:13", {}, "## Next\n\nfour", 13),
        ("./a.md", {"from_": 7, "lines": 1}, "two", 7),
        ("a.md#deep-dive", {}, "### Deep dive\n\nthree", 9),
        ("a.md#根因", {"from_": 9}, "### Deep dive\n\nthree", 9),
        ("a.md:99", {}, "", 99),
    ],
)
def test_get_reads_a_part(notes, path, options, text, first):
    part = notes.write({"a.md": NOTE}).get(path, **options)
    assert part["status"] == "ok"
    assert part["path"] == "a.md"
    assert part["text"] == text
    assert part["from"] == first
    assert part["lines"] == len(text.splitlines())


def test_following_next_from_gives_the_whole_note(notes):
    text = "\n".join(f"line {n} " + "x" * (n % 400) for n in range(500))
    notes.write({"a.md": text + "\n"})
    parts = [notes.get("a.md")]
    while "nextFrom" in parts[-1]:
        assert parts[-1]["truncated"]
        parts.append(notes.get("a.md", from_=parts[-1]["nextFrom"]))
    assert parts[0]["lines"] == 120
    assert "\n".join(part["text"] for part in parts) == text


def test_a_huge_line_is_cut_unless_asked_for(notes):
    notes.write({"a.md": "x" * 100_000})
    assert len(notes.get("a.md")["text"]) == 20_000
    assert notes.get("a.md")["truncated"] is True
    assert len(notes.get("a.md", lines=1)["text"]) == 100_000


def test_names_with_address_characters_or_accents_are_found(notes):
    notes.write({"C# 1:2.md": "# A\n\nsharp", unicodedata.normalize("NFD", "café.md"): "coffee"})
    assert notes.get("C# 1:2.md#a")["text"].endswith("sharp")
    assert notes.get("café.md")["text"] == "coffee"
    assert notes.get(str(notes.root / "C# 1:2.md") + ":3")["text"] == "sharp"


@pytest.mark.parametrize(
    "path", ["../secret.md", "/etc/passwd", ".env", ".hidden/a.md", "link.md", "env.md", "docs", "."]
)
def test_only_notes_in_scope_are_served(notes, path):
    notes.write({"../secret.md": "s3", ".env": "s3", ".hidden/a.md": "s3", "docs/a.md": "a"})
    (notes.root / "link.md").symlink_to("../secret.md")
    (notes.root / "env.md").symlink_to(".env")
    part = notes.get(path)
    assert part["status"] == "error"
    assert part["text"] == ""


def test_a_missing_note_or_heading_gets_a_hint(notes):
    notes.write({"docs/deploy.md": NOTE})
    assert "Did you mean docs/deploy.md?" in notes.get("docs/delpoy.md")["error"]
    part = notes.get("docs/deploy.md#nope")
    assert part["status"] == "not_found"
    assert "Deep dive" in part["error"]


def test_a_backward_range_is_a_usage_error(notes):
    with pytest.raises(UsageError):
        notes.write({"a.md": NOTE}).get("a.md:9-3")
