"""Turn what is to be remembered into the text that a note will hold. No file is touched here."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypedDict

from memoryd.api.writing import RememberRequest
from memoryd.notes.formats.conflicts import escape_conflict_markers
from memoryd.notes.formats.log_fields import format_field
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import REMEMBERED_HEADINGS, format_tag, without_tags
from memoryd.redaction.secrets import mask_secrets

_TITLE_CHARS = 40


class _Lesson(TypedDict):
    """One line of a lessons file. Fields with no value are not stored."""

    date: str
    title: str
    lesson: str
    outcome: str | None
    cause: str | None
    fix: str | None
    files: list[str]
    rule: str | None
    next: str | None


@dataclass(frozen=True)
class CoreItem:
    """A list item for the core file, before its expiry is chosen."""

    priority: int
    text: str
    children: str  # its labelled fields, as nested list items

    def markdown(self, expires: date | None) -> str:
        return bullet(f"{format_tag(self.priority, expires)} {self.text.strip()}") + self.children


class Wording:
    """Words one request for each of the places that it can go to."""

    def __init__(self, request: RememberRequest, writes_chinese: Callable[[str], bool]) -> None:
        """`writes_chinese` gets the new text and picks the language. It is called only if that matters."""
        self._request = request
        self._writes_chinese = writes_chinese
        self._title = single_line(request.title or "")
        self._fields = _given_fields(request)

    def all_input(self) -> str:
        """Return every text that the request holds, each on lines of its own."""
        return "\n".join([self._request.title or "", self._request.text, *self._fields.values()])

    def log_title(self) -> str:
        """Return the title for the log's heading. Text with labelled fields always gets one."""
        if self._fields and not self._title:
            return _title_from(self._request.text)
        return self._title

    def log_body(self) -> str:
        return bullet(self._request.text) + self._field_lines()

    def core_item(self, priority: int) -> CoreItem:
        text = self._request.text
        if self._title:
            text = f"{self._title}: {text}"
        children = "".join(f"  {line}\n" for line in self._field_lines().splitlines())
        return CoreItem(priority, text, children)

    def core_heading(self) -> str:
        """Return the heading for items that fit under no other heading of the core file."""
        english, chinese = REMEMBERED_HEADINGS
        if self._is_chinese():
            return f"## {chinese}"
        return f"## {english}"

    def lesson_line(self, day: date) -> str:
        """Return the lesson as one line of JSON."""
        request = self._request
        lesson = _Lesson(
            date=day.isoformat(),
            title=self._title,
            lesson=request.text.strip(),
            outcome=request.outcome,
            cause=request.cause,
            fix=request.fix,
            files=list(request.files),
            rule=request.rule,
            next=request.next,
        )
        return json.dumps({name: value for name, value in lesson.items() if value}, ensure_ascii=False)

    def state_text(self) -> str:
        """Return the whole text of the new session state."""
        parts = [self._request.text.strip(), self._field_lines().strip()]
        if self._title:
            parts.insert(0, f"# {self._title}")
        return escape_conflict_markers("\n\n".join(part for part in parts if part) + "\n")

    def old_state_title(self) -> str:
        """Return the title under which the log quotes a session state that was replaced."""
        if self._is_chinese():
            return "此前的会话状态"
        return "Earlier session state"

    def _is_chinese(self) -> bool:
        return self._writes_chinese(f"{self._title} {self._request.text}")

    def _field_lines(self) -> str:
        """Return a list item such as `- Cause: ...` for each field that was given."""
        if not self._fields:
            return ""
        chinese = self._is_chinese()
        return "".join(bullet(format_field(name, value, chinese)) for name, value in self._fields.items())


def single_line(text: str) -> str:
    """Replace each run of white space, line breaks included, with one space."""
    return " ".join(text.split())


def bullet(text: str) -> str:
    """Return the text as one list item, however many lines it has."""
    first, *rest = text.strip().splitlines()
    item = f"- {first}\n"
    for line in rest:
        item += f"  {line}".rstrip() + "\n"
    # Close an open code fence. Otherwise the next item would be put before the fence, inside this item.
    fence_start = read_outline(item).unclosed_fence
    if fence_start is not None and (fence := re.match(r" *(?:`+|~+)", item[fence_start:])):
        item += f"{fence[0]}\n"
    return item


def _given_fields(request: RememberRequest) -> dict[str, str]:
    """Return the labelled fields that were given, in the order in which they are written."""
    fields = {
        "outcome": request.outcome,
        "cause": request.cause,
        "fix": request.fix,
        "files": ", ".join(f"`{single_line(file)}`" for file in request.files),
        "rule": request.rule,
        "next": request.next,
    }
    return {name: value for name, value in fields.items() if value}


def _title_from(text: str) -> str:
    """Make a title of the text's first words. Tags go, because a heading's tag applies to its section."""
    line = single_line(mask_secrets(without_tags(text)))
    if len(line) <= _TITLE_CHARS:
        return line
    return re.sub(r" [!-~]*$", "", line[: _TITLE_CHARS + 1])  # drop a word that was cut in two
