"""The blocks of the passages that one search has fetched, linked to their neighbours."""

from collections.abc import Iterable

from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.notes.formats.jsonl import is_jsonl, unescape


class Block:
    __slots__ = ("after", "before", "searched", "start", "stored", "text")

    def __init__(self, stored: StoredPassage, start: int, text: str) -> None:
        self.stored = stored
        self.start = start
        self.text = self.searched = text
        self.before: Block | None = None
        self.after: Block | None = None

    @property
    def line(self) -> int:
        passage = self.stored.passage
        return passage.line + passage.text.count("\n", 0, self.start)

    @property
    def place(self) -> tuple[int, int]:
        """Sorts a note's blocks in reading order."""
        return self.stored.id, self.start

    def around(self, reach: int) -> list[tuple[int, "Block"]]:
        """Its neighbours in the section, up to `reach` on each side, with how many steps on each is."""
        before, after, found = self.before, self.after, []
        for steps in range(1, reach + 1):
            if before:
                found.append((-steps, before))
                before = before.before
            if after:
                found.append((steps, after))
                after = after.after
        return found


class Blocks:
    def __init__(self, snapshot: Snapshot, passage_filter: PassageFilter) -> None:
        self._snapshot = snapshot
        self._filter = passage_filter
        self._by_passage: dict[int, list[Block]] = {}

    def of(self, passages: Iterable[StoredPassage]) -> list[tuple[StoredPassage, list[Block]]]:
        """Each passage once, with its blocks. Those beside it in its section are fetched for context."""
        wanted = {stored.id: stored for stored in passages}
        beside = {n - 1 for n, stored in wanted.items() if not stored.passage.first}
        beside |= {n + 1 for n, stored in wanted.items() if not stored.passage.last}
        beside = beside.difference(wanted, self._by_passage)
        for stored in [*wanted.values(), *self._snapshot.by_id(beside, self._filter)]:
            if stored.id not in self._by_passage:
                self._add(stored)
        return [(stored, self._by_passage[n]) for n, stored in wanted.items()]

    def within(self, stored: StoredPassage) -> list[Block]:
        return self.of([stored])[0][1]

    def _add(self, stored: StoredPassage) -> None:
        passage, start = stored.passage, 0
        blocks = self._by_passage[stored.id] = []
        earlier = not passage.first and self._by_passage.get(stored.id - 1)
        before = earlier[-1] if earlier else None
        for end in passage.ends:
            blocks.append(block := Block(stored, start, passage.text[start:end]))
            if before:
                before.after, block.before = block, before
            before, start = block, end
        if is_jsonl(stored.record.path):
            for block in blocks:
                block.searched = unescape(block.text)
        if later := not passage.last and self._by_passage.get(stored.id + 1):
            blocks[-1].after, later[0].before = later[0], blocks[-1]
