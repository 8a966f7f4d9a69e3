"""List the texts of an indexed note that get a vector. This needs none of the model's libraries."""

import re
from collections.abc import Iterator

from memoryd.index.schema import IndexRecord, searched_text
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.embedding_inputs import embedding_inputs
from memoryd.redaction.secrets import MASK, blank_secrets
from memoryd.workspace.areas import is_abstract, is_conversation


def note_inputs(
    snapshot: Snapshot, record: IndexRecord, masked: bool = False
) -> Iterator[tuple[str, tuple[int, int, int]]]:
    """Yield each text with its location: the passage's id, its first block, and the number of blocks.

    `masked` hides the secrets in the texts, and changes no location.
    """
    passage_filter = PassageFilter(
        abstracts=is_abstract(record.path), conversations=is_conversation(record.path)
    )
    passages = snapshot.passages_of_note(record, passage_filter, record.passages)
    note = "".join(stored.passage.text for stored in passages)
    if masked:  # The whole note is read, because a secret's label may be in another block.
        note = blank_secrets(note, "\0")
    start = 0
    for stored in passages:
        end = start + len(stored.passage.text)
        for first, blocks, text in embedding_inputs(stored.passage, note[start:end]):
            if masked:
                text = re.sub("\0+", MASK, text)
            yield searched_text(record.path, text), (stored.id, first, blocks)
        start = end
