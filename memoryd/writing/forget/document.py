"""Cut whole lines out of a note in any encoding. The lines that stay keep their bytes."""

import codecs
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from memoryd.notes.formats.entries import is_separator
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.lines import Lines
from memoryd.notes.outline import read_outline
from memoryd.text.line_ends import line_end
from memoryd.text.phrases import LEGACY_ENCODINGS, Phrases, matching_lines
from memoryd.workspace.files import UnreadableNoteError, text_of

# The mark of UTF-32 starts with that of UTF-16, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class Cut:
    """Replaces the lines from `start` up to `stop`, which count from 0. `replacement` has no line end.

    A cut of the kind `upkeep` erases nothing that a person wrote, and is not listed.
    """

    start: int
    stop: int
    replacement: str = ""
    kind: Literal["item", "copy", "upkeep"] = "item"


def _split_lines(data: bytes) -> list[bytes]:
    """Split as `get` counts lines: a CR alone ends one only in a file that has no LF."""
    if b"\n" in data:
        return io.BytesIO(data).readlines()
    return data.splitlines(keepends=True)


def _without_spare_separators(lines: dict[int, str]) -> dict[int, str]:
    """Return the numbered lines of a file of entries, with separators only between two entries."""
    kept: dict[int, str] = {}
    follows_entry = False
    for number, text in lines.items():
        if follows_entry or not is_separator(text):
            kept[number] = text
        follows_entry = not is_separator(text)
    if kept and not follows_entry:
        kept.popitem()
    return kept


class Document:
    """Holds a note's lines, both as text and as bytes, and the cuts that are planned in it."""

    def __init__(self, path: str, data: bytes) -> None:
        """Split the note into lines, or raise UnreadableNoteError."""
        self.path = path
        self.data = data
        self._bom = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
        self._encoding = _BYTE_ORDER_MARKS.get(self._bom) or text_of(data).encoding
        self._is_wide = self._encoding.startswith(("utf-16", "utf-32"))
        self._raw_lines = self._split(data.removeprefix(self._bom))
        self.texts = [self._text_of(line, self._encoding) for line in self._raw_lines]
        self.cuts: list[Cut] = []
        self._cut_lines: set[int] = set()

    def _split(self, body: bytes) -> list[bytes]:
        if not self._is_wide:
            return _split_lines(body)
        try:
            as_utf8 = body.decode(self._encoding).encode()
        except UnicodeError:
            raise UnreadableNoteError(f"it is damaged {self._encoding.upper()}. Save it as UTF-8.") from None
        return [line.decode().encode(self._encoding) for line in _split_lines(as_utf8)]

    @staticmethod
    def _text_of(line: bytes, encoding: str) -> str:
        text = line.decode(encoding, errors="replace")
        if text.endswith("\r"):
            return text[:-1] + "\n"
        return text

    @cached_property
    def lines(self) -> Lines:
        text = "".join(self.texts)
        if is_jsonl(self.path):
            return Lines(text, read_outline(""))
        return Lines(text, read_outline(text))

    def lines_holding(self, phrases: Phrases) -> list[int]:
        """Return the numbers of the lines that hold a phrase. If the encoding is a guess, all are tried."""
        found = matching_lines(self.texts, phrases.find)
        if not self._is_wide and self.data.decode(errors="replace").encode() != self.data:
            for encoding in ("utf-8", *LEGACY_ENCODINGS):
                texts = [self._text_of(line, encoding) for line in self._raw_lines]
                found |= matching_lines(texts, phrases.find)
        return sorted(found)

    def is_cut(self, number: int) -> bool:
        return number in self._cut_lines

    def add(self, cut: Cut) -> None:
        """Plan a cut. It takes the place of the earlier cuts that it overlaps, and covers their lines too."""
        if not self._cut_lines.isdisjoint(range(cut.start, cut.stop)):
            overlapped = [old for old in self.cuts if old.start < cut.stop and cut.start < old.stop]
            self.cuts = [old for old in self.cuts if old not in overlapped]
            start = min(old.start for old in (cut, *overlapped))
            stop = max(old.stop for old in (cut, *overlapped))
            cut = Cut(start, stop, cut.replacement, cut.kind)
        self.cuts.append(cut)
        self._cut_lines.update(range(cut.start, cut.stop))

    def text_of(self, cut: Cut) -> str:
        return "".join(self.texts[cut.start : cut.stop]).replace("\r\n", "\n").rstrip("\n")

    def remaining(self) -> dict[int, str]:
        """Return the lines that the cuts leave, by their old numbers. A gap keeps one blank line at most."""
        replacements = {cut.start: cut.replacement for cut in self.cuts if cut.replacement}
        kept: dict[int, str] = {}
        follows_blank = True
        follows_gap = False
        for number, text in enumerate(self.texts):
            if number in replacements:
                text = replacements[number] + line_end(text)
            elif self.is_cut(number):
                follows_gap = True
                continue
            if text.strip() or not (follows_gap and follows_blank):
                kept[number] = text
            follows_blank = not text.strip()
            follows_gap = False
        if follows_gap and follows_blank and kept:
            kept.popitem()
        if self.cuts and any(map(is_separator, self.texts)) and self.lines.outline.has_entries:
            return _without_spare_separators(kept)
        return kept

    def after(self) -> bytes:
        """Return the note's bytes after the cuts."""
        pieces = [self._bom]
        for number, text in self.remaining().items():
            if self.is_cut(number):
                pieces.append(text.encode(self._encoding, errors="replace"))
            else:
                pieces.append(self._raw_lines[number])
        return b"".join(pieces)
