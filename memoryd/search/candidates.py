"""Choose the passages that are worth scoring: by BM25, by date and by vector."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from memoryd.index.queries import Terms
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.search import weights
from memoryd.search.static_boosts import StaticBoosts
from memoryd.text.dates import Period

if TYPE_CHECKING:
    from memoryd.embedding.similarity import Similarity


class Candidates(NamedTuple):
    """The passages to score. One may be in the list twice."""

    passages: list[StoredPassage]
    note_scores: dict[int, float]  # the BM25 score of each whole note, by its number


def find_candidates(
    snapshot: Snapshot,
    boosts: StaticBoosts,
    terms: Terms,
    periods: Collection[Period],
    similarity: "Similarity | None",
    passage_filter: PassageFilter,
    wanted: int,
    effort: float = 1,
) -> Candidates:
    """Return enough candidates for `wanted` results. Passages from `periods` get extra places.

    `effort` is the share of the usual keyword candidates to fetch, for one of several workspaces.
    """
    passages: list[StoredPassage] = []
    in_periods = replace(passage_filter, within=periods)
    if periods:
        passages += snapshot.first_passages(in_periods, wanted)
    if similarity:
        limit = max(weights.SEMANTIC_CANDIDATES, weights.SEMANTIC_CANDIDATES_PER_RESULT * wanted)
        passages += similarity.nearest(snapshot, passage_filter, limit)
        if periods:
            passages += similarity.nearest(snapshot, in_periods, wanted)
    if not (terms.needed or terms.synonyms):
        return Candidates(passages, {})

    # A standing file says a thing once and briefly, so logs that repeat its words would take all the places.
    standing: frozenset[int] = frozenset()
    if not (passage_filter.conversations or passage_filter.abstracts):
        standing = boosts.standing_notes
    if passage_filter.notes is not None:
        standing &= passage_filter.notes
    limit = weights.KEYWORD_CANDIDATES
    if standing:
        limit = weights.CANDIDATES_BESIDE_STANDING
    limit = max(limit, weights.KEYWORD_CANDIDATES_PER_RESULT * wanted)
    limit = max(2 * wanted, math.ceil(effort * limit))
    best = snapshot.best_passages(terms, passage_filter, limit)
    passages += best
    if periods:
        passages += snapshot.best_passages(terms, in_periods, max(weights.DATED_CANDIDATES, wanted))
    note_limit = max(weights.SCORED_NOTES, weights.SCORED_NOTES_PER_RESULT * wanted)
    notes = snapshot.best_notes(terms, passage_filter, note_limit)

    if len(best) == limit:
        # There may be more matches. Tantivy ignores dates, and of equal passages it keeps the first indexed.
        extra = snapshot.newest_passages(terms, passage_filter, boosts.recent, wanted)
        if standing:
            in_standing = replace(passage_filter, notes=standing)
            extra += snapshot.best_passages(terms, in_standing, weights.STANDING_CANDIDATES)
        passages += extra
        notes += score_notes(
            snapshot, boosts, terms, passage_filter, extra, [record.number for record, _ in notes]
        )

    # In a good note the terms may be spread over many passages, none of which was good enough alone.
    fetched = Counter(stored.record.number for stored in passages)
    lacking = [
        record.number
        for record in _leading_notes(notes, boosts, math.ceil(effort * max(weights.LEADING_NOTES, wanted)))
        if fetched[record.number] < min(weights.PASSAGES_PER_LEADING_NOTE, record.passages)
    ]
    passages += snapshot.best_of_notes(lacking, terms, passage_filter, weights.PASSAGES_PER_LEADING_NOTE)
    return Candidates(passages, {record.number: score for record, score in notes})


def score_notes(
    snapshot: Snapshot,
    boosts: StaticBoosts,
    terms: Terms,
    passage_filter: PassageFilter,
    passages: list[StoredPassage],
    scored: Collection[int],
) -> list[tuple[IndexRecord, float]]:
    """Return the notes of these passages with their BM25 scores, except collections and the `scored`."""
    records = (stored.record for stored in passages)
    unscored = frozenset(record.number for record in records if not boosts.is_collection(record)).difference(
        scored
    )
    if not unscored:
        return []
    return snapshot.best_notes(terms, replace(passage_filter, notes=unscored), len(unscored))


def _leading_notes(
    notes: list[tuple[IndexRecord, float]], boosts: StaticBoosts, limit: int
) -> list[IndexRecord]:
    boosted = {record.number: score * boosts.area_factor(record.path) for record, score in notes}
    records = [record for record, _ in notes]
    records.sort(key=lambda record: -boosted[record.number])
    return [record for record in records[:limit] if not boosts.is_collection(record)]
