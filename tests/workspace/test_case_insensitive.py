"""Test a disk that ignores case. These tests run on a Mac, and on Linux through `.ci/case-insensitive`."""

import os
import subprocess
import unicodedata
from datetime import date
from pathlib import Path

import pytest

from memoryd.client import calls
from memoryd.system import writes
from memoryd.system.paths import State, guess_root, short_hash, state_home

from support import Folder, Space, eventually, replaced

EXPIRED = "- [P2|expire:2020-01-01] a rotten quince\n"


@pytest.fixture(autouse=True)
def case_insensitive_disk(tmp_path):
    if not tmp_path.with_name(tmp_path.name.upper()).exists():
        pytest.skip("this disk tells cases apart")


def test_a_path_in_another_case_does_not_get_round_an_exclusion(notes):
    notes.index(
        {
            "memoryd.toml": 'index.exclude = ["private/", "DRAFT-*.md", "Old/*", "!old/keep.md"]',
            "private/d.md": "kiwi in private",
            "draft-1.md": "kiwi draft",
            "old/keep.md": "kiwi to keep",
            "old/other.md": "kiwi of old",
            "Docs/Plan.md": "kiwi",
        }
    )
    assert sorted(notes.paths("kiwi")) == ["Docs/Plan.md", "old/keep.md"]
    assert not notes.warnings
    for path in (
        "Private/d.md",
        "PRIVATE/D.MD",
        "Draft-1.md",
        f"{notes.root.parent!s}/NOTES/Private/d.md",
    ):
        assert "index.exclude" in notes.get(path)["error"]
    assert notes.get("docs/plan.md:1")["path"] == "Docs/Plan.md"
    assert notes.paths("kiwi", path="docs/") == ["Docs/Plan.md"]


def test_a_symlink_in_another_case_does_not_lead_into_the_git_folder(notes):
    notes.write({".git/secret.md": "kiwi"})
    (notes.root / "a.md").symlink_to(".GIT/secret.md")
    notes.refresh()
    assert notes.paths("kiwi") == []


def test_a_shared_search_hides_personal_notes_in_any_case(notes):
    notes.write(
        {
            "memoryd.toml": 'team.members = ["alice"]\n[[area]]\npaths = ["health/"]\nprivate = true',
            "Health/a.md": "kiwi one",
            "Memory/Alice/b.md": "kiwi two",
            "Memory/Core/c.md": "kiwi three",
            "open.md": "kiwi four",
        }
    )
    (notes.root / "link.md").symlink_to("MEMORY/CORE/C.md")
    notes.refresh()
    assert notes.paths("kiwi", shared=True) == ["open.md"]


@pytest.mark.parametrize("core", ["MEMORY.md", "memory.md", "Memory.md", "Memory/memory.md"])
def test_load_gives_each_file_once(space, core):
    space.write({core: "- Deploy on Tuesdays.\n", "User.md": "- Call me Alice.\n", "Agents.md": "rules\n"})
    text = space.run("load").stdout
    assert text.count("Deploy on Tuesdays") == 1
    assert text.count("Call me Alice") == 1
    assert text.count("Agents.md") == 1


def test_the_janitor_tidies_and_commits_a_memory_in_another_case(folder, home):
    (home / "config.toml").write_text("janitor.commit = true")
    files = {"Memory.md": f"# Core\n\n{EXPIRED}", "Memory/Topics.md": f"# Topics\n\n{EXPIRED}"}
    folder.write(files | {"Memory/Archive/old.md": EXPIRED}).commit()
    result = folder.janitor()
    assert (result["errors"], result["warnings"]) == ([], [])
    assert [name for name in files if "quince" in folder.read(name)] == []
    assert folder.read("Memory/Archive/old.md") == EXPIRED
    assert folder.git("status", "--porcelain") == ""
    assert {"Memory", "Memory.md"} < set(os.listdir(folder.root))

    for entry in result["archived"]:
        folder.restore(entry["id"])
    assert [name for name in files if "quince" in folder.read(name)] == list(files)


def test_the_janitor_commits_a_note_whose_name_is_decomposed(folder, home):
    (home / "config.toml").write_text("janitor.commit = true")
    composed = "memory/café.md"
    decomposed = unicodedata.normalize("NFD", composed)
    folder.write({composed: f"# Coffee\n\n{EXPIRED}"}).commit()
    folder.git("config", "core.precomposeUnicode", "true")
    os.rename(folder.root / composed, folder.root / decomposed)
    # Git on Linux composes no name, so it would list the file a second time, as untracked.
    folder.write({".git/info/exclude": decomposed})
    result = folder.janitor()
    assert (len(result["archived"]), result["errors"], result["warnings"]) == (1, [], [])
    assert folder.git("status", "--porcelain") == ""


