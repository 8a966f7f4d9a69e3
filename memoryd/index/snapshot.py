"""One commit of the index, as searches see it. It never changes, so they take no lock."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

import tantivy
from tantivy import Query

from memoryd.index.integrity import reading
from memoryd.index.queries import Terms, all_of, among, among_notes, any_of, between, in_a_row, only_if, term
from memoryd.index.schema import PASSAGE_BITS, SCHEMA, IndexRecord, unpack_passage
from memoryd.notes.citations import cited_as
from memoryd.notes.passages import Passage
from memoryd.text.dates import Period


@dataclass(frozen=True)
class PassageFilter:
    """Which passages a search may see."""

    today: date | None = None  # hide what is archived or has expired by this day
    abstracts: bool = False
    notes: frozenset[int] | None = None
    days: Period | None = None
    within: Collection[Period] = ()  # and from one of these, if there are any

    @property
    def kind(self) -> str:
        return "abstract" if self.abstracts else "passage"


class StoredPassage(NamedTuple):
    id: int
    record: IndexRecord
    passage: Passage


class Snapshot:
    def __init__(
        self, searcher: tantivy.Searcher, records: Mapping[str, IndexRecord], git_dates: Mapping[str, date]
    ) -> None:
        self._searcher = searcher
        self._git_dates = git_dates
        self._citers: dict[str, int] = {}
        self.records = records

    @cached_property
    def _numbered(self) -> dict[int, IndexRecord]:
        return {record.number: record for record in self.records.values()}

    @cached_property
    def passage_count(self) -> int:
        return self._searcher.num_docs - len(self.records) - 1

    @cached_property
    def _first_hidden_day(self) -> int:
        with reading():
            query = between("hidden_from", 0, date.max.toordinal() + 1)
            hits = self._searcher.search(query, 1, False, "hidden_from", order=tantivy.Order.Asc).hits
        return int(hits[0][0]) if hits else date.max.toordinal() + 1

    @cached_property
    def _last_day(self) -> int:
        with reading():
            hits = self._searcher.search(Query.all_query(), 1, False, "day").hits
        return int(hits[0][0] or 0) if hits else 0

    @cached_property
    def _has_abstracts(self) -> bool:
        return self._frequency("kind", "abstract") > 0

    @cached_property
    def _dated_by_git(self) -> dict[date, list[int]]:
        notes: dict[date, list[int]] = {}
        for path, day in self._git_dates.items():
            if (record := self.records.get(path)) and not record.day:
                notes.setdefault(day, []).append(record.number)
        return notes

    def date_of(self, record: IndexRecord, passage: Passage | None = None) -> date | None:
        return (passage and passage.day) or record.day or self._git_dates.get(record.path)

    def _frequency(self, field: str, value: str) -> int:
        with reading():
            return self._searcher.doc_freq(field, value)

    def has_term(self, word: str) -> bool:
        return self._frequency("body", word) > 0 or self._frequency("context", word) > 0

    def idf(self, word: str) -> float:
        """BM25's inverse document frequency, over passages."""
        return self.idf_for_count(self._frequency("body", word) or self._frequency("context", word))

    def idf_for_count(self, count: int) -> float:
        count = min(count, self.passage_count)
        return math.log(1 + (self.passage_count - count + 0.5) / (count + 0.5))

    def count_phrase(self, line: str) -> int:
        """How many passages have these terms in a row."""
        return self._count(in_a_row(line.split()))

    def count_within(self, periods: Collection[Period]) -> int:
        return self._count(self._dated(periods))

    def citers(self, path: str) -> int:
        """How many other notes link to this one."""
        if path not in self._citers:
            self._citers[path] = self._count(any_of(term("cites", key) for key in cited_as(path)))
        return self._citers[path]

    def _count(self, query: Query) -> int:
        with reading():
            return int(self._searcher.search(query, 1, True).count)  # type: ignore[attr-defined]

    def spelled(self, words: Iterable[str]) -> dict[str, int]:
        """Those of `words` that some note spells just so, with the number of such notes."""
        frequency = self._searcher.doc_freq
        with reading():
            return {word: count for word in words if (count := frequency("spelling", word))}

    def words_containing(self, piece: str) -> dict[str, int]:
        with reading():
            pattern = Query.regex_query(SCHEMA, "spelling", f".*{re.escape(piece)}.*")
            if not self._searcher.search(pattern, 1, False).hits:  # far cheaper than listing every word
                return {}
            return {word: n for word, n in self._searcher.terms_with_prefix("spelling", "") if piece in word}

    def named(self, field: str, key: str, limit: int) -> list[IndexRecord]:
        """The notes with this `name` or `alias`."""
        found = self._notes(term(field, key), limit) if self._frequency(field, key) else []
        return [record for record, _ in found]

    def best_notes(
        self, terms: Terms, passage_filter: PassageFilter, limit: int
    ) -> list[tuple[IndexRecord, float]]:
        """Notes by BM25 over their whole text, which finds words that stand far apart."""
        conditions = [among_notes(passage_filter.notes)] if passage_filter.notes is not None else []
        return self._notes(only_if(terms.in_notes, conditions), limit)

    def best_passages(self, terms: Terms, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        return self._passages(self._sifted(terms.in_passages, passage_filter), limit)

    def newest_passages(
        self, terms: Terms, passage_filter: PassageFilter, days: Period, limit: int
    ) -> list[StoredPassage]:
        """Of those from these days that have every term. Dates that only git knows don't count."""
        if self._last_day < days[0].toordinal():
            return []
        query = all_of(terms.all_in_passages, between("day", days[0].toordinal(), days[1].toordinal()))
        return self._passages(self._sifted(query, passage_filter), limit, "day")

    def best_of_note(
        self, record: IndexRecord, terms: Terms, passage_filter: PassageFilter, limit: int
    ) -> list[StoredPassage]:
        within = only_if(terms.roughly_in_passages, [term("note", record.number)])
        return self._passages(self._sifted(within, replace(passage_filter, notes=None)), limit)

    def _hidden_by(self, today: date | None) -> Query | None:
        """What is archived, or has expired by this day. None if nothing is, which spares a search."""
        if today is None or self._first_hidden_day > today.toordinal():
            return None
        return between("hidden_from", 0, today.toordinal())

    def hides_any(self, terms: Terms, today: date) -> bool:
        if (hidden := self._hidden_by(today)) is None:
            return False
        with reading():
            return bool(self._searcher.search(all_of(terms.in_passages, hidden), 1, False).hits)

    def with_hidden(self, today: date) -> set[str]:
        """The notes that have a hidden passage."""
        if (hidden := self._hidden_by(today)) is None:
            return set()
        return {record.path for record, _ in self._notes(hidden, self._count(hidden))}

    def opening(self, record: IndexRecord, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        """A note's first passages, of those that the sieve lets through."""
        return self._passages(self._sifted(term("note", record.number), passage_filter), limit, "id")

    def first_passages(self, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        return self._passages(self._sifted(term("kind", passage_filter.kind), passage_filter), limit, "id")

    def under_heading(self, key: str, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        if not self._frequency("heading", key):
            return []
        return self._passages(self._sifted(term("heading", key), passage_filter), limit, "id")

    def by_id(self, ids: Collection[int], passage_filter: PassageFilter) -> list[StoredPassage]:
        return self._passages(self._sifted(among("id", ids), passage_filter), len(ids)) if ids else []

    def sift(self, ids: Collection[int], passage_filter: PassageFilter) -> set[int]:
        """Those of these passages that the sieve lets through, without fetching them."""
        with reading():
            hits = self._searcher.search(
                self._sifted(among("id", ids), passage_filter), len(ids) or 1, False
            ).hits
            return {int(n or 0) for n in self._searcher.fast_field_values("id", [at for _, at in hits])}

    def _sifted(self, query: Query, passage_filter: PassageFilter) -> Query:
        conditions, unless = [], []
        if passage_filter.abstracts:
            conditions.append(term("kind", "abstract"))
        elif self._has_abstracts:
            unless.append(term("kind", "abstract"))
        if (hidden := self._hidden_by(passage_filter.today)) is not None:
            unless.append(hidden)
        if passage_filter.notes is not None:
            conditions.append(among_notes(passage_filter.notes))
        if passage_filter.days:
            conditions.append(self._dated([passage_filter.days]))
        if passage_filter.within:
            conditions.append(self._dated(passage_filter.within))
        return only_if(query, conditions, unless)

    def _dated(self, periods: Collection[Period]) -> Query:
        ranges = [between("day", first.toordinal(), last.toordinal()) for first, last in periods]
        by_git = [
            number
            for day, numbers in self._dated_by_git.items()
            if any(first <= day <= last for first, last in periods)
            for number in numbers
        ]
        return any_of([*ranges, all_of(between("day", 0, 0), among("note", by_git))] if by_git else ranges)

    def _notes(self, query: Query, limit: int) -> list[tuple[IndexRecord, float]]:
        with reading():
            hits = self._searcher.search(query, limit, False).hits
            numbers = self._searcher.fast_field_values("note", [address for _, address in hits])
        return [(self._numbered[int(n or 0)], score) for n, (score, _) in zip(numbers, hits, strict=True)]

    def _passages(
        self, query: Query, limit: int, by: Literal["id", "day"] | None = None
    ) -> list[StoredPassage]:
        """The best first, or in reading order, or the newest first."""
        order = tantivy.Order.Asc if by == "id" else tantivy.Order.Desc
        with reading():
            found = self._searcher.search(query, limit, False, by, order=order)
            addresses = [address for _, address in found.hits]
            ids = self._searcher.fast_field_values("id", addresses)
            return [
                StoredPassage(
                    int(n),
                    self._numbered[int(n) >> PASSAGE_BITS],
                    unpack_passage(self._searcher.doc(address)["stored"][0]),
                )
                for n, address in zip(ids, addresses, strict=True)
                if n is not None  # a note's own document
            ]
