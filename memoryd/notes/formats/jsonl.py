"""Read JSON Lines files, which hold one record a line, such as a lesson."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple


class Record(NamedTuple):
    """One line of a JSON Lines file. If it is not `valid` JSON, its value is None."""

    line: int
    start: int
    end: int  # after the line end
    value: Any
    valid: bool

    def field(self, *names: str) -> str | None:
        """Return the first of these fields that is not empty, whatever the case of the record's keys."""
        if not isinstance(self.value, dict):
            return None
        fields = {key.lower(): value for key, value in self.value.items()}
        for name in names:
            if fields.get(name) not in (None, ""):
                return str(fields[name])
        return None


def is_jsonl(path: str) -> bool:
    return path.lower().endswith(".jsonl")


def read_records(text: str) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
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
    r"""Decode the escapes in JSON text. Python's `json.dumps`, for one, writes 部署 as \u90e8\u7f72."""
    if "\\" not in text:
        return text
    # The text is read as one JSON string, so that a piece of a record works as well as a whole one.
    without_quotes = text.replace('\\"', " ").replace('"', " ")
    try:
        decoded: str = json.loads(f'"{without_quotes}"', strict=False)
    except ValueError:
        return text
    return decoded.encode(errors="replace").decode()
