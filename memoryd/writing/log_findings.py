"""Read the findings in a log: outcomes, causes, fixes, rules and follow-ups, each with its subject."""

import itertools
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from memoryd.janitor.abstracts.generic_words import is_generic
from memoryd.janitor.abstracts.subjects import topic_of
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.log_fields import is_bare_outcome, read_field
from memoryd.notes.links import links_to_labels
from memoryd.notes.pieces import Piece
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets, without_secret_lines
from memoryd.text.dates import find_date
from memoryd.writing.wording import single_line

_TASK = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[(?P<mark>[ xX])\]\s*(?P<value>.+)")
_LINE_PREFIX = re.compile(r"^(?:[\s│├└─|*+•-]|\d+[.)、]\s)+")
_BULLET = re.compile(r"[\s│]*(?:[-*+•]\s|\d+[.)、]|[├└])")
_TIME = re.compile(r"^\d\d?:\d\d\s*")
_TICKED = re.compile(r"~~|✅|.*✅$")
_EMPTY_VALUE = re.compile(r"\W*(?:none|n/a|nothing|无|暂无)?\W*", re.IGNORECASE)
_FENCES = ("```", "~~~")
_MAX_CHARS = 300
_MAX_WRAPPED_CHARS = 2000
_SUBJECT_CHARS = 60


class LogFinding(NamedTuple):
    """One labelled statement in a log, such as a cause, with its subject and its place."""

    subject: str
    field: str  # outcome, cause, fix, rule, next; or done, for a follow-up that was ticked
    value: str
    path: str
    line: int
    day: date


class _Statement(NamedTuple):
    """A finding as the log has it, before its text is cleaned."""

    subject: str
    field: str
    value: str
    line: int


class _Line(NamedTuple):
    """A line of a log, joined with the lines that it wraps onto."""

    text: str
    number: int
    piece: int  # the first line of the piece that it is in

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" \t│"))

    @property
    def is_item(self) -> bool:
        return _BULLET.match(self.text) is not None

    @property
    def content(self) -> str:
        """Return the text without its indentation, its bullet and the branches of a drawn tree."""
        return _LINE_PREFIX.sub("", self.text)


def read_findings(log: OpenNote, day: date, today: date) -> Iterator[LogFinding]:
    """Yield the findings of the log of `day`, in order, without those that have expired by `today`."""
    sections = itertools.groupby(log.pieces(today), lambda piece: (piece.section, piece.titles))
    for (heading_line, titles), pieces in sections:
        section_day = _day_of_section(titles, day)
        for statement in _read_section(titles, heading_line, _unwrapped_lines(pieces)):
            field = statement.field
            if field == "next" and _TICKED.match(statement.value):
                field = "done"
            if field == "files":
                continue
            value = _clean(statement.value)
            if not _EMPTY_VALUE.fullmatch(value):
                subject = _clean(statement.subject)
                yield LogFinding(subject, field, value, log.path, statement.line, section_day)


def _clean(text: str) -> str:
    """Return the text as one short line, without secrets, tags, link targets and the start of a comment."""
    text = without_tags(mask_secrets(text))
    text = links_to_labels(text).replace("<!--", "")
    text = single_line(text)
    if len(text) <= _MAX_CHARS:
        return text
    return text[: _MAX_CHARS - 1] + "…"


def _day_of_section(titles: tuple[str, ...], log_day: date) -> date:
    """Return the date in the nearest heading that has one, or else the log's day."""
    for title in reversed(titles):
        if day := find_date(title, log_day.year):
            return day
    return log_day


def _subject_of_section(titles: tuple[str, ...]) -> str:
    """Return the subject that the nearest heading names, or "" if none does.

    Labelled headings are tried last: `### Cause: DNS` is about the heading above it, if that names a subject.
    """
    plain_titles = []
    labelled_values = []
    for title in reversed(titles):
        if format_field := read_field(_TIME.sub("", title)):
            labelled_values.append(format_field[1])
        else:
            plain_titles.append(title)
    for title in plain_titles + labelled_values:
        if subject := _subject_in(title):
            return subject
    return ""


def _subject_in(title: str) -> str:
    """Return the subject that a title names, or "". Unlike an abstract, a digest has room for a long one."""
    if topic := topic_of(title):
        return topic
    whole = _clean(without_secret_lines(_TIME.sub("", title)))
    if len(whole) > _SUBJECT_CHARS // 4 and not is_generic(whole):
        return whole[:_SUBJECT_CHARS]
    return ""


