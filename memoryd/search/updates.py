"""Find the later block that updates a hit.

There are four ways, from the surest to the least sure:

1. A later item names the hit as the line that it replaces.
2. A later block gives another number or state for the subject (see `claims.py`).
3. A later block on the same subject disagrees in another way (see `text/statements.py`).
4. A later block puts the hit's value out of use.
"""

from datetime import date

from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.search import weights
from memoryd.search.blocks import Block, Blocks
from memoryd.search.claims import Claims, Run
from memoryd.search.later import LaterNotes
from memoryd.search.query import Query
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.subject import Subject
from memoryd.text.statements import Statement, difference


class Updates:
    """Knows which blocks of one ranking update which others. Call `read` before anything else."""

    def __init__(
        self,
        snapshot: Snapshot,
        passage_filter: PassageFilter,
        blocks: Blocks,
        ranker: Ranker,
        query: Query,
        today: date,
    ) -> None:
        self._snapshot = snapshot
        self._filter = passage_filter
        self._ranker = ranker
        self._tense = query.tense
        self.subject = Subject(query, ranker.matcher, snapshot, today)
        self._later = LaterNotes(snapshot, passage_filter, blocks, self.subject, today)
        self._newer: dict[Block, Block | None] = {}
        self._dated: list[Block] = []  # the matching blocks that have a stated date
        self.history: list[Run] = []  # the values that the subject has had, oldest first
        self.runs: dict[Block, Run] = {}

    def read(self, hits: list[ScoredBlock], at_least_newest: int = 0) -> None:
        """Work out the history of the subject from a ranking, best first.

        If the query asks for the present or for a value, the newest passages on the subject are ranked too.
        """
        if not self._snapshot.has_dates:
            return
        matches_are_dated = any(map(self.subject.written_on, self._ranker.matching_blocks))
        if not matches_are_dated and not self._later.on_subject(hits[0].block, 1):
            return
        claims = Claims(self.subject, self._ranker, hits)
        if at_least_newest or self._tense == "present" or (self._tense is None and claims.measures):
            newest = self._later.on_subject(hits[0].block, weights.LATER_CANDIDATES + at_least_newest)
            self._ranker.add_candidates(newest, self._filter)
        self._dated = [block for block in self._ranker.matching_blocks if self.subject.written_on(block)]
        self.history = claims.history(self._dated)
        self.runs = {block: run for run in self.history for block in run.blocks}

    def newer(self, old: Block) -> Block | None:
        """Return the later block that updates this one, or None if there seems to be none."""
        if old not in self._newer:
            self._newer[old] = self._later.replacing(old) or self._guess_newer(old)
        return self._newer[old]

    def _guess_newer(self, old: Block) -> Block | None:
        if old not in self._ranker.matching_blocks:
            return None
        if not self._snapshot.has_dates_from(self.subject.written_by(old)):  # Nothing can be later.
            return None
        run = self.runs.get(old)
        if run and run.value != self.history[-1].value:
            latest = self.source_of(self.history[-1])
            if self.subject.is_later(latest, old):
                return latest
        if run and self.subject.asks_amount:  # only another number can update it
            return None
        for rival in self.later_on_subject(old):
            both_have_claims = run is not None and rival in self.runs  # the history has judged those
            if not both_have_claims and self._disagree(old, rival):
                return rival
        if self.subject.share(old) < weights.MIN_SUBJECT:
            return None
        return self._later.retiring(old)

    def changed_by(self, new: Block) -> list[Block]:
        """Return the earlier statements on the subject that this block has changed. The oldest is first."""
        if run := self.runs.get(new):
            before = self.history[: self.history.index(run)]
            if before:
                return [earlier.blocks[0] for earlier in before]
        # The query may describe the change, as "before the upgrade" does, so these need less of its words.
        earlier = [
            old
            for old in self._dated
            if self.subject.is_later(new, old) and self.subject.share(old) >= weights.MIN_SUBJECT
        ]
        return sorted((old for old in earlier if self._disagree(old, new)), key=self.subject.time_of)

    def source_of(self, run: Run) -> Block:
        """Return the block to show for a value: where it was first said, or for the present, last said."""
        if self._tense != "present":
            return run.blocks[0]
        last_note = run.blocks[-1].stored.record
        return next(block for block in run.blocks if block.stored.record is last_note)

    def _disagree(self, old: Block, new: Block) -> bool:
        """Whether the later block names the subject, and says something else in that very clause."""
        clause = self.subject.clause(new)
        return self._names_subject(clause) and difference(self.subject.clause(old), clause) is not None

    def later_on_subject(self, block: Block) -> list[Block]:
        """Return the later blocks on the same subject. The newest is first."""
        later = [other for other in self._dated if self.subject.is_later(other, block)]
        return sorted(self._on_subject(block, later), key=self.subject.time_of, reverse=True)

    def earlier_on_subject(self, block: Block) -> list[Block]:
        """Return the earlier blocks on the same subject. The oldest is first."""
        earlier = [other for other in self._dated if self.subject.is_later(block, other)]
        return sorted(self._on_subject(block, earlier), key=self.subject.time_of)

    def _on_subject(self, block: Block, dated: list[Block]) -> list[Block]:
        """Return those of `dated` that are about what `block` is about, as far as the query goes."""
        others = []
        if self.subject.share(block) >= weights.MIN_SUBJECT:
            others = [other for other in dated if self._shares_words(other, block)]
        similar = self._ranker.as_similar_as(block, dated)
        others += [other for other in similar if self._scores_as_well(other, block)]
        return sorted(dict.fromkeys(others), key=lambda other: -self._ranker.score(other).score)

    def _shares_words(self, other: Block, block: Block) -> bool:
        share = self.subject.share(other)
        has_most = share >= weights.SUBJECT_SHARE * self.subject.share(block)
        # If the query names a time, every note from another time has a low score.
        if has_most and (self._tense == "dated" or self._scores_as_well(other, block)):
            return True
        # A change may be one clause of a long line, or use other words. It then has a low score.
        if share < weights.NAMED_SHARE:
            return False
        whole = self.subject.statement(other)
        if not (whole.announces_change or whole.permits):  # This is cheaper than finding its clause.
            return False
        clause = self.subject.clause(other)
        if not (clause.announces_change or clause.permits) or not self._names_subject(clause):
            return False
        # "Maya left Stripe" lacks the "work" of the query, but it has the value of "Maya works at Stripe".
        has_old_value = not clause.terms.isdisjoint(self.subject.clause(block).words - self.subject.terms)
        return has_most or has_old_value or self._tense == "present"

    def _names_subject(self, clause: Statement) -> bool:
        return self.subject.named_share(clause) >= weights.NAMED_SHARE

    def _scores_as_well(self, other: Block, block: Block) -> bool:
        least = weights.RIVAL_SCORE * self._ranker.score(block).raw_score
        return self._ranker.score(other).raw_score >= least
