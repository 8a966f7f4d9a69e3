"""Suggest what to take out of a core file. Every conversation reads that file, so each token counts."""

import os
import shlex
from collections.abc import Container, Iterator
from datetime import date
from typing import Literal

from memoryd.api.janitor import JanitorRequest
from memoryd.api.move import Suggestion, Suggestions
from memoryd.janitor.movable import CoreFile, Movable
from memoryd.janitor.standing import holds_lesson, passes_with_its_date
from memoryd.journal.open_note import OpenNote
from memoryd.links.incoming import IncomingLinks
from memoryd.links.places import Places
from memoryd.notes.sections import section_address
from memoryd.notes.tags import find_tags, without_tags
from memoryd.system.paths import CORE_FILES
from memoryd.text.dates import find_date
from memoryd.text.line_ends import split_lines
from memoryd.text.periods import read_day
from memoryd.text.terms import count_tokens
from memoryd.workspace.workspace import Workspace

_OVERSIZED_TOKENS = 500
_MIN_TOKENS = 10
_INTRODUCTION_TOKENS = 100
_REPEATED_SHARE = 0.7
_ANCHOR_TOKENS = 6  # what an anchor costs besides its title and its file's name
_NAME_TOKENS = 6  # the usual name of a topic file, if the title is long
_LABEL_TOKENS = 8  # the title of an anchor for lines without a heading


def suggest(request: JanitorRequest, workspace: Workspace, today: date) -> Suggestions:
    """List what is old, repeated or oversized, and what else must go for a core file to fit its budget.

    The last section comes first, so that running the commands in order moves no line that a later one names.
    """
    if request.today:
        today = read_day("today", request.today)
    incoming = IncomingLinks(workspace)
    suggestions: list[Suggestion] = []
    for source in core_files(workspace):
        suggestions += suggestions_for(source, workspace, today, incoming)
    return {"today": today.isoformat(), "suggestions": suggestions}


def core_files(workspace: Workspace) -> list[OpenNote]:
    """Open the core files. Of several paths that lead to one file, only the first counts."""
    by_file: dict[tuple[int, int], OpenNote] = {}
    for path in CORE_FILES:
        if source := OpenNote.if_readable(workspace, path):
            found = os.stat(workspace.file(path))
            by_file.setdefault((found.st_dev, found.st_ino), source)
    return list(by_file.values())


def size_of(source: OpenNote) -> int:
    """Return a note's tokens, as `check` counts them."""
    return count_tokens(source.decoded.plain)


def suggestions_for(
    source: OpenNote, workspace: Workspace, today: date, incoming: IncomingLinks, refused: Container[str] = ()
) -> list[Suggestion]:
    """Return one core file's suggestions from the bottom up, but none whose text is in `refused`."""
    judge = _Judge(CoreFile(source), today, workspace.config.janitor.p1_days, incoming)
    chosen: dict[Movable, dict[str, str]] = {}
    others: list[Movable] = []
    for piece in judge.core.pieces():
        if judge.text(piece) not in refused:
            if reasons := judge.reasons(piece):
                chosen[piece] = reasons
            else:
                others.append(piece)

    budget = workspace.config.check.core_tokens
    excess = size_of(source) - budget - sum(map(judge.saving, chosen))
    for piece in sorted(others, key=judge.worth):
        if excess > 0 and judge.saving(piece) >= _MIN_TOKENS and not judge.is_introduction(piece):
            chosen[piece] = {"over-budget": f"the file has over {budget:,} tokens"}
            excess -= judge.saving(piece)
        else:
            chosen.update(found for found in judge.inside(piece) if judge.text(found[0]) not in refused)
    return [
        judge.suggestion(piece, chosen[piece]) for piece in sorted(chosen, key=lambda piece: -piece.start)
    ]


