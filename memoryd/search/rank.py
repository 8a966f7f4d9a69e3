"""Rank blocks. Only those of the candidate passages are scored.

A score is a weighted sum of evidence, times some factors. Evidence is measured against what a
perfect match for the query would get, so a score means much the same from one query to the next.
"""

import math
import re
from collections.abc import Mapping, Set
from typing import TYPE_CHECKING, NamedTuple

from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.search.blocks import Block, Blocks
from memoryd.search.candidates import find_candidates
from memoryd.search.keyword_match import KeywordMatcher
from memoryd.search.query import Query
from memoryd.search.semantic_match import SemanticMatcher
from memoryd.search.static_boosts import StaticBoosts

if TYPE_CHECKING:
    from memoryd.embedding.similarity import Similarity

_WEIGHTS = {"block": 0.3, "closeness": 0.33, "neighbourhood": 0.25, "question": 0.2, "note": 0.2}
_WEIGHTS |= {"meaning": 1.0, "nearby": 0.3}
_PERIOD_WEIGHT = 0.15
_PERIOD_ALONE_WEIGHT = 1  # when the time is all that was asked, a note from then is a perfect match
_COVERAGE_POWER = 0.6  # for keywords, a note with all of them beats one that repeats some
_SENTENCE_COVERAGE_POWER = 0.2
_PHRASE_FACTOR = 1.3
_LABEL_FACTOR = 1.2
_OPENING_FACTOR = 1.08
_WHEN_FACTOR = 1.15
_DATE_GAIN, _DATE_FADE_DAYS = 0.7, 3
_HALF_SCORE = 0.3  # the raw score that is reported as 0.5
_BLOCKS, _BLOCKS_A_RESULT = 24, 5  # that get a true score

_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:last|next|this) (?:week|month|year|night|\w+day)"
    r"|(?:19|20)\d\d\b|(?:week|month|year)s\b)|\d[年月日号]|[昨今明前后][天晚年]|[上下本]个?[周月]",
    re.ASCII | re.IGNORECASE,
)


class ScoredBlock(NamedTuple):
    block: Block
    score: float
    tier: str
    matched: Set[str]
    measures: Mapping[str, float]
    factors: Mapping[str, float]

    def explain(self) -> dict[str, float]:
        """The measures and factors that had a say."""
        said = {name: value for name, value in self.measures.items() if value}
        said |= {name: value for name, value in self.factors.items() if round(value, 3) != 1}
        return {name: round(value, 3) for name, value in said.items()}


class _Setting(NamedTuple):
    """What the blocks of one passage share."""

    note: float
    covered: float  # how much of the query its note has
    timeliness: float
    boosts: Mapping[str, float]


class _Draft(NamedTuple):
    """A block before its neighbours are read. With a factor missing, the wrong equals would be cut."""

    guess: float
    setting: _Setting
    factors: Mapping[str, float]


def _weighed(measures: Mapping[str, float]) -> float:
    total = 0.0
    for name, value in measures.items():
        total += _WEIGHTS[name] * value
    return total