def test_doctors_command_commits_a_memory_in_another_case(space):
    space.write({"Memory.md": f"# Core\n\n{EXPIRED}", "Memory/a.md": "plum"}).commit()
    space.call("janitor")
    findings = space.json("doctor")["findings"]
    (fix,) = [found["fix"] for found in findings if "not committed" in found["message"]]
    subprocess.run(fix, shell=True, check=True)
    assert space.git("status", "--porcelain") == ""


def test_a_folder_named_memory_in_another_case_is_no_workspace(folder):
    folder.write({"Memory/MEMORY.md": ""})
    assert guess_root(f"{folder.root}/Memory") == str(folder.root)


def test_a_note_is_indexed_once_whichever_spelling_wrote_it(space):
    space.write({"memoryd.toml": 'team.members = ["alice"]', "Memory/Alice/a.md": "plum"})
    path = space.call("remember", text="The kiwi is ripe.")["path"]
    assert path.startswith("memory/Alice/")
    assert space.paths("kiwi") == [path]
    assert space.call("save")["added"] == 0


def test_a_change_below_memory_in_another_case_is_pending_once(space):
    space.write({"Memory/a.md": "plum"}).call("save")
    space.call("conversation-start", id="c")
    space.write({"memory/a.md": "kiwi"})
    eventually(lambda: space.status()["pending"] == 1)
    assert space.call("save")["added"] == 0
    assert space.paths("kiwi") == ["memory/a.md"]


def test_forget_erases_text_from_a_memory_in_another_case(space):
    space.write(
        {
            "Memory.md": "- The door code is quince.\n- Keep this.\n",
            "Memory/Log.md": "The door code is quince.\n",
        }
    )
    (space.root / "link.md").symlink_to("MEMORY/LOG.md")
    space.run("forget", "door code is quince", "--yes")
    assert [path for path, data in space.tree().items() if b"quince" in data] == []
    assert "Keep this" in space.read("Memory.md")


def test_a_note_keeps_its_git_date_in_any_spelling(notes):
    decomposed = unicodedata.normalize("NFD", "Memory/Café.md")
    notes.write({"Memory/café.md": "kiwi"}).commit(GIT_AUTHOR_DATE="2024-03-05T12:00:00")
    os.rename(notes.root / "Memory/café.md", notes.root / decomposed)
    notes.refresh()
    snapshot = notes.indexer.snapshot
    assert [snapshot.date_of(record) for record in snapshot.records.values()] == [date(2024, 3, 5)]


def test_every_spelling_of_the_root_has_one_daemon_and_the_same_settings(space, home):
    other = space.root.with_name("NOTES")
    (home / "config.toml").write_text(f'[workspace."{other}"]\nindex.exclude = ["b.md"]\n')
    space.write({"a.md": "kiwi", "b.md": "kiwi"})
    assert space.json("-C", str(other), "status")["pid"] == space.status()["pid"]
    assert space.paths("kiwi") == ["a.md"]


def crash_under_another_spelling(space):
    """Leave a rewrite unfinished, with a late write, in a state folder that is named as version 0.1 did."""
    typed = str(space.root.with_name("NOTES"))
    Folder(Path(state_home(), short_hash(typed))).write({"root": typed})
    space.write({"MEMORY.md": f"# Core\n\n{EXPIRED}"})
    program = f"""
import os, sys
from memoryd.system import spelling
spelling.spelling_on_disk = lambda folder, path, **_: path
from memoryd.daemon import main
main.absorb_duplicates = lambda state: None
def crash(exchange, scratch, file):
    exchange(scratch, file)
    with open(scratch, "a") as displaced:
        displaced.write("- written late\\n")
    os._exit(9)
sys.argv[2] = {typed!r}
"""
    daemon = space.serve(
        program + replaced(writes, exchange="lambda *files: crash(real, *files)"), ready=False
    )
    state = State(typed)
    eventually(lambda: calls.call_if_running(state, "status", {}))
    calls.call_if_running(state, "janitor", {})
    assert daemon.wait(60) == 9
    assert "written late" not in space.read("MEMORY.md")
    return state


@pytest.mark.parametrize("served_both", [False, True])
def test_the_journal_of_an_earlier_spelling_is_recovered(space, served_both):
    if served_both:
        space.state.create()
    earlier = crash_under_another_spelling(space)
    Folder(earlier.folder).write({"zone": "UTC"})

    space.state = Space(space.root).state
    space.status()
    eventually(lambda: "written late" in space.read("MEMORY.md"))
    assert os.listdir(state_home()) == [os.path.basename(space.state.folder)]
    assert Path(space.state.zone).read_text() == "UTC"
    assert (space.state.folder == earlier.folder) != served_both
