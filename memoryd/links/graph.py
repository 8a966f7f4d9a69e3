"""The links of a snapshot, resolved. Built when first asked for, and then mended where notes changed."""

import posixpath
import sys
import weakref
from collections.abc import Collection, Iterator, Mapping
from datetime import date

from memoryd.api.context import GraphNode
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import Snapshot
from memoryd.links.file_roles import PACKAGES, file_role, likeliest_source, source_names
from memoryd.links.resolver import READMES, Resolver, folded, folder_of, folders_above
from memoryd.links.visible import shown_notes, shown_title
from memoryd.notes.links import DECLARED, first_kind, unpack_links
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
BY_PLACE = frozenset({"readme", "package"})  # these follow from where a file lies, and nobody wrote them
_FEW_NAMES = 40  # when more files than this come or go, starting afresh is quicker

Edges = dict[str, str]  # the kind of edge, by the path at its other end

_superseded: weakref.WeakKeyDictionary[Snapshot, frozenset[str]] = weakref.WeakKeyDictionary()
_note_resolvers: weakref.WeakKeyDictionary[Snapshot, Resolver] = weakref.WeakKeyDictionary()


def note_resolver(snapshot: Snapshot, root: str) -> Resolver:
    """A resolver that knows the notes and no other files. It is cached for each snapshot."""
    if snapshot not in _note_resolvers:
        _note_resolvers[snapshot] = _resolver(root, snapshot.records, snapshot.records)
    return _note_resolvers[snapshot]


def superseded(snapshot: Snapshot, root: str) -> frozenset[str]:
    """The notes that another has replaced. Cached for each snapshot, and in no need of the graph."""
    if (known := _superseded.get(snapshot)) is None:
        resolver = note_resolver(snapshot, root)
        stale: set[str] = set()
        for path, record in snapshot.records.items():
            if first_kind(record.links) in ("supersedes", "superseded_by") and not is_archive_entry(path):
                for link in unpack_links(record.links):
                    if link.kind == "supersedes":
                        stale.update(set(resolver.resolve(link, path)) - {path})
                    # A template leaves `superseded_by: null`.
                    elif link.kind == "superseded_by" and resolver.resolve(link, path):
                        stale.add(path)
        known = _superseded[snapshot] = frozenset(stale)
    return known


def _resolver(root: str, paths: Collection[str], notes: Mapping[str, IndexRecord]) -> Resolver:
    return Resolver(root, paths, lambda: ((path, note.ids) for path, note in notes.items()))


