"""What the index holds: a document for each note, one for each passage, and one about the index.

A note's document carries its record, so a fingerprint is committed together with its passages.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import tantivy
from tantivy import Document

from memoryd.notes.anchors import Anchor
from memoryd.notes.formats.jsonl import is_jsonl, unescape
from memoryd.notes.passages import Passage
from memoryd.text.dates import date_in_words
from memoryd.text.terms import ANALYSER
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import Fingerprint

# Raise the number whenever the same note would give other documents.
FORMAT = f"8, {ANALYSER}"

PASSAGE_BITS = 24  # a passage's id is its note's number, then its own


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_bytes_field("stored", stored=True)
    builder.add_text_field("kind", tokenizer_name="raw", index_option="basic")
    # Signed, since a delete by term takes any Python int for one, and would match nothing.
    builder.add_integer_field("note", indexed=True, fast=True)
    # Notes.
    builder.add_text_field("whole", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("spelling", tokenizer_name="whitespace", index_option="basic")  # unstemmed
    builder.add_text_field("name", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("alias", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("cites", tokenizer_name="raw", index_option="basic")
    # Passages.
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
    """What is remembered of one file, indexed or skipped."""

    path: str
    number: int
    fingerprint: Fingerprint
    digest: str = ""  # empty when the file was skipped
    racy: bool = False
    problem: str | None = None
    title: str = ""
    day: date | None = None
    tags: str = ""
    passages: int = 0
    anchors: tuple[Anchor, ...] = ()
    links: str = ""  # packed by notes.links
    ids: tuple[str, ...] = ()  # ids and aliases, by which others link to it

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
        return cls(**fields)


# A passage: packed, its terms, its context's, its headings' keys, its day, and the day that hides it or 0.
Row = tuple[bytes, str, str, list[str], int, int]


class ExtractedNote(NamedTuple):
    """One note, ready for the index."""

    record: IndexRecord
    rows: list[Row]
    fields: list[tuple[str, str]]  # of the note's own document


def pack_passage(passage: Passage) -> bytes:
    return _pack(passage[1:]) + passage.text.encode()


def unpack_passage(stored: bytes) -> Passage:
    whole = stored.decode()
    (line, ends, section, headings, opens, day, expires, first, last), start = _decoder.raw_decode(whole)
    return Passage(whole[start:], line, ends, section, headings, opens, _day(day), _day(expires), first, last)


_decoder = json.JSONDecoder()
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=date.toordinal)


def _pack(value: object) -> bytes:
    return _encoder.encode(value).encode(errors="replace")


def _day(ordinal: int | None) -> date | None:
    return date.fromordinal(ordinal) if ordinal else None


def searched_text(path: str, text: str) -> str:
    return unescape(text) if is_jsonl(path) else text


def context_of(record: IndexRecord, passage: Passage) -> str:
    """The words around a passage that say what it is about."""
    name = record.path.rpartition("/")[2].rpartition(".")[0]
    day = passage.day or record.day
    labels = dict.fromkeys([name, record.title, *passage.headings, record.tags])
    return " ".join(labels) + (" " + date_in_words(day) if day else "")


def documents(entry: ExtractedNote) -> Iterator[Document]:
    record, rows, fields = entry
    kind = "abstract" if is_abstract(record.path) else "passage"
    whole = _document("note", record.pack(), record.number)
    for field, text in fields:
        whole.add_text(field, text)
    for n, (stored, body, context, headings, day, hidden_from) in enumerate(rows):
        document = _document(kind, stored, record.number)
        document.add_unsigned("id", record.number << PASSAGE_BITS | n)
        document.add_text("body", body)
        document.add_text("context", context)
        for heading in headings:
            document.add_text("heading", heading)
        document.add_unsigned("day", day)
        if hidden_from:
            document.add_unsigned("hidden_from", hidden_from)
        whole.add_text("whole", body)
        yield document
    yield whole


def about_document(about: dict[str, object]) -> Document:
    return _document("about", _pack(about), 0)


def _document(kind: str, stored: bytes, note: int) -> Document:
    document = Document()
    document.add_text("kind", kind)
    document.add_bytes("stored", stored)
    document.add_integer("note", note)
    return document
