"""Use what is known of a query's words apart from the notes: which are filler, and their English."""

from collections.abc import Mapping
from functools import lru_cache

from memoryd.index.queries import Terms
from memoryd.search import weights
from memoryd.text.dictionary import translate
from memoryd.text.everyday_words import everyday_terms
from memoryd.text.stopwords import QUESTION_WORDS
from memoryd.text.terms import WORD, cjk_ngrams, is_cjk

_MAX_SENSES = 4  # of one word; the dictionary gives the commonest first


def emphasise(term_weights: Mapping[str, float], text: str) -> dict[str, float]:
    """Move weight to the terms that tell the subject of `text`, in the cases where their idf misleads."""
    everyday = everyday_terms(text)
    within_words = {term for word, _ in _chinese_words(text) for term in cjk_ngrams(word)}
    has_cjk = any(map(is_cjk, term_weights))
    adjusted = {}
    for term, weight in term_weights.items():
        factor = 1.0
        if term in everyday:
            factor *= weights.EVERYDAY_TERM
        if is_cjk(term):
            # 备上 in 设备上 is rare only because it is no word.
            if term not in within_words and not within_words.isdisjoint(term):
                factor *= weights.STRADDLING_TERM
        elif has_cjk and not term.isdigit():
            # A Chinese word gives three terms or more, and would outweigh the name that stands beside it.
            factor *= weights.LATIN_TERM
        adjusted[term] = weight * factor
    return adjusted


def translations_of(text: str, asked: Terms) -> dict[str, str]:
    """Map the English for each Chinese word of a query to the last pair of that word."""
    translations: dict[str, str] = {}
    if asked.exact:
        return translations
    for word, english in _chinese_words(text):
        if word[-2:] in asked.needed:
            new_terms = [term for term in english if term not in asked.weights]
            translations |= dict.fromkeys(new_terms[:_MAX_SENSES], word[-2:])
    return translations


@lru_cache(maxsize=8)
def _chinese_words(text: str) -> list[tuple[str, list[str]]]:
    if text.isascii():
        return []
    runs = filter(is_cjk, WORD.findall(QUESTION_WORDS.sub(" ", text)))
    return [entry for run in runs for entry in translate(run)]