class Graph:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self.notes: dict[str, IndexRecord] = {}
        self.outgoing: dict[str, Edges] = {}
        self.incoming: dict[str, Edges] = {}
        self.resolver = Resolver("", ())
        self._stale: frozenset[str] = frozenset()
        self._seen: tuple[weakref.ref[Snapshot], Workspace, date] | None = None

    def follow(self, snapshot: Snapshot, workspace: Workspace, today: date) -> None:
        """Become the graph of `snapshot`."""
        if (
            self._seen
            and self._seen[0]() is snapshot
            and self._seen[1] is workspace
            and self._seen[2] == today
        ):
            return
        before, known = self.notes, self.resolver.paths if self._seen else None
        self._seen = None  # should this fail half way, the next call starts afresh
        self.workspace, self.notes = workspace, shown_notes(snapshot, workspace, today)
        self._stale = superseded(snapshot, workspace.root)
        others = project_files(workspace) - snapshot.records.keys()
        # A note that the index has yet to take in stays behind the gate.
        paths = {
            *self.notes,
            *(p for p in others if not (p.endswith(".md") and workspace.scope.selection.admits(p))),
        }
        moved = paths.symmetric_difference(known or ())
        edited = {path for path, note in self.notes.items() if note is not before.get(path)}
        renamed = any(self._ids(before, path) != self._ids(self.notes, path) for path in edited | moved)
        rehoused = self.resolver.vaults_changed()
        if known is None or moved or renamed or rehoused:
            self.resolver = _resolver(workspace.root, paths, self.notes)
        landmarks = any(path.rpartition("/")[2] in READMES + PACKAGES for path in moved)
        if known is None or rehoused or landmarks or len(moved) > _FEW_NAMES:
            self.outgoing, self.incoming, edited = {}, {}, paths
        elif moved or renamed:
            edited |= moved | set(self._unsettled(moved, renamed))
        for path in edited:
            self._connect(path, self.edges_from(path, self.resolver) if path in paths else {})
        self._seen = weakref.ref(snapshot), workspace, today

    def degree(self, path: str) -> int:
        return len(self.outgoing.get(path, ())) + len(self.incoming.get(path, ()))

    def role(self, path: str) -> str:
        return self.workspace.areas.of(path).role if path in self.notes else file_role(path)

    def is_stale(self, path: str) -> bool:
        return path in self._stale or self.workspace.areas.of(path).freshness == "stale"

    def describe(self, path: str) -> GraphNode:
        note = self.notes.get(path)
        return {
            "path": path,
            "title": shown_title(note) if note else path.rpartition("/")[2],
            "role": self.role(path),
            "freshness": "stale" if self.is_stale(path) else "fresh",
        }

    def edges_from(self, path: str, resolver: Resolver) -> Edges:
        edges: Edges = {}
        for target, kind in self._written(path, resolver) if path in self.notes else ():
            if target not in edges or EDGES[kind][0] > EDGES[edges[target]][0]:
                edges[target] = kind
        for target, kind in self._placed(path, resolver):
            edges.setdefault(target, kind)
        edges.pop(path, None)
        return edges

    def edges_to(self, absent: set[str]) -> dict[str, Edges]:
        """The edges that would lead to these files if the graph had them: they are deleted, or new."""
        resolver = _resolver(self.workspace.root, {*self.resolver.paths, *absent}, self.notes)
        found: dict[str, Edges] = {path: {} for path in absent}
        for source in self._unsettled(absent, False) if len(absent) <= _FEW_NAMES else self.resolver.paths:
            for target, kind in self.edges_from(source, resolver).items():
                if target in found:
                    found[target][source] = kind
        return found

    @staticmethod
    def _ids(notes: Mapping[str, IndexRecord], path: str) -> tuple[str, ...]:
        return notes[path].ids if path in notes else ()

    def _unsettled(self, moved: set[str], renamed: bool) -> Iterator[str]:
        """The files whose edges may lead elsewhere, now that files have come or gone, or ids changed."""
        stems = {folded(posixpath.splitext(path.rpartition("/")[2])[0]) for path in moved}
        for path in self.resolver.paths:
            note = self.notes.get(path)
            text = folded(note.links if note else path)
            if (
                (note and (note.anchors or first_kind(note.links) in DECLARED))  # folders and globs
                or any(stem in text for stem in stems)
                or (note and renamed and any(x.wiki or x.kind == "id" for x in unpack_links(note.links)))
            ):
                yield path

    def _connect(self, path: str, edges: Edges) -> None:
        for target in self.outgoing.pop(path, ()):
            del self.incoming[target][path]
            if not self.incoming[target]:
                del self.incoming[target]
        if edges:
            self.outgoing[path] = {sys.intern(target): kind for target, kind in edges.items()}
        for target, kind in edges.items():
            self.incoming.setdefault(sys.intern(target), {})[path] = kind

    def _written(self, path: str, resolver: Resolver) -> Iterator[tuple[str, str]]:
        note, folder = self.notes[path], folder_of(path)
        routes = resolver.readme(folder) == path
        anchored = [anchor.target.partition("#")[0] for anchor in note.anchors if anchor.target]
        for written in anchored:
            for target in resolver.resolve_anchor(written, path):
                yield target, "anchor"
        for link in unpack_links(note.links):
            if link.kind == "path" and link.target in anchored:
                continue
            for target in resolver.resolve(link, path):
                inward = routes and link.kind in ("link", "path") and target in self.notes
                yield target, "route" if inward and target.startswith(folder and folder + "/") else link.kind

    def _placed(self, path: str, resolver: Resolver) -> Iterator[tuple[str, str]]:
        role = "note" if path in self.notes else file_role(path)
        if role == "file":
            return
        if role == "test":
            named = [p for name in source_names(path) for p in resolver.named(name)]
            if source := likeliest_source(path, [p for p in named if file_role(p) == "source"]):
                yield source, "tests"
        above = folders_above(path)
        # A README itself belongs under the one of the folder above.
        if readme := next((r for r in map(resolver.readme, above[:2]) if r != path), None):
            yield readme, "readme"
        if role not in ("note", "package"):
            manifests = (f"{folder}/{name}" if folder else name for folder in above for name in PACKAGES)
            if package := next((manifest for manifest in manifests if manifest in resolver.paths), None):
                yield package, "package"
