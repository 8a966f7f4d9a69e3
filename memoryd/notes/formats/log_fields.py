"""Write and read the labelled lines of a log, such as `Cause: …`, in our spelling and in people's."""

import re

# Each field has English and Chinese labels. The first of each language is the one that memoryd writes.
_LABELS = {
    "decision": (
        "Decision|Decisions|Decided|Decision made|Decisions made|Agreed|Verdict",
        "决策|決策|决定|決定|决议|決議|决策记录|最终方案|最終方案",
    ),
    "why": ("Why|Rationale|Reasoning", "理由"),
    "action": ("Action|Action taken", "行动|行動|措施"),
    "outcome": ("Outcome|Result", "结果|結果|结论"),
    "cause": ("Cause|Root cause|Reason", "根因|原因|根本原因|原因分析|根因分析|问题原因"),
    "fix": (
        "Fix|Fixed|Solution|Resolution|Workaround",
        "修复|修復|解决|解决方案|解决办法|解决方法|修复方案|修复方法",
    ),
    "files": ("Files", "文件"),
    "rule": (
        "Rule|Rule to change|Rules to change|Lesson|Lessons|Lesson learned|Lessons learned|Takeaway",
        "优化入库|優化入庫|规则|教训|经验教训",
    ),
    "next": (
        "Next|Next step|Next steps|Follow-up|Follow-ups|Follow up|TODO|To do|To continue"
        "|Action item|Action items",
        "待继续|待繼續|下一步|待办|待办事项|后续|下一步计划|明日计划|遗留问题|行动项|后续计划|下一步行动",
    ),
}
_FIELDS = {name.lower(): field for field, labels in _LABELS.items() for name in "|".join(labels).split("|")}
# Words that may stand before a label, as in "Key design decisions" and "关键决策".
_QUALIFIER = (
    r"(?:key|main|major|important|final|today's) "
    r"|(?:(?P<about>\w{1,20}) )??(?:design|technical|architectur(?:e|al)) "
    r"|关键|關鍵|重要|主要|核心|最终|今日|技术|架构|设计"
)
# A label after any bullet or markup, alone or with a value: "- **Fix:** add a lock", "2. Cause - a race",
# "├── 根因 没加锁" or "### Next steps".
_LINE = re.compile(
    rf"(?:\W|_|\d+[.)、])*?(?:{_QUALIFIER}){{0,3}}?"
    rf"(?P<label>{'|'.join(sorted(_FIELDS, key=len, reverse=True))})"
    r"(?:(?: #?\d{1,3}| ?[(（][^()（）]{1,40}[)）])(?=[*_]*[:：]))?"
    r"(?:[*_】\] ]*(?:[:：]|$|(?<= )[-–—]+ |(?<=[^\x00-\x7f] )(?=\w))|】|\] )"
    r"(?:[*_]+(?![!-~]))?(?P<value>.*)",
    re.IGNORECASE,
)
# After one of these words, "decided to" reports no decision.
_NOT_YET = r"not|never|nobody|no|\w{1,6}n['’]t|if|unless|until|once|when|whether"
# A sentence that reports a decision with no label: "We decided to wait" or "最后决定改用队列".
_DECIDED = re.compile(
    rf"(?:(?!(?:{_NOT_YET}) )[\w'’]{{1,20}} ){{0,2}}"
    r"(?:decided (?:to|on|that|against|not)|opted (?:to|for)|settled on) "
    r"|(?:we|I) (?:agreed (?:to|on|that)|chose) "
    r"|(?:我们?|团队|用户|最终|最后|讨论后|已)*[决決]定了?(?:不|先|暂|把|将|用|改|采用|使用|放弃|保留|继续)",
    re.IGNORECASE,
)
# An outcome that starts with a word for success: "ok", "**Done**", "已完成" or "✅ shipped".
_SUCCESS = re.compile(r"\W*(?:ok|success|done|passed|成功|完成|已完成|通过)|✅", re.IGNORECASE)
_CHINESE_OUTCOMES = {"ok": "成功", "failed": "失败"}


def format_field(field: str, value: str, chinese: bool) -> str:
    """Return the line that gives a field its value, such as `Fix: add a lock`."""
    english_labels, chinese_labels = _LABELS[field]
    if not chinese:
        label = english_labels.partition("|")[0]
        return f"{label}: {value}"
    if field == "outcome":
        value = _CHINESE_OUTCOMES.get(value, value)
    label = chinese_labels.partition("|")[0]
    return f"{label}：{value}"


def field_of_label(label: str) -> str:
    """Return the field that a label stands for, or an empty string if the label is unknown."""
    return _FIELDS.get(label.casefold(), "")


def read_field(line: str) -> tuple[str, str] | None:
    """Return the field and the value of a line such as `├── 根因：…` or `- **Fix:** …`.

    The value of a bare label is empty. A line without a label gives None.
    """
    match = _LINE.match(line.strip()[:2000])
    if not match:
        return None
    value = match["value"].strip()
    if value and match["about"]:  # "TTL design decision: …" names its subject in the label.
        value = f"{match['about']}: {value}"
    return field_of_label(match["label"]), value


def is_reason(line: str) -> bool:
    """Tell whether a line's label may stand for the reason of a decision as well as for a fault's cause."""
    return line.lower().startswith(("reason", "原因"))


def reports_decision(sentence: str) -> bool:
    """Tell whether a sentence starts by saying that something was decided."""
    is_question = sentence.rstrip().endswith(("?", "？"))
    return not is_question and _DECIDED.match(sentence) is not None


def is_bare_outcome(outcome: str) -> bool:
    """Return whether an outcome only says "ok" or "failed", in either language."""
    return outcome in (*_CHINESE_OUTCOMES, *_CHINESE_OUTCOMES.values())


def is_success(outcome: str) -> bool:
    return _SUCCESS.match(outcome) is not None
