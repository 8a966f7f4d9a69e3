"""Hermes's files of entries, which `§` lines separate."""

import fcntl
import shlex
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.api.errors import MemorydError
from memoryd.api.move import MoveRequest
from memoryd.notes.merging.three_way import Versions, merge_items
from memoryd.notes.outline import read_outline
from memoryd.writing.forget.erase import Erasure, erase
from memoryd.writing.forget.plan import make_plan
from memoryd.writing.move.move import move as move_steps

from support import Folder, at_once

EDITOR = "The user edits in Helix"
DEPLOY = "Deploys go through Argo.\n\n## Steps\n- tag the release\n- watch the canary"
DATABASE = "The staging database listens on port 5433"
ENTRIES = [EDITOR, DEPLOY, DATABASE]
CORE = {"priority": "P0", "because": ("reuse", "loss")}


def joined(entries):
    return "\n§\n".join(entries)


def move(folder, address, to=None):
    return at_once(move_steps(MoveRequest(address, to), folder.workspace, folder.journal))


@pytest.fixture
def hermes(folder):
    return folder.write({"MEMORY.md": joined(ENTRIES)})


@pytest.mark.parametrize(
    ("query", "entry", "line"), [("Helix", EDITOR, 1), ("canary", DEPLOY, 3), ("staging port", DATABASE, 9)]
)
def test_a_hit_is_one_entry(notes, query, entry, line):
    [hit] = notes.index({"MEMORY.md": joined(ENTRIES)}).search(query)
    assert (hit["snippet"], hit["startLine"]) == (entry, line)


@pytest.mark.parametrize(
    "text",
    ["# Title\n\nOne.\n\n§\n\nTwo.\n", "# Title\n\n```\none\n§\ntwo\n```\n", "# Title\nSee\n§ 5\nhere\n"],
)
def test_an_ornament_or_an_example_is_no_separator(text):
    assert not read_outline(text).has_entries


@pytest.mark.parametrize(
    ("target", "gone"),
    [
        ("Helix", EDITOR),
        ("canary", DEPLOY),
        ("port 5433", DATABASE),
        ("MEMORY.md:6", DEPLOY),
        ("MEMORY.md:5-6", DEPLOY),
    ],
)
def test_an_expiry_takes_one_entry_and_restore_adds_it_again(hermes, target, gone):
    others = [entry for entry in ENTRIES if entry != gone]
    expired = hermes.expire(target)
    assert expired["text"] == gone
    assert hermes.read("MEMORY.md") == joined(others)
    hermes.restore(expired["id"])
    assert hermes.read("MEMORY.md") == joined([*others, gone])


def test_a_separator_is_no_target(hermes):
    with pytest.raises(MemorydError, match="only separates"):
        hermes.expire("MEMORY.md:2")


def test_the_janitor_reads_only_the_tag_that_starts_an_entry(folder):
    kept = "Releases:\n- [P2|expire:2026-01-01] the old train\n- the new train"
    folder.write({"MEMORY.md": joined([f"[P2|expire:2026-01-01] {DEPLOY}", kept, EDITOR])}).janitor()
    assert folder.read("MEMORY.md") == joined([kept, EDITOR])


@pytest.mark.parametrize("target", ["tag the release", "MEMORY.md:3"])
def test_a_replacement_is_one_entry_and_can_be_undone(hermes, target):
    result = hermes.remember("Deploys go through Flux\n§\nwith no canary", replaces=target)
    assert hermes.read("MEMORY.md") == joined(
        [EDITOR, "Deploys go through Flux\n\\§\nwith no canary", DATABASE]
    )
    hermes.restore(result["replaced"]["id"])
    assert hermes.read("MEMORY.md") == joined(ENTRIES)


def test_a_replacement_takes_an_earlier_copy_of_its_text(hermes):
    result = hermes.remember(EDITOR, replaces="port 5433")
    assert hermes.read("MEMORY.md") == joined([DEPLOY, EDITOR])
    assert result["line"] == 7


def test_remember_adds_one_entry_once(hermes):
    result = hermes.remember("Answer in French\n§\nand briefly", **CORE)
    assert (result["line"], result["endLine"]) == (11, 13)
    assert not hermes.remember("Answer in French\n§\nand briefly", **CORE)["written"]
    assert hermes.read("MEMORY.md") == joined([*ENTRIES, "[P0] Answer in French\n\\§\nand briefly"])


