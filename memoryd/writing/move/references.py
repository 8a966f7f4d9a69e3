"""Keep reference links and footnotes working when their use and their definition end up in two notes."""

import re
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.journal.open_note import OpenNote
from memoryd.notes import link_patterns as patterns

# "[^1]: text", with the indented lines that continue it.
_FOOTNOTE = re.compile(r"^ {0,3}\[(\^[^\[\]\n]{1,200})\]:.*+(?:\n[ \t]++\S.*+)*+", re.MULTILINE)


class Definition(NamedTuple):
    """A definition with the offsets of its lines."""

    label: str
    start: int
    end: int


class References:
    """Holds the definitions of one note, and knows where each is used."""

    def __init__(self, note: OpenNote) -> None:
        self._note = note
        self._prose = note.lines.without_code().replace("\r", " ")
        matches = [*patterns.DEFINITION.finditer(self._prose), *_FOOTNOTE.finditer(self._prose)]
        self.definitions = [
            Definition(match[1].casefold(), match.start(), min(match.end() + 1, len(note.text)))
            for match in sorted(matches, key=re.Match.start)
        ]

    def needed_by(self, start: int, end: int) -> list[Definition]:
        """Return the definitions that a span uses and does not hold."""
        inside, outside = self._split(start, end)
        return _first_of_each(outside, _labels(self._prose[start:end]) - {found.label for found in inside})

    def needed_from(self, start: int, end: int) -> list[Definition]:
        """Return the definitions in a span that the rest of the note uses and does not hold."""
        inside, outside = self._split(start, end)
        used = _labels(self._prose[:start] + self._prose[end:])
        return _first_of_each(inside, used - {found.label for found in outside})

    def text_of(self, definition: Definition) -> str:
        return self._note.text[definition.start : definition.end]

    def require_no_conflict(self, arriving: "References") -> None:
        """Raise if arriving text defines a label that this note defines in another way."""
        own = {found.label: self.text_of(found).split() for found in self.definitions}
        for found in arriving.definitions:
            words = arriving.text_of(found).split()
            if own.get(found.label, words) != words:
                raise MemorydError(
                    f"{self._note.path} defines [{found.label}] in another way, so a link would change its "
                    "target. Rename one of the two, or name another file with --to."
                )

    def _split(self, start: int, end: int) -> tuple[list[Definition], list[Definition]]:
        inside = [found for found in self.definitions if start <= found.start < end]
        outside = [found for found in self.definitions if not start <= found.start < end]
        return inside, outside


def with_definitions(text: str, definitions: list[str], newline: str) -> str:
    """Return whole lines of text, followed by a blank line and the definitions if there are any."""
    if not definitions:
        return text
    lines = [definition.rstrip("\r\n") + newline for definition in definitions]
    return text + newline + "".join(lines)


def _labels(prose: str) -> set[str]:
    return {label.casefold() for label in patterns.REFERENCE_LABEL.findall(prose)}


def _first_of_each(definitions: list[Definition], labels: set[str]) -> list[Definition]:
    first: dict[str, Definition] = {}
    for found in definitions:
        if found.label in labels:
            first.setdefault(found.label, found)
    return list(first.values())
