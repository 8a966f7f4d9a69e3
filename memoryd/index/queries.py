"""Tantivy's queries. They are built from terms and never parsed, so no text is syntax."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tantivy import FieldType, Occur, Query

from memoryd.index.schema import SCHEMA

_CONTEXT_BOOST = 0.3  # Tantivy takes the same term in a short field for rarer than it is
_PHRASE_BOOST = 0.5
_FEW = 64  # a set query first builds an automaton, which costs as much as this many look-ups


@dataclass(frozen=True)
class Terms:
    """What to look for."""

    weights: Mapping[str, float]
    needed: Collection[str]  # a match has at least one of these
    phrase: Sequence[str] = ()  # these in a row raise a match
    exact: bool = False  # or are required of it
    synonyms: Mapping[str, float] = field(default_factory=dict)  # term lines, which match only whole

    @cached_property
    def in_passages(self) -> Query:
        boosted = Query.boost_query
        clauses = [boosted(term("body", t), weight) for t, weight in self.weights.items()]
        clauses += [boosted(term("context", t), _CONTEXT_BOOST * self.weights[t]) for t in self.needed]
        if self.exact:
            return only_if(any_of(clauses), [in_a_row(self.phrase)])
        clauses += [boosted(in_a_row(line.split()), weight) for line, weight in self.synonyms.items()]
        if len(self.phrase) > 1:
            clauses.append(boosted(in_a_row(self.phrase), _PHRASE_BOOST))
        if len(self.needed) == len(self.weights):
            return any_of(clauses)
        needed = [term(field, t) for field in ("body", "context") for t in self.needed]
        needed += [in_a_row(line.split()) for line in self.synonyms]
        return only_if(any_of(clauses), [any_of(needed)])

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
