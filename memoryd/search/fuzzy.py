"""The fulltext tier: stand-ins for query words that no note spells, by typo or by substring."""

import string
from collections.abc import Iterator
from dataclasses import replace

from memoryd.index.queries import Terms
from memoryd.index.snapshot import Snapshot
from memoryd.search.query import Query
from memoryd.text.terms import MIN_SPELLED_CHARS, stem

_WEIGHT = 0.7
_MIN_TYPO = 5  # nearly every shorter word is one letter from another
_MAX_WORDS = 6
_MAX_STAND_INS = 4
_INFLECTIONS = ("s", "ed", "ing", "ly")


def with_fuzzy_terms(query: Query, snapshot: Snapshot) -> tuple[Terms, frozenset[str]]:
    """The query's terms, with stand-ins for those that the index lacks, and which the stand-ins are."""
    terms = query.terms
    words = [w for w in query.words if MIN_SPELLED_CHARS <= len(w) <= 64 and w.isalnum() and not w.isdigit()]
    known = snapshot.spelled(words)
    weights = dict(terms.weights)
    for word in [] if terms.exact else [w for w in words if w not in known][:_MAX_WORDS]:
        own = stem(word)
        has_stem = snapshot.has_term(own)
        # A known stem can be chance: `compation` has the stem of `compatible`.
        if has_stem and (own == word or word.endswith(_INFLECTIONS)):
            continue
        found = snapshot.spelled(_one_edit_from(word)) if len(word) >= _MIN_TYPO else {}
        if not found and not has_stem:
            found = snapshot.words_containing(word)
        stems = [stem(w) for w in sorted(found, key=lambda w: (-found[w], w))[:_MAX_STAND_INS]]
        if stems and own not in stems:
            weights.pop(own, None)
            weights = dict.fromkeys(stems, _WEIGHT) | weights
    fuzzy_terms = [term for term in weights if term not in terms.weights]
    needed = [term for term in terms.needed if term in weights] + fuzzy_terms
    return replace(terms, weights=weights, needed=needed), frozenset(fuzzy_terms)


def _one_edit_from(word: str) -> Iterator[str]:
    letters = sorted({*string.ascii_lowercase, *word})
    for n in range(len(word) + 1):
        head, tail = word[:n], word[n:]
        yield from (head + letter + tail for letter in letters)
        if tail:
            yield head + tail[1:]
            yield head + tail[1:2] + tail[0] + tail[2:]
            yield from (head + letter + tail[1:] for letter in letters)
