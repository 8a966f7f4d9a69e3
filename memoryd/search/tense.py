"""Tell from a query's words whether it asks about the present or the past."""

import re
from typing import Literal

# "origin" asks for the first value of something, and "former" for the one before the present one.
# "dated" asks about a certain time or event, so no value is preferred.
Tense = Literal["present", "origin", "former", "dated"]


def _cue(english: str, chinese: str) -> re.Pattern[str]:
    # The look-arounds keep a cue from matching inside a name such as `current_user` or `git-status`.
    return re.compile(rf"(?<![\w-])(?:{english})(?![\w-])|{chinese}", re.ASCII | re.IGNORECASE)


_PRESENT = _cue(
    r"(?:right )?now|nowadays|current(?:ly)?|latest|newest|most recent(?:ly)?|still|any ?more|these days|"
    r"at (?:the moment|present)|so far|up to date",
    "(?<![出发实体表呈])现在|(?<![项题])目前|当前|如今|眼下|最新|现状|仍然|仍旧|依然",
)
# These ask for the present only if nothing asks for the past, as "the original status" does.
_WEAK_PRESENT = _cue(
    r"status(?! (?:\d{3}\b|codes?\b))",
    # 还 alone is "still", except in words such as 还原 (restore) and 归还 (give back).
    r"进展|什么状态|状态(?=[?？\s]*$|如何|怎|是)|(?<![归偿退返交送生])还(?![原款钱贷债书给清]|[有是].*[^吗么?？]$)",
)
_ORIGIN = _cue(
    r"original(?:ly)?|initial(?:ly)?|at first|first time|at the (?:start|beginning)|earliest",
    "最初|起初|最早|一开始|刚开始|最开始|第一[次版任]|首次|原[本先定]",
)
_FIRST_IN_THE_PAST = _cue(r"(?:was|were|did)\b.{0,80}\bfirst", "第一个.{0,20}是谁")  # not "the first sprint"
_FORMER = _cue(
    r"used to|previous(?:ly)?|former(?:ly)?|earlier|back then|at the time|in the past|the old|"
    r"before(?=\W*$)|(?:was|were|did)\b.{0,80}\bbefore",
    # 上线之前要 means "before a release, you must".
    "当时|当初|那时|从前|原来|曾经|旧的|过去|上一[个任版]|(?:[以之]|升级|迁移|修改|调整)前(?![要需应必得先该，,])",
)
_DATED = _cue(
    r"(?:when|why|(?:what|which) (?:date|day|month|year)|how long ago) (?:did|was|were|ha[sd]|have)|"
    r"history of",
    "(?:什么时候|何时|哪一?[天年]).{0,20}[的了过]|的历史",
)
_STATUS = _cue("status|state", "状态|进展")


def tense_of(text: str) -> Tense | None:
    """Return the tense that the query's words show. "Do we still use the original name?" is present."""
    if _PRESENT.search(text):
        return "present"
    if _ORIGIN.search(text) or _FIRST_IN_THE_PAST.search(text):
        return "origin"
    if _DATED.search(text):
        return "dated"
    if _FORMER.search(text):
        return "former"
    if _WEAK_PRESENT.search(text):
        return "present"
    return None


def asks_status(text: str) -> bool:
    return _STATUS.search(text) is not None


def split_cues(text: str) -> tuple[str, str]:
    """Return the query without the words that only ask for the present or the origin, and those words."""
    cues: list[str] = []
    for pattern in (_PRESENT, _WEAK_PRESENT, _ORIGIN):
        cues += pattern.findall(text)
        text = pattern.sub(" ", text)
    return text, " ".join(cues)
