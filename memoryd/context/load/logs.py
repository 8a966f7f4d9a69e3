"""Find a user's latest logs, and divide a log into entries."""

import itertools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from memoryd.context.load.parts import LIST_ITEM, Part, find_leads
from memoryd.notes.formats.frontmatter import Frontmatter
from memoryd.notes.note import note_date
from memoryd.notes.outline import Node
from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

CLOCK_TIME = re.compile(r"(?<![\d:])\d\d?:\d\d(?!\d)")
_TIME_PREFIX_CHARS = 12  # "- **[09:30]" starts an entry, and a time in mid-sentence does not.
_WHOLE_TOKENS = 150


def logs_by_day(workspace: Workspace, team: Team, today: date) -> list[tuple[date, list[str]]]:
    """Return the paths of this user's logs for each day up to today. The latest day comes first."""
    folders = [team.log_folder]
    if not team.member:
        names = {*os.listdir(workspace.root)} - {team.log_folder}
        folders += [name for name in names if workspace.areas.of(f"{name}/x.md").role == "log"]
    paths_by_day = defaultdict(list)
    for folder in folders:
        for path in workspace.scope.scan(folder).files:
            is_log = workspace.areas.of(path).role == "log" or posixpath.dirname(path) == team.log_folder
            if not is_log or team.owner(path) != team.member:
                continue
            day = note_date(path, Frontmatter())
            if day and day <= today:
                paths_by_day[day].append(path)
    return [(day, sorted(paths_by_day[day], reverse=True)) for day in sorted(paths_by_day, reverse=True)]


def age_in_words(day: date, today: date) -> str:
    days = (today - day).days
    if days == 0:
        return "today"
    if days == 1:
        return "yesterday"
    return f"{days} days ago"


def log_part(path: str, label: str, pieces: list[Piece], headings: dict[int, Node]) -> Part:
    """Return a log's part. `headings` has its headings by their lines.

    The newest entry is shown first, but the inside of an entry keeps its order.
    """
    leads = find_leads(pieces)
    entries = _without_repeats(list(_entries(pieces, headings))[::-1])
    for entry in entries:
        for run in _short_runs(entry):
            leads.update({later: earlier for earlier, later in itertools.pairwise(run)})
    wanted = [piece for entry in entries for piece in reversed(entry)]
    shown = [piece for entry in entries for piece in entry]
    return Part("log", path, f"{label}, newest first", 1, wanted, leads, shown, unbroken=True)


def _entries(pieces: list[Piece], headings: dict[int, Node]) -> Iterator[list[Piece]]:
    """Yield the entries in the order of the file."""
    entry_lines = _entry_lines(headings)
    for line, group in itertools.groupby(pieces, key=lambda piece: entry_lines.get(piece.section, 0)):
        if line and headings[line].level > 1:
            yield list(group)
        else:
            yield from _entries_without_headings(list(group))


def _entry_lines(headings: dict[int, Node]) -> dict[int, int]:
    """Map the line of each heading to that of the heading that opens its entry.

    An entry opens at a heading with a time, or else at the outermost heading below the title.
    """
    entry_lines: dict[int, int] = {}
    enclosing: list[int] = []
    for line, heading in headings.items():
        enclosing = [outer for outer in enclosing if headings[outer].level < heading.level]
        entry_lines[line] = line
        if enclosing and not _is_new_entry(heading, headings[entry_lines[enclosing[-1]]]):
            entry_lines[line] = entry_lines[enclosing[-1]]
        enclosing.append(line)
    return entry_lines


def _is_new_entry(heading: Node, outer: Node) -> bool:
    """Whether a heading opens an entry of its own, and is not a part of the one that `outer` opens."""
    if CLOCK_TIME.search(outer.title):
        return False
    return outer.level == 1 or bool(CLOCK_TIME.search(heading.title))


def _entries_without_headings(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Divide the text under a log's title. A plain list has an entry in each item, and prose at each time."""
    is_list = all(LIST_ITEM.match(piece.text) for piece in pieces)
    entry: list[Piece] = []
    for piece in pieces:
        if entry and (is_list or CLOCK_TIME.search(piece.text[:_TIME_PREFIX_CHARS])):
            yield entry
            entry = []
        entry.append(piece)
    yield entry


def _without_repeats(entries: list[list[Piece]]) -> list[list[Piece]]:
    """Keep only the first of the entries that differ in nothing but their times, as status checks do."""
    first_by_text: dict[str, list[Piece]] = {}
    for entry in entries:
        text = "\n".join(f"{CLOCK_TIME.sub('', piece.heading)}\n{piece.text}" for piece in entry)
        first_by_text.setdefault(text, entry)
    return list(first_by_text.values())


def _short_runs(entry: list[Piece]) -> Iterator[list[Piece]]:
    """Yield what is shown whole or not at all: a short entry, or else each short section of a long one."""
    runs = [entry]
    if not _is_short(entry):
        runs = [list(group) for _, group in itertools.groupby(entry, key=lambda piece: piece.section)]
    return filter(_is_short, runs)


def _is_short(pieces: list[Piece]) -> bool:
    return sum(count_tokens(piece.text) for piece in pieces) <= _WHOLE_TOKENS
