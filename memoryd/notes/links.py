"""What a note links to, as written. Resolving needs the other notes, and is done elsewhere."""

import html
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from memoryd.notes.outline import Outline

# Traceability, by a field's name in small letters alone: frontmatter and dotdotgod spell them differently.
_FIELDS = {
    "implementedby": "implemented_by",
    "verifiedby": "verified_by",
    "supersedes": "supersedes",
    "supersededby": "superseded_by",
    "related": "related",
    "relateddocs": "related",
    "designdecisions": "related",
}
DECLARED = frozenset(_FIELDS.values())
# The order is part of the index's format. What makes a note stale comes first, to be found at a glance.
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
)
_LETTERS = {kind: chr(ord("a") + n) for n, kind in enumerate(KINDS)}
_KINDS = {letter: kind for kind, letter in _LETTERS.items()}

_WIKILINK = r"\[(?<!\\\[)\[(?P<wiki>[^\[\]\n]{1,400}+)\]\](?!\()"
# One pass, in which a comment or a code span swallows what is in it. A comment that opens in mid-line must
# close in its paragraph. Each branch starts with a literal, which lets the engine skip through prose.
_INLINE = re.compile(
    r"<!--(?:(?<![^\n]<!--)(?s:.*?)(?:-->|\Z)|(?<!\S <!--)(?:(?!<!--)(?s:.))*?-->"
    r"|(?:(?!<!--|\n\n)(?s:.))*?-->)"
    r"|`(?<![\\`]`)(?P<ticks>`{0,3}+)(?P<code>[^`\n][^\n]{0,1000}?)(?<!`)`(?P=ticks)(?!`)"
    rf"|{_WIKILINK}"
    r"|\](?<!\\\])\([ \t]{0,8}+(?:<(?P<angled>[^<>\n]{1,500}+)>"
    r"|(?P<bare>(?:[^\s()\\]++|\\.|\([^\s()]{0,200}+\)){1,100}+))"
    r"""(?:\s{1,8}+(?:"[^"\n]{0,300}+"|'[^'\n]{0,300}+'))?[ \t]{0,8}+\)"""
    r"""|<(?:a|img)\s(?:[^<>]{0,300}?\s)?(?:href|src)=["'](?P<html>[^"'<>\n]{1,500}+)["']"""
)
_DEFINITION = re.compile(
    r"""^ {0,3}\[([^\^\[\]\n][^\[\]\n]{0,200})\]:[ \t]*+(?:<([^<>\n]+)>|(\S++))(?:[ \t]++["'(].*)?[ \t]*$""",
    re.M,
)
_LABEL = re.compile(r"\[([^\[\]\n]{1,200}+)\](?![:(])")
_ID_NUMBER = re.compile(r"-(?<=[A-Z]{2}-)\d{1,5}+(?![A-Za-z]|[.-]\d)")
_ID_PREFIX = re.compile(r"(?<![A-Za-z0-9/])[A-Z]{2,12}(?:-[A-Z]{2,12}){0,3}$")
_ELSEWHERE = re.compile(
    r"[A-Za-z][\w+.-]{0,30}:(?!\d+(?:-\d+)?$)|//|~/|www\.|[a-z0-9][a-z0-9.-]*\.(?:com|net|io|dev|cn)(?:/|$)"
)
_UNDECIDED = re.compile(
    r"draft|proposed|rejected|withdrawn|草[稿案]|提[议案]|待定|已?(?:拒绝|否决|撤回)", re.I
)
_PLACE_IN_FILE = re.compile(r"(?::\d+(?:[-:]\d+)?|::[\w:.\[\]-]{1,200}+|\?[^/]{0,500}+)$")
_PATH = re.compile(
    r"[\w./@+()\[\]-]*(?:\w\.[a-z][a-z0-9]{0,5}|\w/|(?:Make|Docker)file)|\w[\w./ -]*\.(?:md|markdown)"
)
_FIELD = re.compile(r"^([^\s:#-][^:\n]{0,40}):.*(?:\n(?:[ \t-].*)?)*", re.MULTILINE)
_DOTDOTGOD = re.compile(r"[ \t]*(?:`{3,}|~{3,})json[ \t]+dotdotgod[ \t]*\n")
_BRACKET = re.compile(r"\\.|[\[\]]")  # or an escaped character, to pass over it
_MAX_TARGET_CHARS = 500
_MAX_LABEL_CHARS = 1000
_MAX_LABEL_DEPTH = 4  # of brackets within brackets


