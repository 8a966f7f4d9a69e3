"""Each state file in turn truncated, garbled or deleted: the next command gives right answers."""

import contextlib
import shutil
from pathlib import Path

import pytest

from stress.corpus import Corpus, found


def truncate(file, rng):
    with file.open("r+b") as stream:
        stream.truncate(rng.choice([0, rng.randrange(file.stat().st_size or 1)]))


def garble(file, rng):
    """In place. Either a stretch of noise, or changed digits, which leave JSON valid."""
    data = bytearray(file.read_bytes() or b"0")
    digits = [at for at, byte in enumerate(data) if byte in b"12345678"]
    if digits and rng.random() < 0.5:
        for at in rng.sample(digits, 1 + len(digits) // 20):
            data[at] += 1
    else:
        start = rng.randrange(len(data))
        data[start : start + len(data) // 4 + 1] = rng.randbytes(min(len(data) // 4 + 1, len(data) - start))
    with file.open("r+b") as stream:
        stream.write(data)


def delete(file, _):
    file.unlink()


def state_files(space):
    files = [file for file in Path(space.state.folder).rglob("*") if file.is_file()]
    # A displaced file is a note's former self, and a change to it is by design taken for a late edit.
    return sorted(file for file in files if file.name != "displaced")


def harm_one(harm, files, rng):
    """The first of `files` that is still there, if any: the start-up may have merged some away."""
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            harm(file, rng)
            print(harm.__name__, file)
            return [file]
    return []


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
@pytest.mark.parametrize("harm", [truncate, garble, delete])
def test_damage_to_any_state_file_mends_itself(space, rng, size, tally, tmp_path, harm, running):
    corpus = Corpus(space, rng, 30)
    space.write({"MEMORY.md": "# Memory\n\n- [P0] kiwi\n- [P2|expire:2020-01-01] mango\n- [P0] papaya\n"})
    space.commit(GIT_AUTHOR_DATE="2024-03-05T12:00:00")
    space.call("janitor")
    space.call("conversation-start")
    corpus.churn(3)
    space.call("save")
    space.call("conversation-end")
    space.close()
    notes, sound = space.tree(), shutil.copytree(space.state.folder, tmp_path / "sound")
    committed = set(space.git("ls-files").split()) & set(corpus.phrases)

    files, harmed = state_files(space), []
    # Nothing reads a lock or a log, so a short run takes one of the index's own files, and one of our JSON.
    index = [f for f in files if f.parent.name == "index" and not f.name.startswith(".")]
    ours = [f for f in files if f.parent.name != "index" and f.suffix == ".json"]
    for choices in size([rng.sample(kind, len(kind)) for kind in (index, ours)], [[f] for f in files]):
        shutil.rmtree(space.state.folder)
        shutil.copytree(sound, space.state.folder)
        if running:
            corpus.check(space, sorted(committed)[:1])
        harmed += harm_one(harm, choices, rng)

        assert space.json("search", "papaya")["results"][0]["path"] == "MEMORY.md"
        corpus.check(space)
        assert {found(space, corpus.phrases[path])[0]["date"] for path in committed} == {"2024-03-05"}
        space.write({"new.md": "quince"}).call("save")
        assert space.paths("quince") == ["new.md"]
        (space.root / "new.md").unlink()
        assert space.call("janitor")["errors"] == []
        corpus.check(space)
        assert space.tree() == notes
        space.close()
    assert set(harmed) & set(index)
    assert set(harmed) & set(ours)
    tally(files=len(harmed))
