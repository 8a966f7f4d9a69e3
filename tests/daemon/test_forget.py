"""After `forget`, no byte of the text is in the workspace or in any daemon's state folder."""

import json
import os
import pty
import sqlite3
import subprocess
from pathlib import Path

import pytest
import tantivy

from memoryd.api.errors import MemorydError
from memoryd.daemon.process import logs
from memoryd.daemon.refresher import Refresher
from memoryd.index.schema import SCHEMA
from memoryd.journal import forgotten, journal
from memoryd.journal.swap import Swap
from memoryd.writing.forget import erase

from support import MEMORYD, eventually, patched, replaced

SECRET = "Zebraquux"
LOG = "memory/2026-06-30.md"
NOTES = {
    "MEMORY.md": f"# Memory\n\n- Likes tea.\n- The door code is {SECRET}.\n- Lives in Oslo.\n",
    LOG: f"## Door\n\n- Cause: we lost the {SECRET} again\n- Fix: oil the hinge\n",
    "memory/wide.md": f"- kept\n- {SECRET}\n".encode("utf-16"),
}
QUICK = patched(journal, LATE_SECONDS=0.01)


def traces(space):
    """Return the files that hold the text in any encoding, and "index" if any document has or had it."""
    word = SECRET.lower()
    forms = [word.encode(), word.encode().hex().encode(), SECRET.encode().hex().encode()]
    found = []
    for file in (*space.root.rglob("*"), *Path(space.state.folder).rglob("*")):
        if file.is_file() and ".git" not in file.parts:
            data = str(file).encode() + file.read_bytes().replace(b"\0", b"")
            if any(form in data.lower() for form in forms):
                found.append(str(file))
    searcher = tantivy.Index(SCHEMA, space.state.index).searcher()
    if any(searcher.doc_freq(field, word) for field in ("body", "context", "whole", "spelling")):
        found.append("index")
    segments = json.loads(Path(space.state.index, "meta.json").read_text())["segments"]
    live = {segment["segment_id"].replace("-", "") for segment in segments}
    return found + [str(file) for file in Path(space.state.index).glob("*.store") if file.stem not in live]


def assert_only_the_text_is_gone(space):
    assert traces(space) == []
    assert space.read("MEMORY.md") == "# Memory\n\n- Likes tea.\n- Lives in Oslo.\n"
    assert space.read(LOG) == "## Door\n\n- Fix: oil the hinge\n"
    assert space.paths("hinge")


def test_no_byte_is_left_by_either_daemon(space, second, home):
    for folder in (home, Path(second.variables["MEMORYD_HOME"])):
        (folder / "config.toml").write_text("log.queries = true\ncapture.enabled = true")
    space.write(NOTES).commit()
    for daemon in (space, second):
        daemon.serve(QUICK)
        daemon.call("restore", id=daemon.call("expire", address="MEMORY.md:3")["id"])
        daemon.call("remember", text=f"Old {SECRET}")
        daemon.call("digest", date="2026-06-30")
        daemon.call("janitor")
        assert daemon.paths(SECRET)
        Path(daemon.state.log + ".2").write_text(Path(daemon.state.log).read_text())
        Path(daemon.state.index + ".new").mkdir()
        Path(daemon.state.index + ".new/left").write_text(SECRET)
    space.write({"memory/.memoryd-0123456789ab.tmp/note": SECRET})
    (space.root / ".git/MERGE_HEAD").touch()
    space.call("hook", event="prompt", id="c", text=f"a waiting turn\nit says {SECRET}")
    with pytest.raises(MemorydError, match="git merge is under way"):
        space.call("forget", target=SECRET, yes=True)
    assert any(file.endswith("turns.json") for file in traces(space))
    (space.root / ".git/MERGE_HEAD").unlink()

    output = space.run("forget", "-", "--yes", input=SECRET.upper() + "\n").stdout
    assert space.git("rev-parse", "HEAD")[:10] in output
    assert "staged" in output
    assert "rotate" in output
    assert traces(space) == []
    assert "Likes tea" in space.read("MEMORY.md")
    assert space.log("listening")
    assert "index" in traces(second)
    second.call("save")
    assert traces(second) == []

    space.call("hook", event="reply", id="c", text=f"Done.\nI erased {SECRET}.")
    space.call("janitor")
    assert b"a waiting turn" in b"".join(space.tree().values())
    assert traces(space) == []


def test_it_erases_only_what_was_agreed_to(space):
    space.write({"MEMORY.md": f"- {SECRET}\n", "many.md": "- walrus\n" * 21}).serve(QUICK)
    before = space.tree()
    assert SECRET in space.run("forget", SECRET, "--dry-run").stdout
    assert "--yes" in space.run("forget", SECRET, status=2, stdin=subprocess.DEVNULL).stderr
    assert "--all" in space.run("forget", "walrus", "--yes", status=2).stderr
    assert "No note holds" in space.run("forget", "missing.md:3", "--yes", status=1).stderr
    for params, cause in (({"target": SECRET}, "needs `yes`"), ({"target": "walrus", "yes": True}, "--all")):
        with pytest.raises(MemorydError, match=cause):
            space.call("forget", **params)
    assert space.tree() == before
    assert len(space.json("forget", "walrus", "--yes", "--all")["items"]) == 21