def _may_hold_findings(piece: Piece) -> bool:
    """Return False for tables, code, and quotes, which are captured turns or an old session state."""
    text = piece.text.lstrip()
    if text.startswith(_FENCES):
        return "├" in text or "└" in text  # people draw a tree of findings inside a code fence
    return not re.match(r">|\|.*\|", text)


def _unwrapped_lines(pieces: Iterator[Piece]) -> list[_Line]:
    """Return the lines that may hold findings. A line that continues the one before is joined to it."""
    all_lines: list[_Line] = []
    for piece in filter(_may_hold_findings, pieces):
        lines: list[_Line] = []
        for number, text in enumerate(piece.text.split("\n"), piece.first):
            line = _Line(text.rstrip(), number, piece.first)
            words = line.text[line.indent :]
            if not words or words.startswith(_FENCES):
                continue
            continues = (line.indent or words[0].islower()) and not line.is_item and not read_field(words)
            if continues and lines:
                joined = f"{lines[-1].text} {words}"
                lines[-1] = lines[-1]._replace(text=joined[:_MAX_WRAPPED_CHARS])
            else:
                lines.append(line)
        all_lines += lines
    return all_lines


def _read_section(titles: tuple[str, ...], heading_line: int, lines: list[_Line]) -> Iterator[_Statement]:
    """Yield what a section's heading states, and then what its lines state."""
    subject = _subject_of_section(titles)
    default_field = ""
    if titles and (format_field := read_field(_TIME.sub("", titles[-1]))):
        field, value = format_field
        if value:
            yield _Statement(subject, field, value, heading_line)
        else:  # under a heading such as `### Cause`, each line is a value of that field
            default_field = field
    yield from _read_lines(lines, subject, default_field)


def _read_lines(lines: list[_Line], section_subject: str, default_field: str) -> Iterator[_Statement]:
    """Yield what the lines of one section state. A line with no label belongs to `default_field`, if any."""
    subject = section_subject
    subject_line: _Line | None = None  # the line that names the subject of the labelled lines below it
    open_field = ""  # the field of a label with no value, such as `Fix:`, whose values follow it
    open_index = 0
    for index, line in enumerate(lines):
        if subject_line and line.piece != subject_line.piece and not line.indent:
            subject = section_subject
            subject_line = None
        field, value = read_field(line.text) or ("", "")
        if open_field and (field or not _label_applies(lines, open_index, index)):
            open_field = ""
        names_subject = index + 1 < len(lines) and _is_subject_line(line, lines[index + 1])

        if task := _TASK.match(line.text):
            if task["mark"] == " ":
                yield _Statement(subject, "next", task["value"], line.number)
            else:
                yield _Statement(subject, "done", task["value"], line.number)
        elif field and not value:
            open_field = field
            open_index = index
        elif field and not (names_subject and field == "fix"):  # `Fix: login` may be a title
            is_bare = field == "outcome" and is_bare_outcome(value)
            if is_bare and not subject_line and not read_field(lines[0].text):
                value += f" — {lines[0].content}"  # "ok" says nothing without the section's first line
            yield _Statement(subject, field, value, line.number)
        elif names_subject:
            subject = _subject_in(line.content.replace("**", "")) or subject
            subject_line = line
            if field:
                yield _Statement(subject, field, value, line.number)
        elif open_field or default_field:
            yield _Statement(subject, open_field or default_field, line.content, line.number)


def _label_applies(lines: list[_Line], label_index: int, index: int) -> bool:
    """Tell whether a label with no value still applies to the line at `index`.

    A label in a list applies to its children. Any other applies to the paragraph or list that follows it.
    """
    label = lines[label_index]
    line = lines[index]
    if label.is_item:
        return line.indent > label.indent
    first_value = lines[label_index + 1]
    if first_value.is_item:
        return line.is_item
    return line.piece == first_value.piece


def _is_subject_line(line: _Line, following: _Line) -> bool:
    """Tell whether a line has a labelled line nested under it, and so names that line's subject."""
    is_nested = following.indent > line.indent or following.text.startswith(("├", "└"))
    is_tree_branch = re.match(r"\s*[│├└]", line.text)
    return is_nested and not is_tree_branch and read_field(following.text) is not None
