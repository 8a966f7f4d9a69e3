"""Several indexes rank as one index of all their notes would."""

import pytest

from memoryd.api.search import SearchRequest
from memoryd.config.links import Link
from memoryd.search.merge import merge
from memoryd.search.query import parse_query
from memoryd.search.search import search
from memoryd.search.statistics import count, sum_statistics

from support import TODAY, Indexed

LARGE = {f"docs/{n}.md": f"The service number {n} has a cache and a queue.\n" for n in range(40)} | {
    "docs/eviction.md": "The cache uses eviction by age. The planet is far.\n",
    "memory/2026-02-01.md": "- The staging region is Frankfurt\n",
    "copy.md": "Backups run at midnight.\n",
}
SMALL = {
    "a.md": "My cache of photos is on the plane.\n",
    "memory/2026-05-01.md": "- After a long talk with the whole team, the staging region is Dublin\n",
    "copy.md": "Backups run at midnight.\n",
}


@pytest.fixture
def indexed(tmp_path):
    """Yield a function that makes an index of some files."""
    made = []

    def indexed(name, files):
        made.append(Indexed(tmp_path / name).index(files))
        return made[-1]

    yield indexed
    for notes in made:
        notes.indexer.close()


def search_both(here, linked, text, memory_only=False, **options):
    request = SearchRequest(text, **options)
    query = parse_query(text, TODAY)
    parts = {None: here, Link("other", "/other", memory_only): linked}
    sums = sum_statistics(
        query, lambda wanted: [count(wanted, each.indexer.snapshot) for each in parts.values()]
    )
    answers = {}
    for link, notes in parts.items():
        only = bool(link) and memory_only
        answer = search(request, notes.indexer.snapshot, notes.workspace, TODAY, None, sums, only)
        answers[link] = {"results": answer.results, "facts": answer.facts, "bestNote": answer.best_note}
    return merge(request, query.tense, answers)


def paths(hits):
    return [hit["path"] for hit in hits]


def test_scores_are_those_of_one_index(indexed):
    small, large, whole = indexed("small", SMALL), indexed("large", LARGE), indexed("whole", SMALL | LARGE)
    # A word that one lacks, a typo, a word that is one letter from another workspace's, and a part of one.
    for query in ("cache eviction", "photos cache", "cache evicton", "planet", "plane", "evic"):
        expected = whole.search(query, max_results=1)[0]
        [hit] = search_both(small, large, query, max_results=1)
        assert hit["path"].removeprefix("/other/") == expected["path"], query
        assert (hit["tier"], hit["score"]) == (expected["tier"], pytest.approx(expected["score"], abs=0.01))
    assert paths(search_both(small, large, "planet")) == ["/other/docs/eviction.md"]
    assert small.paths("planet") == ["a.md"]  # alone, it takes the word for a typo


def test_the_merged_order_follows_tense_dates_and_limits(indexed):
    small, large = indexed("small", SMALL), indexed("large", LARGE)
    old, new = "/other/memory/2026-02-01.md", "memory/2026-05-01.md"
    assert paths(search_both(small, large, "current staging region")) == [new, old]
    assert paths(search_both(small, large, "what was the staging region originally")) == [old, new]
    assert paths(search_both(small, large, "staging region", sort="date")) == [new, old]
    assert paths(search_both(small, large, "backups midnight")) == ["copy.md"]
    assert paths(search_both(small, large, "cache eviction", min_score=0.5)) == ["/other/docs/eviction.md"]
    assert set(paths(search_both(small, large, "cache Frankfurt", memory_only=True))) == {"a.md", old}


UPDATES = [
    ("what is the upload limit", "The upload limit is 5 MB.", "Raised the upload limit from 5 MB to 20 MB."),
    ("when is standup", "Standup is at 9:30.", "Standup moved to 10:15, in the room by the stairs."),
    (
        "what do we use for builds",
        "We use Jenkins for nightly builds.",
        "Switched from Jenkins to Buildkite for nightly builds.",
    ),
    ("is PR 512 still open", "PR 512 is open.", "Merged PR 512."),
]


def log(*items):
    return "".join(f"## {hour}:00\n\n- {item}\n\n" for hour, item in enumerate(items, 10))


def test_an_update_in_one_workspace_leads_over_what_another_said(indexed):
    queries, before, after = zip(*UPDATES, strict=True)
    old = indexed("old", {"memory/2026-02-01.md": log(*before, "The staging region is Frankfurt.")})
    new = indexed("new", {"memory/2026-05-01.md": log(*after, "Checked the bill of the staging region.")})
    for number, query in enumerate(queries):
        place = {"path": "memory/2026-05-01.md", "startLine": 3 + 4 * number, "date": "2026-05-01"}
        first, second = search_both(old, new, query)[:2]
        assert after[number] in first["snippet"], query
        assert second["newer"] == place | {"path": f"/other/{place['path']}", "workspace": "other"}
        first, second = search_both(new, old, query)[:2]
        assert (first["path"], second["newer"]) == (place["path"], place)
        assert first["score"] > second["score"]
    assert paths(search_both(old, new, "original upload limit"))[0] == "memory/2026-02-01.md"
    assert not any(
        "newer" in hit for hit in search_both(old, new, "staging region")
    )  # a mention is no update
