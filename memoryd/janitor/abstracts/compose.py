"""Compose the summary of a folder: take the best subfolders, topics and keywords that fit a budget.

Only the notes' paths and text count, never the clock or git, so every machine writes the same bytes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from memoryd.janitor.abstracts.ranking import (
    Candidate,
    CorpusCounts,
    PhraseRanker,
    best_first,
    heading_topics,
    note_weight,
)
from memoryd.janitor.abstracts.subjects import Subjects
from memoryd.notes.formats.abstract import Subfolder, Summary, Topic, format_block, outside_block
from memoryd.text.terms import count_tokens, terms

_MAX_FILE_TOKENS = 300
_MIN_BLOCK_TOKENS = 100
_MAX_SUBFOLDERS = 40
_MAX_TOPICS = 12
_MAX_KEYWORDS = 20
_FILES_PER_TOPIC = 2
_LONG_PATH_CHARS = 24  # A topic whose best file has a path this long names no second file.
# The share of the budget that the block may have used by the end of each list.
_SUBFOLDER_SHARE = 0.3
_TOPIC_SHARE = 0.78
_MIN_SUBFOLDER_TOKENS = 45


def block_budget(text: str) -> int:
    """Return how many tokens the block may take, marks included, beside what people wrote in `text`."""
    own_text = outside_block(text).strip()
    if not own_text:
        return _MAX_FILE_TOKENS
    return max(_MAX_FILE_TOKENS - count_tokens(own_text) - 2, _MIN_BLOCK_TOKENS)


def compose(folder: str, notes: list[Subjects], corpus: CorpusCounts, budget: int) -> Summary:
    """Summarize a folder's notes. An entry that does not fit is skipped, and a shorter one may follow it."""
    newest = max((note.day for note in notes if note.day), default=None)
    weights = {note.path: note_weight(note, newest, corpus) for note in notes}
    phrases = PhraseRanker(notes, weights, corpus)
    summary = Summary(len(notes), newest)

    subfolder_share = max(_SUBFOLDER_SHARE, _MIN_SUBFOLDER_TOKENS / budget)
    for subfolder in _subfolders(folder, notes, weights):
        longer = replace(summary, subfolders=(*summary.subfolders, subfolder))
        if _tokens(longer) <= budget * subfolder_share:
            summary = longer

    for candidate in _distinct([*heading_topics(notes, weights), *phrases.topics()], _MAX_TOPICS):
        longer = replace(summary, topics=(*summary.topics, _topic(folder, candidate)))
        if _tokens(longer) <= budget * _TOPIC_SHARE:
            summary = longer

    topic_names = [topic.name for topic in summary.topics]
    for candidate in _distinct(phrases.keywords(), _MAX_KEYWORDS, topic_names):
        longer = replace(summary, keywords=(*summary.keywords, candidate.name))
        if _tokens(longer) <= budget:
            summary = longer
    return summary


def _tokens(summary: Summary) -> int:
    return count_tokens(format_block(summary))


def _relative(folder: str, path: str) -> str:
    return path.removeprefix(folder + "/").replace("\n", " ")


def _subfolders(folder: str, notes: list[Subjects], weights: Mapping[str, float]) -> list[Subfolder]:
    """List the direct subfolders, starting with the one whose notes weigh the most."""
    weights_by_name: dict[str, list[float]] = defaultdict(list)
    for note in notes:
        name, slash, _ = _relative(folder, note.path).partition("/")
        if slash:
            weights_by_name[name].append(weights[note.path])
    names = best_first({name: sum(inside) for name, inside in weights_by_name.items()})
    return [Subfolder(name, len(weights_by_name[name])) for name in names[:_MAX_SUBFOLDERS]]


def _topic(folder: str, candidate: Candidate) -> Topic:
    files = tuple(_relative(folder, path) for path in candidate.paths[:_FILES_PER_TOPIC])
    if len(files[0]) >= _LONG_PATH_CHARS:
        files = files[:1]
    return Topic(candidate.name, files)


def _distinct(candidates: Iterable[Candidate], limit: int, used_names: Iterable[str] = ()) -> list[Candidate]:
    """Take the first `limit` candidates that repeat neither an earlier one nor one of `used_names`.

    One name repeats another if either has all the terms of the other.
    """
    seen = [set(terms(name)) for name in used_names]
    chosen: list[Candidate] = []
    for candidate in candidates:
        words = set(terms(candidate.name))
        if words and not any(words <= other or other <= words for other in seen):
            seen.append(words)
            chosen.append(candidate)
        if len(chosen) == limit:
            break
    return chosen
