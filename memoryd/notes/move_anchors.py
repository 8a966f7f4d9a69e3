"""Read and write the one line that `move` leaves behind.

A section leaves its heading, as a link: `## [Deploy steps](memory/core/deploy-steps.md)`. So the anchor is
no part of the section before it, and links to the old heading still arrive. Lines without a heading leave
their first words, with an ellipsis: `- [The staging host…](memory/core/servers.md)`.
"""

import re
from typing import NamedTuple

from memoryd.notes import link_patterns as patterns
from memoryd.notes.lines import Lines
from memoryd.notes.links import Link, inline_links
from memoryd.notes.tags import without_tags
from memoryd.text.terms import name_key

ELLIPSIS = "…"

_MAX_LINE_CHARS = 1000
_LEAD = re.compile(r" {0,3}(?:(?P<heading>#{1,6})[ \t]++|(?:[-*+]|\d{1,9}[.)])[ \t]++)?(?=\[)")
_KEPT_PLACE = re.compile(r'<a id="[^"<>]*+"></a>')
_MARKUP = re.compile(r"[\\\[\]*`<]|(?<!\w)_|_(?!\w)")


class MoveAnchor(NamedTuple):
    """An anchor with the offsets of its line. `level` is that of its heading, or 0 if it is none."""

    title: str
    link: Link
    level: int
    start: int
    end: int


def title_key(title: str) -> str:
    """Return what a heading and its anchor have in common. A title of symbols alone is its own key."""
    title = without_tags(title).strip()
    return name_key(title) or title


def format_move_anchor(lead: str, title: str, destination: str, tag: str, ids: list[str]) -> str:
    """Write an anchor, without a line end. `ids` are fragments that must still lead to this line."""
    label = _MARKUP.sub(r"\\\g<0>", title)
    places = "".join(f'<a id="{name}"></a>' for name in ids)
    return f"{lead}[{label}]({destination}){places} {tag}".rstrip()


def read_move_anchor(line: str, offset: int) -> MoveAnchor | None:
    """Return the anchor that a line at `offset` is, or None if it has any other form."""
    if "](" not in line or len(line) > _MAX_LINE_CHARS:
        return None
    lead = _LEAD.match(line)
    if not lead:
        return None
    found = next(iter(inline_links(line)), None)
    if not found or not found.link or found.form != "link" or found.start != lead.end():
        return None
    if not found.link.target.lower().endswith((".md", ".markdown")):
        return None
    if without_tags(_KEPT_PLACE.sub("", line[found.end :])).strip():
        return None
    title = patterns.ESCAPED_PUNCTUATION.sub(r"\1", found.label)
    level = len(lead["heading"] or "")
    if not level and not title.endswith(ELLIPSIS):
        return None
    return MoveAnchor(title, found.link, level, offset, offset + len(line))


def move_anchors(lines: Lines) -> list[MoveAnchor]:
    """Return the anchors of a note that stand outside code, in order."""
    prose = lines.without_code()
    spans = map(lines.span, range(len(lines)))
    found = (read_move_anchor(prose[start:end], start) for start, end in spans)
    return [anchor for anchor in found if anchor]
