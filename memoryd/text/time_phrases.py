"""The times that a query names, in Chinese or English: 5月12日, 6月上旬, 上周, "in May 2023", "yesterday".

Digits alone name a time only as a year, a month and perhaps a day. So `3.11`, `8080` and `6/10` don't.
"""

import contextlib
import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from memoryd.text.dates import MONTHS, Period, months

_YEARS_BACK = 8  # a date with no year is that day in each of these
_MAX_MENTIONS = 4

_NUMBERS = {"a": 1, "an": 1, "两": 2, "few": 3, "a few": 3, "几": 3, "couple of": 2, "a couple of": 2}
_NUMBERS |= {word: n for n, word in enumerate(["one", "two", "three", "four", "five", "six", "seven"], 1)}
_NUMBERS |= {"eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12}
_DIGITS = "一二三四五六七八九"
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_STEPS = {"上上": -2, "上": -1, "本": 0, "这": 0, "下": 1, "今": 0, "去": -1, "前": -2, "明": 1}
_STEPS |= {"last": -1, "this": 0, "next": 1}
_DAYS_BACK = {"大前天": 3, "前天": 2, "day before yesterday": 2, "yesterday": 1, "last night": 1, "昨": 1}
_UNITS = {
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
_PARTS = {
    (1, 10): ("上旬", "初", "early", "beginning of", "start of"),
    (11, 20): ("中旬", "mid", "middle of"),
    (21, 31): ("下旬", "底", "末", "late", "end of"),
    (1, 7): ("第一周", "first week of"),
    (8, 14): ("第二周", "second week of"),
    (15, 21): ("第三周", "third week of"),
    (22, 31): ("最后一周", "last week of"),
}
_PART_DAYS = {word: days for days, words in _PARTS.items() for word in words}
_SEASONS = {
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

_N = rf"(?:\d{{1,3}}|[{_DIGITS}十两几]{{1,3}})"
_COUNT = rf"(?P<count>(?<![\w.第]){_N}|\b(?:{'|'.join(word for word in _NUMBERS if word.isascii())}))"
_UNIT = rf" ?个?(?P<unit>{'|'.join(_UNITS)})s?"
_YEAR = r"(?<![\w.:/#-])(?P<year>(?:19|20)\d\d)"
_END = r"(?![a-z\d]|[.:/-]\d)"
_ZH_YEAR = r"(?:(?<!\d)(?P<year>(?:19|20)\d\d) ?|(?P<years>[今去前明]))年"
_EN_YEAR = rf"(?:,? (?:of )?(?:{_YEAR}{_END}|(?P<years>last|this) year\b))"
_NAME = rf"\b(?P<name>{'|'.join(f'{m[:3]}(?:{m[3:]})?' for m in MONTHS)}|sept)\b\.?"
_DAY = r"(?<![\w.:])(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_EN_PART = rf"\b(?P<part>{'|'.join(word for word in _PART_DAYS if word.isascii())})[ -]"
_ZH_PART = rf"(?P<part>{'|'.join(word for word in _PART_DAYS if not word.isascii())})"
_ZH_DAY_END = r"(?:[日号]|(?:(?<=月\d)|(?<=月\d\d))(?= |$))"  # 5月12 needs no 日
_ZH_WEEK = "个?(?:周|星期|礼拜)"
_ZH_STEP = "(?P<step>上上|上|本|这|下)(?:(?<![本这])一)?"
_DURING = r"\b(?:in|during|of|since|from|until|before|after|around|last|this) (?:the )?"
_RANGE = re.compile(r" ?(?:到|至|~|-|–|to|through|until) ?")

# What would be read as a time, and is none.
_LOOK_ALIKES = [
    # The verb: "this may fail", "step 2 may fail".
    r"\b(?:this|(?<!\bon )(?<!\bthe )(?<!from )(?<!since )(?<!until )\d+) (?-i:may)"
    "(?= (?!to |through |until )[a-z])",
    # A calendar version: "certifi 2024.8.30". Zeros in front of the month make it a date again.
    r"\b(?!(?:on|of|since|from|to|until|before|after|around) )[a-z]\w* \d{4}\.[1-9]\d?\.\d+",
    r"(?:[=@]|\b(?:version|(?:upgrade|downgrade|update|bump)(?:e?d)? to) "
    r"|版本号?[是为:]? ?|(?:[升降]级|更新)[到至] ?)\d{4}\.\d+\.\d+|\d{4}\.\d+\.\d+ ?版",
    # A quantity: "a timeout of 2000 ms".
    r"\bports? (?:from |of )?\d+|\b\d{4} (?:ms|px|[kmg]b|(?:second|byte|bit|token|line|row|request|time)s)\b",
    # Chinese has no spaces, so one word's end and the next one's start can spell a time: 版本周报, 当前年份.
    "(?:[版脚成基文样副根]本|(?<![上下离在])线[上下]|(?<![所可])以[上下前]|(?<![参增添])加上|[马晚早]上|之[上下前]"
    "|(?<![周期拜])一下|(?<![项题节])目前|[当提此先向]前|[如至]今|[过失]去|[统唯同每]一|双11)(?=一?个?[天日周星礼月年])",
]

Found = dict[str, str]


class Mention(NamedTuple):
    start: int
    end: int
    periods: tuple[Period, ...]


def _number(text: str) -> int:
    if text.isdigit() or text in _NUMBERS:
        return _NUMBERS.get(text) or int(text)
    tens, ten, ones = text.rpartition("十")
    return (10 * (_DIGITS.index(tens) + 1) if ten else 0) + (_DIGITS.index(ones) + 1 if ones else 0)


def _calendar(found: Found, today: date) -> Iterator[Period]:
    """A year, or a part of one."""
    if "year" in found:
        years = [int(found["year"])]
    elif "years" in found:
        years = [today.year + _STEPS[found["years"]]]
    else:
        years = [today.year - back for back in range(_YEARS_BACK)]
    for year in years:
        with contextlib.suppress(ValueError):  # February 29th
            yield _within_year(found, year)


def _within_year(found: Found, year: int) -> Period:
    if "quarter" in found:
        last = 3 * _number(found["quarter"])
        return months(year, last - 2, last)
    if "half" in found:
        return months(year, 1, 6) if found["half"] == "上" else months(year, 7, 12)
    if "season" in found:
        start = date(year, _SEASONS[found["season"]], 1)
        return start, start + timedelta(91)
    if "name" in found:
        month = [name[:3] for name in MONTHS].index(found["name"][:3]) + 1
    elif "month" in found:
        month = _number(found["month"])
    else:
        return months(
            year, *{"初": (1, 2), "底": (11, 12), "末": (11, 12)}.get(found.get("part", ""), (1, 12))
        )
    if "day" in found:
        return date(year, month, _number(found["day"])), date(
            year, month, _number(found.get("to", found["day"]))
        )
    start, end = months(year, month, month)
    first, last = _PART_DAYS.get(found.get("part", ""), (1, 31))
    return start.replace(day=first), end.replace(day=min(last, end.day))


def _month(found: Found, today: date) -> Iterator[Period]:
    year, month = divmod(12 * today.year + today.month - 1 + _STEPS[found["step"]], 12)
    yield _within_year(found | {"month": str(month + 1)}, year)


def _quarter(found: Found, today: date) -> Iterator[Period]:
    year, quarter = divmod(4 * today.year + (today.month - 1) // 3 + _STEPS[found["step"]], 4)
    yield _within_year({"quarter": str(quarter + 1)}, year)


def _week(found: Found, today: date) -> Iterator[Period]:
    monday = today + timedelta(7 * _STEPS[found.get("step", "this")] - today.weekday())
    name = found.get("weekday", "")
    if name in _WEEKDAYS:  # "last Friday" and "on Friday" are both the latest one
        back = (today.weekday() - _WEEKDAYS.index(name)) % 7
        day = today - timedelta(back or 7 * (found.get("step") == "last"))
        yield day, day
    elif name in ("", "末", "end"):
        yield monday + timedelta(5 if name else 0), monday + timedelta(6)
    else:
        day = monday + timedelta(6 if name in "日天" else _number(name) - 1)
        day -= timedelta(7 if day > today and "step" not in found else 0)
        yield day, day


def _day(found: Found, today: date) -> Iterator[Period]:
    day = today - timedelta(_DAYS_BACK.get(found.get("back", ""), 0))
    yield day, day


def _ago(found: Found, today: date) -> Iterator[Period]:
    unit, vague = _UNITS[found["unit"]], found["count"] in ("几", "few", "a few")
    day = today - timedelta(_number(found["count"]) * unit)
    slack = timedelta(2 * unit if vague else unit // 2)
    yield day - slack, day + slack


def _lately(found: Found, today: date) -> Iterator[Period]:
    yield today - timedelta(_number(found.get("count", "1")) * _UNITS[found["unit"]]), today


# The most specific first: what one form has taken, no later one reads.
_FORMS: list[tuple[str, Callable[[Found, date], Iterator[Period]]]] = [
    (rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:T[\d:]+Z?)?{_END}", _calendar),
    (rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d){_END}", _calendar),
    (rf"{_YEAR}[-/](?P<month>\d\d){_END}", _calendar),
    (rf"{_ZH_STEP}个?月(?:(?P<day>{_N})[日号]|{_ZH_PART})?", _month),
    (
        rf"(?:{_ZH_YEAR}的? ?)?(?<![\d.])(?P<month>{_N}) ?月份?"
        rf"(?: ?(?P<day>{_N}) ?(?:[日号]?[到至~-](?P<to>{_N}))?{_ZH_DAY_END}|的?{_ZH_PART})?",
        _calendar,
    ),
    (rf"{_ZH_STEP}个?季度", _quarter),
    (r"\b(?P<step>last|this|next) quarter\b", _quarter),
    (rf"{_YEAR}[ 年-]?q(?P<quarter>[1-4]){_END}", _calendar),
    (rf"(?:{_ZH_YEAR}的?)?(?:第?(?P<quarter>[1-4一二三四])季度|(?P<half>[上下])半年)", _calendar),
    (rf"{_ZH_YEAR}的?(?:(?P<season>[春夏秋冬])[天季]|(?P<part>[初底末]))?", _calendar),
    (rf"{_NAME} {_DAY}(?:[-–](?P<to>\d\d?))?{_END}{_EN_YEAR}?", _calendar),
    (rf"{_DAY} (?:of )?{_NAME}{_EN_YEAR}?", _calendar),
    (rf"{_EN_PART}{_NAME}{_EN_YEAR}?", _calendar),
    (rf"{_NAME}{_EN_YEAR}", _calendar),
    (rf"{_DURING}{_NAME}", _calendar),  # alone, "may" and "march" are verbs
    (rf"\b(?:q(?P<quarter>[1-4])|(?P<season>spring|summer|autumn|fall|winter)){_EN_YEAR}", _calendar),
    (rf"(?:最近|过去|近|这|\b(?:past|last) ){_COUNT}{_UNIT}(?![a-z])", _lately),
    (rf"\bpast{_UNIT}(?![a-z])", _lately),
    (rf"{_COUNT}{_UNIT}(?:[以之]?前(?!端)| ago\b)", _ago),
    (r"前(?P<count>几)(?P<unit>天)", _ago),
    (rf"{_DURING}{_YEAR}{_END}|\b(?P<years>last|this) year\b", _calendar),
    (r"\b(?P<step>last|this|next) month\b", _month),
    (r"\b(?P<step>last|this|next) week(?P<weekday>end)?\b", _week),
    (rf"\b(?:(?P<step>last)|on) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _week),
    (
        rf"{_ZH_STEP}{_ZH_WEEK}(?![期边围])"
        "(?:(?!一[共直些起]|天气|日[志报程记常])(?P<weekday>[一二三四五六日天末])(?![个次遍]))?",
        _week,
    ),
    (rf"(?<![每{_DIGITS}两\d]){_ZH_WEEK}(?P<weekday>[一二三四五六日天])(?![次遍])", _week),
    (r"(?P<back>大前天|前天|昨)(?:[天日晚夜])?|今[天日早晚]", _day),
    (r"\b(?:(?P<back>day before yesterday|yesterday|last night)|today|tonight|this morning)\b", _day),
]
# ASCII, so that a Chinese character ends an English word or a number.
_PATTERNS = [(re.compile(form, re.ASCII | re.IGNORECASE), read) for form, read in _FORMS]
_LOOK_ALIKE = re.compile("|".join(_LOOK_ALIKES), re.ASCII | re.IGNORECASE)


def find_times(text: str, today: date) -> list[Mention]:
    """The times in `text`, which must be in NFKC and Simplified Chinese. "A to B" is one."""
    mentions: list[Mention] = []
    rest = _LOOK_ALIKE.sub(lambda match: "\0" * len(match[0]), text)
    for pattern, read in _PATTERNS:
        for match in pattern.finditer(rest):
            found = {name: value.lower() for name, value in match.groupdict().items() if value}
            with contextlib.suppress(ValueError, OverflowError):  # 13月, or a thousand years ago
                periods = tuple((first, last) for first, last in read(found, today) if first <= last)
                mentions += [Mention(*match.span(), periods)] if periods else []
            rest = rest[: match.start()] + "\0" * len(match[0]) + rest[match.end() :]
    joined: list[Mention] = []
    for mention in sorted(mentions)[:_MAX_MENTIONS]:
        if joined and (spans := _spans(joined[-1], mention, text)):
            joined[-1] = Mention(joined[-1].start, mention.end, spans)
        else:
            joined.append(mention)
    return joined


def _spans(one: Mention, other: Mention, text: str) -> tuple[Period, ...]:
    if not _RANGE.fullmatch(text, one.end, other.start):
        return ()
    ends = sorted(last for _, last in other.periods)
    return tuple(
        (first, next(e for e in ends if e >= first)) for first, _ in one.periods if first <= ends[-1]
    )
