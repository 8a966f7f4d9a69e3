"""JSON Lines: one record a line, such as a lesson."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple


class Record(NamedTuple):
    line: int
    start: int
    end: int  # after the line end
    value: Any
    valid: bool

    def field(self, *names: str) -> str | None:
        fields = {k.lower(): v for k, v in self.value.items()} if isinstance(self.value, dict) else {}
        return next((str(fields[name]) for name in names if fields.get(name) not in (None, "")), None)


def is_jsonl(path: str) -> bool:
    return path.lower().endswith(".jsonl")


def read_records(text: str) -> Iterator[Record]:
    """Each line that isn't blank."""
    start = 0
    for number, line in enumerate(text.split("\n"), 1):
        end = min(start + len(line) + 1, len(text))
        if line.strip():
            try:
                yield Record(number, start, end, json.loads(line), True)
            except (ValueError, RecursionError):
                yield Record(number, start, end, None, False)
        start = end


def unescape(text: str) -> str:
    r"""JSON text as its writer meant it: Python's `json.dumps` writes 部署 as \u90e8\u7f72."""
    if "\\" not in text:
        return text
    try:
        # Inside one string, so that a piece of a record works as well as a whole one.
        spelled: str = json.loads('"' + text.replace('\\"', " ").replace('"', " ") + '"', strict=False)
    except ValueError:
        return text
    return spelled.encode(errors="replace").decode()
