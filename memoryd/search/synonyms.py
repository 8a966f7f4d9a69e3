"""Find a query's synonyms. The words of one anchor are synonyms: `部署 / deploy-scf → rules/ship.md`."""

import re
from collections.abc import Iterator

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.anchors import Anchor
from memoryd.notes.items import has_expired
from memoryd.search import weights
from memoryd.search.query import Query
from memoryd.system.paths import CORE_FILES
from memoryd.text.stopwords import PARTICLES, QUESTION_WORDS
from memoryd.text.terms import WORD, is_cjk, name_key, term_line

_MAX_SYNONYMS = 8
_MAX_ANCHOR_WORDS = 4  # the longest run of query words that is compared with an anchor's word
_CHINESE_STOPWORD = re.compile(f"{QUESTION_WORDS.pattern}|[{''.join(sorted(PARTICLES))}]")


def live_anchors(snapshot: Snapshot, passage_filter: PassageFilter) -> Iterator[tuple[IndexRecord, Anchor]]:
    """Yield each anchor with its core file. Expired ones are left out if the filter hides expired text."""
    for core in filter(None, map(snapshot.records.get, CORE_FILES)):
        for anchor in core.anchors:
            if not (passage_filter.today and has_expired(anchor.expires, passage_filter.today)):
                yield core, anchor


def synonyms_for(query: Query, snapshot: Snapshot, passage_filter: PassageFilter) -> dict[str, float]:
    """Return the synonyms with their weights. Each synonym is its terms, joined by spaces."""
    # An anchor without a target is a list of different subjects, so its words are not synonyms.
    anchors = [
        anchor
        for _, anchor in live_anchors(snapshot, passage_filter)
        if anchor.target and len(anchor.words) > 1
    ]
    if query.terms.exact or not anchors:
        return {}
    asked = set(map(name_key, _word_runs(query.text)))
    synonyms: list[str] = []
    for anchor in anchors:
        if not asked.isdisjoint(anchor.keys):
            pairs = zip(anchor.words, anchor.keys, strict=True)
            synonyms += [term_line(word) for word, key in pairs if key not in asked]

    common = max(weights.COMMON_SYNONYM_PASSAGES, weights.COMMON_SYNONYM_SHARE * snapshot.passage_count)
    rare = [
        synonym
        for synonym in dict.fromkeys(synonyms)
        if synonym and synonym not in query.terms.weights and snapshot.count_phrase(synonym) <= common
    ]
    return dict.fromkeys(rare[:_MAX_SYNONYMS], weights.SYNONYM)


def _word_runs(text: str) -> Iterator[str]:
    """Yield the short runs of whole words in a query.

    In Chinese only a stop word ends a word, so 怎么部署 gives 部署, but 状态同步 does not give 同步.
    """
    words = WORD.findall(text)
    for start, word in enumerate(words):
        for length in range(1, _MAX_ANCHOR_WORDS + 1):
            yield " ".join(words[start : start + length])
        if is_cjk(word):
            yield from _CHINESE_STOPWORD.split(word)
