"""Split the passages that one search has fetched into blocks, and link each block to its neighbours."""

from collections.abc import Iterable

from memoryd.index.schema import PASSAGE_BITS
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.notes.formats.jsonl import is_jsonl, unescape
from memoryd.notes.passages import Passage

_MAX_SIBLINGS = 12  # how many blocks back the parent of a list item is looked for


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


class Block:
    """A list item, a table row or a few sentences of a passage. It is the unit that gets a score."""

    __slots__ = ("after", "before", "searched", "start", "stored", "text")

    def __init__(self, stored: StoredPassage, start: int, text: str) -> None:
        self.stored = stored
        self.start = start  # its offset in the passage's text
        self.text = text
        self.searched = text  # the same text, but for JSON Lines with the escapes decoded
        # Its neighbours in the same section.
        self.before: Block | None = None
        self.after: Block | None = None

    @property
    def line(self) -> int:
        """The number of its first line in the note."""
        passage = self.stored.passage
        return passage.line + passage.text.count("\n", 0, self.start)

    def has_line(self, number: int) -> bool:
        """Whether a part of the note's line with this number is in the block."""
        return self.line <= number <= self.line + self.text.rstrip().count("\n")

    @property
    def place(self) -> tuple[int, int]:
        """A key that sorts a note's blocks in reading order."""
        return self.stored.id, self.start

    def parent(self) -> "Block | None":
        """Return the start of the list item that this block is nested in, if it is near."""
        depth = _indentation(self.text)
        if not depth:
            return None
        block = self.before
        for _ in range(_MAX_SIBLINGS):
            if not block:
                break
            starts_line = not block.before or block.before.text.endswith("\n")
            if starts_line and _indentation(block.text) < depth:
                return block
            block = block.before
        return None

    def around(self, reach: int) -> list[tuple[int, "Block"]]:
        """Return up to `reach` neighbours on each side, nearest first, each with its signed distance."""
        neighbours = []
        before = self.before
        after = self.after
        for distance in range(1, reach + 1):
            if before:
                neighbours.append((-distance, before))
                before = before.before
            if after:
                neighbours.append((distance, after))
                after = after.after
        return neighbours


def _adjoins(earlier: Passage, later: Passage) -> bool:
    """Whether the later passage opens a section right below the section of the earlier, on the same day."""
    end_line = earlier.line + earlier.text.count("\n")
    has_no_gap = earlier.text.endswith("\n") and end_line == later.line
    return bool(earlier.headings and later.opens) and has_no_gap and earlier.day == later.day


class Blocks:
    """The blocks of one search. Each is made once, so it can be a key in a dict."""

    def __init__(self, snapshot: Snapshot, passage_filter: PassageFilter) -> None:
        self._snapshot = snapshot
        self._filter = passage_filter
        self._by_passage: dict[int, list[Block]] = {}

    def of(self, passages: Iterable[StoredPassage]) -> list[tuple[StoredPassage, list[Block]]]:
        """Return each passage once, with its blocks.

        The passages beside it in its section are fetched too, so that its outer blocks have neighbours.
        """
        wanted = {stored.id: stored for stored in passages}
        beside = {stored.id - 1 for stored in wanted.values() if not stored.passage.first}
        beside |= {stored.id + 1 for stored in wanted.values() if not stored.passage.last}
        missing = beside.difference(wanted, self._by_passage)
        for stored in [*wanted.values(), *self._snapshot.by_id(missing, self._filter)]:
            if stored.id not in self._by_passage:
                self._add(stored)
        return [(stored, self._by_passage[stored.id]) for stored in wanted.values()]

    def within(self, stored: StoredPassage) -> list[Block]:
        """Return the blocks of one passage."""
        [(_, blocks)] = self.of([stored])
        return blocks

    def across_heading(self, block: Block, side: int) -> list[Block]:
        """Return the blocks of the passage beyond the start (-1) or the end (1) of this block's section.

        There are none if something that a snippet must not show stands between the two.
        """
        stored = block.stored
        if not 0 <= stored.id % (1 << PASSAGE_BITS) + side < stored.record.passages:
            return []
        wanted = stored.id + side
        if wanted not in self._by_passage:
            for fetched in self._snapshot.by_id([wanted], self._filter):
                self._add(fetched)
        if wanted not in self._by_passage:  # the filter hides it
            return []
        other = self._by_passage[wanted][0].stored
        if not _adjoins(*[stored.passage, other.passage][::side]):
            return []
        return self._by_passage[wanted]

    def _add(self, stored: StoredPassage) -> None:
        passage = stored.passage
        before = None
        if not passage.first and (earlier := self._by_passage.get(stored.id - 1)):
            before = earlier[-1]
        blocks = []
        start = 0
        for end in passage.ends:
            block = Block(stored, start, passage.text[start:end])
            if before:
                before.after = block
                block.before = before
            blocks.append(block)
            before = block
            start = end
        if is_jsonl(stored.record.path):
            for block in blocks:
                block.searched = unescape(block.text)
        if not passage.last and (later := self._by_passage.get(stored.id + 1)):
            blocks[-1].after = later[0]
            later[0].before = blocks[-1]
        self._by_passage[stored.id] = blocks
