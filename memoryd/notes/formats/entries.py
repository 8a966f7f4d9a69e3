"""Read and write a file of entries, in which a line that holds only `§` separates one entry from the next.

Hermes keeps its memory in this format. It refuses to write to a file with an empty entry, or with a blank
line beside a separator.
"""

import re
from collections.abc import Iterator

import yaml

SEPARATOR = "§"
_SEPARATOR_LINE = re.compile(r"^§\r?(?:\n|\Z)", re.MULTILINE)
# With blank lines around it, the sign is an ornament in ordinary Markdown.
_BETWEEN_ENTRIES = re.compile(r"\n(?:(?<=\S\n)|(?<=\S\r\n))(§)\r?\n(?=\S)")


def is_separator(line: str) -> bool:
    return line.rstrip("\r\n") == SEPARATOR


def separators_between_text(text: str) -> list[int]:
    """Return the offset of each separator that has text right above it and right below it."""
    if SEPARATOR not in text:
        return []
    return [match.start(1) for match in _BETWEEN_ENTRIES.finditer(text)]


def entry_spans(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the span of each entry and of each separator from `start` on, as whole lines."""
    for separator in _SEPARATOR_LINE.finditer(text, start):
        yield from _without_blank_lines(text, start, separator.start())
        yield separator.span()
        start = separator.end()
    yield from _without_blank_lines(text, start, len(text))


def _without_blank_lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span without the blank lines at its ends, unless it has no other lines."""
    entry = text[start:end]
    if not entry.strip():
        return
    first = entry.rfind("\n", 0, len(entry) - len(entry.lstrip())) + 1
    last = entry.find("\n", len(entry.rstrip())) + 1 or len(entry)
    yield start + first, start + last


def tidied(text: str, newline: str = "\n") -> str:
    """Return the entries with one separator between each two, and no white space around any of them."""
    entries = (entry.strip() for entry in _SEPARATOR_LINE.split(text))
    return f"{newline}{SEPARATOR}{newline}".join(filter(None, entries))


def read_limit(hermes_config: bytes, key: str) -> int | None:
    """Return a size limit from the `memory` table of Hermes's config.yaml, or None if it sets none."""
    try:
        return int(yaml.safe_load(hermes_config)["memory"][key])
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return None


def as_one_entry(text: str) -> str:
    """Escape each line of a text that would be read as a separator."""
    return _SEPARATOR_LINE.sub(r"\\\g<0>", text)