def test_an_entry_that_is_remembered_again_moves_to_the_end(folder):
    folder.write({"MEMORY.md": joined(["[P0] Use tabs", "Use spaces"])}).remember("Use tabs", **CORE)
    assert folder.read("MEMORY.md") == joined(["Use spaces", "[P0] Use tabs"])


def test_an_entry_can_have_a_last_day(hermes):
    hermes.remember("The office is shut", priority="P2", because=("reuse", "loss"), until="2026-07-09")
    assert hermes.read("MEMORY.md") == joined([*ENTRIES, "[P2|expire:2026-07-09] The office is shut"])


def test_line_ends_and_the_byte_order_mark_stay(folder):
    def as_saved(entries):
        return "\ufeff" + (joined(entries) + "\n").replace("\n", "\r\n")

    folder.write({"MEMORY.md": as_saved(ENTRIES)}).expire("Helix")
    folder.remember("Use tabs", **CORE)
    assert folder.read("MEMORY.md") == as_saved([DEPLOY, DATABASE, "[P0] Use tabs"])


@pytest.mark.parametrize("entries", [[], [EDITOR]])
def test_a_file_with_no_separator_is_known_by_its_place(tmp_path, entries):
    (tmp_path / "config.yaml").write_text("")
    memories = Folder(tmp_path / "memories").write({"MEMORY.md": joined(entries)})
    memories.remember("Use tabs", **CORE)
    assert memories.read("MEMORY.md") == joined([*entries, "[P0] Use tabs"])


@pytest.mark.parametrize("options", [CORE, {"replaces": "Helix"}])
def test_a_write_beyond_the_size_limit_changes_nothing(hermes, options):
    before = hermes.tree()
    with pytest.raises(MemorydError, match="Hermes allows 2,200"):
        hermes.remember("long " * 430, **options)
    assert hermes.tree() == before


def test_the_limit_is_the_configured_one_and_a_full_file_may_shrink(tmp_path):
    (tmp_path / "config.yaml").write_text("memory:\n  memory_char_limit: 50\n")
    memories = Folder(tmp_path / "memories").write({"MEMORY.md": joined(["[P1] Use tabs", *ENTRIES])})
    with pytest.raises(MemorydError, match="Hermes allows 50"):
        memories.remember("Use spaces", **CORE)
    memories.expire("Helix")
    memories.janitor(stamp=True)
    assert memories.read("MEMORY.md") == joined(["[P1] Use tabs", DEPLOY, DATABASE])


@pytest.mark.parametrize(("target", "gone"), [("Helix", EDITOR), ("canary", DEPLOY), ("5433", DATABASE)])
def test_forget_takes_one_entry(hermes, target, gone):
    erase(Erasure.of(make_plan(hermes.workspace, target)), hermes.workspace, hermes.journal)
    assert hermes.read("MEMORY.md").strip() == joined(entry for entry in ENTRIES if entry != gone)


def test_move_leaves_an_anchor_as_one_entry(folder):
    entries = [EDITOR, DATABASE + ", behind the bastion host. " * 9 + "Ask first.", "Use tabs"]
    moved = move(folder.write({"MEMORY.md": joined(entries)}), "MEMORY.md:3")
    first, anchor, last = folder.read("MEMORY.md").split("\n§\n")
    assert (first, last) == (EDITOR, "Use tabs")
    assert "memory/core/" in anchor
    _, _, address, _, to = shlex.split(moved["undo"])
    move(folder, address, to)
    assert folder.read("MEMORY.md") == joined(entries)


def test_a_write_waits_while_hermes_holds_its_lock(hermes, monkeypatch):
    monkeypatch.setattr("memoryd.journal.entry_files._LOCK_SECONDS", 60)
    with ThreadPoolExecutor() as pool:
        with open(hermes.root / "MEMORY.md.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            writing = pool.submit(hermes.remember, "Use tabs", **CORE)
            time.sleep(0.3)  # enough for a write that did not wait
            hermes.write({"MEMORY.md": joined([*ENTRIES, "From Hermes"])})
        writing.result()
    assert hermes.read("MEMORY.md") == joined([*ENTRIES, "From Hermes", "[P0] Use tabs"])


def test_a_merge_of_entries_is_left_to_the_merge_by_lines():
    texts = Versions(*(joined([*ENTRIES, *added]) + "\n" for added in ([], ["Ours"], ["Theirs"])))
    assert merge_items(texts, jsonl=False, was_archived=lambda _: False) is None
