"""Parse a query into weighted terms. A query has no syntax, except for quotes around all of it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from memoryd.index.queries import Terms
from memoryd.search import weights
from memoryd.search.tense import Tense, asks_status, split_cues, tense_of
from memoryd.search.vocabulary import emphasise, translations_of
from memoryd.text.dates import Period
from memoryd.text.hanzi import simplified
from memoryd.text.irregular_forms import other_forms
from memoryd.text.stopwords import ENGLISH, KOREAN_SHORT_NOUN, PARTICLES, QUESTION_WORDS
from memoryd.text.terms import WORD, cjk_ngrams, fold, forms_of, is_cjk, name_key, stem, terms
from memoryd.text.time_phrases import find_times

_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」')
# "when did", "how long", "which day", 什么时候
_ASKS_WHEN = re.compile(
    r"\bwhen (?:d|w|is|ha)|\bhow long\b|\b(?:what|which) (?:da|year|month)|什么时候|哪一?[天年]|何时", re.I
)
_ASKS_WHAT_HAPPENED = re.compile(r"\bhappen(?:ed)?\b|发生|事情?|[做干]", re.ASCII | re.I)
_VERB_MAY = re.compile(r"(?<=\w )(?<!\bthe )may(?= [a-z])")  # "this may fail", but not "the may lunch"
_KANA = re.compile("[ぁ-ヿ]")
_HIRAGANA_RUN = re.compile("[ぁ-ゖ]+")
_MAX_TERMS = 128
_MAX_PHRASE_TERMS = 16


@dataclass(frozen=True)
class Query:
    """What a query asks for."""

    text: str  # normalised to NFKC and Simplified Chinese
    key: str  # the form in which it is compared with anchors and titles
    terms: Terms
    words: tuple[str, ...]  # not stemmed, to look for near spellings
    phrases: tuple[str, ...]  # each is terms joined by spaces; a block that has one scores higher
    is_keyword_list: bool  # it is not a sentence, so every word is meant
    forms: Mapping[str, str]  # irregular forms that count as one of its terms, such as `bought` for `buy`
    translations: Mapping[str, str]  # English terms that may count as one of its Chinese terms
    periods: tuple[Period, ...]  # the times that it names
    time_terms: frozenset[str]  # the terms that only name those times
    time_alone: bool  # it only asks what happened at those times
    asks_when: bool
    asks_status: bool
    tense: Tense | None  # whether it asks about the present or the past, if it says so

    @property
    def is_literal(self) -> bool:
        """Whether it is a quoted phrase or only a time. The model can't help with those."""
        return self.terms.exact or self.time_alone or self.time_terms.issuperset(self.terms.needed)


class _WeightedTerm(NamedTuple):
    term: str
    weight: float
    matches_alone: bool  # a block that has only this term is a match


def parse_query(text: str, today: date) -> Query:
    """Parse `text`. Relative times such as "last week" count from `today`."""
    exact = _QUOTED.fullmatch(text.strip()) is not None
    text = simplified(unicodedata.normalize("NFKC", text)).strip()
    times = []
    if not exact:
        times = find_times(text, today)
    without_times = text
    for start, end, _ in reversed(times):
        without_times = f"{without_times[:start]} {without_times[end:]}"

    query_terms = _query_terms(text, without_times, exact)
    words = [fold(word) for word in WORD.findall(text) if not is_cjk(word)]
    has_grammar = ENGLISH.intersection(words) or PARTICLES.intersection(text) or QUESTION_WORDS.search(text)
    time_terms: frozenset[str] = frozenset()
    time_alone = False
    if times:
        time_terms = frozenset(query_terms.weights).difference(terms(without_times))
        subject = _ASKS_WHAT_HAPPENED.sub(" ", without_times)
        time_alone = not any(_weigh(subject, drop_stopwords=True))
    tense: Tense | None = None
    if times:
        tense = "dated"
    elif not exact:
        tense = tense_of(text)
    return Query(
        text=text,
        key=name_key(text),
        terms=query_terms,
        words=tuple(word for word in dict.fromkeys(words) if word not in ENGLISH),
        phrases=_phrases(text, query_terms.phrase),
        is_keyword_list=not has_grammar,
        forms=_irregular_forms(query_terms.weights, exact),
        translations=translations_of(without_times, query_terms),
        periods=tuple(period for time in times for period in time.periods),
        time_terms=time_terms,
        time_alone=time_alone,
        asks_when=_ASKS_WHEN.search(text) is not None,
        asks_status=asks_status(text),
        tense=tense,
    )


