"""Cut what memoryd derived from erased text out of abstracts, digests and the headers of archive entries.

A copy need not hold the whole text: a keyword is one word of it, and a digest shortens a long line.
"""

import json
import posixpath
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from memoryd.janitor.archive import HEADER, header_line
from memoryd.notes.formats.abstract import BEGIN, END, KEYWORDS_LABEL, SUBJECT_SEPARATOR, parse_topic
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import MASK
from memoryd.system.paths import MEMORY_FOLDER, is_within
from memoryd.text.phrases import Phrases, comparable
from memoryd.text.terms import terms
from memoryd.writing.digest import (
    BEGIN_MARK,
    FINDING_LINE,
    OTHER_ENGLISH,
    end_mark,
    line_checksum,
    split_at_end_mark,
)
from memoryd.writing.forget.document import Cut, Document
from memoryd.writing.forget.innermost import PLACEHOLDER

_REQUIRED_FIELDS = ("format", "source", "headings", "expired")
_SHORTENED_TERMS = 8  # A text of more terms may have been cut in the middle of its last word.


class Copies:
    """Tells whether a derived text came from erased text."""

    def __init__(
        self, phrases: Phrases, erased: list[tuple[str, str]], remaining: Callable[[str], list[str]]
    ) -> None:
        """`erased` has the path ("" if it is unknown) and the text of each item.

        `remaining` gives the comparable texts that the notes at or below a path will have.
        """
        self._phrases = phrases
        self._erased = [(path, set(terms(text))) for path, text in erased]
        self._remaining = remaining

    def is_copy(self, text: str, source: str) -> bool:
        """Tell whether a text that was derived from the note or folder `source` must go.

        It must if it holds a phrase, or if an erased item has all its words and no note there still has it.
        """
        if self._phrases.in_text(text):
            return True
        words = terms(without_tags(text).replace(MASK, " "))
        if len(words) > _SHORTENED_TERMS:
            words.pop()
        sources = [erased for path, erased in self._erased if not path or is_within(path, source)]
        if not words or not any(erased.issuperset(words) for erased in sources):
            return False
        piece = comparable(text.rstrip("…"))
        return not any(piece in note for note in self._remaining(source))


def has_generated_text(data: bytes) -> bool:
    """Tell whether a file has an abstract's or a digest's block, which may have pieces of any item."""
    return Phrases([BEGIN, BEGIN_MARK]).in_bytes(data)


def cut_abstract(document: Document, copies: Copies) -> None:
    """Cut the topics and keywords that are copies out of the generated block."""
    folder = posixpath.dirname(document.path)
    # The abstract of the memory folder may also describe the notes outside it.
    sources = {folder}
    if folder == MEMORY_FOLDER and any("../" in text for text in document.texts):
        sources.add("")

    def is_copy(text: str) -> bool:
        return any(copies.is_copy(text, source) for source in sources)

    in_block = False
    for number, text in enumerate(document.texts):
        line = text.rstrip()
        if line in (BEGIN, END):
            in_block = line == BEGIN
        elif in_block and (topic := parse_topic(line)):
            if any(map(is_copy, [topic.name, *topic.name.split(SUBJECT_SEPARATOR)])):
                document.add(Cut(number, number + 1, kind="copy"))
        elif in_block and line.startswith(KEYWORDS_LABEL):
            keywords = line.removeprefix(KEYWORDS_LABEL).split(", ")
            kept = [keyword for keyword in keywords if not is_copy(keyword)]
            if not kept:
                document.add(Cut(number, number + 1, kind="copy"))
            elif kept != keywords:
                document.add(Cut(number, number + 1, KEYWORDS_LABEL + ", ".join(kept), "copy"))


def cut_digest(document: Document, copies: Copies) -> None:
    """Cut the generated findings and subjects that are copies. A subject goes with its last finding."""
    head, checksums, _ = split_at_end_mark("".join(document.texts))
    if not checksums:
        return
    kept_logs: list[str] = []  # of the findings that stay under the heading that comes next, going upward
    has_lines = False
    for number in reversed(range(head.count("\n"))):
        line = document.texts[number].rstrip()
        is_generated = line_checksum(line) in checksums
        if is_generated and line.startswith("## "):
            subject = line.removeprefix("## ")
            if not has_lines:
                document.add(Cut(number, number + 1, kind="copy"))
            elif all(copies.is_copy(subject, log) for log in kept_logs or [""]):
                document.add(Cut(number, number + 1, f"## {OTHER_ENGLISH}", "copy"))
            kept_logs = []
            has_lines = False
        elif is_generated and (finding := FINDING_LINE.fullmatch(line)):
            log = posixpath.normpath(f"{posixpath.dirname(document.path)}/{unquote(finding['link'])}")
            if copies.is_copy(finding["value"], log):
                document.add(Cut(number, number + 1, kind="copy"))
            else:
                kept_logs.append(log)
                has_lines = True
        elif line:
            has_lines = True


def renew_checksums(document: Document) -> None:
    """Make a digest's end mark list the generated lines that stay, and no checksum of an erased one."""
    head, checksums, _ = split_at_end_mark("".join(document.texts))
    if not checksums:
        return
    end = head.count("\n")
    kept = {
        line_checksum(text)
        for number, text in document.remaining().items()
        if number < end and line_checksum(document.texts[number]) in checksums
    }
    if kept != checksums:
        document.add(Cut(end, end + 1, end_mark(kept), "upkeep"))


def read_header(document: Document) -> dict[str, Any] | None:
    """Return the fields of an archive entry's header, or None if it has no valid one."""
    match = HEADER.match("".join(document.texts[:1]) + "\n")
    if not match:
        return None
    try:
        fields: dict[str, Any] = json.loads(match[1])
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields.get("source"), str) or not isinstance(fields.get("headings"), list):
        return None
    return fields


def cut_header(document: Document, header: Mapping[str, Any], copies: Copies, source: str) -> None:
    """Rewrite an entry's header without the copies in it, and with `source` as its note's path."""
    headings = []
    for heading in header["headings"]:
        if copies.is_copy(str(heading), header["source"]):
            heading = PLACEHOLDER
        headings.append(heading)
    fields = {
        name: value
        for name, value in header.items()
        if name in _REQUIRED_FIELDS
        or not isinstance(value, str)
        or not copies.is_copy(value, header["source"])
    }
    fields |= {"source": source, "headings": headings}
    if fields != header:
        document.add(Cut(0, 1, header_line(fields), "copy"))
