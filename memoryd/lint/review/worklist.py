"""Turn findings into the list that a person or an agent works down: short texts, and a command for each."""

import re
import shlex
from collections.abc import Iterator

from memoryd.api.errors import MemorydError
from memoryd.api.review import ReviewFinding
from memoryd.janitor.targets import Targets
from memoryd.lint.review.findings import Excerpt, Finding
from memoryd.redaction.secrets import MASK

_MAX_SHOWN_CHARS = 140
_TARGET_CHARS = (40, 80, 160, 400)
_LAST_WORD = re.compile(r" [!-~]{0,30}$")
_LEADING_MARKUP = re.compile(r"^[-*_#>\s]+")


def work_list(findings: list[Finding], targets: Targets) -> list[ReviewFinding]:
    """Describe the findings, in an order in which their commands can be run one after the other."""
    ordered: list[tuple[Finding, str]] = []
    for finding in findings:
        target = finding.address or _text_target(finding.subject, targets) or _address(finding.subject)
        spoilers = (index for index, (earlier, _) in enumerate(ordered) if _spoils(earlier, finding, target))
        ordered.insert(next(spoilers, len(ordered)), (finding, target))
    return [_describe(finding, target) for finding, target in ordered]


def _spoils(earlier: Finding, finding: Finding, target: str) -> bool:
    """Whether the command of `earlier` would make `target` wrong: by moving its line, or its section."""
    path, line = finding.subject[:2]
    if earlier.subject.path != path or earlier.subject.line >= line:
        return False
    if target.startswith(f"{path}:"):
        return True
    return target.startswith(f"{path}#") and line <= earlier.subject.end_line


def _text_target(excerpt: Excerpt, targets: Targets) -> str | None:
    """Return a short piece of an item that names it and no other, or None if there is no such piece."""
    for piece in _pieces(excerpt.text):
        try:
            found = targets.candidates(piece)
        except MemorydError:
            continue
        if [(target.note.path, target.line) for target in found] == [(excerpt.path, excerpt.line)]:
            return piece
    return None


def _pieces(text: str) -> Iterator[str]:
    """Yield ever longer starts of a text, and then its end. None has a masked secret or looks like a flag."""
    start = _LEADING_MARKUP.sub("", text.partition(MASK)[0].replace("**", "")).strip()
    for length in _TARGET_CHARS:
        if len(start) <= length * 1.5:
            yield start
            return
        yield _LAST_WORD.sub("", start[:length])
    yield _LEADING_MARKUP.sub("", start[-_TARGET_CHARS[1] :].partition(" ")[2])


def _describe(finding: Finding, target: str) -> ReviewFinding:
    command = _command(finding, target)
    subject = finding.subject
    described: ReviewFinding = {
        "id": finding.id,
        "kind": finding.kind,
        "why": finding.why,
        "address": _address(subject),
        "text": _shortened(subject),
        "command": command,
    }
    if finding.other:
        described["otherAddress"] = _address(finding.other)
        described["otherText"] = _shortened(finding.other)
    return described


def _command(finding: Finding, target: str) -> str:
    if target.startswith("-"):  # a note's name
        target = f"./{target}"
    if finding.action == "replace":
        options = ["--replaces", target]
        if finding.until:
            options += ["--until", finding.until.isoformat()]
        if finding.new_text.startswith("-"):
            return shlex.join(["memoryd", "remember", *options, "--", finding.new_text])
        return shlex.join(["memoryd", "remember", finding.new_text, *options])
    words = ["memoryd", finding.action, target]
    if finding.action == "expire" and finding.subject.is_permanent:
        words.append("--force")
    return shlex.join(words)


def _address(excerpt: Excerpt) -> str:
    if excerpt.end_line > excerpt.line:
        return f"{excerpt.path}:{excerpt.line}-{excerpt.end_line}"
    return f"{excerpt.path}:{excerpt.line}"


def _shortened(excerpt: Excerpt) -> str:
    """Return the start of an excerpt's text, or else the part from its focus on."""
    text = excerpt.text
    start = text.find(excerpt.focus)
    if start > 0 and start + len(excerpt.focus) >= _MAX_SHOWN_CHARS:
        text = "…" + text[start:]
    if len(text) > _MAX_SHOWN_CHARS:
        return text[: _MAX_SHOWN_CHARS - 1] + "…"
    return text
