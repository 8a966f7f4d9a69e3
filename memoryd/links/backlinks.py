"""Find the files with an edge to a given file, without resolving every link in the workspace.

Most links can lead only to a file whose name starts as the link's last part does, or to a note with that id.
So the links are sorted by those names, and the links to one name are resolved when it is first asked for.
"""

from collections import defaultdict

from memoryd.links.edges import implied_edges, written_edges
from memoryd.links.resolver import Resolver, fold_case, folder_of
from memoryd.links.visible import ShownNotes
from memoryd.notes.links import DECLARED_KINDS, Link, first_kind, unpack_links
from memoryd.text.terms import name_key


def _stem(path: str) -> str:
    """Return the last part of a path up to its first dot. It is empty for "docs/", ".." or ".env"."""
    return fold_case(path.rpartition("/")[2].partition(".")[0]).casefold()


class Backlinks:
    """Answers for one version of the notes, and for the files that `resolver` knows."""

    def __init__(self, notes: ShownNotes, resolver: Resolver) -> None:
        self._notes = notes
        self._resolver = resolver
        self._sources: dict[str, set[str]] = defaultdict(set)  # by target, as far as links are resolved
        self._answered: set[str] = set()
        # These hold the links that are not resolved yet, each in its packed form.
        self._writers: dict[str, list[str]] = defaultdict(list)  # the notes that have each link
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_id: dict[str, list[str]] = defaultdict(list)

        for path, note in notes.as_indexed.items():
            if note.anchors or first_kind(note.links) in DECLARED_KINDS:
                # These may name a folder or a glob, which can match any file.
                for target, _ in written_edges(notes[path], resolver, notes):
                    self._sources[target].add(path)
            elif note.links:
                for packed in note.links.split("\n"):
                    self._writers[packed].append(path)
        for packed, link in zip(self._writers, unpack_links("\n".join(self._writers)), strict=True):
            self._by_stem[_stem(link.target)].append(packed)
            if link.wiki or link.kind == "id":
                self._by_id[name_key(link.target)].append(packed)
        self._resolve(self._by_stem.pop("", []))
        for path in set(resolver.paths).difference(notes):
            self._add_implied(path)

    def sources_of(self, path: str) -> set[str]:
        """Return the other files that have an edge to this one. The caller must not change the set."""
        if path not in self._answered:
            self._answered.add(path)
            self._resolve(self._by_stem.pop(_stem(path), []))
            if path in self._notes:
                for name in self._notes.as_indexed[path].ids:
                    self._resolve(self._by_id.pop(name_key(name), []))
            if self._resolver.readme(folder_of(path)) == path:
                self._resolve_folder(folder_of(path))
        sources = self._sources[path]
        sources.discard(path)
        return sources

    def _resolve_folder(self, folder: str) -> None:
        """Add the edges to a folder's README: links to the folder, and those that a note's place implies."""
        self._resolve(self._by_stem.pop(_stem(folder), []))
        deepest = folder.count("/") + 2
        for path in self._resolver.within(folder):
            if path.count("/") <= deepest and path in self._notes:
                self._add_implied(path)

    def _resolve(self, packed_links: list[str]) -> None:
        for packed in packed_links:
            (link,) = unpack_links(packed)
            if link.kind == "mention":
                link = Link("path", link.target)
            # A link means the same file in all the notes of one folder.
            by_folder = defaultdict(list)
            for path in self._writers.pop(packed, ()):
                if not self._notes.has_lost(path, packed):
                    by_folder[folder_of(path)].append(path)
            for sources in by_folder.values():
                for target in self._resolver.resolve(link, sources[0]):
                    self._sources[target].update(sources)

    def _add_implied(self, path: str) -> None:
        for target, _ in implied_edges(path, self._resolver, is_note=path in self._notes):
            self._sources[target].add(path)
