"""Merge two versions of a note by whole items, where git would merge by lines.

What either side added is kept, once. What either side removed goes. An item that both sides edited, or that
one edited and the other removed, is a conflict.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from memoryd.notes.formats.entries import separators_between_text
from memoryd.notes.merging.additions import Group, collects_items, expiries, grouped, identity, runs, sort_key
from memoryd.notes.merging.changes import Changes, compare, has_edit, is_edit
from memoryd.notes.merging.spacing import Spacing
from memoryd.notes.merging.tree import Part, read_tree
from memoryd.notes.tags import find_tags


class Versions(NamedTuple):
    """The text of a note in the common ancestor and on the two sides of a merge."""

    base: str
    ours: str
    theirs: str


@dataclass(eq=False)
class _Conflict(Part):
    """Stands in the merged tree for parts that differ in each version."""

    versions: tuple[list[Part], list[Part], list[Part]] = ([], [], [])


class _UnsureError(Exception):
    """Merging by items could change what an item means."""


def merge_items(texts: Versions, jsonl: bool, was_archived: Callable[[str], bool]) -> Versions | None:
    """Return three versions that differ only where they conflict, or None if a merge could change a meaning.

    `was_archived` says whether our side has moved an item's text to the archive.
    """
    if any(map(separators_between_text, texts)):
        return None  # all separators are equal, so two new entries would get only one between them
    base, ours, theirs = [read_tree(text, jsonl) for text in texts]
    if not base.children and _frontmatter(ours) != _frontmatter(theirs):
        return None  # one side's expiry would govern the other's text
    try:
        children = _Merger(was_archived).merge_children(base, ours, theirs)
    except _UnsureError:
        return None
    merged = replace(ours, children=children)
    new_base, new_ours, new_theirs = [_resolve(merged, version) for version in range(len(texts))]
    spacing = Spacing(base, ours, theirs)
    result = Versions(spacing.text_of(new_base), spacing.text_of(new_ours), spacing.text_of(new_theirs))
    # As new neighbours, two parts may run together, or one may come to stand under another.
    if _shape(read_tree(result.ours, jsonl)) != _shape(new_ours):
        return None
    return result


def _frontmatter(tree: Part) -> list[str]:
    return [part.key for part in tree.children if part.kind == "frontmatter"]


def _resolve(part: Part, version: int) -> Part:
    """Copy a merged tree, and settle each conflict with one version: 0 for base, 1 for ours, 2 for theirs."""
    children = []
    for child in part.children:
        if isinstance(child, _Conflict):
            children += child.versions[version]
        else:
            children.append(_resolve(child, version))
    return replace(part, children=children)


def _shape(tree: Part) -> list[tuple[str, int]]:
    return [(part.key, len(part.children)) for part in tree.walk()]


def _tags(part: Part) -> list[str]:
    return [part.text[tag.start : tag.end] for tag in find_tags(part.text)]


def _check_moved_parts(base: Part, mover: Changes, other: Changes) -> None:
    """Raise _UnsureError if `mover` put a part under a new heading, and `other` added to it or removed it."""
    moved_keys = set()
    for added in _added_parts(mover):
        if added.kind == "heading":
            moved_keys.update(added.keys()[1:])
    for index, part in enumerate(base.children):
        if index in mover.kept or part.key not in moved_keys:
            continue
        if any(follower.kind != "heading" for follower in other.added[index + 1]):
            raise _UnsureError
        if index not in other.kept and not _was_added(other, part):
            raise _UnsureError


def _added_parts(changes: Changes) -> Iterator[Part]:
    for parts in changes.added.values():
        yield from parts


def _was_added(changes: Changes, part: Part) -> bool:
    """Return whether a part is among the side's additions, at any depth."""
    return any(part.key == new.key for added in _added_parts(changes) for new in added.walk())


def _conflict(base: list[Part], ours: list[Part], theirs: list[Part]) -> Part:
    return _Conflict(base[0].kind, versions=(base, ours, theirs))


