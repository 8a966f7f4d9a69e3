"""What a move will write, and the pieces that a move away and a move back share."""

from dataclasses import dataclass

from memoryd.journal.open_note import OpenNote
from memoryd.links.resolver import Resolver
from memoryd.notes.blocks import without_blank_end
from memoryd.notes.move_anchors import MoveAnchor, move_anchors, title_key
from memoryd.text.line_ends import line_end
from memoryd.writing.move.relink import OtherNotes


@dataclass(frozen=True)
class Plan:
    """The new text of each note. The moved lines stand from `start` to `end` in `target_text`."""

    target_text: str
    start: int
    end: int
    source_text: str | None  # None if nothing is left of the source
    others: OtherNotes
    anchor: str | None
    links: int
    warnings: list[str]


def anchors_for(title: str, topic: str, note: OpenNote, resolver: Resolver) -> list[MoveAnchor]:
    """Return the anchors in a note that lead to a section of this title in the topic file."""
    return [
        anchor
        for anchor in move_anchors(note.lines)
        if title_key(anchor.title) == title_key(title) and resolver.resolve(anchor.link, note.path) == [topic]
    ]


def sections_titled(title: str, note: OpenNote) -> list[tuple[int, int]]:
    """Return the span of each section with this title, without the blank lines at its end."""
    return [
        (heading.start, without_blank_end(note.text, heading.start, end))
        for heading, end in note.outline.sections(len(note.text))
        if title_key(heading.title) == title_key(title)
    ]


def as_lines_of(text: str, source: str, target: str) -> str:
    """Return text from one note with the line ends of another, and with one at its end."""
    newline = line_end(target or source)
    if newline != line_end(source):
        text = text.replace("\r\n", "\n").replace("\n", newline)
    if not text.endswith("\n"):
        text += newline
    return text


def ending_like(text: str, replaced: str) -> str:
    """Take the last line end off `text` if what it replaces had none, as at the end of some files."""
    if replaced and not replaced.endswith("\n"):
        return text.removesuffix("\n").removesuffix("\r")
    return text
