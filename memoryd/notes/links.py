"""Find a note's links as they are written. Resolving them needs the other notes, and is done elsewhere."""

import html
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from memoryd.notes import link_patterns as patterns
from memoryd.notes.lines import Lines
from memoryd.notes.mentions import mentioned_paths
from memoryd.notes.outline import Outline

# The kind of link that each traceability field declares. Frontmatter and dotdotgod spell the names
# differently, so only their letters are compared, in lower case.
_KIND_OF_FIELD = {
    "implementedby": "implemented_by",
    "verifiedby": "verified_by",
    "supersedes": "supersedes",
    "supersededby": "superseded_by",
    "related": "related",
    "relateddocs": "related",
    "designdecisions": "related",
}
DECLARED_KINDS = frozenset(_KIND_OF_FIELD.values())
# The order is part of the index's format. The kinds that make a note stale come first, for `first_kind`.
KINDS = (
    "supersedes",
    "superseded_by",
    "implemented_by",
    "verified_by",
    "related",
    "link",
    "embed",
    "path",
    "id",
    "mention",
)
_LETTER_OF_KIND = {kind: chr(ord("a") + n) for n, kind in enumerate(KINDS)}
_KIND_OF_LETTER = {letter: kind for kind, letter in _LETTER_OF_KIND.items()}

_STATUS_FIELDS = ("status", "状态")
_MAX_TARGET_CHARS = 500
_MAX_LABEL_CHARS = 1000
_MAX_LABEL_DEPTH = 4  # of brackets within brackets
_MAX_CODE_PATH_CHARS = 200
_MAX_ID_PREFIX_CHARS = 52
_MAX_DECLARED_VALUES = 1000


class Link(NamedTuple):
    """A reference to something that may be in the workspace."""

    kind: str  # one of KINDS
    target: str  # decoded; empty for the note itself
    wiki: bool = False
    heading: str = ""
    line: int = 0


class InlineLink(NamedTuple):
    """A link as it stands in a piece of text."""

    form: Literal["link", "image", "wiki"]
    label: str  # empty for a wikilink that has none
    link: Link | None  # None if it leads out of the workspace, as a URL does
    start: int
    end: int


class WrittenLink(NamedTuple):
    """A link, and where its destination (`path#heading`) stands in the note."""

    link: Link
    start: int
    end: int


def inline_links(text: str) -> list[InlineLink]:
    """Return the links outside code spans and comments. An image in a label is part of that label."""
    if "](" not in text and "[[" not in text:
        return []
    openings = _opening_brackets(text)
    found: list[InlineLink] = []
    for match in patterns.INLINE.finditer(text):
        form = match.lastgroup
        if form == "wiki":
            label = match["wiki"].partition("|")[2]
            found.append(InlineLink("wiki", label, _wikilink("link", match["wiki"]), *match.span()))
        elif form in ("angled", "bare") and match.start() in openings:
            start = openings[match.start()]
            while found and found[-1].end > start:  # drop the links inside this one's label
                found.pop()
            label = text[start + 1 : match.start()]
            link = _link_to("link", match[form])
            if text[start - 1 : start] == "!":
                found.append(InlineLink("image", label, link, start - 1, match.end()))
            else:
                found.append(InlineLink("link", label, link, start, match.end()))
    return found


def replace_links(text: str, replacement: Callable[[InlineLink], str | None]) -> str:
    """Put `replacement(link)` in the place of each link. Where that is None, the link stays."""
    pieces = []
    copied_to = 0
    for link in inline_links(text):
        new_text = replacement(link)
        if new_text is not None:
            pieces += [text[copied_to : link.start], new_text]
            copied_to = link.end
    return "".join(pieces) + text[copied_to:]


def links_to_labels(text: str, keep_alt_text: bool = True) -> str:
    """Reduce each Markdown link to its label. A wikilink stays, since it is readable as it is."""

    def label(link: InlineLink) -> str | None:
        if link.form == "wiki":
            return None
        if link.form == "image" and not keep_alt_text:
            return ""
        return links_to_labels(link.label, keep_alt_text)

    return replace_links(text, label)


def written_links(text: str, outline: Outline) -> Iterator[WrittenLink]:
    """Yield each link into the workspace with the offsets of its destination, for a caller that rewrites it.

    A path in a code span counts only if it names a heading.
    """
    prose = Lines(text, outline).without_code().replace("\r", " ")
    for match in patterns.INLINE.finditer(prose):
        form = match.lastgroup
        if not form:
            continue
        start, end = match.span(form)
        link: Link | None = None
        if form == "wiki":
            link = _wikilink("link", match[form])
            end = start + len(match[form].partition("|")[0].removesuffix("\\"))
        elif form == "code":
            heading = match[form].partition("#")[2]
            if heading and (path := _path_in_code(match[form])):
                link = path._replace(heading=heading)
        elif form == "html" or prose.rfind("[", max(start - _MAX_LABEL_CHARS, 0), start) >= 0:
            link = _link_to("link", match[form])
        if link:
            yield WrittenLink(link, start, end)
    for definition in patterns.DEFINITION.finditer(prose):
        group = definition.lastindex or 0
        if link := _link_to("link", definition[group]):
            yield WrittenLink(link, *definition.span(group))


