"""Find the subject that a heading names, without its time, its number and its markup."""

import re

from memoryd.janitor.abstracts.generic_words import is_generic
from memoryd.notes.links import links_to_labels
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import without_secret_lines
from memoryd.text.dates import MONTHS
from memoryd.text.terms import count_tokens

_MAX_TITLE_CHARS = 300
_MAX_TOPIC_TOKENS = 14
_MAX_WHOLE_TOKENS = 8  # A longer subject is split, if it has parts.

_MONTH = "(?i:" + "|".join([*MONTHS, *(month[:3] for month in MONTHS), "sept"]) + r")\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?月\d\d?日|\d\d?/\d\d?/\d{4}"
    rf"|(?:{_MONTH} {_DAY}|{_DAY} {_MONTH})(?:,? \d{{4}})?"
)
_ZONE = r"(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?|[ECMP][SD]?T|[CEW]ES?T|[BHIJKM]ST|HKT|SGT|AE[SD]T|Z|北京时间"
_HALF_DAY = r" ?(?i:[ap]m|[ap]\.m\.)"
_TIME = rf"(?:[上中下]午|[早晚]上|凌晨)? ?(?:\d\d?(?:[:：]\d\d){{1,2}}(?:{_HALF_DAY})?|\d\d?{_HALF_DAY})"
_MOMENT = rf"(?:{_DATE}|{_TIME})(?: ?(?:{_ZONE}))?"
# A date, a time or a range of them, as in "at 9am", "~14:00 UTC" and "2026-06-28 21:15~21:45".
_WHEN = rf"(?:(?:at|on) |[~≈@] ?)?{_MOMENT}(?:(?:[-–—~～,T ]{{1,3}}| to | at ){_MOMENT}){{0,3}}"
_LEADING_WHEN = re.compile(rf"^[\W_]{{0,9}}?{_WHEN}(?![A-Za-z\d])[\])）】*_]{{0,3}}")
# A time is cut only from the edge of a phrase. Elsewhere, and after "until", it belongs to the sentence.
_EDGE_WHEN = re.compile(
    rf"(?P<needed>\b(?i:until|till|by|to|for|from|of|since|before|after|is|due) {_WHEN})"
    rf"|(?<![A-Za-z\d.:/])(?<!\w-){_WHEN}(?= ?(?:$|[(（)）\]—|]|[:：,，-] ))"
    rf"|(?:(?<=[(（\[])|(?<=[—|:] )){_WHEN}(?![A-Za-z\d])"
)
_NUMBER = re.compile(r"^\W{0,9}(?:\d\d?(?:\.(?!\d)|[、)）])|[一二三四五六七八九十]{1,2}、|\d\ufe0f?\u20e3)")
_ASIDE = re.compile(r"(?P<space> ?)(?P<open>[(（])(?P<words>[^()（）]*)(?P<close>[)）])")
_DECORATION = re.compile("<!--|-->|[`\u2600-\u27bf\u2b50\ufe0f\u200d\U0001f000-\U0001faff]")
_CODE_OR_BOLD = re.compile(r"`[^`]*+`|(?<!/)\*\*(?![\s/])(?P<bold>(?:[^*]|\*(?!\*))++)\*\*")
_EDGE_PUNCTUATION = " -–—~～:：,，;；|·•*_!！?？。、/&=→"
_PART_BREAK = re.compile(r"[：，；（—–|→]|[:;] | [-+(]")
_TALLY = re.compile(r"^\d\d? [A-Za-z]|×\d")  # "3 replies" counts the routine of a day
_BRACKET_PAIRS = ("()", "（）", "[]", "【】", "“”", "「」")


def without_bold(text: str) -> str:
    """Remove the marks of bold text. Stars in code, and those that have no partner, stay."""
    return _CODE_OR_BOLD.sub(lambda match: match["bold"] or match[0], text)


def without_leading_time(text: str) -> str:
    """Remove the date or time with which a heading or a log's line starts."""
    if match := _LEADING_WHEN.match(text):
        rest = text[match.end() :].lstrip(" -–—:：,，|·")
        if _is_balanced(match[0]):
            return rest
    return text


def subject_of(title: str) -> str | None:
    """Return all that a heading says about its subject, or None if it names none."""
    title = without_tags(without_secret_lines(title))[:_MAX_TITLE_CHARS]
    title = _DECORATION.sub("", without_bold(links_to_labels(title)))
    title = _NUMBER.sub("", without_leading_time(" ".join(title.split())))
    title = _EDGE_WHEN.sub(lambda match: match["needed"] or "", title)
    title = _ASIDE.sub(_tidy_aside, title).replace("[]", "")
    title = " ".join(title.split()).replace(" :", ":").strip(_EDGE_PUNCTUATION)
    # Labels such as "Notes:" and "Step 2 —" say what kind of section this is.
    while (mark := _PART_BREAK.search(title)) and mark[0].strip() in ":：—–|-":
        if not is_generic(title[: mark.start()]):
            break
        title = title[mark.end() :].strip(_EDGE_PUNCTUATION)
    if is_generic(_ASIDE.sub(" ", title)):
        return None
    return title


def topics_of(title: str) -> list[str]:
    """Return a heading's subject if it is short enough for an abstract, or else its parts that are."""
    subject = subject_of(title) or ""
    parts = [subject]
    if count_tokens(subject) > _MAX_WHOLE_TOKENS or "; " in subject:
        parts = [part.strip(_EDGE_PUNCTUATION) for part in _PART_BREAK.split(_ASIDE.sub(" ", subject))]
    return [" ".join(part.split()) for part in parts if _is_topic(part)]


def _is_topic(part: str) -> bool:
    if is_generic(part) or _TALLY.search(part):
        return False
    return count_tokens(part) <= _MAX_TOPIC_TOKENS and _is_balanced(part)


def _tidy_aside(aside: re.Match[str]) -> str:
    """Return a remark in brackets without what a removed time left behind, or "" if it says nothing."""
    if not aside["space"] and aside["open"] == "(" and aside.start():
        return aside[0]  # These are the brackets of a call, such as `save()`.
    words = aside["words"].strip(_EDGE_PUNCTUATION)
    if is_generic(words):
        return ""
    return aside["space"] + aside["open"] + words + aside["close"]


def _is_balanced(text: str) -> bool:
    return all(text.count(opening) == text.count(closing) for opening, closing in map(tuple, _BRACKET_PAIRS))
