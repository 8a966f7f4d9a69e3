"""Cut a note into passages, and passages into blocks.

A block (a list item, a table row, a few sentences) is what a search ranks. A passage is a run of
blocks from one section, and is what the index holds. Joined together, the passages are the note's text,
except for encoded data and the separators in a file of entries.
"""

import bisect
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from memoryd.notes.formats.blobs import blob_spans
from memoryd.notes.formats.entries import is_separator
from memoryd.notes.formats.jsonl import read_records
from memoryd.notes.items import Item, expiry_changes
from memoryd.notes.outline import Outline
from memoryd.text.dates import find_date

BLOCK_CHARS = 300
PASSAGE_CHARS = 1200
_MAX_JOINED_HEADINGS = 12

# The end of a sentence or line, with the closing quotes and spaces after it: "。」", '." ' or "\n".
# The pattern starts with one character class, which lets the engine skip through prose.
SENTENCE_END = re.compile(r"[。！？.!?\n](?:(?<=[。！？])[”’」』）)]*\s*|(?<=[.!?])[\"')\]]*\s+|(?<=\n)\s*)")
# Where to cut a long block, best first: after a sentence, a clause, a space, or any punctuation.
_BREAKS = [SENTENCE_END, *map(re.compile, (r"[；，、]|[;,]\s", r"\s", r"[^\w\\]"))]


class Passage(NamedTuple):
    """The part of a note that the index holds as one document."""

    text: str
    line: int  # of its first character, from 1
    ends: Sequence[int]  # of its blocks, as offsets into `text`
    section: int  # passages of one section share it; frontmatter is -1
    headings: Sequence[str] = ()  # outermost first
    opens: Sequence[str] = ()  # the headings that stand in this passage
    day: date | None = None  # from a dated heading or record
    expires: date | None = None
    first: bool = True  # whether it starts its section
    last: bool = True  # whether it ends its section


class Section(NamedTuple):
    """Where a section starts, and the fields that it hands on to its passages."""

    start: int
    headings: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()
    day: date | None = None


def markdown_passages(text: str, outline: Outline, items: list[Item], year: int | None) -> list[Passage]:
    """Cut a Markdown note into passages. `year` completes a date such as "June 10" in a heading."""
    if outline.has_entries:
        return _entry_passages(text, outline, items)
    body_start = outline.frontmatter.end
    sections = [Section(body_start)]
    trail: list[tuple[int, str, date | None]] = []  # the level, title and day of each open heading
    block_starts = {body_start}
    heading_end: int | None = body_start  # None if the previous block was no heading
    for node in outline.nodes:
        follows_heading = heading_end is not None and not text[heading_end : node.start].strip()
        if not follows_heading:
            block_starts.add(node.start)
        if not node.opens_section:
            heading_end = None
            continue
        heading_end = node.end
        while trail and trail[-1][0] >= node.level:
            trail.pop()
        if trail and (outer_day := trail[-1][2]):
            day: date | None = find_date(node.title, outer_day.year) or outer_day
        else:
            day = find_date(node.title, year)
        trail.append((node.level, node.title, day))
        start = node.start
        opens: tuple[str, ...] = (node.title,)
        # A heading with nothing under it joins the next, so no passage is a heading alone.
        if follows_heading and len(sections[-1].opens) < _MAX_JOINED_HEADINGS:
            empty_section = sections.pop()
            start = empty_section.start
            opens = empty_section.opens + opens
        headings = tuple(title for _, title, _ in trail)
        sections.append(Section(start, headings, opens, day))
    return list(_passages(text, sections, sorted(block_starts), items))


def _entry_passages(text: str, outline: Outline, items: list[Item]) -> list[Passage]:
    """Cut a file of entries into passages. Each entry is a section, so a snippet never shows two."""
    sections = [Section(node.start) for node in outline.nodes]
    passages = _passages(text, sections, [], items)
    return [passage for passage in passages if not is_separator(passage.text.strip())]


