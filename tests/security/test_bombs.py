"""Small inputs that could crash memoryd, or use unlimited time or memory. `make stress` looks for more."""

import json
from pathlib import Path

import pytest

from memoryd.api.context import MapRequest
from memoryd.api.errors import MemorydError
from memoryd.api.validate import build
from memoryd.integrations.hosts.claude import CLAUDE
from memoryd.integrations.hosts.openspec import OPENSPEC
from memoryd.janitor.abstracts.generic_words import is_generic
from memoryd.janitor.archive import Archive
from memoryd.janitor.log_lines import LogLines
from memoryd.janitor.plan import plan_note
from memoryd.journal.open_note import OpenNote
from memoryd.lint.check import run_checks
from memoryd.notes.formats.frontmatter import read_frontmatter
from memoryd.notes.items import Policy
from memoryd.notes.note import read_note
from memoryd.workspace.patterns import Patterns

from stress.fuzzing import cpu_limit
from support import TODAY

EXPIRED = "- [P1|expire:2020-01-01] a\n"
BILLION_LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(26))


@pytest.fixture(autouse=True)
def _limit_cpu_time():
    with cpu_limit(8):
        yield


@pytest.mark.parametrize(("piece", "path"), [("*a", "a" * 200), ("**/a/", "a/" * 99)])
def test_many_wildcards_do_not_backtrack(piece, path):
    assert not Patterns([piece * 40 + "b"]).match(path)
    assert Patterns([piece * 40 + "b"]).match(path + "b")


def test_many_equal_items_under_one_parent_each_get_an_id(folder):
    workspace = folder.write({"MEMORY.md": "- parent\n" + f"  {EXPIRED}" * 4000}).workspace
    source = OpenNote(workspace, "MEMORY.md")
    plan = plan_note(workspace, source, Archive(workspace), LogLines(workspace), TODAY, stamp=False)
    assert len({item["id"] for item in plan.archived}) == 4000


def test_comments_with_crlf_do_not_stall_the_search_for_frontmatter():
    assert read_frontmatter("---\r\n" + "# a\r\n" * 60 + "prose\r\n---\r\n").end == 0


def test_a_list_of_any_depth_can_be_quoted(folder):
    nested_list = "".join(f"{'  ' * n}- step\n" for n in range(1100))
    pieces = OpenNote(folder.write({"a.md": nested_list}).workspace, "a.md").pieces(TODAY)
    assert "\n".join(piece.text for piece in pieces) + "\n" == nested_list


def test_a_heading_of_many_weekdays_is_classified_quickly():
    assert is_generic("星期三" * 60) is True
    assert is_generic("星期三" * 60 + "猫") is False


def test_a_dry_run_summarises_a_diff_that_would_take_too_long(folder):
    folder.write({"MEMORY.md": "".join(f"{EXPIRED}- b{n}\n" for n in range(800))})
    assert "800 of 1,600; too large" in folder.janitor(dry_run=True)["diff"]


def test_a_row_of_many_targets_gives_few_anchors():
    table = "| a | b |\n|---|---|\n" + "|kiwi|b.md" * 90 + "\n"
    assert len(read_note("MEMORY.md", table, Policy(core=True)).anchors) == 20


@pytest.mark.parametrize(
    ("host", "name", "text", "why"),
    [
        (OPENSPEC, "openspec/config.yaml", BILLION_LAUGHS + "rules: {proposal: [*a26]}", "aliases"),
        (OPENSPEC, "openspec/config.yaml", "- " * 2000, "nested too deeply"),
        (CLAUDE, ".mcp.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=["aliases", "deep YAML", "deep JSON"],
)
def test_a_bomb_in_an_agents_file_is_refused(folder, host, name, text, why):
    with pytest.raises(MemorydError, match=why):
        host.connect(str(folder.write({name: text}).root), False)


def test_folders_past_a_depth_are_skipped_with_a_warning(folder):
    workspace = folder.write({"a/" * 100 + "a.md": "x", "a/" * 101 + "a.md": "x"}).workspace
    report = run_checks(workspace, [], [])
    assert report["files"] == 1
    assert "100 folders deep" in report["findings"][0]["message"]
    assert not workspace.scope.selection.admits("b/" * 1500 + "a.md")


@pytest.mark.parametrize("damage", [{"removes": None}, {"displaced": 1}, {"file": 1.5}, None])
def test_a_damaged_journal_entry_is_left_alone(folder, damage):
    folder.write({"MEMORY.md": EXPIRED}).janitor()
    record = min(Path(folder.state.journal).glob("*/record.json"))
    if damage:
        record.write_text(json.dumps(json.loads(record.read_text()) | damage))
    else:
        record.write_text("[" * 100_000)
    assert folder.janitor()["errors"] == []
    assert record.exists()


def test_a_lone_surrogate_is_refused_as_a_path():
    with pytest.raises(ValueError, match="must be a path"):
        build(MapRequest, {"path": "\ud800"})


def test_a_run_of_generic_words_that_can_be_split_in_many_ways_does_not_hang():
    assert is_generic("周三" * 100)
    assert not is_generic("周三" * 100 + "鲸")
