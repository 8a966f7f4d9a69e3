"""Read a prompt as clauses of keywords, each weighted by how much it says about the subject."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.text.everyday_words import (
    EVERYDAY_CHARACTERS,
    EVERYDAY_CHINESE,
    EVERYDAY_TERMS,
    WELL_KNOWN_NAMES,
)
from memoryd.text.hanzi import simplified
from memoryd.text.scripts import is_unspaced, split_unspaced
from memoryd.text.stopwords import ENGLISH, PARTICLES, QUESTION_WORDS
from memoryd.text.terms import CJK, WORD, fold, is_cjk, parts_of, stem, term_line

EVERYDAY = 0.3  # "fix", 继续
WELL_KNOWN = 0.6  # "Python", "JSON"
PLAIN = 1.0  # any other word
NAME = 1.5  # "Grafana" in mid-sentence, "DNS", "401", or a Latin word in Chinese text
IDENTIFIER = 2.0  # "maxRetries", "E_LOCKED", "ship.py"

_END_CHARS = 3000  # Of a long paste only the ends are read, where people put their own words.
_CLAUSE_END = re.compile(r"[.,;:!?](?=\s|$)|[\n。]|(?<=[" + CJK + r"])[,;:!?]|[,;:!?](?=[" + CJK + "])")
_CHINESE_FILLER = re.compile(
    "|".join([*sorted(EVERYDAY_CHINESE, key=lambda word: (-len(word), word)), QUESTION_WORDS.pattern])
)
_GRAMMAR = re.compile(f"[ {''.join(sorted(PARTICLES))}]+")
# A word, or a name with dots such as "retry.test.js". A number such as "3.5" is none.
_DOTTED_WORD = re.compile(
    rf"[A-Za-z][A-Za-z0-9_-]{{1,60}}+(?:\.[A-Za-z][A-Za-z0-9_-]{{0,60}}+){{1,5}}+|{WORD.pattern}"
)
_URL = re.compile(r"https?://([!-~]++)")
_CJK_LETTER = re.compile(f"[{CJK}]")


class Keyword(NamedTuple):
    """A word of a prompt. A text holds it if it has any of its `forms`, which are terms joined by spaces."""

    text: str
    forms: tuple[str, ...]
    weight: float


class Clause(NamedTuple):
    """A piece of a prompt, with its keywords in order."""

    text: str
    keywords: list[Keyword]


def clauses_of(prompt: str) -> list[Clause]:
    """Return each clause or line that has keywords."""
    if len(prompt) > 2 * _END_CHARS:
        prompt = f"{prompt[:_END_CHARS]}\n{prompt[-_END_CHARS:]}"
    text = simplified(unicodedata.normalize("NFKC", prompt))
    text = _URL.sub(_host_and_page, text)
    first_with: dict[tuple[str, ...], Keyword] = {}  # "POST", "post" and "posts" must count only once
    clauses = []
    for piece in _CLAUSE_END.split(text):
        if keywords := [first_with.setdefault(keyword.forms, keyword) for keyword in _keywords(piece)]:
            clauses.append(Clause(piece, keywords))
    return clauses


def _host_and_page(url: re.Match[str]) -> str:
    """Drop the scheme and the middle of a URL. All the URLs of a site share those."""
    host, *path = url[1].rstrip("/").split("/")
    return " ".join([host, *path[-1:]])


def _keywords(clause: str) -> Iterator[Keyword]:
    in_cjk_text = _CJK_LETTER.search(clause) is not None
    for place, word in enumerate(_DOTTED_WORD.findall(clause)):
        if is_cjk(word):
            yield from _cjk_keywords(word)
        elif is_unspaced(word):
            yield from (Keyword(piece, (stem(piece),), PLAIN) for piece in split_unspaced(word))
        elif "." in word:
            yield Keyword(word, (term_line(word),), IDENTIFIER)
        elif fold(word) not in ENGLISH and len(word) > 1:
            parts = parts_of(word)
            forms = dict.fromkeys([stem("".join(parts)), " ".join(map(stem, parts))])
            yield Keyword(word, tuple(forms), _weight(word, parts, place == 0, in_cjk_text))


def _weight(word: str, parts: list[str], is_first: bool, in_cjk_text: bool) -> float:
    if word.lower() in WELL_KNOWN_NAMES:
        return WELL_KNOWN
    if word.endswith(("Error", "Exception")):  # Unrelated faults share the class of their error.
        return PLAIN
    if len(parts) > 1 and "-" not in word:
        return IDENTIFIER
    if stem(word) in EVERYDAY_TERMS or (word.isdigit() and len(word) < 3):
        return EVERYDAY
    is_capitalised = not word[1:].islower() or (word[0].isupper() and not is_first)
    if in_cjk_text or len(parts) > 1 or is_capitalised:
        return NAME
    return PLAIN


def _cjk_keywords(run: str) -> Iterator[Keyword]:
    """No spaces mark the words, so each character counts as half of one, in a pair with either neighbour."""
    for word in _CHINESE_FILLER.findall(run):
        if word in EVERYDAY_CHINESE:
            yield Keyword(word, (term_line(word),), EVERYDAY)
    for piece in _GRAMMAR.split(_CHINESE_FILLER.sub(" ", run)):
        if len(piece) == 2:
            yield Keyword(piece, (piece,), sum(map(_character_weight, piece)))
        elif len(piece) > 2:
            for place, character in enumerate(piece):
                text = piece[max(place - 1, 0) : place + 2]
                yield Keyword(text, (text[:2], text[-2:]), _character_weight(character))


def _character_weight(character: str) -> float:
    if character in EVERYDAY_CHARACTERS:
        return EVERYDAY / 2
    return PLAIN / 2
