"""Build Tantivy queries. They are made from terms and never parsed, so no text can act as query syntax."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from tantivy import FieldType, Occur, Query

from memoryd.index.schema import SCHEMA

_CONTEXT_BOOST = 0.3  # This is low because Tantivy overrates how rare a term is in a short field.
_PHRASE_BOOST = 0.5
_MAX_LOOKUPS = 64  # A set query first builds an automaton, which costs as much as this many term look-ups.
_MAX_RANGES = 16  # Each range query is a pass over all documents.


@dataclass(frozen=True)
class Terms:
    """Holds the terms that a search looks for, and builds the queries for them."""

    weights: Mapping[str, float]
    needed: Collection[str]  # A match has at least one of these terms.
    phrase: Sequence[str] = ()  # A match scores higher if it has these terms in a row.
    exact: bool = False  # If this is true, a match must have the phrase.
    # Each key is a line of terms, separated by spaces. It matches only as a whole.
    synonyms: Mapping[str, float] = field(default_factory=dict)
    # Factors for the terms' scores in whole notes. They make scores compare with those of other indexes.
    note_boosts: Mapping[str, float] = field(default_factory=dict)
    # Some of the needed terms only stand in for another one, as `bought` does for `buy`.
    forms: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _sufficient_clauses(self) -> list[Query]:
        """A weighted query for each needed term and each synonym. Any one of them makes a match."""
        clauses = [Query.boost_query(term("body", word), self.weights[word]) for word in self.needed]
        for word in self.needed:
            clauses.append(Query.boost_query(term("context", word), _CONTEXT_BOOST * self.weights[word]))
        for line, weight in self.synonyms.items():
            clauses.append(Query.boost_query(phrase_query(line.split()), weight))
        return clauses

    @cached_property
    def _other_clauses(self) -> list[Query]:
        """A weighted query for each term that only adds to the score of a match."""
        others = [word for word in self.weights if word not in self.needed]
        return [Query.boost_query(term("body", word), self.weights[word]) for word in others]

    @property
    def _clauses(self) -> list[Query]:
        return [*self._sufficient_clauses, *self._other_clauses]

    @cached_property
    def in_passages_of_one_note(self) -> Query:
        """A simpler `in_passages`. It takes less work, and chooses as well within one note."""
        if self.exact:
            return self.in_passages
        return any_of(self._clauses)

    @cached_property
    def in_passages(self) -> Query:
        """The query that finds and scores passages."""
        if self.exact:
            return only_if(any_of(self._clauses), [phrase_query(self.phrase)])
        extras = self._other_clauses
        if len(self.phrase) > 1:
            extras = [*extras, Query.boost_query(phrase_query(self.phrase), _PHRASE_BOOST)]
        return _better_with(any_of(self._sufficient_clauses), extras)

    @property
    def or_any_passage(self) -> Query:
        """The query that finds every passage, and scores those with the terms higher."""
        any_passage = any_of(term("kind", kind) for kind in ("passage", "conversation"))
        return any_of([*self._clauses, Query.const_score_query(any_passage, 0.01)])

    def only_with(self, words: Iterable[str]) -> Query:
        """Return `in_passages` for the passages whose body also has one of these words."""
        return only_if(self.in_passages, [any_of(term("body", word) for word in words)])

    @property
    def all_in_passages(self) -> Query:
        """The query for the passages that have every needed term, in their body or in their context."""
        if self.exact:
            return phrase_query(self.phrase)
        choices: dict[str, list[Query]] = {}
        for word in self.needed:
            choices.setdefault(self.forms.get(word, word), []).extend(
                [term("body", word), term("context", word)]
            )
        return all_of(*map(any_of, choices.values()))

    @cached_property
    def in_notes(self) -> Query:
        """The query that finds and scores whole notes. A note with all needed terms scores higher."""
        clauses = [Query.boost_query(self._in_note(word), weight) for word, weight in self.weights.items()]
        if 1 < len(self.needed) <= 8:
            return _better_with(any_of(clauses), [all_of(*map(self._in_note, self.needed))])
        return any_of(clauses)

    def _in_note(self, word: str) -> Query:
        query = term("whole", word)
        if word in self.note_boosts:
            return Query.boost_query(query, self.note_boosts[word])
        return query


def term(field: str, value: str | int) -> Query:
    """Match the documents that have `value` in `field`. Frequencies are read only for scored fields."""
    if field in ("body", "context", "whole"):
        return Query.term_query(SCHEMA, field, value, "freq")
    return Query.term_query(SCHEMA, field, value, "basic")


def among(field: str, values: Collection[int]) -> Query:
    """Match the documents that have one of `values` in `field`."""
    if len(values) <= _MAX_LOOKUPS:
        return any_of(term(field, value) for value in values)
    return Query.term_set_query(SCHEMA, field, list(values))


@lru_cache(maxsize=16)
def among_notes(numbers: frozenset[int]) -> Query:
    """Match the documents of the notes with these numbers.

    Notes are numbered in the order of their paths, so one range query usually covers most of a folder.
    """
    longest_runs = sorted(_consecutive_runs(numbers), key=len)[-_MAX_RANGES:]
    long_runs = [run for run in longest_runs if len(run) > _MAX_LOOKUPS]
    ranges = [Query.range_query(SCHEMA, "note", FieldType.Integer, run[0], run[-1]) for run in long_runs]
    other_numbers = numbers.difference(*long_runs)
    return any_of([*ranges, among("note", other_numbers)])


def _consecutive_runs(numbers: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return runs


def between(field: str, low: int, high: int) -> Query:
    """Match the documents whose `field` is from `low` to `high`, both included."""
    is_indexed = field != "day"
    return Query.range_query(SCHEMA, field, FieldType.Unsigned, low, high, use_inverted_index=is_indexed)


def all_of(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def any_of(queries: Iterable[Query]) -> Query:
    clauses = [(Occur.Should, query) for query in queries]
    if len(clauses) == 1:
        return clauses[0][1]
    return Query.boolean_query(clauses)


def only_if(query: Query, conditions: Iterable[Query], unless: Iterable[Query] = ()) -> Query:
    """Limit `query` to documents that match all `conditions` and none of `unless`. Scores stay the same."""
    clauses = [(Occur.Must, Query.const_score_query(condition, 0)) for condition in conditions]
    clauses += [(Occur.MustNot, exclusion) for exclusion in unless]
    if not clauses:
        return query
    return Query.boolean_query([(Occur.Must, query), *clauses])


def _better_with(query: Query, extras: Collection[Query]) -> Query:
    """Match what `query` matches, and add the score of each of the `extras` that matches too."""
    if not extras:
        return query
    return Query.boolean_query([(Occur.Must, query), *((Occur.Should, extra) for extra in extras)])


def phrase_query(terms: Sequence[str]) -> Query:
    """Match the passages whose body has these terms in a row."""
    if len(terms) > 1:
        return Query.phrase_query(SCHEMA, "body", list(terms))
    return term("body", terms[0])  # Tantivy panics on a phrase of one term.
