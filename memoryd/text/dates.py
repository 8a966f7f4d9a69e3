"""Read calendar dates in names, headings and fields. A spelling counts only if it is unambiguous."""

import calendar
import re
import unicodedata
from datetime import date

Period = tuple[date, date]  # its first and last day

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = _MONTH_NAMES.split()
_MONTH_ABBREVIATIONS = [name[:3] for name in MONTHS]
# The alternatives for a month's name: "jan(?:uary)?|feb(?:ruary)?|…|sept".
MONTH_NAME_PATTERN = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
_MONTH = rf"(?P<name>{MONTH_NAME_PATTERN})\.?"
_YEAR = r"(?P<year>(?:19|2[01])\d\d)"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"


def _forms(*patterns: str) -> list[re.Pattern[str]]:
    """Compile patterns for a date, so that none matches inside a longer number."""
    return [re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE | re.ASCII) for pattern in patterns]


_FULL = _forms(
    # "2026-05-01" or "2026_5_1"
    rf"{_YEAR}(?P<mark>[-/._‐‑–—−])(?P<month>\d{{1,2}})(?P=mark)(?P<day>\d{{1,2}})",
    # "2026年5月1日" or "2026년 5월 1일"
    rf"{_YEAR} ?[年년] ?(?P<month>\d{{1,2}}) ?[月월] ?(?P<day>\d{{1,2}})(?: ?[日号號일])?",
    # "20260501" or "20260501T10", but not inside a hash
    rf"(?<![a-z]){_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?![a-su-z])",
    rf"\b{_MONTH} {_DAY},? {_YEAR}",  # "May 1st, 2026"
    rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",  # "1 May 2026"
)
_YEARLESS = _forms(
    r"(?P<month>\d{1,2}) ?月 ?(?P<day>\d{1,2}) ?[日号號]",  # "5月1日"
    rf"\b{_MONTH} {_DAY}\b(?!:)",  # "May 1"
    rf"(?<![:.\w]){_DAY} {_MONTH}\b",  # "1 May"
)
# "31/05/2026" or "5.31.2026"
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2{_YEAR}")
# A time of day at the end: " 09:00" or "T10:00:00.5+08:00".
_CLOCK = re.compile(r"(?:[T ] ?\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?)$", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def month_number(name: str) -> int:
    """Return the number, from 1 to 12, of a month's English name or abbreviation."""
    return _MONTH_ABBREVIATIONS.index(name[:3].lower()) + 1


def _date_of(match: re.Match[str], year: int | None = None) -> date | None:
    """Return the date that a form matched, or None if the calendar has no such day."""
    found = match.groupdict()
    month = month_number(found["name"]) if "name" in found else int(found["month"])
    try:
        return date(year or int(found["year"]), month, int(found["day"]))
    except ValueError:
        return None


def _first_date(forms: list[re.Pattern[str]], text: str, year: int | None = None) -> date | None:
    for form in forms:
        for match in form.finditer(text):
            if found := _date_of(match, year):
                return found
    return None


def find_date(text: str, year: int | None = None) -> date | None:
    """Find a full date anywhere in `text`.

    Given a `year`, "6月10日" and "June 10" count too. "6/10" never does.
    """
    if not _DIGIT.search(text):
        return None
    text = unicodedata.normalize("NFKC", text)
    found = _first_date(_FULL, text)
    if found is None and year:
        return _first_date(_YEARLESS, text, year)
    return found


def parse_date(text: str) -> date:
    """Read all of `text` as a date, perhaps with a time after it. A ValueError says what is wrong."""
    text = unicodedata.normalize("NFKC", text[:80])
    text = " ".join(text.split())
    text = _CLOCK.sub("", text)
    text = re.sub(r" ?([-/]) ?", r"\1", text).strip("'\" ")
    if match := _YEAR_LAST.fullmatch(text):
        # Only the smaller number can be the month, unless both can.
        month, day = sorted((int(match[1]), int(match[3])))
        if 0 < month < day <= 12:
            raise ValueError(f"{text} could be day first or month first; write it as YYYY-MM-DD")
        text = f"{match['year']}-{month}-{day}"
    for form in _FULL:
        if match := form.fullmatch(text):
            if found := _date_of(match):
                return found
            raise ValueError(f"{text} is not a day of the calendar")
    if re.fullmatch(r"\d{4}-\d\d?-\d\d?", text):
        raise ValueError(f"{text} is outside the years 1900 to 2199")
    raise ValueError(f"{text or 'an empty value'} is not a date; write it as YYYY-MM-DD")


def months(year: int, first: int, last: int) -> Period:
    """Return the period from the start of the month `first` to the end of the month `last`."""
    _, last_day = calendar.monthrange(year, last)
    return date(year, first, 1), date(year, last, last_day)


def date_in_words(day: date) -> str:
    """Spell a date in the ways that queries do, so that a log is found by its day."""
    return f"{day.isoformat()} {MONTHS[day.month - 1]} {day.year}年{day.month}月{day.day}日"
