"""Compare two short statements: do they say the same, and does the later one change the earlier?

Search, `remember` and `review` all decide that here. No model is used. A statement is reduced to its
words, its quantities and a few signal words, in English and Chinese. The caller must already know that
both statements are about one subject, or check that with `overlap`.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from memoryd.text.hanzi import simplified
from memoryd.text.stopwords import ENGLISH, PARTICLES
from memoryd.text.terms import CJK, is_cjk, stem, terms

Difference = Literal["retired", "state", "negation", "quantity", "value", "change"]
STATE = "<state>"  # the measure of a value that is "open" or "settled"

_STOP_TERMS = frozenset(map(stem, ENGLISH))
_MIN_NEGATION_OVERLAP = 0.6  # "not" is common, so it only counts between otherwise similar statements
_MAX_VALUE_TERMS = 6


def _words(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.ASCII)


_ANNOUNCES_CHANGE = _words(
    r"now|no longer|any ?more|instead|switch(?:ed|ing)|chang(?:ed|ing)|moved|migrated|replaced|renamed|"
    r"new|(?:up|down)graded|updated|revised|raised|lowered|increased|decreased|reduced|extended|adjusted|"
    r"bumped|rescheduled|postponed|pushed back|reverted|deprecated|dropped|superseded|"
    r"(?:up|down) from",
    "[改换变调][成为到用回至]|切换|迁移?[到至]|搬[到去]|[升降]级?[到至为]|更新[到至为]|调整[到至为]|"
    "[提推延][高前迟长期][到至]|[增减][加少][到至]|不再|弃用|废弃|放弃|替代|替换|取代|取消|现在|重新",
)
_OPEN = _words(
    r"open|reopened|pending|waiting|awaiting|blocked|in progress|in review|under review|todo|wip|broken|"
    r"failing|suspended|banned|frozen|paused|disabled|offline|un(?:resolved|fixed|merged)|"
    r"(?:is|still) down|not (?:yet )?(?:been )?(?:closed|merged|fixed|resolved|done|finished|released)",
    "[未没]有?(?:关闭|合并|修复|修好|解决|完成|上线|发布)|待[审处修合解确办定]|等待|进行中|开着|阻塞|"
    "暂停|冻结|封禁|禁用",
)
_SETTLED = _words(
    r"closed|merged|landed|fixed|resolved|done|finished|completed|shipped|released|approved|rejected|"
    r"abandoned|cancell?ed|restored|lifted|enabled|passing|un(?:banned|blocked|suspended|frozen)|"
    r"back (?:up|online)|open again",
    "关闭|关掉|合并|合入|修复|修好|解决|完成|上线|已发布|恢复|解封|解除|启用",
)
# "open again" is tried before "open", and "not merged" starts before "merged".
_STATE_WORD = re.compile(f"(?P<settled>{_SETTLED.pattern})|(?P<open>{_OPEN.pattern})", re.ASCII)
_NEGATION = _words(
    r"not|never|no longer|no more|stop|avoid|\w+n['’]t|cannot",
    "不[要再用准许得能可需会是走]|禁止|严禁|[勿别]|没有|无需",
)
_TICKET_NUMBER = re.compile(r"#\d+")
_PHRASE_BREAK = re.compile(
    rf"\b(?:{'|'.join(sorted(ENGLISH))})\b|已经?|[{''.join(sorted(PARTICLES))}将从]|\d|[^\w {CJK}-]", re.ASCII
)
# What a statement puts out of use: "switched from X to Y", "instead of X", 弃用 X, 从 X 换成 Y.
_NAME = r"([^\n,.;:，。；：()（）]{1,40}?)"
_RETIRES = re.compile(
    rf"\b(?:switched|moved|migrated|changed|renamed|upgraded)\b[^\n.;]{{0,40}}? (?:from|off) {_NAME} to\b"
    rf"|\breplaced {_NAME} with\b"
    r"|\b(?:no longer us\w+|stopped using|moved off|dropped|deprecated|retired) (?:the )?([\w.-]+)"
    rf"|[从由把]{_NAME}(?:[改换][成为到用]|切换|迁移|升级)"
    rf"|(?:弃用|废弃|放弃|不再使?用|停用) ?([\w.-]+|[{CJK}]{{2,6}})",
    re.ASCII,
)
# A passage can only match that pattern if it has one of these index terms.
RETIRING_TERMS = tuple(
    terms(
        "switched moved migrated changed renamed upgraded replaced longer stopped dropped deprecated retired"
    )
    + "改成 改为 改到 改用 换成 换为 换到 换用 切换 迁移 升级 弃用 废弃 放弃 不再 停用".split()  # noqa: SIM905
)
# A subject and its value: "the default model is Alpha", "默认模型是 Alpha", "port = 80", "Owner: Dana".
_ASSIGNMENT = re.compile(
    r"([^\n,;，。；:：=]{2,60}?)(?: (?:is|are|uses?|lives in|runs on|prefers?) |[是为用]|[:：=](?!//))"
    r"([^\n,;，。；(（]{1,40}?)(?:[\n,;，。；(（]|\.\s|\.?$)"
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_TIME_UNITS = (
    r"(?:ms|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?|months?|years?)\b|毫?秒|分钟|小时|天"
)
_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_QUANTITY = re.compile(
    rf"(?P<date>\b(?:{_MONTHS})[a-z]*\.? \d\d?(?!\d)|\d\d?月\d\d?[日号]|\b\d{{4}}-\d\d-\d\d)"
    r"|(?P<time>\b\d\d?:\d\d|\b\d\d? ?[ap]m\b|\d\d?点)"
    r"|(?P<weekday>\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:周|星期)[一二三四五六日天])"
    r"|(?P<version>\bv\d+(?:\.\d+)*|\b\d+\.\d+\.\d+)"
    r"|(?P<money>[$€£¥]\d[\d,.]*+|(?<![\w.])\d[\d,.]*+ ?(?:元|块|美元|dollars|euros|usd|eur))"
    r"|(?P<percent>(?<![\w.])\d[\d.]*+ ?(?:%|percent))"
    rf"|(?P<duration>(?<![\w.])\d[\d.]*+[ -]?(?:{_TIME_UNITS}))"
    rf"|(?<![\w#.])(?P<number>\d[\d,]*+(?:\.\d+)?|(?:{'|'.join(_NUMBER_WORDS)})\b)",
    re.ASCII,
)
_NOT_PART_OF_VALUE = re.compile(r", ?|[ -](?=[a-z])|\.$|(?<=[a-z]{3})s$")  # "3-day" is "3 days"
# A log's heading or line often starts with the time of writing, which is no value of anything.
_BEFORE_TIMESTAMP = re.compile(r"^(?:#.*|\W*)$", re.MULTILINE)
_UNIT_AFTER = re.compile(rf"(?:/\d+)?[ -]?([a-z]+|[{CJK}])")
_WORD_BEFORE = re.compile(rf"([a-z]+|[{CJK}]{{2}})(?: (?:is|are|to|at|of|now)|[是为到成至]|[ *:=])*$")
_BEFORE_FORMER = re.compile(r"(?:\b(?:from|was|previous(?:ly)?|instead of) |[从由] ?|\(\+)$")
_AFTER_FORMER = re.compile(r" ?(?:→|->|=>)")
_MAX_LOOK_BACK = 24


def content_terms(text: str) -> frozenset[str]:
    """Return the terms that say what a text is about. Stop words and single CJK characters are left out."""
    found = set(terms(text)) - _STOP_TERMS
    return frozenset(term for term in found if not is_cjk(term) or _is_content_pair(term))


def _is_content_pair(term: str) -> bool:
    return len(term) == 2 and PARTICLES.isdisjoint(term)


class Value(NamedTuple):
    """A quantity or a state in a statement, with its offsets in the statement's `text`."""

    measure: str  # the word that a number goes with, such as "test" or "port", or a kind such as "<date>"
    value: str
    start: int
    end: int


