"""Keep the vectors up to date with the index, in small steps that can be paused at any time."""

from collections.abc import Callable, Sequence
from datetime import date

import numpy as np

from memoryd.embedding.model.background import GIBBERISH, SENTENCES
from memoryd.embedding.model.embedder import Rows
from memoryd.embedding.note_inputs import note_inputs
from memoryd.embedding.similarity import LOCATION, NoteVectors, Quantized, VectorTable, normalized
from memoryd.embedding.vector_cache import VectorCache, key_of
from memoryd.index.schema import PASSAGE_BITS, IndexRecord
from memoryd.index.snapshot import Snapshot
from memoryd.redaction.secrets import MASK

# So many texts are embedded in one step. They are sorted by length, so more of them need less padding.
_BATCH_SIZE = 124
_BACKGROUND_TEXTS = {key_of(text): text for text in (*SENTENCES, *GIBBERISH)}
_EPOCH = date(1970, 1, 1).toordinal()
_DAY_NS = 86_400 * 10**9

Embed = Callable[[Sequence[str]], Rows]


def quantize(vector: Rows) -> bytes:
    """Reduce a vector to one byte for each number. The scale is lost, but only directions are compared."""
    scale = 127 / max(np.abs(vector).max(), 1e-12)
    return bytes(np.rint(vector * scale).astype(np.int8).tobytes())


class Vectors:
    """Collects the vectors for the notes of a snapshot, from the cache or else from the model.

    Only one thread may call it. Searches see only the tables that it returns.
    With `masked`, the model is given no secret.
    """

    def __init__(self, file: str, snapshot: Snapshot, masked: bool = False) -> None:
        self._masked = masked
        self._cache = VectorCache(file)
        self._background = self._cache.get(_BACKGROUND_TEXTS)
        self._notes: dict[int, NoteVectors] = {}
        self._incomplete: dict[int, IndexRecord] = {}  # notes for which the cache lacked some vectors
        self._unread: list[IndexRecord] = []  # notes to look up in the cache, with the newest last
        self._current_notes: list[IndexRecord] = []  # notes whose vectors are being made now
        self._missing_texts: dict[bytes, str] = {}  # the texts of those notes that have no vector yet
        self._pruned = False
        self.follow(snapshot)

    def follow(self, snapshot: Snapshot) -> None:
        """Switch to a new snapshot. Forget the notes that changed or are gone, and queue the new versions."""
        self.snapshot = snapshot
        self._notes = {
            number: note
            for number, note in self._notes.items()
            if snapshot.records.get(note.record.path) is note.record
        }
        self._incomplete = {
            number: record for number, record in self._incomplete.items() if number in self._notes
        }
        records = [record for record in snapshot.records.values() if record.passages]
        unread = [record for record in records if record.number not in self._notes]
        self._unread = sorted(unread, key=self._recency)
        self._current_notes = []
        self._missing_texts = {}
        self.total = len(records)

    def _recency(self, record: IndexRecord) -> tuple[int, int]:
        """Return a sort key that puts newer notes last: the note's day, then its modification time."""
        modified_ns = record.fingerprint[1]
        if day := self.snapshot.date_of(record):
            return day.toordinal(), modified_ns
        return _EPOCH + modified_ns // _DAY_NS, modified_ns

    @property
    def covered(self) -> int:
        """How many notes have all their vectors."""
        return len(self._notes) - len(self._incomplete)

    @property
    def complete(self) -> bool:
        return self._has_background and not self._unread and not self._incomplete

    @property
    def _has_background(self) -> bool:
        return len(self._background) == len(_BACKGROUND_TEXTS)

    @property
    def probe(self) -> Rows | None:
        """The vector that the model has given to the first of the background sentences."""
        if key_of(SENTENCES[0]) not in self._background:
            return None
        return normalized(self._background_rows(SENTENCES[:1])[0])

    def load_next_note(self) -> bool:
        """Load one note's vectors from the cache. Return False if no note is left to load."""
        if self._unread:
            self._load(self._unread[-1])
            self._unread.pop()  # Remove it only now, so that a failed load is tried again.
            return True
        if not self._pruned:
            self._pruned = True
            self._cache.prune()
        return False

    def embed_next_batch(self, embed: Embed) -> None:
        """Make one batch of the vectors that the cache lacks, for the newest notes first."""
        if not self._has_background:
            self._background = self._embed_and_cache(_BACKGROUND_TEXTS, embed)
            return
        if not self._current_notes:
            self._choose_next_notes()
        batch = dict(list(self._missing_texts.items())[:_BATCH_SIZE])
        if batch:
            for key in self._embed_and_cache(batch, embed):
                del self._missing_texts[key]
        if not self._missing_texts:
            # The cache now has all vectors of these notes, so `load_next_note` can load them.
            self._unread = self._current_notes
            self._current_notes = []

    def _choose_next_notes(self) -> None:
        """Take the newest incomplete notes, until their missing texts fill a batch."""
        for record in sorted(self._incomplete.values(), key=self._recency, reverse=True):
            self._current_notes.append(record)
            missing = self._load(record)
            if self._masked:
                plain = note_inputs(self.snapshot, record)
                masked = note_inputs(self.snapshot, record, masked=True)
                shown = {text: hidden or MASK for (text, _), (hidden, _) in zip(plain, masked, strict=True)}
                missing = {key: shown[text] for key, text in missing.items()}
            self._missing_texts |= missing
            if len(self._missing_texts) >= _BATCH_SIZE:
                break

    def _embed_and_cache(self, texts: dict[bytes, str], embed: Embed) -> dict[bytes, bytes]:
        rows = embed(list(texts.values()))
        vectors = {key: quantize(row) for key, row in zip(texts, rows, strict=True)}
        self._cache.put(vectors)
        return vectors

    def _load(self, record: IndexRecord) -> dict[bytes, str]:
        """Load the cached vectors of a note. Return the texts that have no vector, by their keys."""
        texts: dict[bytes, str] = {}
        inputs = []
        for text, (passage_id, block, blocks) in note_inputs(self.snapshot, record):
            key = key_of(text)
            texts[key] = text
            inputs.append((key, (passage_id % 2**PASSAGE_BITS, block, blocks)))

        cached = self._cache.get(texts)
        locations = [location for key, location in inputs if key in cached]
        components = b"".join(cached[key] for key, _ in inputs if key in cached)
        self._notes[record.number] = NoteVectors(record, np.array(locations, LOCATION).tobytes(), components)

        missing = {key: text for key, text in texts.items() if key not in cached}
        if missing:
            self._incomplete[record.number] = record
        else:
            self._incomplete.pop(record.number, None)
        return missing

    def table(self) -> VectorTable | None:
        """Return a table of the vectors that are loaded so far, or None if there is nothing to search yet."""
        notes = [note for note in self._notes.values() if note.components]
        if not notes or not self._has_background:
            return None
        return VectorTable(notes, self._background_rows(SENTENCES), self._background_rows(GIBBERISH))

    def _background_rows(self, texts: Sequence[str]) -> Quantized:
        return np.array([np.frombuffer(self._background[key_of(text)], np.int8) for text in texts])

    def discard(self) -> None:
        """Delete the cache, because its vectors are those of another model."""
        self._cache.remove()

    def close(self) -> None:
        self._cache.close()
