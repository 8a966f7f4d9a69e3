"""No text is lost to a second daemon, a stale editor, or an append that is cut short."""

import errno
import itertools
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.client.connection import Connection, DaemonGoneError
from memoryd.journal import journal, set_aside, write_lock
from memoryd.system import writes

from support import Folder, at_once, eventually, patched, replaced

LOG = "memory/2026-07-01.md"
QUICK = patched(journal, LATE_SECONDS=0.01)
# Two machines with a synced folder do not see each other's lock.
NO_LOCK = replaced(write_lock, try_lock="lambda descriptor: True")


def expired(numbers):
    return "".join(f"- [P2|expire:2020-01-01] item{n}\n" for n in numbers)


def numbers_in(*texts):
    """Return the numbers of the items in these texts, sorted."""
    return sorted(int(number) for number in re.findall(rb"item(\d+)", b"\n".join(texts)))


@pytest.mark.parametrize("prelude", [QUICK, QUICK + NO_LOCK], ids=["one machine", "no lock"])
def test_two_daemons_run_the_janitor_at_once(space, second, prelude):
    for daemon in (space, second):
        daemon.serve(prelude)
    for first in range(0, 60, 10):
        space.write({"MEMORY.md": "- stays\n" + expired(range(first, first + 10))})
        with ThreadPoolExecutor(2) as pool:
            runs = list(pool.map(lambda daemon: daemon.call("janitor"), (space, second)))
        assert [run["errors"] for run in runs] == [[], []]
        assert numbers_in(*space.archived().values()) == list(range(first + 10))
        assert space.read("MEMORY.md") == "- stays\n"


@pytest.mark.parametrize("rival", ["janitor", "janitor, then restore", "remember"])
def test_a_rival_with_no_lock_may_run_between_any_two_steps(tmp_path, monkeypatch, rival):
    monkeypatch.setattr(write_lock, "try_lock", lambda descriptor: True)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    for step in itertools.count():
        ours = Folder(tmp_path / str(step)).write({"MEMORY.md": expired([1, 2]), "memory/.abstract": b"\0\1"})
        with monkeypatch.context() as patch:
            patch.setenv("MEMORYD_HOME", str(tmp_path / "their state"))
            theirs = Folder(ours.root)

        def interrupt(theirs=theirs):
            if rival == "remember":
                theirs.remember("item3", priority="P0", because=("loss", "reuse"))
                return
            archived = theirs.janitor()["archived"]
            if archived and "restore" in rival:
                theirs.restore(archived[0]["id"], pin=True)

        with monkeypatch.context() as patch:
            calls = before_call(patch, step, interrupt)
            ours.janitor()
        if next(calls) <= step:
            break
        found = numbers_in(ours.tree()["MEMORY.md"], *ours.archived().values())
        expected = {1, 2}
        if rival == "remember":
            expected.add(3)
        assert set(found) == expected, f"at step {step}"
    assert step > 20


def before_call(patch, step, action):
    """Run `action` before call number `step` of those that change a name on the disk. Return the counter."""
    calls = itertools.count()

    def counted(real):
        def call(*arguments, **options):
            if next(calls) == step:
                action()
            return real(*arguments, **options)

        return call

    for name in ("link", "rename", "replace", "unlink", "mkdir"):
        patch.setattr(os, name, counted(getattr(os, name)))
    patch.setattr(writes, "exchange", counted(writes.exchange))
    return calls


@pytest.mark.parametrize("noticed_by", ["archive", "janitor", "save", "the other daemon"])
def test_an_item_that_a_stale_editor_drops_after_its_restore_is_archived_again(space, second, noticed_by):
    space.write({"MEMORY.md": "- stays\n" + expired([1])}).serve(QUICK)
    (item,) = space.call("janitor")["archived"]
    archived = space.archived()
    in_the_editor = space.read("MEMORY.md")
    space.call("restore", id=item["id"])
    assert space.archived() == {}
    space.write({"MEMORY.md": in_the_editor + "- typed\n"})
    if noticed_by == "the other daemon":
        second.serve()
        eventually(space.archived)
    else:
        assert "is back in the archive" in space.call(noticed_by)["warnings"][0]
    assert space.archived() == archived
    space.call("restore", id=item["id"], pin=True)
    assert space.read("MEMORY.md") == "- stays\n- typed\n- [P0] item1\n"


