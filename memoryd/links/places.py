"""Find the place in a note that a link's `#fragment` names."""

import re
from collections import defaultdict
from typing import NamedTuple

from memoryd.notes.outline import Outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import fold

# "{#id}" after a heading, the `id` or `name` of an HTML tag, or Obsidian's "^id" at the end of a line.
_ID = re.compile(
    r"""\{:? ?#([^\s{}]{1,300})[ }]|<[a-zA-Z][^<>]{0,300}?\s(?:id|name)=["']?([^"'>]{1,300})"""
    r"|\^([A-Za-z0-9-]{1,100})[ \t\r]*$",
    re.MULTILINE,
)
_NOT_WORD = re.compile(r"[\W_]+")
REPEAT_NUMBER = re.compile(r"-(\d{1,3})$")  # the slug of the second `Usage` is `usage-1`


class Place(NamedTuple):
    """A heading or an id. `repeat` counts the earlier places of the note that have the same key."""

    offset: int
    key: str
    repeat: int


def place_key(name: str) -> str:
    """Reduce a heading or a slug to its letters and digits, which is what all ways to make slugs keep."""
    return _NOT_WORD.sub("", fold(name))


class Places:
    """Holds the offsets of one note's headings and ids."""

    def __init__(self, text: str, outline: Outline) -> None:
        self._offsets: dict[str, list[int]] = defaultdict(list)
        for node in outline.nodes:
            if node.kind == "heading":
                plain = without_tags(node.title.partition("{#")[0])
                for key in {place_key(node.title), place_key(plain)}:
                    self._offsets[key].append(node.start)
        for match in _ID.finditer(text):
            self._offsets[place_key(match[match.lastindex or 0])].append(match.start())

    def find(self, fragment: str) -> Place | None:
        """Return the place that a fragment names, or None if there is none."""
        last_part = fragment.rpartition("#")[2].removeprefix("user-content-")
        for key in filter(None, map(place_key, (fragment, last_part))):
            if offsets := self._offsets.get(key):
                return Place(offsets[0], key, 0)
        if number := REPEAT_NUMBER.search(last_part):
            key = place_key(last_part[: number.start()])
            offsets = self._offsets.get(key, [])
            repeat = int(number[1])
            if repeat < len(offsets):
                return Place(offsets[repeat], key, repeat)
        return None

    def count(self, key: str, start: int, end: int) -> int:
        """Return how many places with this key stand between two offsets."""
        return sum(start <= offset < end for offset in self._offsets.get(key, ()))
