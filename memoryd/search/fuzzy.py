"""The fulltext tier: replace a query word that no note has by near or longer spellings."""

import string
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

from memoryd.index.queries import Terms
from memoryd.search import weights
from memoryd.search.query import Query
from memoryd.text.terms import MIN_SPELLED_CHARS, stem

_MIN_TYPO_CHARS = 5  # nearly every shorter word is one letter away from another word
_MAX_WORD_CHARS = 64
_MAX_WORDS = 6
_MAX_SPELLINGS = 4  # for each word
_INFLECTIONS = ("s", "ed", "ing", "ly")

Replacements = tuple[tuple[str, ...], ...]  # each is a word, followed by the terms that replace it


class Vocabulary(Protocol):
    """The words of one index, or of several."""

    def has_term(self, word: str) -> bool: ...

    def spelling_counts(self, words: Iterable[str]) -> dict[str, int]: ...

    def words_containing(self, piece: str) -> dict[str, int]: ...


def find_replacements(query: Query, vocabulary: Vocabulary) -> Replacements:
    """Return the query's unknown words that have near spellings, each with the terms of those."""
    replacements = []
    for word in _unknown_words(query, vocabulary):
        stems = [stem(spelling) for spelling in _other_spellings(word, vocabulary)]
        if stems and stem(word) not in stems:
            replacements.append((word, *stems))
    return tuple(replacements)


def with_fuzzy_terms(query: Query, replacements: Replacements) -> tuple[Terms, frozenset[str]]:
    """Return the query's terms with the unknown words replaced, and the terms that replaced them."""
    terms = query.terms
    term_weights = dict(terms.weights)
    for word, *stems in replacements:
        term_weights.pop(stem(word), None)
        term_weights = dict.fromkeys(stems, weights.FUZZY_TERM) | term_weights
    fuzzy_terms = [term for term in term_weights if term not in terms.weights]
    needed = [term for term in terms.needed if term in term_weights] + fuzzy_terms
    return replace(terms, weights=term_weights, needed=needed), frozenset(fuzzy_terms)


def _unknown_words(query: Query, vocabulary: Vocabulary) -> list[str]:
    if query.terms.exact:
        return []
    words = [word for word in query.words if _may_be_misspelt(word)]
    known = vocabulary.spelling_counts(words)
    return [word for word in words if word not in known][:_MAX_WORDS]


def _may_be_misspelt(word: str) -> bool:
    return MIN_SPELLED_CHARS <= len(word) <= _MAX_WORD_CHARS and word.isalnum() and not word.isdigit()


def _other_spellings(word: str, vocabulary: Vocabulary) -> list[str]:
    """Return the words in the notes that `word` may stand for, the most frequent first."""
    has_stem = vocabulary.has_term(stem(word))
    # A known stem is not proof of a right spelling: `compation` has the stem of `compatible`.
    if has_stem and (stem(word) == word or word.endswith(_INFLECTIONS)):
        return []
    note_counts: dict[str, int] = {}
    if len(word) >= _MIN_TYPO_CHARS:
        note_counts = vocabulary.spelling_counts(_one_edit_from(word))
    if not note_counts and not has_stem:
        note_counts = vocabulary.words_containing(word)
    return sorted(note_counts, key=lambda spelling: (-note_counts[spelling], spelling))[:_MAX_SPELLINGS]


def _one_edit_from(word: str) -> Iterator[str]:
    """Yield `word` with one letter inserted, deleted, swapped with the next or replaced."""
    letters = sorted({*string.ascii_lowercase, *word})
    for place in range(len(word) + 1):
        head, tail = word[:place], word[place:]
        yield from (head + letter + tail for letter in letters)
        if tail:
            yield head + tail[1:]
            yield head + tail[1:2] + tail[0] + tail[2:]
            yield from (head + letter + tail[1:] for letter in letters)