def _query_terms(text: str, without_times: str, exact: bool) -> Terms:
    searched = text
    if not exact and _VERB_MAY.search(without_times):
        # Every note from May is indexed under that word, so the verb would find them all.
        searched = _VERB_MAY.sub("", text)
    if exact:
        weighted = list(_weigh(searched, drop_stopwords=False))
    else:
        weighted = _weigh_with_cues(searched)
    if not weighted:
        # The query has only stop words, such as `AND` or `what's up`, so they are what it asks for.
        weighted = list(_weigh(text, drop_stopwords=False))

    term_weights: dict[str, float] = {}
    needed: dict[str, None] = {}
    for term, weight, matches_alone in weighted:
        if term in term_weights or len(term_weights) < _MAX_TERMS:
            term_weights[term] = max(weight, term_weights.get(term, 0))
            if matches_alone:
                needed[term] = None
    if not exact:
        term_weights = emphasise(term_weights, searched)

    phrase = terms(text)
    if not exact and len(phrase) > _MAX_PHRASE_TERMS:
        phrase = []
    return Terms(term_weights, tuple(needed or term_weights), phrase, exact and bool(phrase))


def _phrases(text: str, whole: Sequence[str]) -> tuple[str, ...]:
    """Return the whole query and then each quoted part of it, if they have two terms or more."""
    phrases = [whole, *(terms(match[0]) for match in _QUOTED.finditer(text))]
    return tuple(dict.fromkeys(" ".join(phrase) for phrase in phrases if len(phrase) > 1))


def _irregular_forms(term_weights: Mapping[str, float], exact: bool) -> dict[str, str]:
    if exact:
        return {}
    return {form: term for term in term_weights for form in other_forms(term) if form not in term_weights}


def _weigh_with_cues(text: str) -> list[_WeightedTerm]:
    """Words such as "latest" say which answer is wanted. It need not have them, so they weigh little."""
    subject, cues = split_cues(text)
    weighted = list(_weigh(subject, drop_stopwords=True))
    if not weighted:
        return list(_weigh(text, drop_stopwords=True))
    for term, weight, _ in _weigh(cues, drop_stopwords=True):
        weighted.append(_WeightedTerm(term, weight * weights.CUE_TERM, False))
    return weighted


def _weigh(text: str, drop_stopwords: bool) -> Iterator[_WeightedTerm]:
    for word in WORD.findall(text):
        if not is_cjk(word):
            yield from _weigh_word(word, drop_stopwords)
        elif drop_stopwords:
            if noun := KOREAN_SHORT_NOUN.fullmatch(word):  # with another particle, it shares no pair
                yield _WeightedTerm(noun[1], 1, True)
            for run in filter(None, QUESTION_WORDS.split(word)):
                yield from _weigh_cjk_run(run, PARTICLES)
        else:
            yield from _weigh_cjk_run(word, frozenset())


def _weigh_word(word: str, drop_stopwords: bool) -> Iterator[_WeightedTerm]:
    """A compound such as `maxResults` gives a term for the whole and one for each part."""
    for form in forms_of(word):
        is_acronym = len(form) == 2 and form.isupper()  # `US` and `IT` are not `us` and `it`
        if (not drop_stopwords or is_acronym or fold(form) not in ENGLISH) and (term := stem(form)):
            yield _WeightedTerm(term, 1, True)


def _weigh_cjk_run(run: str, particles: frozenset[str]) -> Iterator[_WeightedTerm]:
    """A run of CJK characters gives a term for each character and for each pair."""
    for number, gram in enumerate(cjk_ngrams(run)):
        if len(gram) == 2:
            content_chars = sum(char not in particles for char in gram)
            if content_chars == 2 or len(run) == 2:
                yield _WeightedTerm(gram, 1, content_chars > 0)
            else:
                yield _WeightedTerm(gram, weights.WEAK_TERM, content_chars > 0)
        elif gram not in particles:
            # A character is a word only between particles: 猫 in 我的猫呢 is one, but 优 in 优惠券 is not.
            place = number // 2  # characters and pairs alternate
            neighbours = run[max(place - 1, 0) : place] + run[place + 1 : place + 2]
            if particles.issuperset(neighbours) or _is_kanji_word(gram, neighbours):
                yield _WeightedTerm(gram, 1, True)
            else:
                yield _WeightedTerm(gram, weights.WEAK_TERM, False)


def _is_kanji_word(char: str, neighbours: str) -> bool:
    """Japanese writes its particles and endings in hiragana, so 車 in 車から is a word."""
    return not _KANA.match(char) and _HIRAGANA_RUN.fullmatch(neighbours) is not None
