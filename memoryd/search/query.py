"""A query's text to weighted terms. Nothing in it is syntax, but for quotes around all of it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from memoryd.index.queries import Terms
from memoryd.text.dates import Period
from memoryd.text.hanzi import simplified
from memoryd.text.irregular_forms import other_forms
from memoryd.text.stopwords import ENGLISH, PARTICLES, QUESTION_WORDS
from memoryd.text.terms import WORD, fold, grams, is_cjk, name_key, parts_of, stem, terms
from memoryd.text.time_phrases import find_times

_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」')
_ASKS_WHEN = re.compile(
    r"\bwhen (?:d|w|is|ha)|\bhow long\b|\b(?:what|which) (?:da|year|month)|什么时候|哪一?[天年]|何时", re.I
)
_ASKS_WHAT_HAPPENED = re.compile(r"\bhappen(?:ed)?\b|发生|事情?|[做干]", re.ASCII | re.I)
_VERB_MAY = re.compile(r"(?<=\w )(?<!\bthe )may(?= [a-z])")
_MAX_TERMS = 128
_MAX_PHRASE_TERMS = 16
_WEAK = 0.5


@dataclass(frozen=True)
class Query:
    text: str  # in NFKC and Simplified Chinese
    key: str  # to compare with anchors and titles
    terms: Terms
    words: tuple[str, ...]  # as spelled, for the fallback tier
    phrases: tuple[str, ...]  # term lines, any of which raises a match
    keywords: bool  # a list of words, each one meant, and not a sentence
    forms: Mapping[str, str]  # terms that count as one of the query's: `bought` for `buy`
    periods: tuple[Period, ...]  # that it names
    time_terms: frozenset[str]  # those that do nothing but name them
    time_alone: bool  # it asks nothing but what happened then
    asks_when: bool


def parse_query(text: str, today: date) -> Query:
    exact = _QUOTED.fullmatch(text.strip()) is not None
    text = simplified(unicodedata.normalize("NFKC", text)).strip()
    times, timeless = [] if exact else find_times(text, today), text
    for start, end, _ in reversed(times):
        timeless = f"{timeless[:start]} {timeless[end:]}"
    # Every note from May is indexed under that word, so the verb would find them all.
    meant = _VERB_MAY.sub("", text) if not exact and _VERB_MAY.search(timeless) else text
    # Last, every word counts: `AND` and `what's up` are all that was asked.
    weighed = list(_weigh(meant, sparing=not exact)) or list(_weigh(text, sparing=False))
    weights: dict[str, float] = {}
    needed: dict[str, None] = {}
    for term, weight, suffices in weighed:
        if term in weights or len(weights) < _MAX_TERMS:
            weights[term] = max(weight, weights.get(term, 0))
            needed |= {term: None} if suffices else {}
    whole = terms(text)
    phrase = whole if exact or len(whole) <= _MAX_PHRASE_TERMS else []
    phrases = [phrase, *(terms(match[0]) for match in _QUOTED.finditer(text))]
    words = [fold(word) for word in WORD.findall(text) if not is_cjk(word)]
    return Query(
        text=text,
        key=name_key(text),
        terms=Terms(weights, tuple(needed or weights), phrase, exact and bool(phrase)),
        words=tuple(word for word in dict.fromkeys(words) if word not in ENGLISH),
        keywords=not (
            ENGLISH.intersection(words) or PARTICLES.intersection(text) or QUESTION_WORDS.search(text)
        ),
        phrases=tuple(dict.fromkeys(" ".join(found) for found in phrases if len(found) > 1)),
        forms={
            form: term for term in weights for form in other_forms(term) if not (exact or form in weights)
        },
        periods=tuple(period for time in times for period in time.periods),
        time_terms=frozenset(weights).difference(terms(timeless) if times else weights),
        time_alone=bool(times) and not any(_weigh(_ASKS_WHAT_HAPPENED.sub(" ", timeless), sparing=True)),
        asks_when=_ASKS_WHEN.search(text) is not None,
    )


def _weigh(text: str, sparing: bool) -> Iterator[tuple[str, float, bool]]:
    """Each term, its weight, and whether it alone makes a match."""
    for word in WORD.findall(text):
        if is_cjk(word):
            for piece in filter(None, QUESTION_WORDS.split(word) if sparing else [word]):
                yield from _weigh_run(piece, sparing)
            continue
        parts = parts_of(word)
        if len(parts) > 1:
            yield stem("".join(parts)), 1, True
        # `US` and `IT` are names, whatever `us` and `it` are.
        kept = (p for p in parts if not sparing or fold(p) not in ENGLISH or (len(p) == 2 and p.isupper()))
        yield from ((stem(part), 1, True) for part in kept)


def _weigh_run(run: str, sparing: bool) -> Iterator[tuple[str, float, bool]]:
    grammar = PARTICLES if sparing else frozenset()
    for n, gram in enumerate(grams(run)):
        if len(gram) == 2:
            content = sum(char not in grammar for char in gram)
            yield gram, 1 if content == 2 or len(run) == 2 else _WEAK, content > 0
        elif gram not in grammar:
            # 优 of 优惠券 must not find 优化, but 猫 of 我的猫呢 is a word.
            place = n // 2
            alone = all(
                char in grammar for char in run[max(place - 1, 0) : place] + run[place + 1 : place + 2]
            )
            yield gram, 1 if alone else _WEAK, alone
