"""A note's block structure, from a CommonMark parser, as offsets into its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyromark

from memoryd.notes.formats.frontmatter import Frontmatter, read_frontmatter

Kind = Literal["heading", "paragraph", "item", "code", "row", "html", "rule"]

_KINDS: dict[str, Kind] = {
    "Paragraph": "paragraph",
    "Item": "item",
    "TableHead": "row",
    "TableRow": "row",
    "HtmlBlock": "html",
    "CodeBlock": "code",
    "Heading": "heading",
}
_Found = tuple[Kind, int, int, int, bool, int, str]  # a Node in bytes, and far cheaper to make
_OPTIONS = pyromark.Options.ENABLE_TABLES
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_MAX_HEADING_CHARS = 200


class Node(NamedTuple):
    """A block. `start` is the start of its first line; an item's span includes its children."""

    kind: Kind
    start: int
    end: int
    depth: int = 0  # list items around it
    quoted: bool = False
    level: int = 0  # of a heading
    title: str = ""  # a heading's text, without markup

    @property
    def opens_section(self) -> bool:
        return self.kind == "heading" and not self.depth and not self.quoted


@dataclass(frozen=True)
class Outline:
    frontmatter: Frontmatter
    nodes: list[Node]
    unclosed_fence: int | None = None
    """Where a fence opens and never closes. `nodes` reads on as if it weren't there."""

    def sections(self, text_end: int) -> Iterator[tuple[Node, int]]:
        """Each heading, with the end of its section, subsections included."""
        headings = [node for node in self.nodes if node.opens_section]
        ends = [text_end] * len(headings)
        open_ones: list[int] = []
        for n, heading in enumerate(headings):
            while open_ones and headings[open_ones[-1]].level >= heading.level:
                ends[open_ones.pop()] = heading.start
            open_ones.append(n)
        return zip(headings, ends, strict=True)


def read_outline(text: str) -> Outline:
    frontmatter = read_frontmatter(text)
    nodes = _parse(text, frontmatter.end)
    last = nodes[-1] if nodes else None
    if last and last.kind == "code" and (fence := _FENCE.match(text, last.start)):
        _, _, inside = text[last.start : last.end].rstrip().partition("\n")
        closer = inside.rpartition("\n")[2].strip()
        if not (closer.startswith(fence[1]) and len(set(closer)) == 1):
            # By the standard all the rest is code, but its author still meant the headings there.
            return Outline(frontmatter, nodes[:-1] + _parse(text, fence.end()), last.start)
    return Outline(frontmatter, nodes)


def _parse(text: str, offset: int) -> list[Node]:
    body = text[offset:]
    if "\r" in body:
        body = re.sub("\r(?!\n)", "\n", body)
    data = body.encode()
    found: list[_Found] = []
    depth = quotes = 0
    heading: list[str] | None = None
    event: Any
    for event, span in pyromark.events_with_range(body, options=_OPTIONS, merge_text=True):
        if type(event) is str:
            if event == "Rule":
                found.append(("rule", span["start"], span["end"], depth, quotes > 0, 0, ""))
            elif heading is not None:
                heading.append(" ")
        elif tag := event.get("Start"):
            name = tag if type(tag) is str else next(iter(tag))
            if kind := _KINDS.get(name):
                found.append((kind, span["start"], span["end"], depth, quotes > 0, 0, ""))
                depth += kind == "item"
                heading = [] if kind == "heading" else None
            elif name == "BlockQuote":
                quotes += 1
        elif tag := event.get("End"):
            if type(tag) is str:
                depth -= tag == "Item"
            elif "BlockQuote" in tag:
                quotes -= 1
            elif "Heading" in tag:
                title = " ".join("".join(heading or ()).split())[:_MAX_HEADING_CHARS]
                found[-1] = (*found[-1][:5], int(tag["Heading"][1]), title)
                heading = None
        elif heading is not None:
            heading.append(event.get("Text") or event.get("Code") or "")
    return _in_characters(found, data, offset)


def _in_characters(found: list[_Found], data: bytes, offset: int) -> list[Node]:
    """The parser counts UTF-8 bytes, and starts a nested block after its indentation."""
    # An item after a tab can be reported from the line end before it.
    starts = [data.rfind(b"\n", 0, block[1] + 1) + 1 for block in found]
    places = {}
    byte, char, plain = 0, offset, data.isascii()
    for place in sorted({*starts, *[block[2] for block in found]}):
        char += place - byte if plain else len(data[byte:place].decode())
        places[byte := place] = char
    return [
        Node(kind, places[start], places[end], depth, quoted, level, title)
        for start, (kind, _, end, depth, quoted, level, title) in zip(starts, found, strict=True)
    ]
