"""A note as the pieces that can be quoted alone: items with their children, paragraphs, code, rows."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.items import Item, has_expired
from memoryd.notes.lines import Lines
from memoryd.notes.merging.late_edits import split_lines
from memoryd.notes.outline import Node
from memoryd.text.terms import count_tokens

_WHOLE_TOKENS = 300  # a larger block would seldom fit a share of a budget
_LABEL_CHARS = 80
_MAX_PARENTS = 10
_BREAK = re.compile(r"[.!?。！？；][ \t\r]*\n(?=.)|\n(?=[•·]|[^:：\n]{1,24}(?:: |：))")
_BLANK = (
    r"\[[^\[\]\d]*\]|<[^<>/]*>|\{\{?[\w ]*\}\}?|[(（][^()（）\d]*[)）]"
    r"|none(?: yet)?|n/a|tbd|todo|empty|暂无|无|待填写?"
)
# A label, a blank to fill in, or both; or a template's advice, which is set off from the rest.
_UNFILLED = re.compile(
    r"(?:[-+*>#\s]|\d+[.)])*+(?:\[ \])?(?:[^:：]{1,24}[:：])?[-*_\s]*+"
    rf"(?:{_BLANK})?[*_.…。\s]*"
    r"|\s*(?:>|[*_](?=\S))"
    r"(?>.*?(?:this file|compaction|template|keep it|fill in|本文件|此文件|压缩|模板|填写)).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Piece:
    text: str  # empty for a heading with nothing under it
    first: int  # lines, from 1
    last: int
    heading: str = ""  # a line that says where it stands: `### Billing › Cause`
    titles: tuple[str, ...] = ()  # of every heading above it
    permanent: bool = False  # it is, or holds, a P0
    section: int = 0  # the line of the nearest heading


def read_pieces(lines: Lines, items: list[Item], today: date) -> list[Piece]:
    """In order, without frontmatter, comments, rules, and what has expired by `today`."""
    text = lines.text
    gone = {n for item in items if has_expired(item.expires, today) for n in _numbers(lines, item)}
    permanent = {n for item in items if item.tag.priority == 0 for n in _numbers(lines, item)}
    tops = {node.start: node for node in reversed(lines.outline.nodes) if not node.depth}
    # Each line of one paragraph may be a tagged item.
    loose = (
        i.start for i in items if (at := lines.node_at(i.start)) and at.kind == "paragraph" and not at.depth
    )
    inner = {start: parents for node in tops.values() for start, parents in _inner_starts(lines, node, ())}
    starts = sorted({*tops, *loose, *inner, len(text)})
    outermost = [node for node in tops.values() if node.opens_section and node.level == 1]
    title = outermost[0] if len(outermost) == 1 else None
    pieces = []
    trail: list[Node] = []
    for start, end in itertools.pairwise(starts):
        node, first = tops.get(start), lines.number_at(start)
        kept = {n: line for n, line in enumerate(split_lines(text[start:end]), first) if n not in gone}
        if node and node.opens_section:
            trail = [*(step for step in trail if step.level < node.level), node]
            body, wanted = "", node != title and end == lines.section_end(node) and first in kept
        else:
            body = "".join(kept.values()).rstrip()
            body = body if node and node.kind == "code" else replace_comments(body, lambda _: "").rstrip()
            wanted = bool(body.strip()) and not (node and node.kind == "rule")
        if wanted:
            shown = [step.title for step in trail if step != title or len(trail) == 1]
            place = " › ".join([*shown, *inner.get(start, ())])
            pieces.append(
                Piece(
                    body,
                    first + 1,
                    max(n for n, line in kept.items() if line.strip()) + 1,
                    f"{'#' * trail[-1].level} {place}" if trail else place,
                    tuple(step.title for step in trail),
                    not permanent.isdisjoint(kept),
                    lines.number_at(trail[-1].start) + 1 if trail else 0,
                )
            )
    return pieces


def _inner_starts(
    lines: Lines, node: Node, parents: tuple[str, ...]
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Where a large block may be cut, with the items above each place: at a child, sentence or label."""
    if node.kind not in ("item", "paragraph") or node.quoted or len(parents) > _MAX_PARENTS:
        return
    if count_tokens(lines.text[node.start : node.end]) <= _WHOLE_TOKENS:
        return
    if node.kind == "paragraph":
        yield from ((match.end(), ()) for match in _BREAK.finditer(lines.text, node.start, node.end))
        return
    number = lines.number_at(node.start)
    label = lines.text[lines.content_start(number) : lines.span(number)[1]].strip()
    # Whole or not at all: half of a secret would escape its mask.
    parents = (*parents, label if len(label) <= _LABEL_CHARS else "…")
    for child in lines.nodes_between(node.start + 1, node.end):
        if child.kind == "item" and child.depth == node.depth + 1:
            yield child.start, parents
            yield from _inner_starts(lines, child, parents)


def _numbers(lines: Lines, item: Item) -> range:
    return range(lines.number_at(item.start), lines.number_at(item.end - 1) + 1)


def is_unfilled(pieces: list[Piece]) -> bool:
    """Whether a note is still its template. In doubt it isn't: a template costs little, a lost task much."""
    said = [line for piece in pieces for line in piece.text.split("\n")]
    said += [p.titles[-1] for p in pieces if p.heading.startswith("##") and re.search("[:：]", p.titles[-1])]
    return all(_UNFILLED.fullmatch(line) or not re.search(r"\w", line) for line in said)
