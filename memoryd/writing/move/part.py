"""Decide which lines a move takes, what they are called, and which headings give them their context."""

import re
from dataclasses import dataclass

from memoryd.api.errors import MemorydError
from memoryd.journal.open_note import OpenNote
from memoryd.notes.blocks import whole_blocks, without_blank_end
from memoryd.notes.links import links_to_labels
from memoryd.notes.move_anchors import ELLIPSIS
from memoryd.notes.note import note_date
from memoryd.notes.outline import Node
from memoryd.notes.tags import find_tags, priority_of_heading, without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.text.dates import find_date
from memoryd.text.terms import count_tokens

_BULLET = re.compile(r" {0,3}(?:[-*+]|\d{1,9}[.)])[ \t]")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]++(?:[-'’.][^\W_\u3400-\u9fff]++)*+")
_CLAUSE_END = re.compile(r"[:：。，；（(]|[.,;] | [-–—] ")
_LABEL_TOKENS = 8
_LABEL_SOURCE_CHARS = 2000
_DEEPEST_LEVEL = 6


@dataclass(frozen=True)
class MovedPart:
    """A section, or whole blocks of one section, without the blank lines that follow."""

    note: OpenNote
    start: int
    end: int
    heading: Node | None  # None for blocks
    above: list[Node]  # the headings of the sections around it, outermost first

    @property
    def text(self) -> str:
        return self.note.text[self.start : self.end]

    @property
    def title(self) -> str:
        """Return the heading without its tags. Blocks are named by their first words."""
        if self.heading:
            return " ".join(without_tags(self.heading.title).split()) or ELLIPSIS
        lines = self.note.lines
        opening = self.note.text[lines.content_start(lines.number_at(self.start)) : self.end]
        plain = without_tags(links_to_labels(mask_secrets(opening[:_LABEL_SOURCE_CHARS])))
        return _first_words(plain) + ELLIPSIS

    @property
    def lead(self) -> str:
        """Return what starts the anchor's line: the marks of the heading, a bullet, or nothing."""
        if self.heading:
            return "#" * self.heading.level + " "
        if bullet := _BULLET.match(self.text):
            return bullet[0]
        node = self.note.lines.node_at(self.start)
        if node and node.kind == "paragraph":
            return ""
        return "- "

    def context(self) -> list[tuple[int, str]]:
        """Return the level and title of each heading to copy, so the text keeps its subject, date and tags.

        The note's title is left out unless it has a date or a priority. A dated note gives its day.
        """
        headings = [(node.level, node.title) for node in self.above]
        if headings and self.is_title(self.above[0]) and not _has_date_or_priority(headings[0][1]):
            del headings[0]
        day = note_date(self.note.path, self.note.outline.frontmatter)
        levels = [level for level, _ in headings]
        if self.heading:
            levels.append(self.heading.level)
        if day and 1 not in levels:
            headings.insert(0, (1, day.isoformat()))
        return headings

    def added_heading(self) -> str:
        """Return the heading that blocks get in the topic file, without a line end."""
        level = max((node.level for node in self.above), default=1) + 1
        return f"{'#' * min(level, _DEEPEST_LEVEL)} {self.title}"

    def is_title(self, heading: Node) -> bool:
        """Tell whether a heading is the title of the whole note."""
        top_level = [node for node in self.note.outline.nodes if node.opens_section and node.level == 1]
        return top_level == [heading]


def take_part(note: OpenNote, start: int, end: int) -> MovedPart:
    """Return the part between two offsets. Raise if they cut a section or a block in two."""
    end = without_blank_end(note.text, start, end)
    if note.has_entries:
        if len(note.lines.nodes_between(start, end)) > 1:
            raise MemorydError(f"Those lines hold several entries of {note.path}. Move one at a time.")
        return MovedPart(note, start, end, None, [])
    sections = list(note.outline.sections(len(note.text)))
    around = [(node, section_end) for node, section_end in sections if node.start < start < section_end]
    above = [node for node, _ in around]
    inside = [(node, section_end) for node, section_end in sections if start <= node.start < end]
    if inside:
        heading, section_end = inside[0]
        if heading.start != start or without_blank_end(note.text, start, section_end) != end:
            line = note.lines.number_at(heading.start) + 1
            raise MemorydError(
                f"Those lines are not one whole section. Move one at a time, as in {note.path}:{line}."
            )
        return MovedPart(note, start, end, heading, above)

    body_start = max((node.end for node in above), default=note.outline.frontmatter.end)
    body_end = min((node.start for node, _ in sections if node.start >= end), default=len(note.text))
    touched = [
        block
        for block in whole_blocks(note.lines, body_start, body_end)
        if block[0] < end and start < block[1]
    ]
    if not touched:
        raise MemorydError(f"{note.path} has no text at those lines. Look with `memoryd get`.")
    if (touched[0][0], touched[-1][1]) != (start, end):
        first = note.lines.number_at(touched[0][0]) + 1
        last = note.lines.number_at(touched[-1][1] - 1) + 1
        raise MemorydError(
            "Those lines are only a part of a list item, a table or another block. "
            f"Move all of it: {note.path}:{first}-{last}."
        )
    return MovedPart(note, start, end, None, above)


def _has_date_or_priority(title: str) -> bool:
    return bool(find_date(title)) or any(find_tags(title)) or priority_of_heading(title) is not None


def _first_words(text: str) -> str:
    """Return the first few words of the first clause, without markup."""
    words = ""
    previous_end = 0
    for word in _WORD.finditer(text):
        gap = text[previous_end : word.start()]
        if words and ("\n" in gap or _CLAUSE_END.search(gap)):
            break
        if words and gap:
            words += " "
        if words and count_tokens(words + word[0]) > _LABEL_TOKENS:
            break
        words += word[0][:40]
        previous_end = word.end()
    return words.strip() or "More"
