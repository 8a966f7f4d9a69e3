"""Choose a folder's topics and keywords, and fit them to a budget.

Only the notes' paths and text count, never the clock or git, so every machine writes the same bytes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from memoryd.janitor.abstracts.block import marked
from memoryd.janitor.abstracts.subjects import Subjects, link_key
from memoryd.text.terms import count_tokens, name_key, terms

_HALF_LIFE_DAYS = 30
_OLD_WEIGHT, _UNDATED_WEIGHT = 0.03, 0.5
_LEVEL_WEIGHTS = {1: 1.5, 2: 1.0, 3: 0.5}
_MAX_TOPICS, _MAX_KEYWORDS, _FILES_A_TOPIC = 12, 20, 2
_SUBFOLDER_SHARE, _TOPIC_SHARE = 0.3, 0.78  # of the budget, each with all before it


@dataclass(frozen=True)
class Background:
    """What the other notes say, to tell a folder from them."""

    notes: int
    phrases: Mapping[str, int]  # by key: in how many notes
    links: Mapping[str, int]  # by link key: from how many notes

    @classmethod
    def of(cls, notes: list[Subjects], cores: list[Subjects]) -> "Background":
        phrases = Counter(key for note in notes for key in set(map(_key, note.phrases)))
        return cls(len(notes), phrases, Counter(key for note in notes + cores for key in note.links))


def _key(phrase: str) -> str:
    return phrase.lower().removesuffix("s")


def _best_first(scores: Mapping[str, float]) -> list[str]:
    # Rounded, since the last bit of a logarithm can differ between machines.
    return sorted(scores, key=lambda name: (-round(scores[name], 6), name))


def compose(folder: str, notes: list[Subjects], background: Background, budget: int) -> str:
    newest = max(filter(None, (note.day for note in notes)), default=None)
    weights = {note.path: _weight(note, newest, background) for note in notes}
    count = f"{len(notes)} note{'' if len(notes) == 1 else 's'}"
    lines = [f"{count}, newest {newest}" if newest else count]
    phrases = _Phrases(notes, weights, background)

    def fit(label: str, separator: str, entries: Iterable[str], share: float) -> list[str]:
        chosen: list[str] = []
        for entry in entries:
            if count_tokens(marked([*lines, label + separator.join([*chosen, entry])])) <= budget * share:
                chosen.append(entry)
        return [label + separator.join(chosen)] if chosen else []

    def relative(path: str) -> str:
        return path.removeprefix(folder + "/").replace("\n", " ")

    subfolders: dict[str, list[float]] = defaultdict(list)
    for note in notes:
        if "/" in relative(note.path):
            subfolders[relative(note.path).partition("/")[0]].append(weights[note.path])
    named = _best_first({name: sum(inside) for name, inside in subfolders.items()})[:40]
    lines += fit(
        "Subfolders: ",
        ", ",
        (f"{name}/ ({len(subfolders[name])})" for name in named),
        max(_SUBFOLDER_SHARE, 45 / budget),
    )

    topics = list(_distinct([*_heading_topics(notes, weights), *phrases.topics()], _MAX_TOPICS))
    listed = (
        f"{name}: {', '.join(map(relative, paths[: _FILES_A_TOPIC if len(relative(paths[0])) < 24 else 1]))}"
        for name, paths in topics
    )
    lines += fit("Topics:\n- ", "\n- ", listed, _TOPIC_SHARE)
    shown = [name for name, _ in topics if f"- {name}: " in lines[-1]]
    lines += fit(
        "Keywords: ", ", ", (name for name, _ in _distinct(phrases.keywords(), _MAX_KEYWORDS, shown)), 1
    )
    return marked(lines)


def _weight(note: Subjects, newest: date | None, background: Background) -> float:
    """Recent and much-linked notes win the room. Recent means beside the folder's newest note."""
    recency = 0.5 ** ((newest - note.day).days / _HALF_LIFE_DAYS) if newest and note.day else _UNDATED_WEIGHT
    linked = math.log1p(background.links.get(link_key(note.path), 0))
    return max(recency, _OLD_WEIGHT) * (1 + linked) + linked / 4


