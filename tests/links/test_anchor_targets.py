"""Search, the graph and `check` agree on what an anchor points to."""

import gc
import weakref

import pytest

from memoryd.links.graph import Graph, note_resolver
from memoryd.lint.check import run_checks

from support import TODAY

CORE = "memory/MEMORY.md"
NOTES = {
    "rules/twin.md": "At the root.",
    "memory/rules/twin.md": "Beside the core file.",
    "docs/deploy/ship.md": "Tag first.",
    "docs/deploy/cafe\u0301.md": "Decomposed.",
    "billing/v1.md": "Invoices.",
    "adr/ADR-036-locks.md": "One lock.",
    "a/same.md": "One.",
    "b/same.md": "Another.",
    "memory/2026-06-07.md": "A log.",
}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        pytest.param("rules/twin.md", "memory/rules/twin.md", id="the note's folder comes first"),
        pytest.param("/rules/twin.md", "rules/twin.md", id="a leading slash means the root"),
        pytest.param("`ROOT/rules/twin.md`", "rules/twin.md", id="an absolute path"),
        pytest.param("billing/v?.md", "billing/v1.md", id="a question mark is a wildcard"),
        pytest.param("[[billing]]", "billing/v1.md", id="a folder needs no slash"),
        pytest.param("deploy/ship.md", "docs/deploy/ship.md", id="the end of one path"),
        pytest.param("Ship.md", "docs/deploy/ship.md", id="a name in another case"),
        pytest.param("[[docs/deploy/caf\u00e9]]", "docs/deploy/cafe\u0301.md", id="a composed name"),
        pytest.param("[[ADR-36]]", "adr/ADR-036-locks.md", id="an id"),
        pytest.param("2026/06/07", None, id="a date is no id"),
        pytest.param("same.md", None, id="a name that two notes have"),
    ],
)
def test_an_anchor_has_one_meaning(notes, written, meant):
    written = written.replace("ROOT", notes.workspace.root)
    notes.index(NOTES | {CORE: f"- launch → {written}\n"})
    expected = []
    if meant:
        expected = [meant]

    assert [hit["path"] for hit in notes.search("launch") if hit["tier"] == "anchor"] == expected

    graph = Graph()
    graph.follow(notes.indexer.snapshot, notes.workspace, TODAY)
    assert list(graph.outgoing(CORE)) == expected

    codes = [finding["code"] for finding in run_checks(notes.workspace, [], [])["findings"]]
    assert ("broken-anchor" in codes) == (written == "same.md")


def test_a_resolver_lives_as_long_as_its_snapshot(notes):
    root = notes.index(NOTES).workspace.root
    resolver = weakref.ref(note_resolver(notes.indexer.snapshot, root))
    assert note_resolver(notes.indexer.snapshot, root) is resolver()

    notes.index({"new.md": "New."})
    gc.collect()
    assert resolver() is None
