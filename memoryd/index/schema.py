"""What the index holds: a document for each note, one for each passage, and one for the index's metadata.

A note's document carries its record, so a fingerprint is committed together with its passages.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, TypedDict

import tantivy
from tantivy import Document

from memoryd.notes.anchors import Anchor
from memoryd.notes.formats.jsonl import is_jsonl, unescape
from memoryd.notes.formats.replaces import Replacement
from memoryd.notes.passages import Passage
from memoryd.system.paths import MEMORY_FOLDER
from memoryd.text.dates import date_in_words
from memoryd.text.terms import ANALYSER
from memoryd.workspace.areas import is_abstract, is_conversation
from memoryd.workspace.files import Fingerprint

# Raise the number whenever a change in the code makes the same note give different documents.
FORMAT = f"15, {ANALYSER}"

# A passage's id has its position within the note in these low bits, and the note's number above them.
PASSAGE_BITS = 24
_CONTEXT_FOLDERS = 3  # how many of the folders above a note say what it is about


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_bytes_field("stored", stored=True)
    builder.add_text_field("kind", tokenizer_name="raw", index_option="basic")
    # This field is signed. A delete by term treats any Python int as signed, and would match nothing else.
    builder.add_integer_field("note", indexed=True, fast=True)
    # These are the fields of a note's document.
    builder.add_text_field("whole", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("spelling", tokenizer_name="whitespace", index_option="basic")  # unstemmed
    builder.add_text_field("name", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("alias", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("cites", tokenizer_name="raw", index_option="basic")
    # These are the fields of a passage's document.
    builder.add_unsigned_field("id", indexed=True, fast=True)
    builder.add_text_field("body", tokenizer_name="whitespace")
    builder.add_text_field("context", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("heading", tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("day", fast=True)  # 0 when only git can tell
    builder.add_unsigned_field("hidden_from", indexed=True, fast=True)
    return builder.build()


SCHEMA = _schema()


@dataclass(frozen=True, slots=True)
class IndexRecord:
    """Holds what the index knows about one file, whether the file was indexed or skipped.

    The order of the fields is part of the index's format.
    """

    path: str
    number: int
    fingerprint: Fingerprint
    digest: str = ""  # a hash of the contents, or empty if the file was skipped
    racy: bool = False  # The file was so new that another write could have left its fingerprint the same.
    problem: str | None = None
    title: str = ""
    day: date | None = None
    tags: str = ""
    passages: int = 0
    anchors: tuple[Anchor, ...] = ()
    links: str = ""  # packed by notes.links
    ids: tuple[str, ...] = ()  # ids and aliases, by which others link to it
    replaces: tuple[Replacement, ...] = ()  # the lines of logs that its items replace
    tag_keys: tuple[str, ...] = ()  # what the `tag` of a search is compared with

    def pack(self) -> bytes:
        return _pack([getattr(self, name) for name in self.__slots__])

    @classmethod
    def unpack(cls, stored: bytes) -> "IndexRecord":
        fields = dict(zip(cls.__slots__, json.loads(stored), strict=True))
        fields["fingerprint"] = tuple(fields["fingerprint"])
        fields["day"] = _day(fields["day"])
        fields["anchors"] = tuple(
            Anchor(tuple(words), to, tuple(keys), _day(end)) for words, to, keys, end in fields["anchors"]
        )
        fields["ids"] = tuple(fields["ids"])
        fields["tag_keys"] = tuple(fields["tag_keys"])
        fields["replaces"] = tuple(Replacement(*mark) for mark in fields["replaces"])
        return cls(**fields)


class IndexMetadata(TypedDict):
    """Holds the facts about the whole index that each commit stores."""

    generation: int  # grows by one with each commit, and is 0 before the first
    rules: str  # the settings that the notes were read with
    rewritten: int  # how many notes were rewritten or removed since the index was built
    format: str


# A row holds the field values of one passage. It is a plain tuple because that is the fastest to pickle.
Row = tuple[
    bytes,  # the packed passage
    str,  # the terms of its text
    str,  # the terms of its context
    list[str],  # the keys of the headings that it opens
    int,  # the ordinal of its date, or 0 if it has none
    int,  # the ordinal of the first day on which search hides it, or 0 for never
]


class ExtractedNote(NamedTuple):
    """Holds one note in a form that is ready to be added to the index."""

    record: IndexRecord
    rows: list[Row]
    fields: list[tuple[str, str]]  # the field names and values of the note's own document


def pack_passage(passage: Passage) -> bytes:
    """Serialize a passage as a JSON array of all its fields but the text, followed by the plain text."""
    return _pack(passage[1:]) + passage.text.encode()


def unpack_passage(stored: bytes) -> Passage:
    decoded = stored.decode()
    fields, text_start = _decoder.raw_decode(decoded)
    line, ends, section, headings, opens, day, expires, first, last = fields
    text = decoded[text_start:]
    return Passage(text, line, ends, section, headings, opens, _day(day), _day(expires), first, last)


_decoder = json.JSONDecoder()
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=date.toordinal)


def _pack(value: object) -> bytes:
    return _encoder.encode(value).encode(errors="replace")


def _day(ordinal: int | None) -> date | None:
    if not ordinal:
        return None
    return date.fromordinal(ordinal)


def searched_text(path: str, text: str) -> str:
    """Return the text as a search sees it. In a JSONL file, that means with its escapes decoded."""
    if is_jsonl(path):
        return unescape(text)
    return text


def context_of(record: IndexRecord, passage: Passage) -> str:
    """Return the words that say what a passage is about: its path, title, headings, tags and date."""
    *folders, file_name = record.path.removeprefix(f"{MEMORY_FOLDER}/").split("/")
    stem = file_name.rpartition(".")[0]
    distinct_labels = dict.fromkeys(
        [*folders[-_CONTEXT_FOLDERS:], stem, record.title, *passage.headings, record.tags]
    )
    context = " ".join(distinct_labels)
    if day := passage.day or record.day:
        context += " " + date_in_words(day)
    return context


def documents(extracted: ExtractedNote) -> Iterator[Document]:
    """Yield a document for each passage, and then the note's own document."""
    record, rows, fields = extracted
    kind = "passage"
    if is_abstract(record.path):
        kind = "abstract"
    note_document = _document("note", record.pack(), record.number)
    if is_conversation(record.path):
        kind = "conversation"
        note_document.add_text("kind", "imported")
    for field, text in fields:
        note_document.add_text(field, text)
    for position, (stored, body, context, headings, day, hidden_from) in enumerate(rows):
        document = _document(kind, stored, record.number)
        document.add_unsigned("id", (record.number << PASSAGE_BITS) | position)
        document.add_text("body", body)
        document.add_text("context", context)
        for heading in headings:
            document.add_text("heading", heading)
        document.add_unsigned("day", day)
        if hidden_from:
            document.add_unsigned("hidden_from", hidden_from)
        note_document.add_text("whole", body)
        yield document
    yield note_document


def metadata_document(metadata: IndexMetadata) -> Document:
    return _document("about", _pack(metadata), 0)


def _document(kind: str, stored: bytes, note: int) -> Document:
    document = Document()
    document.add_text("kind", kind)
    document.add_bytes("stored", stored)
    document.add_integer("note", note)
    return document
