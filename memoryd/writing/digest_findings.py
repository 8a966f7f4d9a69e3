"""Gather the findings that a digest lists, and group them by subject."""

import functools
import posixpath
from collections.abc import Iterable, Iterator
from datetime import date

from memoryd.api.wording import counted
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.log_fields import is_success
from memoryd.text.dates import find_date
from memoryd.text.terms import count_tokens, name_key
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace
from memoryd.writing.log_findings import LogFinding

# The order of a subject's findings. Those of one rank keep the log's order, so a fix stays with its cause.
FIELD_ORDER = {"decision": 0, "why": 0, "action": 0, "outcome": 1, "cause": 2, "fix": 2, "rule": 3, "next": 4}
_VERDICT_TOKENS = 3


def _logs_in(workspace: Workspace, first: date, last: date) -> list[tuple[date, str]]:
    """Return the day and the path of each log in these days that is not marked private, oldest first."""
    logs = []
    for path in workspace.scope.scan().files:
        area = workspace.areas.of(path)
        if area.role != "log" or area.private:
            continue
        day = find_date(posixpath.basename(path)) or find_date(path)
        if day and first <= day <= last:
            logs.append((day, path))
    return sorted(logs)


def open_logs(
    workspace: Workspace, first: date, last: date, digest_path: str
) -> tuple[list[tuple[OpenNote, date]], list[str]]:
    """Return the logs that the digest may quote, with their days, and the warnings.

    A log that git ignores is left out, with a warning, unless git ignores the digest too.
    """
    dated = _logs_in(workspace, first, last)
    privacy = Privacy(workspace, [digest_path, *(path for _, path in dated)])
    logs = []
    withheld = []
    for day, path in dated:
        if privacy.would_leak(path, digest_path):
            withheld.append(path)
        elif log := OpenNote.if_readable(workspace, path, masked=True):
            logs.append((log, day))
    if not withheld:
        return logs, []
    return logs, [
        f"{digest_path} leaves out {counted(len(withheld), 'log')} that git ignores, such as {withheld[0]}. "
        f"To have them in it, let git ignore {posixpath.dirname(digest_path)}/ too."
    ]


def orphaned_findings(
    workspace: Workspace, earlier: Iterable[LogFinding], found: list[LogFinding]
) -> Iterator[LogFinding]:
    """Yield the old digest's findings whose logs were deleted or emptied. It may be their only record."""
    still_found = set(map(_identity, found))  # even in a log that was moved
    logs_with_findings = {finding.path for finding in found}
    text_of_log = functools.cache(functools.partial(_comparable_text, workspace))
    for old in earlier:
        # If the log still has findings, or names the subject, this one was corrected or removed on purpose.
        if old.path in logs_with_findings or name_key(old.subject or old.value) in text_of_log(old.path):
            continue
        if _identity(old) not in still_found:
            yield old


def _identity(finding: LogFinding) -> tuple[str, str]:
    """Return what two findings share if one repeats the other. Earlier releases kept the marks of bold."""
    if finding.field == "next":
        return finding.field, _task_key(finding.value)
    if finding.field == "decision" and count_tokens(finding.value) <= _VERDICT_TOKENS:
        return finding.field, f"{finding.value} {finding.day}"  # "Keep it" is a new decision each day.
    return finding.field, finding.value.replace("*", "")


def _task_key(task: str) -> str:
    """Return a task's name without a closing remark in brackets, which often says how far it got."""
    if task.endswith((")", "）")):
        task = task.replace("（", " (").partition(" (")[0] or task
    return name_key(task)


def _comparable_text(workspace: Workspace, path: str) -> str:
    """Return a log's text in the form in which names are compared, or "" if the log is gone."""
    try:
        if not workspace.scope.trusts(path):
            return ""
        text = read_text(workspace.file(path)).text
    except (OSError, UnreadableNoteError):
        return ""
    return "\n".join(name_key(line) for line in text.split("\n"))


def _without_closed_follow_ups(findings: list[LogFinding]) -> Iterator[LogFinding]:
    """Leave out each follow-up that was ticked, or whose subject had a success on a later day."""
    ticked = {_task_key(finding.value) for finding in findings if finding.field == "done"}
    last_success: dict[str, date] = {}
    for finding in findings:
        if finding.subject and finding.field == "outcome" and is_success(finding.value):
            last_success[name_key(finding.subject)] = finding.day
    for finding in findings:
        if finding.field == "next":
            succeeded_later = finding.day < last_success.get(name_key(finding.subject), date.min)
            if succeeded_later or _task_key(finding.value) in ticked:
                continue
        if finding.field != "done":
            yield finding


def group_by_subject(findings: list[LogFinding]) -> dict[str, list[LogFinding]]:
    """Group the findings, without repeats and closed follow-ups.

    Subjects with a decision come first. Among those and among the rest, findings with no subject come last.
    """
    first_spellings: dict[str, str] = {}
    groups: dict[str, dict[tuple[str, str], LogFinding]] = {}
    for finding in _without_closed_follow_ups(findings):
        subject = first_spellings.setdefault(name_key(finding.subject), finding.subject)
        group = groups.setdefault(subject, {})
        group.setdefault(_identity(finding), finding)

    def place(subject: str) -> tuple[bool, bool]:
        has_decision = any(field == "decision" for field, _ in groups[subject])
        return not has_decision, subject == ""

    ordered = {}
    for subject in sorted(groups, key=place):
        ordered[subject] = sorted(groups[subject].values(), key=lambda one: FIELD_ORDER[one.field])
    return ordered
