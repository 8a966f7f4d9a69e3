"""One Tantivy index on disk, and its only writer."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

import tantivy
from tantivy import Query

from memoryd.api.errors import MemorydError
from memoryd.index.integrity import BadIndexError, reading, verify, why_unwritable
from memoryd.index.schema import FORMAT, SCHEMA, ExtractedNote, IndexRecord, about_document, documents
from memoryd.system import writes

# Each heapful becomes a segment, and every search pays for every segment. But each commit clears a heap.
_BUILD_HEAP_BYTES, _REFRESH_HEAP_BYTES = 160_000_000, 32_000_000


class Store:
    """`records` and `searcher` show the last commit; a commit replaces them and never edits them."""

    def __init__(self, folder: str) -> None:
        self._index = tantivy.Index(SCHEMA, folder)
        self._index.config_reader("manual")  # the default lags behind a commit
        self._writer: tantivy.IndexWriter | None = None
        self._staged: dict[str, IndexRecord | None] = {}
        self.folder = folder
        self.searcher = self._index.searcher()
        self.about: dict[str, Any] = next(map(json.loads, self._stored("about")), {})
        self.records: dict[str, IndexRecord] = {}
        self._last_number = 0

    @classmethod
    def create(cls, folder: str) -> "Store":
        writes.clear(folder)
        with _writing(folder):
            os.mkdir(folder)
            return cls(folder)

    @classmethod
    def open(cls, folder: str) -> "Store":
        verify(folder)
        with reading():
            store = cls(folder)
            if store.about.get("format") != FORMAT:
                raise BadIndexError("it was written by another version")
            store.records = {record.path: record for record in map(IndexRecord.unpack, store._stored("note"))}
        if store.searcher.num_docs != 1 + sum(1 + record.passages for record in store.records.values()):
            raise BadIndexError("it lacks some of its documents")
        store._last_number = max((record.number for record in store.records.values()), default=0)
        return store

    def _stored(self, kind: str) -> Iterator[bytes]:
        query = Query.term_query(SCHEMA, "kind", kind)
        for _, address in self.searcher.search(query, max(self.searcher.num_docs, 1), count=False).hits:
            yield self.searcher.doc(address)["stored"][0]

    def number_for(self, path: str) -> int:
        if known := self._staged.get(path) or self.records.get(path):
            return known.number
        self._last_number += 1
        return self._last_number

    @property
    def has_changes(self) -> bool:
        return bool(self._staged)

    def put(self, entry: ExtractedNote) -> None:
        record, made = entry.record, list(documents(entry))
        with self._writing() as writer:
            if record.path in self.records or record.path in self._staged:
                writer.delete_documents_by_term("note", record.number)
            for document in made:
                writer.add_document(document)
        self._staged[record.path] = record

    def remove(self, path: str) -> None:
        with self._writing() as writer:
            writer.delete_documents_by_term("note", self.records[path].number)
        self._staged[path] = None

    def commit(self, **about: object) -> None:
        about["format"] = FORMAT
        with self._writing() as writer:
            writer.delete_documents_by_term("kind", "about")
            writer.add_document(about_document(about))
            writer.commit()
            self._index.reload()
        self.searcher, self.about = self._index.searcher(), about
        self.records = {path: record for path, record in (self.records | self._staged).items() if record}
        self._staged = {}

    def discard(self) -> None:
        """Forget what isn't committed, and let go of the writer."""
        self._staged = {}
        writer, self._writer = self._writer, None
        if writer:
            with contextlib.suppress(MemorydError), _writing(self.folder):
                writer.wait_merging_threads()  # consumes the writer, and commits nothing

    @contextlib.contextmanager
    def _writing(self) -> Iterator[tantivy.IndexWriter]:
        # Not Tantivy's own `with`, which commits when the block raises and swallows commit errors.
        try:
            with _writing(self.folder):
                if self._writer is None:
                    heap = _REFRESH_HEAP_BYTES if self.about else _BUILD_HEAP_BYTES
                    self._writer = self._index.writer(heap, 1)
                    # A kill in mid-commit leaves a .del file on which the next commit would trip.
                    self._writer.garbage_collect_files()
                yield self._writer
        except BaseException:
            # Used again after a failure, a writer reports success, applies deletes and loses adds.
            self.discard()
            raise


@contextlib.contextmanager
def _writing(folder: str) -> Iterator[None]:
    try:
        with reading():
            yield
    except BadIndexError as error:
        raise MemorydError(
            f"Can't write the index in {folder}: {why_unwritable(folder, error.__cause__)}. "
            "Nothing is lost. Check the disk's free space and permissions, then save again."
        ) from error.__cause__