class Statement:
    """A sentence or an item. Each of its properties is worked out when it is first used."""

    def __init__(self, text: str) -> None:
        self._original = text
        self.text = simplified(unicodedata.normalize("NFKC", text)).lower()

    @cached_property
    def terms(self) -> frozenset[str]:
        return content_terms(self._original)

    @cached_property
    def words(self) -> frozenset[str]:
        """Its terms without the numbers. Status lines that differ only in a count have the same words."""
        return frozenset(term for term in self.terms if not term.isdigit())

    @cached_property
    def phrases(self) -> list[frozenset[str]]:
        """The terms of each run of content words. "Moved api docs to #7" has "api docs" and "7"."""
        text = self.text
        for pattern in (_ANNOUNCES_CHANGE, _STATE_WORD, _PHRASE_BREAK):
            text = pattern.sub("\n", text)
        phrases = text.split("\n") + _TICKET_NUMBER.findall(self.text)
        return list(filter(None, map(content_terms, phrases)))

    @cached_property
    def announces_change(self) -> bool:
        """Whether it has a word such as "switched", "no longer" or 改为."""
        return _ANNOUNCES_CHANGE.search(self.text) is not None

    @cached_property
    def is_negative(self) -> bool:
        return _NEGATION.search(self.text) is not None

    @cached_property
    def states(self) -> list[Value]:
        """Its words that call something open (pending, broken) or settled (closed, fixed), in order."""
        return [
            Value(STATE, str(match.lastgroup), *match.span()) for match in _STATE_WORD.finditer(self.text)
        ]

    @property
    def state(self) -> str | None:
        """Its last state, which is "open" or "settled"."""
        if not self.states:
            return None
        return self.states[-1].value

    @cached_property
    def retired(self) -> frozenset[str]:
        """The terms of what it puts out of use, such as `postgres` in "moved from Postgres to SQLite"."""
        names = [name for match in _RETIRES.finditer(self.text) for name in match.groups() if name]
        return content_terms(" ".join(names))

    @cached_property
    def numbers(self) -> list[Value]:
        """Its quantities, in order. A former value, such as the 3 of "from 3 to 5" or "3→5", is left out."""
        found = []
        for match in _QUANTITY.finditer(self.text):
            value = _NOT_PART_OF_VALUE.sub("", match[0])
            if value in _NUMBER_WORDS:
                value = str(_NUMBER_WORDS.index(value) + 2)
            if not self._is_former(match) and not self._is_timestamp(match):
                found += [Value(measure, value, *match.span()) for measure in self._measures_of(match)]
        return found

    @cached_property
    def quantities(self) -> Mapping[str, frozenset[str]]:
        """Its numbers by what they measure: "9 tests on port 80" gives {"test": {"9"}, "port": {"80"}}."""
        found: dict[str, frozenset[str]] = {}
        for measure, value, _, _ in self.numbers:
            found[measure] = found.get(measure, frozenset()) | {value}
        return found

    def _is_timestamp(self, match: re.Match[str]) -> bool:
        if match.lastgroup not in ("date", "time"):
            return False
        line_start = self.text.rfind("\n", 0, match.start()) + 1
        return _BEFORE_TIMESTAMP.match(self.text, line_start, match.start()) is not None

    def _is_former(self, match: re.Match[str]) -> bool:
        start = match.start()
        if _BEFORE_FORMER.search(self.text, max(start - _MAX_LOOK_BACK, 0), start):
            return True
        return _AFTER_FORMER.match(self.text, match.end()) is not None

    def _measures_of(self, match: re.Match[str]) -> list[str]:
        """Name what a quantity measures: its kind, or else the words on either side of it."""
        if match.lastgroup != "number":
            return [f"<{match.lastgroup}>"]
        before = _WORD_BEFORE.search(self.text, max(match.start() - _MAX_LOOK_BACK, 0), match.start())
        after = _UNIT_AFTER.match(self.text, match.end())
        words = [stem(word[1]) for word in (before, after) if word]
        return [word for word in words if word not in _STOP_TERMS]

    @cached_property
    def assignments(self) -> list[tuple[frozenset[str], frozenset[str]]]:
        """The terms of each subject that it gives a short value, with the terms of that value."""
        found = []
        for match in _ASSIGNMENT.finditer(self.text):
            subject = content_terms(match[1])
            value = content_terms(match[2])
            if subject and 0 < len(value) <= _MAX_VALUE_TERMS:
                found.append((subject, value))
        return found


