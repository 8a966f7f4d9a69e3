"""Read a note as a tree of parts. Sections hold items and paragraphs, and items hold their nested items."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from memoryd.notes.lines import Lines
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import without_tags
from memoryd.text.line_ends import split_lines

_BODY_DEPTH = 7  # the depth of a part that is no heading and stands in no list item


@dataclass(eq=False)
class Part:
    """A heading, a list item, a paragraph, a table row, a code block or a JSON line. The root has no text."""

    kind: str
    text: str = ""  # its own lines, without its children and the blank lines around it
    depth: int = 0  # a heading's level; more than 6 for all else
    blank_before: str = ""
    children: list["Part"] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Return the text by which the same part is recognised in another version."""
        return self.text.rstrip()

    @property
    def wording(self) -> str:
        """Return the text without its tags, and with single spaces."""
        return " ".join(without_tags(self.text).split())

    def walk(self) -> Iterator["Part"]:
        """Yield this part and all the parts below it, in the note's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def keys(self) -> list[str]:
        """Return the key of this part, and then the keys of all the parts below it."""
        return [part.key for part in self.walk()]


def read_tree(text: str, jsonl: bool = False) -> Part:
    """Return the root of a note's tree. `text` must have LF line ends."""
    starts = _record_starts(text) if jsonl else _block_starts(text)
    root = Part("root")
    open_parts = [root]
    blank_before = ""
    for start, end in itertools.pairwise(sorted({0, *starts, len(text)})):
        lines = split_lines(text[start:end])
        own_count = len(lines)
        while own_count and lines[own_count - 1].isspace():
            own_count -= 1
        if own_count:
            kind, depth = starts.get(start, ("frontmatter", _BODY_DEPTH))
            own_text = "".join(lines[:own_count]).removesuffix("\n") + "\n"
            part = Part(kind, own_text, depth, blank_before)
            while open_parts[-1].depth >= depth:
                open_parts.pop()
            open_parts[-1].children.append(part)
            open_parts.append(part)
        blank_before = "".join(lines[own_count:])
    return root


def _record_starts(text: str) -> dict[int, tuple[str, int]]:
    offsets = itertools.accumulate(map(len, split_lines(text)), initial=0)
    return dict.fromkeys(offsets, ("record", _BODY_DEPTH))


def _block_starts(text: str) -> dict[int, tuple[str, int]]:
    """Map the offset where each part starts to its kind and depth."""
    lines = Lines(text, read_outline(text))
    starts: dict[int, tuple[str, int]] = {}
    for node in lines.outline.nodes:
        number = lines.number_at(node.start)
        if node.opens_section:
            starts[node.start] = ("heading", node.level)
        elif node.kind == "item" and not node.quoted:
            starts.setdefault(node.start, ("item", _BODY_DEPTH + node.depth))
        elif node.quoted and not node.depth:
            continues_quote = number > 0 and lines.line(number - 1).lstrip().startswith(">")
            if not continues_quote:  # a whole quote is one part
                starts.setdefault(node.start, ("quote", _BODY_DEPTH))
        elif not node.depth:
            starts[node.start] = (node.kind, _BODY_DEPTH)
            if node.kind == "paragraph":
                # People also write one item a line, with no bullets.
                start = lines.item_end(number)
                while start < node.end:
                    starts[start] = ("line", _BODY_DEPTH)
                    start = lines.item_end(lines.number_at(start))
    return starts
