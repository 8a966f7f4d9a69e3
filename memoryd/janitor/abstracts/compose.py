"""Compose the summary of a folder: take the best subfolders, topics and keywords that fit a budget.

Only the notes' paths and text count, never the clock or git, so every machine writes the same bytes.
"""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from memoryd.janitor.abstracts.generic_words import is_generic_word
from memoryd.janitor.abstracts.ranking import (
    Candidate,
    CorpusCounts,
    best_first,
    keywords,
    note_weight,
    topic_candidates,
)
from memoryd.janitor.abstracts.subjects import Subjects
from memoryd.notes.formats.abstract import (
    SUBJECT_SEPARATOR,
    Subfolder,
    Summary,
    Topic,
    format_block,
    outside_block,
)
from memoryd.text.terms import count_tokens, terms

_MAX_FILE_TOKENS = 300
_MIN_BLOCK_TOKENS = 100
_MAX_SUBFOLDERS = 40
_MAX_KEYWORDS = 20
_MIN_NEW_SHARE = 0.5  # of a subject's terms, which the abstract must not have yet
_MIN_COST = 6  # tokens; or else bare acronyms would displace the headings that explain them
_CROWDING = 0.8  # Each subject that a note already has makes its next one worth this much.
# The share of the budget that the block may have used by the end of each list.
_SUBFOLDER_SHARE = 0.3
_TOPIC_SHARE = 0.85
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
    summary = Summary(len(notes), newest)

    subfolder_share = max(_SUBFOLDER_SHARE, _MIN_SUBFOLDER_TOKENS / budget)
    for subfolder in _subfolders(folder, notes, weights):
        longer = replace(summary, subfolders=(*summary.subfolders, subfolder))
        if _tokens(longer) <= budget * subfolder_share:
            summary = longer

    summary = _with_topics(summary, folder, topic_candidates(notes, weights, corpus), budget * _TOPIC_SHARE)

    said = {term for topic in summary.topics for term in terms(topic.name)}
    for keyword in keywords(notes, weights, corpus):
        if len(summary.keywords) == _MAX_KEYWORDS:
            break
        if _new_share(_terms_of(keyword), said) <= _MIN_NEW_SHARE:
            continue
        said.update(terms(keyword))
        longer = replace(summary, keywords=(*summary.keywords, keyword))
        if _tokens(longer) <= budget:
            summary = longer
    return summary


def _tokens(summary: Summary) -> int:
    return count_tokens(format_block(summary))


def _relative(folder: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}").replace("\n", " ")


def _subfolders(folder: str, notes: list[Subjects], weights: Mapping[str, float]) -> list[Subfolder]:
    """List the direct subfolders, starting with the one whose notes weigh the most."""
    weights_by_name: dict[str, list[float]] = defaultdict(list)
    for note in notes:
        relative = _relative(folder, note.path)
        inside = relative.removeprefix("../")
        name, slash, _ = inside.partition("/")
        if slash:
            weights_by_name[relative.removesuffix(inside) + name].append(weights[note.path])
    names = best_first({name: sum(inside) for name, inside in weights_by_name.items()})
    return [Subfolder(name, len(weights_by_name[name])) for name in names[:_MAX_SUBFOLDERS]]


def _with_topics(summary: Summary, folder: str, candidates: list[Candidate], budget: float) -> Summary:
    """Add subjects one by one, each time the one that tells the most for its tokens.

    A file's name costs as much as a subject does, so the subjects of one note share a line.
    """
    files = {candidate.path: _relative(folder, candidate.path) for candidate in candidates}
    terms_of = {candidate: _terms_of(candidate.name) for candidate in candidates}
    name_tokens = {candidate: count_tokens(candidate.name) + 1 for candidate in candidates}
    lines: dict[str, list[str]] = {}  # the subjects of each file
    subject_counts: Counter[str] = Counter()
    said: set[str] = set()

    def cost(candidate: Candidate) -> int:
        if subject_counts[candidate.path]:
            return name_tokens[candidate]
        return name_tokens[candidate] + len(files[candidate.path]) // 4

    def worth(candidate: Candidate) -> float:
        gain = candidate.score * _new_share(terms_of[candidate], said)
        gain *= _CROWDING ** subject_counts[candidate.path]
        return round(gain / math.sqrt(max(cost(candidate), _MIN_COST)), 6)

    while candidates:
        best = max(candidates, key=worth)
        file = files[best.path]
        others = [name for name in lines.get(file, []) if name not in best.name]
        more = lines | {file: [*others, best.name]}
        topics = tuple(Topic(SUBJECT_SEPARATOR.join(names), (name,)) for name, names in more.items())
        if _tokens(replace(summary, topics=topics)) <= budget:
            summary = replace(summary, topics=topics)
            lines = more
            subject_counts[best.path] += 1
            said |= terms_of[best]
        room = budget - _tokens(summary)
        candidates = [
            other
            for other in candidates
            if other != best and cost(other) <= room and _adds_enough(other, terms_of[other], said)
        ]
    return summary


def _adds_enough(candidate: Candidate, own_terms: set[str], said: set[str]) -> bool:
    """Tell whether a subject is still worth a place. One new word can set a heading apart from another."""
    if candidate.is_heading:
        return not own_terms <= said
    return _new_share(own_terms, said) > _MIN_NEW_SHARE


def _terms_of(name: str) -> set[str]:
    """Return the terms that tell what a name is about."""
    every_term = set(terms(name))
    return {term for term in every_term if not is_generic_word(term)} or every_term


def _new_share(own_terms: set[str], said: set[str]) -> float:
    return len(own_terms - said) / max(len(own_terms), 1)