class _Merger:
    """Merges three trees, one level at a time."""

    def __init__(self, was_archived: Callable[[str], bool]) -> None:
        self._was_archived = was_archived

    def merge_children(self, base: Part, ours: Part, theirs: Part) -> list[Part]:
        """Return the merged children of a part. Subsections come last, so that no item falls under one."""
        our_changes = compare(base.children, ours.children, self._is_our_edit)
        their_changes = compare(base.children, theirs.children, self._is_their_edit)
        _check_moved_parts(base, our_changes, their_changes)
        _check_moved_parts(base, their_changes, our_changes)
        # This comes first, because a conflict takes its parts out of the additions.
        survivors = [
            self._merge_part(part, index, our_changes, their_changes)
            for index, part in enumerate(base.children)
        ]
        for changes in (our_changes, their_changes):
            for parts in changes.added.values():
                parts[:] = grouped(parts)
        self._merge_duplicates(our_changes, their_changes)
        merged: list[Part] = []
        for index, survivor in enumerate([*survivors, None]):  # the None is for additions at the end
            for part in self._interleave(our_changes.added[index], their_changes.added[index]):
                if isinstance(part, Group):
                    merged += part.children
                else:
                    merged.append(part)
            if survivor:
                merged.append(survivor)
        return sorted(merged, key=lambda part: part.kind == "heading")

    def _is_our_edit(self, old: Part, new: Part) -> bool:
        """Return whether we edited `old` into `new`. If we archived `old`, a similar item is a new one."""
        return is_edit(old, new) and (old.wording == new.wording or not self._was_archived(old.text))

    def _is_their_edit(self, old: Part, new: Part) -> bool:
        """Return whether they edited `old` into `new`.

        Their archive cannot be read. So if we archived `old`, a similar item with another tag is a new one.
        """
        return self._is_our_edit(old, new) or (is_edit(old, new) and _tags(old) == _tags(new))

    def _merge_part(
        self, base: Part, index: int, our_changes: Changes, their_changes: Changes
    ) -> Part | None:
        """Return what becomes of the base's part at `index`, or None if it is removed."""
        ours = our_changes.kept.get(index)
        theirs = their_changes.kept.get(index)
        if ours and theirs:
            return self._both_kept(base, ours, theirs)
        if ours:
            return self._one_kept(base, ours, _conflict([base], [ours], []))
        if theirs:
            return self._one_kept(base, theirs, _conflict([base], [], [theirs]))
        return self._both_removed(base, our_changes.in_place_of[index], their_changes.in_place_of[index])

    def _both_kept(self, base: Part, ours: Part, theirs: Part) -> Part:
        if theirs.keys() in (base.keys(), ours.keys()):
            return ours
        if ours.keys() == base.keys():
            return theirs
        if base.kind != "heading" and identity(ours) == identity(theirs):
            return max(ours, theirs, key=expiries)
        if base.kind == "heading":
            both_edited = len({base.key, ours.key, theirs.key}) == 3
        else:
            both_edited = has_edit(base, ours) and has_edit(base, theirs)
        if both_edited:
            return _conflict([base], [ours], [theirs])
        children = self.merge_children(base, ours, theirs)
        if ours.key == base.key:
            return replace(theirs, children=children)
        return replace(ours, children=children)

    def _one_kept(self, base: Part, kept: Part, conflict: Part) -> Part | None:
        """Decide on a part that only one side kept. It goes, unless that side renewed it or changed it."""
        new_keys = Counter(kept.keys()) - Counter(base.keys())
        if not new_keys:  # it has at most lost some children
            return None
        if identity(kept) == identity(base) and expiries(kept) > expiries(base):
            return kept  # it was remembered again
        return conflict

    def _both_removed(self, base: Part, our_new: list[Part], their_new: list[Part]) -> Part | None:
        """Return a conflict if each side put something else in a part's place, and then empty both lists.

        The two replacements may be two rewordings of the part.
        """
        our_keys = {part.key for part in our_new}
        their_keys = {part.key for part in their_new}
        if our_keys <= their_keys or their_keys <= our_keys or self._was_archived(base.text):
            return None
        conflict = _conflict([base], our_new.copy(), their_new.copy())
        our_new.clear()
        their_new.clear()
        return conflict

    def _both_added(self, ours: Part, theirs: Part) -> Part:
        """Make one part of two copies. The one that expires later wins."""
        later = max(ours, theirs, key=expiries)
        if not collects_items(later):
            return later
        return replace(later, children=self.merge_children(Part(ours.kind), ours, theirs))

    def _merge_duplicates(self, our_changes: Changes, their_changes: Changes) -> None:
        """Keep what both sides added in different places, or in another order, only in our place."""
        # Each unmatched part is noted with the list of additions that holds it.
        our_unmatched: dict[Hashable, list[tuple[list[Part], Part]]] = defaultdict(list)
        their_unmatched: list[tuple[list[Part], Part]] = []
        for index in sorted({*our_changes.added, *their_changes.added}):
            our_list = our_changes.added[index]
            their_list = their_changes.added[index]
            for is_same, our_run, their_run in runs(our_list, their_list):
                if is_same:
                    continue
                for part in our_run:
                    our_unmatched[identity(part)].append((our_list, part))
                for part in their_run:
                    their_unmatched.append((their_list, part))
        for their_list, their_part in their_unmatched:
            if duplicates := our_unmatched[identity(their_part)]:
                our_list, our_part = duplicates.pop(0)
                our_list[our_list.index(our_part)] = self._both_added(our_part, their_part)
                their_list.remove(their_part)

    def _interleave(self, ours: list[Part], theirs: list[Part]) -> Iterator[Part]:
        """Yield what the two sides added at one place. Each side's parts keep their order."""
        for is_same, our_run, their_run in runs(ours, theirs):
            if is_same:
                yield from map(self._both_added, our_run, their_run)
            else:
                yield from heapq.merge(our_run, their_run, key=sort_key)