def overlap(one: Statement, other: Statement) -> float:
    """Return how many words two statements share, from 0 to 1 (the Dice coefficient)."""
    total = len(one.words) + len(other.words)
    if not total:
        return 0
    return 2 * len(one.words & other.words) / total


def difference(old: Statement, new: Statement) -> Difference | None:
    """Say how `new` changes what `old` says on the same subject, or return None if it seems not to.

    The kinds are checked from the surest to the least sure.
    """
    if retires(new, old):
        return "retired"
    if old.state and new.state and old.state != new.state:
        return "state"
    if old.is_negative != new.is_negative and overlap(old, new) >= _MIN_NEGATION_OVERLAP:
        return "negation"
    if changed_measures(old, new):
        return "quantity"
    if _assigns_another_value(old, new):
        return "value"
    if new.announces_change and not new.terms <= old.terms:
        return "change"
    return None


def retires(new: Statement, old: Statement) -> bool:
    """Whether `new` puts out of use something that `old` still names."""
    return bool(new.retired) and new.retired <= old.terms and new.retired.isdisjoint(old.retired)


def changed_measures(old: Statement, new: Statement) -> set[str]:
    """Return what both statements measure, where `new` has a value that `old` lacks."""
    shared = old.quantities.keys() & new.quantities.keys()
    return {measure for measure in shared if not new.quantities[measure] <= old.quantities[measure]}


def _assigns_another_value(old: Statement, new: Statement) -> bool:
    for old_subject, old_value in old.assignments:
        for new_subject, new_value in new.assignments:
            same_subject = old_subject <= new_subject or new_subject <= old_subject
            if same_subject and not (old_value <= new_value or new_value <= old_value):
                return True
    return False
