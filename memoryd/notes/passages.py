"""Cut a note into passages, and passages into blocks.

A block (a list item, a table row, a few sentences) is what a search ranks. A passage is a run of
blocks from one section, and is what the index holds. Passages tile the note: joined, they are its text.
"""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from memoryd.notes.formats.jsonl import read_records
from memoryd.notes.items import Item, expiry_changes
from memoryd.notes.outline import Outline
from memoryd.text.dates import find_date

BLOCK_CHARS = 300
_MAX_JOINED = 12
PASSAGE_CHARS = 1200

# It starts with one class, which lets the engine skip through prose.
SENTENCE_END = re.compile(r"[。！？.!?\n](?:(?<=[。！？])[”’」』）)]*\s*|(?<=[.!?])[\"')\]]*\s+|(?<=\n)\s*)")
# Where to cut a long block, best first.
_BREAKS = [SENTENCE_END, *map(re.compile, (r"[；，、]|[;,]\s", r"\s", r"[^\w\\]"))]


class Passage(NamedTuple):
    text: str
    line: int  # of its first character, from 1
    ends: Sequence[int]  # of its blocks, as offsets into `text`
    section: int  # passages of one section share it; frontmatter is -1
    headings: Sequence[str] = ()  # outermost first
    opens: Sequence[str] = ()  # the headings that stand in this passage
    day: date | None = None  # from a dated heading or record
    expires: date | None = None
    first: bool = True  # of its section
    last: bool = True


class Section(NamedTuple):
    start: int
    headings: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()
    day: date | None = None


def markdown_passages(text: str, outline: Outline, items: list[Item], year: int | None) -> list[Passage]:
    body = outline.frontmatter.end
    sections = [Section(body)]
    trail: list[tuple[int, str, date | None]] = []
    cuts = {body}
    headings_end = body
    for node in outline.nodes:
        bare = headings_end >= 0 and not text[headings_end : node.start].strip()
        if node.opens_section:
            trail = [entry for entry in trail if entry[0] < node.level]
            inherited = trail[-1][2] if trail else None
            day = find_date(node.title, inherited.year if inherited else year) or inherited
            trail.append((node.level, node.title, day))
            # A heading with nothing under it joins the next, so no passage is a heading alone.
            before = sections.pop() if bare and len(sections[-1].opens) < _MAX_JOINED else Section(node.start)
            sections.append(
                Section(before.start, tuple(t for _, t, _ in trail), (*before.opens, node.title), day)
            )
        if not bare:
            cuts.add(node.start)
        headings_end = node.end if node.opens_section else -1
    return list(_pack(text, sections, cuts, items))


def jsonl_passages(text: str, items: list[Item]) -> list[Passage]:
    """Each record is a section: its neighbours are no context for it."""
    sections = [
        Section(
            record.start if n else 0, day=find_date(record.field("date", "created", "ts", "timestamp") or "")
        )
        for n, record in enumerate(read_records(text))
    ]
    return list(_pack(text, sections, set(), items))


def _pack(text: str, sections: list[Section], cuts: set[int], items: list[Item]) -> Iterator[Passage]:
    if not text.strip():
        return
    section_starts = [section.start for section in sections]
    change_starts, expiries = expiry_changes(items, text)
    walls = sorted({0, len(text), *section_starts, *change_starts})
    cut_list = sorted(cuts)
    line = 1
    for start, end in itertools.pairwise(walls):
        number = bisect.bisect_right(section_starts, start) - 1
        section = sections[number] if number >= 0 else Section(0)
        section_end = section_starts[number + 1] if number + 1 < len(sections) else len(text)
        expires = expiries[bisect.bisect_right(change_starts, start) - 1]
        inner = cut_list[bisect.bisect_right(cut_list, start) : bisect.bisect_left(cut_list, end)]
        ends = [e for a, b in itertools.pairwise([start, *inner, end]) for e in _block_ends(text, a, b)]
        first = 0
        while first < len(ends):
            # Equal shares, so that a section doesn't end in a scrap.
            share = (end - start) // -(-(end - start) // PASSAGE_CHARS)
            last = min(bisect.bisect_left(ends, start + share, first), len(ends) - 1)
            piece = text[start : ends[last]]
            opens = section.opens if start == section.start else ()
            blocks = [e - start for e in ends[first : last + 1]]
            edges = start == section.start, ends[last] == section_end
            yield Passage(piece, line, blocks, number, section.headings, opens, section.day, expires, *edges)
            line += piece.count("\n")
            start, first = ends[last], last + 1


def _block_ends(text: str, start: int, end: int) -> Iterator[int]:
    while end - start > BLOCK_CHARS:
        low, high = start + BLOCK_CHARS // 4, min(start + BLOCK_CHARS, end - BLOCK_CHARS // 8)
        breaks = (list(pattern.finditer(text, low, high)) for pattern in _BREAKS)
        start = next((found[-1].end() for found in breaks if found), high)
        yield start
    yield end
