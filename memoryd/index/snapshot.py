"""Query one commit of the index."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple

import tantivy
from tantivy import DocAddress, Query

from memoryd.index.git_dates import GitDates
from memoryd.index.integrity import reading
from memoryd.index.queries import (
    Terms,
    all_of,
    among,
    among_notes,
    any_of,
    between,
    only_if,
    phrase_query,
    term,
)
from memoryd.index.schema import PASSAGE_BITS, SCHEMA, IndexRecord, unpack_passage
from memoryd.index.statistics import TermStatistics
from memoryd.notes.citations import cited_as
from memoryd.notes.formats.replaces import Replacement
from memoryd.notes.passages import Passage
from memoryd.text.dates import Period

_NEVER = date.max.toordinal() + 1  # an ordinal that is later than every date

_MAX_KNOWN_FREQUENCIES = 4096
_HITS_PER_WANTED = 8  # A search in several notes asks for more hits, since one note may take most of them.
_DAY_NS = 86_400 * 10**9
_MAX_DAYS_SINCE_1970 = 1_000_000  # a file's time can be set to anything, but a date can't

_Order = Literal["id", "day"] | None


@dataclass(frozen=True)
class PassageFilter:
    """Says which passages a search may see."""

    today: date | None = None  # Hide what is archived, or has expired by this day.
    abstracts: bool = False  # Show the passages of abstracts instead of the passages of notes.
    notes: frozenset[int] | None = None  # Show only the notes with these numbers.
    days: Period | None = None  # Show only passages with a date in this period.
    within: Collection[Period] = ()  # If there are periods here, the date must also be in one of them.
    conversations: bool = False  # Show the passages of imported conversations instead of written notes.

    @property
    def kind(self) -> str:
        """The value of the `kind` field in the documents that this filter shows."""
        if self.abstracts:
            return "abstract"
        if self.conversations:
            return "conversation"
        return "passage"


class StoredPassage(NamedTuple):
    """Holds a passage from the index, with its id and the record of its note."""

    id: int
    record: IndexRecord
    passage: Passage


class DatedId(NamedTuple):
    """Names a passage that was found but not loaded."""

    id: int
    day: int  # the ordinal of the date that its heading or its note states, or 0
    score: float


def _only_passages(hits: list[tuple[Any, DocAddress]]) -> list[tuple[int, DocAddress]]:
    return [hit for hit in hits if hit[0] is not None]


class Snapshot(TermStatistics):
    """Answers queries about one commit of the index. It never changes, so searches need no lock."""

    def __init__(
        self, searcher: tantivy.Searcher, records: Mapping[str, IndexRecord], git_dates: GitDates
    ) -> None:
        self._searcher = searcher
        self._git_dates = git_dates.dates
        self._git_dates_read = git_dates.read_at
        self._backlink_counts: dict[str, int] = {}
        self._known_frequencies: dict[tuple[str, str], int] = {}
        self.records = records

    @cached_property
    def _records_by_number(self) -> dict[int, IndexRecord]:
        return {record.number: record for record in self.records.values()}

    @cached_property
    def passage_count(self) -> int:
        # The other documents are one for each note, and one for the metadata.
        return self._searcher.num_docs - len(self.records) - 1

    @cached_property
    def _first_hidden_day(self) -> int:
        """The ordinal of the first day on which any passage is hidden."""
        with reading():
            query = between("hidden_from", 0, _NEVER)
            hits = self._searcher.search(
                query, 1, count=False, order_by_field="hidden_from", order=tantivy.Order.Asc
            ).hits
        if not hits:
            return _NEVER
        return int(hits[0][0])

    @cached_property
    def _last_day(self) -> int:
        """The ordinal of the newest date of any passage, or 0 if none has a date."""
        with reading():
            hits = self._searcher.search(Query.all_query(), 1, count=False, order_by_field="day").hits
        if not hits:
            return 0
        return int(hits[0][0] or 0)

    @cached_property
    def _has_abstracts(self) -> bool:
        return self._frequency("kind", "abstract") > 0

    @cached_property
    def has_conversations(self) -> bool:
        return self._frequency("kind", "conversation") > 0

    @cached_property
    def _has_deleted_notes(self) -> bool:
        """Whether the index still holds old versions of notes. The frequency of a term counts those too."""
        return self._frequency("kind", "note") != len(self.records)

    @cached_property
    def _dated_by_git(self) -> dict[date, list[int]]:
        """The numbers of the notes that state no date, grouped by the date that git gives them."""
        notes: dict[date, list[int]] = {}
        for path, day in self._git_dates.items():
            record = self.records.get(path)
            if record and not record.day:
                notes.setdefault(day, []).append(record.number)
        return notes

    def date_of(self, record: IndexRecord, passage: Passage | None = None) -> date | None:
        """Return the passage's own date, or else the note's, or else the one from git."""
        if passage and passage.day:
            return passage.day
        return record.day or self._git_dates.get(record.path)

    @property
    def has_dates(self) -> bool:
        """Whether any passage has a date that its heading or its note states."""
        return self._last_day > 0

    def has_dates_from(self, day: date) -> bool:
        """Whether any passage states this date or a later one."""
        return self._last_day >= day.toordinal()

    def last_change_of(self, record: IndexRecord) -> date:
        """Return a day after which the note has not changed.

        A clone makes every file look new, so git's date is used unless the file was edited since.
        """
        _, modified_ns, _, _ = record.fingerprint
        if record.path in self._git_dates and modified_ns <= self._git_dates_read[record.path]:
            return self._git_dates[record.path]
        days_since_1970 = min(max(modified_ns // _DAY_NS, 0), _MAX_DAYS_SINCE_1970)
        return date(1970, 1, 2) + timedelta(days_since_1970)  # one day more, for the time zones ahead of UTC

    @cached_property
    def _replacements(self) -> dict[str, list[tuple[IndexRecord, Replacement]]]:
        by_old_path: dict[str, list[tuple[IndexRecord, Replacement]]] = {}
        for record in self.records.values():
            for mark in record.replaces:
                by_old_path.setdefault(mark.old_path, []).append((record, mark))
        return by_old_path

    def replacements_of(self, path: str) -> list[tuple[IndexRecord, Replacement]]:
        """Return the marks that name a line of this note as replaced, each with the note that holds it."""
        return self._replacements.get(path, [])

    # Statistics.

    @property
    def document_count(self) -> int:
        return self._searcher.num_docs

    def frequencies(self, field: str, values: Iterable[str]) -> list[int]:
        """Count, for each of `values`, the documents that have it in `field`."""
        frequency = self._searcher.doc_freq
        with reading():
            return [frequency(field, value) for value in values]

    def count_phrase(self, line: str) -> int:
        """Count the passages that have the terms of `line` in a row."""
        return self._count(phrase_query(line.split()))

    def count_within(self, periods: Collection[Period]) -> int:
        """Count the passages with a date in one of these periods."""
        return self._count(self._period_query(periods))

    def backlink_count(self, path: str) -> int:
        """Count the other notes that link to this one."""
        if path not in self._backlink_counts:
            self._backlink_counts[path] = self._count_with_any("cites", cited_as(path))
        return self._backlink_counts[path]

    def spelling_counts(self, words: Iterable[str]) -> dict[str, int]:
        """Map each of `words` that occurs in exactly this spelling to the number of notes that have it."""
        frequency = self._searcher.doc_freq
        with reading():
            return {word: count for word in words if (count := frequency("spelling", word))}

    def words_containing(self, piece: str) -> dict[str, int]:
        """Map each unstemmed word that contains `piece` to the number of notes that have it."""
        with reading():
            # Testing for any match first is far cheaper than listing every word.
            pattern = Query.regex_query(SCHEMA, "spelling", f".*{re.escape(piece)}.*")
            if not self._searcher.search(pattern, 1, count=False).hits:
                return {}
            all_words = self._searcher.terms_with_prefix("spelling", "")
            return {word: count for word, count in all_words if piece in word}

    # Notes.

    def named(self, field: str, key: str, limit: int) -> list[IndexRecord]:
        """Return the notes that have `key` in `field`, which is "name" or "alias"."""
        if not self._frequency(field, key):
            return []
        return [record for record, _ in self._notes(term(field, key), limit)]

    def best_notes(
        self, terms: Terms, passage_filter: PassageFilter, limit: int
    ) -> list[tuple[IndexRecord, float]]:
        """Return the best notes with their BM25 scores. This finds terms that are far apart in a note."""
        query = terms.in_notes
        if passage_filter.conversations:
            query = only_if(query, [term("kind", "imported")])
        elif self.has_conversations:
            query = only_if(query, [], unless=[term("kind", "imported")])
        if passage_filter.notes is not None:
            query = only_if(query, [among_notes(passage_filter.notes)])
        return self._notes(query, limit)

    def notes_with_hidden_passages(self, today: date) -> set[str]:
        """Return the paths of the notes that have an archived or expired passage."""
        hidden = self._hidden_query(today)
        if hidden is None:
            return set()
        return {record.path for record, _ in self._notes(hidden, self._count(hidden))}

    # Passages.

    def best_passages(self, terms: Terms, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        return self._passages(terms.in_passages, passage_filter, limit)

    def newest_passages(
        self, terms: Terms, passage_filter: PassageFilter, days: Period, limit: int
    ) -> list[StoredPassage]:
        """Return the newest passages from these days that have every term. Dates from git don't count."""
        first_day = days[0].toordinal()
        last_day = days[1].toordinal()
        if self._last_day < first_day:
            return []
        query = all_of(terms.all_in_passages, between("day", first_day, last_day))
        return self._passages(query, passage_filter, limit, order_by="day")

    def newest_with_one_of_each(
        self, groups: Iterable[Iterable[str]], passage_filter: PassageFilter, days: Period, limit: int
    ) -> list[StoredPassage]:
        """Return the newest passages from these days whose text has a term of every group."""
        first_day = days[0].toordinal()
        if self._last_day < first_day:
            return []
        clauses = [any_of(term("body", word) for word in group) for group in groups]
        query = all_of(*clauses, between("day", first_day, days[1].toordinal()))
        return self._passages(query, passage_filter, limit, order_by="day")

    def best_of_notes(
        self, numbers: Sequence[int], terms: Terms, passage_filter: PassageFilter, limit: int
    ) -> list[StoredPassage]:
        """Return the `limit` best passages of each of these notes. The filter's choice of notes is ignored.

        One search serves all the notes, unless the passages of some push those of the others out.
        """
        passage_filter = replace(passage_filter, notes=None)
        best: dict[int, list[tuple[int, DocAddress]]] = {}
        while numbers:
            size = _HITS_PER_WANTED * limit * len(numbers)
            query = only_if(terms.in_passages_of_one_note, [among("note", numbers)])
            hits = self._find(query, passage_filter, size)
            best |= {number: [] for number in numbers}
            for hit in hits:
                best[hit[0] >> PASSAGE_BITS].append(hit)
            if len(hits) < size:
                break
            numbers = [number for number in numbers if len(best[number]) < limit]
        return self._load([hit for hits in best.values() for hit in hits[:limit]])

    def hides_any(self, terms: Terms, passage_filter: PassageFilter, limit: int) -> bool:
        """Return whether the filter hides an archived or expired passage among the `limit` best matches."""
        today = passage_filter.today
        hidden = self._hidden_query(today)
        if hidden is None or today is None:
            return False
        with reading():
            if not self._searcher.search(all_of(terms.in_passages, hidden), 1, count=False).hits:
                return False  # This is much quicker to find out.
            query = self._filtered(terms.in_passages, replace(passage_filter, today=None))
            hits = self._searcher.search(query, limit, count=False).hits
        return any(self._are_hidden([address for _, address in hits], today))

    def passages_of_note(
        self, record: IndexRecord, passage_filter: PassageFilter, limit: int
    ) -> list[StoredPassage]:
        """Return the first passages of a note that pass the filter, in reading order."""
        return self._passages(term("note", record.number), passage_filter, limit, order_by="id")

    def first_passages(self, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        """Return the first passages of the whole index that pass the filter, in the order of their ids."""
        return self._passages(term("kind", passage_filter.kind), passage_filter, limit, order_by="id")

    def under_heading(self, key: str, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        """Return the passages that open a section whose heading has this key."""
        if not self._frequency("heading", key):
            return []
        return self._passages(term("heading", key), passage_filter, limit, order_by="id")

    def by_id(self, ids: Collection[int], passage_filter: PassageFilter) -> list[StoredPassage]:
        if not ids:
            return []
        return self._passages(among("id", ids), passage_filter, len(ids), order_by="id")

    def filter_ids(self, ids: Collection[int], passage_filter: PassageFilter) -> set[int]:
        """Return the ids whose passages pass the filter, without loading the passages."""
        with reading():
            query = self._filtered(among("id", ids), passage_filter)
            hits = self._searcher.search(query, max(len(ids), 1), count=False).hits
            found = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(passage_id or 0) for passage_id in found}

    def dated_ids(self, query: Query, passage_filter: PassageFilter, days: Period | None) -> list[DatedId]:
        """Return every passage that matches, best first. With `days`, it must state a date among them."""
        if days:
            query = only_if(query, [between("day", days[0].toordinal(), days[1].toordinal())])
        with reading():
            query = self._filtered(query, passage_filter)
            hits = self._searcher.search(query, max(self.passage_count, 1), count=False).hits
            addresses = [address for _, address in hits]
            ids = self._searcher.fast_field_values("id", addresses)
            ordinals = self._searcher.fast_field_values("day", addresses)
        return [
            DatedId(int(passage_id or 0), int(day or 0), score)
            for passage_id, day, (score, _) in zip(ids, ordinals, hits, strict=True)
        ]

    def record_of(self, passage_id: int) -> IndexRecord:
        return self._records_by_number[passage_id >> PASSAGE_BITS]

    # Building and running queries.

    def _filtered(self, query: Query, passage_filter: PassageFilter) -> Query:
        """Limit a query to the passages that pass the filter."""
        conditions = []
        exclusions = []
        if passage_filter.kind != "passage":
            conditions.append(term("kind", passage_filter.kind))
        else:
            if self._has_abstracts:
                exclusions.append(term("kind", "abstract"))
            if self.has_conversations:
                exclusions.append(term("kind", "conversation"))
        hidden = self._hidden_query(passage_filter.today)
        if hidden is not None:
            exclusions.append(hidden)
        if passage_filter.notes is not None:
            conditions.append(among_notes(passage_filter.notes))
        if passage_filter.days:
            conditions.append(self._period_query([passage_filter.days]))
        if passage_filter.within:
            conditions.append(self._period_query(passage_filter.within))
        return only_if(query, conditions, unless=exclusions)

    def _hidden_query(self, today: date | None) -> Query | None:
        """Match what is archived or has expired by this day. Return None if nothing is, to save a search."""
        if today is None or self._first_hidden_day > today.toordinal():
            return None
        return between("hidden_from", 0, today.toordinal())

    def _period_query(self, periods: Collection[Period]) -> Query:
        """Match the passages with a date in one of these periods. One without a date goes by git's date."""
        clauses = [between("day", first.toordinal(), last.toordinal()) for first, last in periods]
        notes_dated_by_git: list[int] = []
        for day, numbers in self._dated_by_git.items():
            if any(first <= day <= last for first, last in periods):
                notes_dated_by_git += numbers
        if notes_dated_by_git:
            undated = between("day", 0, 0)
            clauses.append(all_of(undated, among("note", notes_dated_by_git)))
        return any_of(clauses)

    def _frequency(self, field: str, value: str) -> int:
        count = self._known_frequencies.get((field, value))  # One search asks for each term many times.
        if count is None:
            if len(self._known_frequencies) > _MAX_KNOWN_FREQUENCIES:
                self._known_frequencies.clear()
            with reading():
                count = self._known_frequencies[field, value] = self._searcher.doc_freq(field, value)
        return count

    def _count(self, query: Query) -> int:
        with reading():
            return int(self._searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]

    def _count_with_any(self, field: str, values: Collection[str]) -> int:
        """Count the notes that have one of `values` in `field`. That seldom needs a search."""
        counts = [count for count in self.frequencies(field, values) if count]
        if len(counts) > 1 or (counts and self._has_deleted_notes):
            return self._count(any_of(term(field, value) for value in values))
        return sum(counts)

    def _notes(self, query: Query, limit: int) -> list[tuple[IndexRecord, float]]:
        """Run a query, and return the note and the score of each document that it finds."""
        with reading():
            hits = self._searcher.search(query, limit, count=False).hits
            numbers = self._searcher.fast_field_values("note", [address for _, address in hits])
        records = self._records_by_number
        return [(records[int(number or 0)], score) for number, (score, _) in zip(numbers, hits, strict=True)]

    def _passages(
        self,
        query: Query,
        passage_filter: PassageFilter,
        limit: int,
        order_by: _Order = None,
    ) -> list[StoredPassage]:
        return self._load(self._find(query, passage_filter, limit, order_by))

    def _find(
        self, query: Query, passage_filter: PassageFilter, limit: int, order_by: _Order = None
    ) -> list[tuple[int, DocAddress]]:
        """Run a query, and return the id and the address of each passage that passes the filter.

        The best come first. With `order_by`, "id" gives reading order and "day" gives the newest first.
        """
        today = passage_filter.today
        if today and self._first_hidden_day <= today.toordinal():
            # A query that excludes the hidden passages must list them all. It is cheaper to drop them after.
            hits = self._hits(query, replace(passage_filter, today=None), 2 * limit, order_by)
            hidden = self._are_hidden([address for _, address in hits], today)
            shown = [hit for hit, is_hidden in zip(hits, hidden, strict=True) if not is_hidden]
            if len(shown) >= limit or len(hits) < 2 * limit:
                return _only_passages(shown[:limit])
        return _only_passages(self._hits(query, passage_filter, limit, order_by))

    def _are_hidden(self, addresses: list[DocAddress], today: date) -> list[bool]:
        with reading():
            days = self._searcher.fast_field_values("hidden_from", addresses)
        return [day is not None and day <= today.toordinal() for day in days]

    def _hits(
        self, query: Query, passage_filter: PassageFilter, limit: int, order_by: _Order
    ) -> list[tuple[Any, DocAddress]]:
        """Return the id and the address of each document that the query finds. A note's own has no id."""
        query = self._filtered(query, passage_filter)
        order = tantivy.Order.Desc
        if order_by == "id":
            order = tantivy.Order.Asc
        with reading():
            hits = self._searcher.search(query, limit, count=False, order_by_field=order_by, order=order).hits
            if order_by != "id" and hits:
                addresses = [address for _, address in hits]
                hits = list(zip(self._searcher.fast_field_values("id", addresses), addresses, strict=True))
        return hits

    def _load(self, hits: list[tuple[int, DocAddress]]) -> list[StoredPassage]:
        passages = []
        with reading():
            for passage_id, address in hits:
                record = self._records_by_number[passage_id >> PASSAGE_BITS]
                passage = unpack_passage(self._searcher.doc(address)["stored"][0])
                passages.append(StoredPassage(passage_id, record, passage))
        return passages
