"""Read a note, and extract everything that the index stores about it.

The result is plain data, so a child process can do this work and send it to the daemon.
"""

import hashlib
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memoryd.index.schema import ExtractedNote, IndexRecord, Row, context_of, pack_passage, searched_text
from memoryd.notes.formats.replaces import read_marks
from memoryd.notes.items import Policy
from memoryd.notes.note import Note, read_note
from memoryd.system.steps import Steps, finish
from memoryd.text.decode import Decoded
from memoryd.text.terms import chunks_of, name_key, spellings, term_line, terms_of_chunks
from memoryd.workspace.areas import is_archive_entry, is_conversation
from memoryd.workspace.files import Contents, Fingerprint, UnreadableNoteError, read_file, text_of

log = logging.getLogger(__name__)


class ReadTask(NamedTuple):
    """Names a note that has to be read, and carries what is needed to read it."""

    file: str  # the absolute path
    path: str  # the path from the workspace root
    number: int  # the note's number in the index
    fingerprint: Fingerprint
    policy: Policy | None


def extract_note(task: ReadTask) -> ExtractedNote:
    """Read one note for the index. Raise OSError if the file can't be read.

    If the file is not a usable note, the result has no passages, and its record says why.
    """
    return finish(_extraction(task))


def extract_notes(tasks: Sequence[ReadTask]) -> list[ExtractedNote | None]:
    """Do what `extract_note` does for several notes. The result is None for a file that can't be read.

    Each step is taken for all the notes before the next. That is a quarter quicker than one note after
    another, because the step's code and tables stay in the processor's cache.
    """
    results: list[ExtractedNote | None] = [None] * len(tasks)
    unfinished = deque(enumerate(map(_extraction, tasks)))
    while unfinished:
        position, steps = unfinished.popleft()
        try:
            next(steps)
        except StopIteration as done:
            results[position] = done.value
        except OSError:
            continue
        else:
            unfinished.append((position, steps))
    return results


def _extraction(task: ReadTask) -> Steps[ExtractedNote]:
    """Read, decode, parse and analyse a note, with a pause after each step."""
    record = IndexRecord(task.path, task.number, task.fingerprint)
    try:
        contents = read_file(task.file)
        record = replace(record, fingerprint=contents.fingerprint, racy=contents.racy)
        yield None
        decoded = text_of(contents.data)
        yield None
        full_record, note = _parse(record, contents, decoded, task.policy)
        yield None
        return _extract(full_record, note)
    except UnreadableNoteError as error:
        return ExtractedNote(replace(record, problem=str(error)), [], [])


def _parse(
    record: IndexRecord, contents: Contents, decoded: Decoded, policy: Policy | None
) -> tuple[IndexRecord, Note]:
    """Parse the file's text. Return the record with the note's details filled in, and the note."""
    text = decoded.plain
    try:
        note = read_note(record.path, text, policy)
    except BaseException as error:  # A panic in the Markdown parser does not derive from Exception.
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        log.exception("parser failed", extra={"path": record.path})
        raise UnreadableNoteError(
            f"memoryd failed to parse it ({type(error).__name__}). Please report this."
        ) from error

    marks = tuple(read_marks(text))
    if is_conversation(record.path):  # Whatever it says, it names no note, links to none and replaces none.
        note = Note(note.title, note.day, names=[], ids=[], passages=note.passages)
        marks = ()

    problem = note.problem
    if decoded.doubt:
        problem = f"indexed, but {decoded.doubt}. Save it as UTF-8."
    full_record = replace(
        record,
        digest=hashlib.blake2b(contents.data, digest_size=12).hexdigest(),
        problem=problem,
        title=note.title,
        day=note.day,
        tags=" ".join(note.tags),
        tag_keys=note.tag_keys,
        passages=len(note.passages),
        anchors=tuple(note.anchors),
        links=note.links,
        ids=tuple(note.ids),
        replaces=marks,
    )
    return full_record, note


def _extract(record: IndexRecord, note: Note) -> ExtractedNote:
    """Turn each passage into a row of field values. The comment on `Row` describes them."""
    is_archived = is_archive_entry(record.path)
    rows: list[Row] = []
    distinct_chunks: set[str] = set()
    for passage in note.passages:
        chunks = chunks_of(searched_text(record.path, passage.text))
        distinct_chunks.update(chunks)

        day_ordinal = 0
        if day := passage.day or record.day:
            day_ordinal = day.toordinal()

        hidden_from = 0
        if is_archived:
            hidden_from = 1  # This is the first day of the calendar, so the passage is always hidden.
        elif passage.expires:
            hidden_from = passage.expires.toordinal() + 1

        context = term_line(context_of(record, passage))
        heading_keys = [name_key(heading) for heading in passage.opens]
        rows.append(
            (pack_passage(passage), terms_of_chunks(chunks), context, heading_keys, day_ordinal, hidden_from)
        )
    return ExtractedNote(record, rows, _note_fields(record, note, distinct_chunks))


def _note_fields(record: IndexRecord, note: Note, distinct_chunks: set[str]) -> list[tuple[str, str]]:
    """Return the fields of the note's own document, as pairs of a field name and a value."""
    fields = [
        ("whole", term_line(f"{record.title} {record.tags}")),
        ("spelling", " ".join(spellings(" ".join(distinct_chunks)))),
    ]
    fields += [("name", key) for key in set(map(name_key, note.names)) if key]
    fields += [("alias", key) for key in set(map(name_key, note.ids)) if key]
    fields += [("cites", key) for key in note.cites]
    return fields
