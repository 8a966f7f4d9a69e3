"""Judge how much a statement matters, from its words and from how often its like is written."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from memoryd.context.timeline.statements import Statement
from memoryd.index.schema import IndexRecord
from memoryd.janitor.abstracts.generic_words import is_generic_word
from memoryd.text.terms import WORD, is_cjk, terms

# Words that report a decision, a result or a failure, or that sum a day up.
_ENGLISH_EVENTS = """
decided decision agreed chose approved rejected shipped released launched deployed published merged migrated
switched replaced upgraded fixed solved resolved finished completed built implemented signed hired cancelled
outage incident broke failed reverted discovered learned lesson milestone summary highlights
"""
_CHINESE_EVENTS = """
决定 决策 确定 上线 发布 部署 合并 迁移 改用 升级 修复 解决
完成 实现 签约 故障 事故 失败 回滚 根因 发现 教训 总结
"""
# A part of a longer name, as in "already-completed" or "decision-log.py", reports nothing.
_EVENT = re.compile(
    rf"(?<!\w-)\b(?:{'|'.join(_ENGLISH_EVENTS.split())})s?\b(?!-\w)|{'|'.join(_CHINESE_EVENTS.split())}",
    re.ASCII,
)
EVENT_TERMS = (*terms(_ENGLISH_EVENTS), *_CHINESE_EVENTS.split())
# A report that nothing happened.
_IDLE = re.compile(
    r"heartbeat[_ :,-]{1,3}ok|^\W{0,4}heartbeat(?: check| poll)?(?:\W{0,3}$|\W{0,3}\d|:| [-–—])|\bno_reply"
    r"|\bnothing (?:new|to report|to do|urgent|needs)"
    r"|\bno (?:new|changes?|updates?|action|alerts?|activity)\b"
    r"|\ball (?:quiet|clear|good|ok|systems)\b|\bstatus:? ok\b|\bsame as (?:yesterday|before)"
    r"|一切正常|无异常|无新|没有新|无变化|暂无|心跳正常",
    re.ASCII,
)
_CHORE = re.compile(r"heartbeat|health ?check|\b(?:cron|routine)\b|心跳|巡检|例行")
_PLAN = re.compile(
    r"\W{0,3}(?:\[ \]|to-?do|next\b|tomorrow|follow-?up|pending|待办|待继续|下一步|明[日天]|后续)"
)
_FILE_OR_URL = re.compile(r"(?<!\S)[^\s/]{0,80}/[!-~]{1,300}|[A-Z]:\\\S{1,300}")
_HASH = re.compile(r"[0-9a-f]{7,40}")
_LETTERS = re.compile(r"[^\W\d_]+")
_LABEL = re.compile(r"[^:：]{1,30}(?=[:：])")
_SEPARATOR = re.compile(r": |：|[(（]| [-–—] ")
_OFTEN = 3  # What is written this many times is a habit.
_MOST = 0.6
_FULL_WORDS = 8
_LEADING_CHARS = 50  # A word for an event counts more here, where it is what the line is about.
_JUDGED_CHARS = 240

_is_generic_word = lru_cache(maxsize=20_000)(is_generic_word)


@dataclass
class Event:
    """A statement with its day, and the headings above it."""

    statement: Statement
    text: str  # without timestamps
    day: date
    record: IndexRecord
    role: str
    titles: tuple[str, ...]  # outermost first, without timestamps
    position: int  # among the statements of its passage; 0 only for the first of a section
    is_document: bool  # It stands for a whole dated note or section, which gets one entry.
    match: float = 1  # the share of the subject that it has
    own_match: float = 0  # the share that is in its own text


@lru_cache(maxsize=4096)
def substance(text: str) -> float:
    """Count the words that could name a subject. Two Chinese characters count as one word."""
    count = 0.0
    for word in WORD.findall(_FILE_OR_URL.sub("x0", text[:_JUDGED_CHARS])):
        if _is_generic_word(word) or _HASH.fullmatch(word):
            continue
        if is_cjk(word):
            count += len(word) / 2
        else:
            count += 1
    return count


@lru_cache(maxsize=4096)
def shape(text: str) -> str:
    """Return a text's letters, so that lines which differ only in their numbers are equal."""
    return " ".join(_LETTERS.findall(text[:_JUDGED_CHARS].lower()))


def is_idle(text: str) -> bool:
    """Whether a statement opens by saying that nothing happened, and reports no event after that."""
    text = text.lower()
    return _IDLE.search(text[:60]) is not None and not _EVENT.search(text)


