"""Remove the vectors of text that no note holds any more. Much of a text can be recovered from its vector."""

import contextlib
import os

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.background import GIBBERISH, SENTENCES
from memoryd.embedding.note_inputs import note_inputs
from memoryd.embedding.vector_cache import VectorCache, key_of
from memoryd.index.snapshot import Snapshot
from memoryd.system import writes


def purge_vectors(folder: str, snapshot: Snapshot | None) -> None:
    """Keep only the vectors that `snapshot` needs, in the cache of every model. No cache may be open."""
    if not os.path.isdir(folder):
        return
    keys = set(map(key_of, (*SENTENCES, *GIBBERISH)))
    if snapshot:
        for record in snapshot.records.values():
            if record.passages:
                keys.update(key_of(text) for text, _ in note_inputs(snapshot, record))
    purged = set()
    for name in os.listdir(folder):
        if name.endswith(".sqlite"):
            with contextlib.suppress(MemorydError):
                VectorCache(os.path.join(folder, name)).keep_only(keys)
                purged.add(name)
    # What is left is a cache that could not be cleaned, or the write-ahead log of one.
    for name in set(os.listdir(folder)) - purged:
        writes.remove(os.path.join(folder, name))
