"""What a result is, and which results the filters let through."""

from datetime import date
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.api.errors import UsageError


def test_a_result_is_an_address_with_a_verbatim_snippet(notes):
    notes.index({"adr/2026-06-28-locks.md": "# Locks\n\nIntro.\n\n## 根因\n\nTwo timers disagree.\n"})
    (result,) = notes.search("timers")
    assert 0 < result.pop("score") < 1
    assert result == {
        "path": "adr/2026-06-28-locks.md",
        "startLine": 1,
        "endLine": 7,
        "snippet": "# Locks\n\nIntro.\n\n## 根因\n\nTwo timers disagree.",
        "source": "memory",
        "tier": "keyword",
        "title": "Locks",
        "heading": "根因",
        "role": "decision",
        "freshness": "fresh",
        "layer": "L1",
        "date": "2026-06-28",
    }


PIECES = [
    "apple ",
    "部署",
    "\n",
    "\n\n",
    "- ",
    "# ",
    "```\n",
    "\t",
    "pear. " * 40,
    "好" * 400,
    "| a |\n|-|\n",
    "\r",
    "> ",
    "---\n",
    " " * 800,
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=60))
def test_snippets_are_short_verbatim_and_apart(notes, pieces):
    text = "".join(pieces)
    results = notes.index({"a.md": text}).search("apple 部署 pear", max_results=20)
    lines = text.replace("\r\n", "\n").split("\n")
    assert bool(results) == any(word in text for word in ("部署", "apple", "pear"))
    for result in results:
        assert 0 < len(result["snippet"]) <= 700
        assert result["snippet"] in "\n".join(lines[result["startLine"] - 1 : result["endLine"]])
    for one, other in combinations(results, 2):
        assert one["score"] >= other["score"]
        assert one["endLine"] < other["startLine"] or other["endLine"] < one["startLine"]


def test_copies_make_one_result_and_leave_room(notes):
    notes.index({f"copy{n}.md": "kiwi kiwi" for n in range(60)} | {"other.md": "a kiwi among other fruit"})
    assert sorted(result["snippet"] for result in notes.search("kiwi")) == [
        "a kiwi among other fruit",
        "kiwi kiwi",
    ]


def test_an_area_reorders_equals(notes):
    notes.index(
        {f"{f}/a.md": f"kiwi n{n}" for n, f in enumerate(["archive", "daily", "adr", "drafts", "docs"])}
    )
    assert notes.paths("kiwi") == ["adr/a.md", "docs/a.md", "daily/a.md", "drafts/a.md", "archive/a.md"]


def test_a_changed_file_is_flagged_and_a_deleted_one_dropped(notes):
    notes.index({"a.md": "kiwi one", "b.md": "kiwi two", "c.md": "kiwi three"})
    notes.write({"a.md": "something else"})
    (notes.root / "b.md").unlink()
    answer = notes.answer("kiwi")
    assert {r["path"]: r.get("stale") for r in answer.results} == {"a.md": True, "c.md": None}
    assert answer.changed == {"a.md", "b.md"}


FILTERED = {
    "memory/alice/2026-05-01.md": "kiwi a",
    "memory/bob/2026-06-30.md": "kiwi b",
    "specs/fruit.md": "# Fruit\n\n## 2026-03-05\n\nkiwi c\n",
    "memory/.abstract": "kiwi d",
    "undated.md": "kiwi e",
}


@pytest.mark.parametrize(
    ("options", "letters"),
    [
        ({}, "abce"),
        ({"user": "alice"}, "a"),
        ({"role": "spec"}, "c"),
        ({"layer": "L0"}, "d"),
        ({"layer": "L2"}, "ab"),
        ({"path": "memory/**"}, "ab"),
        ({"path": "./specs"}, "c"),
        ({"path": "."}, "abce"),
        ({"path": "*-06-*.md"}, "b"),
        ({"path": "nowhere/"}, ""),
        ({"since": "2026-05-01"}, "ab"),
        ({"until": "2026-05"}, "ac"),
        ({"since": "yesterday", "until": "today"}, "b"),
        ({"since": "2026-03-05", "role": "log", "user": "bob"}, "b"),
        ({"min_score": 0.99}, ""),
    ],
)
def test_filters(notes, options, letters):
    assert (
        "".join(sorted(r["snippet"][-1] for r in notes.index(FILTERED).search("kiwi", **options))) == letters
    )


