"""Read and write priority tags, such as `[P1|expire:2026-05-01]`, in all the spellings that people type.

This is their only parser.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from memoryd.text.dates import parse_date

EXPIRY_FIELDS = (
    "expire",
    "expires",
    "expiry",
    "expire_at",
    "expires_at",
    "过期",
    "过期时间",
    "到期",
    "到期日",
)
CREATION_FIELDS = ("created", "created_at", "ts", "创建")

_OPEN = r"[\[【［]"
_CLOSE = r"[\]】］]"
_INSIDE = r"[^\[\]【】［］\n]{0,60}"
_GAP = r"[ \t\u3000]{0,3}"
_PRIORITY = rf"[PpＰｐ]{_GAP}(?P<priority>[012０１２])"
_KEY = "|".join(sorted(EXPIRY_FIELDS + CREATION_FIELDS, key=len, reverse=True))
_DATE_START = r"\d{1,4} ?[-/.年－／]|\d{8}"  # "2026-", "2026年" or "20260501"
# A whole tag: "[P0]", "【P1｜expire：2026年5月1日】" or "[P1][2026-01-01][expire:2026-05-01]".
# `inner` is what follows the priority in its own brackets, and `more` is up to two further brackets.
_BRACKETED = re.compile(
    rf"{_OPEN}{_GAP}{_PRIORITY}{_GAP}(?:(?:[|｜,，;；]|[-:：/]?{_GAP}(?=(?:{_KEY})))(?P<inner>{_INSIDE}))?\\?{_CLOSE}"
    rf"(?P<more>(?:[*_]{{0,4}}{_GAP}\\?{_OPEN}{_GAP}(?={_KEY}|{_DATE_START}){_INSIDE}{_CLOSE}(?!\()){{0,2}})",
    re.IGNORECASE,
)
# One field of a tag, with or without a key: "expire: 2026-05-01" or "2026-01-01".
_FIELD = re.compile(rf"\s*+(?:(?P<key>{_KEY})\s*+[:：=]?)?\s*+(?P<value>.*?)[\s\\]*", re.IGNORECASE)
# What separates two fields: "|", ";", a comma before a key, or "][".
_SEPARATOR = re.compile(rf"[|｜;；]|[,，](?=\s*(?:{_KEY}))|{_CLOSE}[*_\s\\]*{_OPEN}", re.IGNORECASE)
_EXPIRY_KEY = "|".join(sorted(EXPIRY_FIELDS, key=len, reverse=True))
# A tag's expiry field with the separator before it: the "|expire:2026-05-01" of "[P1|expire:2026-05-01]".
_EXPIRY = re.compile(
    rf"(?P<lead>[|｜,，;；:：/-]?\s*+)(?P<key>(?:{_EXPIRY_KEY})\s*+[:：=]?\s*+)"
    rf".*?(?=\s*+(?:\\?{_CLOSE}|[|｜;；]|[,，]\s*[^\d\s]))",
    re.IGNORECASE,
)
# A tag in the wrong brackets: "(P1|expire:2026-05-01)".
_IN_PARENTHESES = re.compile(
    rf"[(（]{_GAP}{_PRIORITY}\W{{1,3}}(?:{_EXPIRY_KEY})[^()（）\n]{{1,40}}[)）]", re.IGNORECASE
)
_EMPTY_BRACKETS = re.compile(rf"{_OPEN}\s*\\?{_CLOSE}")
# The part before the digit of anything that could count as a tag: the "[P" of "[P0]", "(P" or "**P".
# Each choice starts with a literal, which lets the engine skip through prose.
_BEFORE_PRIORITY = re.compile(rf"((?:\[|【|［|\(|（|\*\*){_GAP}[PpＰｐ])(?={_GAP}[012０１２])")

# How long items live: "90天", "30 days" or "permanent".
_LIFETIME = r"(?:\d{1,4} ?(?:天|日|days?|d)\b|永久|长期|临时|短期|permanent|forever|temporary|never expires?)"
_CLASS_FORMS = [
    # "Topic (P0)" or "Topic (P1 - 90天)"
    re.compile(
        rf"[(（] ?{_PRIORITY} ?(?:[-–—:：,，|｜·] ?[^()（）]{{0,20}}?{_LIFETIME}[^()（）]{{0,20}})?[)）]",
        re.I,
    ),
    # "P2 - Temporary (30 days)"
    re.compile(rf"^\W{{0,4}}{_PRIORITY}(?!\d).{{0,40}}?{_LIFETIME}", re.IGNORECASE),
]
REMEMBERED_HEADINGS = ("Remembered", "记住的事")  # for items that fit under no other heading of a core file


@dataclass(frozen=True)
class Tag:
    """A priority with its expiry or creation date, and the offsets of the tag in its note."""

    priority: int
    expires: date | None = None
    created: date | None = None
    problem: str | None = None  # why a date in it can't be used
    start: int = 0
    end: int = 0


def find_tags(text: str, start: int = 0) -> Iterator[Tag]:
    """Yield each bracketed tag, wherever it stands. The `items` module decides whether it counts there."""
    for match in _IN_PARENTHESES.finditer(text, start):
        priority = int(match["priority"])
        yield Tag(priority, problem="a tag takes square brackets", start=match.start(), end=match.end())
    for match in _BRACKETED.finditer(text, start):
        is_link_label = text.startswith("(", match.end()) and not match["inner"] and not match["more"]
        if not is_link_label:
            yield _read_tag(match)


def _read_tag(match: re.Match[str]) -> Tag:
    """Make a tag from a match of `_BRACKETED`. A date in brackets of its own is a creation date."""
    priority = int(match["priority"])
    inner = match["inner"] or ""
    more = match["more"].lstrip("*_ \t\u3000\\")[1:-1]
    expiries = []
    creations = []
    has_key = False
    for written in _SEPARATOR.split(f"{inner}|{more}"):
        field = _FIELD.fullmatch(written)
        if not field or not written.strip():
            continue
        key = (field["key"] or "").lower()
        if key:
            has_key = True
        if key in EXPIRY_FIELDS:
            expiries.append(field["value"])
        elif not key or key in CREATION_FIELDS:
            creations.append(field["value"])
    if inner and not has_key:
        # `[P1|2026-05-01]` says neither that the item was made then nor that it ends then.
        problem = f"write expire: before the date, as in [P{priority}|expire:YYYY-MM-DD]"
        return Tag(priority, problem=problem, start=match.start(), end=match.end())
    return _dated_tag(priority, expiries, creations, match.start(), match.end())


def may_have_tags(text: str) -> bool:
    """Return False if no part of the text can be a tag. This is much quicker than reading the items."""
    return _BEFORE_PRIORITY.search(text) is not None


def without_tags(line: str) -> str:
    return _BRACKETED.sub("", line)


def escape_tags(text: str) -> str:
    """Turn `[P0]` into `[P-0]`, which a person reads the same way but which is no tag."""
    return _BEFORE_PRIORITY.sub(r"\1-", text)


def tag_of_fields(field: Callable[..., str | None]) -> Tag | None:
    """Return the tag that frontmatter or a JSON record has as fields. `field` looks a value up by names."""
    match = re.fullmatch(_PRIORITY, (field("priority") or "").strip())
    if not match:
        return None
    expiries = []
    creations = []
    if expiry := field(*EXPIRY_FIELDS):
        expiries.append(expiry)
    if creation := field(*CREATION_FIELDS):
        creations.append(creation)
    return _dated_tag(int(match["priority"]), expiries, creations)


def priority_of_heading(title: str) -> int | None:
    """Return the priority that a heading gives to its items.

    `Topic (P1 - 90天)` gives 1, but `P1 (fix this week)` gives None.
    """
    for form in _CLASS_FORMS:
        if match := form.search(title):
            return int(match["priority"])
    return None


def format_tag(priority: int, expires: date | None) -> str:
    """Write a tag in the standard form."""
    if expires:
        return f"[P{priority}|expire:{expires.isoformat()}]"
    return f"[P{priority}]"


def rewrite_tag(tag: str, priority: int, expires: date | None) -> str:
    """Change the priority and the expiry in a tag's text, and keep the rest of its spelling.

    If `tag` is empty, return a new tag with a space after it.
    """
    match = re.search(_PRIORITY, tag)
    if not match:
        return format_tag(priority, expires) + " "
    head = tag[: match.start("priority")] + str(priority)
    rest = tag[match.end() :]
    if not expires:
        rest = _EXPIRY.sub("", rest)
        return head + _EMPTY_BRACKETS.sub("", rest)
    rest, replaced = _EXPIRY.subn(rf"\g<lead>\g<key>{expires.isoformat()}", rest)
    if not replaced:
        head += f"|expire:{expires.isoformat()}"
    return head + rest


def _dated_tag(priority: int, expiries: list[str], creations: list[str], start: int = 0, end: int = 0) -> Tag:
    """Make a tag from its dates as they were written. A creation date is read only if there is no expiry."""
    try:
        days = {parse_date(value) for value in expiries or creations}
    except ValueError as error:
        return Tag(priority, problem=str(error), start=start, end=end)
    if len(days) > 1:
        return Tag(priority, problem="it has two different dates", start=start, end=end)
    day = next(iter(days), None)
    if expiries:
        return Tag(priority, expires=day, start=start, end=end)
    return Tag(priority, created=day, start=start, end=end)