def test_a_crash_while_an_entry_is_put_back_leaves_no_scratch_file(folder, monkeypatch):
    (item,) = folder.write({"MEMORY.md": expired([1])}).janitor()["archived"]
    folder.restore(item["id"])
    folder.write({"MEMORY.md": ""})
    with monkeypatch.context() as crash:
        crash.setattr(set_aside.writes, "link_new", lambda *_: sys.exit())
        crash.setattr(set_aside.writes, "remove", lambda _: None)
        with pytest.raises(SystemExit):
            set_aside.put_back(folder.workspace)
    assert list(folder.root.rglob(".memoryd-*"))
    assert set_aside.put_back(folder.workspace) == [item["path"]]
    assert not list(folder.root.rglob(".memoryd-*"))


def test_a_restored_item_that_stays_is_not_archived_again_and_its_copy_goes_in_time(folder, monkeypatch):
    (item,) = folder.write({"MEMORY.md": expired([1])}).commit().janitor()["archived"]
    folder.restore(item["id"])
    assert set_aside.put_back(folder.workspace) == []
    assert ".memoryd" not in folder.commit().git("ls-files")
    assert len(list(folder.root.glob(".memoryd/set-aside/*"))) == 1
    monkeypatch.setattr(set_aside, "_KEEP_SECONDS", -1)
    assert set_aside.put_back(folder.workspace) == []
    assert list(folder.root.glob(".memoryd/set-aside/*")) == []


@pytest.mark.parametrize("room", [0, 1, 20, 21, 30])  # bytes; some end inside a character
@pytest.mark.parametrize("place", [{}, {"lesson": True}, {"priority": "P0", "because": ("loss", "reuse")}])
def test_an_append_that_fills_the_disk_leaves_the_note_as_it_was(folder, monkeypatch, place, room):
    path = folder.remember("first", **place)["path"]
    before = folder.tree()
    note = (folder.root / path).stat()
    write = os.write

    def write_until_full(descriptor, data):
        now = os.fstat(descriptor)
        if now.st_ino != note.st_ino:
            return write(descriptor, data)
        if now.st_size >= note.st_size + room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[:room])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_until_full)
        with pytest.raises(OSError, match="No space"):
            folder.remember("部署之前一定要先备份数据库", **place)
    at_once(folder.journal.recover())
    assert folder.tree() == before
    assert folder.remember("部署之前一定要先备份数据库", **place)["written"]


DIE_IN_MID_CHARACTER = """
import os
write = os.write
def die(descriptor, data):
    cut = bytes(data).find("备份".encode())
    if cut >= 0:
        write(descriptor, data[: cut + 1])
        os._exit(9)
    return write(descriptor, data)
os.write = die
"""


def test_an_append_that_a_crash_cuts_short_is_finished_by_the_next_daemon(space):
    daemon = space.write({"MEMORY.md": "## Rules (P0)\n"}).serve(DIE_IN_MID_CHARACTER)
    with Connection.open(space.state) as connection, pytest.raises(DaemonGoneError):
        connection.call("remember", {"text": "先备份再部署", "priority": "P0", "because": ["loss", "reuse"]})
    assert daemon.wait(30) == 9
    assert space.tree()["MEMORY.md"].endswith("先备".encode()[:-2])
    space.serve()
    assert space.read("MEMORY.md").endswith("- [P0] 先备份再部署\n")


@pytest.mark.parametrize(
    "note",
    [
        "- [P2|expire:2020-01-01] Acme\n  - open\n  - Bob\n- Zeta\n  - open\n  - Bob\n",
        "## Staging\n- [P2|expire:2020-01-01] frozen\n## Live\n- frozen\n",
    ],
)
def test_equal_lines_of_another_item_do_not_hide_what_a_stale_editor_dropped(folder, note):
    (item,) = folder.write({"MEMORY.md": note}).janitor()["archived"]
    in_the_editor = folder.read("MEMORY.md")
    folder.restore(item["id"])
    folder.write({"MEMORY.md": in_the_editor})
    assert set_aside.put_back(folder.workspace) == [item["path"]]
