"""Cut a passage into statements: its list items, lines of prose and table rows, as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.formats.jsonl import read_records
from memoryd.notes.formats.replaces import without_marks
from memoryd.notes.links import links_to_labels
from memoryd.notes.passages import Passage
from memoryd.notes.tags import without_tags
from memoryd.text.dates import MONTH_NAME_PATTERN, find_date, parse_date

_MAX_CHARS = 2000
_MAX_LEAD_CHARS = 40
_FENCES = ("```", "~~~")
_MARKER = re.compile(r"(?:[-*+•]\s|\d{1,3}[.)]\s|\d{1,3}、|[├└]─*)\s*")
_HEADING = re.compile(r"#{1,6}(?=\s|$)")
_NO_TEXT = re.compile(r"[-=*_|: ]*$|<{7}|>{7}|\|{7}")  # a rule, or a marker of a merge conflict
_EMPHASIS = re.compile(r"\*\*|`|\\(?=[^\w\s])|</?(?:br|b|i|details|summary) ?/?>")
_ZONE = r"(?:UTC|GMT|[ECMP][SD]?T|CES?T|[BIJK]ST)\b(?:\+\d\d?)?"
_CLOCK = rf"~?\d{{1,2}}[:：]\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?(?: ?{_ZONE})?"
_DATE = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
_WHEN = rf"(?:{_DATE}(?:[ T]{_CLOCK})?|{_CLOCK})(?: ?[-–~] ?{_CLOCK})?"
# A date or a time at either end of a text, or alone in brackets. Inside a sentence it stays.
_TIMESTAMP = re.compile(rf"[(（\[]{_WHEN}[)）\]]|^{_WHEN}(?!\w)|(?<=[-–—|] ){_WHEN}$")
_EDGES = " -–—:：|·,，"
_BRACKETED = re.compile(r"[(（]([^()（）]{6,50})[)）]")
_AFTER_DATE = re.compile(r"[:：|—–\]]| - |(?<=[\d日]) (?!\d)")
# "until May 3" or "截止 2026-05-03"
_DEADLINE = re.compile(
    rf"(?:\b(?:due|deadline|until|by|expires?|next review)|截止|到期)"
    rf"[:： ]{{0,2}}(?:\d|(?:{MONTH_NAME_PATTERN})\b)",
    re.IGNORECASE,
)


@dataclass
class Statement:
    """One statement, without its markup."""

    text: str
    line: int
    is_nested: bool = False
    is_aside: bool = False  # It is a quote, a table row, a heading alone, or the rest of a cut sentence.


def read_statements(passage: Passage) -> list[Statement]:
    """Return the statements of a Markdown passage. Code, comments and table heads are left out."""
    statements: list[Statement] = []
    lead = ""  # a line such as "Decisions:", which introduces the items below it
    lead_indent = 0
    continues = False
    lines = list(_prose_lines(passage))
    for index, (number, line) in enumerate(lines):
        following = ""
        if index + 1 < len(lines):
            following = lines[index + 1][1].strip()
        content = line.lstrip(" \t>│").rstrip()
        indent = len(line) - len(line.lstrip(" \t"))
        is_underlined = following.startswith(("---", "===")) and content in passage.opens
        is_table_head = "|" in following and "-" in following and _NO_TEXT.match(following)
        if _NO_TEXT.match(line.strip()) or not content or is_underlined or is_table_head:
            continues = False
            continue
        if _HEADING.match(content):
            continues = False
            continue
        marker = _MARKER.match(content)
        if continues and not marker and (indent or content[0].islower()):
            statements[-1].text = f"{statements[-1].text} {content}"[:_MAX_CHARS]
            continue
        if not marker or indent < lead_indent:
            lead = ""
        if marker:
            content = content[marker.end() :]
        if len(content) <= _MAX_LEAD_CHARS and content.rstrip("*").endswith((":", "：")):
            lead = content + " "
            lead_indent = indent + bool(marker)
            continues = False
            continue
        is_cut = index == 0 and not passage.first and not marker
        is_aside = is_cut or line.lstrip().startswith((">", "|"))
        if content.startswith("|"):
            content = " · ".join(filter(None, map(str.strip, content.split("|"))))
        statements.append(Statement((lead + content)[:_MAX_CHARS], number, indent > 1, is_aside))
        continues = True
    for statement in statements:
        statement.text = plain(statement.text)
    return statements or _lone_heading(passage, lines)


def read_jsonl_statements(passage: Passage) -> list[Statement]:
    """Return the longest text of each record."""
    statements = []
    for record in read_records(passage.text):
        if isinstance(record.value, dict):
            texts = [value for value in record.value.values() if isinstance(value, str)]
            text = max(texts, key=len, default="").encode(errors="replace").decode()
            statements.append(Statement(plain(text[:_MAX_CHARS]), passage.line + record.line - 1))
    return statements


def _lone_heading(passage: Passage, lines: list[tuple[int, str]]) -> list[Statement]:
    """Return the heading of a section that has no prose. It may say all, as in "## Shipped 2.0 to Acme"."""
    numbers = [number for number, line in lines if _HEADING.match(line)]
    if not (numbers and passage.opens and passage.last):
        return []
    return [Statement(passage.opens[-1], numbers[-1], is_aside=True)]


def _prose_lines(passage: Passage) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. Code and comments give empty lines."""
    lines = replace_comments(passage.text, lambda comment: "\n" * comment.count("\n")).split("\n")
    fences = [line.strip(" \t>") for line in lines if line.lstrip(" \t>").startswith(_FENCES)]
    # A passage may start inside a code block, whose end is then its first fence.
    in_code = not passage.first and len(fences) % 2 == 1 and fences[0] in _FENCES
    for number, line in enumerate(lines, passage.line):
        is_fence = line.lstrip(" \t>").startswith(_FENCES)
        if is_fence:
            in_code = not in_code
        if in_code or is_fence:
            yield number, ""
        else:
            yield number, line


def plain(text: str) -> str:
    """Return the text on one line, without tags, link targets and emphasis."""
    if "[" in text:
        text = links_to_labels(without_tags(text)).removeprefix("[x]")
    return " ".join(_EMPHASIS.sub("", without_marks(text)).split())


def without_timestamps(text: str) -> str:
    """Drop the dates and times that only stamp a text, since its entry has a date of its own."""
    stripped = _TIMESTAMP.sub("", text)
    if stripped == text:
        return text
    return " ".join(stripped.split()).strip(_EDGES)


def names_deadline(text: str) -> bool:
    """Whether a date in the text is one to come, and not the day on which it was written."""
    return _DEADLINE.search(text) is not None


def stated_day(text: str) -> date | None:
    """Return the date that a statement starts with, or has in brackets. One in a sentence may be any day."""
    if not find_date(text):
        return None
    for end in _AFTER_DATE.finditer(text, 0, 30):
        try:
            return parse_date(text[: end.start()].lstrip("["))
        except ValueError:
            continue
    for remark in _BRACKETED.findall(text):
        if "/" not in remark and not names_deadline(remark) and (day := find_date(remark)):
            return day
    return None
