"""The ranking factors that depend on both the query and the block.

To add one, give its size a name in `weights.py` and add it in `QueryFactors.of`. `--explain` then shows it.
"""

import math
import re
from datetime import date
from functools import lru_cache

from memoryd.search import weights
from memoryd.search.blocks import Block
from memoryd.search.keyword_match import KeywordMatcher
from memoryd.search.query import Query
from memoryd.text.terms import terms

# "yesterday", "last week", "2024", "three months", 5月, 昨天, 上周
_NAMES_A_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:last|next|this) (?:week|month|year|night|\w+day)"
    r"|(?:19|20)\d\d\b|(?:week|month|year)s\b)|\d[年月日号]|[昨今明前后][天晚年]|[上下本]个?[周月]",
    re.ASCII | re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def _terms_of_name(name: str) -> frozenset[str]:
    return frozenset(terms(name.replace("-", " ").replace("_", " ")))


class QueryFactors:
    """Gives the factors of blocks for one query."""

    def __init__(self, query: Query, matcher: KeywordMatcher, favour_phrase: bool) -> None:
        """With `favour_phrase`, a block that has the query's words in a row gets that factor twice."""
        self._query = query
        self._matcher = matcher
        self._phrase_factor = weights.PHRASE_FACTOR
        if favour_phrase:
            self._phrase_factor **= 2

    def of(self, block: Block) -> dict[str, float]:
        """Return the factors that apply to `block`, by the names that `--explain` shows."""
        factors = {}
        if self._matcher.has_phrase(block):
            factors["phrase"] = self._phrase_factor
        if self._matcher.has_label(block):
            factors["label"] = weights.LABEL_FACTOR
        if not block.before:
            factors["opening"] = weights.OPENING_FACTOR
        if self._query.asks_when and _NAMES_A_TIME.search(block.text):
            factors["when"] = weights.WHEN_FACTOR
        return factors

    def names(self, path: str) -> bool:
        """Whether the query has the whole name of this note, or of a folder above it."""
        asked = self._query.terms.weights.keys()
        for name in path.rpartition(".")[0].split("/"):
            first_word, _, _ = name.partition("-")
            if not _terms_of_name(first_word) <= asked:  # This saves the analysis of most names.
                continue
            parts = _terms_of_name(name)
            if parts and parts <= asked:
                return True
        return False

    def timeliness(self, day: date | None) -> float:
        """Return 1 for a day within a time that the query names. It fades toward 0 outside that time."""
        if not self._query.periods or day is None:
            return 0
        distance = min(max((first - day).days, (day - last).days, 0) for first, last in self._query.periods)
        return math.exp(-distance / weights.DATE_FADE_DAYS)
