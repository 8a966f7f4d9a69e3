"""Turn the words of a time phrase into periods of days.

Each `read_*` function takes the named groups that a pattern of `time_phrases` matched, in lower case, and
today's date. It yields each period that the phrase may mean.
"""

import contextlib
from collections.abc import Iterator
from datetime import date, timedelta

from memoryd.text.dates import Period, month_number, months

Groups = dict[str, str]

_YEARS_BACK = 8  # a date with no year is that day in each of this many years

_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {"a": 1, "an": 1, "两": 2, "few": 3, "a few": 3, "几": 3, "couple of": 2, "a couple of": 2}
NUMBERS |= {name: number for number, name in enumerate(_NUMBER_NAMES.split(), 1)}
_VAGUE_NUMBERS = ("几", "few", "a few")
CHINESE_DIGITS = "一二三四五六七八九"
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
# How many weeks, months or years a word moves away from the present one.
_STEPS = {"上上": -2, "上": -1, "本": 0, "这": 0, "下": 1, "今": 0, "去": -1, "前": -2, "明": 1}
_STEPS |= {"last": -1, "this": 0, "next": 1}
_DAYS_BACK = {"大前天": 3, "前天": 2, "day before yesterday": 2, "yesterday": 1, "last night": 1, "昨": 1}
DAYS_IN_UNIT = {
    "天": 1,
    "day": 1,
    "周": 7,
    "星期": 7,
    "礼拜": 7,
    "week": 7,
    "月": 30,
    "month": 30,
    "年": 365,
    "year": 365,
}
# The first and last day of each part of a month, and the words for that part.
_MONTH_PARTS = {
    (1, 10): ("上旬", "初", "early", "beginning of", "start of"),
    (11, 20): ("中旬", "mid", "middle of"),
    (21, 31): ("下旬", "底", "末", "late", "end of"),
    (1, 7): ("第一周", "first week of"),
    (8, 14): ("第二周", "second week of"),
    (15, 21): ("第三周", "third week of"),
    (22, 31): ("最后一周", "last week of"),
}
DAYS_OF_MONTH_PART = {word: days for days, words in _MONTH_PARTS.items() for word in words}
_MONTHS_OF_YEAR_PART = {"初": (1, 2), "底": (11, 12), "末": (11, 12)}
_FIRST_MONTH_OF_SEASON = {
    "spring": 3,
    "summer": 6,
    "autumn": 9,
    "fall": 9,
    "winter": 12,
    "春": 3,
    "夏": 6,
    "秋": 9,
    "冬": 12,
}


def _number(text: str) -> int:
    """Read a number such as "12", "a few" or "二十三". Raise a ValueError if it is none."""
    if text in NUMBERS:
        return NUMBERS[text]
    if text.isdigit():
        return int(text)
    tens, ten_sign, ones = text.rpartition("十")
    number = 0
    if ten_sign:
        number += 10 * (CHINESE_DIGITS.index(tens) + 1)  # no digit before 十 counts as one
    if ones:
        number += CHINESE_DIGITS.index(ones) + 1
    return number


def read_calendar(groups: Groups, today: date) -> Iterator[Period]:
    """Read a year or a part of one. With no year given, yield that part of each recent year."""
    if "year" in groups:  # a number, such as 2025
        years = [int(groups["year"])]
    elif "years" in groups:  # a word that counts from this year, such as "last" or 去
        years = [today.year + _STEPS[groups["years"]]]
    else:
        years = [today.year - back for back in range(_YEARS_BACK)]
    for year in years:
        with contextlib.suppress(ValueError):  # not every year has February 29th
            yield _within_year(groups, year)


