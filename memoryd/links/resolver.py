"""Which file a link means. Only the given paths can come out, so no link reaches outside them."""

import bisect
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from memoryd.notes.links import DECLARED, Link
from memoryd.text.terms import name_key
from memoryd.workspace.patterns import Patterns, composed

READMES = ("README.md", "readme.md", "Readme.md", "index.md", "_index.md")

Ids = Callable[[], Iterable[tuple[str, Iterable[str]]]]  # each note's path, with its ids and aliases


def folded(path: str) -> str:
    return composed(path).lower()


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    """The folders that hold `path`, nearest first, down to the root, which is empty."""
    folders = [folder_of(path)]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders


def joined(folder: str, target: str) -> str:
    path = posixpath.normpath(f"{folder}/{target}".lstrip("/"))
    return "" if path == "." else path


def nearest(paths: Iterable[str], source: str) -> list[str]:
    """Those of `paths` that share the most folders with `source`."""
    above = set(folders_above(source))
    shared = {path: len(above.intersection(folders_above(path))) for path in paths}
    most = max(shared.values(), default=0)
    return sorted(path for path, count in shared.items() if count == most)


class Resolver:
    def __init__(self, root: str, paths: Collection[str], ids: Ids = tuple) -> None:
        self.root = root
        self.paths = paths
        self._read_ids = ids
        self._vaults: dict[str, str | None] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path in self.paths:
            names[folded(path.rpartition("/")[2])].append(path)
        return names

    @cached_property
    def _by_id(self) -> dict[str, set[str]]:
        notes = defaultdict(set)
        for path, ids in self._read_ids():
            for key in filter(None, map(name_key, ids)):
                notes[key].add(path)
        return notes

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths, key=composed)

    def resolve(self, link: Link, source: str) -> list[str]:
        """The files that `link` means in the note `source`: several only for a declared folder or glob."""
        target = self._without_root(link.target)
        if not target:
            found: str | None = source
        elif link.kind == "id":
            found = self._with_id(target, source)
        elif link.wiki:
            found = self._as_obsidian(target, source) or self._with_id(target, source)
        elif link.kind == "link":
            places = self.places(target, source)
            found = self._file(places, ("", ".md")) or self._page(places) or self._readme(places)
            if not found and self.vault(folder_of(source)) is not None:
                found = self._as_obsidian(target, source)
        else:
            return self._by_path(link.kind, target, source)
        return [found] if found else []

    def resolve_anchor(self, written: str, source: str) -> list[str]:
        """The files that an anchor's target means: a file, a folder, a glob, a file's name or an id."""
        target = self._without_root(written.partition("#")[0].strip())
        if not target:
            return [source]
        bases = [""] if target.startswith("/") else [folder_of(source), ""]
        places = [joined(base, target) for base in bases]
        if found := self._file(places, ("", ".md")):
            return [found]
        if inside := self._matching(places):
            return inside
        matches = self._ending_in(target) or self._ending_in(target + ".md")
        if len(matches) == 1:
            return matches
        # A table cell such as 2026/06/07 looks like a path, and must not be taken for a note's id.
        if "/" not in target and (found := self._with_id(target, source)):
            return [found]
        return []

    def places(self, target: str, source: str) -> list[str]:
        """Where a Markdown link may lead, likeliest first."""
        if target.startswith("/"):
            # The root of a vault or of a site may be any folder above the note.
            bases = [self.vault(folder_of(source)) or "", *reversed(folders_above(source))]
        else:
            bases = [folder_of(source)] if target.startswith(("./", "../")) else [folder_of(source), ""]
        return [joined(base, target) for base in bases]

    def named(self, name: str) -> list[str]:
        """The files with this name, in any folder and any case."""
        return self._by_name.get(folded(name), [])

    def within(self, folder: str) -> list[str]:
        if not folder:
            return self._sorted
        first, last = (bisect.bisect_left(self._sorted, composed(folder) + c, key=composed) for c in "/0")
        return self._sorted[first:last]

    def readme(self, folder: str) -> str | None:
        prefix = folder + "/" if folder else ""
        return next((prefix + name for name in READMES if prefix + name in self.paths), None)

    def vault(self, folder: str) -> str | None:
        """The Obsidian vault that holds `folder`, if one does."""
        if folder not in self._vaults:
            if os.path.isdir(f"{self.root}/{folder}/.obsidian"):
                self._vaults[folder] = folder
            else:
                self._vaults[folder] = self.vault(folder_of(folder)) if folder else None
        return self._vaults[folder]

    def vaults_changed(self) -> bool:
        now = Resolver(self.root, ())
        return any(now.vault(folder) != vault for folder, vault in self._vaults.items())

    def _without_root(self, target: str) -> str:
        return target.removeprefix(self.root) if target.startswith(self.root + "/") else target

    def _file(self, places: Iterable[str], suffixes: tuple[str, ...] = ("",)) -> str | None:
        for place in places:
            for suffix in suffixes:
                if (path := place + suffix) in self.paths:
                    return path
                if not path.isascii():
                    for other in self.named(path.rpartition("/")[2]):
                        if composed(other) == composed(path):
                            return other
        return None

    def _page(self, places: list[str]) -> str | None:
        """A site's link to what a note is built into."""
        return self._file([place.removesuffix("html") + "md" for place in places if place.endswith(".html")])

    def _readme(self, places: list[str]) -> str | None:
        return next(filter(None, map(self.readme, places)), None)

    def _ending_in(self, target: str) -> list[str]:
        tail = "/" + folded(target)
        return [path for path in self.named(tail.rpartition("/")[2]) if f"/{folded(path)}".endswith(tail)]

    def _as_obsidian(self, target: str, source: str) -> str | None:
        """In any case: the path from the vault's root, else a match below the note, else the shortest."""
        folder = folder_of(source)
        vault = self.vault(folder) or ""
        for name in (target, target + ".md") if "." in target.rpartition("/")[2] else (target + ".md",):
            relative = name.startswith(("./", "../"))
            exact = joined(folder if relative else vault, name)
            matches = self._ending_in(exact if relative or name.startswith("/") else name)
            if found := [path for path in matches if folded(path) == folded(exact)]:
                return exact if exact in found else min(found)
            if matches and not relative and not name.startswith("/"):
                # Outside the vault comes last, where Obsidian would find nothing.
                return min(
                    matches,
                    key=lambda p: (not p.startswith(folder + "/"), not p.startswith(vault + "/"), len(p), p),
                )
        return None

    def _with_id(self, name: str, source: str) -> str | None:
        key = name_key(name)
        notes = self._by_id.get(key, ())
        # A log entitled "ADR-036 review" yields to the file of that name.
        own = [path for path in notes if name_key(path.rpartition("/")[2]).startswith(key)]
        found = nearest(own or notes, source)
        return found[0] if len(found) == 1 else None

    def _by_path(self, kind: str, target: str, source: str) -> list[str]:
        """A path in backticks or in a traceability field: from the root or a folder above."""
        above = folders_above(source)
        if target.startswith(("./", "../")):
            bases = [above[0], ""]
        else:
            bases = ["", *above] if "/" in target else above
        places = [joined(base, target) for base in dict.fromkeys(bases)]
        declared = kind in DECLARED
        if found := self._file(places, ("", ".md") if declared else ("",)):
            return [found]
        if not declared:
            if target.endswith("/"):
                return list(filter(None, [self._readme(places)]))
        elif ("/" in target or "*" in target) and (inside := self._matching(places)):
            return inside
        matches = self._ending_in(target) or (self._ending_in(target + ".md") if declared else [])
        # A declared path that is wrong is reported, not guessed at.
        if len(matches) == 1 and not (declared and "/" in target):
            return matches
        return list(filter(None, [self._with_id(target, source)])) if declared else []

    def _matching(self, places: list[str]) -> list[str]:
        """The files of the first folder or glob among `places` that has any."""
        for place in filter(None, places):
            if wildcard := re.search(r"[*?]", place):
                candidates = self.within(folder_of(place[: wildcard.start()]))
                found = list(filter(Patterns(["/" + place]).match, candidates))
            else:
                found = self.within(place)
            if found:
                return found
        return []
