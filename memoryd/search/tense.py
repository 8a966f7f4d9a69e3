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
    r"(?:right )?now|nowadays|current(?:ly)?|latest|newest|most recent(?:ly)?|still|status|any ?more|"
    r"these days|at (?:the moment|present)|so far|up to date",
    # 还 alone is "still", except in words such as 还原 (restore) and 归还 (give back).
    "(?<![出发实体表呈])现在|(?<![项题])目前|当前|如今|眼下|最新|现状|仍然|仍旧|依然|"
    "进展|什么状态|状态(?=[?？\\s]*$|如何|怎|是)|"
    "(?<![归偿退返交送生])还(?![原款钱贷债书给清])",
)
_ORIGIN = _cue(
    r"original(?:ly)?|initial(?:ly)?|at first|first time|at the (?:start|beginning)|earliest",
    "最初|起初|最早|一开始|刚开始|最开始|第一[次版]|首次|原本|原先",
)
_FORMER = _cue(
    r"used to|previous(?:ly)?|former(?:ly)?|earlier|back then|at the time|before(?=\W*$)|the old",
    "当时|当初|那时|以前|之前|从前|原来|曾经|旧的",
)
_DATED = _cue(
    r"(?:when|(?:what|which) (?:date|day|month|year)|how long ago) (?:did|was|were|ha[sd]|have)|history of",
    "(?:什么时候|何时|哪一?[天年]).{0,20}[的了过]|历史",
)
_STATUS = _cue("status|state", "状态|进展")


def tense_of(text: str) -> Tense | None:
    """Return the tense that the query's words show. "Do we still use the original name?" is present."""
    if _DATED.search(text) and not _ORIGIN.search(text):
        return "dated"
    if _PRESENT.search(text):
        return "present"
    if _ORIGIN.search(text):
        return "origin"
    if _FORMER.search(text):
        return "former"
    return None


def asks_status(text: str) -> bool:
    return _STATUS.search(text) is not None


def split_cues(text: str) -> tuple[str, str]:
    """Return the query without the words that only ask for the present or the origin, and those words."""
    cues = [match[0] for pattern in (_PRESENT, _ORIGIN) for match in pattern.finditer(text)]
    subject = _ORIGIN.sub(" ", _PRESENT.sub(" ", text))
    return subject, " ".join(cues)