class _Judge:
    """Weighs the movable pieces of one core file."""

    def __init__(self, core: CoreFile, today: date, max_age_days: int, incoming: IncomingLinks) -> None:
        self.core = core
        self._note = core.note
        self._today = today
        self._max_age_days = max_age_days
        self._incoming = incoming

    def text(self, piece: Movable) -> str:
        return self._note.text[piece.start : piece.end]

    def saving(self, piece: Movable) -> int:
        """Estimate the tokens that moving a piece saves, with its anchor paid for."""
        title_tokens = _LABEL_TOKENS
        if piece.heading:
            title_tokens = count_tokens(piece.heading.title)
        anchor_tokens = _ANCHOR_TOKENS + title_tokens + min(title_tokens, _NAME_TOKENS)
        return count_tokens(self.text(piece)) - anchor_tokens

    def worth(self, piece: Movable) -> tuple[bool, bool, bool, int]:
        """Return a sort key that puts first what a conversation needs least: dated, large, and no lesson."""
        text = self.text(piece)
        is_lesson = holds_lesson(text.partition("\n")[0])
        return any(find_tags(text)), is_lesson, self._newest_day(piece) is None, -self.saving(piece)

    def is_introduction(self, piece: Movable) -> bool:
        """Tell whether a piece is short and opens the file. Such text usually says who is who."""
        before = self._note.text[self._note.outline.frontmatter.end : piece.start]
        return count_tokens(before + self.text(piece)) <= _INTRODUCTION_TOKENS

    def reasons(self, piece: Movable) -> dict[str, str]:
        """Return the reasons, by their kind, to take a piece out however small the file is."""
        text = self.text(piece)
        reasons: dict[str, str] = {}
        if count_tokens(text) < _MIN_TOKENS:
            return reasons
        if piece.heading:
            day = self._newest_day(piece)
            if day and (self._today - day).days > self._max_age_days:
                reasons["old"] = f"its newest date is {day}"
            share, line = self.core.repeated_lines(piece.heading.end, piece.end)
            if share >= _REPEATED_SHARE:
                reasons["repeated"] = f"most of it stands above, from line {line}"
        if count_tokens(text) > _OVERSIZED_TOKENS and not any(self.core.subsections(piece)):
            reasons["oversized"] = f"over {_OVERSIZED_TOKENS} tokens"
        return reasons

    def inside(self, piece: Movable) -> Iterator[tuple[Movable, dict[str, str]]]:
        """Yield the subsections of a piece that have reasons of their own to go."""
        for subsection in self.core.subsections(piece):
            if reasons := self.reasons(subsection):
                yield subsection, reasons
            else:
                yield from self.inside(subsection)

    def suggestion(self, piece: Movable, reasons: dict[str, str]) -> Suggestion:
        note = self._note
        line = note.lines.number_at(piece.start) + 1
        end_line = note.lines.number_at(piece.end - 1) + 1
        address = f"{note.path}:{line}-{end_line}"
        if piece.heading:
            address = section_address(note.path, note.lines, piece.heading)
        action: Literal["move", "expire"] = "move"
        if "old" in reasons and self._is_over(piece):
            action = "expire"
        title = ""
        if heading := piece.heading or piece.within:
            title = heading.title
        return {
            "source": note.path,
            "line": line,
            "endLine": end_line,
            "heading": title,
            "tokens": count_tokens(self.text(piece)),
            "kinds": list(reasons),
            "reason": "; ".join(f"{kind}: {reason}" for kind, reason in reasons.items()),
            "action": action,
            "address": address,
            "command": f"memoryd {action} {shlex.quote(address)}",
        }

    def _newest_day(self, piece: Movable) -> date | None:
        """Return the newest date of a piece that is about a time, or else None.

        It is about a time if its heading has a date, or if it has no subsections and at least half of its
        lines have one.
        """
        lines = [line for line in split_lines(self.text(piece)) if line.strip()]
        days = list(filter(None, (find_date(without_tags(line)) for line in lines)))
        is_mostly_dated = 2 * len(days) >= len(lines) - 1 and not any(self.core.subsections(piece))
        has_dated_heading = piece.heading and find_date(without_tags(piece.heading.title))
        if not is_mostly_dated and not has_dated_heading:
            return None
        return max(days, default=None)

    def _is_over(self, piece: Movable) -> bool:
        """Tell whether an old section is safe to archive: a past plan or status, that nothing refers to."""
        heading = piece.heading
        text = self.text(piece)
        if not heading or not find_date(heading.title) or not passes_with_its_date(heading.title, text):
            return False
        note = self._note
        if any(find_tags(text)) or "]:" in text or "#" not in section_address(note.path, note.lines, heading):
            return False
        places = Places(note.text, note.outline)
        for other in self._incoming.notes_linking_to(note.path):
            for written in self._incoming.links_to(note.path, other):
                place = places.find(written.link.heading)
                if place and piece.start <= place.offset < piece.end:
                    return False
        return True
