"""Choose the passages that a timeline reads. Their number depends on the budget, not on the workspace."""

import itertools
import posixpath
from collections import defaultdict
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from memoryd.context.timeline.importance import EVENT_TERMS
from memoryd.context.timeline.question import Question
from memoryd.index.queries import Terms
from memoryd.index.schema import PASSAGE_BITS, IndexRecord
from memoryd.index.snapshot import DatedId, PassageFilter, Snapshot, StoredPassage
from memoryd.janitor.abstracts.generic_words import is_generic
from memoryd.text.dates import MONTHS, Period
from memoryd.text.terms import terms
from memoryd.workspace.workspace import Workspace

_PASSAGES = 600  # shared among the days
_MIN_PER_DAY = 4
_PER_DOCUMENT = 3
_MAX_WITH_YEAR = 400
_EARLIER_DAYS = 7
_PER_EARLIER_DAY = 8
_WEAKEST_MATCH = 0.15  # of the best BM25 score
_YEARS_BACK = 30
_EVENTS = Terms(dict.fromkeys(EVENT_TERMS, 1.0), ())


class Reading(NamedTuple):
    """The passages to read, and the days that were passed over."""

    passages: list[StoredPassage]
    unread_days: list[date]


def is_log(record: IndexRecord, workspace: Workspace) -> bool:
    """Whether a note is a log: by its role, or because its name says nothing but its day."""
    role = workspace.areas.of(record.path).role
    if role == "log":
        return True
    name, _ = posixpath.splitext(posixpath.basename(record.path))
    is_dated_name = record.day is not None and any(char.isdigit() for char in name)
    return role != "conversation" and is_dated_name and is_generic(name)


def choose_passages(
    question: Question, snapshot: Snapshot, workspace: Workspace, visible: PassageFilter, max_days: int
) -> Reading:
    """Return some passages of each day, and those that may hold dated items.

    Of too many days, the newest are read, or with a subject those that match best. Without a subject, a few
    passages from the week before come too. They show which lines are written every day.
    """
    first, _ = question.days
    filters = [visible]
    if snapshot.has_conversations:
        filters.append(replace(visible, conversations=True))
    hits = [hit for each in filters for hit in _hits(question, snapshot, each)]
    by_day: dict[int, list[int]] = defaultdict(list)
    for hit in hits:
        by_day[hit.day].append(hit.id)
    days = [day for day in by_day if day >= first.toordinal()]
    if not question.subject:
        days.sort(reverse=True)
    elif days:
        days = list(dict.fromkeys([max(days), min(days), *days]))

    ids = []
    for day in by_day.keys() - days:
        ids += by_day[day][:_PER_EARLIER_DAY]
    remaining = max(_PASSAGES, 4 * max_days)
    # Small days go first, and leave what they don't need to the large ones.
    read_days = sorted(days[:max_days], key=lambda day: len(by_day[day]))
    for index, day in enumerate(read_days):
        share = max(remaining // (len(read_days) - index), _MIN_PER_DAY)
        taken = _take_turns(by_day[day], snapshot, workspace, question.subject is not None)[:share]
        remaining -= len(taken)
        ids += taken
    ids += _with_dated_items(question, snapshot, workspace, visible)
    passages = [stored for each in filters for stored in snapshot.by_id(set(ids), replace(each, notes=None))]
    passages.sort(key=lambda stored: (stored.record.path, stored.id))
    return Reading(passages, [date.fromordinal(day) for day in days[max_days:]])


def _hits(question: Question, snapshot: Snapshot, visible: PassageFilter) -> list[DatedId]:
    """Return the dated passages that match the subject, or else all of them, with likely events first."""
    if question.subject:
        hits = snapshot.dated_ids(question.subject.terms.in_passages, visible, question.days)
        return [hit for hit in hits if hit.score >= _WEAKEST_MATCH * hits[0].score]
    first, last = question.days
    earlier = date.fromordinal(max(first.toordinal() - _EARLIER_DAYS, 1))
    return snapshot.dated_ids(_EVENTS.or_any_passage, visible, (earlier, last))


def _take_turns(ids: list[int], snapshot: Snapshot, workspace: Workspace, has_subject: bool) -> list[int]:
    """Order a day's passages so that its notes take turns, with logs first and conversations last."""
    by_note: dict[int, list[int]] = defaultdict(list)
    for passage_id in ids:
        by_note[passage_id >> PASSAGE_BITS].append(passage_id)
    logs = []
    notes = []
    conversations = []
    for own in by_note.values():
        record = snapshot.record_of(own[0])
        if is_log(record, workspace):
            logs.append(own)
            continue
        if record.day and not has_subject:
            # A report or a conversation says early what it is about, but often opens with mere metadata.
            opening, *following = sorted(own)[:_PER_DOCUMENT]
            own = [*following, opening]
        if workspace.areas.of(record.path).role == "conversation":
            conversations.append(own)
        else:
            notes.append(own)
    turns = [*itertools.zip_longest(*logs, *notes), *itertools.zip_longest(*conversations)]
    return [passage_id for turn in turns for passage_id in turn if passage_id is not None]


def _with_dated_items(
    question: Question, snapshot: Snapshot, workspace: Workspace, visible: PassageFilter
) -> list[int]:
    """Return the passages outside logs that spell one of the years. The index does not date single items."""
    wanted = _date_terms(question.days)
    query = wanted.in_passages
    if question.subject:
        query = question.subject.terms.only_with(wanted.needed)
    ids = []
    for hit in snapshot.dated_ids(query, visible, None):
        if not is_log(snapshot.record_of(hit.id), workspace):
            ids.append(hit.id)
            if len(ids) == _MAX_WITH_YEAR:
                break
    return ids


def _date_terms(days: Period) -> Terms:
    """Return terms that find the period's years, and that favour its last month."""
    first, last = days
    years = [str(year) for year in range(max(first.year, last.year - _YEARS_BACK), last.year + 1)]
    month = terms(f"{last.month:02} {last.month} {MONTHS[last.month - 1]}")
    return Terms(dict.fromkeys([*years, *month], 1.0), years)
