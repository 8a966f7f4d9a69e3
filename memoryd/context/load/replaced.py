"""Keep out of a `load` the log lines that were replaced, and the marks that say so."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import span_around_line
from memoryd.notes.formats.replaces import read_marks, without_marks
from memoryd.notes.pieces import Piece


def replaced_lines(notes: Iterable[OpenNote]) -> set[tuple[str, int]]:
    """Return the path and the line, counted from 1, of each item that a mark in these notes names."""
    return {(mark.old_path, mark.old_line) for note in notes for mark in read_marks(note.text)}


def unmarked(text: str) -> str:
    """Return a text without its marks, and without the space before each."""
    lines = []
    for line in text.split("\n"):
        bare = without_marks(line)
        if bare != line:
            bare = bare.rstrip()
        lines.append(bare)
    return "\n".join(lines)


def without_replaced(
    pieces: list[Piece], log: OpenNote, replaced: Collection[tuple[str, int]]
) -> Iterator[Piece]:
    """Yield the pieces of a log without the replaced items. One may be a child, or a line of a paragraph."""
    gone: set[int] = set()
    for path, line in replaced:
        if path == log.path and 0 < line <= len(log.lines) and log.lines.line(line - 1).strip():
            start, end = span_around_line(log, line - 1)
            gone.update(range(log.lines.number_at(start) + 1, log.lines.number_at(end - 1) + 2))
    for piece in pieces:
        if gone.isdisjoint(range(piece.first, piece.last + 1)):
            yield piece
            continue
        lines = piece.text.split("\n")
        if len(lines) != piece.last - piece.first + 1:
            continue  # A comment or an expired child was cut out, so its lines can't be told apart.
        kept = [line for number, line in enumerate(lines, piece.first) if number not in gone]
        if text := "\n".join(kept).rstrip():
            yield replace(piece, text=text)
