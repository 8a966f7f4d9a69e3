"""Tell whether a link's `#fragment` names a place in a note, whichever tool made the slug."""

import difflib
import re
import unicodedata

from memoryd.notes.lines import Lines
from memoryd.notes.tags import without_tags

# The ways to write an id. A pattern that starts with a literal is many times quicker than one for all three.
_IDS = (
    re.compile(r"\{:? ?#([^\s{}]{1,300})[ }]"),  # `{#id}` after a heading
    re.compile(r"""<[a-zA-Z][^<>]{0,300}?\s(?:id|name)=["']?([^"'>]{1,300})"""),  # in an HTML tag
    re.compile(r"\^([A-Za-z0-9-]{1,100})[ \t]*$", re.MULTILINE),  # Obsidian's `^id` at the end of a line
)
# These fragments need no heading: the top of the page, line numbers, quoted text and routes.
_ALWAYS_VALID = re.compile(r"top|L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?|:~:.*|[/!].*")
_NOT_WORD = re.compile(r"[\W_]+")
_MAX_COMPARED_TITLES = 1000


def _key(text: str) -> str:
    """Reduce a heading or a slug to its letters and digits, which is what all ways to make slugs keep."""
    return _NOT_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


class Headings:
    """Holds the places in one note that a link can name: headings, explicit ids and Obsidian's block ids."""

    def __init__(self, lines: Lines) -> None:
        self._titles = [node.title for node in lines.outline.nodes if node.kind == "heading"]
        names = set(self._titles)
        names.update(without_tags(title.partition("{#")[0]) for title in self._titles)
        for pattern in _IDS:
            names.update(pattern.findall(lines.text))
        self._keys = frozenset(map(_key, names))

    def has(self, fragment: str) -> bool:
        if _ALWAYS_VALID.fullmatch(fragment):
            return True
        last_part = fragment.rpartition("#")[2]  # Obsidian writes `#Part#Section`.
        last_part = last_part.removeprefix("user-content-")  # GitHub adds this prefix.
        key = _key(last_part)
        if not key or key in self._keys:
            return True
        unnumbered = re.sub(r"[-_]\d{1,3}$", "", last_part)  # The slug of the second `Usage` is `usage-1`.
        return any(_key(name) in self._keys for name in (fragment, unnumbered))

    def closest(self, fragment: str) -> str | None:
        """Return the heading that is most like the fragment, or None if none is similar enough."""
        titles = {_key(title): title for title in self._titles[:_MAX_COMPARED_TITLES]}
        matches = difflib.get_close_matches(_key(fragment), titles, n=1, cutoff=0.75)
        if not matches:
            return None
        return titles[matches[0]]
