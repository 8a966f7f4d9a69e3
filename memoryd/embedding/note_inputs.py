"""List the texts of an indexed note that get a vector. This needs none of the model's libraries."""

from collections.abc import Iterator

from memoryd.index.schema import IndexRecord, searched_text
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.embedding_inputs import embedding_inputs
from memoryd.workspace.areas import is_abstract, is_conversation


def note_inputs(snapshot: Snapshot, record: IndexRecord) -> Iterator[tuple[str, tuple[int, int, int]]]:
    """Yield each text with its location: the passage's id, its first block, and the number of blocks."""
    passage_filter = PassageFilter(
        abstracts=is_abstract(record.path), conversations=is_conversation(record.path)
    )
    for stored in snapshot.passages_of_note(record, passage_filter, record.passages):
        for embedding_input in embedding_inputs(stored.passage):
            location = (stored.id, embedding_input.first, embedding_input.blocks)
            yield searched_text(record.path, embedding_input.text), location