def _opening_brackets(text: str) -> dict[int, int]:
    """Map the offset of each `]` that could end a label to the offset of its `[`."""
    openings = {}
    unclosed: deque[int] = deque(maxlen=_MAX_LABEL_DEPTH)
    for match in patterns.BRACKET.finditer(text):
        if match[0] == "[":
            unclosed.append(match.start())
        elif match[0] == "]" and unclosed:
            start = unclosed.pop()
            if match.start() - start <= _MAX_LABEL_CHARS:
                openings[match.start()] = start
    return openings


def pack_links(text: str, outline: Outline) -> str:
    """Return a note's distinct links packed into one string. As objects they take ten times the memory.

    Each line is a letter for the kind of link, in upper case for a wikilink, and then the target.
    """
    lines = set()
    for link in find_links(text, outline, mentions=True):
        if link.target or link.kind == "superseded_by":
            letter = _LETTER_OF_KIND[link.kind]
            if link.wiki:
                letter = letter.upper()
            lines.add(letter + link.target)
    return "\n".join(sorted(lines, key=lambda line: (line[0].lower(), line)))


def unpack_links(packed: str) -> list[Link]:
    """Turn the string from `pack_links` back into links, without their headings and lines."""
    lines = filter(None, packed.split("\n"))
    return [Link(_KIND_OF_LETTER[line[0].lower()], line[1:], line[0].isupper()) for line in lines]


def first_kind(packed: str) -> str | None:
    """Return the earliest of KINDS among packed links, without unpacking them."""
    return _KIND_OF_LETTER.get(packed[:1].lower())


def find_links(text: str, outline: Outline, mentions: bool = False) -> Iterator[Link]:
    """Yield each link to something that may be in the workspace, with its line.

    With `mentions`, also yield what looks like a path in plain text. That has no line, and is often no path.
    """
    copied_to = outline.frontmatter.end
    if copied_to:
        yield from _frontmatter_links(text[:copied_to], outline)
    # The prose keeps only the line ends of the frontmatter and of code blocks, so lines keep their numbers.
    prose = ["\n" * text.count("\n", 0, copied_to)]
    line = 1
    counted_to = 0
    for node in outline.nodes:
        if node.kind == "code" and node.start >= copied_to:
            prose += [text[copied_to : node.start], "\n" * text.count("\n", node.start, node.end)]
            copied_to = node.end
            if fence := patterns.DOTDOTGOD_FENCE.match(text, node.start):
                line += text.count("\n", counted_to, fence.end())
                counted_to = fence.end()
                yield from _dotdotgod_links(text[fence.end() : node.end], line)
    prose.append(text[copied_to:])
    whole = "".join(prose)
    inline = list(patterns.INLINE.finditer(whole))
    yield from _prose_links(whole, inline)
    if mentions:
        yield from (Link("mention", path) for path in mentioned_paths(whole, inline))


def _prose_links(prose: str, inline: list[re.Match[str]]) -> Iterator[Link]:
    """Yield the links of text that has no code blocks, each with its line."""
    for found in (_links_in_sentences(prose, inline), _reference_links(prose), _id_links(prose)):
        line = 1
        counted_to = 0
        for offset, link in found:
            if link:
                line += prose.count("\n", counted_to, offset)
                counted_to = offset
                yield Link(link.kind, link.target, link.wiki, link.heading, line)


def _links_in_sentences(prose: str, inline: list[re.Match[str]]) -> Iterator[tuple[int, Link | None]]:
    """Yield the offset and link of each Markdown link, wikilink, HTML link and path in a code span."""
    for match in inline:
        form = match.lastgroup
        start = match.start()
        if form == "code":
            yield start, _path_in_code(match["code"])
        elif form == "wiki" and prose[start - 1 : start] == "!":
            yield start, _wikilink("embed", match["wiki"])
        elif form == "wiki":
            yield start, _wikilink("link", match["wiki"])
        elif form == "html":
            yield start, _link_to("link", match["html"])
        elif form:
            has_label = prose.rfind("[", max(start - _MAX_LABEL_CHARS, 0), start) >= 0
            if has_label:
                yield start, _link_to("link", match[form])


def _path_in_code(code: str) -> Link | None:
    may_be_path = "." in code or "/" in code or code.endswith("file")
    if may_be_path and len(code) < _MAX_CODE_PATH_CHARS:
        path = patterns.PLACE_IN_FILE.sub("", code.strip().partition("#")[0])
        if patterns.PATH.fullmatch(path):
            return Link("path", path)
    return None


