"""Tantivy's queries. They are built from terms and never parsed, so no text is syntax."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import groupby

from tantivy import FieldType, Occur, Query

from memoryd.index.schema import SCHEMA

_CONTEXT_BOOST = 0.3  # Tantivy takes the same term in a short field for rarer than it is
_PHRASE_BOOST = 0.5
_FEW = 64  # a set query first builds an automaton, which costs as much as this many look-ups
_MAX_RANGES = 16  # each is a pass over all documents


@dataclass(frozen=True)
class Terms:
    """What to look for."""

    weights: Mapping[str, float]
    needed: Collection[str]  # a match has at least one of these
    phrase: Sequence[str] = ()  # these in a row raise a match
    exact: bool = False  # or are required of it
    synonyms: Mapping[str, float] = field(default_factory=dict)  # term lines, which match only whole

    @cached_property
    def _clauses(self) -> list[Query]:
        boosted = Query.boost_query
        clauses = [boosted(term("body", t), weight) for t, weight in self.weights.items()]
        clauses += [boosted(term("context", t), _CONTEXT_BOOST * self.weights[t]) for t in self.needed]
        return clauses + [boosted(in_a_row(line.split()), weight) for line, weight in self.synonyms.items()]

    @cached_property
    def roughly_in_passages(self) -> Query:
        """A third of the work, and as good for choosing among the passages of one note."""
        return self.in_passages if self.exact else any_of(self._clauses)

    @cached_property
    def in_passages(self) -> Query:
        clauses = self._clauses
        if self.exact:
            return only_if(any_of(clauses), [in_a_row(self.phrase)])
        if len(self.phrase) > 1:
            clauses = [*clauses, Query.boost_query(in_a_row(self.phrase), _PHRASE_BOOST)]
        if len(self.needed) == len(self.weights):
            return any_of(clauses)
        needed = [term(field, t) for field in ("body", "context") for t in self.needed]
        needed += [in_a_row(line.split()) for line in self.synonyms]
        return only_if(any_of(clauses), [any_of(needed)])

    @property
    def all_in_passages(self) -> Query:
        if self.exact:
            return in_a_row(self.phrase)
        return all_of(*(any_of([term("body", t), term("context", t)]) for t in self.needed))

    @cached_property
    def in_notes(self) -> Query:
        clauses = [Query.boost_query(term("whole", t), weight) for t, weight in self.weights.items()]
        if 1 < len(self.needed) <= 8:
            clauses.append(all_of(*(term("whole", t) for t in self.needed)))
        return any_of(clauses)


def term(field: str, value: str | int) -> Query:
    detail = "freq" if field in ("body", "context", "whole") else "basic"
    return Query.term_query(SCHEMA, field, value, detail)


def among(field: str, values: Collection[int]) -> Query:
    if len(values) <= _FEW:
        return any_of(term(field, value) for value in values)
    return Query.term_set_query(SCHEMA, field, list(values))


@lru_cache(maxsize=16)
def among_notes(numbers: frozenset[int]) -> Query:
    """Notes are numbered in order of their paths, so a folder is mostly one range."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda p: p[1] - p[0])]
    long = [run for run in sorted(runs, key=len)[-_MAX_RANGES:] if len(run) > _FEW]
    ranges = [Query.range_query(SCHEMA, "note", FieldType.Integer, run[0], run[-1]) for run in long]
    return any_of([*ranges, among("note", numbers.difference(*long))])


def between(field: str, low: int, high: int) -> Query:
    return Query.range_query(SCHEMA, field, FieldType.Unsigned, low, high, use_inverted_index=field != "day")


def all_of(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def only_if(query: Query, conditions: Iterable[Query], unless: Iterable[Query] = ()) -> Query:
    clauses = [(Occur.Must, Query.const_score_query(condition, 0)) for condition in conditions]
    clauses += [(Occur.MustNot, exclusion) for exclusion in unless]
    return Query.boolean_query([(Occur.Must, query), *clauses]) if clauses else query


def in_a_row(terms: Sequence[str]) -> Query:
    # A phrase of one term panics.
    return Query.phrase_query(SCHEMA, "body", list(terms)) if len(terms) > 1 else term("body", terms[0])
