"""A note by lines: where each starts, which block it is in, and how far an item reaches."""

import bisect
import re
from functools import cached_property

from memoryd.notes.outline import Node, Outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import count_tokens

_SPACE = r"[ \t\u3000\xa0]"
_BULLET = r"(?:[-+•·●○◦▪■‣・－＊–—]|\*(?!\*)|\d{1,9}[.)、）．])"
_MARKER = re.compile(rf"{_SPACE}*+(?:{_BULLET}{_SPACE}*+(?:\[[ xX/]?\]{_SPACE}*+)?)?")
# What may stand before an item's tag: a bullet, a checkbox, an emoji, the start of bold.
LEAD = re.compile(
    rf"{_MARKER.pattern}(?:[\u2600-\u2bff\ufe0f\U0001f300-\U0001faff]++{_SPACE}*+)?[*_]{{0,3}}\\?"
)
# A line that starts with one of these is no wrapped sentence: a bullet, an emoji, bold, a tag, a number.
_OWN_START = re.compile(
    rf"{_SPACE}*+(?:{_BULLET}|[\[【［] ?[PpＰｐ] ?[012０１２]"
    r"|[①-⓿]|[(（]?[\d一二三四五六七八九十]{1,3}[)）、]|[^\w\s`'\"“(（\[<$])"
)
_WRAPPED_TOKENS = 12


class Lines:
    """Lines count from 0 here, and end at LF."""

    def __init__(self, text: str, outline: Outline) -> None:
        self.text = text
        self.outline = outline
        self._node_starts = [node.start for node in outline.nodes]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text) if match.end() < len(self.text))]

    @cached_property
    def _section_ends(self) -> dict[int, int]:
        return {heading.start: end for heading, end in self.outline.sections(len(self.text))}

    def __len__(self) -> int:
        return len(self._starts)

    def number_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset) - 1

    def span(self, number: int) -> tuple[int, int]:
        return self._starts[number], self._starts[number + 1] if number + 1 < len(self) else len(self.text)

    def line(self, number: int) -> str:
        return self.text[slice(*self.span(number))]

    def node_at(self, offset: int) -> Node | None:
        """The block that started last, at or before `offset`, while `offset` is still in it or its item."""
        n = bisect.bisect_right(self._node_starts, offset) - 1
        if n < 0:
            return None
        node = self.outline.nodes[n]
        return node if offset < node.end else None

    def nodes_between(self, start: int, end: int) -> list[Node]:
        first, last = (bisect.bisect_left(self._node_starts, offset) for offset in (start, end))
        return self.outline.nodes[first:last]

    def section_end(self, heading: Node) -> int:
        return self._section_ends[heading.start]

    def without_code(self) -> str:
        """The text, at its full length, with the characters of code blocks blanked."""
        pieces, place = [], 0
        for node in self.outline.nodes:
            if node.kind == "code" and node.start >= place:
                pieces += [
                    self.text[place : node.start],
                    re.sub(r"[^\n]", " ", self.text[node.start : node.end]),
                ]
                place = node.end
        return "".join(pieces) + self.text[place:]

    def content_start(self, number: int) -> int:
        """The offset after a line's bullet and checkbox."""
        start, end = self.span(number)
        marker = _MARKER.match(self.text, start, end)
        return marker.end() if marker else start

    def starts_item(self, number: int) -> bool:
        """Whether the line begins a block, or has a bullet that Markdown doesn't know, such as `•`."""
        start, end = self.span(number)
        return bool(self.nodes_between(start, end) or self.text[start : self.content_start(number)].strip())

    def item_end(self, number: int) -> int:
        """The end of the item on a line, with its children and continuation lines but no blank line after."""
        own = next((n for n in self.nodes_between(*self.span(number)) if n.kind == "item"), None)
        indent, last, block_end = self._indent(number), number, 0
        for following in range(number + 1, len(self)):
            start, end = self.span(following)
            if not self.text[start:end].strip():
                continue
            begun = self.nodes_between(start, end)
            if start >= block_end:
                # Two spaces under `1.` make no child in Markdown, though they do to the writer.
                sibling = (
                    own and begun and begun[0].depth <= own.depth and self._indent(following) < indent + 2
                )
                if sibling or (begun and begun[0].opens_section) or start == self.outline.unclosed_fence:
                    break
                lazy = last == following - 1 and not begun and self._continues(following, in_list=bool(own))
                if self._indent(following) <= indent and not lazy:
                    break
                block_end = max((n.end for n in begun if n.kind in ("code", "html")), default=0)
            last = following
        return self.span(last)[1]

    def _continues(self, number: int, in_list: bool) -> bool:
        """Whether an unindented line goes on from the one above. People also write one note a line."""
        line, above = self.line(number), self.line(number - 1).rstrip()
        wrapped = count_tokens(without_tags(above)) >= _WRAPPED_TOKENS and above[-1] not in ".!?。！？"
        return not _OWN_START.match(line) and (in_list or wrapped or line.lstrip()[:1].islower())

    def parent(self, number: int) -> int | None:
        """The line of the list item that this one is nested in."""
        own = next((n for n in self.nodes_between(*self.span(number)) if n.kind == "item"), None)
        return self.number_at(self._parents[own]) if own and own.depth else None

    @cached_property
    def _parents(self) -> dict[Node, int]:
        """For each nested list item, the start of the one around it."""
        parents, latest = {}, {}
        for node in self.outline.nodes:
            if node.kind == "item":
                latest[node.depth] = node.start
                parents[node] = latest.get(node.depth - 1, 0)
        return parents

    def _indent(self, number: int) -> int:
        line = self.line(number)
        return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
