"""Text to index terms, the same way for notes and for queries.

A word gives its folded stem. A compound (`maxResults`, `max_results`, `deploy-scf`) gives the joined
whole and then its parts. Chinese, Japanese and Korean give each character and each neighbouring pair,
in reading order, so that any piece of a run is a contiguous piece of its terms. Traditional
characters give the terms of their Simplified forms.
"""

import operator
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator

import Stemmer

from memoryd.text.hanzi import TABLES, simplified

CJK = (
    "\u1100-\u11ff\u2e80-\u2fdf\u3005\u3007\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3131-\u318e"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
_LETTER = rf"[^\W_{CJK}]"
_PLAIN = rf"{_LETTER}++(?:[\u0300-\u036f]++{_LETTER}*+)*+"  # a decomposed accent doesn't end a word
WORD = re.compile(rf"{_PLAIN}(?:[-_]++{_PLAIN})*+|[{CJK}]++")
_CJK_RUN = re.compile(f"[{CJK}]+")
_HUMP = re.compile(r"[-_]+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
_KEY_PIECE = re.compile(r"\d+|[^\W\d_]+[+#]*")
_ALPHABETS = (
    "\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0300-\u052f\u1e00-\u1fff"  # Latin, Greek and Cyrillic beyond ASCII
)
_ALPHABETIC = re.compile(f"[{_ALPHABETS}]")
_SPELLED = re.compile(f"[a-z0-9{_ALPHABETS}]+")
_SPELLING = bytes(b if b < 128 and chr(b).isalnum() else 32 for b in range(256)).lower()
MIN_SPELLED_CHARS = 4
_MAX_TERM_CHARS = 64
_MAX_KEPT_CHARS = 100
_PUNCTUATION_TO_SPACE = bytes(b if b > 127 or chr(b).isalnum() or b in b"-_" else 32 for b in range(256))

# Stems may differ between releases of the stemmer, and the index must not mix them.
ANALYSER = f"snowball {Stemmer.version()}, {TABLES}"

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def is_cjk(text: str) -> bool:
    """Whether `text` starts with a Chinese, Japanese or Korean character."""
    return _CJK_RUN.match(text) is not None


def fold(text: str) -> str:
    """Remove differences of case, width, accent and Unicode form."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()


def stem(part: str) -> str:
    folded = (part.lower() if part.isascii() else "".join(fold(part).split()))[:_MAX_TERM_CHARS]
    if folded.isdigit():
        return folded.lstrip("0") or "0"
    with _stemmer_lock:
        return str(_stemmer.stemWord(folded))


def parts_of(word: str) -> list[str]:
    """The parts of a compound, as written; a plain word is its only part."""
    if word.isascii() and word.islower():
        return word.replace("-", " ").replace("_", " ").split()
    return [part for part in _HUMP.split(unicodedata.normalize("NFKC", word)) if part]


def grams(run: str) -> list[str]:
    """倒计时 gives 倒, 倒计, 计, 计时, 时."""
    run = simplified(unicodedata.normalize("NFKC", run))
    found = [""] * (2 * len(run) - 1)
    found[::2] = run
    found[1::2] = map(operator.add, run, run[1:])
    return found


class _TermsOfChunk(dict[str, str]):
    """The terms of what stands between two spaces. A dict, so that the common case never leaves C."""

    limit = 60_000

    def __missing__(self, chunk: str) -> str:
        if chunk.isascii() and chunk.isalnum() and (rest := chunk[1:]) == rest.lower():
            line = stem(chunk)
        elif (words := WORD.findall(chunk)) != [chunk]:
            line = " ".join(filter(None, map(self.__getitem__, words)))
        elif _CJK_RUN.match(chunk):
            line = " ".join(grams(chunk))
        elif len(parts := parts_of(chunk)) > 1:
            of_part = self.__getitem__ if chunk.isascii() else stem
            line = " ".join(filter(None, [stem("".join(parts)), *map(of_part, parts)]))
        else:
            line = "".join(map(stem, parts))
        if len(line) <= _MAX_KEPT_CHARS >= len(chunk):  # a long one seldom comes twice
            if len(self) > self.limit:
                self.clear()
            self[chunk] = line
        return line


_known = _TermsOfChunk()
_terms_of_chunk = _known.__getitem__


def remember_more() -> None:
    """Trade memory for speed, in a process that won't live long."""
    _known.limit = 300_000


def chunks_of(text: str, encoding: str = "utf-8") -> list[str]:
    """`text` cut at spaces and punctuation, without which chunks repeat far more often.

    A character that `encoding` lacks counts as a space.
    """
    return text.encode(encoding, "replace").translate(_PUNCTUATION_TO_SPACE).decode().split()


def line_of(chunks: Iterable[str]) -> str:
    return " ".join(filter(None, map(_terms_of_chunk, chunks)))


def term_line(text: str) -> str:
    """The terms of `text`, joined by spaces."""
    return line_of(chunks_of(text))


def terms(text: str) -> list[str]:
    return term_line(text).split()


def spellings(text: str) -> set[str]:
    """The distinct words of `text` as they are spelled, folded, for matching by typo or substring."""
    if not text.isascii() and _ALPHABETIC.search(text):
        words = _SPELLED.findall(fold(text))
    else:
        words = text.encode("ascii", "replace").translate(_SPELLING).decode().split()
    return {word for word in set(words) if MIN_SPELLED_CHARS <= len(word) <= _MAX_TERM_CHARS}


def located_terms(text: str) -> Iterator[tuple[str, int, int]]:
    """Each term of `text`, with the start and end of the characters that gave it."""
    for match in WORD.finditer(text):
        word, start = match[0], match.start()
        found = _terms_of_chunk(word).split()
        if is_cjk(word) and len(found) == 2 * len(word) - 1:
            yield from ((term, start + n // 2, start + n // 2 + len(term)) for n, term in enumerate(found))
        else:
            yield from ((term, start, match.end()) for term in found)


def name_key(text: str) -> str:
    """What two names share when people would call them the same: `ADR-036` and `adr 36`."""
    key = ""
    for piece in _KEY_PIECE.findall(simplified(fold(text[:200]))):
        if piece.isdigit():
            piece = ("-" if key[-1:].isdigit() else "") + (piece.lstrip("0") or "0")
        key += piece
    return key


def count_tokens(text: str) -> int:
    """The unit of every budget: one CJK character, or four others."""
    cjk = sum(map(len, _CJK_RUN.findall(text)))
    return cjk + -(-(len(text) - cjk) // 4)
