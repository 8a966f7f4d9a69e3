"""Calendar dates in names, headings and fields. Only a spelling with one reading counts."""

import calendar
import re
import unicodedata
from datetime import date

Period = tuple[date, date]  # its first and last day

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = _MONTH_NAMES.split()
_MONTH = "(?P<name>" + "|".join(f"{m[:3]}(?:{m[3:]})?" for m in MONTHS) + r"|sept)\.?"
_YEAR = r"(?P<year>(?:19|2[01])\d\d)"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"


def _forms(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE | re.ASCII) for pattern in patterns]


_FULL = _forms(
    rf"{_YEAR}(?P<mark>[-/._‐‑–—−])(?P<month>\d{{1,2}})(?P=mark)(?P<day>\d{{1,2}})",
    rf"{_YEAR} ?[年년] ?(?P<month>\d{{1,2}}) ?[月월] ?(?P<day>\d{{1,2}})(?: ?[日号號일])?",
    rf"(?<![a-z]){_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?![a-su-z])",  # not inside a hash
    rf"\b{_MONTH} {_DAY},? {_YEAR}",
    rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",
)
_YEARLESS = _forms(
    r"(?P<month>\d{1,2}) ?月 ?(?P<day>\d{1,2}) ?[日号號]",
    rf"\b{_MONTH} {_DAY}\b(?!:)",
    rf"(?<![:.\w]){_DAY} {_MONTH}\b",
)
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2{_YEAR}")
_CLOCK = re.compile(r"(?:[T ] ?\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?)$", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def _date_of(match: re.Match[str], year: int | None = None) -> date | None:
    found = match.groupdict()
    name = (found.get("name") or "")[:3].lower()
    month = [m[:3] for m in MONTHS].index(name) + 1 if name else int(found["month"])
    try:
        return date(year or int(found["year"]), month, int(found["day"]))
    except ValueError:
        return None


def find_date(text: str, year: int | None = None) -> date | None:
    """A full date anywhere in `text`. Given a `year`, "6月10日" and "June 10" count too; "6/10" never."""
    if not _DIGIT.search(text):
        return None
    text = unicodedata.normalize("NFKC", text)
    for forms, borrowed in ((_FULL, None), (_YEARLESS if year else [], year)):
        for form in forms:
            for match in form.finditer(text):
                if found := _date_of(match, borrowed):
                    return found
    return None


def parse_date(text: str) -> date:
    """The date that all of `text` spells, perhaps with a time after it. ValueError says why there is none."""
    text = _CLOCK.sub("", " ".join(unicodedata.normalize("NFKC", text[:80]).split()))
    text = re.sub(r" ?([-/]) ?", r"\1", text).strip("'\" ")
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[3])
        if first != second and 0 < min(first, second) <= max(first, second) <= 12:
            raise ValueError(f"{text} could be day first or month first; write it as YYYY-MM-DD")
        text = f"{match['year']}-{min(first, second)}-{max(first, second)}"
    for form in _FULL:
        if match := form.fullmatch(text):
            if found := _date_of(match):
                return found
            raise ValueError(f"{text} is not a day of the calendar")
    if re.fullmatch(r"\d{4}-\d\d?-\d\d?", text):
        raise ValueError(f"{text} is outside the years 1900 to 2199")
    raise ValueError(f"{text or 'an empty value'} is not a date; write it as YYYY-MM-DD")


def months(year: int, first: int, last: int) -> Period:
    """The period from the start of the month `first` to the end of the month `last`."""
    return date(year, first, 1), date(year, last, calendar.monthrange(year, last)[1])


def date_in_words(day: date) -> str:
    """A date as questions spell it, so that a log is found by its day."""
    return f"{day.isoformat()} {MONTHS[day.month - 1]} {day.year}年{day.month}月{day.day}日"
