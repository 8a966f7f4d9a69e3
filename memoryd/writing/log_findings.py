"""What a log says was found: outcomes, causes, fixes, rules and follow-ups, each with its subject."""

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

_TASK = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[(?P<mark>[ xX])\]\s*(?P<value>.+)")
_LEAD = re.compile(r"^(?:[\s│├└─|*+•-]|\d+[.)、]\s)+")
_BULLET = re.compile(r"[\s│]*(?:[-*+•]\s|\d+[.)、]|[├└])")
_TIME = re.compile(r"^\d\d?:\d\d\s*")
_TICKED = re.compile(r"~~|✅|.*✅$")
_NOTHING = re.compile(r"\W*(?:none|n/a|nothing|无|暂无)?\W*", re.IGNORECASE)
_FENCES = ("```", "~~~")
_MAX_CHARS, _WRAPPED_CHARS = 300, 2000
_SUBJECT_CHARS = 60


class LogFinding(NamedTuple):
    subject: str
    field: str  # outcome, cause, fix, rule, next; or done, for a follow-up that was ticked
    value: str
    path: str
    line: int
    day: date


class _Line(NamedTuple):
    text: str  # with the lines that it wraps onto
    number: int
    piece: int

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" \t│"))

    @property
    def is_item(self) -> bool:
        return _BULLET.match(self.text) is not None


def _plain(text: str) -> str:
    text = " ".join(links_to_labels(without_tags(mask_secrets(text))).replace("<!--", "").split())
    return text if len(text) <= _MAX_CHARS else text[: _MAX_CHARS - 1] + "…"


def read_findings(log: OpenNote, day: date, today: date) -> Iterator[LogFinding]:
    for (start, titles), pieces in itertools.groupby(log.pieces(today), lambda p: (p.section, p.titles)):
        fields = [read_field(_TIME.sub("", title)) for title in titles]
        # `### Cause: …` is about the heading above it, if that names a subject.
        plain_first = sorted(zip(titles[::-1], fields[::-1], strict=True), key=lambda pair: bool(pair[1]))
        topics = (_subject(field[1] if field else title) for title, field in plain_first)
        subject = next(filter(None, topics), "")
        dated = next(filter(None, (find_date(title, day.year) for title in reversed(titles))), day)
        # Under a heading such as `### 根因`, each line is that field's value.
        field, value = (fields and fields[-1]) or ("", "")
        found = _in_section(list(_lines(pieces)), subject, "" if value else field)
        for about, name, said, number in [(subject, field, value, start), *found]:
            name = "done" if name == "next" and _TICKED.match(said) else name
            if name not in ("", "files") and not _NOTHING.fullmatch(said := _plain(said)):
                yield LogFinding(_plain(about), name, said, log.path, number, dated)


def _subject(title: str) -> str:
    """An abstract has no room for a long title, but a digest has."""
    whole = _plain(without_secret_lines(_TIME.sub("", title)))
    long = len(whole) > _SUBJECT_CHARS // 4 and not is_generic(whole)
    return topic_of(title) or (whole[:_SUBJECT_CHARS] if long else "")


def _lines(pieces: Iterator[Piece]) -> Iterator[_Line]:
    for piece in pieces:
        text, lines = piece.text.lstrip(), list[_Line]()
        # A quote is captured talk, or an old session state. Only a tree of findings is written in a fence.
        if re.match(r">|\|.*\|", text) or (text.startswith(_FENCES) and not re.search("[├└]", text)):
            continue
        for number, raw in enumerate(piece.text.split("\n"), piece.first):
            line = _Line(raw.rstrip(), number, piece.first)
            words = line.text[line.indent :]
            if not words or words.startswith(_FENCES):
                continue
            wraps = (line.indent or words[0].islower()) and not line.is_item and not read_field(words)
            if wraps and lines:
                lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {words}"[:_WRAPPED_CHARS])
            else:
                lines.append(line)
        yield from lines


def _in_section(lines: list[_Line], heading: str, standing: str) -> Iterator[tuple[str, str, str, int]]:
    """Each subject, field, value and line."""
    subject, head = heading, None
    label: tuple[str, int] | None = None  # a bare one, and its place
    for n, line in enumerate(lines):
        if head and line.piece != head.piece and not line.indent:
            subject, head = heading, None
        task, found = _TASK.match(line.text), read_field(line.text)
        label = label if label and not found and _governs(lines, label[1], n) else None
        words = _LEAD.sub("", line.text)
        heads = n + 1 < len(lines) and _heads(line, lines[n + 1])
        if task:
            yield subject, "next" if task["mark"] == " " else "done", task["value"], line.number
        elif found and not found[1]:
            label = found[0], n
        elif found and not (heads and found[0] == "fix"):  # `Fix: login` may be the title of an entry
            # "ok" says nothing without what the entry opens with.
            told = found[0] == "outcome" and is_bare_outcome(found[1]) and not read_field(lines[0].text)
            what = f" — {_LEAD.sub('', lines[0].text)}" if told and not head else ""
            yield subject, found[0], found[1] + what, line.number
        elif heads:
            subject, head = _subject(words.replace("**", "")) or subject, line
            yield from [(subject, *found, line.number)] if found else []
        elif label or standing:
            yield subject, label[0] if label else standing, words, line.number


def _governs(lines: list[_Line], place: int, n: int) -> bool:
    """Whether a bare label still holds: over its children, or over the paragraph or list that follows it."""
    label, first, line = lines[place], lines[place + 1], lines[n]
    if label.is_item:
        return line.indent > label.indent
    return line.is_item if first.is_item else line.piece == first.piece


def _heads(line: _Line, following: _Line) -> bool:
    """Whether a line is the subject of the labelled lines that hang from it."""
    hangs = following.indent > line.indent or following.text.startswith(("├", "└"))
    return hangs and not re.match(r"\s*[│├└]", line.text) and read_field(following.text) is not None
