"""Test spellings on any disk. `test_case_insensitive.py` has the tests that need one that ignores case."""

import unicodedata
from datetime import date

import pytest

from memoryd.system.paths import State, from_root, standard_spelling
from memoryd.system.spelling import ignores_case

from support import Folder


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Memory.md", "MEMORY.md"),
        ("memory.md", "memory.md"),
        ("MEMORY/Archive/A.md", "memory/archive/A.md"),
        ("Memory/Alice/Core/a.md", "memory/Alice/Core/a.md"),
        ("docs/Memory/a.md", "docs/Memory/a.md"),
    ],
)
def test_only_our_own_names_get_the_standard_spelling(path, expected):
    assert standard_spelling(path) == expected


def test_names_that_differ_in_case_stay_apart_where_the_disk_tells_them_apart(folder):
    if ignores_case(str(folder.root)):
        pytest.skip("this disk ignores case")
    folder.write({"Memory/a.md": "", "b.md": "", "B.MD": ""}).state.create()
    assert not ignores_case(str(folder.root))
    for path in ("Memory/a.md", "memory/a.md", "b.md", "B.MD"):
        assert from_root(path, str(folder.root)) == path
    assert State(str(Folder(folder.root.with_name("NOTES")).root)).folder != folder.state.folder


def test_a_note_with_a_decomposed_name_has_the_date_of_the_composed_name_in_git(notes):
    notes.write({"café/résumé.md": "kiwi"}).commit(GIT_AUTHOR_DATE="2024-03-05T12:00:00")
    folder, name = (unicodedata.normalize("NFD", name) for name in ("café", "résumé.md"))
    (notes.root / "café").rename(notes.root / folder)
    (notes.root / folder / "résumé.md").rename(notes.root / folder / name)
    notes.refresh()
    snapshot = notes.indexer.snapshot
    assert snapshot.date_of(snapshot.records[f"{folder}/{name}"]) == date(2024, 3, 5)