def _within_year(groups: Groups, year: int) -> Period:
    """Return the quarter, half, season, month or days of `year` that the groups name, or else all of it."""
    if "quarter" in groups:
        return _quarter(year, _number(groups["quarter"]))
    if groups.get("half") == "上":
        return months(year, 1, 6)
    if "half" in groups:
        return months(year, 7, 12)
    if "season" in groups:
        start = date(year, _FIRST_MONTH_OF_SEASON[groups["season"]], 1)
        return start, start + timedelta(days=91)
    if "name" in groups:
        return _within_month(groups, year, month_number(groups["name"]))
    if "month" in groups:
        return _within_month(groups, year, _number(groups["month"]))
    first_month, last_month = _MONTHS_OF_YEAR_PART.get(groups.get("part", ""), (1, 12))
    return months(year, first_month, last_month)


def _within_month(groups: Groups, year: int, month: int) -> Period:
    """Return the days or the part of a month that the groups name, or else all of it."""
    if "day" in groups:
        first_day = _number(groups["day"])
        last_day = _number(groups.get("to", groups["day"]))
        return date(year, month, first_day), date(year, month, last_day)
    start, end = months(year, month, month)
    first_day, last_day = DAYS_OF_MONTH_PART.get(groups.get("part", ""), (1, 31))
    return start.replace(day=first_day), end.replace(day=min(last_day, end.day))


def _quarter(year: int, quarter: int) -> Period:
    last_month = 3 * quarter
    return months(year, last_month - 2, last_month)


def read_month(groups: Groups, today: date) -> Iterator[Period]:
    """Read a month that is counted from this one, such as "last month" or 上个月初."""
    months_since_year_0 = 12 * today.year + today.month - 1
    year, month_index = divmod(months_since_year_0 + _STEPS[groups["step"]], 12)
    yield _within_month(groups, year, month_index + 1)


def read_quarter(groups: Groups, today: date) -> Iterator[Period]:
    """Read a quarter that is counted from this one, such as "last quarter"."""
    quarters_since_year_0 = 4 * today.year + (today.month - 1) // 3
    year, quarter_index = divmod(quarters_since_year_0 + _STEPS[groups["step"]], 4)
    yield _quarter(year, quarter_index + 1)


def read_week(groups: Groups, today: date) -> Iterator[Period]:
    """Read a week, its weekend or one of its days, such as "last week", "on Friday" or 上周三."""
    this_monday = today - timedelta(days=today.weekday())
    monday = this_monday + timedelta(weeks=_STEPS[groups.get("step", "this")])
    sunday = monday + timedelta(days=6)
    name = groups.get("weekday")
    if name is None:
        yield monday, sunday
    elif name in ("末", "end"):
        yield sunday - timedelta(days=1), sunday
    elif name in WEEKDAYS:
        # "last Friday" and "on Friday" are both the latest one, but "last Friday" is never today.
        days_back = (today.weekday() - WEEKDAYS.index(name)) % 7
        if days_back == 0 and groups.get("step") == "last":
            days_back = 7
        day = today - timedelta(days=days_back)
        yield day, day
    else:
        day = sunday
        if name not in ("日", "天"):
            day = monday + timedelta(days=_number(name) - 1)
        if day > today and "step" not in groups:  # a bare 周五 is the latest one
            day -= timedelta(weeks=1)
        yield day, day


def read_recent_day(groups: Groups, today: date) -> Iterator[Period]:
    """Read a word such as "today", "yesterday" or 前天."""
    day = today - timedelta(days=_DAYS_BACK.get(groups.get("back", ""), 0))
    yield day, day


def read_ago(groups: Groups, today: date) -> Iterator[Period]:
    """Read a phrase such as "3 weeks ago". The period has a margin, as nobody counts exactly."""
    unit_days = DAYS_IN_UNIT[groups["unit"]]
    day = today - timedelta(days=_number(groups["count"]) * unit_days)
    margin = timedelta(days=unit_days // 2)
    if groups["count"] in _VAGUE_NUMBERS:
        margin = timedelta(days=2 * unit_days)
    yield day - margin, day + margin


def read_until_today(groups: Groups, today: date) -> Iterator[Period]:
    """Read a phrase such as "the past 3 days"."""
    days = _number(groups.get("count", "1")) * DAYS_IN_UNIT[groups["unit"]]
    yield today - timedelta(days=days), today
