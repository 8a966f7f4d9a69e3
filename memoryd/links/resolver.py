"""Find the file that a link means."""

import bisect
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from memoryd.notes.links import DECLARED_KINDS, Link
from memoryd.text.terms import name_key
from memoryd.workspace.patterns import Patterns, to_nfc

READMES = ("README.md", "readme.md", "Readme.md", "index.md", "_index.md")

_OPTIONAL_MD = ("", ".md")  # the suffixes to try on a target that may leave out ".md"

ReadIds = Callable[[], Iterable[tuple[str, Iterable[str]]]]  # gives each note's path with its ids and aliases


def fold_case(path: str) -> str:
    """Return a form of the path in which neither case nor Unicode composition makes a difference."""
    return to_nfc(path).lower()


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    """Return the folders that hold `path`, nearest first. The last is the root, which is an empty string."""
    folders = [folder_of(path)]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders


def join_path(folder: str, target: str) -> str:
    """Return the normalized path of `target` within `folder`. The root is an empty string."""
    path = posixpath.normpath(f"{folder}/{target}".lstrip("/"))
    if path == ".":
        return ""
    return path


def _nearest(paths: Iterable[str], source: str) -> list[str]:
    """Return those of `paths` that share the most folders with `source`."""
    above = set(folders_above(source))
    shared = {path: len(above.intersection(folders_above(path))) for path in paths}
    most = max(shared.values(), default=0)
    return sorted(path for path, count in shared.items() if count == most)


def _as_list(path: str | None) -> list[str]:
    if path:
        return [path]
    return []