@pytest.mark.parametrize(
    ("answer", "edited", "status", "after"),
    [
        (b"y\n", "- new\n- walrus\n", 0, "- new\n"),
        (b"\n", "- walrus\n", 1, "- walrus\n"),
        (b"y\n", "- walrus\n- walrus 2\n", 1, "- walrus\n- walrus 2\n"),
    ],
)
def test_a_terminal_is_asked_and_an_item_that_came_later_is_not_erased(space, answer, edited, status, after):
    space.write({"MEMORY.md": "- walrus\n"}).serve(QUICK)
    keyboard, terminal = pty.openpty()
    command = [*MEMORYD, "-C", space.root, "forget", "walrus"]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE) as process:
        assert b"Erase 1 item for good?" in process.stderr.readline()
        space.write({"MEMORY.md": edited})
        os.write(keyboard, answer)
        assert process.wait(30) == status
    os.close(keyboard)
    os.close(terminal)
    assert space.read("MEMORY.md") == after


def test_a_repeated_request_does_not_take_the_line_that_moved_up(space):
    space.write({"MEMORY.md": "- same\n- same\n"}).serve(QUICK)
    ids = [item["id"] for item in space.call("forget", target="MEMORY.md:1", dryRun=True)["items"]]
    assert space.call("forget", target="MEMORY.md:1", yes=True, confirmed=ids)["left"] == ["MEMORY.md"]
    with pytest.raises(MemorydError, match="changed since"):
        space.call("forget", target="MEMORY.md:1", yes=True, confirmed=ids)
    assert space.read("MEMORY.md") == "- same\n"


def test_the_state_is_purged_after_a_deletion_by_hand_and_other_files_are_reported(space):
    space.write(NOTES).serve(QUICK)
    space.call("expire", address="MEMORY.md:3")
    space.write({"MEMORY.md": "- a\n", LOG: "- b\n", "memory/wide.md": "- c\n", ".env": f"PW={SECRET}\n"})
    space.call("save")
    done = space.run("forget", SECRET, "--yes", status=1)
    assert "not gone" in done.stdout
    assert SECRET not in done.stderr
    assert traces(space) == [str(space.root / ".env")]


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (forgotten, "record", 1),
        (Swap, "replace_note", 1),
        (Swap, "finish_or_undo", 1),
        (erase, "_apply", 3),
        (forgotten, "record", 2),
        (Swap, "drop", 2),
        (Refresher, "rebuild_steps", 2),
        (logs, "purge", 1),
        (forgotten.PurgeStamp, "mark", 1),
    ],
)
def test_the_next_daemon_finishes_after_a_kill(space, owner, name, call):
    kill = f"os.kill(os.getpid(), 9) if next(calls) == {call} else real(*given, **options)"
    prelude = "import itertools, os\ncalls = itertools.count(1)" + QUICK
    process = space.write(NOTES).serve(
        prelude + replaced(owner, **{name: f"lambda *given, **options: {kill}"})
    )
    request = {"jsonrpc": "2.0", "id": 1, "method": "forget", "params": {"target": SECRET, "yes": True}}
    with space.connect() as connection:
        connection.sendall(json.dumps(request).encode() + b"\n")
        assert process.wait(30) == -9
    space.serve(QUICK)
    assert space.paths(SECRET) == []
    assert_only_the_text_is_gone(space)


def test_the_vectors_of_the_text_are_gone_and_the_others_are_kept(space, use_model):
    use_model("Xenova/all-MiniLM-L6-v2")

    def vectors():
        space.call("index")
        eventually(lambda: space.status()["semantic"]["state"] == "ready")
        (file,) = Path(space.state.file("vectors")).glob("*.sqlite")
        database = sqlite3.connect(file)
        rows = set(database.execute("SELECT key, vector FROM vectors"))
        database.close()
        return rows

    space.write({"memory/tea.md": "Green tea needs cooler water.\n"}).serve(QUICK)
    others = vectors()
    space.write({"memory/door.md": f"The door code was {SECRET}.\n"})
    vectors()
    space.write({"memory/door.md": f"The door code is now {SECRET}.\n"})
    of_the_text = vectors() - others
    assert len(of_the_text) == 2
    embedded = space.status()["semantic"]["embedded"]

    space.call("forget", target=SECRET, yes=True)
    stored = b"".join(file.read_bytes() for file in Path(space.state.file("vectors")).iterdir())
    assert not [key for key, vector in of_the_text if key in stored or vector[:32] in stored]
    assert traces(space) == []
    assert vectors() == others
    assert space.status()["semantic"]["embedded"] == embedded
    assert space.paths("brewing a hot drink", mode="semantic") == ["memory/tea.md"]


def test_the_journal_keeps_no_keyword_of_an_erased_item(space):
    space.write({LOG: f"## Door\n\n- Cause: Priya secretly interviews at {SECRET}\n- Next: lunch\n"})
    space.serve(QUICK)
    space.call("janitor")
    assert SECRET in space.read("memory/.abstract")
    space.call("forget", target="secretly", yes=True)
    assert traces(space) == []
