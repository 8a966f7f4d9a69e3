"""Sum the term statistics of several indexes, so that each scores a block as one index of them all would.

With its own statistics, a small index would take a common word for a rare one, correct words that are
spelt rightly, and mark its hits down for every word that only another workspace has.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import date

from memoryd.api.linked import CountRequest, Counts, Statistics
from memoryd.index.queries import Terms
from memoryd.index.snapshot import Snapshot
from memoryd.index.statistics import TermStatistics, bm25_idf
from memoryd.search import weights
from memoryd.search.fuzzy import find_replacements
from memoryd.search.query import Query
from memoryd.text.dates import Period
from memoryd.text.terms import stem

CountAll = Callable[[CountRequest], list[Counts]]  # puts a request to every workspace


def count(request: CountRequest, snapshot: Snapshot) -> Counts:
    """Answer a request for counts from one index."""
    spellings = snapshot.spelling_counts(request.spellings)
    if request.containing:
        spellings |= snapshot.words_containing(request.containing)
    dated = 0
    if days := list(map(date.fromordinal, request.days)):
        dated = snapshot.count_within(list(zip(days[::2], days[1::2], strict=False)))
    return {
        "passages": snapshot.passage_count,
        "documents": snapshot.document_count,
        "body": snapshot.frequencies("body", request.terms),
        "context": snapshot.frequencies("context", request.terms),
        "notes": snapshot.frequencies("whole", request.terms),
        "spellings": spellings,
        "dated": dated,
    }


def sum_statistics(query: Query, count_all: CountAll) -> Statistics:
    """Gather the statistics for a query. That takes one round of requests, unless a word is unknown."""
    terms = tuple(
        dict.fromkeys([*query.terms.weights, *query.forms, *query.translations, *map(stem, query.words)])
    )
    days = tuple(day.toordinal() for period in query.periods for day in period)
    counts = count_all(CountRequest(terms, query.words, days=days))
    replacements = find_replacements(query, _SummedVocabulary(query.words, terms, counts, count_all))
    if replacements:
        terms = tuple(dict.fromkeys([*terms, *(term for row in replacements for term in row[1:])]))
        counts = count_all(CountRequest(terms, days=days))
    return Statistics(
        passages=sum(each["passages"] for each in counts),
        documents=sum(each["documents"] for each in counts),
        terms=terms,
        body=_column_sums(terms, [each["body"] for each in counts]),
        context=_column_sums(terms, [each["context"] for each in counts]),
        notes=_column_sums(terms, [each["notes"] for each in counts]),
        dated=sum(each["dated"] for each in counts),
        replacements=replacements,
    )


def _column_sums(terms: tuple[str, ...], rows: list[list[int]]) -> tuple[int, ...]:
    return tuple(sum(row[column] for row in rows) for column in range(len(terms)))


def _summed_spellings(counts: list[Counts]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each["spellings"])
    return total


class _SummedVocabulary:
    """The words of several indexes. It asks them only for what the first round has not told."""

    def __init__(
        self, words: tuple[str, ...], terms: tuple[str, ...], counts: list[Counts], count_all: CountAll
    ) -> None:
        self._words = frozenset(words)
        self._terms = terms
        self._counts = counts
        self._count_all = count_all

    def has_term(self, word: str) -> bool:
        column = self._terms.index(word)
        return any(each["body"][column] or each["context"][column] for each in self._counts)

    def spelling_counts(self, words: Iterable[str]) -> dict[str, int]:
        words = tuple(dict.fromkeys(words))
        if not self._words.issuperset(words):
            return _summed_spellings(self._count_all(CountRequest(spellings=words)))
        known = _summed_spellings(self._counts)
        return {word: known[word] for word in words if word in known}

    def words_containing(self, piece: str) -> dict[str, int]:
        return _summed_spellings(self._count_all(CountRequest(containing=piece)))


class SummedStatistics(TermStatistics):
    """Answers for the terms of one query from the sums."""

    def __init__(self, sums: Statistics) -> None:
        self._sums = sums
        self._frequencies = {
            "body": dict(zip(sums.terms, sums.body, strict=False)),
            "context": dict(zip(sums.terms, sums.context, strict=False)),
        }

    @property
    def passage_count(self) -> int:
        return self._sums.passages

    def count_within(self, periods: Collection[Period]) -> int:
        return self._sums.dated

    def _frequency(self, field: str, value: str) -> int:
        return self._frequencies[field].get(value, 0)

    def effort(self, snapshot: Snapshot, terms: Terms) -> float:
        """Return the share of the usual candidates that one index should fetch.

        The best passages lie where the query's rare terms do, so the indexes share the work of one search.
        """
        own_counts = snapshot.frequencies("body", terms.weights)
        total = own = 0.0
        for (term, weight), own_count in zip(terms.weights.items(), own_counts, strict=True):
            if summed := self._frequency("body", term):
                value = weight * self.idf(term)
                total += value
                own += value * own_count / summed
        if not total or terms.synonyms:
            return 1
        return min(1, weights.LEAST_EFFORT + own / total)

    def note_boosts(self, snapshot: Snapshot) -> dict[str, float]:
        """Return for each term the factor that turns Tantivy's own idf over notes into the summed one."""
        sums = self._sums
        own_counts = snapshot.frequencies("whole", sums.terms)
        return {
            term: bm25_idf(summed, sums.documents) / bm25_idf(own, snapshot.document_count)
            for term, summed, own in zip(sums.terms, sums.notes, own_counts, strict=False)
        }
