"""Measure how similar each vector of the notes is to a query.

Similarity is the cosine of two vectors after the workspace's mean vector is subtracted from both. What
all notes have in common then counts for nothing, and unrelated texts score near 0 with any model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memoryd.embedding.model.embedder import Rows
from memoryd.index.schema import PASSAGE_BITS, IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage

Quantized = NDArray[np.int8]

_SLICE_ROWS = 1024  # Rows are converted to floats this many at a time, to stay in the processor's cache.
_EPSILON = 1e-12  # This prevents a division by zero.
_MIN_MATCH = 0.25
_OVER_GIBBERISH = 1.4  # A match must be this many times as similar to the query as gibberish is.
_RUNNER_UP = 0.75  # If the best vector is a match, so is any that reaches this share of its similarity.


@dataclass
class NoteVectors:
    """Holds the vectors of one note. Each stands for one block of a passage, or for a run of short ones."""

    record: IndexRecord
    locations: NDArray[np.int64]  # a row for each vector: the passage's id, the first block, the block count
    components: Quantized  # all the vectors, joined end to end


def _normalized(rows: Quantized | Rows) -> Rows:
    """Return the vectors as floats, scaled to length 1."""
    floats = rows.astype(np.float32)
    floats /= np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), _EPSILON)
    return floats


def _join_components(notes: Sequence[NoteVectors]) -> Quantized:
    """Join the vectors of all notes. Each note then gets a view of the result, so they are in memory once."""
    joined = np.concatenate([note.components for note in notes])
    start = 0
    for note in notes:
        end = start + len(note.components)
        note.components = joined[start:end]
        start = end
    return joined


class VectorTable:
    """Holds all vectors as they were at one moment, with a row for each.

    `notes` must be sorted by their numbers. `sentences` and `gibberish` are the vectors of the texts in
    `model.background`.
    """

    def __init__(self, notes: Sequence[NoteVectors], sentences: Quantized, gibberish: Quantized) -> None:
        self.records = {note.record.number: note.record for note in notes}
        locations = np.concatenate([note.locations for note in notes])
        self.passage_ids, self.first_blocks, self.block_counts = locations.T.copy()
        self._rows = _join_components(notes).reshape(len(self.passage_ids), -1)

        total = _normalized(sentences).sum(axis=0)
        for rows in self._slices():
            total += _normalized(rows).sum(axis=0)
        self._mean: Rows = (total / (len(self._rows) + len(sentences))).astype(np.float32)
        self._gibberish = self._centred(gibberish)

        self._lengths = np.concatenate([np.linalg.norm(rows, axis=1) for rows in self._slices()]) + _EPSILON
        # For a unit vector v, the squared length of (v - mean) is 1 - 2 v·mean + mean·mean.
        squared_lengths = 1 - 2 * self._dot_products(self._mean) + self._mean @ self._mean
        self._centred_lengths = np.sqrt(np.maximum(squared_lengths, _EPSILON))

    def _slices(self) -> Iterator[Rows]:
        for start in range(0, len(self._rows), _SLICE_ROWS):
            yield self._rows[start : start + _SLICE_ROWS].astype(np.float32)

    def _centred(self, rows: Quantized | Rows) -> Rows:
        return _normalized(_normalized(rows) - self._mean)

    def _dot_products(self, vector: Rows) -> Rows:
        """Return the dot product of `vector` with each row, as if the rows had length 1."""
        # The `@` operator is avoided here, because its threads would keep every core busy.
        products: Rows = np.concatenate([np.einsum("ij,j->i", rows, vector) for rows in self._slices()])
        products /= self._lengths
        return products

    def compare(self, vector: Rows) -> "Similarity":
        """Compare the vector of a query with every row, and decide how similar a match must be."""
        query = self._centred(vector)
        values = (self._dot_products(query) - self._mean @ query) / self._centred_lengths

        nearest_gibberish = np.sort(self._gibberish @ query)[-3:]
        floor = max(_MIN_MATCH, _OVER_GIBBERISH * float(nearest_gibberish.mean()))
        best = float(values.max())
        if best >= floor:
            floor = min(floor, _RUNNER_UP * best)
        return Similarity(self, values, floor)


class Similarity:
    """Holds the similarity of one query to each row of a table.

    The table may be older than the snapshot. A note that was indexed again since then has no similarity.
    """

    def __init__(self, table: VectorTable, values: Rows, floor: float) -> None:
        self._table = table
        self._values = values
        self.floor = floor  # A block that has none of the query's words needs this similarity to match.

    def nearest(self, snapshot: Snapshot, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        """Return the most similar passages, of those that reach the floor and pass the filter."""
        ranked_ids = self._ranked_passage_ids()
        accepted: list[int] = []
        start = 0
        batch_size = 2 * limit
        while start < len(ranked_ids) and len(accepted) < limit:
            batch = ranked_ids[start : start + batch_size]
            current = [passage_id for passage_id in batch if self._is_current(passage_id, snapshot)]
            allowed = snapshot.filter_ids(current, passage_filter)
            accepted += [passage_id for passage_id in current if passage_id in allowed]
            start += batch_size
            batch_size *= 4
        return snapshot.by_id(accepted[:limit], passage_filter)

    def _ranked_passage_ids(self) -> list[int]:
        """Return the id of each passage that reaches the floor, the most similar first."""
        rows = np.flatnonzero(self._values >= self.floor)
        ranked_rows = rows[np.argsort(-self._values[rows])]
        return list(dict.fromkeys(self._table.passage_ids[ranked_rows].tolist()))

    def _is_current(self, passage_id: int, snapshot: Snapshot) -> bool:
        """Return whether the table and the snapshot have the same version of the passage's note."""
        record = self._table.records[passage_id >> PASSAGE_BITS]
        return snapshot.records.get(record.path) is record

    def of(self, stored: StoredPassage) -> dict[int, float]:
        """Return the similarity of each block of a passage that has a vector, by the block's offset."""
        table = self._table
        if table.records.get(stored.record.number) is not stored.record:
            return {}
        block_starts = [0, *stored.passage.ends]
        first_row, end_row = np.searchsorted(table.passage_ids, [stored.id, stored.id + 1])
        similarities = {}
        for row in range(first_row, end_row):
            first_block = table.first_blocks[row]
            for start in block_starts[first_block : first_block + table.block_counts[row]]:
                similarities[start] = float(self._values[row])
        return similarities
