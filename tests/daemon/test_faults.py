"""Quick forms of what `make stress` has found."""

import contextlib
import os
import shutil
import socket
from datetime import date
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.client.calls import _is_running, call_if_running
from memoryd.daemon import server
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.index import refresh
from memoryd.workspace.selection import Selection

from support import Space, eventually, patched, replaced

# To a writer, a limit of no bytes on each file is a full disk. A conversation's end lifts it.
FULL_DISK = """
import resource as r, sys
sys.dont_write_bytecode, limits = True, r.getrlimit(r.RLIMIT_FSIZE)
r.setrlimit(r.RLIMIT_FSIZE, (0, limits[1]))
"""
FULL_DISK += replaced(
    Gatekeeper, end_conversation="lambda *a, **k: r.setrlimit(r.RLIMIT_FSIZE, limits) or real(*a, **k)"
)


def test_on_a_full_disk_a_daemon_starts_and_serves_the_old_index(space):
    space.write({"a.md": "kiwi", "c.md": "papaya"}).call("index")
    space.run("stop")
    os.unlink(space.state.version)
    space.write({"b.md": "kiwi too"}).serve(FULL_DISK)
    answer = space.call("search", query="kiwi")
    assert ([hit["path"] for hit in answer["results"]], answer["pending"]) == (["a.md"], 1)
    assert "File too large. Nothing is lost." in answer["warnings"][0]
    assert "File too large. Nothing is lost." in space.run("index", "--force", status=1).stderr

    space.call("conversation-end")
    space.call("remember", text="mango")  # which makes up for the refresh that failed
    assert (sorted(space.paths("kiwi")), space.paths("papaya")) == (["a.md", "b.md"], ["c.md"])
    assert space.status()["warnings"] == []


@pytest.mark.parametrize("method", ["search", "save"])
@pytest.mark.parametrize("size", [0, None], ids=["truncated", "zeroed"])
def test_a_mapped_file_that_was_written_to_is_never_read(space, method, size):
    daemon = space.write({"a.md": "kiwi mango"}).serve()
    for file in Path(space.state.index).glob("*.pos"):
        with file.open("r+b") as stream:
            stream.write(bytes(file.stat().st_size))
            stream.truncate(size)
    space.run(*{"search": ["search", '"kiwi mango"'], "save": ["save"]}[method])
    assert len(space.log("rebuilding the index")) == 1
    assert (space.paths('"kiwi mango"'), daemon.poll()) == (["a.md"], None)


def test_a_changed_footer_is_damage_though_no_checksum_covers_it(space):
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


def test_a_changed_digit_in_gits_dates_is_not_believed(space):
    space.write({"a.md": "kiwi"}).commit(GIT_AUTHOR_DATE="2024-03-05T12:00:00").call("index")
    space.run("stop")
    file, day = Path(space.state.file("git-dates.json")), date(2024, 3, 5).toordinal()
    before, after = file.read_text().split(str(day))
    file.write_text(f"{before}{day + 1}{after}")
    assert space.call("search", query="kiwi")["results"][0]["date"] == "2024-03-05"


def test_a_daemon_whose_socket_is_elsewhere_leaves_with_its_state(tmp_path, home, monkeypatch):
    monkeypatch.setenv("MEMORYD_HOME", str(home / ("long" * 30)))
    with contextlib.closing(Space(tmp_path / "notes")) as space:
        daemon = space.serve()
        Path(space.state.folder).rename(tmp_path / "gone")  # in one step, since the daemon may be writing
        assert space.write({"a.md": "kiwi"}).paths("kiwi", fresh=True) == ["a.md"]
        assert daemon.wait(30) == 0


def test_a_root_that_is_away_is_not_made_anew_and_keeps_its_config(space):
    space.write({"memoryd.toml": 'index.exclude = ["a.md"]', "a.md": "kiwi"}).serve()
    space.root.rename(space.root.with_name("away"))
    with pytest.raises(MemorydError, match="Put the folder back"):
        space.call("remember", text="mango")
    assert not space.root.exists()
    assert space.log("config changed") == []


