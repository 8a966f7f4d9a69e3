"""Measure how similar the vectors of the notes are to a query.

Similarity is the cosine of two vectors after the workspace's mean vector is subtracted from both. What
all notes have in common then counts for nothing, and unrelated texts score near 0 with any model.

A search does not compute that for every vector. It scans their signs, one bit for each number, and computes
the similarity of those whose signs agree best with the query's.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memoryd.embedding.model.embedder import Rows
from memoryd.index.schema import PASSAGE_BITS, IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage

Quantized = NDArray[np.int8]
RowNumbers = NDArray[np.intp]

# Where a vector's text is: the passage's place in its note, the first block, and the number of blocks.
LOCATION = np.dtype([("passage", np.uint32), ("block", np.uint16), ("blocks", np.uint16)])

_SCAN_ROWS = 8192  # So many rows are scanned at a time, to stay in the processor's cache.
_SAMPLE_ROWS = 16_384
_SHORTLIST_ROWS = 2048  # About so many vectors get an exact similarity, and more if a filter rejects them.
_SLICE_NOTES = 16  # The vectors of so many notes are converted to floats at a time, which saves memory.
_EPSILON = 1e-12  # This prevents a division by zero.
_MIN_MATCH = 0.25
_OVER_GIBBERISH = 1.4  # A match must be this many times as similar to the query as gibberish is.
_RUNNER_UP = 0.75  # If the best vector is a match, so is any that reaches this share of its similarity.


@dataclass(frozen=True, slots=True)
class NoteVectors:
    """Holds the vectors of one note. Each stands for one block of a passage, or for a run of short ones."""

    record: IndexRecord
    locations: bytes  # a LOCATION for each vector
    components: bytes  # all the vectors, joined end to end


def normalized(rows: Quantized | Rows) -> Rows:
    """Return the vectors as floats, scaled to length 1."""
    floats = rows.astype(np.float32)
    floats /= np.maximum(_lengths(floats), _EPSILON)[..., None]
    return floats


def _lengths(rows: Rows) -> Rows:
    lengths: Rows = np.sqrt(np.einsum("...j,...j->...", rows, rows))
    return lengths


def _signs(rows: Rows) -> NDArray[np.uint64]:
    """Return a bit for each number of each vector, packed into words. Each vector becomes a column."""
    packed = np.packbits(rows > 0, axis=1)
    words = np.zeros((len(rows), -(-packed.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words.T


class VectorTable:
    """Describes all vectors as they were at one moment, with a row for each.

    The vectors themselves stay with their notes, so that the tables before and after a save share them.
    `sentences` and `gibberish` are the vectors of the texts in `model.background`.
    """

    def __init__(self, notes: Sequence[NoteVectors], sentences: Quantized, gibberish: Quantized) -> None:
        self.notes = {note.record.number: note for note in notes}
        self.probe = normalized(sentences[0])
        self._size = len(self.probe)
        self._notes = notes
        self._components = [note.components for note in notes]
        self._first_rows = np.cumsum([0, *map(len, self._components)]) // self._size
        self._count = int(self._first_rows[-1])

        total = normalized(sentences).sum(axis=0)
        for _, rows in self._slices():
            total += rows.sum(axis=0)
        self._mean: Rows = total / np.float32(self._count + len(sentences))
        self._gibberish = self._centred(gibberish)
        self._signs = np.empty((len(_signs(self._gibberish)), self._count), np.uint64)
        for start, rows in self._slices():
            self._signs[:, start : start + len(rows)] = _signs(rows - self._mean)

    def _slices(self) -> Iterator[tuple[int, Rows]]:
        """Yield all vectors with length 1, a few at a time, and the number of the first row of each slice."""
        for start in range(0, len(self._components), _SLICE_NOTES):
            joined = b"".join(self._components[start : start + _SLICE_NOTES])
            yield int(self._first_rows[start]), normalized(self._as_rows(joined))

    def _as_rows(self, components: bytes) -> Quantized:
        return np.frombuffer(components, np.int8).reshape(-1, self._size)

    def _centred(self, rows: Quantized | Rows) -> Rows:
        return normalized(normalized(rows) - self._mean)

    def similarities(self, components: bytes, query: Rows) -> Rows:
        """Return the similarity of each of these vectors to a centred query."""
        rows = self._as_rows(components).astype(np.float32)
        lengths = np.maximum(_lengths(rows), _EPSILON)
        # The `@` operator is avoided here, because its threads would keep every core busy.
        to_query, to_mean = (np.einsum("ij,j->i", rows, vector) / lengths for vector in (query, self._mean))
        # For a unit vector v, the squared length of (v - mean) is 1 - 2 v·mean + mean·mean.
        squared_lengths = 1 - 2 * to_mean + self._mean @ self._mean
        values: Rows = (to_query - self._mean @ query) / np.sqrt(np.maximum(squared_lengths, _EPSILON))
        values[lengths <= _EPSILON] = 0  # A vector of zeros stands for a text that an endpoint refused.
        return values

    def shortlists(self, query: Rows) -> Iterator[tuple[RowNumbers, Rows]]:
        """Yield all rows with their similarities, a list at a time, the likeliest matches first."""
        distances = self._distances(query)
        # Each list ends at a distance, and a sample of the rows is enough to choose those.
        stride = 1 + self._count // _SAMPLE_ROWS
        step = max(1, _SHORTLIST_ROWS // stride)
        ends = np.unique([*np.sort(distances[::stride])[step::step], distances.max()])
        for nearest, farthest in itertools.pairwise([-1, *ends.tolist()]):
            rows = np.flatnonzero(distances <= farthest)
            rows = rows[distances[rows] > nearest]
            parts = np.array_split(rows, 1 + len(rows) // 512)
            yield rows, np.concatenate([self.similarities(self._gather(part), query) for part in parts])

    def _distances(self, query: Rows) -> NDArray[np.int16]:
        """Count, for each row, the signs that differ from those of the query."""
        distances = np.empty(self._count, np.int16)
        query_signs = _signs(query[None])
        for start in range(0, self._count, _SCAN_ROWS):
            part = slice(start, start + _SCAN_ROWS)
            np.bitwise_count(self._signs[:, part] ^ query_signs).sum(
                axis=0, dtype=np.int16, out=distances[part]
            )
        return distances

    def _places(self, rows: RowNumbers, size: int) -> Iterator[tuple[int, int]]:
        """Yield each row's note, and its offset there if each row takes `size` bytes."""
        notes = np.searchsorted(self._first_rows, rows, side="right") - 1
        return zip(notes.tolist(), ((rows - self._first_rows[notes]) * size).tolist(), strict=True)

    def _gather(self, rows: RowNumbers) -> bytes:
        size = self._size
        return b"".join(
            [self._components[note][start : start + size] for note, start in self._places(rows, size)]
        )

    def passage_ids(self, rows: RowNumbers) -> Iterator[int]:
        for index, offset in self._places(rows, LOCATION.itemsize):
            note = self._notes[index]
            passage = np.frombuffer(note.locations, LOCATION, 1, offset).item()[0]
            yield note.record.number << PASSAGE_BITS | passage

    def compare(self, vector: Rows) -> "Similarity":
        """Compare the vector of a query with the rows."""
        query = self._centred(vector)
        nearest_gibberish = np.sort(self._gibberish @ query)[-3:]
        return Similarity(self, query, max(_MIN_MATCH, _OVER_GIBBERISH * float(nearest_gibberish.mean())))