class Ranker:
    """Ranks for one query."""

    def __init__(
        self,
        snapshot: Snapshot,
        boosts: StaticBoosts,
        blocks: Blocks,
        query: Query,
        exact_first: bool = False,
        similarity: "Similarity | None" = None,
    ) -> None:
        self._snapshot = snapshot
        self._boosts = boosts
        self._blocks = blocks
        self._query = query
        self._periods = query.periods if query.periods and snapshot.count_within(query.periods) else ()
        self._matcher = KeywordMatcher(query, snapshot, dated=bool(self._periods))
        self._coverage_power = _COVERAGE_POWER if query.keywords else _SENTENCE_COVERAGE_POWER
        self._phrase_factor = _PHRASE_FACTOR ** (2 if exact_first else 1)
        self._period_weight = _PERIOD_ALONE_WEIGHT if query.time_alone else _PERIOD_WEIGHT
        self._similarity = similarity
        self._meaning = similarity and SemanticMatcher(similarity, self._matcher.information)
        # Of the last ranking.
        self._drafts: dict[Block, _Draft] = {}
        self._hits: dict[Block, ScoredBlock] = {}

    def rank(self, passage_filter: PassageFilter, wanted: int) -> list[ScoredBlock]:
        """Matching blocks, best first; enough of them for `wanted` results."""
        matcher, meaning = self._matcher, self._meaning
        passages, notes = find_candidates(
            self._snapshot,
            self._boosts,
            matcher.terms,
            self._periods,
            self._similarity,
            passage_filter,
            wanted,
        )
        candidates = self._blocks.of(passages)
        in_note: dict[int, set[str]] = {}  # the terms in a note's candidates
        for stored, blocks in candidates:
            terms = in_note.setdefault(stored.record.number, set())
            terms.update(matcher.context(stored), *map(matcher.found.__getitem__, blocks))
        self._drafts, self._hits = {}, {}
        for stored, blocks in candidates:
            covered = matcher.share(in_note[stored.record.number])
            note, timeliness = notes.get(stored.record.number, 0) * covered, self._timeliness_of(stored)
            setting = _Setting(note, covered, timeliness, self._boosts.factors(stored))
            for block in blocks:
                if self._matches_words(block, timeliness) or (meaning and meaning.matches(block)):
                    self._drafts[block] = self._draft(block, setting)
        likely = sorted(self._drafts, key=lambda block: -self._drafts[block].guess)
        hits = map(self._hit, likely[: max(_BLOCKS, _BLOCKS_A_RESULT * wanted)])
        return sorted(hits, key=lambda hit: (-hit.score, hit.block.stored.record.path, hit.block.place))

    def score(self, block: Block) -> float:
        """Of any block, as the last ranking would have scored it. 0 if it was no match."""
        return self._hit(block).score if block in self._drafts else 0

    def _matches_words(self, block: Block, timeliness: float) -> bool:
        # "What happened yesterday?" shares no word with its answer.
        return self._matcher.matches(block) or (timeliness == 1 and not block.before)

    def _draft(self, block: Block, setting: _Setting) -> _Draft:
        matcher = self._matcher
        factors = {
            "date": 1 + _DATE_GAIN * setting.timeliness,
            "phrase": self._phrase_factor if matcher.has_phrase(block) else 1,
            "label": _LABEL_FACTOR if matcher.has_label(block) else 1,
            "opening": 1 if block.before else _OPENING_FACTOR,
            "when": _WHEN_FACTOR if self._query.asks_when and _TELLS_WHEN.search(block.text) else 1,
            **setting.boosts,
        }
        evidence = self._by_words(matcher.rough_measures(block), setting)
        if self._meaning:
            evidence += self._meaning.own(block)
        return _Draft(evidence * math.prod(factors.values()), setting, factors)

    def _by_words(self, measures: Mapping[str, float], setting: _Setting) -> float:
        evidence = _weighed(measures) + _WEIGHTS["note"] * setting.note
        return float(
            evidence * setting.covered**self._coverage_power + self._period_weight * setting.timeliness
        )

    def _hit(self, block: Block) -> ScoredBlock:
        if hit := self._hits.get(block):
            return hit
        matcher, (_, setting, factors) = self._matcher, self._drafts[block]
        measures = matcher.measures(block)
        by_words, by_meaning, tier = self._by_words(measures, setting), 0.0, "keyword"
        measures["note"] = setting.note
        if self._meaning:
            meaning = self._meaning.measures(block)
            measures |= meaning
            by_meaning = _weighed(meaning)
            if by_meaning > by_words or not self._matches_words(block, setting.timeliness):
                tier = "semantic"
        measures["coverage"] = setting.covered
        raw = (by_words + by_meaning) * math.prod(factors.values())
        matched = matcher.found[block] | matcher.context(block.stored)
        hit = self._hits[block] = ScoredBlock(
            block, raw / (raw + _HALF_SCORE), tier, matched.keys(), measures, factors
        )
        return hit

    def _timeliness_of(self, stored: StoredPassage) -> float:
        """1 for a passage from the time that the query names, fading with each day outside it."""
        if not self._query.periods:
            return 0
        day = self._snapshot.date_of(stored.record, stored.passage)
        gaps = (max((first - day).days, (day - last).days, 0) for first, last in self._query.periods if day)
        return math.exp(-min(gaps, default=math.inf) / _DATE_FADE_DAYS)