def jsonl_passages(text: str, items: list[Item]) -> list[Passage]:
    """Cut a JSON Lines note into passages. Each record is a section, as its neighbours are no context."""
    sections = []
    for record in read_records(text):
        day = find_date(record.field("date", "created", "ts", "timestamp") or "")
        sections.append(Section(record.start, day=day))
    if sections:
        sections[0] = sections[0]._replace(start=0)  # it takes any blank lines above it
    return list(_passages(text, sections, [], items))


def _passages(
    text: str, sections: list[Section], block_starts: list[int], items: list[Item]
) -> Iterator[Passage]:
    """Group blocks into passages. A passage never crosses the start of a section or a change of expiry."""
    if not text.strip():
        return
    blobs = blob_spans(text)
    blob_starts = {start for start, _ in blobs}
    if blobs:
        sections = _split_at_blobs(sections, blobs)
    section_starts = [section.start for section in sections]
    section_ends = [*section_starts[1:], len(text)]
    expiry_starts, expiries = expiry_changes(items, text)
    boundaries = sorted({0, len(text), *section_starts, *expiry_starts})
    line = 1
    for start, end in itertools.pairwise(boundaries):
        number = bisect.bisect_right(section_starts, start) - 1
        if number >= 0 and section_starts[number] in blob_starts:
            line += text.count("\n", start, end)
            continue
        if number >= 0:
            section = sections[number]
            section_end = section_ends[number]
        else:  # the frontmatter
            section = Section(0)
            section_end = min(section_starts, default=len(text))
        expires = expiries[bisect.bisect_right(expiry_starts, start) - 1]
        ends = _block_ends(text, start, end, block_starts)
        first_block = 0
        while first_block < len(ends):
            # What remains is cut into equal shares, so that a section doesn't end in a tiny passage.
            remaining = end - start
            share = remaining // math.ceil(remaining / PASSAGE_CHARS)
            last_block = min(bisect.bisect_left(ends, start + share, first_block), len(ends) - 1)
            passage_end = ends[last_block]
            passage_text = text[start:passage_end]
            own_ends = [block_end - start for block_end in ends[first_block : last_block + 1]]
            is_first = start == section.start
            is_last = passage_end == section_end
            opens = section.opens if is_first else ()
            yield Passage(
                passage_text,
                line,
                own_ends,
                number,
                section.headings,
                opens,
                section.day,
                expires,
                is_first,
                is_last,
            )
            line += passage_text.count("\n")
            start = passage_end
            first_block = last_block + 1


def _split_at_blobs(sections: list[Section], blobs: list[tuple[int, int]]) -> list[Section]:
    """Make each blob a section of its own. It gets no passages, and no snippet grows across it."""
    starts = [section.start for section in sections]
    by_start = dict(zip(starts, sections, strict=True))
    for offset in itertools.chain.from_iterable(blobs):
        around = Section(offset)
        if number := bisect.bisect_right(starts, offset):
            around = sections[number - 1]
        by_start.setdefault(offset, around._replace(start=offset, opens=()))
    return [by_start[start] for start in sorted(by_start)]


def _block_ends(text: str, start: int, end: int, block_starts: list[int]) -> list[int]:
    """Return the end of each block from `start` to `end`. A long block is cut into several."""
    first = bisect.bisect_right(block_starts, start)
    last = bisect.bisect_left(block_starts, end)
    ends = []
    for block_end in [*block_starts[first:last], end]:
        while block_end - start > BLOCK_CHARS:
            start = _best_break(text, start, block_end)
            ends.append(start)
        ends.append(block_end)
        start = block_end
    return ends


def _best_break(text: str, start: int, end: int) -> int:
    """Return the offset of the first cut in a long block. Neither side of the cut is very short."""
    earliest = start + BLOCK_CHARS // 4
    latest = min(start + BLOCK_CHARS, end - BLOCK_CHARS // 8)
    for pattern in _BREAKS:
        if breaks := list(pattern.finditer(text, earliest, latest)):
            return breaks[-1].end()
    return latest
