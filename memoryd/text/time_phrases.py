"""Find the times that a query names, in Chinese or English: 5月12日, 上周, "in May 2023", "yesterday".

Digits alone name a time only as a year, a month and perhaps a day. So `3.11`, `8080` and `6/10` don't.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple

from memoryd.text.dates import MONTH_NAME_PATTERN, Period
from memoryd.text.time_readers import (
    CHINESE_DIGITS,
    DAYS_IN_UNIT,
    DAYS_OF_MONTH_PART,
    NUMBERS,
    WEEKDAYS,
    Groups,
    read_ago,
    read_calendar,
    read_month,
    read_quarter,
    read_recent_day,
    read_until_today,
    read_week,
)

_MAX_MENTIONS = 4

# "12" or "二十三"
_NUMBER = rf"(?:\d{{1,3}}|[{CHINESE_DIGITS}十两几]{{1,3}})"
# "3", "三" or "a few", but not the ordinal 第三
_COUNT = rf"(?P<count>(?<![\w.第]){_NUMBER}|\b(?:{'|'.join(word for word in NUMBERS if word.isascii())}))"
# " days" or "个月"
_UNIT = rf" ?个?(?P<unit>{'|'.join(DAYS_IN_UNIT)})s?"
# "2026", unless it is a part of a word, a version, a path or "#2026"
_YEAR = r"(?<![\w.:/#-])(?P<year>(?:19|20)\d\d)"
# The end of a number: no letter, digit or ".5" follows.
_END = r"(?![a-z\d]|[.:/-]\d)"
# "2026年" or "去年"
_ZH_YEAR = r"(?:(?<!\d)(?P<year>(?:19|20)\d\d) ?|(?P<years>[今去前明]))年"
# ", 2026" or " of last year"
_EN_YEAR = rf"(?:,? (?:of )?(?:{_YEAR}{_END}|(?P<years>last|this) year\b))"
_NAME = rf"\b(?P<name>{MONTH_NAME_PATTERN})\b\.?"  # "May" or "Sept."
# "12" or "12th"
_DAY = r"(?<![\w.:])(?P<day>\d{1,2})(?:st|nd|rd|th)?"
# "early " or "end of ", and "上旬" or "底"
_EN_PART = rf"\b(?P<part>{'|'.join(word for word in DAYS_OF_MONTH_PART if word.isascii())})[ -]"
_ZH_PART = rf"(?P<part>{'|'.join(word for word in DAYS_OF_MONTH_PART if not word.isascii())})"
_ZH_DAY_END = r"(?:[日号]|(?:(?<=月\d)|(?<=月\d\d))(?= |$))"  # 5月12 needs no 日
_ZH_WEEK = "个?(?:周|星期|礼拜)"
# "上", "上一" or "这"
_ZH_STEP = "(?P<step>上上|上|本|这|下)(?:(?<![本这])一)?"
# "in " or "since the "
_DURING = r"\b(?:in|during|of|since|from|until|before|after|around|last|this) (?:the )?"
# What joins two times into a range: " to " or "至".
_RANGE = re.compile(r" ?(?:到|至|~|-|–|to|through|until) ?")

# Text that would be read as a time, but is none.
_LOOK_ALIKES = [
    # The verb: "this may fail", "step 2 may fail".
    r"\b(?:this|(?<!\bon )(?<!\bthe )(?<!from )(?<!since )(?<!until )\d+) (?-i:may)"
    "(?= (?!to |through |until )[a-z])",
    # A calendar version: "certifi 2024.8.30". Zeros in front of the month make it a date again.
    r"\b(?!(?:on|of|since|from|to|until|before|after|around) )[a-z]\w* \d{4}\.[1-9]\d?\.\d+",
    # A version after a word that says so: "==2024.08.30", "upgraded to 2024.08.30" or "2024.8.30版".
    r"(?:[=@]|\b(?:version|(?:upgrade|downgrade|update|bump)(?:e?d)? to) "
    r"|版本号?[是为:]? ?|(?:[升降]级|更新)[到至] ?)\d{4}\.\d+\.\d+|\d{4}\.\d+\.\d+ ?版",
    # A quantity: "a timeout of 2000 ms".
    r"\bports? (?:from |of )?\d+|\b\d{4} (?:ms|px|[kmg]b|(?:second|byte|bit|token|line|row|request|time)s)\b",
    # Chinese has no spaces, so one word's end and the next one's start can spell a time: 版本周报, 当前年份.
    "(?:[版脚成基文样副根]本|(?<![上下离在])线[上下]|(?<![所可])以[上下前]|(?<![参增添])加上|[马晚早]上|之[上下前]"
    "|(?<![周期拜])一下|(?<![项题节])目前|[当提此先向]前|[如至]今|[过失]去|[统唯同每]一|双11)(?=一?个?[天日周星礼月年])",
]


class Mention(NamedTuple):
    """The span of a time phrase in a query, and each period that it may mean."""

    start: int
    end: int
    periods: tuple[Period, ...]


# Each pattern, with the function that reads its groups. The most specific come first, because text that
# one form has matched is hidden from the later ones.
_FORMS: list[tuple[str, Callable[[Groups, date], Iterator[Period]]]] = [
    # "2026-05-12" or "2026/5/12T10:00Z"
    (rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:T[\d:]+Z?)?{_END}", read_calendar),
    (rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d){_END}", read_calendar),  # "20260512"
    (rf"{_YEAR}[-/](?P<month>\d\d){_END}", read_calendar),  # "2026-05"
    # "上个月", "本月3号" or "上月底"
    (rf"{_ZH_STEP}个?月(?:(?P<day>{_NUMBER})[日号]|{_ZH_PART})?", read_month),
    # "去年5月", "5月12日到15日" or "6月上旬"
    (
        rf"(?:{_ZH_YEAR}的? ?)?(?<![\d.])(?P<month>{_NUMBER}) ?月份?"
        rf"(?: ?(?P<day>{_NUMBER}) ?(?:[日号]?[到至~-](?P<to>{_NUMBER}))?{_ZH_DAY_END}|的?{_ZH_PART})?",
        read_calendar,
    ),
    (rf"{_ZH_STEP}个?季度", read_quarter),  # "上个季度"
    (r"\b(?P<step>last|this|next) quarter\b", read_quarter),
    (rf"{_YEAR}[ 年-]?q(?P<quarter>[1-4]){_END}", read_calendar),  # "2026 Q2"
    # "去年第三季度" or "上半年"
    (rf"(?:{_ZH_YEAR}的?)?(?:第?(?P<quarter>[1-4一二三四])季度|(?P<half>[上下])半年)", read_calendar),
    # "2025年", "去年夏天" or "今年初"
    (rf"{_ZH_YEAR}的?(?:(?P<season>[春夏秋冬])[天季]|(?P<part>[初底末]))?", read_calendar),
    (rf"{_NAME} {_DAY}(?:[-–](?P<to>\d\d?))?{_END}{_EN_YEAR}?", read_calendar),  # "May 12-15, 2026"
    (rf"{_DAY} (?:of )?{_NAME}{_EN_YEAR}?", read_calendar),  # "12th of May"
    (rf"{_EN_PART}{_NAME}{_EN_YEAR}?", read_calendar),  # "early May"
    (rf"{_NAME}{_EN_YEAR}", read_calendar),  # "May 2026"
    (rf"{_DURING}{_NAME}", read_calendar),  # "in May"; alone, "may" and "march" are verbs
    # "Q2 2026" or "summer of last year"
    (rf"\b(?:q(?P<quarter>[1-4])|(?P<season>spring|summer|autumn|fall|winter)){_EN_YEAR}", read_calendar),
    # "最近三天" or "last 2 weeks"
    (rf"(?:最近|过去|近|这|\b(?:past|last) ){_COUNT}{_UNIT}(?![a-z])", read_until_today),
    (rf"\bpast{_UNIT}(?![a-z])", read_until_today),  # "past week"
    (rf"{_COUNT}{_UNIT}(?:[以之]?前(?!端)| ago\b)", read_ago),  # "三天前" or "a few weeks ago"
    (r"前(?P<count>几)(?P<unit>天)", read_ago),
    (rf"{_DURING}{_YEAR}{_END}|\b(?P<years>last|this) year\b", read_calendar),  # "in 2025" or "last year"
    (r"\b(?P<step>last|this|next) month\b", read_month),
    (r"\b(?P<step>last|this|next) week(?P<weekday>end)?\b", read_week),
    (rf"\b(?:(?P<step>last)|on) (?P<weekday>{'|'.join(WEEKDAYS)})\b", read_week),  # "on Friday"
    # "上周", "上周三" or "这个周末". In "上周一共" and "上周日志", the third character starts another word.
    (
        rf"{_ZH_STEP}{_ZH_WEEK}(?![期边围])"
        "(?:(?!一[共直些起]|天气|日[志报程记常])(?P<weekday>[一二三四五六日天末])(?![个次遍]))?",
        read_week,
    ),
    # "周五", but not "每周五" or "一周三次"
    (rf"(?<![每{CHINESE_DIGITS}两\d]){_ZH_WEEK}(?P<weekday>[一二三四五六日天])(?![次遍])", read_week),
    # "前天", "昨晚" or "今天"
    (r"(?P<back>大前天|前天|昨)(?:[天日晚夜])?|今[天日早晚]", read_recent_day),
    # "yesterday" or "this morning"
    (
        r"\b(?:(?P<back>day before yesterday|yesterday|last night)|today|tonight|this morning)\b",
        read_recent_day,
    ),
]
# With re.ASCII, a Chinese character ends an English word or a number.
_PATTERNS = [(re.compile(form, re.ASCII | re.IGNORECASE), read) for form, read in _FORMS]
_LOOK_ALIKE = re.compile("|".join(_LOOK_ALIKES), re.ASCII | re.IGNORECASE)


def find_times(text: str, today: date) -> list[Mention]:
    """Return the times in `text`, which must be in NFKC and Simplified Chinese. "A to B" is one time."""
    mentions = sorted(_single_times(text, today))
    joined: list[Mention] = []
    for mention in mentions[:_MAX_MENTIONS]:
        if joined and (ranges := _ranges(joined[-1], mention, text)):
            joined[-1] = Mention(joined[-1].start, mention.end, ranges)
        else:
            joined.append(mention)
    return joined


def _single_times(text: str, today: date) -> Iterator[Mention]:
    """Yield each phrase that one of the forms matches, in the order of the forms."""
    unread = _LOOK_ALIKE.sub(_hide, text)
    for pattern, read in _PATTERNS:
        for match in pattern.finditer(unread):
            unread = unread[: match.start()] + _hide(match) + unread[match.end() :]
            groups = {name: value.lower() for name, value in match.groupdict().items() if value}
            try:
                periods = tuple((first, last) for first, last in read(groups, today) if first <= last)
            except (ValueError, OverflowError):  # 13月, or thousands of years ago
                continue
            if periods:
                yield Mention(match.start(), match.end(), periods)


def _hide(match: re.Match[str]) -> str:
    """Return text of the match's length that no pattern can match."""
    return "\0" * len(match[0])


def _ranges(one: Mention, other: Mention, text: str) -> tuple[Period, ...]:
    """If a word such as "to" joins two times, return the period from each start to the next end after it."""
    if not _RANGE.fullmatch(text, one.end, other.start):
        return ()
    ranges = []
    for first, _ in one.periods:
        later_ends = [last for _, last in other.periods if last >= first]
        if later_ends:
            ranges.append((first, min(later_ends)))
    return tuple(ranges)
