"""Take a sentence apart: what it is about, the value that it gives that, and the change that it reports.

`text.statements` says whether two statements differ. A review must also be sure that they have one subject.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple, cast

from memoryd.lint.review.paraphrases import paraphrased
from memoryd.text.hanzi import simplified
from memoryd.text.statements import Statement, content_terms
from memoryd.text.terms import count_tokens, terms

Words = frozenset[str]
Form = Literal["label", "place", "choice", "copula"]

_MAX_CLAUSE_CHARS = 200
_MAX_TERSE_TOKENS = 24
_SENTENCE = re.compile(r"(?:[^.!?;。！？；]|[.!?;](?!\s|$))++[?？]?")
_CLAUSE_BREAK = re.compile(r"，|, (?!not )| [-—–]{1,2} |——")
_WEEKDAYS = content_terms("monday tuesday wednesday thursday friday saturday sunday")
_CHINESE_WEEKDAY = re.compile("(?:周|星期)[一二三四五六日天](?!次)")
_MARKUP = str.maketrans(dict.fromkeys("*`"))
_ASIDE = re.compile(r"\([^()]{0,100}\)")
# The day or the time before an item, as in "2026-06-10: …" or "[09:30] …".
_STAMP = re.compile(r"^(?:\[?(?:\d{4}-\d\d-\d\d|\d\d?:\d\d)\]?[: ]+){1,2}")
# Words that belong to no subject: when, how firmly, who says so, and the state that something is in.
_FILLER = re.compile(
    r"\b(?:always|never|still|now|currently|current|today|yesterday|tonight|finally|again|yet|already|every|"
    r"please|must|remember|note|update|decided|decision|agreed|longer|anymore|got|stop|avoid|cannot|user|"
    r"(?:re)?open(?:ed)?|pending|a?waiting|(?:un)?blocked|broken|failing|suspended|paused|disabled|enabled|"
    r"closed|merged|fixed|resolved|finished|completed|shipped|cancell?ed|restored|passing)\b"
    r"|今天|昨天|今日|上午|下午|晚上|目前|当前|现在|以后|已经?|仍然?|总是|一律|始终|必须|务必|决定|正式|用户|"
    r"不[要再准许得能]|禁止|严禁|可以|允许|不|[未没]有?|等待|进行中|关闭|合并|修复|修好|解决|完成|恢复|暂停|启用|禁用",
    re.ASCII,
)
# These are stop words in a search, but two items that differ in one say different things.
_OPPOSITES = re.compile(
    r"\b(?:before|after|over|under|(?:on|off|up|down)(?= ?$)|a(?=[.,:/]|$| is | has ))\b", re.ASCII
)
# "The model is slow" says how it does, and not which one it is.
_JUDGEMENT = re.compile(
    r"(?:now )?(?:(?:very|too|so|quite|much|really|a bit) |(?:slow|fast|quick|cheap)(?:er)?\b|很|太"
    r"|比较|有点|非常"
    r"|(?:flaky|fine|ok|good|great|bad|better|worse|expensive|(?:un)?stable|(?:un)?reliable|healthy)\b)"
)
# A sentence with one of these is a plan, a doubt, a condition or a question, and no fact.
_UNSURE = re.compile(
    r"\b(?:if|unless|whether|maybe|perhaps|might|could|would|should|consider\w*|tried|try|trying|"
    r"plan(?:s|ned|ning)? to|propos\w+|suggest\w*|wants? to|thinking|todo|temporarily|for example)\b|[?？]"
    r"|如果|假如|是否|可能|也许|考虑|计划|打算|建议|准备|尝试|试试|要不要|临时|暂时|例如|比如",
    re.ASCII | re.IGNORECASE,
)
# A number that names a thing, and measures nothing: "#512", "PR 512", "ADR-36" or "step 2".
_IDENTIFIER = re.compile(
    r"(?:#|\b(?:pr|mr|pull request|issue|ticket|bug|adr|rfc|step|phase|stage|cycle|round|day|week|sprint|"
    r"case|task|option|tier|level|part|chapter)[ #-]{0,2}|第 ?|阶段 ?|步骤 ?|场景 ?|方案 ?)(\d{1,9})(?!\d)"
    r"|(?<![\w.:])(\d{1,9})(?= (?:is|are|has|uses|runs)\b|: )",
    re.ASCII,
)
_TICKET = re.compile(r"(?:#|\b(?:pr|mr|pull request|issue|ticket|bug)[ #-]{0,2})\d", re.ASCII)
_PLACE_VERBS = (
    "(?:lives?|runs?|meets?|hosted|stored|based) (?:in|on|at) |works? (?:in|at) |(?:defaults|deploys?) to "
    "|(?:reply|answer) in |住在|部署在"
)
_ASSIGNMENT = re.compile(
    r"(?P<label>:(?!//|\d\d)| ?= ?)"
    rf"|(?P<place>(?: is | are |(?<![a-z]))(?P<verb>{_PLACE_VERBS}))"
    r"|(?P<choice>\b(?:uses?|using|prefers?)\b|使用|采用|偏好"
    r"|(?<![费作信应调引通启禁弃停改不])用(?![户例于途]))"
    r"|(?P<copula> (?:is|are) |(?<![但不还总于])是|(?<![因作行认成改])为)",
    re.ASCII,
)
_NO = re.compile(r"\b(?:no|without)\b|不(?![同过少断错仅久])", re.ASCII)
_LABEL = re.compile(r"[^:]{1,40}:(?!//|\d\d)")
_CHANGED = (
    "switched|changed|moved|migrated|renamed|upgraded|downgraded|raised|lowered|increased|decreased|reduced|"
    "extended|bumped|rescheduled|postponed|reverted|updated"
)
_CHANGED_TO = (
    "[改换变调][成为到回至]|改用|(?<!切)换用|切换?[到成为至回]|迁移?[到至]|搬[到去]|[升降]级?[到至为]|"
    "(?:更新|调整|提高|降低|增加|减少|推迟|延长|缩短)[到至为成]"
)
_CHANGE_CUE = re.compile(
    rf"\b(?:{_CHANGED}|replaced|instead|now|no longer|stopped)\b|{_CHANGED_TO}|现在|弃用|不再", re.ASCII
)
_BEFORE = "(?P<before>.{0,80}?)"
_SUBJECT = "(?P<subject>.{0,80}?)"
_OLD = "(?P<old>.{1,60}?)"
_CHANGES = [
    re.compile(f"^{pattern}", re.ASCII)
    for pattern in (
        rf"{_BEFORE}\b(?:{_CHANGED})\b{_SUBJECT}(?: from {_OLD})?(?: back)? to (?P<new>.+)",
        rf"{_BEFORE}\breplaced {_OLD} with (?P<new>.+)",
        rf"{_BEFORE}\bus(?:e|es|ing) (?P<new>.{{1,60}}?) instead of (?P<old>.+)",
        rf"{_BEFORE}\b(?:is|are) now (?P<new>.+)",
        rf"{_BEFORE}\bnow (?:uses? |using |prefers? |{_PLACE_VERBS})(?P<new>.+)",
        rf"{_BEFORE}\b(?:no longer us\w+|stopped using|moved off) (?P<old>.+)",
        rf"(?:[^把将]{{0,80}}+[把将])?{_SUBJECT}(?:[从由]{_OLD})?(?:{_CHANGED_TO})了?(?P<new>.+)",
        rf"{_SUBJECT}现在(?:是|用|住在)(?P<new>.+)",
        rf"{_SUBJECT}(?:弃用|不再使?用)了?(?P<old>.+)",
    )
]
# What follows a value: what it is for, which belongs to the subject, or why and when, which does not.
_PURPOSE = re.compile(r" (?:as|for) ")
_RATHER_THAN = re.compile(r" (?:over|rather than|instead of) |, not |而不是|而非")
_BY_MEANS_OF = re.compile(r" (?:with|via|through) ")
_REASON = re.compile(r" (?:because|since|after|so|due|and|but|when|starting|until|today)\b|, not |因为|以便")


class Assignment(NamedTuple):
    """A subject with its value. `form` tells "Port: 80", "lives in Oslo", "uses vim" and "is blue" apart."""

    form: Form
    subject: Words
    value: Words
    has_purpose: bool  # as in "use tabs for indentation", where the purpose is the subject
    verb: Words  # of a place: where one lives is not where one works
    value_text: str


class Change(NamedTuple):
    """What "switched the editor from vim to emacs" reports. A part that is not named is empty."""

    subject: Words
    old: Words
    new: Words
    new_text: str


def subject_words(text: str) -> Words:
    """Return the words of a text that may tell its subject or its value from another."""
    text = _normalized(text)
    return content_terms(_FILLER.sub("", text)).union(_OPPOSITES.findall(text))


def _normalized(text: str) -> str:
    text = simplified(unicodedata.normalize("NFKC", text)).lower()
    return text.translate(_MARKUP).strip(" .。")


def may_report_change(text: str) -> bool:
    """Tell quickly whether a text has a word such as "switched", or names something such as "PR 512"."""
    text = _normalized(text)
    return bool(_CHANGE_CUE.search(text) or _TICKET.search(text))


def paraphrased_terms(text: str) -> Words:
    """Return the terms by which the clauses of a text may be compared."""
    return frozenset(terms(paraphrased(_normalized(text))))


def is_terse(text: str) -> bool:
    """Whether an item is short enough to state a plain fact. A longer one argues or tells a story."""
    return count_tokens(text) <= _MAX_TERSE_TOKENS


def label_of(text: str) -> Words:
    """Return the words of the label that a text starts with, as in "**Billing:** …" or "`a.py` — …"."""
    head = _CLAUSE_BREAK.split(
        _STAMP.sub("", _ASIDE.sub("", _normalized(text[:_MAX_CLAUSE_CHARS]))), maxsplit=1
    )[0]
    if match := _LABEL.match(head):
        return subject_words(match[0])
    if text.startswith(("**", "`")) and head.strip() != _normalized(text):
        return subject_words(head)
    return frozenset()


class Clause(Statement):
    """A part of a sentence that states one thing. `written` is the piece of its item that it is."""

    def __init__(self, text: str, in_terse_item: bool = True) -> None:
        self.written = text
        self.in_terse_item = in_terse_item
        self._plain = paraphrased(_STAMP.sub("", _ASIDE.sub("", _normalized(text)).strip()))
        super().__init__(self._plain)

    @cached_property
    def all_words(self) -> Words:
        """Its words and numbers, with those in brackets, but without fillers."""
        return subject_words(self.written) | subject_words(self._plain)

    @cached_property
    def topic(self) -> Words:
        """Its words outside brackets, without fillers and numbers. All weekdays count as one word."""
        words = subject_words(_CHINESE_WEEKDAY.sub(" monday ", self._plain))
        if words & _WEEKDAYS:
            words = words - _WEEKDAYS | {"<weekday>"}
        return frozenset(word for word in words if not word[0].isdigit())

    @cached_property
    def identifiers(self) -> Words:
        return frozenset(match[1] or match[2] for match in _IDENTIFIER.finditer(self._plain))

    @cached_property
    def has_address(self) -> bool:
        """Whether it has an email address or a URL. Only another one can take its place."""
        return "@" in self._plain or "://" in self._plain

    @cached_property
    def names_ticket(self) -> bool:
        """Whether it has a number that means one thing wherever it stands, unlike that of "step 2"."""
        return _TICKET.search(self._plain) is not None

    @cached_property
    def rejected(self) -> Words:
        """The words of what it ranks lower, such as `spaces` in "prefer tabs over spaces"."""
        return subject_words(" ".join(_RATHER_THAN.split(self._plain, maxsplit=1)[1:]))

    @cached_property
    def means(self) -> Words:
        """The words of what it relies on, such as `docker` in "we deploy with Docker"."""
        return subject_words(" ".join(_BY_MEANS_OF.split(self._plain, maxsplit=1)[1:]))

    @cached_property
    def assignment(self) -> Assignment | None:
        match = _ASSIGNMENT.search(self._plain)
        if not match:
            return None
        form = cast(Form, match.lastgroup)
        subject = subject_words(self._plain[: match.start()])
        text, purpose = _value_and_purpose(self._plain[match.end() :])
        value = subject_words(text)
        if not value or (form == "copula" and _JUDGEMENT.match(text)):
            return None
        return Assignment(
            form, subject | purpose, value, bool(purpose), content_terms(match["verb"] or ""), text
        )

    @property
    def is_sentence(self) -> bool:
        """Whether it gives its subject a value with a verb, and not with a colon."""
        return self.assignment is not None and self.assignment.form != "label"

    @cached_property
    def is_negative(self) -> bool:
        stated = self._plain.partition(", not ")[0]  # "It is 60, not 30" says what it is.
        return Statement(stated).is_negative or _NO.search(stated) is not None

    @cached_property
    def change(self) -> Change | None:
        if not _CHANGE_CUE.search(self._plain):
            return None
        for pattern in _CHANGES:
            if match := pattern.fullmatch(self._plain):
                parts = match.groupdict("")
                old_text, old_purpose = _value_and_purpose(parts.get("old", ""))
                new_text, new_purpose = _value_and_purpose(parts.get("new", ""))
                old, new = subject_words(old_text), subject_words(new_text)
                subject = subject_words(f"{parts.get('before', '')} {parts.get('subject', '')}")
                is_denied = self.is_negative and bool(new)  # "We have not switched to X."
                if (old or new) and not is_denied and not _JUDGEMENT.match(new_text):
                    return Change(subject | old_purpose | new_purpose, old - new, new - old, new_text)
        return None

    def updated_by(self, later: "Clause") -> str:
        """Return what to write in its place: its own words with the later value, or else the later clause.

        "The model is Beta" reads better in a core file than "Switched the model from Alpha to Beta".
        """
        if not self.assignment or not later.change:
            return later.written
        old = self._as_written(self.assignment.value_text)
        new = later._as_written(later.change.new_text)
        if not old or not new or len(old.split()) != len(new.split()):  # A unit may be left out.
            return later.written
        return self.written.replace(old, new)

    def _as_written(self, piece: str) -> str | None:
        """Return a piece of its lower-case text in its own spelling, if it stands there just once."""
        found: list[str] = re.findall(re.escape(piece), self.written, re.IGNORECASE)
        if len(found) != 1:
            return None
        return found[0]


def _value_and_purpose(text: str) -> tuple[str, Words]:
    """Split "pnpm for installs because it is fast" into "pnpm" and the words of "installs"."""
    value, *purposes = _PURPOSE.split(_REASON.split(text, maxsplit=1)[0])
    return value.strip(), subject_words(" ".join(purposes))


def read_clauses(text: str) -> Iterator[Clause]:
    """Yield the clauses of an item that state a fact or a rule."""
    in_terse_item = is_terse(_ASIDE.sub("", text))
    for sentence in _SENTENCE.findall(text):
        is_quotation = sentence.lstrip("* ").startswith(('"', "“"))
        if is_quotation or _UNSURE.search(sentence):
            continue
        for clause in _CLAUSE_BREAK.split(sentence):
            if clause.strip() and len(clause) <= _MAX_CLAUSE_CHARS:
                yield Clause(clause.strip(), in_terse_item)
