"""Turn text into index terms, in the same way for notes and for queries.

A word gives its folded stem. A compound (`maxResults`, `max_results`, `deploy-scf`) gives the joined
whole and then its parts. Chinese, Japanese and Korean give each character and each neighbouring pair,
in reading order, so that any piece of a run is a contiguous piece of its terms. Traditional
characters give the terms of their Simplified forms. Thai and the like are cut into words by dictionary.
"""

import operator
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator

import Stemmer

from memoryd.text.hanzi import TABLES, simplified
from memoryd.text.scripts import MARKS, UNSPACED, is_unspaced, plain_letters, split_unspaced

# The ranges of Chinese, Japanese and Korean letters, for use in a character class.
CJK = (
    "\u1100-\u11ff\u2e80-\u2fdf\u3005\u3007\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3131-\u318e"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
_LETTER = rf"[^\W_{CJK}{UNSPACED}]"
# Letters and digits with their marks, such as "café2" or "दिल". An invisible joiner can follow a mark.
_SIMPLE_WORD = rf"{_LETTER}++(?:[{MARKS}][{MARKS}\u200c\u200d]*+{_LETTER}*+)*+"
_SIGNS = "+＋#＃♯"
# The sign that ends a name such as "C++", "Disney+" or "F#", but not that of "a+b" or "PR#5".
_SIGN = (
    rf"(?<=[A-Za-zＡ-Ｚａ-ｚ])(?:[+＋]{{2}}|[+＋](?!{_LETTER})|(?<!{_LETTER}.)[#＃♯](?![A-Za-z]))"
    rf"(?![{_SIGNS}])"
)
# A word, a compound such as "max_results", or a run without spaces such as "倒计时".
WORD = re.compile(rf"{_SIMPLE_WORD}(?:[-_]++{_SIMPLE_WORD})*+(?:{_SIGN})?|[{CJK}]++|[{UNSPACED}]++")
_CJK_RUN = re.compile(f"[{CJK}]+")
_JOINED_WORDS = re.compile(r"[A-Za-z0-9]++(?:[-_]++[A-Za-z0-9]++)++")  # "deploy-scf" or "API_getItem"
# Where a compound is split: at "_" or "-", and in utf8|Decoder, max|Results and HTTP|Server.
_PART_BOUNDARY = re.compile(
    r"[-_]+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
)
# A number, or letters with any "+" or "#" after them: "036", "adr" or "c++".
_KEY_PIECE = re.compile(rf"\d+|(?:[^\W\d_]|[{MARKS}])++[+#]*")
# The Latin, Greek and Cyrillic letters beyond ASCII.
_ALPHABETS = "\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0300-\u052f\u1e00-\u1fff"
_ALPHABETIC = re.compile(f"[{_ALPHABETS}]")
_SPELLED_WORD = re.compile(f"[a-z0-9{_ALPHABETS}]+")
MIN_SPELLED_CHARS = 4
_MAX_TERM_CHARS = 64
_MAX_CACHED_CHARS = 100

# Two tables for `bytes.translate`, which is much quicker than a regular expression.
_ASCII_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_NOT_ALPHANUMERIC = _ASCII_SEPARATORS + bytes(range(128, 256))
_PUNCTUATION = _ASCII_SEPARATORS.translate(None, delete=b"-_+#")
_TO_LOWER_CASE_WORDS = bytes.maketrans(_NOT_ALPHANUMERIC, b" " * len(_NOT_ALPHANUMERIC)).lower()
PUNCTUATION_TO_SPACE = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))

# Stems may differ between releases of the stemmer, and the index must not mix them.
ANALYSER = f"snowball {Stemmer.version()}, {TABLES}"

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def is_cjk(text: str) -> bool:
    """Return whether `text` starts with a Chinese, Japanese or Korean character."""
    return _CJK_RUN.match(text) is not None


def fold(text: str) -> str:
    """Remove differences of case, width, accent and Unicode form."""
    if text.isascii():
        return text.lower()
    return plain_letters(text)


def stem(part: str) -> str:
    """Return the term for one simple word: its folded English stem, or a number without leading zeros."""
    # Folding can turn one character into several words, so the spaces are removed.
    folded = part.lower() if part.isascii() else "".join(fold(part).split())
    folded = folded[:_MAX_TERM_CHARS]
    if folded.isdigit():
        return folded.lstrip("0") or "0"
    with _stemmer_lock:
        return str(_stemmer.stemWord(folded))


def forms_of(word: str) -> list[str]:
    """Return the strings whose stems are the terms of a match of `WORD` that is not CJK."""
    if is_unspaced(word):
        return split_unspaced(word)
    name = word.rstrip(_SIGNS)
    forms = parts_of(name)
    if len(forms) > 1:
        forms.insert(0, "".join(forms))
    if sign := word[len(name) :]:
        last = forms.pop()
        forms.append(last + sign)
        # Notepad++ is a kind of notepad, and "A+" may mean "A and", but C++ and C# are not C.
        if len(last) > 1 or sign in "+＋":
            forms.append(last)
    return forms


