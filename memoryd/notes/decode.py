"""Bytes to text, for files as editors and Windows save them."""

import codecs
import re
from dataclasses import dataclass, replace

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16's, which is its prefix
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 4096
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")

# For each legacy codec, the lead bytes of its everyday characters. Most bytes decode under most of
# these codecs, but into everyday characters only under the right one.
_EVERYDAY_LEADS = {
    "gb18030": (range(0xA1, 0xA4), range(0xB0, 0xD8)),
    "big5": (range(0xA1, 0xC7),),
    "cp932": (range(0x81, 0x84), range(0x88, 0x99)),
}
_KOREAN = re.compile(r"(?:[\x00-\x7f가-힣])*")
_KOREAN_SPACING = re.compile(r"[가-힣]{2} [가-힣]{2}")


class NotTextError(ValueError):
    """The bytes are no text in any encoding that we know."""


@dataclass(frozen=True)
class Decoded:
    """A file's text with its own line ends. When there is no `doubt`, `encode(text)` is the file."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""
    doubt: str | None = None

    @property
    def plain(self) -> str:
        """The text as the index and `get` show it, with LF line ends."""
        return self.text.replace("\r\n", "\n")

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    bom, encoding = next(((b, e) for b, e in _BOMS if data.startswith(b)), (b"", _bare_encoding(data)))
    body = data[len(bom) :]
    try:
        decoded = Decoded(body.decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        text = body.decode(encoding, errors="replace")
        damaged = Decoded(text, encoding, bom, f"some bytes are not valid {encoding.upper()}")
        mostly_valid = len(_NOT_ASCII.findall(text)) > 5 * text.count("\ufffd")
        decoded = damaged if bom or encoding != "utf-8" or mostly_valid else _legacy(data)
    sample = decoded.text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) > len(sample) / 20:
        raise NotTextError
    if "\n" not in decoded.text and "\r" in decoded.text.rstrip():
        # As one line, a tag in it would govern the whole file.
        return replace(decoded, text=decoded.text.replace("\r", "\n"), doubt="its lines end in CR, not LF")
    return decoded


def _bare_encoding(data: bytes) -> str:
    """UTF-16 with no BOM shows as NULs on one side of each ASCII character."""
    even, odd = data[0:_SAMPLE:2].count(0), data[1:_SAMPLE:2].count(0)
    if len(data) % 2 == 0 and b"\0\0\0" not in data[:_SAMPLE] and not (even + odd and _has_stray_nuls(data)):
        if odd > 4 * even and b"\n\0" in data:
            return "utf-16-le"
        if even > 4 * odd and b"\0\n" in data:
            return "utf-16-be"
    return "utf-8"


def _has_stray_nuls(data: bytes) -> bool:
    """Whether it is UTF-8 with a NUL here and there, as pasted output has."""
    return data.count(0) <= data.count(b"\n") and "\ufffd" not in data.decode(errors="replace")


def _legacy(data: bytes) -> Decoded:
    korean = data.decode("euc_kr", errors="replace")
    # Its bytes are everyday Chinese too, but Chinese never stays within Hangul's half of the table.
    if _KOREAN.fullmatch(korean[:_SAMPLE]) and _KOREAN_SPACING.search(korean):
        return Decoded(korean, "euc_kr", doubt="it is not UTF-8, and was read as EUC-KR")
    share, encoding = max(((_everyday_share(data, e), e) for e in _EVERYDAY_LEADS), key=lambda p: p[0])
    if share < 0.5:
        encoding = "cp1252"
    text = data.decode(encoding, errors="replace")
    if encoding == "gb18030" and share > 0.85 and text.encode(encoding) == data:
        return Decoded(text, encoding)
    return Decoded(text, encoding, doubt=f"it is not UTF-8, and was read as {encoding.upper()}")


def _everyday_share(data: bytes, encoding: str) -> float:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        return 0
    pairs = [char.encode(encoding, "replace") for char in _NOT_ASCII.findall(text)[:_SAMPLE]]
    # Read as Chinese or Japanese, a Latin-1 letter swallows the ASCII letter after it: `cafés`.
    if not re.search(r"[^\x00-\x7f]{2}", text) and any(pair[-1] < 0x80 for pair in pairs):
        return 0
    lowest_trail = 0xA1 if encoding == "gb18030" else 0
    everyday = (
        len(pair) == 2 and pair[1] >= lowest_trail and any(pair[0] in r for r in _EVERYDAY_LEADS[encoding])
        for pair in pairs
    )
    return sum(everyday) / max(len(pairs), 1)