def _heading_topics(notes: list[Subjects], weights: Mapping[str, float]) -> list[tuple[str, list[str]]]:
    places: dict[str, dict[str, float]] = defaultdict(dict)
    spelled: dict[str, str] = {}
    for note in notes:
        for heading, level in note.headings.items():
            name = spelled.setdefault(name_key(heading), heading)
            # A note's many headings share its weight, so that one note doesn't take all the room.
            places[name][note.path] = (
                weights[note.path] * _LEVEL_WEIGHTS[level] / (1 if level == 1 else len(note.headings) ** 0.5)
            )
    # A heading in most notes is their template.
    own = {name: at for name, at in places.items() if len(at) <= max(4, len(notes) / 3)}
    scores = {name: max(at.values()) * (1 + math.log(len(at)) / 4) for name, at in own.items()}
    # A heading from long ago doesn't beat what recent notes talk about.
    floor = max(weights.values(), default=0) / 20
    return [(name, _best_first(own[name])) for name in _best_first(scores)[:100] if scores[name] > floor]


class _Phrases:
    def __init__(self, notes: list[Subjects], weights: Mapping[str, float], background: Background) -> None:
        self._weights = weights
        self._background = background
        self._notes = len(notes)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for note in notes:
            for phrase, count in note.phrases.items():
                self._counts[_key(phrase)][note.path] += count
                self._spellings[_key(phrase)][phrase] += count
        # Said once, a pair of words is chance.
        self._counts = {
            key: at
            for key, at in self._counts.items()
            if at.total() >= (2 if self._notes > 3 or self._is_pair(key) else 1)
        }

    @staticmethod
    def _is_pair(key: str) -> bool:
        return " " in key or (not key.isascii() and len(key) >= 4)

    def _ranked(self, scores: Mapping[str, float]) -> Iterator[tuple[str, list[str]]]:
        for key in _best_first(scores)[:200]:
            places = {
                path: math.log1p(n) ** 2 * self._weights[path] ** 0.5 for path, n in self._counts[key].items()
            }
            yield _best_first(self._spellings[key])[0], _best_first(places)

    def _rarity(self, key: str) -> float:
        """Rare in the workspace, and longer where it is a pair."""
        idf = math.log(1 + self._background.notes / self._background.phrases[key])
        return idf * (1.8 if self._is_pair(key) else 1)

    def topics(self) -> Iterator[tuple[str, list[str]]]:
        """Phrases that a few notes dwell on."""
        scores = {}
        for key, at in self._counts.items():
            # A pair of words is a subject at once. A single word has to recur.
            least = 1 if self._is_pair(key) else 2
            dwelling = sorted(
                (math.log1p(n) * self._weights[p] ** 0.7 for p, n in at.items() if n >= least), reverse=True
            )
            if dwelling and at.total() >= 2 * least:
                scores[key] = sum(dwelling[:3]) * self._rarity(key)
        return self._ranked(scores)

    def keywords(self) -> Iterator[tuple[str, list[str]]]:
        """Phrases that run through this folder, and not through the others."""
        scores = {}
        for key, at in self._counts.items():
            spread = sum(math.log1p(n) * self._weights[path] ** 0.5 for path, n in at.items())
            scores[key] = spread**0.7 * self._rarity(key) * len(at) / self._background.phrases[key]
        return self._ranked(scores)


def _distinct(
    candidates: Iterable[tuple[str, list[str]]], most: int, said: Iterable[str] = ()
) -> Iterator[tuple[str, list[str]]]:
    """The first `most` candidates that don't repeat one before them."""
    seen = [set(terms(name)) for name in said]
    for name, paths in candidates:
        words = set(terms(name))
        if most and words and not any(words <= other or other <= words for other in seen):
            seen.append(words)
            most -= 1
            yield name, paths
