"""Anchors and titles."""

import pytest

TARGET = {"rules/ship.md": "# Shipping\n\nTag, then wait for green.\n"}


@pytest.mark.parametrize(
    "core",
    [
        "| Topic | Words | Where |\n|---|---|---|\n| ops | 发布、launch, go live | rules/ship.md |\n",
        "| Where | Words |\n|---|---|\n| [the rules](rules/ship.md) | 发布/launch |\n",
        "- 发布 / launch → `rules/ship.md`\n",
        "**launch** -> rules/\n",
        "launch → rules/*.md\n",
        "- [P0] launch => [[ship]]\n",
        "## launch\n\nSee `rules/ship.md`.\n",
        "Before you [launch](./rules/ship.md), breathe.\n",
    ],
)
def test_an_anchor_answers_with_its_target(notes, core):
    first = notes.index(TARGET | {"MEMORY.md": core}).search("Launch")[0]
    assert (first["path"], first["tier"]) == ("rules/ship.md", "anchor")


@pytest.mark.parametrize(
    ("core", "query"),
    [
        ("- launch → rules/gone.md\n", "launch"),
        ("- launch → ../outside.md\n", "launch"),
        ("- launch → test → rules/ship.md\n", "launch"),
        ("- launch, which we do only when all of the tests pass → rules/ship.md\n", "launch"),
        ("[详情](rules/ship.md)\n", "详情"),
        ("[plan](rules/ship.md) and [plan](other.md)\n", "plan"),
        ("```\nlaunch → rules/ship.md\n```\n", "launch"),
        ("# Launch\n\n<!-- as in rules/ship.md -->\n", "launch"),
        ("- [P1|expire:2020-01-01] launch → rules/ship.md\n", "launch"),
    ],
)
def test_most_arrows_and_links_are_not_anchors(notes, core, query):
    results = notes.index(TARGET | {"MEMORY.md": core, "other.md": "x", "../outside.md": "y"}).search(query)
    assert "anchor" not in [result["tier"] for result in results]


def test_an_anchor_picks_the_best_passage_of_its_target(notes):
    rules = "# Rules\n\n## Style\n\nTabs.\n\n## Mishaps\n\nA rollback takes a minute.\n\n## Keys\n\nRotate.\n"
    notes.index({"MEMORY.md": "- rollback / 回滚 → r.md\n- 密钥 → r.md#keys\n", "r.md": rules})
    assert [notes.search(q)[0]["heading"] for q in ("rollback", "回滚", "密钥")] == [
        "Mishaps",
        "Mishaps",
        "Keys",
    ]


def test_an_anchor_reaches_a_stale_note(notes):
    notes.index(
        {"MEMORY.md": "- billing → archive/old.md\n", "archive/old.md": "invoices", "a.md": "billing"}
    )
    assert notes.paths("billing")[0] == "archive/old.md"


def test_a_bare_anchor_list_raises_exact_matches(notes):
    notes.index({"a.md": "state sync is hard", "MEMORY.md": "# M\n\n## Notes\n\n- state sync\n"})
    plain = notes.search("state sync", path="a.md")[0]["score"]
    notes.index({"MEMORY.md": "# M\n\n## Anchors\n\n- state sync\n"})
    assert notes.search("state sync", path="a.md")[0]["score"] > plain


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("Old Name", "a.md"),
        ("billing model", "a.md"),
        ("auth", "openspec/specs/auth/spec.md"),
        ("ADR-7", "docs/adr/0007-locks.md"),
        ("retry policy", "b.md"),
    ],
)
def test_a_name_is_a_title_hit(notes, query, path):
    notes.index(
        {
            "a.md": "---\ntitle: Billing model\naliases: [old name]\n---\nText.\n",
            "openspec/specs/auth/spec.md": "## Purpose\n\nSign in.\n",
            "docs/adr/0007-locks.md": "Use locks.\n",
            "b.md": "# B\n\nIntro.\n\n## Retry policy\n\nThree times.\n",
        }
    )
    first = notes.search(query)[0]
    assert (first["path"], first["tier"]) == (path, "title")


def test_a_heading_that_many_notes_share_is_not_a_title_hit(notes):
    notes.index({f"{n}.md": f"# N{n}\n\nIntro.\n\n## Research\n\nTopic {n}.\n" for n in range(3)})
    assert {result["tier"] for result in notes.search("research")} == {"keyword"}


def test_a_one_word_heading_takes_one_slot(notes):
    notes.index(
        {f"side{n}.md": f"# S\n\n开头\n\n## 部署\n\n略{n}\n" for n in range(2)} | {"a.md": "部署靠脚本"}
    )
    assert [result["tier"] for result in notes.search("部署")] == ["title", "keyword", "keyword"]
