"""Where a missing file has probably gone."""

import difflib
import re
from collections import Counter, defaultdict
from functools import cached_property

from memoryd.links.resolver import Resolver, folder_of, folders_above
from memoryd.workspace.git import Git
from memoryd.workspace.inventory import renames

_SLIP_CHARS = 2  # added and dropped, in all
_COMPARISONS = 300_000  # in one run: comparing names is slow, and nobody reads the thousandth hint


class Suggester:
    def __init__(self, resolver: Resolver, git: Git) -> None:
        self._resolver = resolver
        self._git = git
        self._known: dict[tuple[str, bool], str | None] = {}
        self._comparisons = _COMPARISONS

    @cached_property
    def _renames(self) -> dict[str, str]:
        return {old: new for old, new in renames(self._git).items() if new in self._resolver.paths}

    @cached_property
    def _deleted(self) -> set[str]:
        """Git takes a plain `mv` for a deletion until it is staged."""
        return set(self._git.ask("ls-files", "-z", "--deleted").split("\0"))

    @cached_property
    def _by_length(self) -> dict[tuple[str | None, int], list[str]]:
        """The files by their folder, or None for any, and the length of their name."""
        files: dict[tuple[str | None, int], list[str]] = defaultdict(list)
        for path in self._resolver.paths:
            folder, _, name = path.rpartition("/")
            files[folder, len(name)].append(path)
            files[None, len(name)].append(path)
        return files

    def renamed(self, places: list[str], anywhere: bool = False) -> str | None:
        """By git's word. `anywhere` is for a wikilink, which names no folder."""
        if anywhere:
            tails = tuple(f"/{place.lower()}" for place in places)
            places = [old for old in self._renames if f"/{old.lower()}".endswith(tails)]
        return next((self._renames[place] for place in places if place in self._renames), None)

    def likely(self, place: str, anywhere: bool = False) -> str | None:
        """The file that seems to have moved from there, or one of nearly the same name."""
        if (place, anywhere) not in self._known:
            self._known[place, anywhere] = self._moved(place) or self._respelled(place, anywhere)
        return self._known[place, anywhere]

    def _moved(self, place: str) -> str | None:
        """A namesake in some other folder is mostly another document, so more than the name must agree."""
        folder, _, name = place.rpartition("/")
        namesakes = self._resolver.named(name)
        found = [
            path
            for path in namesakes
            if (len(namesakes) == 1 and (place in self._deleted or _in_line(folder, folder_of(path))))
            or path.lower().split("/")[-2:] == place.lower().split("/")[-2:]
        ]
        return found[0] if len(found) == 1 else None

    def _respelled(self, place: str, anywhere: bool) -> str | None:
        if self._comparisons <= 0:
            return None
        folder, _, name = place.rpartition("/")
        stem, _, suffix = name.lower().rpartition(".")
        others = [
            path
            for length in range(len(name) - _SLIP_CHARS, len(name) + _SLIP_CHARS + 1)
            for path in self._by_length.get((None if anywhere else folder, length), ())
        ]
        self._comparisons -= len(others)
        letters, numbers = set(stem), re.findall(r"\d+", stem)
        stems = {}
        for path in sorted(others):
            other, _, ending = path.rpartition("/")[2].lower().rpartition(".")
            similar = ending == suffix and len(letters.symmetric_difference(other)) <= _SLIP_CHARS
            if similar and re.findall(r"\d+", other) == numbers:  # the log of another day is no misspelling
                stems[other] = path
        near = difflib.get_close_matches(stem, stems, 1, 0.8)
        return stems[near[0]] if near and _is_slip(stem, near[0]) else None


def _in_line(folder: str, other: str) -> bool:
    """One holds the other."""
    return folder in folders_above(other + "/") or other in folders_above(folder + "/")


def _is_slip(written: str, name: str) -> bool:
    """Letters swapped, or one added or dropped. More makes another word: jdbc and odbc, tag and untag."""
    ours, theirs = (Counter(filter(str.isalnum, text)) for text in (written, name))
    few = sum(step[0] != " " for step in difflib.ndiff(written, name)) <= _SLIP_CHARS
    return few and (ours - theirs).total() + (theirs - ours).total() <= 1
