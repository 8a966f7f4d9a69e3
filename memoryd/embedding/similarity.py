"""How like a query each gist is.

Likeness is the cosine once the workspace's mean vector is taken from both sides. What all its notes
share then counts for nothing, and unrelated texts come out near 0 whatever the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memoryd.embedding.model.embedder import Rows
from memoryd.index.schema import PASSAGE_BITS, IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage

Packed = NDArray[np.int8]

_SLICE = 1024  # rows that are widened to floats at a time, so that they stay in the processor's cache
_MIN_MATCH = 0.25
_OVER_GIBBERISH = 1.4
_RUNNER_UP = 0.75  # what comes this near to a match is one too


@dataclass
class NoteVectors:
    record: IndexRecord
    places: NDArray[np.int64]  # for each gist: its passage's id, its first block, and how many it has
    numbers: Packed  # its vectors, end to end


def _unit(rows: Packed | Rows) -> Rows:
    wide = rows.astype(np.float32)
    wide /= np.maximum(np.linalg.norm(wide, axis=-1, keepdims=True), 1e-12)
    return wide


class VectorTable:
    """The vectors as they were at one moment. `notes` must be in order of their numbers."""

    def __init__(self, notes: Sequence[NoteVectors], sentences: Packed, gibberish: Packed) -> None:
        self.records = {note.record.number: note.record for note in notes}
        self.ids, self.firsts, self.blocks = np.concatenate([note.places for note in notes]).T.copy()
        numbers, start = np.concatenate([note.numbers for note in notes]), 0
        for note in notes:  # so that the vectors are in memory once
            note.numbers = numbers[start : (start := start + len(note.numbers))]
        self._rows = numbers.reshape(len(self.ids), -1)
        total = sum((_unit(rows).sum(axis=0) for rows in self._slices()), _unit(sentences).sum(axis=0))
        self._mean: Rows = (total / (len(self._rows) + len(sentences))).astype(np.float32)
        self._gibberish = self._centred(gibberish)
        self._lengths = np.concatenate([np.linalg.norm(rows, axis=1) for rows in self._slices()]) + 1e-12
        along_mean = self._products(self._mean)
        self._centred_lengths = np.sqrt(np.maximum(1 - 2 * along_mean + self._mean @ self._mean, 1e-12))

    def _slices(self) -> Iterator[Rows]:
        return (self._rows[n : n + _SLICE].astype(np.float32) for n in range(0, len(self._rows), _SLICE))

    def _centred(self, rows: Packed | Rows) -> Rows:
        return _unit(_unit(rows) - self._mean)

    def _products(self, vector: Rows) -> Rows:
        # Not `@`, whose threads would spin on every core.
        products: Rows = np.concatenate([np.einsum("ij,j->i", rows, vector) for rows in self._slices()])
        products /= self._lengths
        return products

    def compare(self, vector: Rows) -> "Similarity":
        query = self._centred(vector)
        senseless = float(np.sort(self._gibberish @ query)[-3:].mean())
        values = (self._products(query) - self._mean @ query) / self._centred_lengths
        floor, best = max(_MIN_MATCH, _OVER_GIBBERISH * senseless), float(values.max())
        return Similarity(self, values, min(floor, _RUNNER_UP * best) if best >= floor else floor)


class Similarity:
    """Of one query. The table may be older than the snapshot: a note that was read since has none."""

    def __init__(self, table: VectorTable, values: Rows, floor: float) -> None:
        self._table = table
        self._values = values
        self.floor = floor  # what a block needs to be a match with none of the query's words

    def nearest(self, snapshot: Snapshot, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        """The passages with the likest gists, of those that reach the floor and pass the sieve."""
        rows = np.flatnonzero(self._values >= self.floor)
        ids = list(dict.fromkeys(self._table.ids[rows[np.argsort(-self._values[rows])]].tolist()))
        admitted: list[int] = []
        start, count = 0, 2 * limit
        while start < len(ids) and len(admitted) < limit:
            some = [n for n in ids[start : start + count] if self._is_current(n, snapshot)]
            admitted += filter(snapshot.sift(some, passage_filter).__contains__, some)
            start, count = start + count, 4 * count
        return snapshot.by_id(admitted[:limit], passage_filter)

    def _is_current(self, passage: int, snapshot: Snapshot) -> bool:
        record = self._table.records[passage >> PASSAGE_BITS]
        return snapshot.records.get(record.path) is record

    def of(self, stored: StoredPassage) -> dict[int, float]:
        """For each block of a passage that has a vector, by where the block starts."""
        table, starts = self._table, [0, *stored.passage.ends]
        if table.records.get(stored.record.number) is not stored.record:
            return {}
        rows = range(*np.searchsorted(table.ids, [stored.id, stored.id + 1]))
        return {
            start: float(self._values[row])
            for row in rows
            for start in starts[table.firsts[row] :][: table.blocks[row]]
        }
