"""Paths in plain text, and what `related` ranks low or leaves out."""

import pytest

from memoryd.api.context import RelatedRequest
from memoryd.context.related import related
from memoryd.links.graph import Graph
from memoryd.notes.link_patterns import INLINE
from memoryd.notes.mentions import mentioned_paths

from support import TODAY

SCRIPT = {"scripts/ship.py": ""}


def related_to(notes, path):
    graph = Graph()
    graph.follow(notes.indexer.snapshot, notes.workspace, TODAY)
    return [result["path"] for result in related(RelatedRequest((path,), max_results=20), graph)["results"]]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Run scripts/ship.py.", ["scripts/ship.py"]),
        ("It fails (scripts/ship.py:40), as does **a.test.ts**", ["scripts/ship.py", "a.test.ts"]),
        ("Run `python scripts/ship.py --now`", ["scripts/ship.py"]),
        ("修改了scripts/ship.py的参数", ["修改了scripts/ship.py", "scripts/ship.py"]),
        ("见 笔记/方案.md。", ["笔记/方案.md"]),
        ("https://example.com/scripts/ship.py and ~/scripts/ship.py", []),
        ("<!-- scripts/ship.py --> [ship.py](old/ship.py) [[ship.py]] `ship.py`", []),
        ("Call client.send(), e.g. in version 1.2", []),
    ],
)
def test_paths_are_found_in_plain_text(text, paths):
    assert list(mentioned_paths(text, INLINE.finditer(text))) == paths


def test_a_note_that_names_a_path_without_backticks_is_related(notes):
    notes.index(SCRIPT | {"a.md": "Releases use scripts/ship.py.\r\n", "b.md": "```\nscripts/ship.py\n```\n"})
    assert related_to(notes, "scripts/ship.py") == ["a.md"]


def test_a_digest_comes_after_its_sources_and_leads_no_further(notes):
    logs = [f"memory/2026-03-0{day}.md" for day in (4, 3, 2)]
    digest = "memory/insights/2026-W10.md"
    lines = [f"- Fixed `scripts/ship.py` [day](../2026-03-0{day}.md#L1)\n" for day in (2, 3, 4, 5)]
    files = dict.fromkeys(logs, "- Fixed `scripts/ship.py`\n") | {"memory/2026-03-05.md": "- Lunch\n"}
    notes.index(SCRIPT | files | {digest: "".join(lines)})
    assert related_to(notes, "scripts/ship.py") == [*logs, digest]


def test_weak_chains_are_left_out_but_no_log_that_names_the_file(notes):
    logs = {f"memory/2026-03-0{day}.md": "Ran scripts/ship.py\n" for day in range(9, 0, -1)}
    chain = {"a.md": "`scripts/ship.py` [[b]]\n", "b.md": "[[c]]\n", "c.md": "Far away.\n"}
    notes.index(SCRIPT | logs | chain)
    found = related_to(notes, "scripts/ship.py")
    assert [path for path in found if path in logs] == list(logs)
    assert [path for path in found if path in chain] == ["a.md", "b.md"]
