"""The anchor and title tiers, for a query that is the name of something."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.notes.anchors import Anchor
from memoryd.search.blocks import Block, Blocks
from memoryd.search.query import Query, parse_query
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.static_boosts import StaticBoosts
from memoryd.search.synonyms import live_anchors
from memoryd.text.terms import count_tokens, is_cjk, name_key
from memoryd.workspace.areas import is_abstract

_MAX_SHARING = 2
_MAX_TARGETS = 3
_LOOK_AT = 50


class NameMatcher:
    def __init__(
        self,
        snapshot: Snapshot,
        boosts: StaticBoosts,
        passage_filter: PassageFilter,
        blocks: Blocks,
        query: Query,
    ) -> None:
        self._snapshot = snapshot
        self._boosts = boosts
        self._areas = boosts.areas
        self._filter = passage_filter
        self._blocks = blocks
        self._query = query
        self._anchors = [pair for pair in live_anchors(snapshot, passage_filter) if query.key in pair[1].keys]

    @property
    def listed(self) -> bool:
        """Whether the query is an anchor word that has no target."""
        return any(anchor.target is None for _, anchor in self._anchors)

    def anchor_hits(self) -> Iterator[ScoredBlock]:
        """The best passage of each thing that the anchor points to."""
        seen: list[tuple[list[str], str]] = []
        for core, anchor in self._anchors:
            if not anchor.target:
                continue
            paths = self._boosts.resolver.resolve_anchor(anchor.target, core.path)
            heading = name_key(anchor.target.partition("#")[2])
            if paths and (paths, heading) not in seen and len(seen) < _MAX_TARGETS:
                seen.append((paths, heading))
                if block := self._best_of([self._snapshot.records[p] for p in paths], heading, anchor):
                    yield self._hit(block, 1, "anchor")

    def _hit(self, block: Block, score: float, tier: str) -> ScoredBlock:
        return ScoredBlock(block, score, tier, frozenset(self._query.terms.needed), {tier: score}, {})

    def _best_of(self, records: list[IndexRecord], heading: str, anchor: Anchor) -> Block | None:
        records = [record for record in records if self._admits(record)]
        passage_filter = replace(self._filter, notes=frozenset(record.number for record in records))
        if heading and (section := self._snapshot.under_heading(heading, passage_filter, 1)):
            return self._blocks.within(section[0])[0]
        # The target may word it otherwise: try the anchor's other words, then start at the top.
        for query in (self._query, parse_query(" ".join(anchor.words), self._boosts.today)):
            if hits := Ranker(self._snapshot, self._boosts, self._blocks, query).rank(passage_filter, 1):
                return hits[0].block
        records.sort(
            key=lambda r: (r.path.lower().endswith("readme.md"), r.day or date.min, r.path), reverse=True
        )
        return next(filter(None, map(self._top_of, records[:_LOOK_AT])), None)

    def title_hits(self) -> Iterator[ScoredBlock]:
        key, snapshot = self._query.key, self._snapshot
        if not key:
            return
        by_id, by_name = (
            sorted(filter(self._admits, snapshot.named(field, key, _LOOK_AT)), key=self._order)
            for field in ("alias", "name")
        )
        records = dict.fromkeys(by_id + (by_name if len(by_name) <= _MAX_SHARING else []))
        yield from (self._hit(block, 0.95, "title") for record in records if (block := self._top_of(record)))
        sections = snapshot.under_heading(key, self._filter, _LOOK_AT)
        if len(sections) < _LOOK_AT and len({s.record.number for s in sections}) <= _MAX_SHARING:
            yield from self._heading_hits([s for s in sections if s.record not in records])

    def _heading_hits(self, sections: list[StoredPassage]) -> Iterator[ScoredBlock]:
        # An old plan's heading must not put it above the spec that replaced it.
        fresh = [s for s in sections if not self._boosts.is_stale(s.record.path)]
        first_in_note = {s.record.number: s for s in reversed(fresh)}.values()
        for stored in sorted(first_in_note, key=lambda s: self._order(s.record)):
            yield self._hit(self._blocks.within(stored)[0], 0.92, "title")
            if all(_is_one_word(h) for h in stored.passage.opens if name_key(h) == self._query.key):
                return

    def _order(self, record: IndexRecord) -> tuple[bool, int, str]:
        area = self._areas.of(record.path)
        return self._boosts.is_stale(record.path), -area.priority, record.path

    def _admits(self, record: IndexRecord) -> bool:
        passage_filter = self._filter
        return is_abstract(record.path) == passage_filter.abstracts and (
            passage_filter.notes is None or record.number in passage_filter.notes
        )

    def _top_of(self, record: IndexRecord) -> Block | None:
        passages = self._snapshot.opening(record, self._filter, 8)
        body = [stored for stored in passages if stored.passage.section >= 0] or passages
        blocks = self._blocks.within(body[0]) if body else []
        return next((block for block in blocks if block.text.strip()), None)


def _is_one_word(heading: str) -> bool:
    words = re.findall(r"[\w-]+", heading)
    return len(words) == 1 and (not is_cjk(words[0]) or count_tokens(words[0]) <= 4)