def parts_of(word: str) -> list[str]:
    """Return the parts of a compound, as they are written. A simple word is its own only part."""
    if word.isascii() and word.islower():
        return word.replace("-", " ").replace("_", " ").split()
    return [part for part in _PART_BOUNDARY.split(unicodedata.normalize("NFKC", word)) if part]


def cjk_ngrams(run: str) -> list[str]:
    """Return the characters and pairs of a CJK run, in reading order: 倒计时 gives 倒, 倒计, 计, 计时, 时."""
    run = simplified(unicodedata.normalize("NFKC", run))
    found = [""] * (2 * len(run) - 1)
    found[::2] = run
    found[1::2] = map(operator.add, run, run[1:])
    return found


class _TermCache(dict[str, str]):
    """Maps a chunk, the text between two spaces, to its terms joined by spaces.

    It is a dict with `__missing__`, so that looking up a known chunk runs no Python code.
    """

    limit = 10_000

    def __missing__(self, chunk: str) -> str:
        # The usual case is a simple word, which has no capital after its first letter.
        if chunk.isascii() and chunk.isalnum() and (tail := chunk[1:]) == tail.lower():
            line = stem(chunk)
        elif _CJK_RUN.fullmatch(chunk):
            line = " ".join(cjk_ngrams(chunk))
        elif _JOINED_WORDS.fullmatch(chunk):
            # Each link and identifier brings new compounds, but their pieces are nearly always known.
            pieces = chunk.replace("_", " ").replace("-", " ").split()
            # The piece "getItem" has the terms "getitem get item". Of several terms, the first is dropped.
            parts = [self[piece].split(" ", 1)[-1] for piece in pieces]
            line = " ".join([stem("".join(pieces)), *parts])
        elif (words := WORD.findall(chunk)) != [chunk]:
            line = " ".join(filter(None, map(self.__getitem__, words)))
        else:
            line = " ".join(filter(None, map(stem, forms_of(chunk))))
        # A long chunk seldom comes twice, so it is not cached.
        if len(chunk) <= _MAX_CACHED_CHARS and len(line) <= _MAX_CACHED_CHARS:
            if len(self) > self.limit:
                self.clear()
            self[chunk] = line
        return line


_cache = _TermCache()
_terms_of_chunk = _cache.__getitem__


def enlarge_term_cache() -> None:
    """Enlarge the cache of terms. This trades memory for speed, in a process that won't live long."""
    _cache.limit = 300_000


def chunks_of(text: str) -> list[str]:
    """Cut `text` at spaces and punctuation. Without punctuation, chunks repeat far more often."""
    return text.encode(errors="replace").translate(PUNCTUATION_TO_SPACE).decode().split()


def terms_of_chunks(chunks: Iterable[str]) -> str:
    """Return the terms of these chunks, joined by spaces."""
    return " ".join(filter(None, map(_terms_of_chunk, chunks)))


def term_line(text: str) -> str:
    """Return the terms of `text`, joined by spaces."""
    return terms_of_chunks(chunks_of(text))


def terms(text: str) -> list[str]:
    return term_line(text).split()


def spellings(text: str) -> set[str]:
    """Return the distinct words of `text`, folded but not stemmed, for matching by typo or substring."""
    if not text.isascii() and _ALPHABETIC.search(text):
        words = _SPELLED_WORD.findall(fold(text))
    else:
        words = text.encode("ascii", "replace").translate(_TO_LOWER_CASE_WORDS).decode().split()
    return {word for word in set(words) if MIN_SPELLED_CHARS <= len(word) <= _MAX_TERM_CHARS}


def located_terms(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each term of `text`, with the start and end of the characters that gave it."""
    for match in WORD.finditer(text):
        word = match[0]
        start, end = match.span()
        word_terms = _terms_of_chunk(word).split()
        # Characters and pairs have offsets of their own, unless normalising changed the run's length.
        if is_cjk(word) and len(word_terms) == 2 * len(word) - 1:
            for index, term in enumerate(word_terms):
                term_start = start + index // 2
                yield term, term_start, term_start + len(term)
        elif is_unspaced(word) and "".join(pieces := split_unspaced(word)) == word:
            for piece in pieces:
                yield stem(piece), start, start + len(piece)
                start += len(piece)
        else:
            for term in word_terms:
                yield term, start, end


def name_key(text: str) -> str:
    """Return a key that two names share when people would call them the same, as `ADR-036` and `adr 36`."""
    key = ""
    for piece in _KEY_PIECE.findall(simplified(fold(text[:200]))):
        if piece.isdigit():
            piece = piece.lstrip("0") or "0"
            if key[-1:].isdigit():
                key += "-"  # so that 1.12 and 11.2 differ
        key += piece
    return key


def count_tokens(text: str) -> int:
    """Estimate a text's tokens, the unit of every budget. A token is one CJK character or four others."""
    cjk_chars = sum(map(len, _CJK_RUN.findall(text)))
    other_chars = len(text) - cjk_chars
    return cjk_chars + (other_chars + 3) // 4
