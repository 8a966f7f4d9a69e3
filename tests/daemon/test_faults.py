"""These are quick tests of the faults that `make stress` has found."""

import contextlib
import os
import socket
from datetime import date
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.client.calls import call_if_running, is_running
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.transport import server
from memoryd.index import refresh
from memoryd.workspace.selection import Selection

from support import Space, delete, eventually, patched, replaced

# A file size limit of 0 makes writes fail as on a full disk. The signal conversation-end removes the limit.
FULL_DISK = """
import resource, sys
sys.dont_write_bytecode = True
soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard))

def free_the_disk_before(function):
    def wrapper(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        return function(*arguments)
    return wrapper
"""
FULL_DISK += replaced(Gatekeeper, end_conversation="free_the_disk_before(real)")


def test_on_a_full_disk_a_daemon_starts_and_serves_the_old_index(space):
    space.write({"a.md": "kiwi", "c.md": "papaya"}).call("index")
    space.run("stop")
    os.unlink(space.state.version)
    space.write({"b.md": "kiwi too"}).serve(FULL_DISK)
    answer = space.call("search", query="kiwi")
    assert [hit["path"] for hit in answer["results"]] == ["a.md"]
    assert answer["pending"] == 1
    assert "File too large. Nothing is lost." in answer["warnings"][0]
    assert "File too large. Nothing is lost." in space.run("index", "--force", status=1).stderr

    space.call("conversation-end")
    space.call("remember", text="mango")  # This also repeats the refresh that failed.
    assert sorted(space.paths("kiwi")) == ["a.md", "b.md"]
    assert space.paths("papaya") == ["c.md"]
    assert space.status()["warnings"] == []


@pytest.mark.parametrize("command", [["search", '"kiwi mango"'], ["save"]], ids=["search", "save"])
@pytest.mark.parametrize("size", [0, None], ids=["truncated", "zeroed"])
def test_an_index_file_that_another_program_overwrote_is_never_read(space, command, size):
    daemon = space.write({"a.md": "kiwi mango"}).serve()
    for file in Path(space.state.index).glob("*.pos"):
        with file.open("r+b") as stream:
            stream.write(bytes(file.stat().st_size))
            stream.truncate(size)
    space.run(*command)
    assert len(space.log("rebuilding the index")) == 1
    assert space.paths('"kiwi mango"') == ["a.md"]
    assert daemon.poll() is None


def test_a_damaged_footer_is_detected_although_no_checksum_covers_it(space):
    space.write({"a.md": "kiwi"}).serve()
    for file in Path(space.state.index).glob("*.idx"):
        with file.open("r+b") as stream:
            stream.write(file.read_bytes().replace(b'"index_format_version":', b'"index_format_versioN":'))
    space.write({"b.md": "mango"}).call("save")
    assert space.paths("mango") == ["b.md"]


def test_a_damaged_journal_changes_no_note(space):
    space.write({"MEMORY.md": "- [P0] kiwi\n- [P2|expire:2020-01-01] mango\n"}).janitor()
    for file in Path(space.state.journal).glob("*/base"):
        file.write_text("")
    space.call("index")
    assert space.read("MEMORY.md") == "- [P0] kiwi\n"


def test_a_damaged_cache_of_git_dates_is_not_used(space):
    space.write({"a.md": "kiwi"}).commit(GIT_AUTHOR_DATE="2024-03-05T12:00:00").call("index")
    space.run("stop")
    file = Path(space.state.file("git-dates.json"))
    day = date(2024, 3, 5).toordinal()
    before, after = file.read_text().split(str(day))
    file.write_text(f"{before}{day + 1}{after}")
    assert space.call("search", query="kiwi")["results"][0]["date"] == "2024-03-05"


def test_a_daemon_with_its_socket_in_tmp_exits_when_its_state_is_deleted(tmp_path, home, monkeypatch):
    monkeypatch.setenv("MEMORYD_HOME", str(home / ("long" * 30)))
    with contextlib.closing(Space(tmp_path / "notes")) as space:
        daemon = space.serve()
        Path(space.state.folder).rename(tmp_path / "gone")  # in one step, since the daemon may be writing
        assert space.write({"a.md": "kiwi"}).paths("kiwi", fresh=True) == ["a.md"]
        assert daemon.wait(30) == 0


