"""Everything that the index needs to know about one note, from its path and text."""

import posixpath
import re
from dataclasses import dataclass, field
from datetime import date

from memoryd.notes.anchors import Anchor, read_anchors
from memoryd.notes.citations import citations
from memoryd.notes.formats.frontmatter import Frontmatter
from memoryd.notes.formats.jsonl import is_jsonl, read_records
from memoryd.notes.items import Policy, read_items
from memoryd.notes.links import read_links
from memoryd.notes.outline import Outline, read_outline
from memoryd.notes.passages import Passage, jsonl_passages, markdown_passages
from memoryd.text.dates import find_date

_GENERIC_NAMES = frozenset({"readme", "index", "spec", "design", "proposal", "tasks", "skill", ".abstract"})
_ID = re.compile(r"[A-Za-z]{2,8}[-_ ]?\d{1,5}(?![-./]?\d|[A-Za-z])")
_NUMBERED = re.compile(r"\d{2,5}(?![-./]?\d)")
_MAX_NAMES = 50


@dataclass(frozen=True)
class Note:
    title: str
    day: date | None
    names: list[str]  # file name and title, which many notes may share
    ids: list[str]  # ids, aliases and the date in its name, which mean this note
    passages: list[Passage]
    tags: list[str] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    problem: str | None = None
    links: str = ""
    cites: frozenset[str] = frozenset()


def read_note(path: str, text: str, policy: Policy | None = None) -> Note:
    """`policy` is None for a note that the janitor doesn't read: its tags mean nothing."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    if is_jsonl(path):
        items = read_items(path, text, policy) if policy else []
        day = note_date(path, Frontmatter())
        return Note(stem, day, [stem, name], [], jsonl_passages(text, items), problem=_bad_lines(text))
    outline = read_outline(text)
    frontmatter = outline.frontmatter
    title = note_title(path, outline)
    day = note_date(path, frontmatter)
    ids = frontmatter.every("id", "aliases", "alias")[:_MAX_NAMES]
    ids += [match[0] for source in (stem, title) if (match := _ID.match(source))]
    if named_day := find_date(stem):
        ids.append(named_day.isoformat())
    elif number := _NUMBERED.match(stem):
        ids.append(f"{posixpath.basename(folder).removesuffix('s')} {number[0]}")  # adr/0036-locks.md
    items = read_items(path, text, policy, outline) if policy else []
    links = read_links(text, outline)
    return Note(
        title=title,
        day=day,
        names=[title, name] if stem.lower() in _GENERIC_NAMES else [title, name, stem],
        ids=ids,
        links=links,
        passages=markdown_passages(text, outline, items, day.year if day else None),
        tags=frontmatter.every("tags", "tag", "keywords")[:_MAX_NAMES],
        anchors=read_anchors(text, outline, items) if policy and policy.core else [],
        cites=citations(path, links),
    )


def note_title(path: str, outline: Outline) -> str:
    """Its frontmatter's title, else a top heading that opens it, else its name or its folder's."""
    if title := outline.frontmatter.first("title"):
        return " ".join(title.split())[:200]
    first = next((node for node in outline.nodes if node.opens_section), None)
    if first and first.level == 1 and first.title:
        return first.title
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    return posixpath.basename(folder) if folder and stem.lower() in _GENERIC_NAMES else stem


def note_date(path: str, frontmatter: Frontmatter) -> date | None:
    """From its name, else its frontmatter, else its nearest dated folder."""
    *folders, name = path.split("/")
    # The whole path comes last, for 2026/06/07.md.
    sources = [name, *frontmatter.every("date", "created", "updated", "日期"), *reversed(folders), path]
    return next(filter(None, map(find_date, sources)), None)


def _bad_lines(text: str) -> str | None:
    bad = [record.line for record in read_records(text) if not record.valid]
    if not bad:
        return None
    others = f" (and {len(bad) - 1} more)" if len(bad) > 1 else ""
    return f"line {bad[0]}{others} is not valid JSON, and is searched as plain text. Correct or remove it."
