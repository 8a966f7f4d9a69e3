"""Put a ranking in its final order: by what is true at the time that the query asks about, or by date.

Only the order changes. No hit is hidden because of a guess.
"""

import heapq
from collections.abc import Iterator
from datetime import date

from memoryd.index.snapshot import Snapshot
from memoryd.search import weights
from memoryd.search.blocks import Block
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.static_boosts import StaticBoosts
from memoryd.search.tense import Tense
from memoryd.search.updates import Updates
from memoryd.text.statements import overlap


def by_date(
    hits: list[ScoredBlock], ranker: Ranker, updates: Updates, snapshot: Snapshot
) -> list[ScoredBlock]:
    """Return the good matches, newest first. Those with no date come last.

    A match is good if its score is near the best one's, or if it has as much of the subject.
    """
    least_score = weights.GOOD_MATCH_SCORE * hits[0].raw_score
    best_share = updates.subject.share(hits[0].block)
    good = []
    for hit in map(ranker.score, ranker.matching_blocks):
        if hit.raw_score >= least_score or 0 < best_share <= updates.subject.share(hit.block):
            good.append(hit)

    def newness(hit: ScoredBlock) -> tuple[date, float]:
        _, record, passage = hit.block.stored
        return snapshot.date_of(record, passage) or date.min, hit.score

    return sorted(good, key=newness, reverse=True)


class TenseOrder:
    """Orders the hits of one ranking for the tense of its query."""

    def __init__(self, ranker: Ranker, updates: Updates, boosts: StaticBoosts, tense: Tense | None) -> None:
        self._areas = boosts.areas
        self._ranker = ranker
        self._updates = updates
        self._subject = updates.subject
        self._tense = tense
        self._wants_latest = tense in (None, "present")

    def apply(self, hits: list[ScoredBlock]) -> Iterator[ScoredBlock]:
        """Yield the hits, with the one that the tense asks for first."""
        by_block = {hit.block: hit for hit in hits}
        if self._wants_latest:
            for source in map(self._updates.source_of, self._updates.history[1:]):
                by_block[source] = self._ranker.score(source).with_factor("change", weights.CHANGE_FACTOR)
        ranked = sorted(by_block.values(), key=lambda hit: -hit.score)
        if leader := self._leader(hits[0].block):
            others = [hit for hit in ranked if hit.block is not leader]
            ranked = [self._promoted(leader, ranked[0]), *others]
        return self._with_demotions(self._with_variety(ranked))

    def _with_variety(self, ranked: list[ScoredBlock]) -> list[ScoredBlock]:
        """Raise the best hit of each source that the first hit is not from, to the second place at most.

        A third log line seldom adds to two, but the core file or a manual may put the matter differently.
        """
        first, *others = ranked
        seen = {self._areas.of(first.block.stored.record.path).source}
        varied: list[ScoredBlock] = []
        for hit in others:
            source = self._areas.of(hit.block.stored.record.path).source
            if source not in seen and varied:
                ceiling = min(weights.LEAD_MARGIN * others[0].raw_score, first.raw_score)
                hit = hit.with_factor("variety", min(weights.VARIETY_FACTOR[source], ceiling / hit.raw_score))
            seen.add(source)
            varied.append(hit)
        return [first, *sorted(varied, key=lambda hit: -hit.score)]

    def _leader(self, best: Block) -> Block | None:
        """Return the block that must come first, or None to leave the order as it is."""
        if self._tense == "dated":
            return None
        if not self._wants_latest:
            return self._earlier_statement(best)
        leader = self._latest_statement(best)
        # The update may have been updated in turn. Replacements can form a circle, so each is followed once.
        seen = set()
        while leader not in seen:
            seen.add(leader)
            leader = self._updates.newer(leader) or leader
        return leader

    def _latest_statement(self, best: Block) -> Block:
        """Return the newest block on the subject, if the query asks for it or the value has changed."""
        history = self._updates.history
        least = weights.SUBJECT_SHARE * self._subject.share(best)
        source = history and self._updates.source_of(history[-1])
        if source and (
            len(history) > 1 or (self._tense == "present" and self._subject.share(source) >= least)
        ):
            if best in self._updates.runs:
                return source
            if self._subject.is_later(source, best) and not self._updates.newer(best):
                return source
        if self._tense == "present" and not self._updates.newer(best):
            for block in self._updates.later_on_subject(best):
                if self._subject.share(block) >= least:
                    return block
        return best

    def _earlier_statement(self, best: Block) -> Block | None:
        """Return the first statement on the subject, or the last one that `best` has changed."""
        if self._subject.names_state:  # "How was it fixed before?" asks for the fix, and not for the fault.
            return None
        earlier = self._updates.earlier_on_subject(best)
        if self._tense == "origin" and earlier:
            return earlier[0]
        if self._tense == "former" and self._updates.newer(best):
            return None
        changed = self._updates.changed_by(best)
        if not changed:
            return None
        if self._tense == "origin":
            return changed[0]
        return changed[-1]

    def _promoted(self, leader: Block, top: ScoredBlock) -> ScoredBlock:
        """Return the leader's hit with a score just above the top one."""
        if leader is top.block:
            return top
        if leader in self._ranker.matching_blocks:
            hit = self._ranker.score(leader)
        else:  # it has none of the query's words, and takes the score of the hit that it updates
            hit = top._replace(block=leader, matched=frozenset())
        factor = weights.LEAD_MARGIN * top.raw_score / hit.raw_score
        if self._wants_latest:
            return hit.with_factor("newest", factor)
        return hit.with_factor("earlier", factor)

    def _with_demotions(self, ranked: list[ScoredBlock]) -> Iterator[ScoredBlock]:
        """Yield the hits, and move down each one that is outdated or repeats one above it.

        A hit is looked at only when its turn comes, because most are never shown.
        """
        shown: list[Block] = []
        queue = [(-hit.score, place) for place, hit in enumerate(ranked)]
        while queue:
            negative_score, place = heapq.heappop(queue)
            hit = self._demoted(ranked[place], shown)
            if hit.score < -negative_score:
                heapq.heappush(queue, (-hit.score, place))
            else:
                shown.append(hit.block)
                yield hit

    def _demoted(self, hit: ScoredBlock, shown: list[Block]) -> ScoredBlock:
        repeats = sum(self._repeats(hit.block, other) for other in shown[: weights.REPEATS_CHECKED])
        if shown and self._wants_latest and self._updates.newer(hit.block):
            hit = hit.with_factor("outdated", weights.OUTDATED_FACTOR)
            run = self._updates.runs.get(hit.block)
            if run and hit.block is not self._updates.source_of(run):  # it only says an old value again
                repeats = max(repeats, 1)
        if repeats:
            hit = hit.with_factor("repeat", weights.REPEAT_FACTOR**repeats)
        return hit

    def _repeats(self, block: Block, other: Block) -> bool:
        """Whether two blocks give the same one of several values, or are one status line on two days."""
        runs = self._updates.runs
        has_changed = len(self._updates.history) > 1
        if has_changed and block in runs and other in runs and runs[block].value == runs[other].value:
            return True
        days = {self._subject.written_on(block), self._subject.written_on(other)}
        if None in days or len(days) == 1:
            return False
        shared_words = overlap(self._subject.statement(block), self._subject.statement(other))
        return shared_words >= weights.REPEAT_OVERLAP
