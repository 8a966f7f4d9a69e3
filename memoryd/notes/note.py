"""Read everything that the index needs to know about one note, from its path and its text."""

import posixpath
import re
from dataclasses import dataclass, field
from datetime import date

from memoryd.notes.anchors import Anchor, read_anchors
from memoryd.notes.citations import citations
from memoryd.notes.formats.frontmatter import Frontmatter
from memoryd.notes.formats.jsonl import is_jsonl, read_records
from memoryd.notes.items import Policy, read_items
from memoryd.notes.links import pack_links
from memoryd.notes.outline import Outline, read_outline
from memoryd.notes.passages import Passage, jsonl_passages, markdown_passages
from memoryd.notes.topic_tags import topic_tags
from memoryd.text.dates import find_date

_GENERIC_NAMES = frozenset({"readme", "index", "spec", "design", "proposal", "tasks", "skill", ".abstract"})
# An id at the start of a name: "ADR-036" or "rfc 12", but not the "log-2026" of "log-2026-06-07".
_ID = re.compile(r"[A-Za-z]{2,8}[-_ ]?\d{1,5}(?![-./]?\d|[A-Za-z])")
# A serial number at the start of a name: the "0036" of "0036-locks", but not the year of a date.
_NUMBERED = re.compile(r"\d{2,5}(?![-./]?\d)")
_DATE_LINE = re.compile(r"^[-* ]{0,4}(?:date|日期)\*{0,2}[:：](.*)", re.IGNORECASE | re.MULTILINE)
_OPENING_CHARS = 500
_MAX_NAMES = 50
_MAX_TITLE_CHARS = 200


@dataclass(frozen=True)
class Note:
    """A parsed note, ready to be indexed."""

    title: str
    day: date | None
    names: list[str]  # file name and title, which many notes may share
    ids: list[str]  # ids, aliases and the date in its name, which mean this note
    passages: list[Passage]
    tags: list[str] = field(default_factory=list)
    tag_keys: tuple[str, ...] = ()  # of the frontmatter's tags and of those in the text
    anchors: list[Anchor] = field(default_factory=list)
    problem: str | None = None
    links: str = ""  # packed by `pack_links`
    cites: frozenset[str] = frozenset()


def read_note(path: str, text: str, policy: Policy | None = None) -> Note:
    """Parse a note. `policy` is None for a note that the janitor doesn't read, whose tags mean nothing."""
    if is_jsonl(path):
        return _read_jsonl_note(path, text, policy)
    outline = read_outline(text)
    title = note_title(path, outline)
    day = note_date(path, outline.frontmatter) or _date_under_title(text)
    names = [title, posixpath.basename(path)]
    if _stem(path).lower() not in _GENERIC_NAMES:
        names.append(_stem(path))
    items = []
    anchors = []
    if policy:
        items = read_items(path, text, policy, outline)
        if policy.core:
            anchors = read_anchors(text, outline, items)
    year = day.year if day else None
    links = pack_links(text, outline)
    return Note(
        title=title,
        day=day,
        names=names,
        ids=_ids(path, title, outline.frontmatter),
        links=links,
        passages=markdown_passages(text, outline, items, year),
        tags=outline.frontmatter.every("tags", "tag", "keywords")[:_MAX_NAMES],
        tag_keys=topic_tags(text, outline),
        anchors=anchors,
        cites=citations(path, links),
    )


def _read_jsonl_note(path: str, text: str, policy: Policy | None) -> Note:
    items = []
    if policy:
        items = read_items(path, text, policy)
    return Note(
        title=_stem(path),
        day=note_date(path, Frontmatter()),
        names=[_stem(path), posixpath.basename(path)],
        ids=[],
        passages=jsonl_passages(text, items),
        problem=_invalid_json_message(text),
    )


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _ids(path: str, title: str, frontmatter: Frontmatter) -> list[str]:
    """Return the names that mean this one note: its aliases, and an id, date or number in its name."""
    stem = _stem(path)
    ids = frontmatter.every("id", "aliases", "alias")[:_MAX_NAMES]
    for name in (stem, title):
        if match := _ID.match(name):
            ids.append(match[0])
    if day := find_date(stem):
        ids.append(day.isoformat())
    elif number := _NUMBERED.match(stem):
        series = _folder_name(path).removesuffix("s")
        ids.append(f"{series} {number[0]}")  # adrs/0036-locks.md is "adr 0036"
    return ids


def note_title(path: str, outline: Outline) -> str:
    """Return the frontmatter's title, or else the first heading if it is of level 1, or else the file's name.

    The folder's name stands in for a generic file name such as README.
    """
    if title := outline.frontmatter.first("title"):
        return " ".join(title.split())[:_MAX_TITLE_CHARS]
    first = next((node for node in outline.nodes if node.opens_section), None)
    if first and first.level == 1 and first.title:
        return first.title
    stem = _stem(path)
    if posixpath.dirname(path) and stem.lower() in _GENERIC_NAMES:
        return _folder_name(path)
    return stem


def note_date(path: str, frontmatter: Frontmatter) -> date | None:
    """Return the date in a note's name, or else in its frontmatter, or else in its nearest dated folder."""
    *folders, name = path.split("/")
    # The whole path comes last, for 2026/06/07.md.
    sources = [name, *frontmatter.every("date", "created", "updated", "日期"), *reversed(folders), path]
    for source in sources:
        if day := find_date(source):
            return day
    return None


def _date_under_title(text: str) -> date | None:
    """Return the date of a line such as `Date: 2026-05-20` above the first subheading, as ADRs have."""
    opening = text[:_OPENING_CHARS].partition("\n##")[0]
    if line := _DATE_LINE.search(opening):
        return find_date(line[1])
    return None


def _invalid_json_message(text: str) -> str | None:
    invalid = [record.line for record in read_records(text) if not record.valid]
    if not invalid:
        return None
    where = f"line {invalid[0]}"
    if len(invalid) > 1:
        where += f" (and {len(invalid) - 1} more)"
    return f"{where} is not valid JSON, and is searched as plain text. Correct or remove it."
