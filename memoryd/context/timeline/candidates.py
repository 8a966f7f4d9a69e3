"""Find one workspace's best entries for each day."""

import itertools
from collections import Counter, defaultdict
from datetime import date
from typing import NamedTuple

from memoryd.api.linked import TimelineCandidate, TimelinePart
from memoryd.api.search import SearchRequest
from memoryd.api.timeline import TimelineRequest
from memoryd.context.timeline.events import Subject, read_events
from memoryd.context.timeline.importance import Event, Judge, is_idle, shape
from memoryd.context.timeline.layout import MIN_LINE_TOKENS, WEAKEST_MATCH, shorten
from memoryd.context.timeline.passages import choose_passages
from memoryd.context.timeline.question import read_question
from memoryd.index.snapshot import Snapshot
from memoryd.redaction.secrets import mask_secrets
from memoryd.search.filters import filter_for
from memoryd.search.hits import HitWriter
from memoryd.search.static_boosts import StaticBoosts
from memoryd.workspace.workspace import Workspace

_MIN_MATCH = 0.3
_MATCH_WEIGHT = 3
_OWN_MATCH_WEIGHT = 1.5
_SAME_TOPIC = 1.5  # the penalty for each better entry about the same topic
_OPENING_CHARS = 40  # Two lines that open alike say much the same.
# These two are larger than any score, so each makes a class of its own.
_CONVERSATION = 100
_IDLE = 200
_TOPIC_TOKENS = 20
_TEXT_TOKENS = 60


class _Scored(NamedTuple):
    score: float
    event: Event


def find_candidates(
    request: TimelineRequest, snapshot: Snapshot, workspace: Workspace, today: date, memory_only: bool = False
) -> tuple[TimelinePart, set[str]]:
    """Return as many entries as could fit the budget, and the files that were found to have changed."""
    question = read_question(request, today)
    as_search = SearchRequest("", shared=request.shared)
    visible = filter_for(as_search, snapshot, workspace, today, memory_only)
    files = HitWriter(as_search, snapshot, workspace, StaticBoosts(snapshot, workspace, today))
    max_lines = request.budget // MIN_LINE_TOKENS
    reading = choose_passages(question, snapshot, workspace, visible, max_lines)
    subject = None
    if question.subject:
        subject = Subject(question.subject, snapshot)

    events: list[Event] = []
    for stored in reading.passages:
        found = list(read_events(stored, workspace))
        if found and not files.is_deleted(stored.record):
            if subject:
                subject.measure(found, stored)
            events += found
    judge = Judge(events)

    first, last = question.days
    events = [event for event in events if first <= event.day <= last]
    weakest = max(_MIN_MATCH, WEAKEST_MATCH * max((event.match for event in events), default=0))
    by_day: dict[date, list[Event]] = defaultdict(list)
    for event in events:
        if event.match >= weakest:
            by_day[event.day].append(event)
    ranked = [_rank(by_day[day], judge) for day in sorted(by_day, reverse=True)]
    if subject:
        ranked.sort(key=lambda day: -day[0].score)
    in_turns = [scored for turn in itertools.zip_longest(*ranked) for scored in turn if scored]
    part: TimelinePart = {
        "candidates": [_candidate(scored, judge, subject) for scored in in_turns[:max_lines]],
        "days": [day.isoformat() for day in sorted({*by_day, *reading.unread_days})],
        "more": len(in_turns[max_lines:]),
    }
    return part, files.changed_paths()


def _rank(events: list[Event], judge: Judge) -> list[_Scored]:
    """Order one day's events, best first. Copies go, and so does routine unless there is nothing else."""
    news = [event for event in events if not judge.is_status(event) and not is_idle(event.text)]
    events = news or events
    scored = sorted((_Scored(_score(event, judge), event) for event in events), key=lambda each: -each.score)
    ranked: list[_Scored] = []
    texts = set()
    taken: Counter[object] = Counter()
    for score, event in scored:
        group = judge.group(event)
        is_copy = event.text in texts or (event.is_document and taken[group])
        if is_copy or (ranked and is_idle(event.text)):
            continue
        opening = shape(event.text)[:_OPENING_CHARS]
        ranked.append(_Scored(score - _SAME_TOPIC * min(taken[group] + 2 * taken[opening], 4), event))
        texts.add(event.text)
        taken.update([group, opening])
    return sorted(ranked, key=lambda each: -each.score)


def _score(event: Event, judge: Judge) -> float:
    score = judge.score(event) + _MATCH_WEIGHT * event.match + _OWN_MATCH_WEIGHT * event.own_match
    if is_idle(event.text):
        return score - _IDLE
    if event.role == "conversation":
        return score - _CONVERSATION
    return score


def _candidate(scored: _Scored, judge: Judge, subject: Subject | None) -> TimelineCandidate:
    event = scored.event
    topic = judge.topic(event)
    # Secrets are masked before anything is cut, and a heading may be what marks a value as one.
    *_, text = mask_secrets("\n".join([*(f"# {title}" for title in event.titles), event.text])).split("\n")
    if subject:
        text = subject.excerpt(text)
    if topic and not shape(text).startswith(shape(topic)[:_OPENING_CHARS]):
        text = f"{shorten(mask_secrets(topic), _TOPIC_TOKENS)} — {text}"
    return {
        "entry": {
            "date": event.day.isoformat(),
            "text": shorten(text, _TEXT_TOKENS),
            "path": event.record.path,
            "line": event.statement.line,
            "role": event.role,
        },
        "score": scored.score,
        "match": event.match,
    }
