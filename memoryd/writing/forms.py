"""Write new text in the form of what it replaces: a list item, a paragraph, a row, code or a record."""

import contextlib
import json
import re
import textwrap
from dataclasses import dataclass
from datetime import date
from typing import Literal

from memoryd.janitor.matching import LINE_START
from memoryd.journal.spans import BlockKind
from memoryd.notes.formats.conflicts import escape_conflict_markers
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import Tag, find_tags, format_tag
from memoryd.writing.wording import Wording, bullet, single_line, tag_fields

_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LABEL_END = re.compile(r": |：")
_FENCE = re.compile(r"[ \t]*(?:```|~~~)")
_HEADING = re.compile(r"#{1,6} ")
_LIST_ITEM = re.compile(r"^(?:[-*+]|\d{1,9}[.)]) +", re.MULTILINE)


@dataclass(frozen=True)
class Form:
    """The kind and the text of the first block that is replaced.

    Three kinds are no blocks: a heading's `title`, a section's `body`, and some `lines` of a code block.
    """

    kind: BlockKind | Literal["title", "body", "lines"]
    model: str

    @property
    def takes_tag(self) -> bool:
        return self.kind not in ("row", "code", "lines")

    def write(self, wording: Wording, tag: Tag | None, marks: str, today: date) -> str:
        """Return the request's text in this form, with LF line ends. A row and code take no tag."""
        if self.kind == "record":
            return _record(wording, tag, marks, today)
        text = escape_conflict_markers(wording.statement().replace("\r\n", "\n"))
        if self.kind == "row":
            return _row(self.model, text, wording.field_lines(), marks)
        if self.kind == "code":
            return _code(self.model, text + "\n" + wording.field_lines())
        if self.kind == "lines":
            return textwrap.indent(text + "\n" + wording.field_lines(), self._indent)
        label = ""
        if tag:
            label = format_tag(tag.priority, tag.expires)
        if self.kind == "title":
            text = f"{self.model} {text}"
        if self.kind in ("heading", "title"):
            heading, newline, body = text.partition("\n")
            return _joined(heading, label, marks) + newline + body + "\n" + wording.field_lines()
        if self.kind == "body" and _LIST_ITEM.match(text):
            return Form("item", "- ").write(wording, tag, marks, today)
        if self.kind != "item":
            return self._item(text, label, marks) + self._indented(wording.field_lines())
        items = [self._item(part, label, marks) for part in _list_items(text)]
        return "".join(items) + self._indented(wording.field_lines())

    def _item(self, text: str, label: str, marks: str) -> str:
        """Return one item or paragraph. It keeps the old checkbox, unless the text has its own."""
        old = line_start(self.model)
        checkbox = old["checkbox"] or ""
        if own_checkbox := re.match(r"\[[ xX/]\] +", text):
            checkbox = own_checkbox[0]
            text = text[own_checkbox.end() :]
        if own_tag := leading_tag(text):
            text = text[own_tag.end :].lstrip() or text
        first, _, rest = bullet(text).removeprefix("- ").partition("\n")
        rest = re.sub(r"(?m)^  ", "", rest)
        return f"{old['bullet']}{checkbox}{_joined(label, first, marks)}\n{self._indented(rest)}"

    def _indented(self, lines: str) -> str:
        """Indent lines so that they continue the item, also inside a quote."""
        return "".join((self._indent + line).rstrip() + "\n" for line in lines.splitlines())

    @property
    def _indent(self) -> str:
        return re.sub(r"[^>\t]", " ", line_start(self.model)["bullet"])


def starts_with_heading(text: str) -> bool:
    return _HEADING.match(text) is not None


def leading_tag(text: str) -> Tag | None:
    """Return the tag with which the words of a text start, if there is one."""
    words_start = line_start(text).end()
    return next((tag for tag in find_tags(text) if tag.start == words_start), None)


def line_start(text: str) -> re.Match[str]:
    """Match the indent, the bullet and the checkbox of a text's first line."""
    match = LINE_START.match(text)
    assert match  # every part of the pattern is optional
    return match


def _joined(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def _list_items(text: str) -> list[str]:
    """Split a text that is a list into its items, without their bullets. Any other text is one item."""
    if not _LIST_ITEM.match(text):
        return [text]
    starts = [node.start for node in read_outline(text).nodes if node.kind == "item" and not node.depth]
    items = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        first, _, rest = _LIST_ITEM.sub("", text[start:end], count=1).partition("\n")
        items.append(f"{first}\n{textwrap.dedent(rest)}".strip())
    return [item for item in items if item] or [text]


def _row(model: str, text: str, fields: str, marks: str) -> str:
    """Return a table row with as many cells as the old one. `a | b` and `a: b` both give two cells."""
    width = len(_cells(model))
    line = single_line(text + "".join(f"; {field.removeprefix('- ')}" for field in fields.splitlines()))
    cells = _cells(line)
    if len(cells) == 1 and width > 1:
        cells = [cell.strip() for cell in _LABEL_END.split(cells[0], maxsplit=1)]
    # Markdown would not show cells beyond the table's width.
    cells[width - 1 :] = [r" \| ".join(cells[width - 1 :])]
    cells += [""] * (width - len(cells))
    cells[-1] = _joined(cells[-1], marks)
    indent = line_start(model)["bullet"]
    return f"{indent}| {' | '.join(cells)} |\n"


def _cells(row: str) -> list[str]:
    inside = row.strip(" \t\r\n>").removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in _CELL_BORDER.split(inside)]


def _code(model: str, text: str) -> str:
    """Return a code block with the old one's fences and indent, unless the text has fences of its own."""
    lines = model.rstrip().splitlines()
    indent = line_start(model)["bullet"]
    body = textwrap.indent(text.rstrip(), re.sub(r"[^>\t]", " ", indent))
    if _FENCE.match(lines[0]) and not _FENCE.match(text):
        return f"{lines[0]}\n{body}\n{lines[-1]}\n"
    return body + "\n"


def _record(wording: Wording, tag: Tag | None, marks: str, today: date) -> str:
    """Return a line of JSON Lines: the text itself if it is a JSON object, and otherwise a lesson."""
    record = json.loads(wording.lesson_line(today))
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(record["lesson"]), dict) and given:
            record = given
    if marks:
        record["lesson"] = _joined(str(record.get("lesson", "")), marks)
    if tag:
        record |= tag_fields(tag.priority, tag.expires)
    return json.dumps(record, ensure_ascii=False) + "\n"
