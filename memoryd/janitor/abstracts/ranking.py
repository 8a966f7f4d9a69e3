"""Rank the headings and phrases of a folder's notes as topics and keywords for its abstract."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from memoryd.janitor.abstracts.subjects import Subjects
from memoryd.notes.citations import link_key
from memoryd.text.terms import name_key

_HALF_LIFE_DAYS = 30
_MIN_RECENCY = 0.03
_UNDATED_RECENCY = 0.5
_LEVEL_WEIGHTS = {1: 1.5, 2: 1.0, 3: 0.5}
_PAIR_BOOST = 1.8
_MAX_HEADINGS = 100
_MAX_PHRASES = 200


class Candidate(NamedTuple):
    """A possible topic or keyword, with the notes that have it, best first."""

    name: str
    paths: list[str]


@dataclass(frozen=True)
class CorpusCounts:
    """Counts over the notes of all folders, which show what is special about one folder."""

    notes: int
    phrases: Mapping[str, int]  # For each phrase key, how many notes have the phrase.
    links: Mapping[str, int]  # For each link key, how many notes link to the file.

    @classmethod
    def of(cls, notes: list[Subjects], core_files: list[Subjects]) -> "CorpusCounts":
        """Count the phrases and links of `notes`. Of the core files, only the links count."""
        phrases: Counter[str] = Counter()
        for note in notes:
            phrases.update({_phrase_key(phrase) for phrase in note.phrases})
        links: Counter[str] = Counter()
        for note in notes + core_files:
            links.update(note.links)
        return cls(len(notes), phrases, links)


def best_first(scores: Mapping[str, float]) -> list[str]:
    """Sort names by score. Scores are rounded, since a logarithm's last bit can differ between machines."""
    return sorted(scores, key=lambda name: (-round(scores[name], 6), name))


def note_weight(note: Subjects, newest: date | None, corpus: CorpusCounts) -> float:
    """Weigh a note by how many notes link to it, and by its age relative to the folder's newest note."""
    recency = _UNDATED_RECENCY
    if newest and note.day:
        recency = 0.5 ** ((newest - note.day).days / _HALF_LIFE_DAYS)
    linked = math.log1p(corpus.links.get(link_key(note.path), 0))
    return max(recency, _MIN_RECENCY) * (1 + linked) + linked / 4


def heading_topics(notes: list[Subjects], weights: Mapping[str, float]) -> list[Candidate]:
    """Rank the notes' headings as topics, best first."""
    note_scores: dict[str, dict[str, float]] = defaultdict(dict)  # By heading, then by path.
    first_spellings: dict[str, str] = {}
    for note in notes:
        for heading, level in note.headings.items():
            name = first_spellings.setdefault(name_key(heading), heading)
            score = weights[note.path] * _LEVEL_WEIGHTS[level]
            if level != 1:
                # A note's many headings share its weight, so that one note does not fill the abstract.
                score /= len(note.headings) ** 0.5
            note_scores[name][note.path] = score

    # A heading that many notes have comes from their template, and names no subject.
    max_notes = max(4, len(notes) / 3)
    scores = {}
    for name, by_path in note_scores.items():
        if len(by_path) <= max_notes:
            scores[name] = max(by_path.values()) * (1 + math.log(len(by_path)) / 4)

    # Headings are listed before phrases, so drop very old ones, or they would displace recent phrases.
    min_score = max(weights.values(), default=0) / 20
    names = best_first(scores)[:_MAX_HEADINGS]
    return [Candidate(name, best_first(note_scores[name])) for name in names if scores[name] > min_score]


class PhraseRanker:
    """Ranks the phrases of one folder's notes, as topics and as keywords."""

    def __init__(self, notes: list[Subjects], weights: Mapping[str, float], corpus: CorpusCounts) -> None:
        self._weights = weights
        self._corpus = corpus
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        counts: dict[str, Counter[str]] = defaultdict(Counter)  # By phrase key, then by path.
        for note in notes:
            for phrase, count in note.phrases.items():
                key = _phrase_key(phrase)
                counts[key][note.path] += count
                self._spellings[key][phrase] += count

        # A phrase that occurs only once is probably chance. A very small folder has little else, so
        # there a single word may occur once.
        is_small = len(notes) <= 3
        self._counts: dict[str, Counter[str]] = {}
        for key, by_path in counts.items():
            if by_path.total() >= 2 or (is_small and not _is_pair(key)):
                self._counts[key] = by_path

    def topics(self) -> Iterator[Candidate]:
        """Rank the phrases that a few notes use often."""
        scores = {}
        for key, by_path in self._counts.items():
            # A pair of words counts from its first use in a note. A single word has to be repeated there.
            min_count = 2
            if _is_pair(key):
                min_count = 1
            note_scores = [
                math.log1p(count) * self._weights[path] ** 0.7
                for path, count in by_path.items()
                if count >= min_count
            ]
            if note_scores and by_path.total() >= 2 * min_count:
                note_scores.sort(reverse=True)
                scores[key] = sum(note_scores[:3]) * self._boosted_idf(key)
        return self._ranked(scores)

    def keywords(self) -> Iterator[Candidate]:
        """Rank the phrases that are common in this folder and rare in the others."""
        scores = {}
        for key, by_path in self._counts.items():
            spread = sum(math.log1p(count) * self._weights[path] ** 0.5 for path, count in by_path.items())
            scores[key] = spread**0.7 * self._boosted_idf(key) * len(by_path) / self._corpus.phrases[key]
        return self._ranked(scores)

    def _boosted_idf(self, key: str) -> float:
        """Return the inverse document frequency of a phrase, with a boost for a pair of words."""
        idf = math.log(1 + self._corpus.notes / self._corpus.phrases[key])
        if _is_pair(key):
            return idf * _PAIR_BOOST
        return idf

    def _ranked(self, scores: Mapping[str, float]) -> Iterator[Candidate]:
        """Yield the best phrases, each in its most frequent spelling."""
        for key in best_first(scores)[:_MAX_PHRASES]:
            note_scores = {
                path: math.log1p(count) ** 2 * self._weights[path] ** 0.5
                for path, count in self._counts[key].items()
            }
            spelling = best_first(self._spellings[key])[0]
            yield Candidate(spelling, best_first(note_scores))


def _phrase_key(phrase: str) -> str:
    """Return the key under which a phrase is counted, whatever its case and with or without a plural s."""
    return phrase.lower().removesuffix("s")


def _is_pair(key: str) -> bool:
    """Whether a phrase has two words. Chinese has no spaces, so four characters count as two words."""
    return " " in key or (not key.isascii() and len(key) >= 4)
