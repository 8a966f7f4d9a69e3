"""A note as a tree of parts: sections hold items and paragraphs, and items hold the items nested in them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from memoryd.notes.lines import Lines
from memoryd.notes.merging.late_edits import split_lines
from memoryd.notes.outline import read_outline

_BODY = 7  # the depth of a part that is no heading and stands in no list item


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
        return self.text.rstrip()

    def walk(self) -> Iterator["Part"]:
        """This part and all below it, in the note's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def keys(self) -> list[str]:
        return [part.key for part in self.walk()]


def read_tree(text: str, jsonl: bool = False) -> Part:
    """`text` has LF line ends."""
    starts = _record_starts(text) if jsonl else _block_starts(text)
    root = Part("root")
    open_parts = [root]
    blank = ""
    for start, end in itertools.pairwise(sorted({0, *starts, len(text)})):
        lines = split_lines(text[start:end])
        own = list(itertools.dropwhile(str.isspace, reversed(lines)))[::-1]
        if own:
            kind, depth = starts.get(start, ("frontmatter", _BODY))
            part = Part(kind, "".join(own).removesuffix("\n") + "\n", depth, blank)
            while open_parts[-1].depth >= depth:
                open_parts.pop()
            open_parts[-1].children.append(part)
            open_parts.append(part)
        blank = "".join(lines[len(own) :])
    return root


def _record_starts(text: str) -> dict[int, tuple[str, int]]:
    offsets = itertools.accumulate(map(len, split_lines(text)), initial=0)
    return dict.fromkeys(offsets, ("record", _BODY))


def _block_starts(text: str) -> dict[int, tuple[str, int]]:
    """The kind and depth of the part that starts at each offset."""
    lines = Lines(text, read_outline(text))
    starts: dict[int, tuple[str, int]] = {}
    for node in lines.outline.nodes:
        number = lines.number_at(node.start)
        if node.opens_section:
            starts[node.start] = "heading", node.level
        elif node.kind == "item" and not node.quoted:
            starts.setdefault(node.start, ("item", _BODY + node.depth))
        elif node.quoted and not node.depth:
            if not number or not lines.line(number - 1).lstrip().startswith(">"):  # a quote is one part
                starts.setdefault(node.start, ("quote", _BODY))
        elif not node.depth:
            start = node.start
            starts[start] = node.kind, _BODY
            # People also write one item a line, with no bullets.
            while node.kind == "paragraph" and (start := lines.item_end(lines.number_at(start))) < node.end:
                starts[start] = "line", _BODY
    return starts
