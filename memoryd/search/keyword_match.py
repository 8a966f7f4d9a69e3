"""How well a block's words match a query's. Each measure is near 1 when every term is there once."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from memoryd.index.schema import context_of
from memoryd.index.snapshot import Snapshot, StoredPassage
from memoryd.search.blocks import Block
from memoryd.search.query import Query
from memoryd.text.term_counter import Phrase, TermCounter

Counts = dict[str, int]

_K1, _B = 1.2, 0.3
_BLOCK_CHARS = 180  # a usual block
# What a term counts for when it stands so many blocks on. A reply leans on what came before it.
_NEARBY = {-1: 0.7, 1: 0.5, -2: 0.4, 2: 0.35, -3: 0.25, 3: 0.25}
_REACH = 3
_TIME_WEIGHT = 0.5  # of the words that name a time, when notes from that time stand for them
_ABSENT_POWER = 0.8
_LABEL = re.compile(r"[\W\d]*+([^:：,，。;；\n]{1,30})(?:：|:[\s*])")
_QUESTION = re.compile(r"[?？](?!\w+=)")


class _Found(dict[Block, Counts]):
    """Each block is asked about many times, and a look-up is cheaper than a call."""

    def __init__(self, count: Callable[[str], Counts]) -> None:
        self._count = count

    def __missing__(self, block: Block) -> Counts:
        counts = self[block] = self._count(block.searched)
        return counts


class KeywordMatcher:
    def __init__(self, query: Query, snapshot: Snapshot, dated: bool) -> None:
        """`dated` says that some notes are from the time that the query names."""
        asked = query.terms
        self._forms = {
            form: term
            for form, term in query.forms.items()
            if term in asked.weights and snapshot.has_term(form)
        }
        weights = {
            term: weight * (_TIME_WEIGHT if dated and term in query.time_terms else 1)
            for term, weight in asked.weights.items()
            if snapshot.has_term(term) or term in self._forms.values()
        }
        needed = [term for term in asked.needed if term in weights]
        self._worth = {term: weight * snapshot.idf(term) for term, weight in weights.items()}
        for form, term in self._forms.items():
            self._worth[term] = min(self._worth[term], weights[term] * snapshot.idf(form))
        self.information: float = sum(self._worth.values())  # how much the query's words can tell
        # A word that no note has doesn't empty the answer, but the answer is less of one.
        absent = [t for t in asked.needed if t not in weights and not (dated and t in query.time_terms)]
        self.total: float = self.information * (1 + len(absent) / max(len(needed), 1)) ** _ABSENT_POWER or 1
        counted = {term: term for term in weights} | self._forms
        for line, weight in asked.synonyms.items():
            self._worth[line] = weight * min(
                self.total, snapshot.idf_for_count(snapshot.count_phrase(line)) * len(line.split())
            )
        weights |= {form: weights[term] for form, term in self._forms.items()}
        phrases, phrase = query.phrases, asked.phrase
        # Few sentences stand in a note word for word, and without its phrase Tantivy can skip ahead.
        if len(phrase) > 1 and not (query.keywords or asked.exact or snapshot.count_phrase(" ".join(phrase))):
            phrases, phrase = phrases[1:], ()
        self.terms = replace(asked, weights=weights, needed=[*needed, *self._forms], phrase=phrase)
        self._sufficient = frozenset([*needed, *asked.synonyms])
        self._phrases = [
            (phrase, {counted[term] for term in phrase.terms if term in counted})
            for phrase in map(Phrase, phrases)
        ]
        self._count = _counter(TermCounter(counted), asked.synonyms)
        self._in_passages: dict[int, Counts] = {}
        self.found: Mapping[Block, Counts] = _Found(self._count)

    def context(self, stored: StoredPassage) -> Counts:
        """The terms in a passage's headings, and in its note's name, title, tags and date."""
        if (counts := self._in_passages.get(stored.id)) is None:
            counts = self._in_passages[stored.id] = self._count(context_of(stored.record, stored.passage))
        return counts

    def matches(self, block: Block) -> bool:
        if self.terms.exact and self._phrases:
            return self.has_phrase(block)
        if not self._sufficient.isdisjoint(self.found[block]):
            return True
        # Matched by its note's name or its heading alone, a section is shown from its start.
        return self._is_asking(block.before) if block.before else self._suffices(self.context(block.stored))

    def _is_asking(self, block: Block) -> bool:
        """Whether it is a question that matches, which makes the next block its answer."""
        text = block.text
        asks = ("?" in text or "？" in text) and not self.terms.exact and _QUESTION.search(text)
        return bool(asks and self._suffices(self.found[block]))

    def share(self, terms: Iterable[str]) -> float:
        """How much of the query these terms make up."""
        return min(1, sum(self._worth[term] for term in sorted(terms)) / self.total)

    def rough_measures(self, block: Block) -> dict[str, float]:
        """A cheap guess at the measures, from the terms in it, just before it and in its headings."""
        own, before = self.found[block], block.before
        near = own | self.context(block.stored)
        if before:
            near |= self.found[before]
        share = sum(map(self._worth.__getitem__, near)) / self.total
        return {
            "block": self._bm25(own, len(block.text) / _BLOCK_CHARS),
            "closeness": share,
            "neighbourhood": share,
        }

    def measures(self, block: Block) -> dict[str, float]:
        found, worth = self.found, self._worth
        near, length = found[block].copy(), len(block.text)
        for term, count in self.context(block.stored).items():
            near[term] = near.get(term, 0) + count
        closeness = sum(map(worth.__getitem__, near))
        for steps, neighbour in block.around(_REACH):
            length += len(neighbour.text)
            for term, count in found[neighbour].items():
                if term in near:
                    near[term] += count
                else:
                    near[term] = count
                    closeness += worth[term] * _NEARBY[steps]
        question = block.before if block.before and self._is_asking(block.before) else None
        return {
            "block": self._bm25(found[block], len(block.text) / _BLOCK_CHARS),
            "closeness": closeness / self.total,
            "neighbourhood": self._bm25(near, length / (_BLOCK_CHARS * (2 * _REACH + 1))),
            "question": self._bm25(found[question], 1) if question else 0,
        }

    def has_label(self, block: Block) -> bool:
        """Whether it opens with one of the query's words and a colon, as in "Root cause: …" or "Alice: …"."""
        text = block.text
        label = (":" in text or "：" in text) and _LABEL.match(text)
        return bool(label and self._suffices(self._count(label[1])))

    def has_phrase(self, block: Block) -> bool:
        """Whether one of the query's phrases starts in it."""
        for phrase, terms in self._phrases:
            missing, after = terms.difference(self.found[block]), block.after
            whole = not missing or (after and missing.issubset(self.found[after]))
            if whole and phrase.count(block.searched, after.searched if after else ""):
                return True
        return False

    def _suffices(self, counts: Counts) -> bool:
        return not self._sufficient.isdisjoint(counts)

    def _bm25(self, counts: Counts, relative_length: float) -> float:
        damping, worth, score = _K1 * (1 - _B + _B * relative_length), self._worth, 0.0
        for term, n in counts.items():
            score += worth[term] * n / (n + damping)
        return score * (_K1 + 1) / self.total


def _counter(tally: TermCounter, synonyms: Iterable[str]) -> Callable[[str], Counts]:
    phrases = {line: Phrase(line) for line in synonyms}

    def count(text: str) -> Counts:
        return tally(text) | {line: n for line, phrase in phrases.items() if (n := phrase.count(text))}

    return count if phrases else tally.__call__
