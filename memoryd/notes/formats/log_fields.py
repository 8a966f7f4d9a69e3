"""The labelled lines of a log entry, as `remember` writes them and as people do."""

import re

# The first English and the first Chinese label are the ones that we write.
_LABELS = {
    "outcome": ("Outcome|Result", "结果|結果|结论"),
    "cause": ("Cause|Root cause|Reason", "根因|原因|根本原因|原因分析|根因分析|问题原因"),
    "fix": (
        "Fix|Fixed|Solution|Resolution|Workaround",
        "修复|修復|解决|解决方案|解决办法|解决方法|修复方案|修复方法",
    ),
    "files": ("Files", "文件"),
    "rule": (
        "Rule|Rule to change|Rules to change|Lesson|Lessons|Lesson learned|Lessons learned",
        "优化入库|優化入庫|规则|教训|经验教训",
    ),
    "next": (
        "Next|Next step|Next steps|Follow-up|Follow-ups|Follow up|TODO|To do|To continue",
        "待继续|待繼續|下一步|待办|待办事项|后续|下一步计划|明日计划|遗留问题",
    ),
}
_FIELDS = {name.lower(): field for field, labels in _LABELS.items() for name in "|".join(labels).split("|")}
_LINE = re.compile(
    rf"(?:\W|\d+[.)、])*?(?P<label>{'|'.join(sorted(_FIELDS, key=len, reverse=True))})"
    r"[*_】\] ]*(?:(?:[:：]|(?<= )[-–—]+ |(?<=[^\x00-\x7f] )(?=\w))[*_ ]*(?P<value>.*)|$)",
    re.IGNORECASE,
)
_OUTCOMES = {"ok": "成功", "failed": "失败"}


def labelled(field: str, value: str, chinese: bool) -> str:
    label = _LABELS[field][chinese].partition("|")[0]
    if not chinese:
        return f"{label}: {value}"
    return f"{label}：{_OUTCOMES.get(value, value) if field == 'outcome' else value}"


def field_of_label(label: str) -> str:
    """Empty if it is none of ours."""
    return _FIELDS.get(label.lower(), "")


def read_field(line: str) -> tuple[str, str] | None:
    """The field and value of a line such as `├── 根因：…` or `- **Fix:** …`. A bare label has no value."""
    match = _LINE.match(line.strip()[:2000])
    return (_FIELDS[match["label"].lower()], (match["value"] or "").strip()) if match else None


def is_bare_outcome(outcome: str) -> bool:
    return outcome in (*_OUTCOMES, *_OUTCOMES.values())


def is_success(outcome: str) -> bool:
    return (
        re.match(r"\W*(?:ok|success|done|passed|成功|完成|已完成|通过)|✅", outcome, re.IGNORECASE)
        is not None
    )
