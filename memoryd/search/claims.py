"""Find the value that each block gives for the subject of a query, and how that value changed over time.

A log line may hold many numbers and states. The one that answers "how many tests does heron have" is the
one that stands close to the query's words. That value, with its closeness, is the block's claim.
"""

import itertools
import re
from datetime import date
from typing import NamedTuple

from memoryd.search import weights
from memoryd.search.blocks import Block
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.subject import Subject
from memoryd.text.statements import STATE, Value

# The words of a query that say what kind of value it asks for.
_ASKS_FOR = {
    "<date>": r"\b(?:when|date|deadline|due)\b|日期|截止|什么时候|哪天|几号",
    "<time>": r"\bwhat time\b|几点",
    "<duration>": r"\b(?:how long|duration|timeout|latency|minutes|hours|days)\b|多久|多长时间|多少天",
    "<money>": r"\b(?:how much|budget|cost|price|fee|salary|rent)\b|多少钱|预算|价格|费用",
    "<percent>": r"\b(?:percent(?:age)?|rate|accuracy|coverage|score)\b|百分|比例|率",
    "<version>": r"\bversion\b|版本",
}

# These ask for a method or a reason, so the numbers in the hits are not the answer.
_ASKS_HOW_OR_WHY = re.compile(
    r"\bwhy\b|\bhow (?:to|do|did|can|should)\b|为什么|为何|怎么(?!样)|如何(?![?\s]*+$)"
)


class Claim(NamedTuple):
    """A block's value for one measure. Its `strength` is the share of the subject that stands near it."""

    value: str
    strength: float
    start: int  # its offset in the block


class Run(NamedTuple):
    """Blocks that give the same value, with no other value between them in time. The oldest is first."""

    value: str
    blocks: list[Block]


class Claims:
    """Reads the claims of the blocks of one ranking."""

    def __init__(self, subject: Subject, ranker: Ranker, hits: list[ScoredBlock]) -> None:
        self._subject = subject
        self._ranker = ranker
        least = weights.SUBJECT_SHARE * subject.share(hits[0].block)
        self._voters = [hit for hit in hits[: weights.CLAIM_VOTERS] if subject.share(hit.block) >= least]
        self._claims: dict[tuple[Block, str], Claim | None] = {}
        self.measures = self._asked_measures()

    def history(self, dated: list[Block]) -> list[Run]:
        """Return the values that these blocks give for the subject, oldest first."""
        return max((self._history_of(measure, dated) for measure in self.measures), key=len, default=[])

    def _history_of(self, measure: str, dated: list[Block]) -> list[Run]:
        values = self._claimed_values(measure, dated)
        # Where the order within a day is unknown, the better match counts as the later one.
        blocks = sorted(
            values, key=lambda block: (self._subject.time_of(block), self._ranker.score(block).score)
        )
        by_value = itertools.groupby(blocks, values.__getitem__)
        return [Run(value, list(run)) for value, run in by_value]

    def _asked_measures(self) -> list[str]:
        """Return what the query asks for, such as a count of tests or a state, by a vote of the best hits.

        There can be two names for it, because the 10 of "size is 10 workers" goes with both words.
        """
        if _ASKS_HOW_OR_WHY.search(self._subject.text) and not self._subject.asks_amount:
            return []
        votes: dict[str, float] = {}
        for hit in self._voters:
            for measure, claim in self._of(hit.block).items():
                if claim.strength >= weights.MIN_CLAIM_STRENGTH:
                    votes[measure] = votes.get(measure, 0) + claim.strength * hit.raw_score
        if self._subject.asks_amount:  # "How many tests are done?" asks for no state.
            votes = {measure: vote for measure, vote in votes.items() if measure not in (STATE, "<date>")}
        if STATE in votes and self._subject.asks_state:
            return [STATE]
        kinds = [
            kind for kind in votes if kind in _ASKS_FOR and re.search(_ASKS_FOR[kind], self._subject.text)
        ]
        named = self._subject.terms.union(self._subject.forms).intersection(votes)
        chosen = max(sorted(kinds or named or votes), key=votes.__getitem__, default=None)
        if chosen is None:
            return []
        measures = [chosen]
        for claims in (self._of(hit.block) for hit in self._voters if chosen in self._of(hit.block)):
            measures += [measure for measure, claim in claims.items() if claim.start == claims[chosen].start]
        return list(dict.fromkeys(measures))

    def _claimed_values(self, measure: str, dated: list[Block]) -> dict[Block, str]:
        """Return the dated blocks that give a value of this measure for the subject, each with that value."""
        strongest = max(self._strength(hit.block, measure) for hit in self._voters)
        least = weights.WEAK_CLAIM_SHARE * strongest
        claims: dict[Block, tuple[date | None, str]] = {}
        for block in dated:
            # A claim is never stronger than its block's share of the subject, which is cheaper to find.
            claim = self._subject.share(block) >= least and self._claim(block, measure)
            if claim and claim.strength >= least:
                claims[block] = (self._subject.written_on(block), claim.value)
        sure = [block for block in claims if self._is_sure(block, self._strength(block, measure) / strongest)]
        if measure == STATE:
            return {block: claims[block][1] for block in sure}
        # A weak claim counts when a sure one of its day has the same number. It may be the first mention.
        confirmed = {claims[block] for block in sure}
        return {block: value for block, (day, value) in claims.items() if (day, value) in confirmed}

    def _is_sure(self, block: Block, relative_strength: float) -> bool:
        """Whether the block's value is about the subject, and not about something else."""
        if relative_strength >= weights.CLAIM_SHARE:
            return True
        statement = self._subject.statement(block)
        named = self._subject.named_share(statement)
        if not statement.hints_at_change:
            return named >= weights.CLAIM_NAMED_SHARE
        if relative_strength >= weights.CHANGE_CLAIM_SHARE:
            return named > 0
        return named >= weights.WEAK_CLAIM_SHARE

    def _strength(self, block: Block, measure: str) -> float:
        claim = self._claim(block, measure)
        if claim is None:
            return 0
        return claim.strength

    def _values(self, block: Block) -> list[Value]:
        statement = self._subject.statement(block)
        # 512 is the subject of "PR 512", and not its value.
        return [
            value
            for value in statement.numbers + statement.states
            if value.value not in self._subject.numbers
        ]

    def _of(self, block: Block) -> dict[str, Claim]:
        """Return the block's claim for each measure."""
        measures = dict.fromkeys(value.measure for value in self._values(block))
        return {measure: claim for measure in measures if (claim := self._claim(block, measure))}

    def _claim(self, block: Block, measure: str) -> Claim | None:
        """Return the block's strongest claim for one measure. Of equally strong ones, the last counts."""
        if (block, measure) not in self._claims:
            claims = [
                Claim(value.value, self._closeness(block, value), value.start)
                for value in reversed(self._values(block))
                if value.measure == measure
            ]
            self._claims[block, measure] = max(claims, key=lambda claim: claim.strength, default=None)
        return self._claims[block, measure]

    def _closeness(self, block: Block, value: Value) -> float:
        text = self._subject.statement(block).text
        shares = [self._subject.share(block)]
        for reach in weights.CLAIM_REACHES:
            around = text[max(value.start - reach, 0) : value.end + reach]
            shares.append(self._subject.share_in(around, block))
        return sum(shares) / len(shares)