def test_a_missing_root_is_not_created_again_and_keeps_its_config(space):
    space.write({"memoryd.toml": 'index.exclude = ["a.md"]', "a.md": "kiwi"}).serve()
    space.root.rename(space.root.with_name("away"))
    with pytest.raises(MemorydError, match="Put the folder back"):
        space.call("remember", text="mango")
    assert not space.root.exists()
    assert space.log("config changed") == []


@pytest.mark.parametrize(("owner", "step"), [(Selection, "enter"), (refresh, "extract_note")])
def test_notes_stay_indexed_if_the_root_disappears_during_a_refresh(notes, monkeypatch, owner, step):
    notes.index({"folder/a.md": "kiwi"}).write({"folder/a.md": "kiwi mango"})
    away = notes.root.with_name("away")
    real_step = getattr(owner, step)

    def move_the_root_first(*arguments):
        notes.root.rename(away)
        return real_step(*arguments)

    monkeypatch.setattr(owner, step, move_the_root_first)
    with pytest.raises(MemorydError, match="Put the folder back"):
        notes.refresh()
    away.rename(notes.root)
    assert notes.paths("kiwi") == ["folder/a.md"]


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_notes_stay_indexed_if_an_empty_folder_replaces_the_root(space, running):
    space.write({"memoryd.toml": 'index.exclude = ["b.md"]', "a.md": "kiwi"}).serve()
    if not running:
        space.run("stop")
    away = space.root.rename(space.root.with_name("away"))
    space.root.mkdir()  # This is how a mount point looks without its disk.
    for command in (["save"], ["search", "kiwi"], ["remember", "mango"], ["janitor"]):
        assert "Mount its disk" in space.run(*command, status=1).stderr
    assert os.listdir(space.root) == []
    assert space.log("config changed") == []
    away.replace(space.root)
    assert space.call("save")["added"] == 0
    assert space.paths("kiwi") == ["a.md"]


def test_a_root_can_be_emptied_or_replaced_on_purpose(space):
    space.write({"a.md": "kiwi"}).serve()
    (space.root / "a.md").unlink()
    assert space.call("save")["removed"] == 1
    space.root.rename(space.root.with_name("away"))
    space.root.mkdir()
    space.run("init")
    assert space.call("save")["added"] == 2


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
@pytest.mark.parametrize("name", ["index", "index.new", "journal"])
def test_a_file_in_the_place_of_a_state_folder_is_removed(space, name, running):
    space.write({"a.md": "kiwi"}).serve()
    if not running:
        space.run("stop")
    delete(space.state.file(name))
    Path(space.state.file(name)).write_text("junk")
    for text in ("mango", "papaya"):  # the second changes a note, and so needs the journal
        space.call("remember", text=text)
    space.call("index", force=True)
    assert space.paths("kiwi") == ["a.md"]
    assert len(space.paths("mango")) == 1


@pytest.mark.parametrize("sent", [b'{"jsonrpc"', b"?\n" * 2000], ids=["half a request", "replies unread"])
def test_a_stalled_client_is_disconnected_to_make_room_for_another(space, sent):
    daemon = space.write({"a.md": "kiwi"}).serve(patched(server, _MAX_CONNECTIONS=1))
    with space.connect() as stalled:
        stalled.sendall(sent)
        assert call_if_running(space.state, "status", {}, timeout=30)["pid"] == daemon.pid
        with pytest.raises(ConnectionError):  # the daemon has hung up, so the place was this client's
            stalled.sendall(b" ")
    assert space.paths("kiwi") == ["a.md"]


def test_clients_leave_descriptors_for_the_index(space):
    space.serve("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))")
    with contextlib.ExitStack() as held:
        for _ in range(70):
            held.enter_context(space.connect())
        assert space.write({"a.md": "kiwi"}).call("save")["added"] == 1


def test_a_client_that_never_reads_does_not_keep_a_daemon_from_idling(space):
    pid = space.status()["pid"]
    with space.connect() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        connection.sendall(b"?\n" * 10_000)
        space.write({"memoryd.toml": "daemon.idle_minutes = 0.01"}).call("save")
        eventually(lambda: not is_running(pid))
