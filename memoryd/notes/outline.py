"""Read a note's block structure with a CommonMark parser, as offsets into its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyromark

from memoryd.notes.formats.entries import entry_spans, is_separator, separators_between_text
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
# The fields of a Node, with offsets in bytes. A plain tuple is far cheaper to make.
_RawNode = tuple[Kind, int, int, int, bool, int, str]
_OPTIONS = pyromark.Options.ENABLE_TABLES
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_MAX_HEADING_CHARS = 200


class Node(NamedTuple):
    """One Markdown block. `start` is the start of its first line. A list item includes its children."""

    kind: Kind
    start: int
    end: int
    depth: int = 0  # the number of list items around it
    quoted: bool = False
    level: int = 0  # of a heading
    title: str = ""  # a heading's text, without markup

    @property
    def opens_section(self) -> bool:
        """Say whether this is a heading outside any list or quote."""
        return self.kind == "heading" and not self.depth and not self.quoted


@dataclass(frozen=True)
class Outline:
    """A note's frontmatter, and its blocks in order."""

    frontmatter: Frontmatter
    nodes: list[Node]
    unclosed_fence: int | None = None
    """The offset of a code fence that never closes. `nodes` goes on as if that fence weren't there."""
    has_entries: bool = False
    """Whether `§` lines divide the note. Then each entry is one paragraph, and each separator is a rule."""

    def sections(self, text_end: int) -> Iterator[tuple[Node, int]]:
        """Pair each heading with the offset where its section ends. A section includes its subsections."""
        headings = [node for node in self.nodes if node.opens_section]
        ends = [text_end] * len(headings)
        open_sections: list[int] = []
        for index, heading in enumerate(headings):
            while open_sections and headings[open_sections[-1]].level >= heading.level:
                ends[open_sections.pop()] = heading.start
            open_sections.append(index)
        return zip(headings, ends, strict=True)


def read_outline(text: str, has_entries: bool = False) -> Outline:
    """Parse a note into its frontmatter and blocks. `has_entries` says that it is known to hold entries."""
    outline = _markdown_outline(text)
    if not has_entries and not _shows_entries(text, outline):
        return outline
    nodes = []
    for start, end in entry_spans(text, outline.frontmatter.end):
        kind: Kind = "paragraph"
        if is_separator(text[start:end]):
            kind = "rule"
        nodes.append(Node(kind, start, end))
    return Outline(outline.frontmatter, nodes, has_entries=True)


def _shows_entries(text: str, outline: Outline) -> bool:
    """Tell whether a note has a separator of entries. One in a code block is only an example."""
    separators = separators_between_text(text)
    if not separators:
        return False
    code = [node for node in outline.nodes if node.kind == "code"]
    return any(all(not node.start <= offset < node.end for node in code) for offset in separators)


def _markdown_outline(text: str) -> Outline:
    frontmatter = read_frontmatter(text)
    nodes = _parse(text, frontmatter.end)
    if nodes and nodes[-1].kind == "code":
        code = nodes[-1]
        fence = _FENCE.match(text, code.start)
        if fence and not _is_closed(text[code.start : code.end], fence[1]):
            # By the standard all the rest is code, but its author still meant the headings there.
            return Outline(frontmatter, nodes[:-1] + _parse(text, fence.end()), code.start)
    return Outline(frontmatter, nodes)


def _is_closed(code_block: str, fence: str) -> bool:
    """Return whether the last line of a code block closes the `fence` that opened it."""
    after_first_line = code_block.rstrip().partition("\n")[2]
    last_line = after_first_line.rpartition("\n")[2].strip()
    return last_line.startswith(fence) and len(set(last_line)) == 1


def _parse(text: str, offset: int) -> list[Node]:
    """Return the blocks from `offset` on. The loop runs for every parser event, so it calls no helpers."""
    body = text[offset:]
    if "\r" in body:
        body = re.sub("\r(?!\n)", "\n", body)
    found: list[_RawNode] = []
    depth = 0
    quotes = 0
    title_pieces: list[str] | None = None  # None outside a heading
    event: Any  # a name such as "Rule", or a dict such as {"Start": "Item"} or {"End": {"Heading": "H2"}}
    for event, span in pyromark.events_with_range(body, options=_OPTIONS, merge_text=True):
        if type(event) is str:
            if event == "Rule":
                found.append(("rule", span["start"], span["end"], depth, quotes > 0, 0, ""))
            elif title_pieces is not None:
                title_pieces.append(" ")
        elif name := event.get("Start"):
            if type(name) is not str:
                name = next(iter(name))
            if kind := _KINDS.get(name):
                found.append((kind, span["start"], span["end"], depth, quotes > 0, 0, ""))
                title_pieces = None
                if kind == "item":
                    depth += 1
                elif kind == "heading":
                    title_pieces = []
            elif name == "BlockQuote":
                quotes += 1
        elif tag := event.get("End"):
            if type(tag) is str:
                if tag == "Item":
                    depth -= 1
            elif "BlockQuote" in tag:
                quotes -= 1
            elif "Heading" in tag:
                level = int(tag["Heading"][1])
                words = "".join(title_pieces or ()).split()
                title = " ".join(words)[:_MAX_HEADING_CHARS]
                found[-1] = (*found[-1][:5], level, title)
                title_pieces = None
        elif title_pieces is not None:
            title_pieces.append(event.get("Text") or event.get("Code") or "")
    return _to_nodes(found, body.encode(), offset)


def _to_nodes(found: list[_RawNode], data: bytes, offset: int) -> list[Node]:
    """Turn the parser's offsets into character offsets, and move each start back to the start of its line.

    The parser counts the UTF-8 bytes of `data`, and starts a nested block after its indentation.
    """
    # The search includes the block's first byte: an item after a tab can start at the line end before it.
    starts = [data.rfind(b"\n", 0, block[1] + 1) + 1 for block in found]
    ends = [block[2] for block in found]
    char_at = _character_offsets(data, [*starts, *ends], offset)
    return [
        Node(kind, char_at[start], char_at[end], depth, quoted, level, title)
        for start, (kind, _, end, depth, quoted, level, title) in zip(starts, found, strict=True)
    ]


def _character_offsets(data: bytes, byte_offsets: list[int], first: int) -> range | dict[int, int]:
    """Map these offsets in UTF-8 `data` to offsets in characters, which count from `first`."""
    if data.isascii():
        return range(first, first + len(data) + 1)
    char_at = {}
    previous_byte = 0
    char = first
    for byte in sorted(set(byte_offsets)):
        char += len(data[previous_byte:byte].decode())
        previous_byte = byte
        char_at[byte] = char
    return char_at
