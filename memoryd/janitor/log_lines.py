"""Keep a log's line numbers true while other items name them.

An item that replaces a log's line names that line by its number. If text above the line simply left the log,
the mark would name another line, and a search would take the wrong one for outdated.
"""

from memoryd.janitor.targets import Tier, tier_of
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.replaces import read_marks
from memoryd.text.line_ends import line_end
from memoryd.workspace.patterns import to_nfc
from memoryd.workspace.workspace import Workspace


class LogLines:
    """Says what must stay behind when text leaves a log.

    It reads the whole memory for the first such log. After that it reads only invalidated notes.
    A mark that has been removed since still counts, which only leaves a needless blank line.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._has_scanned = False
        self._unread: set[str] = set()
        self._last_named_line: dict[str, int] = {}  # by the path of the log, counted from 1

    def invalidate(self, path: str) -> None:
        """Have this note read again, because a write may add a mark to it."""
        self._unread.add(path)

    def filler(self, note: OpenNote, start: int, end: int) -> str:
        """Return a blank line for each line of the span, if a mark names a line in or below the span."""
        if tier_of(self._workspace, note.path) != Tier.LOGS:
            return ""
        self._read_marks()
        if self._last_named_line.get(to_nfc(note.path), 0) <= note.lines.number_at(start):
            return ""
        return line_end(note.text) * note.text.count("\n", start, end)

    def _read_marks(self) -> None:
        """Read the marks of the notes that have not been read yet, or have changed since."""
        workspace = self._workspace
        if not self._has_scanned:
            self._unread.update(workspace.scope.scan().files)
            self._has_scanned = True
        last = self._last_named_line
        for path in self._unread:
            if tier_of(workspace, path) is None:
                continue
            if note := OpenNote.if_readable(workspace, path):
                for mark in read_marks(note.text):
                    log = to_nfc(mark.old_path)
                    last[log] = max(last.get(log, 0), mark.old_line)
        self._unread.clear()
