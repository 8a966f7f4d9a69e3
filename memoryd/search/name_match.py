"""The anchor and title tiers. They answer a query that is exactly the name of something."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.notes.anchors import Anchor
from memoryd.search import weights
from memoryd.search.blocks import Block, Blocks
from memoryd.search.query import Query, parse_query
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.static_boosts import StaticBoosts
from memoryd.search.synonyms import live_anchors
from memoryd.text.terms import count_tokens, is_cjk, name_key
from memoryd.workspace.areas import is_abstract

_MAX_NOTES_WITH_NAME = 2  # a name or a heading that more notes have, such as "Notes", names none of them
_MAX_ANCHOR_TARGETS = 3
_MAX_LOOKUPS = 50  # notes or sections that are fetched for one name
_OPENING_PASSAGES = 8  # that are fetched to find where a note's text starts, after its frontmatter
_MAX_CJK_WORD_TOKENS = 4


class NameMatcher:
    """Finds the anchors, notes and sections whose name is the query."""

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
        self._filter = passage_filter
        self._blocks = blocks
        self._query = query
        self._anchors = [
            (core, anchor)
            for core, anchor in live_anchors(snapshot, passage_filter)
            if query.key in anchor.keys
        ]

    @property
    def is_bare_anchor(self) -> bool:
        """Whether the query is the word of an anchor that has no target."""
        return any(anchor.target is None for _, anchor in self._anchors)

    def anchor_hits(self) -> Iterator[ScoredBlock]:
        """Yield the best block of each target of the matching anchors."""
        targets: list[tuple[list[str], str]] = []
        for core, anchor in self._anchors:
            if not anchor.target or len(targets) == _MAX_ANCHOR_TARGETS:
                continue
            paths = self._boosts.resolver.resolve_anchor(anchor.target, core.path)
            heading = name_key(anchor.target.partition("#")[2])
            if not paths or (paths, heading) in targets:
                continue
            targets.append((paths, heading))
            if block := self._best_block(paths, heading, anchor):
                yield self._hit(block, weights.ANCHOR_SCORE, "anchor")

    def title_hits(self) -> Iterator[ScoredBlock]:
        """Yield the notes with this id, alias, file name or title, then the sections with this heading."""
        if not self._query.key:
            return
        records = self._notes_named("alias")
        by_name = self._notes_named("name")
        if len(by_name) <= _MAX_NOTES_WITH_NAME:
            records += by_name
        for record in dict.fromkeys(records):
            if block := self._first_block(record):
                yield self._hit(block, weights.TITLE_SCORE, "title")

        sections = self._snapshot.under_heading(self._query.key, self._filter, _MAX_LOOKUPS)
        notes = {section.record.number for section in sections}
        if len(sections) < _MAX_LOOKUPS and len(notes) <= _MAX_NOTES_WITH_NAME:
            yield from self._heading_hits([section for section in sections if section.record not in records])

    def _hit(self, block: Block, score: float, tier: str) -> ScoredBlock:
        return ScoredBlock(block, score, tier, frozenset(self._query.terms.needed), {tier: score}, {})

    def _best_block(self, paths: list[str], heading: str, anchor: Anchor) -> Block | None:
        """Return the block to show for an anchor's target, which may be a section, a note or a folder."""
        records = [self._snapshot.records[path] for path in paths]
        records = list(filter(self._passes_filter, records))
        in_target = replace(self._filter, notes=frozenset(record.number for record in records))
        if heading and (sections := self._snapshot.under_heading(heading, in_target, 1)):
            return self._blocks.within(sections[0])[0]

        # The target may not use the query's word, so try the anchor's other words too.
        all_words = parse_query(" ".join(anchor.words), self._boosts.today)
        for query in (self._query, all_words):
            if hits := Ranker(self._snapshot, self._boosts, self._blocks, query).rank(in_target, 1):
                return hits[0].block

        # None of the words is there. Show the start of the README, or else of the newest note.
        records.sort(key=_readme_then_newest, reverse=True)
        for record in records[:_MAX_LOOKUPS]:
            if block := self._first_block(record):
                return block
        return None

    def _notes_named(self, field: str) -> list[IndexRecord]:
        records = self._snapshot.named(field, self._query.key, _MAX_LOOKUPS)
        return sorted(filter(self._passes_filter, records), key=self._order)

    def _heading_hits(self, sections: list[StoredPassage]) -> Iterator[ScoredBlock]:
        first_in_note: dict[int, StoredPassage] = {}
        for section in sections:
            # An old plan's heading must not put it above the spec that replaced it.
            if not self._boosts.is_stale(section.record.path) and not self._is_followed_up(section):
                first_in_note.setdefault(section.record.number, section)
        for section in sorted(first_in_note.values(), key=lambda section: self._order(section.record)):
            yield self._hit(self._blocks.within(section)[0], weights.HEADING_SCORE, "title")
            # A heading of one word is weak evidence, so it gets only one place in the answer.
            headings = [heading for heading in section.passage.opens if name_key(heading) == self._query.key]
            if all(map(_is_one_word, headings)):
                return

    def _is_followed_up(self, section: StoredPassage) -> bool:
        """Whether the section is in a log, and a later day's note has all of the query's words."""
        day = section.record.day
        if not day or day >= self._boosts.today or self._boosts.areas.of(section.record.path).role != "log":
            return False
        later_days = (day + timedelta(1), self._boosts.today)
        return bool(self._snapshot.newest_passages(self._query.terms, self._filter, later_days, 1))

    def _order(self, record: IndexRecord) -> tuple[bool, int, str]:
        """Return a sort key that puts fresh notes first, and then those of higher priority."""
        area = self._boosts.areas.of(record.path)
        return self._boosts.is_stale(record.path), -area.priority, record.path

    def _passes_filter(self, record: IndexRecord) -> bool:
        if is_abstract(record.path) != self._filter.abstracts:
            return False
        return self._filter.notes is None or record.number in self._filter.notes

    def _first_block(self, record: IndexRecord) -> Block | None:
        """Return the note's first block after the frontmatter, or in it if the note has nothing else."""
        passages = self._snapshot.passages_of_note(record, self._filter, _OPENING_PASSAGES)
        body = [stored for stored in passages if stored.passage.section >= 0] or passages
        if not body:
            return None
        return next((block for block in self._blocks.within(body[0]) if block.text.strip()), None)


def _readme_then_newest(record: IndexRecord) -> tuple[bool, date, str]:
    return record.path.lower().endswith("readme.md"), record.day or date.min, record.path


def _is_one_word(heading: str) -> bool:
    words = re.findall(r"[\w-]+", heading)
    if len(words) != 1:
        return False
    return not is_cjk(words[0]) or count_tokens(words[0]) <= _MAX_CJK_WORD_TOKENS
