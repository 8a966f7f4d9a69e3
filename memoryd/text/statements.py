"""Compare two short statements: do they say the same, and does the later one change the earlier?

Search, `remember` and `review` all decide that here. No model is used. A statement is reduced to its
words, its quantities and a few signal words, in English and Chinese. The caller must already know that
both statements are about one subject, or check that with `overlap`.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from memoryd.text.hanzi import simplified
from memoryd.text.stopwords import ENGLISH, PARTICLES
from memoryd.text.terms import CJK, is_cjk, stem, terms

Difference = Literal["retired", "state", "negation", "quantity", "value", "change"]
State = Literal["open", "settled"]

_STOP_TERMS = frozenset(map(stem, ENGLISH))
_MIN_NEGATION_OVERLAP = 0.6  # "not" is common, so it only counts between otherwise similar statements
_MAX_VALUE_TERMS = 6


def _words(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.ASCII)


_ANNOUNCES_CHANGE = _words(
    r"now|no longer|any ?more|instead|switch(?:ed|ing)|chang(?:ed|ing)|moved|migrated|replaced|renamed|"
    r"(?:up|down)graded|updated|revised|raised|lowered|increased|decreased|reduced|extended|adjusted|bumped|"
    r"rescheduled|postponed|pushed back|reverted|deprecated|dropped|superseded|(?:up|down) from",
    "[改换变调][成为到用回至]|切换|迁移?[到至]|搬[到去]|[升降]级?[到至为]|更新[到至为]|调整[到至为]|"
    "[提推延][高前迟长期][到至]|[增减][加少][到至]|不再|弃用|废弃|放弃|替代|替换|取代|取消|现在",
)
_OPEN = _words(
    r"open|reopened|pending|waiting|awaiting|blocked|in progress|in review|under review|todo|wip|broken|"
    r"failing|suspended|banned|frozen|paused|disabled|offline|un(?:resolved|fixed|merged)|"
    r"(?:is|still) down|not (?:yet )?(?:been )?(?:closed|merged|fixed|resolved|done|finished|shipped|released)",
    "[未没]有?(?:关闭|合并|修复|修好|解决|完成|上线|发布)|待(?:[审处修合解确办定])|等待|进行中|开着|阻塞|"
    "暂停|冻结|封禁|禁用|还[在没]|仍[在未]",
)
_SETTLED = _words(
    r"closed|merged|landed|fixed|resolved|done|finished|completed|shipped|released|approved|rejected|"
    r"abandoned|cancell?ed|restored|lifted|enabled|passing|un(?:banned|blocked|suspended|frozen)|"
    r"back (?:up|online)|open again",
    "关闭|关掉|合并|合入|修复|修好|解决|完成|上线|已发布|恢复|解封|解除|启用",
)
_NEGATION = _words(
    r"not|never|no longer|no more|stop|avoid|\w+n['’]t|cannot",
    "不[要再用准许得能可需会是走]|禁止|严禁|[勿别]|没有|无需",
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
# A subject and its value: "the default model is Alpha", "默认模型是 Alpha", "port = 80", "Owner: Dana".
_ASSIGNMENT = re.compile(
    r"([^\n,;，。；:：=]{2,60}?)(?: (?:is|are|uses?|lives in|runs on|prefers?) |[是为用]|[:：=](?!//))"
    r"([^\n,;，。；(（]{1,40}?)(?:[\n,;，。；(（]|\.\s|\.?$)"
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_QUANTITY = re.compile(
    rf"(?P<date>\b(?:{_MONTHS})[a-z]*\.? \d\d?(?!\d)|\d\d?月\d\d?[日号]|\b\d{{4}}-\d\d-\d\d)"
    r"|(?P<time>\b\d\d?:\d\d|\b\d\d? ?[ap]m\b|\d\d?点)"
    r"|(?P<weekday>\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:周|星期)[一二三四五六日天])"
    r"|(?P<version>\bv\d+(?:\.\d+)*|\b\d+\.\d+\.\d+)"
    r"|(?P<money>[$€£¥]\d[\d,.]*+)"
    rf"|(?<![\w#.])(?P<number>\d[\d,]*+(?:\.\d+)?|(?:{'|'.join(_NUMBER_WORDS)})\b)",
    re.ASCII,
)
_UNIT_AFTER = re.compile(rf"(?:/\d+)?[ -]?(%|[a-z]+|[{CJK}])")
_WORD_BEFORE = re.compile(rf"([a-z]+|[{CJK}]{{2}})(?: (?:is|are|to|at|of|now)|[是为到成至]|[ *:=])*$")
_MAX_LOOK_BACK = 40


def content_terms(text: str) -> frozenset[str]:
    """Return the terms that say what a text is about. Stop words and single CJK characters are left out."""
    found = set(terms(text)) - _STOP_TERMS
    return frozenset(term for term in found if not is_cjk(term) or _is_content_pair(term))


def _is_content_pair(term: str) -> bool:
    return len(term) == 2 and PARTICLES.isdisjoint(term)


class Statement:
    """A sentence or an item. Each of its properties is worked out when it is first used."""

    def __init__(self, text: str) -> None:
        self._original = text
        self._text = simplified(unicodedata.normalize("NFKC", text)).lower()

    @cached_property
    def terms(self) -> frozenset[str]:
        return content_terms(self._original)

    @cached_property
    def words(self) -> frozenset[str]:
        """Its terms without the numbers. Status lines that differ only in a count have the same words."""
        return frozenset(term for term in self.terms if not term.isdigit())

    @cached_property
    def announces_change(self) -> bool:
        """Whether it has a word such as "switched", "no longer" or 改为."""
        return _ANNOUNCES_CHANGE.search(self._text) is not None

    @cached_property
    def is_negative(self) -> bool:
        return _NEGATION.search(self._text) is not None

    @cached_property
    def state(self) -> State | None:
        """Whether it calls its subject open (pending, broken) or settled (closed, fixed). The last wins."""
        open_spans = [match.span() for match in _OPEN.finditer(self._text)]
        last_open = max((end for _, end in open_spans), default=0)
        # "not merged" ends where "merged" does, and is open. "open again" ends after "open".
        last_settled = max((match.end() for match in _SETTLED.finditer(self._text)), default=0)
        if last_settled > last_open:
            return "settled"
        if last_open:
            return "open"
        return None

    @cached_property
    def retired(self) -> frozenset[str]:
        """The terms of what it puts out of use, such as `postgres` in "moved from Postgres to SQLite"."""
        names = [name for match in _RETIRES.finditer(self._text) for name in match.groups() if name]
        return content_terms(" ".join(names))

    @cached_property
    def quantities(self) -> Mapping[str, frozenset[str]]:
        """Its numbers by what they measure: "250 ms on port 80" gives {"ms": {"250"}, "port": {"80"}}."""
        found: dict[str, frozenset[str]] = {}
        for match in _QUANTITY.finditer(self._text):
            value = match[0].replace(",", "").rstrip(".")
            if value in _NUMBER_WORDS:
                value = str(_NUMBER_WORDS.index(value) + 2)
            for measure in self._measures_of(match):
                found[measure] = found.get(measure, frozenset()) | {value}
        return found

    def _measures_of(self, match: re.Match[str]) -> list[str]:
        """Name what a quantity measures: its kind, or else the words on either side of it."""
        if match.lastgroup != "number":
            return [f"<{match.lastgroup}>"]
        before = _WORD_BEFORE.search(self._text, max(match.start() - _MAX_LOOK_BACK, 0), match.start())
        after = _UNIT_AFTER.match(self._text, match.end())
        words = [stem(word[1]) for word in (before, after) if word]
        return [word for word in words if word not in _STOP_TERMS]

    @cached_property
    def assignments(self) -> list[tuple[frozenset[str], frozenset[str]]]:
        """The terms of each subject that it gives a short value, with the terms of that value."""
        found = []
        for match in _ASSIGNMENT.finditer(self._text):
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
