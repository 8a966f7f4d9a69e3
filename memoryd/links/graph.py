"""The graph of resolved links. The edges of a file are worked out when they are first asked for."""

import functools
import posixpath
import sys
import weakref
from collections.abc import Collection, Iterator, Mapping
from datetime import date

from memoryd.api.context import GraphNode
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import Snapshot
from memoryd.links.backlinks import Backlinks
from memoryd.links.edges import implied_edges, written_edges
from memoryd.links.file_roles import file_role
from memoryd.links.resolver import Resolver
from memoryd.links.visible import ShownNotes, shown_notes, shown_title
from memoryd.notes.links import first_kind, unpack_links
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.inventory import project_files
from memoryd.workspace.workspace import Workspace

# Each kind of edge, strongest first: its weight, and how it reads forwards and backwards.
EDGES = {
    "implemented_by": (1.0, "is implemented by", "implements"),
    "verified_by": (1.0, "is verified by", "verifies"),
    "supersedes": (1.0, "supersedes", "is superseded by"),
    "superseded_by": (1.0, "is superseded by", "supersedes"),
    "related": (0.9, "is related to", "is related to"),
    "tests": (0.7, "tests", "is tested by"),
    "embed": (0.55, "embeds", "is embedded in"),
    "link": (0.5, "links to", "is linked from"),
    "path": (0.5, "names", "is named in"),
    "id": (0.5, "cites", "is cited in"),
    "anchor": (0.4, "has an anchor to", "has an anchor in"),
    "route": (0.35, "routes to", "is routed from"),
    "readme": (0.15, "has the README", "is the README of"),
    "package": (0.15, "is in the package", "is the package of"),
}
IMPLIED_KINDS = frozenset(
    {"readme", "package"}
)  # These kinds follow from a file's location. Nobody wrote them.

Edges = dict[str, str]  # the kind of edge, by the path at its other end

_superseded: weakref.WeakKeyDictionary[Snapshot, frozenset[str]] = weakref.WeakKeyDictionary()
_note_resolvers: weakref.WeakKeyDictionary[Snapshot, Resolver] = weakref.WeakKeyDictionary()


def note_resolver(snapshot: Snapshot, root: str) -> Resolver:
    """Return a resolver that knows the notes and no other files. It is cached for each snapshot."""
    if snapshot not in _note_resolvers:
        _note_resolvers[snapshot] = _make_resolver(root, snapshot.records, snapshot.records)
    return _note_resolvers[snapshot]


def superseded(snapshot: Snapshot, root: str) -> frozenset[str]:
    """Return the notes that another note has replaced. This is cached, and does not need the graph."""
    if snapshot not in _superseded:
        _superseded[snapshot] = frozenset(_find_superseded(snapshot, note_resolver(snapshot, root)))
    return _superseded[snapshot]


def _find_superseded(snapshot: Snapshot, resolver: Resolver) -> Iterator[str]:
    for path, record in snapshot.records.items():
        if first_kind(record.links) not in ("supersedes", "superseded_by") or is_archive_entry(path):
            continue
        for link in unpack_links(record.links):
            if link.kind == "supersedes":
                yield from set(resolver.resolve(link, path)) - {path}
            # The link must lead somewhere, because a template leaves `superseded_by: null`.
            elif link.kind == "superseded_by" and resolver.resolve(link, path):
                yield path


def _make_resolver(root: str, paths: Collection[str], notes: Mapping[str, IndexRecord]) -> Resolver:
    def read_ids() -> Iterator[tuple[str, tuple[str, ...]]]:
        for path, note in notes.items():
            yield path, note.ids

    return Resolver(root, paths, read_ids)


def _other_files(snapshot: Snapshot, workspace: Workspace) -> Iterator[str]:
    """Yield the project's files that are not notes. A new note is left out until it has been indexed."""
    for path in project_files(workspace) - snapshot.records.keys():
        is_pending_note = path.endswith(".md") and workspace.scope.selection.admits(path)
        if not is_pending_note:
            yield path