def _reference_links(prose: str) -> Iterator[tuple[int, Link | None]]:
    """Yield each `[ref]: target` that is used. The offset is the definition's, where a fix would go."""
    if "]:" not in prose:
        return
    definitions = list(patterns.DEFINITION.finditer(prose))
    if not definitions:
        return
    used = {label.casefold() for label in patterns.REFERENCE_LABEL.findall(prose)}
    for definition in definitions:
        label, angled_target, bare_target = definition.groups()
        if label.casefold() in used:
            yield definition.start(), _link_to("link", angled_target or bare_target)


def _id_links(prose: str) -> Iterator[tuple[int, Link | None]]:
    """Yield the offset and link of each id, such as ADR-036."""
    for number in patterns.ID_NUMBER.finditer(prose):
        earliest = max(number.start() - _MAX_ID_PREFIX_CHARS, 0)
        if prefix := patterns.ID_PREFIX.search(prose, earliest, number.start()):
            yield prefix.start(), Link("id", prefix[0] + number[0])


def _wikilink(kind: str, inside: str) -> Link:
    """Make a link from the text between `[[` and `]]`."""
    address = inside.partition("|")[0].removesuffix("\\")  # a table writes `\|` before the label
    target, _, heading = address.partition("#")
    return Link(kind, target.strip(), wiki=True, heading=heading.strip())


def _link_to(kind: str, written: str) -> Link | None:
    """Decode a destination as it was written. Return None if it cannot be a path in the workspace."""
    if patterns.EXTERNAL.match(written) or len(written) > _MAX_TARGET_CHARS:
        return None
    if "\\" in written:
        written = patterns.ESCAPED_PUNCTUATION.sub(r"\1", written)
    if "&" in written:
        written = patterns.HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), written)
    target, _, heading = written.partition("#")
    if ":" in target or "?" in target:
        target = patterns.PLACE_IN_FILE.sub("", target)
    target = unquote(target)
    if "\n" in target or "\0" in target:
        return None
    return Link(kind, target, heading=unquote(heading))


def _declared_link(kind: str, value: str, source: str, first_line: int) -> Iterator[Link]:
    """Yield the link, if any, in one value of a traceability field. Its line is looked up in `source`."""
    value = value.strip()
    if markdown_link := patterns.WHOLE_LINK.fullmatch(value):
        written = markdown_link[1]
    else:
        written = patterns.PLACE_IN_FILE.sub("", value.strip("`"))
    link = _link_to(kind, written)
    if link and link.target:
        offset = max(source.find(written), 0)
        yield link._replace(line=first_line + source.count("\n", 0, offset))


def _frontmatter_links(source: str, outline: Outline) -> Iterator[Link]:
    """Yield the wikilinks of all fields, the values of traceability fields, and a "superseded" status."""
    statuses = outline.frontmatter.every(*_STATUS_FIELDS)
    not_accepted = any(map(patterns.NOT_ACCEPTED.match, statuses))
    for field in patterns.FRONTMATTER_FIELD.finditer(source):
        field_text = field[0]
        name = field[1].strip("\"' ").lower()
        line = source.count("\n", 0, field.start()) + 1
        kind = _KIND_OF_FIELD.get(re.sub(r"[ _-]", "", name))
        if kind == "supersedes" and not_accepted:  # a proposal has replaced nothing yet
            kind = "related"
        # Wikilinks are read from the source, since YAML takes an unquoted one for a list in a list.
        for match in re.finditer(patterns.WIKILINK, field_text):
            link = _wikilink(kind or "link", match["wiki"])
            yield link._replace(line=line + field_text.count("\n", 0, match.start()))
        for value in outline.frontmatter.every(name):
            if kind and "[[" not in value and f"[[{value}" not in field_text:
                for piece in _split_at_commas(value):
                    yield from _declared_link(kind, piece, field_text, line)
            elif name in _STATUS_FIELDS and patterns.SUPERSEDED.match(value):
                yield Link("superseded_by", "", line=line)


def _split_at_commas(value: str) -> list[str]:
    """Split a field's value into targets. A Markdown link stays whole, since its label may hold a comma."""
    if "](" in value:
        return [value]
    return re.split("[,，、]", value)


def _dotdotgod_links(source: str, first_line: int) -> Iterator[Link]:
    """Yield the links that a dotdotgod JSON block declares, at its top level and in its contracts."""
    try:
        block, _ = json.JSONDecoder().raw_decode(source.lstrip())
    except (ValueError, RecursionError):
        return
    if not isinstance(block, dict):
        return
    fields = list(block.items())
    contracts = block.get("contracts")
    if isinstance(contracts, list):
        for contract in contracts:
            if isinstance(contract, dict):
                fields += contract.items()
    for name, values in fields:
        kind = _KIND_OF_FIELD.get(name.lower())
        if not kind or not isinstance(values, list):
            continue
        for value in values[:_MAX_DECLARED_VALUES]:
            if isinstance(value, str) and value.isprintable():
                yield from _declared_link(kind, value, source, first_line)
