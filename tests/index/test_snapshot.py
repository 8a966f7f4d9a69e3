"""The shortcuts that a snapshot takes give the same answers as a plain search."""

from datetime import date

import pytest

from memoryd.index.queries import Terms
from memoryd.index.snapshot import PassageFilter

KIWI = Terms({"kiwi": 1}, ["kiwi"])
TODAY = PassageFilter(today=date(2026, 7, 1))


def sections(*texts):
    return "".join(f"## Part {number}\n\n{text}\n\n" for number, text in enumerate(texts))


def test_each_note_gets_its_best_passages_though_one_note_has_all_the_best(notes):
    files = {
        "long.md": sections(*["kiwi kiwi kiwi"] * 80),
        "short.md": sections("kiwi and a pear", "only a pear", "kiwi kiwi pear", "kiwi and two ripe pears"),
        "single.md": sections("kiwi and a plum"),
    }
    snapshot = notes.index(files).indexer.snapshot
    numbers = [snapshot.records[path].number for path in ("short.md", "long.md", "single.md")]
    found = snapshot.best_of_notes(numbers, KIWI, TODAY, 2)
    assert [(stored.record.path, stored.passage.headings[-1]) for stored in found] == [
        ("short.md", "Part 2"),
        ("short.md", "Part 0"),
        ("long.md", "Part 0"),
        ("long.md", "Part 1"),
        ("single.md", "Part 0"),
    ]


@pytest.mark.parametrize("expired", [1, 3, 10])
def test_expired_passages_take_no_places_however_many_score_higher(notes, expired):
    files = {
        "memory/old.md": sections(*["- [P2|expire:2020-01-01] kiwi kiwi kiwi kiwi"] * expired),
        "memory/new.md": sections(*["- One kiwi is left in the bowl that stands on the kitchen table."] * 3),
    }
    found = notes.index(files).indexer.snapshot.best_passages(KIWI, TODAY, 2)
    assert [stored.record.path for stored in found] == ["memory/new.md"] * 2


def test_a_link_that_was_removed_is_no_backlink(notes):
    notes.index({"docs/a.md": "A.", "kept.md": "[a](docs/a.md)", "edited.md": "[a](docs/a.md)"})
    assert notes.index({"edited.md": "No link."}).indexer.snapshot.backlink_count("docs/a.md") == 1


def test_a_note_that_links_in_two_ways_is_one_backlink(notes):
    files = {"docs/a.md": "A.", "both.md": "[a](docs/a.md) and [[a]]", "one.md": "[a](docs/a.md)"}
    assert notes.index(files).indexer.snapshot.backlink_count("docs/a.md") == 2
