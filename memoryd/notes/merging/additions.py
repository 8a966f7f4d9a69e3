"""Recognise the parts that both sides added, and put the others in a safe order."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher

from memoryd.notes.merging.tree import Part
from memoryd.notes.tags import REMEMBERED_HEADINGS, find_tags, priority_of_heading

_TIME = re.compile(r"#{1,6} (\d\d:\d\d)")  # a log's heading, such as "## 09:30"
_INTRODUCING_KINDS = ("paragraph", "quote", "code")  # what follows one of these may depend on it


@dataclass(eq=False)
class Group(Part):
    """A paragraph and the list, table or code that it introduces. Its `children` always stay together."""


def grouped(parts: list[Part]) -> list[Part]:
    """Put each paragraph, quote or code block into a Group with the parts that follow it."""
    result: list[Part] = []
    for part in parts:
        if result and isinstance(result[-1], Group) and part.kind not in ("heading", "paragraph"):
            result[-1].children.append(part)
        elif part.kind in _INTRODUCING_KINDS:
            result.append(Group("group", children=[part]))
        else:
            result.append(part)
    return result


def collects_items(part: Part) -> bool:
    """Return whether a part is a heading under which unrelated items gather, not the title of one text."""
    if part.kind != "heading":
        return False
    title = part.key.lstrip("# ")
    is_known = title in REMEMBERED_HEADINGS or priority_of_heading(title) is not None
    return part.depth == 1 or is_known or bool(_TIME.fullmatch(part.key))


def identity(part: Part) -> Hashable:
    """Return a value that is equal for two copies of an item.

    It leaves dates out, because an item that was remembered on two days has two expiry dates.
    """
    priorities = tuple(tag.priority for tag in find_tags(part.text))
    children: tuple[Hashable, ...] = ()
    if not collects_items(part):
        children = tuple(map(identity, part.children))
    return part.wording, part.depth, priorities, children


def expiries(part: Part) -> list[date]:
    """Return the expiry of each tag in a part. A tag without one counts as the latest."""
    return [tag.expires or date.max for tag in find_tags(part.text)]


def sort_key(part: Part) -> tuple[int, int, str]:
    """Order new parts so that none comes to stand under the other side's paragraph or heading.

    Single parts come first, then groups, then headings from the deepest up. A log's headings go by time.
    """
    if isinstance(part, Group):
        return 1, 0, ""
    if part.kind != "heading":
        return 0, 0, ""
    if time := _TIME.match(part.text):
        return 2, -part.depth, time[1]
    return 2, -part.depth, ""


def runs(ours: list[Part], theirs: list[Part]) -> Iterator[tuple[bool, list[Part], list[Part]]]:
    """Cut both lists into runs. Yield whether a run is the same on both sides, our parts and their parts."""
    matcher = SequenceMatcher(None, list(map(identity, ours)), list(map(identity, theirs)), autojunk=False)
    for kind, our_start, our_end, their_start, their_end in matcher.get_opcodes():
        yield kind == "equal", ours[our_start:our_end], theirs[their_start:their_end]
