"""Which passages are worth scoring. Tantivy picks them, and the vectors add theirs."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from memoryd.index.queries import Terms
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.search.static_boosts import StaticBoosts
from memoryd.text.dates import Period

if TYPE_CHECKING:
    from memoryd.embedding.similarity import Similarity

_PASSAGES, _DATED_PASSAGES, _LIKE_PASSAGES = 16, 12, 16
_NOTES, _NOTES_SCORED = 4, 50


class Candidates(NamedTuple):
    passages: list[StoredPassage]
    notes: dict[int, float]  # how each matches as a whole, as a share of the best; by number


def find_candidates(
    snapshot: Snapshot,
    boosts: StaticBoosts,
    terms: Terms,
    periods: Collection[Period],
    similarity: "Similarity | None",
    passage_filter: PassageFilter,
    wanted: int,
) -> Candidates:
    """Enough for `wanted` results. Passages from `periods` get places of their own."""
    then = replace(passage_filter, within=periods) if periods else None
    passages = snapshot.first_passages(then, wanted) if then else []
    if similarity:
        passages += similarity.nearest(snapshot, passage_filter, max(_LIKE_PASSAGES, 2 * wanted))
        passages += similarity.nearest(snapshot, then, wanted) if then else []
    if not (terms.needed or terms.synonyms):
        return Candidates(passages, {})
    limit = max(_PASSAGES, 3 * wanted)
    passages += (best := snapshot.best_passages(terms, passage_filter, limit))
    if then:
        passages += snapshot.best_passages(terms, then, max(_DATED_PASSAGES, wanted))
    notes = snapshot.best_notes(terms, passage_filter, max(_NOTES_SCORED, 2 * wanted))
    if len(best) == limit:  # Tantivy knows no recency, and of equals it keeps the first indexed
        passages += (newest := snapshot.newest_passages(terms, passage_filter, boosts.recent, wanted))
        if unscored := {s.record.number for s in newest} - {record.number for record, _ in notes}:
            notes += snapshot.best_notes(
                terms, replace(passage_filter, notes=frozenset(unscored)), len(unscored)
            )
    # The best notes get their say even when their words are spread thin or crowded out.
    leading = sorted(notes, key=lambda pair: -pair[1] * boosts.area(pair[0].path))
    fetched = Counter(stored.record.number for stored in passages)
    for record, _ in leading[: max(_NOTES, wanted)]:
        if fetched[record.number] < min(2, record.passages):
            passages += snapshot.best_of_note(record, terms, passage_filter, 2)
    return Candidates(passages, {record.number: score / notes[0][1] for record, score in notes})
