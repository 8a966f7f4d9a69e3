"""Read a note into all that the index takes of it. It is plain data, so another process can make it."""

import hashlib
import logging
from dataclasses import replace
from typing import NamedTuple

from memoryd.index.schema import ExtractedNote, IndexRecord, Row, context_of, pack_passage, searched_text
from memoryd.notes.items import Policy
from memoryd.notes.note import Note, read_note
from memoryd.text.terms import chunks_of, line_of, name_key, spellings, term_line
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.files import Contents, Fingerprint, UnreadableNoteError, read_file, text_of

log = logging.getLogger(__name__)


class Order(NamedTuple):
    """A note to read."""

    file: str
    path: str
    number: int
    fingerprint: Fingerprint
    policy: Policy | None


def read_entry(order: Order) -> ExtractedNote:
    """OSError if the file can't be read. One that is no note gives an entry that says why."""
    record = IndexRecord(order.path, order.number, order.fingerprint)
    try:
        contents = read_file(order.file)
        record = replace(record, fingerprint=contents.fingerprint, racy=contents.racy)
        return _entry(*_parse(record, contents, order.policy))
    except UnreadableNoteError as error:
        return ExtractedNote(replace(record, problem=str(error)), [], [])


def _parse(record: IndexRecord, contents: Contents, policy: Policy | None) -> tuple[IndexRecord, Note]:
    decoded = text_of(contents.data)
    try:
        note = read_note(record.path, decoded.plain, policy)
    except BaseException as error:  # a panic in the Markdown parser is no Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        log.exception("parser failed", extra={"path": record.path})
        raise UnreadableNoteError(
            f"memoryd failed to parse it ({type(error).__name__}). Please report this."
        ) from error
    return replace(
        record,
        digest=hashlib.blake2b(contents.data, digest_size=12).hexdigest(),
        problem=f"indexed, but {decoded.doubt}. Save it as UTF-8." if decoded.doubt else note.problem,
        title=note.title,
        day=note.day,
        tags=" ".join(note.tags),
        passages=len(note.passages),
        anchors=tuple(note.anchors),
        links=note.links,
        ids=tuple(note.ids),
    ), note


def _entry(record: IndexRecord, note: Note) -> ExtractedNote:
    archived = is_archive_entry(record.path)
    rows: list[Row] = []
    distinct: set[str] = set()
    for passage in note.passages:
        chunks = chunks_of(searched_text(record.path, passage.text))
        distinct.update(chunks)
        day, expires = passage.day or record.day, passage.expires
        rows.append(
            (
                pack_passage(passage),
                line_of(chunks),
                term_line(context_of(record, passage)),
                [name_key(heading) for heading in passage.opens],
                day.toordinal() if day else 0,
                1 if archived else expires.toordinal() + 1 if expires else 0,
            )
        )
    fields = [
        ("whole", term_line(f"{record.title} {record.tags}")),
        ("spelling", " ".join(spellings(" ".join(distinct)))),
    ]
    for field, names in (("name", note.names), ("alias", note.ids)):
        fields += [(field, key) for key in set(map(name_key, names)) if key]
    return ExtractedNote(record, rows, fields + [("cites", key) for key in note.cites])