class Judge:
    """Scores events against the others that were read with them."""

    def __init__(self, events: list[Event]) -> None:
        self._lines = Counter(shape(event.text) for event in events)
        days_of_lines = {(shape(event.text), event.day) for event in events}
        self._days_with = Counter(line for line, _ in days_of_lines)
        self._most_days = max(_OFTEN, _MOST * len({event.day for event in events}))
        self._labels = Counter(_label(event.text) for event in events)
        # A heading counts once for each section that it opens, and once a day for those that it encloses.
        titles = [event.titles[-1] for event in events if event.titles and not event.position]
        outer = {(event.record.path, event.day, title) for event in events for title in event.titles[:-1]}
        titles += [title for _, _, title in outer]
        self._headings = Counter(map(shape, titles))
        self._openings = Counter(shape(opening) for title in titles for opening in _openings(title))
        self._topics: dict[tuple[tuple[str, ...], bool], str] = {}
        self._sizes = Counter(self.group(event) for event in events)

    def topic(self, event: Event) -> str:
        """Return the heading that says what an event is about, or "" if all are generic or habitual."""
        key = event.titles, event.is_document
        if key not in self._topics:
            titles = event.titles
            if not event.is_document:
                titles = titles[::-1]
            self._topics[key] = next(filter(None, map(self._topic_in, titles)), "")
        return self._topics[key]

    def group(self, event: Event) -> tuple[object, ...]:
        """Return a key that the events about one topic share."""
        topic = self.topic(event)
        if topic or event.is_document:
            return event.record.path, event.day, topic
        return event.record.path, event.day, event.titles

    def is_status(self, event: Event) -> bool:
        """Whether a line is written on most days, with only its numbers changed."""
        return self._days_with[shape(event.text)] >= self._most_days

    def score(self, event: Event) -> float:
        """Return about 0 for a plain line, and up to about 5 for the report of a day's main work."""
        text = event.text[:_JUDGED_CHARS].lower()
        headings = " ".join(event.titles[-2:]).lower()
        score = min(substance(event.text), _FULL_WORDS) / _FULL_WORDS
        if reported := _EVENT.search(text):
            score += 0.7
            if reported.start() < _LEADING_CHARS:
                score += 0.8
        if _EVENT.search(headings):
            score += 0.7
        if self.topic(event):
            # The more was written about a topic, the more it mattered.
            score += 0.5 + min(math.log(self._sizes[self.group(event)]) / 3, 1)
        if event.role == "decision":
            score += 1
        if event.role == "conversation" and not event.position:
            score += 2  # This is the user's prompt, which names the task.
        if not event.position:
            score += 0.5
        if event.is_document:
            score -= 0.7
        if event.statement.is_nested:
            score -= 0.5
        if event.statement.is_aside:
            score -= 1
        if substance(event.text) < 2:
            score -= 1
        if _PLAN.match(text) or any(_PLAN.match(title.lower()) for title in event.titles[-1:]):
            score -= 1.5
        if _CHORE.search(" ".join(event.titles).lower()):
            score -= 0.7
        return score - self._habit(event, text)

    def _habit(self, event: Event, text: str) -> float:
        """Return the penalty for a habitual line, or else for a habitual label such as "Inbox:"."""
        if self._lines[shape(text)] >= _OFTEN:
            return 3
        label = _label(text)
        if label and self._labels[label] >= _OFTEN and not _EVENT.search(label):
            return 0.7
        return 0

    def _topic_in(self, title: str) -> str:
        """Return a heading without a habitual opening such as "Focus:", or "" if it names no topic."""
        if self._headings[shape(title)] >= _OFTEN:
            return ""
        for opening in reversed(_openings(title)):
            is_chore = _CHORE.match(opening.lower()) and substance(opening) < 2
            if is_chore or self._openings[shape(opening)] >= _OFTEN:
                title = title.removeprefix(opening).lstrip(" :：—–-")
                is_remark = title.startswith(("(", "（")) or opening.count("(") > opening.count(")")
                if is_remark or substance(title) < 2:
                    return ""
                break
        if not substance(title):
            return ""
        return title


def _label(text: str) -> str:
    if match := _LABEL.match(text):
        return shape(match[0])
    return ""


def _openings(title: str) -> list[str]:
    """Return the heading up to each of its colons, dashes and brackets."""
    return [title[: match.start()] for match in _SEPARATOR.finditer(title) if match.start()]
