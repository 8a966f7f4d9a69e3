"""Read the findings in a log: decisions, outcomes, causes, fixes, rules and follow-ups."""

import itertools
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from memoryd.janitor.abstracts.titles import subject_of, without_leading_time
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.log_fields import is_bare_outcome, is_reason, reports_decision
from memoryd.notes.links import links_to_labels
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.text.dates import find_date
from memoryd.writing.log_text import LogLine, labelled, read_lines
from memoryd.writing.wording import single_line

_TASK = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[(?P<mark>[ xX])\]\s*(?P<value>.+)")
_TICKED = re.compile(r"~~|✅|.*✅$")
_EMPTY_VALUE = re.compile(r"\W*(?:none|n/a|nothing|无|暂无)?\W*", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?;] )|(?<=[。！？；])|(?<= [—→] )")
_MAX_CHARS = 300
_SUBJECT_CHARS = 100


class LogFinding(NamedTuple):
    """One labelled statement in a log, such as a cause, with its subject and its place."""

    subject: str
    field: str  # a field of a log, such as decision or cause; or done, for a follow-up that was ticked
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


def read_findings(log: OpenNote, day: date, today: date) -> Iterator[LogFinding]:
    """Yield the findings of the log of `day`, in order, without those that have expired by `today`."""
    sections = itertools.groupby(log.pieces(today), lambda piece: (piece.section, piece.titles))
    for (heading_line, titles), pieces in sections:
        section_day = _day_of_section(titles, day)
        for statement in _read_section(titles, heading_line, read_lines(pieces)):
            field = statement.field
            if field == "next" and _TICKED.match(statement.value):
                field = "done"
            if field == "files":
                continue
            value = _clean(statement.value)
            if not _EMPTY_VALUE.fullmatch(value):
                subject = _clean(statement.subject, _SUBJECT_CHARS)
                yield LogFinding(subject, field, value, log.path, statement.line, section_day)


