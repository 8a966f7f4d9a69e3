"""Work out which days and which subject a timeline is asked about."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, timedelta

from memoryd.api.errors import UsageError
from memoryd.api.search import SearchRequest
from memoryd.api.timeline import TimelineRequest
from memoryd.search.filters import days_of
from memoryd.search.query import Query, parse_query
from memoryd.search.search import encodable
from memoryd.text.dates import Period
from memoryd.text.hanzi import simplified
from memoryd.text.stopwords import ENGLISH, PARTICLES, QUESTION_WORDS
from memoryd.text.terms import WORD
from memoryd.text.time_phrases import Mention, find_times

_DAY = timedelta(1)
# Words that ask for a timeline, and name no subject.
_ASKING = re.compile(
    r"\b(?:happen(?:ed|ing|s)?|(?:been|was|were) (?:up to|working)|work(?:ed|ing)? on|go(?:ing)? on|went on"
    r"|g[eo]t done|accomplish(?:ed)?|develop(?:ed)?|evolved?|over time|so far|since|recent(?:ly)?|lately"
    r"|(?:history|timeline|summary) of|summari[sz]e|recap|show me|tell me|anything|everything)\b"
    r"|发生|(?<=[么些啥])(?:事情?|工作)|[做干忙](?=[了过的什啥些哪])|完成了|啥|最近|以来|[之以][前后]|总结一下|回顾一下"
    r"|来龙去脉|时间线|(?:发展|演变|演进)的",
    re.ASCII | re.IGNORECASE,
)
# Without a subject beside them, these ask for everything too.
_VAGUE = frozenset({"work", "worked", "changed", "changes", "new", "summary", "progress", "timeline"})
_VAGUE_CHINESE = re.compile("工作|进展|总结|回顾|事情|[从自到至些]")
# A word that leaves a period open at one end, before or after the time.
_OPENER = re.compile(r"\b(since|after|before|until) (?:the )?$", re.ASCII | re.IGNORECASE)
_CHINESE_OPENERS = {
    "以来": "since",
    "至今": "since",
    "之后": "after",
    "以后": "after",
    "之前": "before",
    "以前": "before",
}


@dataclass(frozen=True)
class Question:
    """The days that a timeline covers, and its subject if it has one."""

    days: Period
    subject: Query | None


def read_question(request: TimelineRequest, today: date) -> Question:
    """Read the request. `since` and `until` narrow a time in the query. A bad date raises UsageError."""
    text = simplified(unicodedata.normalize("NFKC", encodable(request.query or ""))).strip()
    options = SearchRequest(text, since=request.since, until=request.until)
    first, last = days_of(options, today) or (date.min, date.max)
    whole = parse_query(text, today)
    subject: Query | None = whole
    if not whole.terms.exact:
        mentions = find_times(text, today)
        subject = _subject_of(text, mentions, today)
        if periods := [_period_of(mention, text, today) for mention in mentions]:
            first = max(first, min(start for start, _ in periods))
            last = min(last, max(end for _, end in periods))
    if first > last:
        raise UsageError("The time in the query is outside since and until. Drop one of the two.")
    if last == date.max and first <= today:
        last = today + _DAY  # Later dates are plans. A colleague's time zone may be one day ahead.
    return Question((first, last), subject)


def _period_of(mention: Mention, text: str, today: date) -> Period:
    """Return the days that a time phrase means. With no year, it is the latest period that has begun."""
    begun = [period for period in mention.periods if period[0] <= today]
    first, last = max(begun or mention.periods)
    opener = _CHINESE_OPENERS.get(text[mention.end : mention.end + 2])
    # Some phrases, such as "since May", include the word.
    first_word, _, _ = text[mention.start : mention.end].partition(" ")
    if match := _OPENER.search(text[: mention.start]) or _OPENER.search(first_word + " "):
        opener = match[1].lower()
    periods = {
        "since": (first, date.max),
        "after": (last + _DAY, date.max),
        "before": (date.min, first - _DAY),
        "until": (date.min, last),
    }
    return periods.get(opener or "", (first, last))


def _subject_of(text: str, mentions: list[Mention], today: date) -> Query | None:
    """Return what the query names besides a time, or None if it only asks what happened."""
    for start, end, _ in reversed(mentions):
        text = f"{text[:start]} {text[end:]}"
    text = _ASKING.sub(" ", text)
    rest = _VAGUE_CHINESE.sub(" ", QUESTION_WORDS.sub(" ", text))
    for word in WORD.findall(rest.lower()):
        if word not in ENGLISH and word not in _VAGUE and not PARTICLES.issuperset(word):
            return parse_query(text, today)
    return None
