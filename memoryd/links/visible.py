"""The notes as the map and the graph show them: without secrets, and without what search hides."""

import posixpath
import re
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

from memoryd.index.queries import all_of, among, between
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.items import has_expired
from memoryd.notes.links import pack_links, unpack_links
from memoryd.notes.outline import read_outline
from memoryd.notes.passages import Passage
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.workspace.areas import is_abstract, is_archive_entry, is_conversation
from memoryd.workspace.workspace import Workspace

_ESCAPE = re.compile(r"[%&\\]")  # One of these starts each escape that a link's target can have.

_cache: weakref.WeakKeyDictionary[Snapshot, "ShownNotes"] = weakref.WeakKeyDictionary()


def shown_title(note: IndexRecord) -> str:
    """Return the note's title as one line of printable text, without tags or secrets.

    Control characters must go because a NUL, for example, would end a Graphviz file.
    """
    title = without_tags(note.title).strip() or note.title
    printable = "".join(char if char.isprintable() else " " for char in mask_secrets(title))
    return " ".join(printable.split())


class ShownNotes(Mapping[str, IndexRecord]):
    """Holds the notes as they will be once the janitor has archived what has expired.

    What is left of a partly expired note is worked out on first use, so the snapshot must still be in use.
    """

    def __init__(self, snapshot: Snapshot, today: date) -> None:
        self.today = today
        self._snapshot = weakref.proxy(snapshot)  # This object is cached for as long as the snapshot lives.
        self._remainders: dict[str, IndexRecord] = {}
        # These records still have their expired titles, links and anchors.
        self.as_indexed = {
            path: record
            for path, record in snapshot.records.items()
            if record.digest and not (is_abstract(path) or is_archive_entry(path) or is_conversation(path))
        }
        with_expired = snapshot.notes_with_hidden_passages(today).intersection(self.as_indexed)
        self._partly_expired: dict[str, list[int]] = {}  # the ids of each note's expired passages
        for path, ids in _expired_ids(with_expired, snapshot, today).items():
            if len(ids) < self.as_indexed[path].passages:
                self._partly_expired[path] = ids
            else:
                del self.as_indexed[path]

    def __getitem__(self, path: str) -> IndexRecord:
        note = self.as_indexed[path]
        if path not in self._partly_expired:
            return note
        if path not in self._remainders:
            expired_ids = self._partly_expired[path]
            self._remainders[path] = _without_expired(note, expired_ids, self._snapshot, self.today)
        return self._remainders[path]

    def __contains__(self, path: object) -> bool:
        return path in self.as_indexed

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_indexed)

    def __len__(self) -> int:
        return len(self.as_indexed)

    def has_lost(self, path: str, packed_link: str) -> bool:
        """Return whether one of a note's indexed links stands only in passages that have expired."""
        return path in self._partly_expired and f"\n{packed_link}\n" not in f"\n{self[path].links}\n"


def shown_notes(snapshot: Snapshot, workspace: Workspace, today: date) -> ShownNotes:
    """Return the notes that are shown on this day. The result is cached."""
    notes = _cache.get(snapshot)
    if notes is None or notes.today != today:
        notes = _cache[snapshot] = ShownNotes(snapshot, today)
    return notes


def _expired_ids(paths: set[str], snapshot: Snapshot, today: date) -> dict[str, list[int]]:
    """Return the ids of the expired passages in each of these notes. No passage is loaded."""
    if not paths:
        return {}
    numbers = [snapshot.records[path].number for path in paths]
    query = all_of(between("hidden_from", 0, today.toordinal()), among("note", numbers))
    ids = defaultdict(list)
    for passage in snapshot.dated_ids(query, PassageFilter(), None):
        ids[snapshot.record_of(passage.id).path].append(passage.id)
    return ids


def _without_expired(
    note: IndexRecord, expired_ids: list[int], snapshot: Snapshot, today: date
) -> IndexRecord:
    """Remove the title, links and anchors that come from expired passages."""
    expired = [stored.passage for stored in snapshot.by_id(expired_ids, PassageFilter())]
    title = note.title
    if any(title in passage.opens for passage in expired):
        title = posixpath.splitext(posixpath.basename(note.path))[0]
    lost_links = _packed_links(expired) - {""}
    if lost_links:
        # Parsing is slow, so it is kept to the passages that may repeat one of those links.
        targets = [link.target for link in unpack_links("\n".join(lost_links))]
        kept = [
            stored.passage for stored in snapshot.passages_of_note(note, PassageFilter(today), note.passages)
        ]
        lost_links -= _packed_links([passage for passage in kept if _may_link_to(targets, passage.text)])
    return replace(
        note,
        title=title,
        links="\n".join(link for link in note.links.split("\n") if link not in lost_links),
        anchors=tuple(anchor for anchor in note.anchors if not has_expired(anchor.expires, today)),
    )


def _may_link_to(targets: list[str], text: str) -> bool:
    """Return whether the text has one of these targets, or an escape behind which one could be."""
    return any(target in text for target in targets) or _ESCAPE.search(text) is not None


def _packed_links(passages: list[Passage]) -> set[str]:
    """Return the links in these passages, each in the form of one line of `IndexRecord.links`."""
    links: set[str] = set()
    for passage in passages:
        text = passage.text.lstrip()  # With its indentation, a nested item would be read as code.
        links.update(pack_links(text, read_outline(text)).split("\n"))
    return links
