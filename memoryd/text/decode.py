"""Decode a file's bytes. chardet names the encoding, and a round trip tells if it may be rewritten."""

import codecs
from dataclasses import dataclass, replace

import chardet

from memoryd.text.line_ends import with_line_ends

_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp1252"),
)
_MIN_CONFIDENCE = 0.01
# A file that fits no candidate is usually UTF-8 to which a script has added lines in another encoding.
_DEFAULT = "utf-8"
# Only these are beyond doubt. EUC-KR is also valid GB18030, so a round trip proves nothing for the others.
_WRITABLE = (
    ("utf-8", b""),
    ("utf-8", codecs.BOM_UTF8),
    ("utf-16-le", codecs.BOM_UTF16_LE),
    ("utf-16-be", codecs.BOM_UTF16_BE),
    ("utf-32-le", codecs.BOM_UTF32_LE),
    ("utf-32-be", codecs.BOM_UTF32_BE),
)


class NotTextError(ValueError):
    """The bytes are binary."""


@dataclass(frozen=True)
class Decoded:
    """A file's text, with LF or CRLF line ends. If it has no `doubt`, `encode(text)` gives its bytes."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""
    doubt: str | None = None  # why the file must not be rewritten
    ends_in_cr: bool = False  # The file's lines end in CR alone, where `text` has LF.

    @property
    def plain(self) -> str:
        """Return the text as the index and `get` show it, with LF line ends."""
        return self.text.replace("\r\n", "\n")

    def encode(self, text: str) -> bytes:
        if self.ends_in_cr:
            text = with_line_ends(text, "\r")
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Decode a file, and note any doubt that it could be written back. Raise NotTextError if it is binary."""
    guess = _guess_encoding(data)
    text = data.decode(guess, errors="replace")
    decoded = _as_read(data, text, guess)
    if "\n" not in text and "\r" in text:
        # If the file were read as one line, a tag in it would govern all of it.
        return replace(decoded, text=with_line_ends(text, "\n"), ends_in_cr=True)
    return decoded


def _as_read(data: bytes, text: str, guess: str) -> Decoded:
    for encoding, bom in _WRITABLE:
        if bom + text.encode(encoding) == data:
            return Decoded(text, encoding, bom)
    if guess == _DEFAULT:
        return Decoded(text, guess, doubt="it is not valid UTF-8, and was read with some bytes left out")
    return Decoded(text, guess, doubt=f"it is not valid UTF-8, and was read as {guess.upper()}")


def _guess_encoding(data: bytes) -> str:
    detected = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_CANDIDATES,
        no_match_encoding=None,
        compat_names=False,
    )
    guess = detected["encoding"]
    if not guess and b"\0" in data:
        raise NotTextError
    if not guess or detected["confidence"] < _MIN_CONFIDENCE:
        return _DEFAULT
    return guess
