"""Find the section that a `#heading` names."""

import re
from urllib.parse import unquote

from memoryd.notes.lines import Lines
from memoryd.notes.outline import Node, read_outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import name_key

_MAX_LISTED_HEADINGS = 12


def sections_named(text: str, heading: str) -> list[tuple[Node, int]]:
    """Return the sections with this heading, as typed or as a link's slug, and the offset where each ends.

    If there is none, raise a LookupError that lists the note's headings.
    """
    sections = list(read_outline(text).sections(len(text)))
    found = [(node, end) for node, end in sections if node.title == heading.strip()]
    key = name_key(unquote(heading))
    if key and not found:
        found = [(node, end) for node, end in sections if key in _keys(node.title)]
    if not found:
        titles = list(dict.fromkeys(node.title for node, _ in sections))
        raise LookupError(f"The note has no heading {heading!r}. {_list_headings(titles)}")
    return found


def _keys(title: str) -> tuple[str, str]:
    return name_key(title), name_key(without_tags(title))


def _list_headings(titles: list[str]) -> str:
    if not titles:
        return "It has no headings."
    listed = "; ".join(titles[:_MAX_LISTED_HEADINGS])
    if len(titles) > _MAX_LISTED_HEADINGS:
        return f"Its headings are: {listed}; …"
    return f"Its headings are: {listed}."


def find_section(text: str, heading: str) -> tuple[int, int]:
    """Return the first and the last line, counted from 1, of the first section with this heading."""
    node, end = sections_named(text, heading)[0]
    first = text.count("\n", 0, node.start) + 1
    return first, first + text[node.start : end].rstrip().count("\n")


def section_address(path: str, lines: Lines, heading: Node) -> str:
    """Address a section by its heading if that is unambiguous, and otherwise by its line."""
    title = without_tags(heading.title).strip()
    key = name_key(title)
    namesakes = [node for node in lines.outline.nodes if node.opens_section and key in _keys(node.title)]
    # `locate` would take the end of "Standup 9:30" for a line number.
    looks_like_lines = re.search(r":\d+(?:-\d+)?$|^L\d", title)
    if key and len(namesakes) == 1 and not looks_like_lines and {"#", "%", "/"}.isdisjoint(title):
        return f"{path}#{title}"
    return f"{path}:{lines.number_at(heading.start) + 1}"
