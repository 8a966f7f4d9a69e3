"""Suggest sections to remove from a core file. Every conversation reads that file, so each token counts."""

import bisect
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import date

from memoryd.api.janitor import JanitorRequest, Suggestion, Suggestions
from memoryd.journal.open_note import OpenNote
from memoryd.notes.items import has_expired
from memoryd.notes.merging.late_edits import split_lines
from memoryd.notes.outline import Node
from memoryd.notes.tags import without_tags
from memoryd.system.paths import CORE_FILES
from memoryd.text.dates import find_date
from memoryd.text.periods import read_day
from memoryd.text.terms import count_tokens, name_key
from memoryd.workspace.workspace import Workspace

_OVERSIZED_TOKENS = 500
_MIN_TOKENS = 10
_REPEATED_SHARE = 0.7


def suggest(request: JanitorRequest, workspace: Workspace, today: date) -> Suggestions:
    """List old, repeated and oversized sections.

    The last section comes first, so that running the commands in order moves no line that a later one names.
    """
    if request.today:
        today = read_day("today", request.today)
    suggestions: list[Suggestion] = []
    for path in CORE_FILES:
        if source := OpenNote.if_readable(workspace, path):
            in_order = list(_suggestions_for(source, today, workspace.config.janitor.p1_days))
            suggestions += reversed(in_order)
    return {"today": today.isoformat(), "suggestions": suggestions}


def _suggestions_for(source: OpenNote, today: date, max_age_days: int) -> Iterator[Suggestion]:
    """Yield one note's suggestions from the top down. None lies within another."""
    sections = list(source.outline.sections(len(source.text)))
    title_counts = Counter(name_key(without_tags(heading.title)) for heading, _ in sections)
    protected = _ProtectedItems(source, today)
    first_seen = _first_line_numbers(source.text)
    suggested_until = 0
    for index, (heading, end) in enumerate(sections):
        is_title = heading.level == 1 and index == 0
        if heading.start < suggested_until or is_title or protected.overlap(heading.start, end):
            continue
        text = source.text[heading.start : end]
        tokens = count_tokens(text)
        if tokens < _MIN_TOKENS:
            continue
        line = source.lines.number_at(heading.start) + 1
        is_leaf = index + 1 == len(sections) or sections[index + 1][0].start >= end

        reasons = {}
        if reason := _why_old(heading, text, today, max_age_days, is_leaf):
            reasons["old"] = reason
        if reason := _why_repeated(text, line, first_seen):
            reasons["repeated"] = reason
        if is_leaf and tokens > _OVERSIZED_TOKENS:
            reasons["oversized"] = f"over {_OVERSIZED_TOKENS} tokens"
        if not reasons:
            continue

        suggested_until = end
        address = _address(source.path, heading, line, title_counts)
        yield {
            "source": source.path,
            "line": line,
            "heading": heading.title,
            "tokens": tokens,
            "kinds": list(reasons),
            "reason": "; ".join(f"{kind}: {reason}" for kind, reason in reasons.items()),
            "address": address,
            "command": f"memoryd expire {shlex.quote(address)}",
        }


class _ProtectedItems:
    """The items of a note that must stay: those that are P0, and those whose expiry is still to come."""

    def __init__(self, source: OpenNote, today: date) -> None:
        items = [
            item
            for item in source.items
            if item.tag.priority == 0 or (item.expires and not has_expired(item.expires, today))
        ]
        self._starts = sorted(item.start for item in items)
        self._ends = sorted(item.end for item in items)

    def overlap(self, start: int, end: int) -> bool:
        """Whether any of the items overlaps this span."""
        started_before_end = bisect.bisect_left(self._starts, end)
        ended_before_start = bisect.bisect_right(self._ends, start)
        return started_before_end > ended_before_start


def _first_line_numbers(text: str) -> dict[str, int]:
    """Map the key of each line to the number of the first line that has this key."""
    numbers: dict[str, int] = {}
    for number, line in enumerate(split_lines(text), 1):
        numbers.setdefault(name_key(line), number)
    return numbers


def _address(path: str, heading: Node, line: int, title_counts: Counter[str]) -> str:
    """Address a section by its heading if that is unambiguous, and otherwise by its line."""
    title = without_tags(heading.title).strip()
    key = name_key(title)
    if key and title_counts[key] == 1 and "#" not in title:
        return f"{path}#{title}"
    return f"{path}:{line}"


def _why_old(heading: Node, text: str, today: date, max_age_days: int, is_leaf: bool) -> str | None:
    """Give a reason if a section is about a time long ago.

    A section is about a time if its heading has a date, or if it has no subsections and at least half of
    its lines have one.
    """
    lines = [line for line in split_lines(text) if line.strip()]
    days = list(filter(None, (find_date(without_tags(line)) for line in lines)))
    if not days:
        return None
    is_mostly_dated = is_leaf and 2 * len(days) >= len(lines) - 1
    if not is_mostly_dated and not find_date(heading.title):
        return None
    newest = max(days)
    if (today - newest).days <= max_age_days:
        return None
    return f"its newest date is {newest}"


def _why_repeated(text: str, line: int, first_seen: dict[str, int]) -> str | None:
    """Give a reason if most of the section that starts at `line` repeats earlier lines of the note."""
    body = split_lines(text)[1:]
    keys = [key for key in map(name_key, body) if len(key) > 3]
    repeated = [key for key in keys if first_seen.get(key, line) < line]
    if repeated and sum(map(len, repeated)) >= _REPEATED_SHARE * sum(map(len, keys)):
        return f"most of it stands above, from line {first_seen[repeated[0]]}"
    return None
