"""Write text into an open note, through the journal."""

from memoryd.api.errors import MemorydError
from memoryd.journal.insert import inserted
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import ArchiveCopy
from memoryd.workspace.files import UnreadableNoteError, text_of
from memoryd.workspace.workspace import Workspace


def add(workspace: Workspace, journal: Journal, note: OpenNote, text: str, place: int | None = None) -> int:
    """Put `text` into the note at the offset `place`, or at its end. Return the text's first line."""
    if place is None:
        place = len(note.text)
    whole, start = inserted(note, text, place)
    lines_by_others = write(workspace, journal, note, whole)
    return lines_by_others + whole.count("\n", 0, start) + 1


def add_section(workspace: Workspace, journal: Journal, note: OpenNote, heading: str, body: str) -> int:
    """Add a heading and a body at the end of the note. Return the body's first line."""
    heading_line = add(workspace, journal, note, f"{heading}\n\n{body}")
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
    if rewrite.before is None or copies or not rewrite.after.startswith(rewrite.before):
        journal.apply(workspace, rewrite)
        return 0
    tail = rewrite.after[len(rewrite.before) :]
    added_by_others = journal.append(workspace, note.path, rewrite.before, tail)
    return added_by_others.count(b"\n")


def _reads_as_text(data: bytes) -> bool:
    try:
        return not text_of(data).doubt
    except UnreadableNoteError:
        return False
