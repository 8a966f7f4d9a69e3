"""The YAML block at the top of a note, read as flat strings."""

import re
from dataclasses import dataclass, field

import yaml

_BLOCK = re.compile(r"\s*---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([^\W\d][\w -]{0,40})[:：](.*)$", re.MULTILINE)
_FIRST_FIELD = re.compile(r"(?:[ \t]*+(?:#.*+)?\r?\n)*+[\"']?[\w -]{1,40}[\"']?[:：]")
_MAX_CHARS = 32_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Frontmatter:
    """Top-level fields by lower-case name, each a list of strings, and the offset where the body starts."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    end: int = 0

    def first(self, *names: str) -> str | None:
        return next(iter(self.every(*names)), None)

    def every(self, *names: str) -> list[str]:
        return [value for name in names for value in self.fields.get(name, ())]


def read_frontmatter(text: str) -> Frontmatter:
    block = _BLOCK.match(text, 0, _MAX_CHARS)
    if not block or not _FIRST_FIELD.match(block[1]):
        return Frontmatter()  # two rules with prose between them
    try:
        fields = _from_yaml(block[1])
    except (yaml.YAMLError, UnicodeError):
        fields = {}
    return Frontmatter(fields or _line_by_line(block[1]), block.end())


def _from_yaml(source: str) -> dict[str, list[str]]:
    # Events only: nothing is constructed and no alias is expanded, so no document can blow up.
    fields: dict[str, list[str]] = {}
    inside: list[type] = []
    key: str | None = None
    for event in yaml.parse(source, Loader=_LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            inside.append(type(event))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            inside.pop()
        elif isinstance(event, yaml.ScalarEvent) and inside[:1] == [yaml.MappingStartEvent]:
            if key is None:
                key = event.value.lower()
                continue
            if event.value and inside[1:] in ([], [yaml.SequenceStartEvent]):
                fields.setdefault(key, []).append(event.value)
        if len(inside) == 1:
            key = None
    return fields


def _line_by_line(source: str) -> dict[str, list[str]]:
    """What broken YAML still says: `title: a: b` is a common slip."""
    fields = {}
    for name, rest in _FIELD.findall(source):
        value = rest.strip()
        values = value.strip("[]").split(",") if value.startswith("[") else [value]
        fields[name.strip().lower()] = [v for v in (v.strip("\"' ") for v in values) if v]
    return fields
