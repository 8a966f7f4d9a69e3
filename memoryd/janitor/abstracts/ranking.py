"""Rank the headings and phrases of a folder's notes as topics and keywords for its abstract."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from memoryd.janitor.abstracts.subjects import Subjects
from memoryd.notes.citations import link_key
from memoryd.text.terms import WORD, is_cjk, name_key

_HALF_WEIGHT_DAYS = 30
_UNDATED_RECENCY = 0.5
_WEIGHT_POWER = 0.4  # Old notes are asked about too, so a note's weight only tips the balance.
_LEVEL_WEIGHTS = {1: 1.5, 2: 1.0, 3: 0.7}
_HEADING_BOOST = 2.0  # A person chose these words to name a section.
_PAIR_BOOST = 1.5
_COMMON_NOUN_FACTOR = 0.5
_REACH_POWER = 0.4
_MIN_TOPIC_USES = 3
_MAX_CANDIDATES = 400


class Candidate(NamedTuple):
    """A heading or a phrase that could stand for one note, and how well it would."""

    name: str
    path: str
    score: float
    is_heading: bool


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
        recency = 1 / (1 + (newest - note.day).days / _HALF_WEIGHT_DAYS)
    linked = math.log1p(corpus.links.get(link_key(note.path), 0))
    return recency * (1 + linked) + linked / 4


def topic_candidates(
    notes: list[Subjects], weights: Mapping[str, float], corpus: CorpusCounts
) -> list[Candidate]:
    """Return the best headings and phrases, each with the note that says the most about it."""
    notes_with = Counter(key for note in notes for key in set(map(name_key, note.headings)))
    # A heading that many notes have comes from their template, and names no subject.
    max_notes = max(4, len(notes) / 8)
    best: dict[str, Candidate] = {}
    for note in notes:
        values = {phrase: _value(phrase, count, corpus) for phrase, count in note.phrases.items()}
        weight = weights[note.path] ** _WEIGHT_POWER
        candidates = [
            Candidate(phrase, note.path, values[phrase] * weight, False)
            for phrase, count in note.phrases.items()
            if count >= _MIN_TOPIC_USES and (_is_name(phrase) or _is_pair(phrase))
        ]
        for heading, level in note.headings.items():
            if notes_with[name_key(heading)] <= max_notes:
                score = _heading_value(heading, values) * _LEVEL_WEIGHTS[level] * weight
                candidates.append(Candidate(heading, note.path, score, True))
        for candidate in candidates:
            key = name_key(candidate.name)
            if key not in best or round(candidate.score, 6) > round(best[key].score, 6):
                best[key] = candidate
    scores = {key: candidate.score for key, candidate in best.items()}
    return [best[key] for key in best_first(scores)[:_MAX_CANDIDATES]]


def keywords(notes: list[Subjects], weights: Mapping[str, float], corpus: CorpusCounts) -> list[str]:
    """Rank the phrases that recur in this folder and are rare in the others, each in its usual spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    spread: dict[str, float] = defaultdict(float)
    paths: dict[str, set[str]] = defaultdict(set)
    for note in notes:
        for phrase, count in note.phrases.items():
            key = _phrase_key(phrase)
            spellings[key][phrase] += count
            spread[key] += math.log1p(count) * weights[note.path] ** _WEIGHT_POWER
            paths[key].add(note.path)
    # A phrase that occurs only once is probably chance, but a very small folder has little else.
    min_uses = 2
    if len(notes) <= 3:
        min_uses = 1
    scores = {}
    for key, counts in spellings.items():
        if counts.total() >= min_uses:
            phrase = best_first(counts)[0]
            share = len(paths[key]) / corpus.phrases[key]
            scores[phrase] = spread[key] ** 0.7 * _specificity(phrase, corpus) * share
    return best_first(scores)[:_MAX_CANDIDATES]


def _heading_value(heading: str, values: Mapping[str, float]) -> float:
    """Value a heading by what its note says about the phrases in it."""
    words = set(WORD.findall(heading))
    pairs = map(" ".join, itertools.pairwise(heading.split()))
    inside = [max(values.get(phrase, 0), values.get(phrase.lower(), 0)) for phrase in {*words, *pairs}]
    for run in filter(is_cjk, words):
        pieces = {run[start : start + size] for size in (2, 3) for start in range(len(run))} - {run}
        inside += [values[piece] for piece in pieces if piece in values]
    inside.sort(reverse=True)
    return _HEADING_BOOST * (0.5 + sum(value / rank for rank, value in enumerate(inside, 1)))


def _value(phrase: str, count: int, corpus: CorpusCounts) -> float:
    """Return the TF-IDF of a phrase in a note. A subject that many notes take up is asked about more."""
    reach = math.pow(corpus.phrases[_phrase_key(phrase)], _REACH_POWER)
    return math.log1p(count) * _specificity(phrase, corpus) * reach


def _specificity(phrase: str, corpus: CorpusCounts) -> float:
    """Return a phrase's inverse document frequency, raised for a pair of words and cut for a common noun."""
    idf = math.log(1 + corpus.notes / corpus.phrases[_phrase_key(phrase)])
    if _is_pair(phrase):
        return idf * _PAIR_BOOST
    if _is_name(phrase):
        return idf
    return idf * _COMMON_NOUN_FACTOR


def _is_name(word: str) -> bool:
    """Whether a word looks like a name or an identifier. Chinese common nouns mostly have two characters."""
    if is_cjk(word):
        return len(word) > 2
    return not word.islower() or "_" in word or word.count("-") > 1


def _phrase_key(phrase: str) -> str:
    """Return the key under which a phrase is counted, whatever its case and with or without a plural s."""
    return phrase.lower().removesuffix("s")


def _is_pair(key: str) -> bool:
    """Whether a phrase has two words. Chinese has no spaces, so four characters count as two words."""
    return " " in key or (is_cjk(key) and len(key) >= 4)
