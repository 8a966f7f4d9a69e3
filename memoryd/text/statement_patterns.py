"""The signal words and the forms of values that `statements.py` looks for, in English and Chinese.

Each pattern expects lower-case text in Simplified characters.
"""

import re

from memoryd.text.stopwords import ENGLISH, PARTICLES
from memoryd.text.terms import CJK, terms


def _words(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.ASCII)


# Changes.

CHANGE = _words(
    r"now|no longer|any ?more|instead|switch(?:ed|ing)|chang(?:ed|ing)|moved|migrated|replaced|renamed|"
    r"(?:up|down)graded|revised|raised|lowered|increased|decreased|reduced|extended|shortened|adjusted|"
    r"bumped|cut to|rescheduled|postponed|pushed back|reverted|deprecated|dropped|superseded|relocated|"
    r"(?:took|taken|takes|handed) over|(?:re)?assigned to|transferred|left|quit|stopped|gave up|became|"
    r"cancell?ed|"
    r"(?:up|down) from",
    "[改换变调][成为到用回至]|改[喝吃由叫走名]|换了|切换|迁移?[到至]|搬[到去家]|[升降涨]级?[到至为]|[涨降]价|"
    "(?:更新|调整|缩短|扩容)[到至为]|[提推延][高前迟长期][到至]|[增减][加少][到至]|不再|[弃停]用|[废放]弃|"
    "替[代换]|取[代消]|现在|接[手管替]|[移转]交|交给|离[职开]|跳槽|戒[了掉]",
)
# A change can imply a word that a question uses: "moved to Porto" answers "where does she live".
IMPLIED_TERMS = {
    _words(
        "moved|migrated|relocated", "搬[到去家]|迁移?[到至]"
    ): "live located based hosted run 住 住在 地址",
    _words("(?:took|taken|handed) over|reassigned", "接[手管替]|[移转]交|交给"): "own owner lead 负责人",
    _words("renamed", "改名|改叫"): "name called codename 名字 名称 代号",
    _words("switched|migrated|replaced", "[改换]用|换成"): "use run 使用",
}
# These are too common to show a change alone, but they do beside a number.
WEAK_CHANGE = _words("new|updated", "新的|重新")
NEGATION = _words(
    r"not|never|no longer|no more|stop|avoid|\w+n['’]t|cannot",
    "不[要再用准许得能可需会是走]|禁止|严禁|勿|(?<![级类区识特分性告个])别(?![人的名])|没有|无需",
)
PROHIBITION = _words(r"never|do not|don['’]t|must not|forbidden", "禁止|严禁|不[要准许得]")
PERMISSION = _words(r"allowed|permitted|(?:ok|okay|fine) (?:now|again)|(?:can|may) now", "可以|允许|解禁")
# What a statement puts out of use: "switched from X to Y", "replaced X with Y", 弃用 X, 从 X 换成 Y.
_NAME = r"([^\n,.;:，。；：()（）]{1,40}?)"
RETIRES = re.compile(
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

# States.

_DONE = "closed|merged|fixed|resolved|done|finished|completed|released|approved|shipped|enabled|restored"
_DONE_IN_CHINESE = "关闭|关掉|合并|合入|修复|修好|解决|完成|上线|发布|恢复|解封|解除|启用|通过"
_OPEN = _words(
    r"open|reopened|pending|waiting|awaiting|blocked|in progress|in review|under review|todo|wip|broken|"
    r"failing|suspended|banned|frozen|paused|disabled|offline|un(?:resolved|fixed|merged)|(?:is|still) down|"
    rf"(?:not|never|[a-z]{{2,6}}n['’]t|will|to|should|must|can)(?: yet)?(?: be| been| get)? (?:{_DONE})",
    rf"\[ \]|(?:[未没待]有?|不能|无法|将要?|需要|计划|准备)(?:{_DONE_IN_CHINESE})|待[审处办定确]|等待|"
    "(?:进行|处理|审核|开发|排查)中|开[着启]|卡[在住]|坏[了的]|阻塞|暂停|冻结|封禁|禁用",
)
_SETTLED = _words(
    rf"{_DONE}|landed|rejected|abandoned|cancell?ed|lifted|passing|un(?:banned|blocked|suspended|frozen)|"
    r"back (?:up|online)|open again",
    # Without 已 before it or 了 after it, such a verb often only names a task, as in 合并代码.
    rf"\[x\]|已经?(?:{_DONE_IN_CHINESE})|(?:{_DONE_IN_CHINESE})(?=[了完]|[^\w{CJK}]|$)",
)
# "open again" is tried before "open", and "not merged" starts before "merged".
STATE = re.compile(f"(?P<settled>{_SETTLED.pattern})|(?P<open>{_OPEN.pattern})", re.ASCII)

# Phrases.

TICKET_NUMBER = re.compile(r"#\d+")
PHRASE_BREAK = re.compile(
    rf"\b(?:{'|'.join(sorted(ENGLISH))})\b|已经?|[{''.join(sorted(PARTICLES))}将从]|\d|[^\w {CJK}-]", re.ASCII
)
# A subject and its value: "the default model is Alpha", "默认模型是 Alpha", "port = 80", "Owner: Dana".
ASSIGNMENT = re.compile(
    r"([^\n,;，。；:：=]{2,60}?)"
    r"(?: (?:is|are|will be|uses?|lives in|runs on|prefers?) |[是为用]|[:：=](?!//))"
    r"([^\n,;，。；(（]{1,40}?)(?:[\n,;，。；(（]|\.\s|\.?$)"
)

# Quantities.

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec"
_MONTH_ENDINGS = "uary|ruary|ch|il|e|y|ust|ember|ober"
_TIME_UNITS = (
    r"(?:ms|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?|months?|years?)\b|毫?秒|分钟|小时|天"
)
_ENGLISH_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
NUMBER_WORDS = {word: str(number) for number, word in enumerate(_ENGLISH_NUMBERS, 1)}
NUMBER_WORDS |= {word: str(number) for number, word in enumerate("一两三四五六七八九十", 1)}
QUANTITY = re.compile(
    rf"(?P<date>\b(?:{_MONTHS})(?:{_MONTH_ENDINGS})?\.? \d\d?(?!\d)|\d\d?月\d\d?[日号]|\b\d{{4}}-\d\d-\d\d)"
    r"|(?P<time>\b\d\d?:\d\d|\b\d\d? ?[ap]m\b|\d\d?点)"
    r"|(?P<weekday>\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:周|星期)[一二三四五六日天])"
    r"|(?P<version>\bv\d+(?:\.\d+)*|\b\d+\.\d+\.\d+)"
    r"|(?P<money>[$€£¥]\d[\d,.]*+|(?<![\w.])\d[\d,.]*+ ?(?:元|块|美元|dollars|euros|usd|eur))"
    r"|(?P<percent>(?<![\w.])\d[\d.]*+ ?(?:%|percent))"
    rf"|(?P<duration>(?<![\w.])\d[\d.]*+[ -]?(?:{_TIME_UNITS}))"
    rf"|(?<![\w#.])(?P<number>\d[\d,]*+(?:\.\d+)?|(?:{'|'.join(_ENGLISH_NUMBERS)})\b|"
    r"(?<![第每这那哪一二三四五六七八九十百])[一两三四五六七八九十](?=[个次台位名条份]))",
    re.ASCII,
)
NOT_PART_OF_VALUE = re.compile(r", ?|[ -](?=[a-z])|\.$|(?<=[a-z]{3})s$")  # "3-day" is "3 days"
# A log's heading or line often starts with the time of writing, which is no value of anything.
BEFORE_TIMESTAMP = re.compile(r"^(?:#.*|\W*)$", re.MULTILINE)
UNIT_AFTER = re.compile(rf"(?:/\d+)?[ -]?个?([a-z]+|[{CJK}])")
WORD_BEFORE = re.compile(rf"([a-z]+|[{CJK}]{{2}})(?: (?:is|are|to|at|of|now)|[是为到成至]|[ *:=])*$")
BEFORE_FORMER = re.compile(r"(?:\b(?:from|was|previous(?:ly)?|instead of) |[从由] ?|\(\+)$")
AFTER_FORMER = re.compile(r" ?(?:→|->|=>)")
