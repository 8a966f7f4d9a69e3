"""Tell from its words what must stay in a core file, and what is over. In doubt, nothing is over."""

import re

from memoryd.notes.tags import without_tags

# A heading over rules, identity, preferences or anchors.
_STANDING_HEADING = re.compile(
    r"\b(?:rules?|preferences?|principles?|conventions?|polic(?:y|ies)|guidelines?|instructions?|boundaries"
    r"|constraints?|directives?|always|never|must|critical|identity|persona|personality|mission|anchors?"
    r"|who (?:i am|am i|you are|we are)|about (?:me|you|the user|my \w+)|(?:user|owner) (?:profile|info\w*)"
    r"|(?:communication|writing|working|cod(?:e|ing)) style)\b"
    r"|^\W*(?:the |my )?(?:user|human|owner|profile|style)\W*$"
    r"|必须|务必|规则|规范|规定|规矩|偏好|原则|约定|习惯|喜好|禁止|铁律|红线|准则|守则|身份|人设|使命|我是谁|锚点"
    r"|关于(?:我|用户|主人)|(?:用户|个人|主人|基本)(?:信息|资料|画像|档案)|(?:协议|流程)\W*$",
    re.IGNORECASE,
)
# A line that starts as an order or says who someone is, perhaps after a label: "Deploys: never on Friday".
_STANDING_LINE = re.compile(
    r"\W*+(?:[^\n:：]{1,30}+[:：]\W*+)?"
    r"(?:(?:(?:you|we|i) )?(?:always|never|must|do not|don['’]t)\s|my name is|call (?:me|the user)"
    r"|(?:i|the user|user|\w+) prefers?\b|prefer\s"
    r"|永远|始终|总是|禁止|严禁|绝不|绝对不|不要|不得|不准|不许|必须|务必|一律"
    r"|我叫|我的名字|(?:用户|我)(?:偏好|喜欢|不喜欢|希望))"
    r"|\W*+(?:rule|name|timezone|preference|规则|姓名|称呼|时区|偏好)\W{0,3}[:：]",
    re.IGNORECASE,
)
# Orders in other words: "Ask before…", "Before a release, run…" or "Releases must be signed".
_OTHER_ORDER = re.compile(
    r"\W*+(?:please )?(?:(?:ask|avoid|ensure|make sure|be sure|remember to|reply|respond|treat|keep|only use"
    r"|use|be (?:brief|concise)|answer in|no \w+ without)\s(?!cases?\b|of\b)"
    r"|(?:run|check|confirm|get|wait|verify)\s[^.:]{0,60}\b(?:before|first)\b"
    r"|(?:if|when|whenever|before|after)\s[^,.:]{1,60}+, (?:always|never|do not|don['’]t|ask|run|use|check)\s"
    r"|(?:[\w'’-]++ ){1,4}(?:must|should (?:always|never))\s|记得|切勿|请勿|避免)",
    re.IGNORECASE,
)
# A line that serves as a heading, such as "**Billing**" or "Billing:".
_LABEL = re.compile(r"\*\*[^*\n]{1,60}\*\*[:：]?|[^\W\d][^\n:：]{0,40}[:：]")
_SHOUTED_ORDER = re.compile(r"\b(?:DO NOT|DON['’]T|NEVER|ALWAYS) \w")
# Chinese puts the condition before the order, as in "提交前必须跑测试".
_ORDER_AFTER_CONDITION = re.compile(r".{0,24}?(?:必须|务必|禁止|严禁|不准|不许)")
_LESSON = re.compile(
    r"\b(?:lessons?|learn(?:ed|t|ings?)|gotchas?|pitfalls?|insights?|decisions?|decided|because|root cause"
    r"|rules?|always|never|must|should|avoid|do not|don['’]t)\b"
    r"|教训|经验|踩坑|决策|决定|原因|发现|必须|不要|禁止|注意",
    re.IGNORECASE,
)
# A heading over plans or a status, which mean nothing once their time has passed.
_PASSING_HEADING = re.compile(
    r"\b(?:sprint|to-?dos?|agenda|stand-?up|reminders?|itinerary|this week|today|tomorrow)\b"
    r"|待办|日程|行程|提醒|本周|今日|明日",
    re.IGNORECASE,
)
_OPEN_TASK = re.compile(r"\[[ /]?\](?!\()|☐")


def is_standing_heading(title: str) -> bool:
    """Tell whether a heading marks its section as rules, identity, preferences or anchors."""
    return bool(_STANDING_HEADING.search(title))


def is_standing_block(text: str) -> bool:
    """Tell whether a list item or a paragraph is a rule, a preference or a fact of identity."""
    first_line = without_tags(text.partition("\n")[0])
    if _STANDING_LINE.match(first_line) or _OTHER_ORDER.match(first_line):
        return True
    return bool(_ORDER_AFTER_CONDITION.match(first_line) or _SHOUTED_ORDER.search(text))


def is_label(text: str) -> bool:
    """Tell whether a line is only a label, which says what the blocks after it are about."""
    return bool(_LABEL.fullmatch(text.strip()))


def holds_lesson(text: str) -> bool:
    """Tell whether a text has a word that lessons, decisions and rules use."""
    return bool(_LESSON.search(text))


def passes_with_its_date(title: str, text: str) -> bool:
    """Tell whether a section is a plan or a status with nothing left to do, and nothing to learn from."""
    return bool(_PASSING_HEADING.search(title)) and not _OPEN_TASK.search(text) and not holds_lesson(text)
