"""Write text into an open note, through the journal."""

from memoryd.api.errors import MemorydError
from memoryd.api.writing import RememberResult
from memoryd.journal.insert import inserted
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import ArchiveCopy
from memoryd.notes.items import read_items
from memoryd.text.line_ends import split_lines
from memoryd.workspace.files import UnreadableNoteError, text_of
from memoryd.workspace.workspace import Workspace


def add(
    workspace: Workspace,
    journal: Journal,
    note: OpenNote,
    text: str,
    place: int | None = None,
    must_expire: bool = False,
) -> int:
    """Put `text` into the note at the offset `place`, or at its end. Return the text's first line.

    With `must_expire`, it is an error if the text would not expire there.
    """
    if place is None:
        place = len(note.text)
    whole, start = inserted(note, text, place)
    if must_expire:
        # A new heading may come first, so the text's last line is the one to ask about.
        last_line = whole.count("\n", 0, start) + text.rstrip().count("\n")
        require_expiry(note, whole, last_line + 1)
    lines_by_others = write(workspace, journal, note, whole)
    return lines_by_others + whole.count("\n", 0, start) + 1


def add_section(
    workspace: Workspace, journal: Journal, note: OpenNote, heading: str, body: str, must_expire: bool = False
) -> int:
    """Add a heading and a body at the end of the note. Return the body's first line."""
    heading_line = add(workspace, journal, note, f"{heading}\n\n{body}", must_expire=must_expire)
    return heading_line + 2


def write(workspace: Workspace, journal: Journal, note: OpenNote, text: str, *copies: ArchiveCopy) -> int:
    """Make `text` the note's whole text. If the note only grows at its end, the new part is appended.

    Return the number of lines that other writers have added meanwhile, before an appended part.
    """
    rewrite = note.rewritten(text, copies)
    assert rewrite.after is not None
    if not _reads_as_text(rewrite.after):
        raise MemorydError(
            f"{note.path} was left alone: with this text it would no longer be read as a text file. "
            "Take the control characters out of the text, or start it with other words."
        )
    # Hermes replaces its files whole, so an append could go to a file that is no longer there.
    may_append = not copies and not note.has_entries
    if rewrite.before is None or not may_append or not rewrite.after.startswith(rewrite.before):
        journal.apply(workspace, rewrite)
        return 0
    tail = rewrite.after[len(rewrite.before) :]
    added_by_others = journal.append(workspace, note.path, rewrite.before, tail)
    return added_by_others.count(b"\n")


def require_expiry(note: OpenNote, text: str, line: int) -> None:
    """Raise unless what stands on a line would expire, if `text` were the note's whole text."""
    reason = "the janitor does not read that note (see janitor.paths)"
    if note.policy:
        offset = sum(map(len, split_lines(text)[: line - 1]))
        around = [
            item for item in read_items(note.path, text, note.policy) if item.start <= offset < item.end
        ]
        if any(item.expires for item in around):
            return
        reason = next((item.kept for item in reversed(around) if item.kept), "a tag does not count there")
    raise MemorydError(
        f"Nothing was written, because the text would never expire in {note.path}: {reason}. "
        "Change that, or leave out `until`."
    )


def result(path: str, line: int, text: str, written: bool) -> RememberResult:
    """Return the result which says that `text` starts at `line` of the note."""
    return {
        "path": path,
        "line": line,
        "endLine": line + text.rstrip().count("\n"),
        "written": written,
        "changedPaths": [path],
        "warnings": [],
    }


def _reads_as_text(data: bytes) -> bool:
    try:
        return not text_of(data).doubt
    except UnreadableNoteError:
        return False
