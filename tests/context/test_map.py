"""`map` draws the tree of notes within a budget."""

import pytest

from memoryd.api.context import MapRequest
from memoryd.api.errors import MemorydError
from memoryd.context.map import map_notes, shallow_map
from memoryd.notes.formats.abstract import Summary, Topic, format_block
from memoryd.text.terms import count_tokens

from support import TODAY

NOTES = {
    "MEMORY.md": "# Memory",
    "docs/adr/README.md": "# Decisions\n\n<!-- hidden -->\n\nWhy we [chose](x.md) **what** we did. More.",
    "docs/adr/ADR-036.md": "# Optimistic locks",
    "archive/old.md": "text",
    **{f"memory/2026-06-{day:02}.md": f"## Countdown\nround {day}" for day in range(1, 29)},
}


def drawn(notes, **options):
    return map_notes(MapRequest(**options), notes.indexer.snapshot, notes.workspace, TODAY)["text"]


def test_each_folder_has_its_count_its_role_and_a_line_about_it(notes):
    notes.index(NOTES | {"memory/.abstract": "Daily logs of the game. password: hunter22"})
    assert drawn(notes, depth=1).split("\n") == [
        "./ (32 notes)",
        "  MEMORY.md (core)",
        "  archive/ (1 note, archive, stale)",
        "  docs/adr/ (2 notes, decision) — Why we chose what we did.",
        "  memory/ (28 notes, log) — Daily logs of the game.",
    ]
    assert "  ADR-036.md — Optimistic locks" in drawn(notes, path="docs/adr").split("\n")


def test_a_generated_abstract_gives_its_topics(notes):
    notes.write(NOTES | {"memory/2026-06-28.md": "## Spectator mode\nPlanned."}).janitor()
    notes.refresh()
    assert "memory/ (28 notes, log) — Spectator mode" in drawn(notes, depth=1)


def test_a_topic_is_cut_at_its_colon_and_keywords_follow_the_topics(notes):
    block = format_block(Summary(1, topics=(Topic("Redis: failover", ("a.md",)),), keywords=("pool", "TTL")))
    notes.index({"memory/a.md": "text", "memory/.abstract": block})
    assert drawn(notes, depth=1).endswith("memory/ (1 note) — Redis, pool, TTL")


def test_a_folder_is_not_described_by_the_notes_outside_it(notes):
    topics = (Topic("Invoices", ("../docs/b.md",)), Topic("Redis", ("a.md",)))
    block = format_block(Summary(2, topics=topics, keywords=("VAT",)))
    notes.index({"memory/a.md": "text", "memory/.abstract": block})
    assert drawn(notes, depth=1).endswith("memory/ (1 note) — Redis")


def test_the_frontmatter_of_a_readme_gives_only_its_summary(notes):
    notes.index(
        {
            "a/README.md": "---\ntitle: A\nsummary: In short\n---\nLong.",
            "b/index.md": "---\ntitle: B\n---\nLong.",
        }
    )
    assert drawn(notes, depth=1).split("\n")[1:] == ["  a/ (1 note) — In short", "  b/ (1 note) — Long."]


def test_the_map_fits_its_budget_and_keeps_the_newest_logs(notes):
    notes.index(NOTES)
    for budget in range(50, 200, 7):
        assert budget - 15 < count_tokens(drawn(notes, budget=budget)) <= budget
    text = drawn(notes, budget=90)
    assert "2026-06-28.md" in text
    assert "2026-06-01.md" not in text
    assert text.endswith("more notes")


def test_the_shallow_map_shows_only_folders_and_is_empty_without_room(notes):
    snapshot = notes.index(NOTES).indexer.snapshot
    text = shallow_map(snapshot, notes.workspace, 200, TODAY)
    assert "docs/adr/" in text
    assert ".md" not in text
    assert shallow_map(snapshot, notes.workspace, 2, TODAY) == ""


def test_a_wrong_folder_gets_a_hint(notes):
    with pytest.raises(MemorydError, match=r"Did you mean docs/adr\?"):
        drawn(notes.index(NOTES), path="docs/adrs")


def test_the_map_shows_neither_what_has_expired_nor_a_secret(notes):
    notes.index(
        {
            "memory/a.md": "---\npriority: P2\nexpire: 2026-01-01\n---\n# Passing",
            "memory/b.md": "# Passing [P2|expire:2026-01-01]\ntext\n\n# Lasting\ntext",
            "ops/README.md": "Log in as root / Xk29!pqz77 there.",
        }
    )
    assert drawn(notes).split("\n")[1:4] == [
        "  memory/ (1 note)",
        "    b.md",
        "  ops/ (1 note) — Log in as root / [redacted] there.",
    ]


def test_a_folder_is_no_archive_because_it_holds_a_large_one(space):
    archived = {f"openspec/changes/archive/{n}/tasks.md": "done" for n in range(5)}
    space.write(archived | {"openspec/specs/locks/spec.md": "locks", "a.md": "a"})
    text = space.run("map").stdout
    assert "openspec/ (6 notes, spec)" in text
    assert "(5 notes, archive, stale)" in text
