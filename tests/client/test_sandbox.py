"""Commands in a sandbox that forbids Unix sockets. tests/hosts/test_codex.py runs them in a real one."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError, UsageError
from memoryd.client.sandbox_reads import answer
from memoryd.index import read_only

from support import Folder, delete

_SANDBOXED = """
import errno, sys
def forbid(event, _):
    if event == "socket.connect":
        raise PermissionError(errno.EPERM, "Operation not permitted")
sys.addaudithook(forbid)
from memoryd.cli.main import main
sys.exit(main())
"""
NOTES = {
    "MEMORY.md": "- [P0] Never deploy on Friday.\n",
    "memory/locks.md": "# Locks\n\nThe countdown has a lock.\n",
}


def sandboxed(workspace, *arguments):
    command = [sys.executable, "-c", _SANDBOXED, "-C", workspace.root, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def paths(folder, query, **params):
    return [hit["path"] for hit in answer(folder.state, "search", {"query": query, **params})["results"]]


def test_a_search_gives_the_daemons_hits_and_says_that_they_may_be_stale(space):
    expected = space.write(NOTES).call("search", query="countdown")["results"]
    result = json.loads(sandboxed(space, "search", "countdown", "--json").stdout)
    assert result["results"] == expected != []
    assert result["pending"] is None
    assert "may be stale" in result["warnings"][0]


def test_a_write_changes_nothing_and_names_the_tool(folder):
    before = folder.write(NOTES).tree()
    done = sandboxed(folder, "remember", "a quince")
    assert done.returncode == 1
    assert "`memory_remember`" in done.stderr
    assert folder.tree() == before


def test_a_command_without_a_tool_names_the_sandbox(notes):
    done = sandboxed(notes, "stop")
    assert done.returncode == 1
    assert "Run the command outside the sandbox." in done.stderr


def test_reads_come_from_the_last_commit_and_write_nothing_beside_it(notes, home, monkeypatch):
    notes.index(NOTES).write({"memory/new.md": "Another countdown.\n"}).indexer.close()
    # Read a copy, because a thread of the indexer's Tantivy may still create its lock file in the original.
    original = notes.state.folder
    monkeypatch.setenv("MEMORYD_HOME", str(home / "copy"))
    notes = Folder(notes.root)
    shutil.copytree(original, notes.state.folder, ignore=shutil.ignore_patterns(".tantivy-meta.lock"))
    before = sorted(Path(notes.state.folder).rglob("*"))
    assert paths(notes, "countdown") == ["memory/locks.md"]
    loaded = answer(notes.state, "load", {"question": "countdown"})
    assert "Never deploy on Friday." in loaded["text"]
    assert "The countdown has a lock." in loaded["text"]
    assert "may be stale" in loaded["warnings"][0]
    assert answer(notes.state, "get", {"path": "memory/new.md"})["text"] == "Another countdown."
    assert sorted(Path(notes.state.folder).rglob("*")) == before


@pytest.mark.parametrize("trouble", ["no index", "damaged index", "no temporary folder"])
def test_the_notes_are_searched_if_the_index_cannot_be_opened(notes, monkeypatch, trouble):
    notes.index(NOTES).indexer.close()
    if trouble == "no index":
        delete(notes.state.folder)
    elif trouble == "damaged index":
        Path(notes.state.index, "meta.json").write_text("{")
    else:
        monkeypatch.setattr(tempfile, "tempdir", str(notes.root / "absent"))
    assert paths(notes, "countdown") == ["memory/locks.md"]


def test_too_many_notes_without_an_index_name_the_tool(folder, monkeypatch):
    monkeypatch.setattr(read_only, "_BUILD_SECONDS", -1)
    with pytest.raises(MemorydError, match=r"too many.*`memory_search`"):
        paths(folder.write(NOTES), "countdown")


@pytest.mark.parametrize("params", [{"fresh": True}, {"mode": "semantic"}])
def test_a_search_that_needs_the_daemon_names_the_tool(folder, params):
    with pytest.raises(MemorydError, match="`memory_search`"):
        paths(folder, "countdown", **params)


def test_a_bad_param_is_refused_as_the_daemon_would(folder):
    with pytest.raises(UsageError, match="maxResults"):
        paths(folder, "countdown", maxResults=0)


@pytest.fixture
def personal(notes, home, tmp_path):
    """Return a personal workspace that `notes` reads, as well as a link whose folder is missing."""
    notes.index(NOTES)
    personal = Folder(tmp_path / "me").write({"MEMORY.md": "- [P0] I like a short countdown.\n"})
    links = f'[workspace."{notes.root}".links]\ngone = "{tmp_path}/gone"\n'
    (home / "config.toml").write_text(f'personal = "{personal.root}"\n{links}')
    return personal


def test_reads_cover_the_linked_workspaces(notes, personal):
    core = f"{personal.root}/MEMORY.md"
    assert set(paths(notes, "countdown")) == {"memory/locks.md", core}
    assert paths(notes, "countdown", workspace="personal") == [core]
    assert paths(notes, "countdown", workspace=".") == ["memory/locks.md"]
    assert paths(notes, "countdown", workspace="gone") == []
    assert "short countdown" in answer(notes.state, "get", {"path": core})["text"]
    assert answer(notes.state, "get", {"path": "MEMORY.md", "workspace": "personal"})["path"] == core
    assert answer(notes.state, "get", {"path": "MEMORY.md", "workspace": "gone"})["status"] == "error"
    loaded = answer(notes.state, "load", {})
    assert "short countdown" in loaded["text"]
    assert "gone was left out" in loaded["warnings"][1]


def test_a_shared_read_has_nothing_personal(notes, personal):
    assert paths(notes, "countdown", shared=True) == ["memory/locks.md"]
    text = answer(notes.state, "load", {"question": "countdown Friday", "shared": True})["text"]
    assert "The countdown has a lock." in text
    assert "short" not in text
    assert "Friday" not in text
    with pytest.raises(UsageError, match="never reads"):
        paths(notes, "countdown", shared=True, workspace="personal")
