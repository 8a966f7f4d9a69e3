"""Suggest which file a broken link was meant to lead to."""

import difflib
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from memoryd.links.resolver import Resolver, folder_of, folders_above
from memoryd.lint.targets import has_suffix
from memoryd.workspace.git import Git
from memoryd.workspace.inventory import renames

_MAX_TYPO_CHARS = 2  # the characters that a typo adds and drops, counted together
# One run stops looking for typos at either limit: comparing names is slow, and nobody reads so many hints.
_MAX_COMPARISONS = 300_000
_MAX_GUESSES = 1000


@dataclass
class _Guesses:
    """Holds the guesses for one kind of link, and what is left of that kind's limit on comparisons."""

    by_missing_path: dict[str, str | None] = field(default_factory=dict)
    comparisons_left: int = _MAX_COMPARISONS


class Suggester:
    """Finds the file that was renamed, moved or misspelled, and words the hint for a message.

    A hint is a sentence with a space before it, or an empty string if there is nothing to suggest.
    """

    def __init__(self, resolver: Resolver, git: Git) -> None:
        self._resolver = resolver
        self._git = git
        # The key is `any_folder`. Wikilinks have their own limits, so broken paths can't use up their hints.
        self._guesses = {False: _Guesses(), True: _Guesses()}

    def hint(self, candidates: list[str], source: str | None = None) -> str:
        """Return a hint for a target that is at none of its `candidates`. The first is the likeliest.

        With `source`, the suggested path is written as a relative link from that note.
        """
        renamed = self._new_path(candidates)
        found = renamed or self._guess(candidates[0], any_folder=False)
        if not found or found == source:
            return ""
        if source:
            found = posixpath.relpath("/" + found, "/" + folder_of(source)).replace(" ", "%20")
        if renamed:
            return f" It was renamed to {found}."
        return f" Did you mean {found}?"

    def wikilink_hint(self, target: str) -> str:
        """Return a hint for a wikilink, whose file may be in any folder."""
        name = target
        if not has_suffix(target):
            name += ".md"
        tail = f"/{name.lower()}"
        old_paths = [old for old in self._renames if f"/{old.lower()}".endswith(tail)]
        found = self._new_path(old_paths) or self._guess(name, any_folder=True)
        if not found:
            return ""
        stem = posixpath.basename(found).removesuffix(".md")
        return f" Did you mean [[{stem}]]?"

    @cached_property
    def _renames(self) -> dict[str, str]:
        return {old: new for old, new in renames(self._git).items() if new in self._resolver.paths}

    @cached_property
    def _deleted(self) -> set[str]:
        """The files that git sees as deleted. A plain `mv` looks like a deletion until it is staged."""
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

    def _new_path(self, old_paths: list[str]) -> str | None:
        """Return the present path of the first of these files that git knows was renamed."""
        for old_path in old_paths:
            if old_path in self._renames:
                return self._renames[old_path]
        return None

    def _guess(self, missing: str, any_folder: bool) -> str | None:
        """Return the file that seems to have moved from `missing`, or one with nearly the same name."""
        known = self._guesses[any_folder].by_missing_path
        if missing not in known:
            known[missing] = self._moved(missing) or self._misspelled(missing, any_folder)
        return known[missing]

    def _moved(self, missing: str) -> str | None:
        """Return the file of the same name in another folder, if more than the name suggests a move.

        The name is not enough, because such a file is usually a different document.
        """
        folder, _, name = missing.rpartition("/")
        same_name = self._resolver.named(name)
        if len(same_name) == 1 and (missing in self._deleted or _are_nested(folder, folder_of(same_name[0]))):
            return same_name[0]
        same_parent = [path for path in same_name if _parent_and_name(path) == _parent_and_name(missing)]
        if len(same_parent) == 1:
            return same_parent[0]
        return None

    def _misspelled(self, missing: str, any_folder: bool) -> str | None:
        """Return the file whose name differs from the missing one only by a typo."""
        guesses = self._guesses[any_folder]
        if guesses.comparisons_left <= 0 or len(guesses.by_missing_path) >= _MAX_GUESSES:
            return None
        others = self._of_similar_length(missing, any_folder)
        guesses.comparisons_left -= len(others)

        stem, _, suffix = posixpath.basename(missing).lower().rpartition(".")
        letters = set(stem)
        numbers = re.findall(r"\d+", stem)
        by_stem = {}
        for path in sorted(others):
            other_stem, _, other_suffix = path.rpartition("/")[2].lower().rpartition(".")
            if other_suffix != suffix or len(letters.symmetric_difference(other_stem)) > _MAX_TYPO_CHARS:
                continue
            if re.findall(r"\d+", other_stem) == numbers:  # The log of another day is not a misspelling.
                by_stem[other_stem] = path
        matches = difflib.get_close_matches(stem, by_stem, n=1, cutoff=0.8)
        if matches and _is_typo(stem, matches[0]):
            return by_stem[matches[0]]
        return None

    def _of_similar_length(self, missing: str, any_folder: bool) -> list[str]:
        """Return the files whose names are about as long as the name of the missing file."""
        folder: str | None
        folder, _, name = missing.rpartition("/")
        if any_folder:
            folder = None
        files: list[str] = []
        for length in range(len(name) - _MAX_TYPO_CHARS, len(name) + _MAX_TYPO_CHARS + 1):
            files += self._by_length.get((folder, length), ())
        return files


def _parent_and_name(path: str) -> list[str]:
    return path.lower().split("/")[-2:]


def _are_nested(folder: str, other: str) -> bool:
    """Return whether the two folders are the same, or one holds the other."""
    return folder in folders_above(other + "/") or other in folders_above(folder + "/")


def _is_typo(written: str, name: str) -> bool:
    """Return whether the two differ only by swapped letters, or by one letter that was added or dropped.

    A larger difference makes another word, as with jdbc and odbc, or tag and untag.
    """
    edits = [step for step in difflib.ndiff(written, name) if not step.startswith(" ")]
    if len(edits) > _MAX_TYPO_CHARS:
        return False
    written_letters = Counter(filter(str.isalnum, written))
    name_letters = Counter(filter(str.isalnum, name))
    added = (written_letters - name_letters).total()
    dropped = (name_letters - written_letters).total()
    return added + dropped <= 1
