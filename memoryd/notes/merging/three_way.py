"""Merge two versions of a note by whole items, where git would merge by lines.

What either side added is kept, once. What either side removed goes. An item that both sides edited, or that
one edited and the other removed, is a conflict.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import SequenceMatcher
from typing import NamedTuple

from memoryd.notes.merging.spacing import Spacing
from memoryd.notes.merging.tree import Part, read_tree
from memoryd.notes.tags import REMEMBERED_HEADINGS, class_of_heading, find_tags, without_tags

_EDIT_SIMILARITY = 0.6
_COMPARED_CHARS = 300
_MAX_COMPARISONS = 10_000
_MIN_EXTENDED_CHARS = 8
_TIME = re.compile(r"#{1,6} (\d\d:\d\d)")
_LABELS = ("paragraph", "quote", "code")  # what follows one of these may depend on it


class Versions(NamedTuple):
    base: str
    ours: str
    theirs: str


@dataclass(eq=False)
class _Conflict(Part):
    """Stands in the merged tree for parts that differ in each version."""

    versions: tuple[list[Part], list[Part], list[Part]] = ([], [], [])


@dataclass(eq=False)
class _Group(Part):
    """A paragraph and the list, table or code that it introduces. Its `children` are never parted."""


class _UnsureError(Exception):
    """Merging by items could change what an item means."""


def merge_items(texts: Versions, jsonl: bool, was_archived: Callable[[str], bool]) -> Versions | None:
    """Three versions that differ only where they conflict. None if the result might not read as intended.

    `was_archived` says whether our side has moved an item's text to the archive.
    """
    base, ours, theirs = trees = [read_tree(text, jsonl) for text in texts]
    if not base.children and _frontmatter(ours) != _frontmatter(theirs):
        return None  # one side's expiry would govern the other's text
    try:
        merged = replace(ours, children=_Merger(was_archived).children(base, ours, theirs))
    except _UnsureError:
        return None
    spacing = Spacing(base, ours, theirs)
    resolved = [_resolve(merged, version) for version in range(len(trees))]
    result = Versions(*(spacing.text_of(tree) for tree in resolved))
    # Side by side, two parts may run together, or one may come to stand under another.
    if _shape(read_tree(result.ours, jsonl)) != _shape(resolved[1]):
        return None
    return result


def _frontmatter(tree: Part) -> list[str]:
    return [part.key for part in tree.children if part.kind == "frontmatter"]


def _resolve(part: Part, version: int) -> Part:
    children = []
    for child in part.children:
        children += child.versions[version] if isinstance(child, _Conflict) else [_resolve(child, version)]
    return replace(part, children=children)


def _shape(tree: Part) -> list[tuple[str, int]]:
    return [(part.key, len(part.children)) for part in tree.walk()]


@dataclass
class _Changes:
    """What one side did to a list of parts. All indexes are those of the base."""

    kept: dict[int, Part] = field(default_factory=dict)  # as it was, or edited
    added: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))  # before this index
    in_place_of: dict[int, list[Part]] = field(default_factory=dict)  # of a removed part: one of those lists


def _compare(old: list[Part], new: list[Part], is_edit: Callable[[Part, Part], bool]) -> _Changes:
    changes = _Changes()
    for kind, first, last, start, end in _opcodes([p.key for p in old], [p.key for p in new]):
        if kind == "equal":
            changes.kept |= dict(zip(range(first, last), new[start:end], strict=True))
            continue
        affordable = (last - first) * (end - start) <= _MAX_COMPARISONS
        unpaired = first
        for index in range(first, last if affordable else first):
            edits = (n for n in range(start, end) if is_edit(old[index], new[n]))
            edit = max(edits, key=lambda n: _similarity(old[index], new[n]), default=None)
            if edit is not None:
                changes.added[index] += new[start:edit]
                changes.in_place_of |= dict.fromkeys(range(unpaired, index), changes.added[index])
                changes.kept[index] = new[edit]
                start, unpaired = edit + 1, index + 1
        changes.added[last] += new[start:end]
        changes.in_place_of |= dict.fromkeys(range(unpaired, last), changes.added[last])
    return changes


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Like difflib's, and quick for a long log that has only grown."""
    same = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    rest = SequenceMatcher(None, old[same:], new[same:], autojunk=False).get_opcodes()
    return [
        ("equal", 0, same, 0, same),
        *((k, a + same, b + same, c + same, d + same) for k, a, b, c, d in rest),
    ]