def test_filters_hold_for_anchors_and_titles(notes):
    notes.index({"MEMORY.md": "- kiwi → docs/kiwi.md\n", "docs/kiwi.md": "# Kiwi\n\ngreen\n"})
    assert notes.paths("kiwi", role="core") == ["MEMORY.md"]
    assert notes.paths("kiwi", since="2026") == []


def test_a_filter_reaches_past_better_matches(notes):
    notes.index(
        {f"docs/{n}.md": f"kiwi kiwi {n}" for n in range(200)} | {"rules/a.md": "kiwi " + "and so on " * 99}
    )
    assert notes.paths("kiwi", role="rule") == ["rules/a.md"]


def test_a_bad_date_names_the_option(notes):
    with pytest.raises(UsageError, match=r"since: .*YYYY-MM-DD"):
        notes.index({}).search("kiwi", since="03/04/2026")


def test_git_dates_a_note_that_has_no_date_even_when_the_commit_comes_later(notes):
    notes.index({"a.md": "kiwi a", "2026-01-02.md": "kiwi b"})
    assert notes.search("kiwi", path="a.md")[0]["date"] is None
    notes.commit(GIT_AUTHOR_DATE="2025-03-04T12:00:00")
    assert notes.refresh().read == 0
    notes.write({"笔记.md": "kiwi c"}).commit(GIT_AUTHOR_DATE="2025-08-09T12:00:00").refresh()
    dates = {result["path"]: result["date"] for result in notes.search("kiwi")}
    assert dates == {"a.md": "2025-03-04", "2026-01-02.md": "2026-01-02", "笔记.md": "2025-08-09"}
    assert notes.paths("kiwi", until="2025-03") == ["a.md"]


def test_an_expired_item_is_unseen_from_midnight_and_its_neighbours_are_not(notes):
    notes.index({"MEMORY.md": "- kiwi stays\n- [P1|expire:2026-06-30] kiwi mango\n  - child\n- also stays\n"})
    assert "mango" in notes.search("mango", today=date(2026, 6, 30))[0]["snippet"]
    answer = notes.answer("mango")
    assert (answer.results, answer.hidden) == ([], 1)
    assert [r["snippet"] for r in notes.search("kiwi stays child")] == ["- kiwi stays", "- also stays"]
    assert "mango" in notes.search("mango", include_archive=True)[0]["snippet"]


def test_what_the_janitor_moved_is_hidden_and_what_people_moved_is_stale(notes):
    notes.write({"MEMORY.md": "- [P2|expire:2026-01-01] mango one\n", "memory/archive/mine.md": "mango two"})
    (moved,) = notes.janitor()["archived"]
    notes.refresh()
    answer = notes.answer("mango")
    assert [(r["path"], r["freshness"]) for r in answer.results] == [("memory/archive/mine.md", "stale")]
    assert answer.hidden == 1
    assert moved["path"] in notes.paths("mango", include_archive=True)


def test_a_tag_outside_the_janitors_paths_hides_nothing_until_they_change(notes):
    notes.index({"docs/a.md": "- [P1|expire:2020-01-01] mango\n"})
    assert notes.paths("mango") == ["docs/a.md"]
    assert notes.index({"memoryd.toml": 'janitor.paths = ["docs/"]'}).paths("mango") == []


def test_a_superseded_note_is_stale(notes):
    notes.index({"adr/a.md": "kiwi one", "adr/b.md": "---\nsupersedes: a.md\n---\nkiwi two"})
    assert [(r["path"], r["freshness"]) for r in notes.search("kiwi")] == [
        ("adr/b.md", "fresh"),
        ("adr/a.md", "stale"),
    ]


def test_a_filter_holds_for_large_folders_and_for_notes_that_come_later(notes):
    notes.index({f"{folder}/{n}.md": f"kiwi {folder}{n}" for folder in "abc" for n in range(70)})
    for later in ({}, {"b/new.md": "kiwi fresh", "c/new.md": "kiwi other"}):
        notes.index(later)
        for folder in "bbac":
            found = {hit["path"] for hit in notes.answer("kiwi", path=folder, max_results=100).results}
            assert found == {path for path in notes.tree() if path.startswith(folder)}