def _clean(text: str, max_chars: int = _MAX_CHARS) -> str:
    """Return the text as one short line, without secrets, tags, link targets and the start of a comment."""
    text = without_tags(mask_secrets(text))
    text = links_to_labels(text).replace("<!--", "")
    text = single_line(text)
    if len(text) <= max_chars:
        return text
    text = text[: max_chars - 1]
    whole_words = text.rpartition(" ")[0]
    if len(whole_words) > max_chars * 0.8:
        text = whole_words
    for opening, closing in ("()", "（）"):
        if text.rfind(opening) > max(text.rfind(closing), max_chars // 2):
            text = text[: text.rfind(opening)].rstrip()
    if text.count("`") % 2:  # An open code span would swallow the link that follows.
        text = "".join(text.rsplit("`", 1))
    return text + "…"


def _day_of_section(titles: tuple[str, ...], log_day: date) -> date:
    """Return the date of the nearest heading that is dated, or else the log's day.

    A date that belongs to the subject, as in "Frozen until March 3", does not say when it was written.
    """
    for title in reversed(titles):
        day = find_date(title, log_day.year)
        if day and day != find_date(subject_of(title) or "", log_day.year):
            return day
    return log_day


def _subject_of_section(titles: tuple[str, ...]) -> str:
    """Return the subject that the nearest heading names, or "" if none does.

    Labelled headings are tried last: `### Cause: DNS` is about the heading above it, if that names a subject.
    """
    plain_titles = []
    labelled_values = []
    for title in reversed(titles):
        field, value = labelled(title)
        if field:
            labelled_values.append(value)
        else:
            plain_titles.append(title)
    for title in plain_titles + labelled_values:
        if subject := subject_of(title):
            return subject
    return ""


def _read_section(titles: tuple[str, ...], heading_line: int, lines: list[LogLine]) -> Iterator[_Statement]:
    """Yield what a section's heading states, and then what its lines state."""
    subject = _subject_of_section(titles)
    labels = [labelled(title) for title in titles]
    default_field = ""
    if labels and labels[-1][0]:
        field, value = labels[-1]
        if value:
            yield _Statement(subject, field, value, heading_line)
        else:  # under a heading such as `### Cause`, each line is a value of that field
            default_field = field
    elif labels[-2:-1] == [("decision", "")]:
        default_field = "decision"  # The subsections of `## Decisions` hold decisions too.
    yield from _read_lines(lines, subject, default_field)


def _read_lines(lines: list[LogLine], section_subject: str, default_field: str) -> Iterator[_Statement]:
    """Yield what the lines of one section state. A line with no label belongs to `default_field`, if any."""
    subject = section_subject
    subject_line: LogLine | None = None  # the line that names the subject of the labelled lines below it
    open_field = ""  # the field of a label such as `Fix:` or `Fix: two steps:`, whose values follow it
    open_index = 0
    has_items = default_field == "next" and any(line.is_item for line in lines)
    for index, line in enumerate(lines):
        if subject_line and _ends_subject(subject_line, line):
            subject = section_subject
            subject_line = None
        field, value = line.field, line.value
        if field == "why" or (field == "cause" and is_reason(line.content)):
            follows_decision = index > 0 and (lines[index - 1].field or default_field) == "decision"
            if follows_decision and value:
                field = "why"
            elif field == "why":  # A reason says nothing without its decision.
                open_field = ""
                continue
        if open_field and (field or not _label_applies(lines, open_index, index)):
            open_field = ""
        current_field = open_field or default_field
        names_subject = _is_subject_line(lines, index)

        if task := _TASK.match(line.text):
            if task["mark"] == " ":
                yield _Statement(subject, "next", task["value"], line.number)
            elif current_field == "decision":
                yield _Statement(subject, "decision", task["value"], line.number)
            else:
                yield _Statement(subject, "done", task["value"], line.number)
        elif field and not value:
            open_field = field
            open_index = index
        elif field and not (names_subject and field == "fix"):  # `Fix: login` may be a title
            is_bare = field == "outcome" and is_bare_outcome(value)
            if is_bare and not subject_line and not lines[0].field:
                value += f" — {lines[0].content}"  # "ok" says nothing without the section's first line
            if value.endswith((":", "：")):
                open_field = field
                open_index = index
            yield _Statement(subject, field, value.rstrip(":："), line.number)
        elif names_subject and current_field != "decision":
            subject = subject_of(line.content) or subject
            subject_line = line
            if field:
                yield _Statement(subject, field, value, line.number)
        elif current_field == "next" and not line.is_item and has_items:
            continue  # Beside a list of follow-ups, this is a title within it or the log's footer.
        elif current_field:
            yield _Statement(subject, current_field, line.content.rstrip(":："), line.number)
        elif decision := _decision_in(line.content):
            yield _Statement(subject, "decision", decision, line.number)


def _decision_in(text: str) -> str:
    """Return the decision that a line with no label of its own reports, or ""."""
    text = without_leading_time(without_tags(text).strip())
    sentences = _SENTENCE_BREAK.split(text)
    for index, sentence in enumerate(sentences):
        if reports_decision(sentence):
            return text
        if sentence.startswith(("Decision:", "决策：", "决定：")):
            return labelled("".join(sentences[index:]))[1]
    return ""


def _label_applies(lines: list[LogLine], label_index: int, index: int) -> bool:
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


def _is_subject_line(lines: list[LogLine], index: int) -> bool:
    """Tell whether a line names the subject of the labelled lines that are nested under it.

    A line that is all bold serves as a heading, so its labelled lines need not be nested.
    """
    line = lines[index]
    below = lines[index + 1 : index + 4]
    if line.is_bold:
        return any(other.field for other in itertools.takewhile(_is_plain, below))
    if not below or re.match(r"\s*[│├└]", line.text):
        return False
    is_nested = below[0].indent > line.indent or below[0].text.startswith(("├", "└"))
    return is_nested and bool(below[0].field)


def _is_plain(line: LogLine) -> bool:
    return not line.is_bold or bool(line.field)


def _ends_subject(subject_line: LogLine, line: LogLine) -> bool:
    """Tell whether a line is past those whose subject `subject_line` names."""
    if subject_line.is_bold:
        return not _is_plain(line) or not (line.is_item or line.field)
    return line.piece != subject_line.piece and not line.indent
