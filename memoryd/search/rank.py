"""Score the blocks of the candidate passages.

A score is a weighted sum of evidence, multiplied by some factors. Evidence is measured against what a
perfect match for the query would get, so a score means much the same from one query to the next.

Every matching block first gets a cheap estimate. Only the most likely ones then get an exact score,
for which their neighbours must be read.
"""

import math
from collections.abc import Collection, Mapping, Set
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.index.statistics import TermStatistics
from memoryd.search import weights
from memoryd.search.blocks import Block, Blocks
from memoryd.search.candidates import find_candidates, score_notes
from memoryd.search.factors import QueryFactors
from memoryd.search.keyword_match import KeywordMatcher
from memoryd.search.query import Query
from memoryd.search.semantic_match import SemanticMatcher
from memoryd.search.static_boosts import StaticBoosts
from memoryd.text.dates import Period

if TYPE_CHECKING:
    from memoryd.embedding.similarity import Similarity


class ScoredBlock(NamedTuple):
    """A block that matches, with its score from 0 to 1 and the parts of that score."""

    block: Block
    score: float
    tier: str
    matched: Set[str]  # the query terms in the block or in its headings
    measures: Mapping[str, float]
    factors: Mapping[str, float]

    @property
    def raw_score(self) -> float:
        """The score before it is mapped to the range from 0 to 1. Ratios are taken of this one."""
        return weights.HALF_SCORE * self.score / (1 - self.score)

    def with_factor(self, name: str, factor: float) -> "ScoredBlock":
        """Return the hit with one more factor in its score."""
        score = _bounded(self.raw_score * factor)
        return self._replace(score=score, factors={**self.factors, name: factor})

    def explain(self) -> dict[str, float]:
        """Return the measures and the factors that had an effect."""
        parts = {name: value for name, value in self.measures.items() if value}
        parts |= {name: value for name, value in self.factors.items() if round(value, 3) != 1}
        return {name: round(value, 3) for name, value in parts.items()}


class _PassageEvidence(NamedTuple):
    """The evidence and the factors that all blocks of one passage share."""

    note: float  # how well the whole note matches
    coverage: float  # the share of the query's terms that the note has
    timeliness: float  # how near it is to the time that the query names
    scale: float  # what the coverage multiplies the evidence of the words by
    base: float  # the evidence that a block has from its note and its time alone
    factors: Mapping[str, float]
    boost: float  # the product of the factors


class _Estimate(NamedTuple):
    """A block's raw score before its neighbours are read.

    It includes every factor. Otherwise, of many equal blocks, the wrong ones would miss the exact score.
    """

    score: float
    shared: _PassageEvidence
    factors: Mapping[str, float]  # the block's own


def _bounded(raw_score: float) -> float:
    return raw_score / (raw_score + weights.HALF_SCORE)


def _weighted_sum(measures: Mapping[str, float]) -> float:
    total = 0.0
    for name, value in measures.items():
        total += weights.EVIDENCE[name] * value
    return total


