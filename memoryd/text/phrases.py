"""Find literal phrases in text or bytes, whatever their case, spacing, escapes and encoding."""

import bisect
import codecs
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import unquote

from memoryd.text.terms import CJK, is_cjk

# Each of these ends a line with the byte of LF, which is never a part of another character.
LEGACY_ENCODINGS = ("gb18030", "big5", "cp932", "cp949", "cp1252")
_WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[\\"/bfnrt])++')
_QUOTE_MARKS = re.compile(r"^[ \t]*+>[ \t>]*+", re.MULTILINE)
_SPACE_IN_CJK = re.compile(f"(?<=[{CJK}]) (?=[{CJK}])")

# A function that yields the start and end of each match in a text that `comparable` returned.
Finder = Callable[[str], Iterable[tuple[int, int]]]


def comparable(text: str) -> str:
    """Remove the differences of case, Unicode form and spacing, and the backslashes that escape markup.

    NULs go too, so that lines which a script has appended in UTF-16 can be read.
    """
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\\", "").replace("\0", "")
    spaced = " ".join(folded.split())
    if spaced.isascii():
        return spaced
    return _SPACE_IN_CJK.sub("", spaced)


def _decoded(text: str) -> str:
    """Return the text with JSON's escapes decoded, and without the marks of a block quote."""
    unescaped = _JSON_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), text)
    return _QUOTE_MARKS.sub("", unescaped)


_VIEWS: tuple[Callable[[str], str], ...] = (str, _decoded, unquote)


def comparable_views(text: str) -> list[str]:
    """Return the text in comparable form: as it is written, and with each kind of escape decoded."""
    return [comparable(view) for view in dict.fromkeys(view(text) for view in _VIEWS)]


def matching_lines(lines: Sequence[str], find: Finder) -> set[int]:
    """Return the numbers, from 0, of the lines that a match touches. A match may span a line break."""
    found: set[int] = set()
    for view in dict.fromkeys(tuple(map(view, lines)) for view in _VIEWS):
        pieces = _joinable([comparable(line) for line in view])
        ends = list(itertools.accumulate(map(len, pieces)))
        for start, end in find("".join(pieces)):
            touched = range(bisect.bisect_right(ends, start), bisect.bisect_left(ends, end) + 1)
            found.update(number for number in touched if pieces[number])
    return found


def _joinable(lines: list[str]) -> list[str]:
    """Put a space before each comparable line where `comparable` would leave one for the line break."""
    pieces = []
    last_char = ""
    for line in lines:
        piece = line
        if line and last_char and not (is_cjk(last_char) and is_cjk(line)):
            piece = " " + line
        pieces.append(piece)
        last_char = line[-1:] or last_char
    return pieces


def possible_texts(data: bytes) -> Iterator[str]:
    """Yield the bytes in each encoding that they may have. No guess is trusted, since a file may mix them."""
    text = data.decode(errors="replace")
    yield text
    if b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        for encoding in _WIDE_ENCODINGS:
            yield data.decode(encoding, errors="replace")
    if text.encode() != data:
        for encoding in LEGACY_ENCODINGS:
            yield data.decode(encoding, errors="replace")


class Phrases:
    """Looks for any of some phrases. `texts` has them in comparable form."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(filter(None, map(comparable, phrases))))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each match in a comparable text."""
        for phrase in self.texts:
            start = text.find(phrase)
            while start >= 0:
                yield start, start + len(phrase)
                start = text.find(phrase, start + 1)

    def in_text(self, text: str) -> bool:
        return any(phrase in view for view in comparable_views(text) for phrase in self.texts)

    def in_bytes(self, data: bytes) -> bool:
        return any(map(self.in_text, possible_texts(data)))

    def replaced(self, text: str, replacement: str) -> str:
        """Put `replacement` in the place of each phrase, or of the whole text if a phrase is in disguise."""
        if not self.in_text(text):
            return text
        for phrase in self.texts:
            text = re.sub(re.escape(phrase), lambda _: replacement, text, flags=re.IGNORECASE)
        if self.in_text(text):
            return replacement
        return text
