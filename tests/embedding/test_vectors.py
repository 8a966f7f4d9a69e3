"""Which vectors are made, in what order, and which are kept. The model here only counts its work."""

import sqlite3

import pytest

np = pytest.importorskip("numpy")

from memoryd.embedding.vectors import Vectors  # noqa: E402


def make_vectors(notes, file):
    """Make the missing vectors, and return the texts from notes that were sent to the model."""
    asked = []

    def embed(texts):
        asked.extend(text for text in texts if "kiwi" in text)
        return np.ones((len(texts), 8), np.float32)

    vectors = Vectors(str(file), notes.indexer.snapshot)
    while vectors.load_next_note() or not vectors.complete:
        if not vectors.load_next_note():
            vectors.embed_next_batch(embed)
    assert vectors.covered == vectors.total
    vectors.close()
    return asked


def test_the_newest_notes_come_first(notes, tmp_path):
    days = [f"2026-{month:02}-{day:02}" for month in (3, 1, 2) for day in range(1, 29)]
    notes.index({f"{day}.md": f"kiwi {day}" for day in days})
    assert make_vectors(notes, tmp_path / "v") == [f"kiwi {day}" for day in sorted(days, reverse=True)]


def test_a_text_is_embedded_once(notes, tmp_path):
    old = "- kiwi old " + "and so on " * 12
    new = "- kiwi new " + "and so on " * 12
    assert make_vectors(notes.index({"a.md": old, "copy.md": old}), tmp_path / "v") == [old.strip()]
    (notes.root / "a.md").rename(notes.root / "b.md")
    assert make_vectors(notes.index({"copy.md": f"{old}\n{new}"}), tmp_path / "v") == [new.strip()]
    assert make_vectors(notes.index({"copy.md": "```"}), tmp_path / "v") == []
    assert make_vectors(notes.index({"copy.md": new}), tmp_path / "v") == []


def damage_the_rows(file):
    with sqlite3.connect(file) as database:
        database.execute("UPDATE vectors SET vector = x'00'")
    database.close()


def damage_the_file(file):
    file.write_bytes(b"junk" * 2000)


@pytest.mark.parametrize("damage", [damage_the_rows, damage_the_file])
def test_a_damaged_cache_is_made_again(notes, tmp_path, damage):
    file = tmp_path / "v"
    make_vectors(notes.index({"a.md": "kiwi"}), file)
    damage(file)
    assert make_vectors(notes, file) == ["kiwi"]


def test_only_vectors_long_out_of_use_are_dropped(notes, tmp_path):
    make_vectors(notes.index({"a.md": "kiwi kept", "b.md": "kiwi dropped"}), tmp_path / "v")
    with sqlite3.connect(tmp_path / "v") as database:
        database.execute("UPDATE vectors SET used = used - 100")
    database.close()
    assert make_vectors(notes.index({"b.md": ""}), tmp_path / "v") == []
    assert make_vectors(notes.index({"b.md": "kiwi dropped"}), tmp_path / "v") == ["kiwi dropped"]