class Link(NamedTuple):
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


def inline_links(text: str) -> list[InlineLink]:
    """The links in `text`, outside code spans and comments. An image in a label is part of that label."""
    if "](" not in text and "[[" not in text:
        return []
    openings = _opening_brackets(text)
    found: list[InlineLink] = []
    for match in _INLINE.finditer(text):
        group = match.lastgroup
        if group == "wiki":
            label = match["wiki"].partition("|")[2]
            found.append(InlineLink("wiki", label, _wikilink("link", match["wiki"]), *match.span()))
        elif group in ("angled", "bare") and match.start() in openings:
            start = openings[match.start()]
            while found and found[-1].end > start:
                found.pop()
            label, link = text[start + 1 : match.start()], _destination("link", match[group])
            if text[start - 1 : start] == "!":
                found.append(InlineLink("image", label, link, start - 1, match.end()))
            else:
                found.append(InlineLink("link", label, link, start, match.end()))
    return found


def replace_links(text: str, replacement: Callable[[InlineLink], str | None]) -> str:
    """Put `replacement(link)` in the place of each link. Where that is None, the link stays."""
    pieces, place = [], 0
    for link in inline_links(text):
        if (new := replacement(link)) is not None:
            pieces += [text[place : link.start], new]
            place = link.end
    return "".join(pieces) + text[place:]


def links_to_labels(text: str, keep_alt_text: bool = True) -> str:
    """Reduce each Markdown link to its label. A wikilink stays, since it is readable as it is."""

    def label(link: InlineLink) -> str | None:
        if link.form == "wiki":
            return None
        if link.form == "image" and not keep_alt_text:
            return ""
        return links_to_labels(link.label, keep_alt_text)

    return replace_links(text, label)


def _opening_brackets(text: str) -> dict[int, int]:
    """For the offset of each `]` that could end a label, the offset of its `[`."""
    openings = {}
    unclosed: deque[int] = deque(maxlen=_MAX_LABEL_DEPTH)
    for match in _BRACKET.finditer(text):
        if match[0] == "[":
            unclosed.append(match.start())
        elif match[0] == "]" and unclosed:
            start = unclosed.pop()
            if match.start() - start <= _MAX_LABEL_CHARS:
                openings[match.start()] = start
    return openings


def read_links(text: str, outline: Outline) -> str:
    """The distinct links as one string, a line each: as objects they took ten times the memory."""
    lines = {
        (_LETTERS[link.kind].upper() if link.wiki else _LETTERS[link.kind]) + link.target
        for link in find_links(text, outline)
        if link.target or link.kind == "superseded_by"
    }
    return "\n".join(sorted(lines, key=lambda line: (line[0].lower(), line)))


def unpack_links(packed: str) -> list[Link]:
    return [Link(_KINDS[line[0].lower()], line[1:], line[0] < "a") for line in packed.split("\n") if line]


def first_kind(packed: str) -> str | None:
    """The earliest of KINDS that the note has."""
    return _KINDS.get(packed[:1].lower())


def find_links(text: str, outline: Outline) -> Iterator[Link]:
    """Each link to something that may be in the workspace, with its line."""
    place = outline.frontmatter.end
    if place:
        yield from _of_frontmatter(text[:place], outline)
    pieces = ["\n" * text.count("\n", 0, place)]
    line, counted = 1, 0
    for node in outline.nodes:
        if node.kind == "code" and node.start >= place:
            pieces += [text[place : node.start], "\n" * text.count("\n", node.start, node.end)]
            place = node.end
            if fence := _DOTDOTGOD.match(text, node.start):
                line, counted = line + text.count("\n", counted, fence.end()), fence.end()
                yield from _of_dotdotgod(text[counted : node.end], line)
    prose = "".join(pieces) + text[place:]
    for found in (_inline(prose), _by_reference(prose), _ids(prose)):
        line, place = 1, 0
        for offset, link in found:
            if link:
                line += prose.count("\n", place, offset)
                place = offset
                yield Link(*link[:4], line)


