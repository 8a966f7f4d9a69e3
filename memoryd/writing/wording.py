"""Turn what is to be remembered into the text that a note will hold. No file is touched here."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypedDict

from memoryd.api.writing import RememberRequest
from memoryd.notes.formats.conflicts import escape_conflict_markers
from memoryd.notes.formats.entries import as_one_entry
from memoryd.notes.formats.log_fields import format_field
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import REMEMBERED_HEADINGS, format_tag, without_tags
from memoryd.redaction.secrets import mask_secrets

DATED_PRIORITY = 2  # of text that is given a last day, but no priority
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
    """A list item or an entry for the core file, before its expiry is chosen."""

    priority: int
    text: str
    children: str  # its labelled fields, as nested list items
    is_entry: bool = False

    def markdown(self, expires: date | None) -> str:
        tagged = f"{format_tag(self.priority, expires)} {self.text.strip()}"
        if self.is_entry:
            lines = "".join(f"{line}\n" for line in tagged.splitlines())
            return as_one_entry(escape_conflict_markers(lines)) + self.children
        return bullet(tagged) + self.children


class Wording:
    """Words one request for each of the places that it can go to."""

    def __init__(
        self,
        request: RememberRequest,
        writes_chinese: Callable[[str], bool],
        until: date | None = None,
        mark: str = "",
    ) -> None:
        """`writes_chinese` gets the new text and picks the language. It is called only if that matters.

        `until` is the text's last day, and `mark` names the log's line that it replaces.
        """
        self.until = until
        self.priority: int | None = None
        if request.priority:
            self.priority = int(request.priority.removeprefix("P"))
        self._mark = mark
        self._request = request
        self._writes_chinese = writes_chinese
        self._title = single_line(request.title or "")
        self._fields = _given_fields(request)

    def marked(self, mark: str) -> "Wording":
        """Return the wording of the same request, with a mark at the end of its first line."""
        return Wording(self._request, self._writes_chinese, self.until, mark)

    def statement(self) -> str:
        """Return the text after its title, as an item of the core file has them."""
        text = self._marked_text()
        if self._title:
            return f"{self._title}: {text}"
        return text

    def says(self, words: str) -> bool:
        """Tell whether these are the words of the text, with or without its title."""
        texts = (self._request.text, self.statement())
        return single_line(words) in [single_line(without_tags(text)) for text in texts]

    def all_input(self) -> str:
        """Return every text that the request holds, each on lines of its own."""
        return "\n".join([self._request.title or "", self._request.text, *self._fields.values()])

    def log_title(self) -> str:
        """Return the title for the log's heading. Text with labelled fields always gets one."""
        title = self._title
        if self._fields and not title:
            title = _title_from(self._request.text)
        if self.until and self._has_own_section:
            return f"{title} {format_tag(DATED_PRIORITY, self.until)}".lstrip()
        return title

    def log_body(self) -> str:
        text = self._marked_text()
        if self.until and not self._has_own_section:
            text = f"{format_tag(DATED_PRIORITY, self.until)} {text}"
        return bullet(text) + self.field_lines()

    @property
    def _has_own_section(self) -> bool:
        """Whether the text gets a titled heading in the log. A tag goes there, so that all of it expires."""
        return bool(self._title or self._fields)

    def _marked_text(self) -> str:
        text = self._request.text.strip()
        if not self._mark:
            return text
        first, newline, rest = text.partition("\n")
        return f"{first.rstrip()} {self._mark}{newline}{rest}"

    def core_item(self, priority: int, is_entry: bool = False) -> CoreItem:
        children = "".join(f"  {line}\n" for line in self.field_lines().splitlines())
        return CoreItem(priority, self.statement(), children, is_entry)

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
            lesson=self._marked_text(),
            outcome=request.outcome,
            cause=request.cause,
            fix=request.fix,
            files=list(request.files),
            rule=request.rule,
            next=request.next,
        )
        fields = {name: value for name, value in lesson.items() if value}
        if self.until:
            fields |= tag_fields(DATED_PRIORITY, self.until)
        return json.dumps(fields, ensure_ascii=False)

    def state_text(self) -> str:
        """Return the whole text of the new session state."""
        parts = [self._request.text.strip(), self.field_lines().strip()]
        if self._title:
            parts.insert(0, f"# {self._title}")
        if self.until:
            fields = tag_fields(DATED_PRIORITY, self.until)
            parts.insert(
                0, "\n".join(["---", *(f"{name}: {value}" for name, value in fields.items()), "---"])
            )
        return escape_conflict_markers("\n\n".join(part for part in parts if part) + "\n")

    def old_state_title(self) -> str:
        """Return the title under which the log quotes a session state that was replaced."""
        if self._is_chinese():
            return "此前的会话状态"
        return "Earlier session state"

    def _is_chinese(self) -> bool:
        return self._writes_chinese(f"{self._title} {self._request.text}")

    def field_lines(self) -> str:
        """Return a list item such as `- Cause: ...` for each field that was given."""
        if not self._fields:
            return ""
        chinese = self._is_chinese()
        return "".join(bullet(format_field(name, value, chinese)) for name, value in self._fields.items())


def tag_fields(priority: int, expires: date | None) -> dict[str, str]:
    """Return a tag as the fields that a record or frontmatter holds."""
    fields = {"priority": f"P{priority}"}
    if expires:
        fields["expire"] = expires.isoformat()
    return fields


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