@pytest.mark.parametrize(("owner", "step"), [(Selection, "enter"), (refresh, "read_entry")])
def test_a_root_that_goes_in_mid_refresh_is_no_deletion(notes, monkeypatch, owner, step):
    notes.index({"folder/a.md": "kiwi"}).write({"folder/a.md": "kiwi mango"})
    away, real = notes.root.with_name("away"), getattr(owner, step)
    monkeypatch.setattr(owner, step, lambda *arguments: notes.root.rename(away) and real(*arguments))
    with pytest.raises(MemorydError, match="Put the folder back"):
        notes.refresh()
    away.rename(notes.root)
    assert notes.paths("kiwi") == ["folder/a.md"]


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_an_empty_folder_in_the_roots_place_is_no_deletion(space, running):
    space.write({"memoryd.toml": 'index.exclude = ["b.md"]', "a.md": "kiwi"}).serve()
    if not running:
        space.run("stop")
    away = space.root.rename(space.root.with_name("away"))
    space.root.mkdir()  # as a mount point is, without its disk
    for command in (["save"], ["search", "kiwi"], ["remember", "mango"], ["janitor"]):
        assert "Mount its disk" in space.run(*command, status=1).stderr
    assert (os.listdir(space.root), space.log("config changed")) == ([], [])
    away.replace(space.root)
    assert (space.call("save")["added"], space.paths("kiwi")) == (0, ["a.md"])


def test_a_root_may_be_emptied_or_begun_anew(space):
    space.write({"a.md": "kiwi"}).serve()
    (space.root / "a.md").unlink()
    assert space.call("save")["removed"] == 1
    space.root.rename(space.root.with_name("away"))
    space.root.mkdir()
    space.run("init")
    assert space.call("save")["added"] == 2


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
@pytest.mark.parametrize("name", ["index", "index.new", "journal"])
def test_a_file_in_the_place_of_a_folder_of_the_state_is_cleared(space, name, running):
    space.write({"a.md": "kiwi"}).serve()
    if not running:
        space.run("stop")
    shutil.rmtree(space.state.file(name), ignore_errors=True)
    Path(space.state.file(name)).write_text("junk")
    for text in ("mango", "papaya"):  # the second changes a note, and so needs the journal
        space.call("remember", text=text)
    space.call("index", force=True)
    assert (space.paths("kiwi"), len(space.paths("mango"))) == (["a.md"], 1)


@pytest.mark.parametrize("sent", [b'{"jsonrpc"', b"?\n" * 2000], ids=["half a request", "replies unread"])
def test_a_stalled_client_gives_up_its_place(space, sent):
    daemon = space.write({"a.md": "kiwi"}).serve(patched(server, _MAX_CONNECTIONS=1))
    with space.connect() as stalled:
        stalled.sendall(sent)
        assert call_if_running(space.state, "status", {}, timeout=30)["pid"] == daemon.pid
        with pytest.raises(ConnectionError):  # the daemon has hung up, so the place was this client's
            stalled.sendall(b" ")
    assert space.paths("kiwi") == ["a.md"]


def test_clients_leave_descriptors_for_the_index(space):
    space.serve("import resource as r; r.setrlimit(r.RLIMIT_NOFILE, (64, 64))")
    with contextlib.ExitStack() as held:
        for _ in range(70):
            held.enter_context(space.connect())
        assert space.write({"a.md": "kiwi"}).call("save")["added"] == 1


def test_a_client_that_never_reads_does_not_keep_a_daemon_from_idling(space):
    pid = space.write({"memoryd.toml": "daemon.idle_minutes = 0.05"}).status()["pid"]
    with space.connect() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        deaf.sendall(b"?\n" * 10_000)
        eventually(lambda: not _is_running(pid))
