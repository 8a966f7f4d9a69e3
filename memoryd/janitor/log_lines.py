"""Keep a log's line numbers true while other items name them.

An item that replaces a log's line names that line by its number. If text above the line simply left the log,
the mark would name another line, and a search would take the wrong one for outdated.
"""

from functools import cached_property

from memoryd.janitor.targets import Targets, Tier, tier_of
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.replaces import read_marks
from memoryd.text.line_ends import line_end
from memoryd.workspace.patterns import to_nfc
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace


class LogLines:
    """Says what must stay behind when text leaves one note."""

    def __init__(self, workspace: Workspace, note: OpenNote) -> None:
        self._workspace = workspace
        self._note = note

    def filler(self, start: int, end: int) -> str:
        """Return a blank line for each line of the span, if a mark names a line in or below the span."""
        note = self._note
        if self._last_named_line <= note.lines.number_at(start):
            return ""
        return line_end(note.text) * note.text.count("\n", start, end)

    @cached_property
    def _last_named_line(self) -> int:
        """The highest line of the note that any mark names, counted from 1, or 0 if there is none."""
        workspace = self._workspace
        if tier_of(workspace, self._note.path) != Tier.LOGS:
            return 0
        path = to_nfc(self._note.path)
        last = 0
        for matcher in Targets(workspace, Team(workspace)).matchers():
            for mark in read_marks(matcher.note.text):
                if to_nfc(mark.old_path) == path:
                    last = max(last, mark.old_line)
        return last
