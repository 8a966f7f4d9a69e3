"""Say how rare a term is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection

from memoryd.text.dates import Period


def bm25_idf(count: int, total: int) -> float:
    """Return the inverse document frequency of something that `count` of `total` documents have."""
    count = min(count, total)
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


class TermStatistics(ABC):
    """The counts that scores rest on. They are those of one index, or the sums over several."""

    @property
    @abstractmethod
    def passage_count(self) -> int: ...

    @abstractmethod
    def count_within(self, periods: Collection[Period]) -> int:
        """Count the passages with a date in one of these periods."""

    @abstractmethod
    def _frequency(self, field: str, value: str) -> int:
        """Count the documents that have `value` in `field`."""

    def has_term(self, word: str) -> bool:
        return self._frequency("body", word) > 0 or self._frequency("context", word) > 0

    def is_topic(self, word: str) -> bool:
        """Whether a heading, a title, a tag or a path has the term."""
        return self._frequency("context", word) > 0

    def is_usual_for(self, word: str, other: str, share: float) -> bool:
        """Whether `word` is in more than `share` times as many passages as `other`."""
        return self._frequency("body", word) > share * self._frequency("body", other)

    def idf(self, word: str) -> float:
        """Return BM25's inverse document frequency of a term, counted over passages."""
        return self.idf_for_count(self._frequency("body", word) or self._frequency("context", word))

    def smoothed_idf(self, word: str) -> float:
        """Return the idf that a term would have if there were a thousand more passages without it.

        In a tiny workspace, the plain idf of a word that two notes share is almost nothing.
        """
        return math.log((self.passage_count + 1000) / (self._frequency("body", word) + 1))

    def idf_for_count(self, count: int) -> float:
        """Return the inverse document frequency of something that occurs in `count` passages."""
        return bm25_idf(count, self.passage_count)
