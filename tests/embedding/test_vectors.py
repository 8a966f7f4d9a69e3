"""Which vectors are made, in what order, and which are kept. The model here only counts its work."""

import os
import sqlite3

import pytest

np = pytest.importorskip("numpy")

from memoryd.embedding.vectors import Vectors  # noqa: E402
from memoryd.index.snapshot import PassageFilter  # noqa: E402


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


def test_each_byte_is_embedded_once(notes, tmp_path):
    items = [f"- kiwi {number} " + "and so on " * 11 + "end" for number in range(3)]
    notes.index({"a.md": "# Fruit\n\n## Green\n\n" + "\n".join(items)})
    assert make_vectors(notes, tmp_path / "v") == [f"Fruit Green {items[0]}", *items[1:]]


def test_the_cache_of_a_model_long_out_of_use_is_deleted(notes, tmp_path):
    for name in ("old", "recent"):
        (tmp_path / f"{name}.sqlite").touch()
    os.utime(tmp_path / "old.sqlite", (0, 0))
    make_vectors(notes.index({"a.md": "kiwi"}), tmp_path / "new.sqlite")
    assert sorted(file.stem for file in tmp_path.glob("*.sqlite")) == ["new", "recent"]


def test_a_scan_finds_the_nearest_and_reads_on_when_a_filter_rejects_them(notes, tmp_path, monkeypatch):
    monkeypatch.setattr("memoryd.embedding.similarity._SHORTLIST_ROWS", 8)
    random = np.random.default_rng(1)
    query = random.standard_normal(300)  # The signs of 300 numbers don't fill whole words.

    def embed(texts):
        closeness = [4 * ("kiwi" in text) + 8 * ("best" in text) + ("lime" in text) for text in texts]
        return random.standard_normal((len(texts), 300)) + np.outer(closeness, query)

    files = {f"{word}{number}.md": f"{word} {number}" for word in ("kiwi", "other") for number in range(20)}
    files |= {f"plain{number}.md": f"plain {number}" for number in range(200)}
    snapshot = notes.index(files | {"best.md": "best", "lime.md": "lime"}).indexer.snapshot
    vectors = Vectors(str(tmp_path / "v"), snapshot)
    while vectors.load_next_note() or not vectors.complete:
        if not vectors.load_next_note():
            vectors.embed_next_batch(embed)
    similarity = vectors.table().compare(query)
    vectors.close()

    (best,) = similarity.nearest(snapshot, PassageFilter(), 1)
    assert best.record.path == "best.md"
    assert similarity.of(best)[0] > 0.95
    only_lime = PassageFilter(notes=frozenset([snapshot.records["lime.md"].number]))
    assert [stored.record.path for stored in similarity.nearest(snapshot, only_lime, 5)] == ["lime.md"]
    assert len(similarity.nearest(snapshot, PassageFilter(), 100)) == 22