class Similarity:
    """Gives the similarity of one query to the rows of a table.

    The table may be older than the snapshot. A note that was indexed again since then has no similarity.
    """

    def __init__(self, table: VectorTable, query: Rows, floor: float) -> None:
        self._table = table
        self._query = query
        self._by_passage: dict[int, dict[int, float]] = {}  # A search may rank more than once.
        self._shortlists = table.shortlists(query)
        rows, values = next(self._shortlists)
        self.floor = floor  # A block that has none of the query's words needs this similarity to match.
        if (best := float(values.max())) >= floor:
            self.floor = min(floor, _RUNNER_UP * best)
        self._matches = [self._ranked(rows, values)]  # for each shortlist that has been read

    def nearest(self, snapshot: Snapshot, passage_filter: PassageFilter, limit: int) -> list[StoredPassage]:
        """Return the most similar passages, of those that reach the floor and pass the filter."""
        accepted: dict[int, None] = {}
        for batch in self._batches(2 * limit):
            current = [passage_id for passage_id in batch if self._is_current(passage_id, snapshot)]
            allowed = snapshot.filter_ids(current, passage_filter)
            accepted |= dict.fromkeys(passage_id for passage_id in current if passage_id in allowed)
            if len(accepted) >= limit:
                break
        return snapshot.by_id(list(accepted)[:limit], passage_filter)

    def _batches(self, size: int) -> Iterator[list[int]]:
        """Yield the ids of the passages that match, roughly the most similar first, in growing batches."""
        for rows in self._matches:
            start = 0
            while start < len(rows):
                yield list(self._table.passage_ids(rows[start : start + size]))
                start += size
                size *= 4
            # After a shortlist with no match, the rest are not worth reading.
            if len(rows) and rows is self._matches[-1] and (shortlist := next(self._shortlists, None)):
                self._matches.append(self._ranked(*shortlist))

    def _ranked(self, rows: RowNumbers, values: Rows) -> RowNumbers:
        """Return the rows that reach the floor, the most similar first."""
        matching = np.flatnonzero(values >= self.floor)
        return rows[matching[np.argsort(-values[matching])]]

    def _is_current(self, passage_id: int, snapshot: Snapshot) -> bool:
        """Return whether the table and the snapshot have the same version of the passage's note."""
        record = self._table.notes[passage_id >> PASSAGE_BITS].record
        return snapshot.records.get(record.path) is record

    def of(self, stored: StoredPassage) -> dict[int, float]:
        """Return the similarity of each block of a passage that has a vector, by the block's offset."""
        if stored.id not in self._by_passage:
            self._by_passage[stored.id] = self._measure(stored)
        return self._by_passage[stored.id]

    def _measure(self, stored: StoredPassage) -> dict[int, float]:
        note = self._table.notes.get(stored.record.number)
        if note is None or note.record is not stored.record:
            return {}
        locations = np.frombuffer(note.locations, LOCATION)
        passage = stored.id % 2**PASSAGE_BITS
        first, end = locations["passage"].searchsorted([passage, passage + 1]).tolist()
        size = len(self._query)
        values = self._table.similarities(note.components[first * size : end * size], self._query)
        block_starts = [0, *stored.passage.ends]
        similarities: dict[int, float] = {}
        for (_, block, count), value in zip(locations[first:end].tolist(), values.tolist(), strict=True):
            similarities |= dict.fromkeys(block_starts[block : block + count], value)
        return similarities
