"""Truncate, garble or delete each state file in turn. The next command must give right answers."""

import contextlib
import shutil
from pathlib import Path

import pytest

from stress.corpus import Corpus, found


def truncate(file, rng):
    with file.open("r+b") as stream:
        stream.truncate(rng.choice([0, rng.randrange(file.stat().st_size or 1)]))


def garble(file, rng):
    """Overwrite a part of the file with noise, or change some digits, which leaves JSON valid."""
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
    # Skip the old copy of a rewritten note. By design, a change to that file counts as a late edit.
    return sorted(file for file in files if file.name != "displaced")


def damage_one(damage, files, rng):
    """Damage the first of `files` that still exists, and return it in a list.

    The daemon's start-up may have removed some of them by merging index segments.
    """
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            damage(file, rng)
            print(damage.__name__, file)
            return [file]
    return []


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
@pytest.mark.parametrize("damage", [truncate, garble, delete])
def test_the_daemon_recovers_from_damage_to_any_state_file(
    space, rng, size, report_counts, tmp_path, damage, running
):
    corpus = Corpus(space, rng, 30)
    space.write({"MEMORY.md": "# Memory\n\n- [P0] kiwi\n- [P2|expire:2020-01-01] mango\n- [P0] papaya\n"})
    space.commit(GIT_AUTHOR_DATE="2024-03-05T12:00:00")
    space.call("janitor")
    space.call("conversation-start")
    corpus.churn(3)
    space.call("save")
    space.call("conversation-end")
    space.close()
    files = state_files(space)
    intact = shutil.copytree(space.state.folder, tmp_path / "intact")
    space.call("janitor")  # The changes have outdated an abstract.
    space.close()
    notes = space.tree()
    committed = set(space.git("ls-files").split()) & set(corpus.phrases)

    damaged = []
    # Nothing reads the locks or the daemon's log. So a short run damages only one file of the index and
    # one JSON file. A full run damages every file.
    index = [f for f in files if f.parent.name == "index" and not f.name.startswith(".")]
    json_files = [f for f in files if f.parent.name != "index" and f.suffix == ".json"]
    short_run = [rng.sample(index, len(index)), rng.sample(json_files, len(json_files))]
    full_run = [[file] for file in files]
    for choices in size(short_run, full_run):
        shutil.rmtree(space.state.folder)
        shutil.copytree(intact, space.state.folder)
        if running:
            corpus.check(space, sorted(committed)[:1])
        damaged += damage_one(damage, choices, rng)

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
    assert set(damaged) & set(index)
    assert set(damaged) & set(json_files)
    report_counts(files=len(damaged))
