"""Keep a vector for each gist of the index, in small steps that can be put off at any time."""

from collections.abc import Callable, Sequence
from datetime import date

import numpy as np

from memoryd.embedding.model.background import GIBBERISH, SENTENCES
from memoryd.embedding.model.embedder import Rows
from memoryd.embedding.similarity import NoteVectors, VectorTable
from memoryd.embedding.vector_cache import VectorCache, key_of
from memoryd.index.schema import IndexRecord, searched_text
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.embedding_inputs import gists
from memoryd.workspace.areas import is_abstract

_BATCH = 32  # gists; a conversation that starts waits for no more than these
_YARDSTICKS = {key_of(text): text for text in (*SENTENCES, *GIBBERISH)}
_EPOCH = date(1970, 1, 1).toordinal()


def packed(vector: Rows) -> bytes:
    """A byte for each number. Only directions are compared, so the scale isn't kept."""
    return bytes(np.rint(vector * (127 / max(np.abs(vector).max(), 1e-12))).astype(np.int8).tobytes())


class Vectors:
    """One thread calls it. Searches see only the tables that it hands out."""

    def __init__(self, file: str, snapshot: Snapshot) -> None:
        self._cache = VectorCache(file)
        self._yardsticks = self._cache.get(_YARDSTICKS)
        self._notes: dict[int, NoteVectors] = {}
        self._lacking: dict[int, IndexRecord] = {}  # notes that were read, and lack some vectors
        self._unread: list[IndexRecord] = []  # the newest is last
        self._in_hand: list[IndexRecord] = []
        self._wanted: dict[bytes, str] = {}  # by the notes in hand
        self._pruned = False
        self.follow(snapshot)

    def follow(self, snapshot: Snapshot) -> None:
        """Forget the notes that are no longer as they were, and line up the new ones."""
        self.snapshot = snapshot
        records = snapshot.records
        self._notes = {
            n: note for n, note in self._notes.items() if records.get(note.record.path) is note.record
        }
        unread = [r for r in records.values() if r.passages and r.number not in self._notes]
        self._unread = sorted(unread, key=self._age)
        self._lacking = {n: record for n, record in self._lacking.items() if n in self._notes}
        self._in_hand, self._wanted = [], {}
        self.total = sum(bool(record.passages) for record in records.values())

    def _age(self, record: IndexRecord) -> tuple[int, int]:
        day, modified = self.snapshot.date_of(record), record.fingerprint[1]
        return day.toordinal() if day else _EPOCH + modified // (86_400 * 10**9), modified

    @property
    def covered(self) -> int:
        """How many notes have all their vectors."""
        return len(self._notes) - len(self._lacking)

    @property
    def complete(self) -> bool:
        return not (self._unread or self._lacking) and len(self._yardsticks) == len(_YARDSTICKS)

    def recall(self) -> bool:
        """Take one note's vectors from the cache. False if there is none left to look for."""
        if self._unread:
            self._read(self._unread[-1])
            self._unread.pop()  # only now: a read that fails is tried again
            return True
        if not self._pruned:
            self._pruned = True
            self._cache.prune()
        return False

    def make(self, embed: Callable[[Sequence[str]], Rows]) -> None:
        """Make one batch of the vectors that the cache lacks, for the newest notes first."""
        if len(self._yardsticks) < len(_YARDSTICKS):
            self._yardsticks = self._embed(_YARDSTICKS, embed)
            return
        if not self._in_hand:
            for record in sorted(self._lacking.values(), key=self._age, reverse=True):
                self._in_hand.append(record)
                self._wanted |= self._read(record)
                if len(self._wanted) >= _BATCH:
                    break
        if batch := dict(list(self._wanted.items())[:_BATCH]):
            for key in self._embed(batch, embed):
                del self._wanted[key]
        if not self._wanted:
            self._unread, self._in_hand = self._in_hand, []

    def _embed(self, texts: dict[bytes, str], embed: Callable[[Sequence[str]], Rows]) -> dict[bytes, bytes]:
        made = dict(zip(texts, map(packed, embed(list(texts.values()))), strict=True))
        self._cache.put(made)
        return made

    def _read(self, record: IndexRecord) -> dict[bytes, str]:
        """Note the vectors that it has, and return the texts that have none."""
        places, texts = [], {}
        for stored in self.snapshot.opening(
            record, PassageFilter(abstracts=is_abstract(record.path)), record.passages
        ):
            for gist in gists(stored.passage):
                text = searched_text(record.path, gist.text)
                texts[key := key_of(text)] = text
                places.append((key, (stored.id, gist.first, gist.blocks)))
        found = self._cache.get(texts)
        self._notes[record.number] = NoteVectors(
            record,
            np.array([place for key, place in places if key in found], np.int64).reshape(-1, 3),
            np.frombuffer(b"".join(found.get(key, b"") for key, _ in places), np.int8),
        )
        if len(found) < len(texts):
            self._lacking[record.number] = record
        else:
            self._lacking.pop(record.number, None)
        return {key: text for key, text in texts.items() if key not in found}

    def table(self) -> VectorTable | None:
        notes = [self._notes[n] for n in sorted(self._notes) if len(self._notes[n].places)]
        if not notes or len(self._yardsticks) < len(_YARDSTICKS):
            return None
        sentences, gibberish = (
            np.array([np.frombuffer(self._yardsticks[key_of(text)], np.int8) for text in texts])
            for texts in (SENTENCES, GIBBERISH)
        )
        return VectorTable(notes, sentences, gibberish)

    def close(self) -> None:
        self._cache.close()
