"""The words of one anchor stand in for each other: `部署 / deploy-scf → rules/ship.md`."""

import re
from collections.abc import Iterator

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.anchors import Anchor
from memoryd.notes.items import has_expired
from memoryd.search.query import Query
from memoryd.system.paths import CORE_FILES
from memoryd.text.stopwords import PARTICLES, QUESTION_WORDS
from memoryd.text.terms import WORD, is_cjk, name_key, term_line

_WEIGHT = 0.4
_MAX_SYNONYMS = 8
_MAX_ANCHOR_WORDS = 4
_COMMON_SHARE, _COMMON_PASSAGES = 0.03, 5  # a word is common when it is in more than both
_GRAMMAR = re.compile(f"{QUESTION_WORDS.pattern}|[{''.join(sorted(PARTICLES))}]")


def live_anchors(snapshot: Snapshot, passage_filter: PassageFilter) -> Iterator[tuple[IndexRecord, Anchor]]:
    for core in filter(None, map(snapshot.records.get, CORE_FILES)):
        for anchor in core.anchors:
            if not (passage_filter.today and has_expired(anchor.expires, passage_filter.today)):
                yield core, anchor


def synonyms_for(query: Query, snapshot: Snapshot, passage_filter: PassageFilter) -> dict[str, float]:
    """Term lines, with their weights. A bare list of anchor words names many things, and gives none."""
    anchors = [
        anchor
        for _, anchor in live_anchors(snapshot, passage_filter)
        if anchor.target and len(anchor.words) > 1
    ]
    if query.terms.exact or not anchors:
        return {}
    asked = set(map(name_key, _whole_words(query.text)))
    lines = dict.fromkeys(
        term_line(word)
        for anchor in anchors
        if not asked.isdisjoint(anchor.keys)
        for word, key in zip(anchor.words, anchor.keys, strict=True)
        if key not in asked
    )
    common = max(_COMMON_PASSAGES, _COMMON_SHARE * snapshot.passage_count)
    rare = [
        line
        for line in lines
        if line and line not in query.terms.weights and snapshot.count_phrase(line) <= common
    ]
    return dict.fromkeys(rare[:_MAX_SYNONYMS], _WEIGHT)


def _whole_words(text: str) -> Iterator[str]:
    """Runs of the query's words. In Chinese only grammar ends a word, so 状态同步 doesn't hold 同步."""
    words = WORD.findall(text)
    for n, word in enumerate(words):
        yield from (" ".join(words[n : n + count + 1]) for count in range(_MAX_ANCHOR_WORDS))
        if is_cjk(word):
            yield from _GRAMMAR.split(word)
