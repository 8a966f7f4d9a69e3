"""One Tantivy index on disk, and its only writer."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator

import tantivy
from tantivy import Query

from memoryd.api.errors import MemorydError
from memoryd.index.integrity import BadIndexError, reading, verify, why_unwritable
from memoryd.index.schema import (
    FORMAT,
    SCHEMA,
    ExtractedNote,
    IndexMetadata,
    IndexRecord,
    documents,
    metadata_document,
)
from memoryd.system import writes

# Each time the writer's heap is full it becomes a segment, and every segment slows every search. So a
# build gets a large heap. A refresh gets a small one, because each commit has to clear the heap.
_BUILD_HEAP_BYTES = 160_000_000
_REFRESH_HEAP_BYTES = 32_000_000


class Store:
    """Stages changes to one index, and commits them together.

    `records` and `searcher` show the last commit. A commit replaces both objects and never edits them,
    so a snapshot can keep using the old ones.
    """

    def __init__(self, folder: str) -> None:
        self._index = tantivy.Index(SCHEMA, folder)
        self._index.config_reader("manual")  # The default reader lags behind a commit.
        self._writer: tantivy.IndexWriter | None = None
        self._staged: dict[str, IndexRecord | None] = {}  # None stands for a removal.
        self.folder = folder
        self.searcher = self._index.searcher()
        self.metadata = self._read_metadata()
        self.records: dict[str, IndexRecord] = {}
        self._last_number = 0
        self._shared: dict[str, IndexRecord] = {}

    @classmethod
    def create(cls, folder: str) -> "Store":
        """Make an empty index in `folder`, replacing whatever is there."""
        writes.clear(folder)
        with _explaining_write_errors(folder):
            os.mkdir(folder)
            return cls(folder)

    @classmethod
    def open(cls, folder: str, records: Collection[IndexRecord] = ()) -> "Store":
        """Open an existing index. Raise BadIndexError if it is damaged or has another format.

        A caller that has the index's `records` passes them, so that they are not in memory twice.
        """
        verify(folder)
        with reading():
            store = cls(folder)
            if store.metadata.get("format") != FORMAT:
                raise BadIndexError("it was written by another version")
            records = records or [IndexRecord.unpack(stored) for stored in store._stored_values("note")]
        store.records = {record.path: record for record in records}
        passage_count = sum(record.passages for record in store.records.values())
        expected_documents = passage_count + len(store.records) + 1  # The one extra holds the metadata.
        if store.searcher.num_docs != expected_documents:
            raise BadIndexError("it lacks some of its documents")
        store._last_number = max((record.number for record in records), default=0)
        return store

    def _read_metadata(self) -> IndexMetadata:
        stored = next(self._stored_values("about"), None)
        if stored is None:
            return IndexMetadata(generation=0, rules="", rewritten=0, format="")
        metadata: IndexMetadata = json.loads(stored)
        return metadata

    def _stored_values(self, kind: str) -> Iterator[bytes]:
        """Yield the stored value of each document of this kind."""
        query = Query.term_query(SCHEMA, "kind", kind)
        limit = max(self.searcher.num_docs, 1)
        for _, address in self.searcher.search(query, limit, count=False).hits:
            yield self.searcher.doc(address)["stored"][0]

    def share_records_with(self, old: "Store") -> None:
        """Keep the old store's record where a new one equals it. Python seldom gives freed memory back."""
        self._shared = old.records

    def number_for(self, path: str) -> int:
        """Return the note's number in the index. A new note takes the next unused number."""
        record = self._staged.get(path) or self.records.get(path)
        if record:
            return record.number
        self._last_number += 1
        return self._last_number

    @property
    def has_changes(self) -> bool:
        return bool(self._staged)

    def put(self, extracted: ExtractedNote) -> None:
        """Stage a note, in place of any earlier version of it."""
        record = extracted.record
        new_documents = list(documents(extracted))
        with self._writing() as writer:
            if record.path in self.records or record.path in self._staged:
                writer.delete_documents_by_term("note", record.number)
            for document in new_documents:
                writer.add_document(document)
        if self._shared.get(record.path) == record:
            record = self._shared[record.path]
        self._staged[record.path] = record

    def remove(self, path: str) -> None:
        """Stage the removal of a note."""
        with self._writing() as writer:
            writer.delete_documents_by_term("note", self.records[path].number)
        self._staged[path] = None

    def commit(self, *, generation: int, rules: str, rewritten: int) -> None:
        """Commit the staged changes together with new metadata."""
        metadata = IndexMetadata(generation=generation, rules=rules, rewritten=rewritten, format=FORMAT)
        with self._writing() as writer:
            writer.delete_documents_by_term("kind", "about")
            writer.add_document(metadata_document(metadata))
            writer.commit()
            self._index.reload()
        self.searcher = self._index.searcher()
        self.metadata = metadata
        merged = self.records | self._staged
        self.records = {path: record for path, record in merged.items() if record}
        self._staged = {}

    def discard(self) -> None:
        """Drop the changes that are not committed, and release the writer."""
        self._staged = {}
        writer = self._writer
        self._writer = None
        if writer:
            with contextlib.suppress(MemorydError), _explaining_write_errors(self.folder):
                writer.wait_merging_threads()  # This closes the writer without committing.

    @contextlib.contextmanager
    def _writing(self) -> Iterator[tantivy.IndexWriter]:
        """Provide the writer, and discard all staged changes if the block fails.

        Tantivy's own `with` is not used, because it commits when the block raises and hides commit errors.
        """
        try:
            with _explaining_write_errors(self.folder):
                if self._writer is None:
                    heap_bytes = _BUILD_HEAP_BYTES
                    if self.metadata["generation"] > 0:
                        heap_bytes = _REFRESH_HEAP_BYTES
                    self._writer = self._index.writer(heap_bytes, num_threads=1)
                    # A kill during a commit leaves a .del file that would make the next commit fail.
                    self._writer.garbage_collect_files()
                yield self._writer
        except BaseException:
            # A writer that is used again after a failure reports success, but applies only the deletes.
            self.discard()
            raise


@contextlib.contextmanager
def _explaining_write_errors(folder: str) -> Iterator[None]:
    """Turn Tantivy's errors into a MemorydError that says why `folder` can't be written."""
    try:
        with reading():
            yield
    except BadIndexError as error:
        raise MemorydError(
            f"Can't write the index in {folder}: {why_unwritable(folder, error.__cause__)}. "
            "Nothing is lost. Check the disk's free space and permissions, then save again."
        ) from error.__cause__
