"""Look at a note by lines: where each starts, which block it is in, and how far an item reaches."""

import bisect
import re
from functools import cached_property

from memoryd.notes.outline import Node, Outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import count_tokens

_SPACE = r"[ \t\u3000\xa0]"
# "-", "•", a single "*", "1." or "1、".
_BULLET = r"(?:[-+•·●○◦▪■‣・－＊–—]|\*(?!\*)|\d{1,9}[.)、）．])"
# The indentation, bullet and checkbox of a line, each of them optional: "  - [x] ".
_MARKER = re.compile(rf"{_SPACE}*+(?:{_BULLET}{_SPACE}*+(?:\[[ xX/]?\]{_SPACE}*+)?)?")
# What may stand before an item's tag: a bullet, a checkbox, an emoji and the start of bold, as in "- ⚠️ **".
LEAD = re.compile(
    rf"{_MARKER.pattern}(?:[\u2600-\u2bff\ufe0f\U0001f300-\U0001faff]++{_SPACE}*+)?[*_]{{0,3}}\\?"
)
# The start of a line that is no wrapped sentence: a bullet, a tag, a number ("①", "（2）", "二、"), or a
# symbol such as an emoji or the "*" of bold.
_STARTS_NEW_ITEM = re.compile(
    rf"{_SPACE}*+(?:{_BULLET}|[\[【［] ?[PpＰｐ] ?[012０１２]"
    r"|[①-⓿]|[(（]?[\d一二三四五六七八九十]{1,3}[)）、]|[^\w\s`'\"“(（\[<$])"
)
_WRAPPED_TOKENS = 12  # a shorter line was not wrapped for its length
_NOT_LINE_END = re.compile(r"[^\n]")


def blank_out(text: str, filler: str = " ") -> str:
    """Replace every character but the line ends, so that offsets and line numbers stay the same."""
    return _NOT_LINE_END.sub(filler, text)


class Lines:
    """Finds the lines and blocks of one note by number or offset. Lines count from 0 here, and end at LF."""

    def __init__(self, text: str, outline: Outline) -> None:
        self.text = text
        self.outline = outline
        self._node_starts = [node.start for node in outline.nodes]

    @cached_property
    def _starts(self) -> list[int]:
        line_ends = (match.end() for match in re.finditer("\n", self.text))
        return [0, *(end for end in line_ends if end < len(self.text))]

    @cached_property
    def _section_ends(self) -> dict[int, int]:
        return {heading.start: end for heading, end in self.outline.sections(len(self.text))}

    def __len__(self) -> int:
        return len(self._starts)

    def number_at(self, offset: int) -> int:
        """Return the number of the line that holds `offset`."""
        return bisect.bisect_right(self._starts, offset) - 1

    def span(self, number: int) -> tuple[int, int]:
        """Return the offsets of a line's start and end. The line end is a part of the line."""
        if number + 1 < len(self):
            return self._starts[number], self._starts[number + 1]
        return self._starts[number], len(self.text)

    def line(self, number: int) -> str:
        start, end = self.span(number)
        return self.text[start:end]

    def node_at(self, offset: int) -> Node | None:
        """Return the last block that starts at or before `offset`, or None if that block has ended there."""
        index = bisect.bisect_right(self._node_starts, offset) - 1
        if index < 0:
            return None
        node = self.outline.nodes[index]
        if offset >= node.end:
            return None
        return node

    def nodes_between(self, start: int, end: int) -> list[Node]:
        """Return the blocks that start at or after `start`, and before `end`."""
        first = bisect.bisect_left(self._node_starts, start)
        last = bisect.bisect_left(self._node_starts, end)
        return self.outline.nodes[first:last]

    def section_end(self, heading: Node) -> int:
        return self._section_ends[heading.start]

    def without_code(self) -> str:
        """Return the text, at its full length, with the characters of code blocks blanked."""
        pieces = []
        copied_to = 0
        for node in self.outline.nodes:
            if node.kind == "code" and node.start >= copied_to:
                pieces.append(self.text[copied_to : node.start])
                pieces.append(blank_out(self.text[node.start : node.end]))
                copied_to = node.end
        return "".join(pieces) + self.text[copied_to:]

    def content_start(self, number: int) -> int:
        """Return the offset after a line's bullet and checkbox."""
        start, end = self.span(number)
        if marker := _MARKER.match(self.text, start, end):
            return marker.end()
        return start

    def starts_item(self, number: int) -> bool:
        """Return whether a line begins a block, or has a bullet that Markdown doesn't know, such as `•`."""
        start, end = self.span(number)
        if self.outline.has_entries:
            return bool(self.nodes_between(start, end))
        return bool(self.nodes_between(start, end) or self.text[start : self.content_start(number)].strip())

    def item_end(self, number: int) -> int:
        """Return the offset where the item on a line ends.

        The item includes its children and its continuation lines, but not the blank lines after them.
        """
        if self.outline.has_entries and (entry := self.node_at(self.span(number)[0])):
            return entry.end
        item = self._list_item_on(number)
        indent = self._indent(number)
        last = number
        raw_block_end = 0  # a code or HTML block in the item belongs to it whole
        for following in range(number + 1, len(self)):
            start, end = self.span(following)
            if not self.text[start:end].strip():
                continue
            if start >= raw_block_end:
                new_blocks = self.nodes_between(start, end)
                is_indented = self._indent(following) > indent
                if start == self.outline.unclosed_fence:
                    break
                if new_blocks:
                    if not is_indented or not self._is_child(new_blocks[0], following, item, indent):
                        break
                    raw_ends = [node.end for node in new_blocks if node.kind in ("code", "html")]
                    raw_block_end = max(raw_ends, default=0)
                elif not is_indented:
                    after_blank_line = last != following - 1
                    if after_blank_line or not self._continues(following, in_list=item is not None):
                        break
            last = following
        return self.span(last)[1]

    def _is_child(self, block: Node, number: int, item: Node | None, item_indent: int) -> bool:
        """Return whether a block on the indented line `number` belongs to the item above it."""
        if block.opens_section:
            return False
        if item is None or block.depth > item.depth:
            return True
        # Two spaces under `1.` make no child in Markdown, though they do to the writer.
        return self._indent(number) >= item_indent + 2

    def _continues(self, number: int, in_list: bool) -> bool:
        """Return whether an unindented line continues the one above. People also write one item a line."""
        line = self.line(number)
        if _STARTS_NEW_ITEM.match(line):
            return False
        if in_list or line.lstrip()[:1].islower():
            return True
        above = self.line(number - 1).rstrip()
        return count_tokens(without_tags(above)) >= _WRAPPED_TOKENS and above[-1] not in ".!?。！？"

    def parent(self, number: int) -> int | None:
        """Return the line of the list item that the item on this line is nested in."""
        item = self._list_item_on(number)
        if item is None or not item.depth:
            return None
        return self.number_at(self._parent_starts[item])

    def _list_item_on(self, number: int) -> Node | None:
        """Return the first list item that starts on a line."""
        for node in self.nodes_between(*self.span(number)):
            if node.kind == "item":
                return node
        return None

    @cached_property
    def _parent_starts(self) -> dict[Node, int]:
        """Map each nested list item to the start of the item around it."""
        parent_starts = {}
        latest_at_depth = {}
        for node in self.outline.nodes:
            if node.kind == "item":
                latest_at_depth[node.depth] = node.start
                parent_starts[node] = latest_at_depth.get(node.depth - 1, 0)
        return parent_starts

    def _indent(self, number: int) -> int:
        line = self.line(number)
        indentation = line.removesuffix(line.lstrip())
        return len(indentation.expandtabs(4))
