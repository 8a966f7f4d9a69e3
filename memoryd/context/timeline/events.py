"""Read the events in a passage: each statement that has a day, and how well it matches the subject."""

import itertools
import math
import re
from collections.abc import Iterator
from functools import lru_cache

from memoryd.context.timeline.importance import Event, substance
from memoryd.context.timeline.passages import is_log
from memoryd.context.timeline.statements import (
    Statement,
    names_deadline,
    plain,
    read_jsonl_statements,
    read_statements,
    stated_day,
    without_timestamps,
)
from memoryd.index.snapshot import Snapshot, StoredPassage
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.search.query import Query
from memoryd.text.dates import find_date
from memoryd.text.terms import located_terms, term_line, terms
from memoryd.workspace.workspace import Workspace

_NUMBERING = re.compile(r"^\d\d?(?:[.)] |、)")
_NEARBY = 0.5  # the credit for a term that is elsewhere in the passage
_LONE_HEADING_WORDS = 3
_VISIBLE_CHARS = 60
_CHARS_BEFORE_MATCH = 25


def read_events(stored: StoredPassage, workspace: Workspace) -> Iterator[Event]:
    """Yield the statements that have a day: their own, their heading's or their note's."""
    _, record, passage = stored
    role = workspace.areas.of(record.path).role
    if passage.section < 0 or (role == "insight" and not (passage.day or record.day)):
        return  # This is frontmatter, or a digest that repeats the logs.
    in_log = is_log(record, workspace)
    section_day = passage.day or record.day
    if passage.day and any(map(names_deadline, passage.headings)):
        section_day = record.day
    titles = tuple(filter(None, map(_title, passage.headings)))
    is_document = not in_log
    if is_jsonl(record.path):
        statements = read_jsonl_statements(passage)
        is_document = False
    else:
        statements = read_statements(passage)
    if role == "conversation":
        # Only the turns, which are quotes, say what it was about. Its headings have only the host and times.
        statements = [statement for statement in statements if statement.is_aside]
        if statements and passage.first:
            statements[0].text = _whole_turn(statements)
        titles = ()
    elif is_document and section_day and section_day != record.day:
        # A dated section of a longer note is about its own heading. Under a bare date, it is a small log.
        year = section_day.year
        below_date = itertools.dropwhile(lambda each: not find_date(each, year), passage.headings)
        titles = tuple(map(_title, below_date))
        is_document = any(map(substance, titles[:1]))
    elif is_document and record.day:
        titles = (_title(record.title), *titles)

    for position, statement in enumerate(statements, not passage.first):
        own_day = None
        if role != "conversation" and not (in_log and section_day):
            own_day = stated_day(statement.text)
        day = own_day or section_day
        text = without_timestamps(statement.text)
        if not day or not any(map(str.isalpha, text)):
            continue
        if statement.text in passage.opens and substance(text) < _LONE_HEADING_WORDS:
            continue
        if day != section_day:
            yield Event(statement, text, day, record, role, (), 0, is_document=False)
        else:
            yield Event(statement, text, day, record, role, titles, position, is_document)


def _whole_turn(statements: list[Statement]) -> str:
    """Join the lines of the first turn. Its first line may be only a title, or half a sentence."""
    first, *others = (statement.text for statement in statements)
    return " ".join([first, *itertools.takewhile(lambda text: not text.startswith("Assistant:"), others)])


@lru_cache(maxsize=4096)
def _title(heading: str) -> str:
    return _NUMBERING.sub("", without_timestamps(plain(heading)))


class Subject:
    """Measures how much of a query an event has. Rare terms count for more."""

    def __init__(self, query: Query, snapshot: Snapshot) -> None:
        self._query = query
        weights = query.terms.weights
        counts = snapshot.frequencies("body", weights)
        # A word that no note has weighs as much as the rarest that one has, or it would outweigh them all.
        rarest = min(filter(None, counts), default=1)
        self._weights = {
            term: weight * math.log(2 + snapshot.passage_count / (count or rarest))
            for (term, weight), count in zip(weights.items(), counts, strict=True)
        }
        self._total = sum(self._weights.values())

    def measure(self, events: list[Event], stored: StoredPassage) -> None:
        """Set the match of each event of one passage."""
        above = " ".join([stored.record.title, *stored.passage.headings])
        in_headings = self._found(above)
        in_passage = self._found(stored.passage.text)
        for event in events:
            own = self._found(event.text)
            named = own | in_headings
            event.own_match = self._share(own)
            event.match = self._share(named)
            if named:
                event.match += _NEARBY * self._share(in_passage - named)
            if self._query.terms.exact and not self._has_phrase(f"{above} {event.text}"):
                event.match = 0

    def excerpt(self, text: str) -> str:
        """Return the text from shortly before its first match, so that a shortened line still shows it."""
        for term, start, _ in located_terms(text):
            if term in self._query.terms.needed:
                if start <= _VISIBLE_CHARS:
                    break
                cut = start - _CHARS_BEFORE_MATCH
                return "…" + text[max(text.find(" ", cut, start) + 1, cut) :]
        return text

    def _has_phrase(self, text: str) -> bool:
        return f" {' '.join(self._query.terms.phrase)} " in f" {term_line(text)} "

    def _found(self, text: str) -> set[str]:
        forms = self._query.forms
        return self._weights.keys() & {forms.get(term, term) for term in terms(text)}

    def _share(self, found: set[str]) -> float:
        return sum(self._weights[term] for term in found) / self._total
