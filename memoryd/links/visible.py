"""The notes as the map and the graph show them: without secrets, and without what search hides."""

import posixpath
import weakref
from dataclasses import replace
from datetime import date

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.items import has_expired
from memoryd.notes.links import pack_links
from memoryd.notes.outline import read_outline
from memoryd.notes.passages import Passage
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.workspace.areas import is_abstract, is_archive_entry, is_conversation
from memoryd.workspace.workspace import Workspace

_cache: weakref.WeakKeyDictionary[Snapshot, tuple[date, dict[str, IndexRecord]]] = weakref.WeakKeyDictionary()


def shown_title(note: IndexRecord) -> str:
    """Return the note's title as one line of printable text, without tags or secrets.

    Control characters must go because a NUL, for example, would end a Graphviz file.
    """
    title = without_tags(note.title).strip() or note.title
    printable = "".join(char if char.isprintable() else " " for char in mask_secrets(title))
    return " ".join(printable.split())


def shown_notes(snapshot: Snapshot, workspace: Workspace, today: date) -> dict[str, IndexRecord]:
    """Return the notes as they will be once the janitor has archived what has expired.

    The result is cached, so the caller must not change it.
    """
    if cached := _cache.get(snapshot):
        cached_day, cached_notes = cached
        if cached_day == today:
            return cached_notes
    notes = {
        path: record
        for path, record in snapshot.records.items()
        if record.digest and not (is_abstract(path) or is_archive_entry(path) or is_conversation(path))
    }
    for path in snapshot.notes_with_hidden_passages(today).intersection(notes):
        remainder = _without_expired(notes.pop(path), snapshot, today)
        if remainder:
            notes[path] = remainder
    _cache[snapshot] = (today, notes)
    return notes


def _without_expired(note: IndexRecord, snapshot: Snapshot, today: date) -> IndexRecord | None:
    """Remove the title, links and anchors that come from expired passages. Return None if all expired."""
    passages = [stored.passage for stored in snapshot.passages_of_note(note, PassageFilter(), note.passages)]
    expired = [passage for passage in passages if has_expired(passage.expires, today)]
    kept = [passage for passage in passages if not has_expired(passage.expires, today)]
    if not kept:
        return None
    title = note.title
    if any(title in passage.opens for passage in expired):
        title = posixpath.splitext(posixpath.basename(note.path))[0]
    lost_links = _packed_links(expired) - _packed_links(kept)
    return replace(
        note,
        title=title,
        links="\n".join(link for link in note.links.split("\n") if link not in lost_links),
        anchors=tuple(anchor for anchor in note.anchors if not has_expired(anchor.expires, today)),
    )


def _packed_links(passages: list[Passage]) -> set[str]:
    """Return the links in these passages, each in the form of one line of `IndexRecord.links`."""
    links: set[str] = set()
    for passage in passages:
        text = passage.text.lstrip()  # With its indentation, a nested item would be read as code.
        links.update(pack_links(text, read_outline(text)).split("\n"))
    return links
