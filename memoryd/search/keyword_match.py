"""Measure how well a block's words match a query. Each measure is near 1 when every term is there once."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from memoryd.index.schema import context_of
from memoryd.index.snapshot import Snapshot, StoredPassage
from memoryd.index.statistics import TermStatistics
from memoryd.search import weights
from memoryd.search.blocks import Block
from memoryd.search.query import Query
from memoryd.text.term_counter import Phrase, TermCounter

Counts = dict[str, int]  # how often each query term occurs in a text

_LABEL = re.compile(r"[\W\d]*+([^:：,，。;；\n]{1,30})(?:：|:[\s*])")  # "- **Root cause:** …"
_QUESTION_MARK = re.compile(r"[?？](?!\w+=)")  # but not the one in a URL, as in `?q=1`
_NEIGHBOURHOOD_CHARS = weights.USUAL_BLOCK_CHARS * (2 * weights.NEIGHBOUR_REACH + 1)


class _CountsByBlock(dict[Block, Counts]):
    """Counts a block's terms on first use. It is a dict because a look-up is cheaper than a call."""

    def __init__(self, count: Callable[[str], Counts]) -> None:
        self._count = count

    def __missing__(self, block: Block) -> Counts:
        counts = self[block] = self._count(block.searched)
        return counts


class KeywordMatcher:
    """Measures blocks against the terms of one query."""

    def __init__(self, query: Query, snapshot: Snapshot, statistics: TermStatistics, dated: bool) -> None:
        """`dated` says that some notes are from the time that the query names."""
        self.statistics = statistics
        asked = query.terms
        time_terms = query.time_terms if dated else frozenset()
        forms = {
            form: term
            for form, term in query.forms.items()
            if term in asked.weights and statistics.has_term(form)
        }
        for english, term in query.translations.items():
            if term in asked.weights and statistics.is_usual_for(english, term, weights.TRANSLATION_SHARE):
                forms[english] = term
        self.forms: Mapping[str, str] = forms  # other terms that count as one of the query's
        # Only the terms that some note has, in any form, are searched for.
        term_weights = {
            term: weight
            for term, weight in asked.weights.items()
            if statistics.has_term(term) or term in forms.values()
        }
        for term in time_terms.intersection(term_weights):
            term_weights[term] *= weights.TIME_TERM
        needed = [term for term in asked.needed if term in term_weights]

        # Of several forms of a term, the most common one gives its idf.
        idfs = {term: statistics.idf(term) for term in term_weights}
        for form, term in forms.items():
            idfs[term] = min(idfs[term], statistics.idf(form))
        self.summed_idf: float = sum(weight * idfs[term] for term, weight in term_weights.items())
        for term in filter(statistics.is_topic, term_weights):
            term_weights[term] *= weights.TOPIC_TERM
        self._values = {
            term: weight * idfs[term] ** weights.IDF_POWER for term, weight in term_weights.items()
        }

        # Every measure is a share of this. A word that no note has raises it, and so lowers all scores.
        absent = [term for term in asked.needed if term not in term_weights and term not in time_terms]
        penalty = (1 + len(absent) / max(len(needed), 1)) ** weights.ABSENT_TERM_POWER
        self._perfect: float = sum(self._values.values()) * penalty or 1
        for synonym, weight in asked.synonyms.items():
            idf = statistics.idf_for_count(snapshot.count_phrase(synonym)) ** weights.IDF_POWER
            self._values[synonym] = weight * min(self._perfect, idf * len(synonym.split()))

        counted_as = {term: term for term in term_weights} | forms
        phrases = query.phrases
        whole_phrase = asked.phrase
        if _lacks_whole_sentence(query, snapshot):
            phrases = phrases[1:]
            whole_phrase = ()
        self._phrases = [
            (phrase, {counted_as[term] for term in phrase.terms if term in counted_as})
            for phrase in map(Phrase, phrases)
        ]

        term_weights |= {form: term_weights[term] for form, term in forms.items()}
        self.terms = replace(
            asked, weights=term_weights, needed=[*needed, *forms], phrase=whole_phrase, forms=forms
        )
        self._sufficient = frozenset([*needed, *asked.synonyms])  # any one of these makes a match
        self.count = _with_synonyms(TermCounter(counted_as), asked.synonyms)
        self._context_counts: dict[int, Counts] = {}
        self.found: Mapping[Block, Counts] = _CountsByBlock(self.count)

    def context(self, stored: StoredPassage) -> Counts:
        """Count the terms in a passage's headings, and in its note's name, title, tags and date."""
        counts = self._context_counts.get(stored.id)
        if counts is None:
            counts = self.count(context_of(stored.record, stored.passage))
            self._context_counts[stored.id] = counts
        return counts

    def matches(self, block: Block) -> bool:
        """Whether the block may be a hit at all."""
        if self.terms.exact and self._phrases:
            return self.has_phrase(block)
        if not self._sufficient.isdisjoint(self.found[block]):
            return True
        if block.before:
            return self._is_matching_question(block.before)
        # When only the heading or the note's name matches, the section is shown from its first block.
        return self._suffices(self.context(block.stored))

    def share(self, terms: Iterable[str]) -> float:
        """Return the share of the query that these terms make up."""
        return min(1, sum(self._values[term] for term in sorted(terms)) / self._perfect)

    def rough_evidence(self, block: Block) -> float:
        """Estimate the weighted sum of the measures, from the block, the one before it and its headings."""
        own = self.found[block]
        near = own | self.context(block.stored)
        if block.before:
            near |= self.found[block.before]
        share = sum(map(self._values.__getitem__, near)) / self._perfect
        bm25 = self._bm25(own, len(block.text) / weights.USUAL_BLOCK_CHARS)
        evidence = weights.EVIDENCE
        return evidence["block"] * bm25 + (evidence["closeness"] + evidence["neighbourhood"]) * share

    def measures(self, block: Block) -> dict[str, float]:
        """Return the exact measures. `weights.EVIDENCE` says what each one means."""
        near = self.found[block].copy()
        for term, count in self.context(block.stored).items():
            near[term] = near.get(term, 0) + count
        if parent := block.parent():
            near = self.found[parent] | near  # it names the subject, as a heading does
        closeness = sum(map(self._values.__getitem__, near))
        near_chars = len(block.text)
        for distance, neighbour in block.around(weights.NEIGHBOUR_REACH):
            near_chars += len(neighbour.text)
            for term, count in self.found[neighbour].items():
                if term in near:
                    near[term] += count
                else:
                    near[term] = count
                    closeness += self._values[term] * weights.NEIGHBOUR_TERM[distance]
        question = 0.0
        if block.before and self._is_matching_question(block.before):
            question = self._bm25(self.found[block.before], 1)
        return {
            "block": self._bm25(self.found[block], len(block.text) / weights.USUAL_BLOCK_CHARS),
            "closeness": closeness / self._perfect,
            "neighbourhood": self._bm25(near, near_chars / _NEIGHBOURHOOD_CHARS),
            "question": question,
        }

    def has_label(self, block: Block) -> bool:
        """Whether the block starts with a query word and a colon, as in "Root cause: …" or "Alice: …"."""
        if ":" not in block.text and "：" not in block.text:  # much cheaper than the pattern
            return False
        label = _LABEL.match(block.text)
        return label is not None and self._suffices(self.count(label[1]))

    def has_phrase(self, block: Block) -> bool:
        """Whether one of the query's phrases starts in the block. It may end in the next block."""
        for phrase, terms in self._phrases:
            missing = terms.difference(self.found[block])
            following = ""
            if block.after:
                following = block.after.searched
                if missing:
                    missing = missing.difference(self.found[block.after])
            if not missing and phrase.count(block.searched, following):
                return True
        return False

    def _is_matching_question(self, block: Block) -> bool:
        """Whether the block is a question that matches. The next block is then taken for its answer."""
        if self.terms.exact or ("?" not in block.text and "？" not in block.text):
            return False
        return _QUESTION_MARK.search(block.text) is not None and self._suffices(self.found[block])

    def _suffices(self, counts: Counts) -> bool:
        return not self._sufficient.isdisjoint(counts)

    def _bm25(self, counts: Counts, relative_length: float) -> float:
        damping = weights.BM25_K1 * (1 - weights.BM25_B + weights.BM25_B * relative_length)
        score = 0.0
        for term, count in counts.items():
            score += self._values[term] * count / (count + damping)
        return score * (weights.BM25_K1 + 1) / self._perfect


def _lacks_whole_sentence(query: Query, snapshot: Snapshot) -> bool:
    """Whether the query is a sentence that no note has word for word.

    That is the usual case, and Tantivy is much faster when the phrase is left out of its query.
    """
    phrase = query.terms.phrase
    if len(phrase) < 2 or query.is_keyword_list or query.terms.exact:
        return False
    return not snapshot.count_phrase(" ".join(phrase))


def _with_synonyms(count_terms: TermCounter, synonyms: Iterable[str]) -> Callable[[str], Counts]:
    """Return a function that counts the terms in a text, and also the synonyms, which are phrases."""
    phrases = {synonym: Phrase(synonym) for synonym in synonyms}
    if not phrases:
        return count_terms.__call__

    def count(text: str) -> Counts:
        synonym_counts = {synonym: phrase.count(text) for synonym, phrase in phrases.items()}
        return count_terms(text) | {synonym: n for synonym, n in synonym_counts.items() if n}

    return count
