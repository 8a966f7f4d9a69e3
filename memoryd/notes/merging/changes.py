"""Compare one side's parts with the base's, to learn which it kept, edited, added and removed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from memoryd.notes.merging.tree import Part

_EDIT_SIMILARITY = 0.6
_COMPARED_CHARS = 300
_MAX_COMPARISONS = 10_000
_MIN_EXTENDED_CHARS = 8


@dataclass
class Changes:
    """What one side did to a list of parts. All indexes are those of the base."""

    kept: dict[int, Part] = field(default_factory=dict)
    """The side's version of each part that it still has, whether edited or not."""
    added: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    """The new parts that stand before each index."""
    in_place_of: dict[int, list[Part]] = field(default_factory=dict)
    """For each removed part, the new parts at its place. Each value is one of the very lists in `added`."""


def compare(old: list[Part], new: list[Part], counts_as_edit: Callable[[Part, Part], bool]) -> Changes:
    """Find what turned `old` into `new`. A changed part is paired with its most similar edit, if any."""
    changes = Changes()
    old_keys = [part.key for part in old]
    new_keys = [part.key for part in new]
    for kind, old_start, old_end, new_start, new_end in _opcodes(old_keys, new_keys):
        if kind == "equal":
            changes.kept.update(enumerate(new[new_start:new_end], old_start))
            continue
        first_unpaired = old_start
        if (old_end - old_start) * (new_end - new_start) <= _MAX_COMPARISONS:
            for index in range(old_start, old_end):
                edits = [n for n in range(new_start, new_end) if counts_as_edit(old[index], new[n])]
                if not edits:
                    continue
                best = max(edits, key=lambda n: _similarity(old[index], new[n]))
                _record_replacement(changes, first_unpaired, index, new[new_start:best])
                changes.kept[index] = new[best]
                new_start = best + 1
                first_unpaired = index + 1
        _record_replacement(changes, first_unpaired, old_end, new[new_start:new_end])
    return changes


def _record_replacement(changes: Changes, start: int, end: int, new_parts: list[Part]) -> None:
    """Record that the base's parts from `start` to `end` are gone, and that `new_parts` stand there."""
    changes.added[end] += new_parts
    for index in range(start, end):
        changes.in_place_of[index] = changes.added[end]


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Return difflib's opcodes. Skipping the common start makes this quick for a long log that only grew."""
    same = 0
    while same < min(len(old), len(new)) and old[same] == new[same]:
        same += 1
    opcodes = [("equal", 0, same, 0, same)]
    matcher = SequenceMatcher(None, old[same:], new[same:], autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        opcodes.append((kind, old_start + same, old_end + same, new_start + same, new_end + same))
    return opcodes


def _similarity(one: Part, other: Part) -> float:
    matcher = SequenceMatcher(
        None, one.wording[:_COMPARED_CHARS], other.wording[:_COMPARED_CHARS], autojunk=False
    )
    return matcher.ratio()


def is_edit(old: Part, new: Part) -> bool:
    """Return whether `new`, which stands where `old` stood, is a new wording of it and not another item."""
    if old.depth != new.depth:
        return False
    if old.kind == "heading" and old.children:
        keys_below = set(old.keys()[1:])
        return old.wording == new.wording or not keys_below.isdisjoint(new.keys())
    shorter, longer = sorted((old.wording.rstrip(".。"), new.wording.rstrip(".。")), key=len)
    is_extended = len(shorter) >= _MIN_EXTENDED_CHARS and longer.startswith(shorter)
    return is_extended or _similarity(old, new) >= _EDIT_SIMILARITY


def has_edit(old: Part, new: Part) -> bool:
    """Return whether a part or any part below it was edited. Adding or removing a child is no edit."""
    if old.key != new.key:
        return True
    kept = compare(old.children, new.children, is_edit).kept
    return any(has_edit(old.children[index], part) for index, part in kept.items())