class Resolver:
    """Resolves links among a fixed set of `paths`. It returns no other path, so no link reaches outside them.

    `read_ids` is called only when a link has to be looked up by id or alias.
    """

    def __init__(self, root: str, paths: Collection[str], read_ids: ReadIds = tuple) -> None:
        self.root = root
        self.paths = paths
        self._read_ids = read_ids
        self._vaults: dict[str, str | None] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path in self.paths:
            names[fold_case(path.rpartition("/")[2])].append(path)
        return names

    @cached_property
    def _by_id(self) -> dict[str, set[str]]:
        notes = defaultdict(set)
        for path, ids in self._read_ids():
            for name in ids:
                if key := name_key(name):
                    notes[key].add(path)
        return notes

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths, key=to_nfc)

    def resolve(self, link: Link, source: str) -> list[str]:
        """Return the files that `link` means in the note `source`.

        There are several only if a traceability field, such as `implemented_by`, names a folder or a glob.
        """
        target = self._without_root(link.target)
        if not target:
            return [source]
        if link.kind == "id":
            return _as_list(self._with_id(target, source))
        if link.wiki:
            return _as_list(self._as_obsidian(target, source) or self._with_id(target, source))
        if link.kind == "link":
            return _as_list(self._markdown_link(target, source))
        if link.kind in DECLARED_KINDS:
            return self._declared_path(target, source)
        return _as_list(self._mentioned_path(target, source))

    def resolve_anchor(self, written: str, source: str) -> list[str]:
        """Return the files that an anchor names by a path, a folder, a glob, a bare name or an id."""
        target = self._without_root(written.partition("#")[0].strip())
        if not target:
            return [source]
        candidates = [join_path("", target)]
        if not target.startswith("/"):
            candidates.insert(0, join_path(folder_of(source), target))
        if found := self._first_file(candidates, _OPTIONAL_MD):
            return [found]
        if inside := self._expand_folder_or_glob(candidates):
            return inside
        matches = self._ending_in(target) or self._ending_in(target + ".md")
        if len(matches) == 1:
            return matches
        # A table cell such as 2026/06/07 looks like a path, and must not be taken for a note's id.
        if "/" in target:
            return []
        return _as_list(self._with_id(target, source))

    def candidate_paths(self, target: str, source: str) -> list[str]:
        """Return the paths that a Markdown link may lead to, the likeliest first. They need not exist."""
        folder = folder_of(source)
        if target.startswith("/"):
            # The root of a vault or of a site may be any folder above the note.
            bases = [self._vault(folder) or "", *reversed(folders_above(source))]
        elif target.startswith(("./", "../")):
            bases = [folder]
        else:
            bases = [folder, ""]
        return [join_path(base, target) for base in bases]

    def named(self, name: str) -> list[str]:
        """Return the files with this name, in any folder and any case."""
        return self._by_name.get(fold_case(name), [])

    def within(self, folder: str) -> list[str]:
        """Return the files in and below a folder, sorted."""
        if not folder:
            return self._sorted
        # "0" is the character after "/", so these bounds enclose all paths that start with the folder.
        start = bisect.bisect_left(self._sorted, to_nfc(folder) + "/", key=to_nfc)
        end = bisect.bisect_left(self._sorted, to_nfc(folder) + "0", key=to_nfc)
        return self._sorted[start:end]

    def readme(self, folder: str) -> str | None:
        """Return the path of the folder's README or index page, if it has one."""
        prefix = ""
        if folder:
            prefix = folder + "/"
        for name in READMES:
            if prefix + name in self.paths:
                return prefix + name
        return None

    def _vault(self, folder: str) -> str | None:
        """Return the root of the Obsidian vault that holds `folder`, or None if there is none."""
        if folder not in self._vaults:
            if os.path.isdir(f"{self.root}/{folder}/.obsidian"):
                self._vaults[folder] = folder
            elif folder:
                self._vaults[folder] = self._vault(folder_of(folder))
            else:
                self._vaults[folder] = None
        return self._vaults[folder]

    # One method for each way to write a link.

    def _markdown_link(self, target: str, source: str) -> str | None:
        candidates = self.candidate_paths(target, source)
        found = (
            self._first_file(candidates, _OPTIONAL_MD)
            or self._source_of_html_page(candidates)
            or self._first_readme(candidates)
        )
        if not found and self._vault(folder_of(source)) is not None:
            return self._as_obsidian(target, source)
        return found

    def _as_obsidian(self, target: str, source: str) -> str | None:
        """Resolve a link as Obsidian does. Case is ignored, and ".md" may be left out."""
        if "." in target.rpartition("/")[2] and (found := self._obsidian_file(target, source)):
            return found
        return self._obsidian_file(target + ".md", source)

    def _obsidian_file(self, name: str, source: str) -> str | None:
        """Prefer the path from the vault's root, then a match below the note, then the shortest match."""
        folder = folder_of(source)
        vault = self._vault(folder) or ""
        exact = join_path(vault, name)
        if name.startswith(("./", "../")):
            exact = join_path(folder, name)
        must_be_exact = name.startswith(("./", "../", "/"))
        ending = name
        if must_be_exact:
            ending = exact
        matches = self._ending_in(ending)

        if exact in matches:
            return exact
        if in_other_case := [path for path in matches if fold_case(path) == fold_case(exact)]:
            return min(in_other_case)
        if must_be_exact:
            return None

        def preference(path: str) -> tuple[bool, bool, int, str]:
            # A file outside the vault comes last, because Obsidian itself would not find it.
            return not path.startswith(folder + "/"), not path.startswith(vault + "/"), len(path), path

        return min(matches, key=preference, default=None)

    def _with_id(self, name: str, source: str) -> str | None:
        """Return the note with this id or alias that is nearest to `source`, or None if there is a tie."""
        key = name_key(name)
        notes = self._by_id.get(key, ())
        # A file that is named ADR-036 wins over a log with the title "ADR-036 review".
        named_after_id = [path for path in notes if name_key(path.rpartition("/")[2]).startswith(key)]
        nearest = _nearest(named_after_id or notes, source)
        if len(nearest) == 1:
            return nearest[0]
        return None

    def _mentioned_path(self, target: str, source: str) -> str | None:
        """Resolve a path in backticks, or the path of an embedded file."""
        candidates = _candidates_from_above(target, source)
        if found := self._first_file(candidates):
            return found
        if target.endswith("/"):
            return self._first_readme(candidates)
        matches = self._ending_in(target)
        if len(matches) == 1:
            return matches[0]
        return None

    def _declared_path(self, target: str, source: str) -> list[str]:
        """Resolve the value of a traceability field: a file, a folder, a glob, a bare name or an id."""
        candidates = _candidates_from_above(target, source)
        if found := self._first_file(candidates, _OPTIONAL_MD):
            return [found]
        if ("/" in target or "*" in target) and (inside := self._expand_folder_or_glob(candidates)):
            return inside
        # Only a bare name is looked for in other folders. A wrong path should be reported, not guessed at.
        if "/" not in target:
            matches = self._ending_in(target) or self._ending_in(target + ".md")
            if len(matches) == 1:
                return matches
        return _as_list(self._with_id(target, source))

    # Looking up paths.

    def _without_root(self, target: str) -> str:
        if target.startswith(self.root + "/"):
            return target.removeprefix(self.root)
        return target

    def _first_file(self, candidates: Iterable[str], suffixes: tuple[str, ...] = ("",)) -> str | None:
        """Return the first candidate that exists with one of the suffixes, in any Unicode composition."""
        for candidate in candidates:
            for suffix in suffixes:
                path = candidate + suffix
                if path in self.paths:
                    return path
                if not path.isascii():
                    for other in self.named(path.rpartition("/")[2]):
                        if to_nfc(other) == to_nfc(path):
                            return other
        return None

    def _source_of_html_page(self, candidates: list[str]) -> str | None:
        """Return the note from which a site generator builds one of these HTML pages."""
        pages = [candidate for candidate in candidates if candidate.endswith(".html")]
        return self._first_file(page.removesuffix(".html") + ".md" for page in pages)

    def _first_readme(self, folders: list[str]) -> str | None:
        for folder in folders:
            if readme := self.readme(folder):
                return readme
        return None

    def _ending_in(self, target: str) -> list[str]:
        """Return the files whose paths end with the whole folder and file names of `target`, in any case."""
        tail = "/" + fold_case(target)
        same_name = self.named(tail.rpartition("/")[2])
        return [path for path in same_name if f"/{fold_case(path)}".endswith(tail)]

    def _expand_folder_or_glob(self, candidates: list[str]) -> list[str]:
        """Return the files of the first folder or glob among `candidates` that has any."""
        for candidate in candidates:
            if not candidate:  # This is the root, which would match every file.
                continue
            if wildcard := re.search(r"[*?]", candidate):
                fixed_folder = folder_of(candidate[: wildcard.start()])
                glob = Patterns(["/" + candidate])
                found = [path for path in self.within(fixed_folder) if glob.match(path)]
            else:
                found = self.within(candidate)
            if found:
                return found
        return []


def _candidates_from_above(target: str, source: str) -> list[str]:
    """Return what a plain path may mean from the root or a folder above `source`, the likeliest first."""
    above = folders_above(source)
    if target.startswith(("./", "../")):
        bases = [above[0], ""]
    elif "/" in target:
        bases = ["", *above]
    else:
        bases = above
    return [join_path(base, target) for base in dict.fromkeys(bases)]