def _inline(prose: str) -> Iterator[tuple[int, Link | None]]:
    for match in _INLINE.finditer(prose):
        form, start = match.lastgroup, match.start()
        if form == "code":
            code = match["code"]
            if len(code) < 200 and ("." in code or "/" in code or code.endswith("file")):
                path = _PLACE_IN_FILE.sub("", code.strip().partition("#")[0])
                yield start, Link("path", path) if _PATH.fullmatch(path) else None
        elif form == "wiki":
            yield start, _wikilink("embed" if prose[start - 1 : start] == "!" else "link", match["wiki"])
        elif form and (form == "html" or prose.rfind("[", max(start - _MAX_LABEL_CHARS, 0), start) >= 0):
            yield start, _destination("link", match[form])


def _by_reference(prose: str) -> Iterator[tuple[int, Link | None]]:
    """Each definition that is used, on its own line, since that is where a broken one is mended."""
    if "]:" in prose and (definitions := list(_DEFINITION.finditer(prose))):
        used = {label.casefold() for label in _LABEL.findall(prose)}
        for match in definitions:
            if match[1].casefold() in used:
                yield match.start(), _destination("link", match[2] or match[3])


def _ids(prose: str) -> Iterator[tuple[int, Link | None]]:
    for number in _ID_NUMBER.finditer(prose):
        if prefix := _ID_PREFIX.search(prose, max(number.start() - 52, 0), number.start()):
            yield prefix.start(), Link("id", prefix[0] + number[0])


def _wikilink(kind: str, inside: str) -> Link:
    target, _, heading = inside.partition("|")[0].removesuffix("\\").partition("#")  # `\|` in a table
    return Link(kind, target.strip(), True, heading.strip())


def _destination(kind: str, written: str) -> Link | None:
    if _ELSEWHERE.match(written) or len(written) > _MAX_TARGET_CHARS:
        return None
    if "\\" in written:
        written = re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", written)
    if "&" in written:
        written = re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), written)
    target, _, heading = written.partition("#")
    target = unquote(_PLACE_IN_FILE.sub("", target) if ":" in target or "?" in target else target)
    return Link(kind, target, False, unquote(heading)) if "\n" not in target and "\0" not in target else None


def _declared(kind: str, value: str, source: str, first_line: int) -> Iterator[Link]:
    """A value of a traceability field, which stands in `source`."""
    linked = re.fullmatch(r"\[[^\[\]]*\]\(<?([^<>]+?)>?\)", value.strip())
    written = linked[1] if linked else _PLACE_IN_FILE.sub("", value.strip().strip("`"))
    if (link := _destination(kind, written)) and link.target:
        yield link._replace(line=first_line + source.count("\n", 0, max(source.find(written), 0)))


def _of_frontmatter(source: str, outline: Outline) -> Iterator[Link]:
    undecided = any(map(_UNDECIDED.match, outline.frontmatter.every("status", "状态")))
    for field in _FIELD.finditer(source):
        name, line = field[1].strip("\"' ").lower(), source.count("\n", 0, field.start()) + 1
        kind = _FIELDS.get(re.sub(r"[ _-]", "", name))
        if kind == "supersedes" and undecided:  # a proposal has replaced nothing yet
            kind = "related"
        # From the source, since YAML takes an unquoted wikilink for a list in a list.
        for match in re.finditer(_WIKILINK, field[0]):
            link = _wikilink(kind or "link", match["wiki"])
            yield link._replace(line=line + field[0].count("\n", 0, match.start()))
        for value in outline.frontmatter.every(name):
            if kind and "[[" not in value and f"[[{value}" not in field[0]:
                for piece in [value] if "](" in value else re.split("[,，、]", value):
                    yield from _declared(kind, piece, field[0], line)
            elif name in ("status", "状态") and re.match(r"superseded|已被?(?:取代|替代)", value, re.I):
                yield Link("superseded_by", "", line=line)


def _of_dotdotgod(source: str, first_line: int) -> Iterator[Link]:
    try:
        block, _ = json.JSONDecoder().raw_decode(source.lstrip())
    except (ValueError, RecursionError):
        return
    contracts = block.get("contracts") if isinstance(block, dict) else None
    for part in [block, *(contracts if isinstance(contracts, list) else ())]:
        for name, values in part.items() if isinstance(part, dict) else ():
            if (kind := _FIELDS.get(name.lower())) and isinstance(values, list):
                for value in values[:1000]:
                    if isinstance(value, str) and value.isprintable():
                        yield from _declared(kind, value, source, first_line)
