"""Fit the entries of all workspaces into one budget. Every day gets a line before any gets a second."""

import bisect
import itertools
import os
from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from memoryd.api.linked import TimelineCandidate, TimelinePart
from memoryd.api.timeline import Timeline, TimelineEntry
from memoryd.api.wording import counted, one_line
from memoryd.config.links import Link
from memoryd.context.timeline.question import Question
from memoryd.text.terms import count_tokens

MIN_LINE_TOKENS = 10  # a date, a short address and a word or two
WEAKEST_MATCH = 0.7  # of the best entry's share of the subject
# The lengths of an entry's text, in tokens. The first is taken with which every day has a line.
_WIDTHS = (40, 32, 24, 18, 12)
_WIDTH_IF_DAYS_ARE_LEFT_OUT = 24
_NOTICE_TOKENS = 28
_MAX_WORD_CHARS = 15


def lay_out(question: Question, budget: int, parts: Mapping[Link | None, TimelinePart]) -> Timeline:
    """Return the timeline of these workspaces. The key None stands for this one."""
    days = _entries_by_day(question, parts)
    total = sum(map(len, days))
    unsent = sum(part["more"] for part in parts.values())
    all_days = {day for part in parts.values() for day in part["days"]}
    # A day whose entries were too weak beside another workspace's is not one that was left out.
    all_days -= {each["entry"]["date"] for part in parts.values() for each in part["candidates"]}
    all_days |= {entries[0]["date"] for entries in days}

    chosen = _fill(days, budget)
    if len(chosen) < total or unsent or len(days) < len(all_days):
        chosen = _fill(days, budget - _NOTICE_TOKENS)
    chosen.sort(key=lambda entry: (entry["date"], entry.get("workspace", ""), entry["path"], entry["line"]))
    omitted_days = sorted(all_days - {entry["date"] for entry in chosen})
    omitted_entries = total + unsent - len(chosen)

    lines = [format_entry(entry) for entry in chosen]
    if omitted_days:
        lines.append(_days_notice(omitted_days, chosen))
    elif omitted_entries:
        lines.append(
            f"Left out: {omitted_entries:,} more. Ask for fewer days or a subject, or raise the budget."
        )
    elif not chosen:
        lines.append(_empty_notice(question))
    text = "\n".join(lines)
    return {
        "text": text,
        "tokens": count_tokens(text),
        "entries": chosen,
        "omittedDays": len(omitted_days),
        "omittedEntries": omitted_entries,
    }


def format_entry(entry: TimelineEntry) -> str:
    return one_line(f"{entry['date']}  {entry['text']}  ({entry['path']}:{entry['line']})")


def shorten(text: str, tokens: int) -> str:
    """Cut a text to this many tokens, at the end of a word if one is near."""
    if count_tokens(text) <= tokens:
        return text
    end = bisect.bisect_left(range(len(text)), tokens, key=lambda length: count_tokens(text[:length]))
    space = text.rfind(" ", max(end - _MAX_WORD_CHARS, 1), end + 1)
    if space > 0 and text[space:end].isascii():
        end = space
    return text[:end].rstrip(" ,;:，；：、(（") + "…"


def _entries_by_day(
    question: Question, parts: Mapping[Link | None, TimelinePart]
) -> list[list[TimelineEntry]]:
    """Return each day's entries, best first. The days are in the order in which they get their line."""
    candidates: list[TimelineCandidate] = []
    for link, part in parts.items():
        for candidate in part["candidates"]:
            entry = candidate["entry"]
            if link:
                entry = {**entry, "path": os.path.join(link.root, entry["path"]), "workspace": link.name}
            candidates.append({**candidate, "entry": entry})
    weakest = WEAKEST_MATCH * max((candidate["match"] for candidate in candidates), default=0)
    # Of a text that several workspaces have, the first copy stays. That is this workspace's, if it has one.
    distinct: dict[tuple[str, str], TimelineCandidate] = {}
    for candidate in candidates:
        if candidate["match"] >= weakest:
            distinct.setdefault((candidate["entry"]["date"], candidate["entry"]["text"]), candidate)
    by_day: dict[str, list[TimelineEntry]] = defaultdict(list)
    for candidate in sorted(distinct.values(), key=lambda each: -each["score"]):
        by_day[candidate["entry"]["date"]].append(candidate["entry"])
    if not question.subject:
        return [by_day[day] for day in sorted(by_day, reverse=True)]
    # How a subject began and where it stands come first, and then the best days between.
    ends = [max(by_day), min(by_day)] if by_day else []
    return [by_day[day] for day in dict.fromkeys([*ends, *by_day])]


def _fill(days: list[list[TimelineEntry]], budget: int) -> list[TimelineEntry]:
    """Take one entry of each day in turn, until one does not fit."""
    width = _WIDTH_IF_DAYS_ARE_LEFT_OUT
    for tried in _WIDTHS:
        if sum(_cost(_shortened(entries[0], tried)) for entries in days) <= budget:
            width = tried
            break
    chosen: list[TimelineEntry] = []
    for turn in itertools.zip_longest(*days):
        for entry in filter(None, turn):
            shortened = _shortened(entry, width)
            if not chosen and _cost(shortened) > budget:
                shortened = _shortened(entry, _WIDTHS[-1])
            budget -= _cost(shortened)
            if budget < 0:
                return chosen
            chosen.append(shortened)
    return chosen


def _shortened(entry: TimelineEntry, width: int) -> TimelineEntry:
    return {**entry, "text": shorten(entry["text"], width)}


def _cost(entry: TimelineEntry) -> int:
    return count_tokens(format_entry(entry) + "\n")


def _days_notice(omitted: list[str], chosen: list[TimelineEntry]) -> str:
    days = counted(len(omitted), "day")
    if chosen and omitted[-1] < chosen[0]["date"]:
        return f"Left out: {days}, back to {omitted[0]}. Ask with until {omitted[-1]}, or raise the budget."
    return f"Left out: {days} from {omitted[0]} to {omitted[-1]}. Ask for fewer days, or raise the budget."


def _empty_notice(question: Question) -> str:
    first, last = question.days
    notice = "No dated entry"
    if question.subject:
        notice += " on that subject"
    if first > date.min:
        notice += f" from {first}"
    if last < date.max:
        notice += f" up to {last}"
    return notice + ". A search also covers undated notes."