class Graph:
    """Holds the edges between the notes and the other files of a workspace. It is not thread-safe.

    Call `follow` before each use.
    """

    def __init__(self) -> None:
        self._built_from: tuple[weakref.ref[Snapshot], Workspace, date] | None = None

    def follow(self, snapshot: Snapshot, workspace: Workspace, today: date) -> None:
        """Update the graph so that it shows `snapshot` as of `today`."""
        if self._is_current(snapshot, workspace, today):
            return
        self._built_from = None  # If this fails halfway, the next call starts again.
        self.workspace = workspace
        self.notes: ShownNotes = shown_notes(snapshot, workspace, today)
        self._superseded = superseded(snapshot, workspace.root)
        paths = {*self.notes, *_other_files(snapshot, workspace)}
        self.resolver = _make_resolver(workspace.root, paths, self.notes.as_indexed)
        self._outgoing: dict[str, Edges] = {}
        self._backlinks = Backlinks(self.notes, self.resolver)
        self._built_from = (weakref.ref(snapshot), workspace, today)

    def outgoing(self, path: str) -> Edges:
        """Return the edges that start at a file. The caller must not change them."""
        if path not in self.resolver.paths:
            return {}
        if path not in self._outgoing:
            edges = self.edges_from(path, self.resolver)
            self._outgoing[path] = {sys.intern(target): kind for target, kind in edges.items()}
        return self._outgoing[path]

    def incoming(self, path: str) -> Edges:
        """Return the edges that end at a file."""
        return {source: self.outgoing(source)[path] for source in sorted(self._backlinks.sources_of(path))}

    def degree(self, path: str) -> int:
        """Count the edges that start or end at a file."""
        return len(self.outgoing(path)) + len(self._backlinks.sources_of(path))

    def role(self, path: str) -> str:
        if path in self.notes:
            return self.workspace.areas.of(path).role
        return file_role(path)

    def is_stale(self, path: str) -> bool:
        return path in self._superseded or self.workspace.areas.of(path).freshness == "stale"

    def describe(self, path: str) -> GraphNode:
        title = posixpath.basename(path)
        if path in self.notes:
            title = shown_title(self.notes[path])
        node: GraphNode = {"path": path, "title": title, "role": self.role(path), "freshness": "fresh"}
        if self.is_stale(path):
            node["freshness"] = "stale"
        return node

    def edges_from(self, path: str, resolver: Resolver) -> Edges:
        """Find the edges that start at a file. Of several written edges to one target, the strongest wins."""
        edges: Edges = {}
        note = self.notes.get(path)
        if note:
            for target, kind in written_edges(note, resolver, self.notes):
                if target not in edges or EDGES[kind][0] > EDGES[edges[target]][0]:
                    edges[target] = kind
        for target, kind in implied_edges(path, resolver, is_note=note is not None):
            edges.setdefault(target, kind)
        edges.pop(path, None)
        return edges

    def edges_to(self, absent: set[str]) -> dict[str, Edges]:
        """Return the edges that would lead to these deleted or new files if the graph had them."""
        resolver = _make_resolver(self.workspace.root, {*self.resolver.paths, *absent}, self.notes.as_indexed)
        backlinks = Backlinks(self.notes, resolver)
        edges_from = functools.cache(lambda source: self.edges_from(source, resolver))
        found = {}
        for path in absent:
            sources = sorted(backlinks.sources_of(path) - absent)
            found[path] = {source: edges_from(source)[path] for source in sources}
        return found

    def _is_current(self, snapshot: Snapshot, workspace: Workspace, today: date) -> bool:
        if self._built_from is None:
            return False
        last_snapshot, last_workspace, last_day = self._built_from
        return last_snapshot() is snapshot and last_workspace is workspace and last_day == today
