"""Signs that an expired item may not be all that it seems, or may take something else along."""

import bisect
import re

from memoryd.notes.lines import Lines
from memoryd.notes.tags import EXPIRY_FIELDS, Tag

# Anywhere in an item, and however it is spelled, each of these holds the item back.
_HOLDS = {
    "it holds an open checkbox": r"(?<![\w\]])\[[ /]\](?!\()|\] ?\[ \]|^[ \t]*[-*+] \[\]|☐",
    "it contains a P0": r"[\[【［(（] ?[PpＰｐ] ?[0０](?![\d.])|\*\*P0\b",
}
_OTHER_DATE = re.compile(
    rf"(?:{'|'.join(EXPIRY_FIELDS)}|due|until|deadline|截止|有效期)[^\d\n]{{0,4}}\d", re.IGNORECASE
)
_COMMENT_START = re.compile(r"^ {0,3}<!--", re.MULTILINE)
_INTRODUCES = re.compile(r"[:：][*_\s]*\Z")
_UNDERLINE = re.compile(r" {0,3}(?:-+|=+)\s*")


class Doubts:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        prose = lines.without_code()
        self._holds = {
            why: [m.start() for m in re.finditer(sign, prose, re.M)] for why, sign in _HOLDS.items()
        }
        unclosed = _COMMENT_START.finditer(prose, max(prose.rfind("-->"), 0))
        self._holds["a comment in it is never closed"] = [match.start() for match in unclosed]
        self._cramped = [(m.start(), len(m[1])) for m in re.finditer(r"^(#{2,6})[^#\s]", prose, re.M)]

    def about(self, kind: str, start: int, end: int, tag: Tag) -> str | None:
        for why, places in self._holds.items():
            if bisect.bisect_left(places, start) < bisect.bisect_left(places, end):
                return why
        if kind == "file":
            return None
        lines = self._lines
        if tag.created and _OTHER_DATE.search(lines.line(lines.number_at(tag.start))):
            return "its line names another day; write that into the tag, as expire:YYYY-MM-DD"
        return self._about_section(start, end) if kind == "section" else self._about_item(start, end)

    def _about_section(self, start: int, end: int) -> str | None:
        heading = self._lines.node_at(start)
        inside = self._cramped[bisect.bisect(self._cramped, (start,)) : bisect.bisect(self._cramped, (end,))]
        if heading and any(level <= heading.level for _, level in inside):
            return "a line in it looks like the next heading; put a space after its #"
        return None

    def _about_item(self, start: int, end: int) -> str | None:
        lines = self._lines
        first, own = lines.number_at(start), lines.node_at(start)
        following = next(iter(lines.nodes_between(end, end + 4)), None)
        if following and _INTRODUCES.search(lines.text, max(start, end - 20), end):
            bulleted = lines.text[start : lines.content_start(first)].strip()
            if following.kind in ("code", "row") or (following.kind == "item" and not bulleted):
                return "it introduces the block after it; indent that under it, or tag a heading"
        above = lines.node_at(start - 1) if first and lines.line(first - 1).strip() else None
        after_prose = own and above and above.kind == "paragraph" and not above.depth
        if after_prose and end < len(lines.text) and _UNDERLINE.fullmatch(lines.line(lines.number_at(end))):
            return "without it, the line above would become a heading"
        return None
