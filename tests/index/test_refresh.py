"""A refresh keeps the index equal to the notes, and recovers from damage and failures."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.api.errors import MemorydError
from memoryd.index import extract, indexer, schema, store
from memoryd.index.snapshot import PassageFilter

from support import Indexed, at_once


def index_contents(notes):
    """Return the number of documents, which would reveal an orphaned one, and all the passages."""
    snapshot = notes.indexer.snapshot
    passages = []
    for record in snapshot.records.values():
        for stored in snapshot.passages_of_note(record, PassageFilter(), 1000):
            passages.append((stored.record.path, stored.record.title, repr(stored.passage)))
    return snapshot._searcher.num_docs, sorted(passages)


FOLDERS = st.sampled_from(["a", "b", "a/c", "memory", ".hidden"])
FILES = st.builds("{}/{}".format, FOLDERS, st.sampled_from(["x.md", "y.md", "z.txt", "w.jsonl"]))
TEXTS = st.sampled_from(["", "one", "two", "# T\n\n部署\n\n## U\n\n" + "long. " * 400, "\0\1\2\3"])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["write", "atomic save", "same stat"]), FILES, TEXTS),
    st.tuples(st.just("rename"), FILES, FILES),
    st.tuples(st.just("rename"), FOLDERS, FOLDERS),
    st.tuples(st.just("delete"), FILES | FOLDERS, st.none()),
    st.tuples(st.just("write"), st.just("memoryd.toml"), st.sampled_from(["", 'index.exclude = ["b/"]'])),
    st.tuples(st.sampled_from(["refresh", "refresh", "restart"]), st.just(""), st.none()),
)


def apply_step(notes, step, name, argument):
    """Carry out one of STEPS, and return the workspace to go on with."""
    path = notes.root / name
    if step == "write":
        notes.write({name: argument})
    elif step == "atomic save":
        notes.write({name + "~": argument})
        os.replace(f"{path}~", path)
    elif step == "same stat" and path.exists():
        before = path.stat()
        path.write_bytes(path.read_bytes().swapcase())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif step == "rename" and path.exists() and not (argument + "/").startswith(name + "/"):
        target = notes.root / argument
        target.parent.mkdir(parents=True, exist_ok=True)
        if not target.is_dir():
            path.rename(target)
    elif step == "delete" and path.is_dir():
        shutil.rmtree(path)
    elif step == "delete":
        path.unlink(missing_ok=True)
    elif step == "refresh":
        notes.refresh()
    elif step == "restart":
        notes.indexer.close()
        return Indexed(notes.root)
    return notes


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=8, max_size=30))
def test_the_incremental_index_equals_a_rebuilt_one(tmp_path, steps):
    notes = Indexed(tempfile.mkdtemp(dir=tmp_path)).index({"a/x.md": "first", "b/y.md": "second"})
    for step in steps:
        notes = apply_step(notes, *step)
    notes.refresh()
    incremental = index_contents(notes)
    at_once(notes.indexer.rebuild(lambda: notes.workspace))
    assert incremental == index_contents(notes)
    notes.indexer.close()


@pytest.fixture
def reads(monkeypatch):
    """Return a list that collects the names of the files that are read."""
    names = []
    read_file = extract.read_file

    def recorded(file):
        names.append(Path(file).name)
        return read_file(file)

    monkeypatch.setattr(extract, "read_file", recorded)
    return names


def test_a_save_of_one_file_reads_one_file_and_a_restart_reads_none(notes, reads):
    notes.index({"a.md": "one", "b.md": "two", "binary.md": b"\0\1\2\3"})
    reads.clear()
    assert notes.write({"b.md": "changed"}).refresh().counts() == {"added": 0, "changed": 1, "removed": 0}
    generation = notes.indexer.generation
    notes.indexer.close()
    restarted = Indexed(notes.root)
    restarted.refresh()
    assert reads == ["b.md"]
    assert restarted.indexer.generation == generation
    assert restarted.paths("changed") == ["b.md"]


def test_touching_a_file_does_not_count_as_a_change(notes):
    notes.index({"a.md": "one"})
    os.utime(notes.root / "a.md", (1, 1))
    assert notes.refresh().counts() == {"added": 0, "changed": 0, "removed": 0}
    assert "stale" not in notes.search("one")[0]


def test_a_file_with_a_racy_fingerprint_is_read_again(notes, reads, monkeypatch):
    read_file = extract.read_file
    with monkeypatch.context() as patch:
        patch.setattr(extract, "read_file", lambda file: read_file(file)._replace(racy=True))
        notes.index({"a.md": "one"})
    reads.clear()
    notes.refresh()
    notes.refresh()
    assert reads == ["a.md"]


def test_a_save_during_a_rebuild_is_served_and_survives_the_swap(notes, monkeypatch):
    monkeypatch.setattr(indexer, "_SLICE_SECONDS", 0)
    notes.index({"a.md": "one", "b.md": "two", "c.md": "three"})
    rebuild = notes.indexer.rebuild(lambda: notes.workspace)
    next(rebuild)
    (notes.root / "c.md").unlink()
    assert notes.index({"a.md": "fresh"}).paths("fresh") == ["a.md"]
    generation = notes.indexer.generation
    at_once(rebuild)
    assert sorted(notes.paths("fresh one two three")) == ["a.md", "b.md"]
    assert notes.indexer.generation > generation


def garble(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 10] ^= 0xFF
    file.write_bytes(data)


@pytest.mark.parametrize("damage", [garble, Path.unlink, lambda file: file.write_bytes(b"")])
@pytest.mark.parametrize("pattern", ["meta.json", "*.pos", "*.fieldnorm", "*.store", "*.del"])
def test_a_damaged_index_is_rebuilt_with_one_log_line(notes, caplog, pattern, damage):
    notes.index({"a.md": "kiwi " * 300, "b.md": "two"})
    notes.index({"b.md": "three"})  # Replacing a note makes a .del file.
    notes.indexer.close()
    damage(max(Path(notes.state.index).glob(pattern), key=os.path.getsize))
    assert Indexed(notes.root).index({}).paths("kiwi") == ["a.md"]
    assert caplog.messages == ["rebuilding the index"]


def test_an_index_of_another_format_is_rebuilt(notes, caplog, monkeypatch):
    notes.index({"a.md": "kiwi"}).indexer.close()
    monkeypatch.setattr(store, "FORMAT", schema.FORMAT + "+1")
    assert Indexed(notes.root).refresh().added == 1
    assert caplog.messages == ["rebuilding the index"]


def test_a_commit_that_was_killed_does_not_block_the_next(notes):
    notes.index({"a.md": "one", "b.md": "two"}).indexer.close()
    folder = Path(notes.state.index)
    before = {file.name: file.read_bytes() for file in folder.iterdir() if not file.name.startswith(".")}
    notes.index({"a.md": "three"}).indexer.close()
    for name, data in before.items():  # as if the kill came just before meta.json was renamed
        if name == "meta.json" or not (folder / name).exists():
            (folder / name).write_bytes(data)
    assert Indexed(notes.root).index({}).paths("three") == ["a.md"]


def test_a_refresh_that_fails_halfway_commits_nothing_and_the_next_one_works(notes, monkeypatch):
    def fail(metadata):
        raise ValueError("No space left")

    notes.index({"a.md": "one"})
    with monkeypatch.context() as patch:
        patch.setattr(store, "metadata_document", fail)
        with pytest.raises(MemorydError, match="No space left"):
            notes.index({"a.md": "two"})
    assert notes.paths("one") == ["a.md"]
    assert notes.index({}).paths("two") == ["a.md"]
    assert notes.paths("one") == []


def test_a_missing_root_is_an_error_and_deletes_nothing(notes):
    notes.index({"a.md": "kiwi"})
    moved = notes.root.rename(notes.root.with_name("moved"))
    with pytest.raises(MemorydError, match="can't be read"):
        notes.refresh()
    moved.rename(notes.root)
    assert notes.refresh().removed == 0
    assert notes.paths("kiwi") == ["a.md"]
