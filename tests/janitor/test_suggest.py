"""`janitor --suggest` proposes what can leave the core file, and `--apply` carries it out."""

import os
import shlex

import pytest

from memoryd.api.janitor import JanitorRequest
from memoryd.api.move import MoveRequest
from memoryd.janitor.suggest import suggest
from memoryd.lint.check import run_checks
from memoryd.system import writes
from memoryd.writing.move.apply import apply_suggestions
from memoryd.writing.move.move import move

from support import TODAY, at_once

BIG = "words and more words. " * 120
STANDING = [
    "- [P0] The vault is in the cellar.\n",
    "- Never push on a Friday.\n",
    "- 禁止在周五发布。\n",
    "- Ask before you spend money.\n",
    "- Releases must be signed.\n",
    "- When a test fails, run it alone.\n",
    "- Ann prefers short answers.\n",
    "- shipping → docs/ship.md\n",
]


@pytest.fixture(autouse=True)
def no_fsync(monkeypatch):
    monkeypatch.setattr(writes, "sync", lambda descriptor: None)


def suggested(folder):
    return suggest(JanitorRequest(), folder.workspace, TODAY)["suggestions"]


def apply(folder):
    return at_once(
        apply_suggestions(JanitorRequest(suggest=True, apply=True), folder.workspace, folder.journal, TODAY)
    )


def facts(group, count=30):
    return "".join(
        f"- Crate g{group}n{n} stands on the third shelf, beside the blue ladder.\n" for n in range(count)
    )


def test_suggestions_name_old_repeated_and_oversized_sections(folder):
    rule = "- always answer in the language of the question\n- never push on a Friday afternoon\n"
    core = (
        f"# Memory\n\n## Rules\n\n{rule}\n## Sprint 2025-11-03\n\nWe shipped the thing and went home.\n\n"
        f"## Rules\n\n{rule}\n## Big\n\n{BIG}\n\n## Forever (P0)\n\n{BIG}\n\n## Sprint 2026-06-20\n\nStill fresh in everybody's mind.\n"
    )
    before = folder.write({"MEMORY.md": core}).tree()
    found = suggested(folder)
    assert [(suggestion["kinds"], suggestion["command"]) for suggestion in found] == [
        (["oversized"], "memoryd move 'MEMORY.md#Big'"),
        (["repeated"], "memoryd move MEMORY.md:12"),
        (["old"], "memoryd expire 'MEMORY.md#Sprint 2025-11-03'"),
    ]
    assert 650 < found[0]["tokens"] < 680
    assert folder.tree() == before
    assert [done["command"] for done in apply(folder)["suggestions"]] == [each["command"] for each in found]
    assert len(folder.archived()) == 1


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("Killing the browser (2025-11-03)", "Match the process by its id."),
        ("Sprint 2025-11-03", "Lesson: the cache hid the fault."),
        ("Sprint 2025-11-03", "- [ ] Send the invoice."),
        ("待办 2025-11-03", "教训是缓存掩盖了问题。"),
        ("Sprint 2025-11-03", "See [this](#sprint-2025-11-03)."),
    ],
)
def test_what_may_still_matter_is_moved_and_not_expired(folder, heading, line):
    folder.write({"MEMORY.md": f"# Memory\n\n## {heading}\n\n{line}\n\n{facts(0, 4)}"})
    assert [(found["kinds"], found["action"]) for found in suggested(folder)] == [(["old"], "move")]


def mixed():
    return "".join(facts(group, 75) + line for group, line in enumerate(STANDING))


SHAPES = {
    "sections": "# Memory\n\n## Who I am\n\nA fox.\n\n## Misc\n\n"
    + "".join(STANDING)
    + "".join(f"\n## Shelf {group}\n\n{facts(group, 25)}" for group in range(24)),
    "one section": f"# Memory\n\n## Notes\n\n{mixed()}",
    "only a title": f"# Memory\n\n{mixed()}",
    "no headings": mixed(),
    "plain lines": mixed().replace("- ", ""),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_apply_brings_a_large_core_file_within_its_budget(notes, shape):
    core = SHAPES[shape]
    original = notes.write({"MEMORY.md": core, "docs/ship.md": "# Ship\n"}).tree()
    result = apply(notes)
    assert result["errors"] == []
    assert result["sizes"][0]["before"] > 9000
    assert run_checks(notes.workspace, [], [])["findings"] == []
    assert all(line.removeprefix("- ") in notes.read("MEMORY.md") for line in STANDING)
    after = notes.tree()
    assert set(core.split("\n")) <= set(b"\n".join(after.values()).decode().split("\n"))
    notes.refresh()
    assert "g3n7 " in notes.search("crate g3n7")[0]["snippet"]
    assert apply(notes)["changedPaths"] == []
    assert notes.tree() == after

    for done in reversed(result["suggestions"]):
        _, _, address, _, to = shlex.split(done["undo"])
        at_once(move(MoveRequest(address, to), notes.workspace, notes.journal))
    assert notes.tree() == original


def test_a_section_does_not_become_short_by_being_split(folder):
    core = f"## Shed\n\n{facts(0, 9)}- Never climb alone.\n{facts(1)}"
    apply(folder.write({"MEMORY.md": core, "memoryd.toml": "check.core_tokens = 100\n"}))
    assert "shelf" not in folder.read("MEMORY.md")


@pytest.mark.parametrize("label", ["**{}**\n\n", "{}:\n"])
def test_a_label_serves_as_a_heading(folder, label):
    rules = label.format("Rules") + "- Tabs.\n- Short lines.\n"
    shed = label.format("Shed") + facts(2, 50) + "- Never enter it alone.\n"
    apply(folder.write({"MEMORY.md": f"{rules}\n{facts(0, 50)}\n{shed}"}))
    core = folder.read("MEMORY.md")
    assert rules in core
    assert core.index(label.format("Shed")) < core.index("Never enter")
    assert core.count("shelf") <= 1


def test_rules_stay_even_if_they_alone_are_over_the_budget(folder):
    before = folder.write({"MEMORY.md": f"# Memory\n\n## House rules\n\n{facts(0, 200)}"}).tree()
    size = apply(folder)["sizes"][0]
    assert size["after"] > size["budget"]
    assert folder.tree() == before


def test_a_section_that_cannot_move_does_not_stop_the_others(folder):
    folder.write(
        {"MEMORY.md": f"## One\n\n{BIG}\n\n## Two\n\n{facts(0, 40)}", "memory/core/two.md": "Mine.\n"}
    )
    os.chmod(folder.root / "memory/core/two.md", 0o444)
    result = apply(folder)
    assert [done["path"] for done in result["suggestions"]] == ["memory/core/one.md"]
    assert len(result["errors"]) == 1
    assert "read-only" in result["errors"][0]


def test_a_short_section_stays_whole_with_its_rule(folder):
    rule = f"## Ladders\n\n- Never climb alone.\n{facts(0, 5)}\n"
    folder.write(
        {"MEMORY.md": f"{rule}## Crates\n\n{facts(1, 5)}", "memoryd.toml": "check.core_tokens = 100\n"}
    )
    apply(folder)
    assert folder.read("MEMORY.md") == f"{rule}## [Crates](memory/core/crates.md)\n"
