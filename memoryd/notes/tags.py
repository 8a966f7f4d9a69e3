"""Priority tags, in the spellings that people type. This is their only parser."""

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

_OPEN, _CLOSE, _INSIDE, _GAP = r"[\[【［]", r"[\]】］]", r"[^\[\]【】［］\n]{0,60}", r"[ \t\u3000]{0,3}"
_P = rf"[PpＰｐ]{_GAP}(?P<priority>[012０１２])"
_KEY = "|".join(sorted(EXPIRY_FIELDS + CREATION_FIELDS, key=len, reverse=True))
_DATE_START = r"\d{1,4} ?[-/.年－／]|\d{8}"
_BRACKETED = re.compile(
    rf"{_OPEN}{_GAP}{_P}{_GAP}(?:(?:[|｜,，;；]|[-:：/]?{_GAP}(?=(?:{_KEY})))(?P<inner>{_INSIDE}))?\\?{_CLOSE}"
    rf"(?P<more>(?:[*_]{{0,4}}{_GAP}\\?{_OPEN}{_GAP}(?={_KEY}|{_DATE_START}){_INSIDE}{_CLOSE}(?!\()){{0,2}})",
    re.IGNORECASE,
)
_FIELD = re.compile(rf"\s*+(?:(?P<key>{_KEY})\s*+[:：=]?)?\s*+(?P<value>.*?)[\s\\]*", re.IGNORECASE)
_SEPARATOR = re.compile(rf"[|｜;；]|[,，](?=\s*(?:{_KEY}))|{_CLOSE}[*_\s\\]*{_OPEN}", re.IGNORECASE)
_EXPIRY_KEY = "|".join(sorted(EXPIRY_FIELDS, key=len, reverse=True))
_EXPIRY = re.compile(
    rf"(?P<lead>[|｜,，;；:：/-]?\s*+)(?P<key>(?:{_EXPIRY_KEY})\s*+[:：=]?\s*+)"
    rf".*?(?=\s*+(?:\\?{_CLOSE}|[|｜;；]|[,，]\s*[^\d\s]))",
    re.IGNORECASE,
)
_ROUND = re.compile(rf"[(（]{_GAP}{_P}\W{{1,3}}(?:{_EXPIRY_KEY})[^()（）\n]{{1,40}}[)）]", re.IGNORECASE)

_LIFETIME = r"(?:\d{1,4} ?(?:天|日|days?|d)\b|永久|长期|临时|短期|permanent|forever|temporary|never expires?)"
_CLASS_FORMS = [
    re.compile(
        rf"[(（] ?{_P} ?(?:[-–—:：,，|｜·] ?[^()（）]{{0,20}}?{_LIFETIME}[^()（）]{{0,20}})?[)）]", re.I
    ),
    re.compile(rf"^\W{{0,4}}{_P}(?!\d).{{0,40}}?{_LIFETIME}", re.IGNORECASE),
]
REMEMBERED_HEADINGS = ("Remembered", "记住的事")  # for items that fit under no other heading of a core file


@dataclass(frozen=True)
class Tag:
    priority: int
    expires: date | None = None
    created: date | None = None
    problem: str | None = None  # why a date in it can't be used
    start: int = 0
    end: int = 0


def find_tags(text: str, start: int = 0) -> Iterator[Tag]:
    """Each bracketed tag, wherever it stands. Whether it counts there is for `items` to say."""
    for match in _ROUND.finditer(text, start):
        yield Tag(
            int(match["priority"]),
            problem="a tag takes square brackets",
            start=match.start(),
            end=match.end(),
        )
    for match in _BRACKETED.finditer(text, start):
        if text[match.end() : match.end() + 1] == "(" and not match["inner"] and not match["more"]:
            continue  # a link's label
        more = match["more"].lstrip("*_ \t\u3000\\")[1:-1]
        fields = [
            _FIELD.fullmatch(f) for f in _SEPARATOR.split(f"{match['inner'] or ''}|{more}") if f.strip()
        ]
        expiries = [f["value"] for f in fields if f and (f["key"] or "").lower() in EXPIRY_FIELDS]
        creations = [f["value"] for f in fields if f and (f["key"] or "ts").lower() in CREATION_FIELDS]
        if match["inner"] and not expiries and not any(f and f["key"] for f in fields):
            # `[P1|2026-05-01]` says neither that the item was made then nor that it ends then.
            problem = f"write expire: before the date, as in [P{int(match['priority'])}|expire:YYYY-MM-DD]"
            yield Tag(int(match["priority"]), problem=problem, start=match.start(), end=match.end())
        else:
            yield _dated(int(match["priority"]), expiries, creations, match.start(), match.end())


def without_tags(line: str) -> str:
    return _BRACKETED.sub("", line)


def defuse_tags(text: str) -> str:
    """`[P0]` becomes `[P-0]`: it reads the same, and is no tag."""
    return re.sub(rf"((?:{_OPEN}|[(（]|\*\*){_GAP}[PpＰｐ])(?={_GAP}[012０１２])", r"\1-", text)


def tag_of_fields(field: Callable[..., str | None]) -> Tag | None:
    """The tag that frontmatter or a JSON record spells out, given a look-up of its fields."""
    match = re.fullmatch(_P, (field("priority") or "").strip())
    if not match:
        return None
    expiry, creation = field(*EXPIRY_FIELDS), field(*CREATION_FIELDS)
    return _dated(int(match["priority"]), [expiry] if expiry else [], [creation] if creation else [])


def class_of_heading(title: str) -> int | None:
    """The priority that a heading gives its items: `Topic (P1 - 90天)`, but not `P1 (fix this week)`."""
    for form in _CLASS_FORMS:
        if match := form.search(title):
            return int(match["priority"])
    return None


def spell(priority: int, expires: date | None) -> str:
    return f"[P{priority}|expire:{expires.isoformat()}]" if expires else f"[P{priority}]"


def respell(tag: str, priority: int, expires: date | None) -> str:
    """A tag with this priority and expiry, and all else in it as it was. An empty one is made."""
    head = re.search(_P, tag)
    if not head:
        return spell(priority, expires) + " "
    before, rest = tag[: head.start("priority")] + str(priority), tag[head.end() :]
    if not expires:
        return before + re.sub(rf"{_OPEN}\s*\\?{_CLOSE}", "", _EXPIRY.sub("", rest))
    rest, found = _EXPIRY.subn(rf"\g<lead>\g<key>{expires.isoformat()}", rest)
    return before + ("" if found else f"|expire:{expires.isoformat()}") + rest


def _dated(priority: int, expiries: list[str], creations: list[str], start: int = 0, end: int = 0) -> Tag:
    try:
        days = {parse_date(value) for value in expiries or creations}
        if len(days) > 1:
            raise ValueError("it has two different dates")
    except ValueError as error:
        return Tag(priority, problem=str(error), start=start, end=end)
    day = next(iter(days), None)
    return Tag(priority, day if expiries else None, None if expiries else day, None, start, end)
