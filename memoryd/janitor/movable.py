"""Cut a core file into the largest pieces that hold nothing that must stay."""

import bisect
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.janitor.standing import is_label, is_standing_block, is_standing_heading
from memoryd.journal.open_note import OpenNote
from memoryd.notes.anchors import find_anchors
from memoryd.notes.blocks import whole_blocks, without_blank_end
from memoryd.notes.move_anchors import move_anchors
from memoryd.notes.outline import Node
from memoryd.text.line_ends import split_lines
from memoryd.text.terms import count_tokens, name_key

_MIN_KEY_CHARS = 4  # a shorter line repeats by chance
_SHORT_SECTION_TOKENS = 200  # in such a section, the lines around a rule explain it, and stay with it


class Movable(NamedTuple):
    """A section, or a run of blocks if `heading` is None. `within` is the nearest heading above it."""

    start: int
    end: int
    heading: Node | None
    within: Node | None


class CoreFile:
    """Knows which blocks of a core file must stay: P0, rules, identity, preferences and anchors."""

    def __init__(self, note: OpenNote) -> None:
        self.note = note
        self._sections = list(note.outline.sections(len(note.text)))
        self._heading_starts = [heading.start for heading, _ in self._sections]
        self._first_seen: dict[str, int] = {}
        for number, line in enumerate(split_lines(note.text), 1):
            self._first_seen.setdefault(name_key(line), number)
        self._title = None
        if self._sections and self._sections[0][0].level == 1:
            self._title = self._sections[0][0]
        self._moved = [anchor.start for anchor in move_anchors(note.lines)]
        staying = [*self._anchor_offsets(), *self._permanent_offsets(), *self._standing_offsets()]
        self._staying = sorted([*self._moved, *staying, *self._label_offsets(set(staying))])

    def pieces(self) -> Iterator[Movable]:
        """Yield the pieces from the top down. None lies within another."""
        yield from self._runs(None)
        covered = 0
        open_sections: list[tuple[Node, int]] = []
        for heading, end in self._sections:
            open_sections = [section for section in open_sections if section[1] > heading.start]
            within = next((node for node, _ in reversed(open_sections)), None)
            open_sections.append((heading, end))
            if heading.start < covered:
                continue
            if heading == self._title or self._stays(heading.start, end):
                yield from self._runs(heading)
            else:
                covered = end
                yield Movable(
                    heading.start, without_blank_end(self.note.text, heading.start, end), heading, within
                )

    def subsections(self, piece: Movable) -> Iterator[Movable]:
        """Yield the sections directly within a piece."""
        covered = piece.start + 1
        for heading, end in self._sections:
            if covered <= heading.start < piece.end:
                covered = end
                end = without_blank_end(self.note.text, heading.start, end)
                yield Movable(heading.start, end, heading, piece.heading)

    def repeated_lines(self, start: int, end: int) -> tuple[float, int]:
        """Return the share of a span that repeats earlier lines, and the number of the first of those."""
        line = self.note.lines.number_at(start) + 1
        keys = [
            key for key in map(name_key, split_lines(self.note.text[start:end])) if len(key) >= _MIN_KEY_CHARS
        ]
        repeated = [key for key in keys if self._first_seen.get(key, line) < line]
        if not repeated:
            return 0, 0
        return sum(map(len, repeated)) / sum(map(len, keys)), self._first_seen[repeated[0]]

    def _blocks(self, heading: Node | None) -> Iterator[tuple[int, int]]:
        """Yield the blocks directly under a heading, or those before the first heading."""
        start = self.note.outline.frontmatter.end
        if heading:
            start = heading.end
        following = bisect.bisect_left(self._heading_starts, start)
        end = next(iter(self._heading_starts[following : following + 1]), len(self.note.text))
        return whole_blocks(self.note.lines, start, end)

    def _runs(self, heading: Node | None) -> Iterator[Movable]:
        for stays, group in itertools.groupby(self._blocks(heading), key=lambda block: self._stays(*block)):
            if stays:
                continue
            run = list(group)
            if self.note.has_entries:  # entries are moved one at a time
                yield from (Movable(start, end, None, None) for start, end in run)
            else:
                yield Movable(run[0][0], run[-1][1], None, heading)

    def _stays(self, start: int, end: int) -> bool:
        return bisect.bisect_left(self._staying, start) < bisect.bisect_left(self._staying, end)

    def _anchor_offsets(self) -> Iterator[int]:
        """Yield the offset of each anchor of another form. It works only in the core file."""
        lines = self.note.lines
        for _, target, offset in find_anchors(lines):
            line = lines.line(lines.number_at(offset))
            # A link in a sentence is an anchor too, but that alone is no reason to keep the sentence.
            is_link = "](" in line or "[[" in line
            is_pointer = not is_link or "→" in line.partition("[")[0] or line.startswith("|")
            if is_pointer and target and target.partition("#")[0].endswith(".md"):
                yield offset

    def _permanent_offsets(self) -> Iterator[int]:
        """Yield the offset of each P0 item, and of each block in one."""
        for item in self.note.items:
            if item.tag.priority == 0:
                yield item.start
                yield from (node.start for node in self.note.lines.nodes_between(item.start, item.end))

    def _standing_offsets(self) -> Iterator[int]:
        """Yield the offset of each block of rules, identity or preferences, unless it stands above too."""
        text = self.note.text
        standing_until = 0
        for heading, section_end in [(None, 0), *self._sections]:
            if heading and heading != self._title and is_standing_heading(heading.title):
                standing_until = max(standing_until, section_end)
            blocks = [block for block in self._blocks(heading) if self.repeated_lines(*block)[0] < 1]
            standing = []
            labels = self._labels(heading)
            for start, end in blocks:
                _, label = labels.get(start, (0, ""))
                if start < standing_until or is_standing_heading(label) or is_standing_block(text[start:end]):
                    standing.append(start)
            if standing and self._is_short(blocks[0][0], blocks[-1][1]):
                standing = [start for start, _ in blocks]
            yield from standing

    def _is_short(self, start: int, end: int) -> bool:
        """Tell whether a section's text is short, and not just because the rest of it was moved."""
        was_split = any(start <= offset < end for offset in self._moved)
        return not was_split and count_tokens(self.note.text[start:end]) <= _SHORT_SECTION_TOKENS

    def _label_offsets(self, staying: set[int]) -> Iterator[int]:
        """Yield the offset of the label above each block that stays, or the block would lose its subject."""
        for heading, _ in [(None, 0), *self._sections]:
            for start, (label_start, _label) in self._labels(heading).items():
                if start in staying:
                    yield label_start

    def _labels(self, heading: Node | None) -> dict[int, tuple[int, str]]:
        """Return the offset and the text of the label, such as "**Billing**", of each block that has one.

        A label reaches to the first blank line after the block that follows it.
        """
        text = self.note.text
        labels = {}
        label = None
        previous = (0, 0)
        for start, end in self._blocks(heading):
            first_line = text[start:end].partition("\n")[0]
            if is_label(first_line):
                label = (start, first_line)
            elif start > previous[1] and not is_label(text[slice(*previous)]):
                label = None
            if label:
                labels[start] = label
            previous = (start, end)
        return labels
