"""Read the days that an option such as `--since` names. An option takes every time that a query can name."""

import re
import unicodedata
from datetime import date, timedelta

from memoryd.api.errors import UsageError
from memoryd.text.dates import Period, months, parse_date
from memoryd.text.hanzi import simplified
from memoryd.text.time_phrases import find_times

# In a query these two forms could be quantities, so only an option takes them.
# "7d" or "2w"
_COUNTED_BACK = re.compile(r"(?P<count>\d{1,4})(?P<unit>[dw])")
# "2026", "2026-6" or "2026年6月"
_YEAR_OR_MONTH = re.compile(r"(?P<year>[12]\d{3})(?:[-/年](?P<month>0?[1-9]|1[0-2])月?)?")
_DAYS_IN = {"d": 1, "w": 7}


def read_period(option: str, text: str, today: date) -> Period:
    """Return the first and last day that `text` names, or raise a UsageError that names the `option`."""
    if back := _COUNTED_BACK.fullmatch(text):
        day = today - timedelta(int(back["count"]) * _DAYS_IN[back["unit"]])
        return day, day
    if named := _YEAR_OR_MONTH.fullmatch(text):
        return months(int(named["year"]), int(named["month"] or 1), int(named["month"] or 12))
    try:
        day = parse_date(text)
    except ValueError as error:
        if period := _as_in_a_query(text, today):
            return period
        raise UsageError(
            f"{option}: {error}. YYYY-MM, YYYY, 7d, 2w, yesterday, last week and 上个月 work too.",
            param=option,
        ) from None
    return day, day


def _as_in_a_query(text: str, today: date) -> Period | None:
    """Return the period that all of `text` names. With no year, it is the latest one that has begun."""
    text = simplified(unicodedata.normalize("NFKC", text[:80])).strip()
    for phrase in (text, f"in {text}"):  # a query needs "in" before a month's name
        for mention in find_times(phrase, today):
            if (mention.start, mention.end) == (0, len(phrase)):
                begun = [period for period in mention.periods if period[0] <= today]
                return max(begun or mention.periods)
    return None


def read_day(option: str, text: str) -> date:
    """Return the one date that `text` spells, or raise a UsageError that names the `option`."""
    try:
        return parse_date(text)
    except ValueError as error:
        raise UsageError(f"{option}: {error}.", param=option) from None
