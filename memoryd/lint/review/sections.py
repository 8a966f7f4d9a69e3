"""Find the sections of a core file that repeat another, or that are too large for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from memoryd.api.janitor import JanitorRequest
from memoryd.janitor.suggest import suggest
from memoryd.journal.open_note import OpenNote
from memoryd.lint.review.claims import plain_text
from memoryd.lint.review.clauses import Words, subject_words
from memoryd.lint.review.findings import Excerpt, Finding
from memoryd.lint.review.subjects import Vocabulary
from memoryd.notes.items import Item, has_expired
from memoryd.notes.tags import without_tags
from memoryd.text.dates import find_date
from memoryd.text.terms import count_tokens, name_key
from memoryd.workspace.workspace import Workspace

_MIN_WORDS = 6
_MIN_REPEATED = 0.85
_MIN_REPEATED_UNDER_ONE_TITLE = 0.55
_MIN_OVERSIZED_TOKENS = 200


class Section(NamedTuple):
    """A section that has no subsections."""

    excerpt: Excerpt
    address: str
    title: Words
    parents: tuple[str, ...]
    day: date | None
    words: Words
    tokens: int


def find_repeated_sections(leaves: list[Section], weights: Vocabulary) -> Iterator[Finding]:
    """Yield a finding for each section of which another section says nearly everything."""
    sections = [section for section in leaves if len(section.words) >= _MIN_WORDS]
    texts = [section.words | {f"#{word}" for word in section.title} for section in sections]
    vocabulary = Vocabulary(texts)
    by_title: dict[Words, list[int]] = defaultdict(list)
    for number, section in enumerate(sections):
        for earlier in {*vocabulary.meet(number, texts[number], probes=20), *by_title[section.title][-10:]}:
            if finding := _repetition(sections[earlier], section, weights):
                yield finding
        by_title[section.title].append(number)


def _repetition(first: Section, second: Section, weights: Vocabulary) -> Finding | None:
    dropped, kept = sorted(
        (second, first), key=lambda section: (len(section.words), section.excerpt.is_permanent)
    )
    repeated = weights.share(dropped.words, kept.words)
    if repeated < _MIN_REPEATED_UNDER_ONE_TITLE or (first.day and second.day and first.day != second.day):
        return None
    extra = dropped.words - kept.words
    has_one_title = 2 * len(first.title & second.title) >= max(len(first.title), len(second.title), 1)
    # Sections that follow one pattern and differ in a few values describe two things, or conflict.
    if extra and len(kept.words - dropped.words) <= 2 * len(extra) and len(extra) <= 5:
        return None
    if not has_one_title and (repeated < _MIN_REPEATED or len(dropped.words) < 2 * _MIN_WORDS):
        return None
    if first.parents != second.parents and repeated < _MIN_REPEATED:
        return None
    why = f"the second section has {repeated:.0%} of the words of the first ({dropped.tokens:,} tokens)"
    score = 0.6 + 0.2 * repeated
    finding = Finding(
        "duplicate", score, why, "expire", dropped.excerpt, kept.excerpt, address=dropped.address
    )
    if repeated < _MIN_REPEATED:  # It has facts of its own, which a search must still find.
        return replace(finding, action="move")
    return finding


def leaf_sections(note: OpenNote, today: date) -> Iterator[Section]:
    """Yield the sections that have no subsections, and nothing that has expired."""
    sections = list(note.outline.sections(len(note.text)))
    title_counts = Counter(name_key(without_tags(heading.title)) for heading, _ in sections)
    permanent = _lines_of_items(note, [item for item in note.items if item.tag.priority == 0])
    expired = _lines_of_items(note, [item for item in note.items if has_expired(item.expires, today)])
    for index, (heading, end) in enumerate(sections):
        if index + 1 < len(sections) and sections[index + 1][0].start < end:
            continue
        first = note.lines.number_at(heading.start)
        numbers = range(first, note.lines.number_at(end - 1) + 1)
        if not expired.isdisjoint(numbers):
            continue
        title = without_tags(heading.title).strip()
        address = f"{note.path}:{first + 1}"
        if name_key(title) and title_counts[name_key(title)] == 1 and "#" not in title:
            address = f"{note.path}#{title}"
        text = note.text[heading.start : end]
        yield Section(
            Excerpt(note.path, first + 1, numbers.stop, plain_text(text), not permanent.isdisjoint(numbers)),
            address,
            frozenset(word for word in subject_words(title) if not word.isdigit()),
            note.headings_at(heading.start),
            find_date(title),
            subject_words(plain_text(note.text[heading.end : end])),
            count_tokens(text),
        )


def _lines_of_items(note: OpenNote, items: list[Item]) -> set[int]:
    number_at = note.lines.number_at
    return {line for item in items for line in range(number_at(item.start), number_at(item.end - 1) + 1)}


def find_oversized_sections(cores: list[OpenNote], workspace: Workspace, today: date) -> Iterator[Finding]:
    """Yield the large moves that `janitor --suggest` proposes, for each core file that is over its budget."""
    budget = workspace.config.check.core_tokens
    sizes = {note.path: count_tokens(note.text) for note in cores}
    too_large = {note.path: note for note in cores if sizes[note.path] > budget}
    if not too_large:
        return
    for suggestion in suggest(JanitorRequest(suggest=True), workspace, today)["suggestions"]:
        note = too_large.get(suggestion["source"])
        tokens = suggestion["tokens"]
        if note is None or suggestion["action"] != "move" or tokens < min(_MIN_OVERSIZED_TOKENS, budget / 4):
            continue
        first, last = suggestion["line"], suggestion["endLine"]
        text = plain_text("".join(map(note.lines.line, range(first - 1, min(last, len(note.lines))))))
        why = f"{tokens:,} of the file's {sizes[note.path]:,} tokens; check.core_tokens is {budget:,}"
        score = 0.5 + 0.3 * min(tokens / budget, 1) + tokens / sizes[note.path] / 100
        excerpt = Excerpt(note.path, first, last, text)
        yield Finding("oversized", score, why, "move", excerpt, address=suggestion["address"])
