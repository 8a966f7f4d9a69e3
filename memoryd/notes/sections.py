"""Find the section that a `#heading` names."""

from urllib.parse import unquote

from memoryd.notes.outline import Node, read_outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import name_key


def sections_named(text: str, heading: str) -> list[tuple[Node, int]]:
    """The sections with this heading, as typed or as a link's slug, and where each ends.

    LookupError, with the headings that the note has, if there is none.
    """
    sections = list(read_outline(text).sections(len(text)))
    key = name_key(unquote(heading))
    found = [s for s in sections if s[0].title == heading.strip()] or [
        s for s in sections if key and key in (name_key(s[0].title), name_key(without_tags(s[0].title)))
    ]
    if not found:
        titles = list(dict.fromkeys(node.title for node, _ in sections))
        known = "Its headings are: " + "; ".join(titles[:12]) + ("; …" if titles[12:] else ".")
        raise LookupError(
            f"The note has no heading {heading!r}. {known if titles else 'It has no headings.'}"
        )
    return found


def find_section(text: str, heading: str) -> tuple[int, int]:
    """The first and last line of the first section with this heading."""
    node, end = sections_named(text, heading)[0]
    first = text.count("\n", 0, node.start) + 1
    return first, first + text[node.start : end].rstrip().count("\n")