def _words(part: Part) -> str:
    return " ".join(without_tags(part.text).split())


def _similarity(one: Part, other: Part) -> float:
    return SequenceMatcher(
        None, _words(one)[:_COMPARED_CHARS], _words(other)[:_COMPARED_CHARS], False
    ).ratio()


def _tags(part: Part) -> list[str]:
    return [part.text[tag.start : tag.end] for tag in find_tags(part.text)]


def _is_edit(old: Part, new: Part) -> bool:
    """Whether `new`, which stands where `old` stood, is a new wording of it and not another item."""
    if old.depth != new.depth:
        return False
    if old.kind == "heading" and old.children:
        return _words(old) == _words(new) or not set(old.keys()[1:]).isdisjoint(new.keys())
    shorter, longer = sorted((_words(old).rstrip(".。"), _words(new).rstrip(".。")), key=len)
    is_extended = len(shorter) >= _MIN_EXTENDED_CHARS and longer.startswith(shorter)
    return is_extended or _similarity(old, new) >= _EDIT_SIMILARITY


def _has_edit(old: Part, new: Part) -> bool:
    kept = _compare(old.children, new.children, _is_edit).kept
    return old.key != new.key or any(_has_edit(old.children[index], part) for index, part in kept.items())


def _collects_items(part: Part) -> bool:
    """Whether it is a heading under which unrelated items gather, and not the title of one entry."""
    if part.kind != "heading":
        return False
    title = part.key.lstrip("# ")
    is_named = title in REMEMBERED_HEADINGS or class_of_heading(title) is not None
    return part.depth == 1 or is_named or bool(_TIME.fullmatch(part.key))


def _identity(part: Part) -> Hashable:
    """The same for an item that was remembered on two days, and so has two expiry dates."""
    children = () if _collects_items(part) else tuple(map(_identity, part.children))
    return _words(part), part.depth, tuple(tag.priority for tag in find_tags(part.text)), children


def _expiries(part: Part) -> list[date]:
    return [tag.expires or date.max for tag in find_tags(part.text)]


def _order(part: Part) -> tuple[int, int, str]:
    """Nothing may come to stand under the other side's paragraph or heading. A log's entries go by time."""
    if part.kind != "heading":
        return int(isinstance(part, _Group)), 0, ""
    time = _TIME.match(part.text)
    return 2, -part.depth, time[1] if time else ""


def _grouped(parts: list[Part]) -> list[Part]:
    grouped: list[Part] = []
    for part in parts:
        last = grouped[-1] if grouped else None
        if isinstance(last, _Group) and part.kind not in ("heading", "paragraph"):
            last.children.append(part)
        elif part.kind in _LABELS:
            grouped.append(_Group("group", children=[part]))
        else:
            grouped.append(part)
    return grouped


def _require_no_stranding(base: Part, mover: _Changes, other: _Changes) -> None:
    """If one side has put a part under a new heading, the other must not have added to it or removed it."""
    headings = (part for parts in mover.added.values() for part in parts if part.kind == "heading")
    moved = {key for heading in headings for key in heading.keys()[1:]}
    for index, part in enumerate(base.children):
        if index not in mover.kept and part.key in moved:
            followers = [new for new in other.added[index + 1] if new.kind != "heading"]
            if followers or (index not in other.kept and not _has_part(other, part)):
                raise _UnsureError


def _has_part(changes: _Changes, part: Part) -> bool:
    return any(part.key in new.keys() for parts in changes.added.values() for new in parts)  # noqa: SIM118


def _conflict(base: list[Part], ours: list[Part], theirs: list[Part]) -> Part:
    return _Conflict(base[0].kind, versions=(base, ours, theirs))