class Ranker:
    """Ranks blocks for one query."""

    def __init__(
        self,
        snapshot: Snapshot,
        boosts: StaticBoosts,
        blocks: Blocks,
        query: Query,
        favour_phrase: bool = False,
        similarity: "Similarity | None" = None,
        statistics: TermStatistics | None = None,
        effort: float = 1,
    ) -> None:
        """`statistics` take the place of the snapshot's own. `effort` scales the number of candidates."""
        statistics = statistics or snapshot
        self._snapshot = snapshot
        self._effort = effort
        self._boosts = boosts
        self._blocks = blocks
        self._similarity = similarity
        # A time from which there are no notes gets no candidates, and its words stay ordinary words.
        self._periods: tuple[Period, ...] = ()
        if query.periods and statistics.count_within(query.periods):
            self._periods = query.periods
        self.matcher = KeywordMatcher(query, snapshot, statistics, dated=bool(self._periods))
        self._factors = QueryFactors(query, self.matcher, favour_phrase)
        self._meaning = None
        if similarity:
            self._meaning = SemanticMatcher(similarity, self.matcher.summed_idf)
        self._coverage_power = weights.SENTENCE_COVERAGE_POWER
        if query.is_keyword_list:
            self._coverage_power = weights.KEYWORD_COVERAGE_POWER
        self._period_weight = weights.PERIOD_EVIDENCE
        if query.time_alone:
            self._period_weight = weights.PERIOD_ONLY_EVIDENCE
        # These belong to the last call of `rank`.
        self.examined = 0  # how many blocks were scored, or were left out as copies
        self._note_scores: dict[int, float] = {}
        self._best_note_score = 1.0
        self._estimates: dict[Block, _Estimate] = {}
        self._scored: dict[Block, ScoredBlock] = {}
        self._best_score = 0.0

    def rank(
        self, passage_filter: PassageFilter, wanted: int, copies: int = weights.MAX_COPIES
    ) -> list[ScoredBlock]:
        """Return the matching blocks, best first. There are enough of them for `wanted` results.

        Of blocks with the same text, about `copies` are kept.
        """
        passages, self._note_scores = find_candidates(
            self._snapshot,
            self._boosts,
            self.matcher.terms,
            self._periods,
            self._similarity,
            passage_filter,
            wanted,
            self._effort,
        )
        self._best_note_score = max(self._note_scores.values(), default=1)
        estimates = self._estimate_passages(passages)
        likely = sorted(estimates, key=lambda block: -estimates[block].score)
        dropped = self._surplus_copies(likely, copies)
        if dropped:
            likely = [block for block in likely if block not in dropped]
            estimates = {block: estimate for block, estimate in estimates.items() if block not in dropped}
        self._estimates = estimates
        self._scored = {}
        limit = max(weights.SCORED_BLOCKS, weights.SCORED_BLOCKS_PER_RESULT * wanted)
        limit = max(2 * wanted, math.ceil(self._effort * limit))
        hits = [self.score(block) for block in likely[:limit]]
        self.examined = len(dropped) + len(hits)
        hits.sort(key=lambda hit: (-hit.score, hit.block.stored.record.path, hit.block.place))
        if hits:
            self._best_score = hits[0].score
        return hits

    def _surplus_copies(self, likely: list[Block], limit: int) -> set[Block]:
        """Return the copies of each text, except the most likely, the first written and the last written.

        An answer shows few copies, and comparing each with all the others would take minutes.
        """
        by_text: dict[str, list[Block]] = {}
        for block in likely:
            by_text.setdefault(block.text, []).append(block)
        dropped: set[Block] = set()
        for same in by_text.values():
            if len(same) > limit:
                in_time = sorted(same, key=self._time_of)
                dropped |= set(same[limit:]) - {in_time[0], in_time[-1]}
        return dropped

    def _time_of(self, block: Block) -> tuple[date, tuple[int, int]]:
        _, record, passage = block.stored
        return self._snapshot.date_of(record, passage) or date.min, block.place

    def relative_score(self, block: Block) -> float:
        """Return any block's score as a share of the best in the last ranking, or 0 if it didn't match."""
        if block not in self._estimates:
            return 0
        return min(self.score(block).score / self._best_score, 1)

    @property
    def best_note_score(self) -> float:
        """The BM25 score against which the last ranking measured whole notes, or 0 if none matched."""
        if not self._note_scores:
            return 0
        return self._best_note_score

    def note_share(self, block: Block) -> float:
        """Return the share of a block's raw score that the match of its whole note gives."""
        if block not in self._estimates or self._boosts.is_collection(block.stored.record):
            return 0
        _, shared, factors = self._estimates[block]
        evidence = weights.EVIDENCE["note"] * shared.note * shared.scale
        return evidence * shared.boost * math.prod(factors.values()) / (self.score(block).raw_score or 1)

    def add_candidates(self, passages: list[StoredPassage], passage_filter: PassageFilter) -> None:
        """Add the matching blocks of more passages to `matching_blocks`."""
        terms = self.matcher.terms
        notes = score_notes(self._snapshot, self._boosts, terms, passage_filter, passages, self._note_scores)
        for record, score in notes:
            self._note_scores[record.number] = score
        known = {block.stored.id for block in self._estimates}
        self._estimates |= self._estimate_passages([stored for stored in passages if stored.id not in known])

    @property
    def matching_blocks(self) -> Collection[Block]:
        """Every block that matched in the last ranking, including the unlikely ones that it left out."""
        return self._estimates.keys()

    def as_similar_as(self, block: Block, others: list[Block]) -> list[Block]:
        """Return those of `others` that the model finds about as similar to the query as `block`."""
        meaning = self._meaning
        if not meaning or not meaning.matches(block):
            return []
        least = weights.SUBJECT_MEANING_SHARE * meaning.evidence(block)
        return [other for other in others if meaning.matches(other) and meaning.evidence(other) >= least]

    def _estimate_passages(self, passages: list[StoredPassage]) -> dict[Block, _Estimate]:
        matcher = self.matcher
        candidates = []
        terms_by_scope: dict[tuple[int, int | None], set[str]] = {}
        for stored, blocks in self._blocks.of(passages):
            terms = terms_by_scope.setdefault(self._scope(stored), set())
            terms.update(matcher.context(stored), *map(matcher.found.__getitem__, blocks))
            candidates.append((stored, blocks, terms))

        estimates = {}
        for stored, blocks, terms in candidates:
            shared = self._passage_evidence(stored, matcher.share(terms))
            for block in blocks:
                if self._matches_words(block, shared) or (self._meaning and self._meaning.matches(block)):
                    estimates[block] = self._estimate(block, shared)
        return estimates

    def _scope(self, stored: StoredPassage) -> tuple[int, int | None]:
        """Return a key for the text whose terms count together: a note, or one passage of a collection."""
        if self._boosts.is_collection(stored.record):
            return stored.record.number, stored.id
        return stored.record.number, None

    def _passage_evidence(self, stored: StoredPassage, coverage: float) -> _PassageEvidence:
        _, record, passage = stored
        timeliness = self._factors.timeliness(self._snapshot.date_of(record, passage))
        note = self._note_scores.get(record.number, 0) / self._best_note_score
        if self._boosts.is_collection(record):
            note = weights.COLLECTION_NOTE_SCORE
        note *= coverage
        scale = math.pow(coverage, self._coverage_power)
        base = weights.EVIDENCE["note"] * note * scale + self._period_weight * timeliness
        factors = {"date": 1 + weights.DATE_GAIN * timeliness} | self._boosts.factors(stored)
        if self._boosts.areas.of(record.path).source == "document" and self._factors.names(record.path):
            factors["named"] = weights.NAMED_FACTOR
        return _PassageEvidence(note, coverage, timeliness, scale, base, factors, math.prod(factors.values()))

    def _matches_words(self, block: Block, shared: _PassageEvidence) -> bool:
        # "What happened yesterday?" shares no word with its answer, so each section from then matches.
        return self.matcher.matches(block) or (shared.timeliness == 1 and not block.before)

    def _estimate(self, block: Block, shared: _PassageEvidence) -> _Estimate:
        factors = self._factors.of(block)
        evidence = self.matcher.rough_evidence(block) * shared.scale + shared.base
        if self._meaning:
            evidence += self._meaning.evidence(block)
        return _Estimate(evidence * shared.boost * math.prod(factors.values()), shared, factors)

    def score(self, block: Block) -> ScoredBlock:
        """Return the exact score of one of the `matching_blocks`."""
        if block in self._scored:
            return self._scored[block]
        _, shared, own_factors = self._estimates[block]
        factors = {**own_factors, **shared.factors}
        measures = self.matcher.measures(block)
        by_words = _weighted_sum(measures) * shared.scale + shared.base
        measures["note"] = shared.note
        by_meaning = 0.0
        tier = "keyword"
        if self._meaning:
            semantic_measures = self._meaning.measures(block)
            measures |= semantic_measures
            by_meaning = _weighted_sum(semantic_measures)
            if by_meaning > by_words or not self._matches_words(block, shared):
                tier = "semantic"
        measures["coverage"] = shared.coverage
        raw = (by_words + by_meaning) * math.prod(factors.values())
        matched = self.matcher.found[block] | self.matcher.context(block.stored)
        self._scored[block] = ScoredBlock(block, _bounded(raw), tier, matched.keys(), measures, factors)
        return self._scored[block]
