"""The notes as the map and the graph show them: without secrets, and without what search hides."""

import posixpath
import weakref
from dataclasses import replace
from datetime import date

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.items import has_expired
from memoryd.notes.links import read_links
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.workspace.areas import is_abstract, is_archive_entry
from memoryd.workspace.workspace import Workspace

_known: weakref.WeakKeyDictionary[Snapshot, tuple[date, dict[str, IndexRecord]]] = weakref.WeakKeyDictionary()


def shown_title(note: IndexRecord) -> str:
    """One line of printable text: a NUL ends a dot file."""
    title = mask_secrets(without_tags(note.title).strip() or note.title)
    return " ".join("".join(char if char.isprintable() else " " for char in title).split())


def shown_notes(snapshot: Snapshot, workspace: Workspace, today: date) -> dict[str, IndexRecord]:
    """As they will be once the janitor has moved what is due. Cached, so not to be changed."""
    if (known := _known.get(snapshot)) and known[0] == today:
        return known[1]
    notes = {
        path: record
        for path, record in snapshot.records.items()
        if record.digest and not is_abstract(path) and not is_archive_entry(path)
    }
    for path in snapshot.with_hidden(today).intersection(notes):
        if rest := _unexpired(notes.pop(path), snapshot, today):
            notes[path] = rest
    _known[snapshot] = today, notes
    return notes


def _unexpired(note: IndexRecord, snapshot: Snapshot, today: date) -> IndexRecord | None:
    passages = [stored.passage for stored in snapshot.opening(note, PassageFilter(), note.passages)]
    due = [passage for passage in passages if has_expired(passage.expires, today)]
    kept = [passage for passage in passages if not has_expired(passage.expires, today)]
    if not kept:
        return None
    lost = {link for p in due for link in _links(p.text)} - {link for p in kept for link in _links(p.text)}
    untitled = any(note.title in passage.opens for passage in due)
    return replace(
        note,
        title=posixpath.splitext(posixpath.basename(note.path))[0] if untitled else note.title,
        links="\n".join(link for link in note.links.split("\n") if link not in lost),
        anchors=tuple(anchor for anchor in note.anchors if not has_expired(anchor.expires, today)),
    )


def _links(text: str) -> list[str]:
    text = text.lstrip()  # or a nested item would read as code
    return read_links(text, read_outline(text)).split("\n")