class _Merger:
    def __init__(self, was_archived: Callable[[str], bool]) -> None:
        self._was_archived = was_archived

    def children(self, base: Part, ours: Part, theirs: Part) -> list[Part]:
        mine = _compare(base.children, ours.children, self._is_our_edit)
        other = _compare(base.children, theirs.children, self._is_their_edit)
        _require_no_stranding(base, mine, other)
        _require_no_stranding(base, other, mine)
        survivors = [self._survivor(part, index, mine, other) for index, part in enumerate(base.children)]
        for side in (mine, other):
            for parts in side.added.values():
                parts[:] = _grouped(parts)
        self._fold_twins(mine, other)
        merged: list[Part] = []
        for index, survivor in enumerate([*survivors, None]):
            for part in self._interleave(mine.added[index], other.added[index]):
                merged += part.children if isinstance(part, _Group) else [part]
            if survivor:
                merged.append(survivor)
        return sorted(merged, key=lambda part: part.kind == "heading")

    def _is_our_edit(self, old: Part, new: Part) -> bool:
        return _is_edit(old, new) and (_words(old) == _words(new) or not self._was_archived(old.text))

    def _is_their_edit(self, old: Part, new: Part) -> bool:
        """Their archive is out of sight. If we archived it, a like item with another tag is a new one."""
        return self._is_our_edit(old, new) or (_is_edit(old, new) and _tags(old) == _tags(new))

    def _survivor(self, base: Part, index: int, mine: _Changes, other: _Changes) -> Part | None:
        """What becomes of one of the base's parts."""
        ours, theirs = mine.kept.get(index), other.kept.get(index)
        if ours and theirs:
            return self._both_kept(base, ours, theirs)
        if kept := ours or theirs:
            if not Counter(kept.keys()) - Counter(base.keys()):  # it has at most lost some children
                return None
            if _identity(kept) == _identity(base) and _expiries(kept) > _expiries(base):
                return kept  # it was remembered again
            return _conflict([base], [ours] if ours else [], [theirs] if theirs else [])
        our_new, their_new = mine.in_place_of[index], other.in_place_of[index]
        our_keys, their_keys = ({part.key for part in parts} for parts in (our_new, their_new))
        if our_keys <= their_keys or their_keys <= our_keys or self._was_archived(base.text):
            return None
        # Each side has put something else in its place, which may be two rewordings of it.
        conflict = _conflict([base], our_new.copy(), their_new.copy())
        our_new.clear()
        their_new.clear()
        return conflict

    def _both_kept(self, base: Part, ours: Part, theirs: Part) -> Part:
        if theirs.keys() in (base.keys(), ours.keys()):
            return ours
        if ours.keys() == base.keys():
            return theirs
        if base.kind != "heading" and _identity(ours) == _identity(theirs):
            return max(ours, theirs, key=_expiries)
        if base.kind == "heading":
            clash = len({base.key, ours.key, theirs.key}) == 3
        else:
            clash = _has_edit(base, ours) and _has_edit(base, theirs)
        if clash:
            return _conflict([base], [ours], [theirs])
        own = theirs if ours.key == base.key else ours
        return replace(own, children=self.children(base, ours, theirs))

    def _both_added(self, ours: Part, theirs: Part) -> Part:
        later = max(ours, theirs, key=_expiries)
        if not _collects_items(later):
            return later
        return replace(later, children=self.children(Part(ours.kind), ours, theirs))

    def _fold_twins(self, mine: _Changes, other: _Changes) -> None:
        """What both sides added, but in different places or in another order, stays only in our place."""
        ours: dict[object, list[tuple[list[Part], Part]]] = defaultdict(list)
        theirs: list[tuple[list[Part], Part]] = []
        for index in sorted({*mine.added, *other.added}):
            for is_same, our_run, their_run in _runs(mine.added[index], other.added[index]):
                for part in [] if is_same else our_run:
                    ours[_identity(part)].append((mine.added[index], part))
                theirs += [] if is_same else [(other.added[index], part) for part in their_run]
        for their_list, part in theirs:
            if twins := ours[_identity(part)]:
                our_list, twin = twins.pop(0)
                our_list[our_list.index(twin)] = self._both_added(twin, part)
                their_list.remove(part)

    def _interleave(self, ours: list[Part], theirs: list[Part]) -> Iterator[Part]:
        """What the two sides added at one place, each side's in its own order."""
        for is_same, our_run, their_run in _runs(ours, theirs):
            if is_same:
                yield from map(self._both_added, our_run, their_run)
            else:
                yield from heapq.merge(our_run, their_run, key=_order)


def _runs(ours: list[Part], theirs: list[Part]) -> Iterator[tuple[bool, list[Part], list[Part]]]:
    """Both lists cut into runs, each with whether it is the same on both sides."""
    matcher = SequenceMatcher(None, list(map(_identity, ours)), list(map(_identity, theirs)), autojunk=False)
    for kind, first, last, start, end in matcher.get_opcodes():
        yield kind == "equal", ours[first:last], theirs[start:end]
