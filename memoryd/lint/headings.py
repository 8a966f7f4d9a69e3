"""The places in a note that a link's `#fragment` can name, whichever tool made the slug."""

import difflib
import re
import unicodedata

from memoryd.notes.lines import Lines
from memoryd.notes.tags import without_tags

_EXPLICIT = re.compile(
    r"""\{:? ?#([^\s{}]{1,300})[ }]|<[a-zA-Z][^<>]{0,300}?\s(?:id|name)=["']?([^"'>]{1,300})"""
)
_BLOCK_ID = re.compile(r"\^([A-Za-z0-9-]{1,100})[ \t]*$", re.MULTILINE)
_ALWAYS_THERE = re.compile(r"top|L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?|:~:.*|[/!].*")
_NOT_WORD = re.compile(r"[\W_]+")


def _key(text: str) -> str:
    return _NOT_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


class Headings:
    def __init__(self, lines: Lines) -> None:
        text = lines.text
        self._titles = [node.title for node in lines.outline.nodes if node.kind == "heading"]
        names = [*self._titles, *(without_tags(title.partition("{#")[0]) for title in self._titles)]
        names += [braced or attribute for braced, attribute in _EXPLICIT.findall(text)]
        self._keys = frozenset(map(_key, names + _BLOCK_ID.findall(text)))

    def has(self, fragment: str) -> bool:
        if _ALWAYS_THERE.fullmatch(fragment):
            return True
        last = fragment.rpartition("#")[2].removeprefix("user-content-")  # Obsidian's `#Part#Section`
        repeated = re.sub(r"[-_]\d{1,3}$", "", last)  # the second `Usage` is `usage-1`
        return not _key(last) or not self._keys.isdisjoint(map(_key, (fragment, last, repeated)))

    def closest(self, fragment: str) -> str | None:
        titles = {_key(title): title for title in self._titles[:1000]}
        near = difflib.get_close_matches(_key(fragment), titles, 1, 0.75)
        return titles[near[0]] if near else None
