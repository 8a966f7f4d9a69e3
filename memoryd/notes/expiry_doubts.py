"""Find reasons to keep an expired item: it may still be needed, or removing it may damage other text."""

import bisect
import re

from memoryd.notes.lines import Lines
from memoryd.notes.tags import EXPIRY_FIELDS, Tag

# Each of these keeps an item, wherever it stands in the item and however it is spelled.
_KEEP_MARKS = {
    # "- [ ] a", "- [/] a", "[P1][ ] a", "- [] a" or "☐ a"
    "it holds an open checkbox": r"(?<![\w\]])\[[ /]\](?!\()|\] ?\[ \]|^[ \t]*[-*+] \[\]|☐",
    # "[P0]", "【P0 永久】", "(p0)" or "**P0**"
    "it contains a P0": r"[\[【［(（] ?[PpＰｐ] ?[0０](?![\d.])|\*\*P0\b",
}
# A word for a deadline before a number: "due: 2027-06-01" or "截止6月1日".
_OTHER_DATE = re.compile(
    rf"(?:{'|'.join(EXPIRY_FIELDS)}|due|until|deadline|截止|有效期)[^\d\n]{{0,4}}\d", re.IGNORECASE
)
_COMMENT_START = re.compile(r"^ {0,3}<!--", re.MULTILINE)
_HEADING_WITHOUT_SPACE = re.compile(r"^(#{2,6})[^#\s]", re.MULTILINE)  # "##Title"
_ENDS_IN_COLON = re.compile(r"[:：][*_\s]*\Z")
_UNDERLINE = re.compile(r" {0,3}(?:-+|=+)\s*")


class Doubts:
    """Scans a note once, and can then say for each of its items why it should not be archived."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        prose = lines.without_code()
        self._offsets_by_reason: dict[str, list[int]] = {}
        for reason, pattern in _KEEP_MARKS.items():
            marks = re.finditer(pattern, prose, re.MULTILINE)
            self._offsets_by_reason[reason] = [mark.start() for mark in marks]
        last_comment_end = max(prose.rfind("-->"), 0)
        unclosed = _COMMENT_START.finditer(prose, last_comment_end)
        self._offsets_by_reason["a comment in it is never closed"] = [match.start() for match in unclosed]
        # The offset and the level of each line that was probably meant as a heading.
        self._broken_headings = [
            (match.start(), len(match[1])) for match in _HEADING_WITHOUT_SPACE.finditer(prose)
        ]

    def about(self, kind: str, start: int, end: int, tag: Tag) -> str | None:
        """Return the reason to keep the item from `start` to `end`, or None if it may be archived."""
        for reason, offsets in self._offsets_by_reason.items():
            if bisect.bisect_left(offsets, start) < bisect.bisect_left(offsets, end):
                return reason
        if kind == "file":
            return None
        tag_line = self._lines.line(self._lines.number_at(tag.start))
        if tag.created and _OTHER_DATE.search(tag_line):
            return "its line names another day; write that into the tag, as expire:YYYY-MM-DD"
        if kind == "section":
            if self._runs_past_broken_heading(start, end):
                return "a line in it looks like the next heading; put a space after its #"
        elif self._introduces_next_block(start, end):
            return "it introduces the block after it; indent that under it, or tag a heading"
        elif self._separates_paragraph_from_underline(start, end):
            return "without it, the line above would become a heading"
        return None

    def _runs_past_broken_heading(self, start: int, end: int) -> bool:
        """Return whether a section holds a line such as `##Next`, which would end it if it had a space."""
        heading = self._lines.node_at(start)
        if heading is None:
            return False
        first = bisect.bisect(self._broken_headings, (start,))
        last = bisect.bisect(self._broken_headings, (end,))
        return any(level <= heading.level for _, level in self._broken_headings[first:last])

    def _introduces_next_block(self, start: int, end: int) -> bool:
        """Return whether an item ends in a colon, and code, a table or a new list follows it."""
        lines = self._lines
        following = lines.nodes_between(end, end + 4)
        if not following or not _ENDS_IN_COLON.search(lines.text, max(start, end - 20), end):
            return False
        if following[0].kind == "item":
            bullet = lines.text[start : lines.content_start(lines.number_at(start))].strip()
            return not bullet
        return following[0].kind in ("code", "row")

    def _separates_paragraph_from_underline(self, start: int, end: int) -> bool:
        """Return whether an item has a paragraph right above it, and `---` or `===` right below it."""
        lines = self._lines
        number = lines.number_at(start)
        if number == 0 or end >= len(lines.text):
            return False
        if lines.node_at(start) is None or not lines.line(number - 1).strip():
            return False
        above = lines.node_at(start - 1)
        if above is None or above.kind != "paragraph" or above.depth:
            return False
        return bool(_UNDERLINE.fullmatch(lines.line(lines.number_at(end))))
