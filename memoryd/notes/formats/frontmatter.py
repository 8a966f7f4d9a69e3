"""Read the YAML block at the top of a note as flat strings."""

import json
import re
from dataclasses import dataclass, field

import yaml

# The lines between "---" and the next "---" or "...".
_BLOCK = re.compile(r"\s*---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
# A line such as "title: Deploy steps".
_FIELD = re.compile(r"^([^\W\d][\w -]{0,40})[:：](.*)$", re.MULTILINE)
# The first field, after any blank lines and "# comments". Its key is a few words, or one word of any kind
# such as "dc.title", or it opens a JSON object.
_FIRST_FIELD = re.compile(
    r"(?:[ \t]*+(?:#.*+)?\r?\n)*+"
    r"(?:[\"']?[\w -]{1,40}[\"']?[:：]|[^\s*>`\[]\S{0,100}:\s|\s*+\{\s*+\"[^\"\n]{1,100}+\"\s*+:)"
)
_LIST_FIELDS = frozenset({"aliases", "alias", "tags", "tag", "keywords"})  # people write these as "a, b"
_LIST_SEPARATOR = re.compile("[,，、]")
_NULLS = frozenset({"~", "null", "Null", "NULL"})
_MAX_CHARS = 32_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Frontmatter:
    """Holds the top-level fields by lower-case name, and the offset where the note's body starts."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    end: int = 0

    def first(self, *names: str) -> str | None:
        """Return the first value that any of these fields has, or None."""
        return next(iter(self.every(*names)), None)

    def every(self, *names: str) -> list[str]:
        """Return all the values of these fields, in the order of `names`."""
        return [value for name in names for value in self.fields.get(name, ())]


def read_frontmatter(text: str) -> Frontmatter:
    """Read a note's frontmatter. The result is empty if the note has none."""
    block = _BLOCK.match(text, 0, _MAX_CHARS)
    if not block:
        return Frontmatter()
    try:
        fields = _from_yaml(_as_yaml(block[1]))
    except (yaml.YAMLError, UnicodeError):
        fields = {}
    has_plain_key = any(_FIELD.match(f"{key}:") for key in fields)
    if not has_plain_key and not _FIRST_FIELD.match(block[1]):
        return Frontmatter()  # a block without fields is prose between two horizontal rules
    return Frontmatter(fields or _line_by_line(block[1]), block.end())


def _as_yaml(source: str) -> str:
    """Write JSON again without its escapes. YAML refuses the pair of escapes that JSON has for an emoji."""
    try:
        return json.dumps(json.loads(source), ensure_ascii=False)
    except (ValueError, RecursionError):
        return source


def _from_yaml(source: str) -> dict[str, list[str]]:
    """Read the top-level fields whose value is a string or a list of strings.

    Only the parser's events are read. No object is built and no alias is expanded, so a small document
    cannot take a large amount of memory.
    """
    fields: dict[str, list[str]] = {}
    open_collections: list[type] = []
    key: str | None = None
    for event in yaml.parse(source, Loader=_LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append(type(event))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            open_collections.pop()
        elif isinstance(event, yaml.ScalarEvent) and open_collections[:1] == [yaml.MappingStartEvent]:
            if key is None:
                key = event.value.lower()
                continue
            is_flat = open_collections[1:] in ([], [yaml.SequenceStartEvent])
            if is_flat and (values := _values(key, event.value, is_quoted=bool(event.style))):
                fields.setdefault(key, []).extend(values)
        if len(open_collections) == 1:
            key = None
    return fields


def _values(key: str, scalar: str, is_quoted: bool) -> list[str]:
    """Return the values that one scalar stands for. In quotes, it stands for just itself."""
    values = [scalar]
    if not is_quoted:
        if scalar in _NULLS:
            return []
        if key in _LIST_FIELDS:
            values = [value.strip() for value in _LIST_SEPARATOR.split(scalar)]
    return [value for value in values if value]


def _line_by_line(source: str) -> dict[str, list[str]]:
    """Read the fields of invalid YAML, one a line. `title: a: b` is a common mistake."""
    fields = {}
    for name, rest in _FIELD.findall(source):
        key = name.strip().lower()
        written = rest.strip()
        scalars = [written]
        if written.startswith("["):
            scalars = [scalar.strip() for scalar in written.strip("[]").split(",")]
        fields[key] = [
            value
            for scalar in scalars
            for value in _values(key, scalar.strip("\"' "), is_quoted=scalar.startswith(("'", '"')))
        ]
    return fields
