"""Distil a week's or a month's logs into `memory/insights/`, with no model."""

import calendar
import functools
import os
import posixpath
import re
import zlib
from collections.abc import Iterator
from datetime import date, timedelta
from urllib.parse import quote, unquote

from memoryd.api.wording import counted
from memoryd.api.writing import DigestRequest, DigestResult
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.log_fields import field_of_label, is_success, labelled
from memoryd.notes.merging.late_edits import line_end
from memoryd.system.paths import MEMORY_FOLDER
from memoryd.system.steps import Steps
from memoryd.text.dates import find_date
from memoryd.text.periods import read_period
from memoryd.text.terms import name_key
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing import daily_log
from memoryd.writing.log_findings import LogFinding, read_findings

INSIGHTS_FOLDER = f"{MEMORY_FOLDER}/insights"
_BEGIN = "<!-- memoryd:digest -->"
# The end mark lists a checksum of each generated line, to tell them from what someone has added.
_BLOCK = re.compile(
    rf"^{_BEGIN}\r?\n((?:(?!^{_BEGIN}).)*?)^<!-- /memoryd:digest([ 0-9a-f]*)-->(?:\r?\n|\Z)", re.M | re.S
)
_CITED = re.compile(
    r"- (?P<label>[^:：]{1,20})(?:: |：)(?P<value>.{0,700}) "
    r"\(\[(?P<day>[\d-]{10})\]\((?P<link>[^ ()#\0]{1,4000})#L(?P<line>\d{1,9})\)\)"
)
_OTHER = ("Other", "其他")
_ORDER = ("outcome", "cause", "fix", "rule", "next")


def periods_between(first: date, last: date) -> list[DigestRequest]:
    days = [last - timedelta(n) for n in range(min(max((last - first).days, 1), 366) + 1)]
    weeks = [DigestRequest("week", str(day - timedelta(day.weekday()))) for day in days]
    return list(dict.fromkeys([*weeks, *(DigestRequest("month", str(day.replace(day=1))) for day in days)]))


def digest_steps(
    request: DigestRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[DigestResult]:
    """Write the digest, and merge back what another writer added to its file meanwhile."""
    result = digest(request, workspace, journal, today)
    if result["changedPaths"]:
        yield from journal.settle()
    return result


def digest(request: DigestRequest, workspace: Workspace, journal: Journal, today: date) -> DigestResult:
    day = read_period("date", request.date, today)[0] if request.date else today
    if request.period == "week":
        first = day - timedelta(day.weekday())
        last, name = first + timedelta(6), f"{day:%G-W%V}"
    else:
        first, name = day.replace(day=1), f"{day:%Y-%m}"
        last = day.replace(day=calendar.monthrange(day.year, day.month)[1])
    path = f"{INSIGHTS_FOLDER}/{name}.md"
    logs, warnings = _logs(workspace, first, last, path)
    found = [finding for log, dated in logs for finding in read_findings(log, dated, today)]
    result: DigestResult = {
        "path": path,
        "from": first.isoformat(),
        "to": last.isoformat(),
        "logs": len(logs),
        "subjects": 0,
        "entries": 0,
        "changedPaths": [],
        "warnings": warnings,
    }
    if not _by_subject(found) and not os.path.lexists(workspace.file(path)):
        return result | {"path": None}

    def write() -> DigestResult:
        note = daily_log.open_note(workspace, path, f"# {name} ({first} – {last})\n\n")
        findings = sorted([*found, *_orphans(workspace, note.text, found)], key=lambda finding: finding.day)
        subjects = _by_subject(findings)
        words = " ".join(finding.value for finding in findings)
        text = _with_block(
            note.text, _lines(subjects, daily_log.writes_chinese(workspace, Team(workspace), today, words))
        )
        if text != note.text:
            journal.apply(workspace, note.rewritten(text))
        return result | {
            "subjects": len(subjects),
            "entries": sum(map(len, subjects.values())),
            "changedPaths": [path] if text != note.text else [],
        }

    return journal.retrying(write)


def _logs(
    workspace: Workspace, first: date, last: date, digest_path: str
) -> tuple[list[tuple[OpenNote, date]], list[str]]:
    """The period's logs that the digest may quote, and a warning if git ignores some and not the digest."""
    areas = workspace.areas
    paths = (p for p in workspace.scope.scan().files if areas.of(p).role == "log" and not areas.of(p).private)
    dated = sorted(
        (day, p)
        for p in paths
        if (day := find_date(posixpath.basename(p)) or find_date(p)) and first <= day <= last
    )
    privacy = Privacy(workspace, [digest_path, *(path for _, path in dated)])
    withheld = [path for _, path in dated if privacy.would_leak(path, digest_path)]
    usable = [(day, path) for day, path in dated if path not in withheld]
    logs = [(log, day) for day, path in usable if (log := OpenNote.if_there(workspace, path, masked=True))]
    if not withheld:
        return logs, []
    return logs, [
        f"{digest_path} leaves out {counted(len(withheld), 'log')} that git ignores, such as {withheld[0]}. "
        f"To have them in it, let git ignore {INSIGHTS_FOLDER}/ too."
    ]


def _generated_findings(text: str) -> Iterator[LogFinding]:
    """The findings that an earlier run wrote into this digest."""
    old = _BLOCK.search(text)
    if not old:
        return
    generated = set(old[2].split())
    subject = ""
    for line in old[1].split("\n"):
        if _checksum(line) not in generated:
            continue  # somebody's own line, which `_with_block` keeps
        if line.startswith("## "):
            subject = "" if line[3:].strip() in _OTHER else line[3:].strip()
        elif cited := _CITED.fullmatch(line.rstrip()):
            field = field_of_label(cited["label"])
            path = posixpath.normpath(posixpath.join(INSIGHTS_FOLDER, unquote(cited["link"])))
            if field in _ORDER:
                day = find_date(cited["day"]) or date.min
                yield LogFinding(subject, field, cited["value"], path, int(cited["line"]), day)


def quoted_logs(text: str) -> set[str]:
    """The paths of the logs that a digest quotes."""
    return {finding.path for finding in _generated_findings(text)}


def _orphans(workspace: Workspace, text: str, found: list[LogFinding]) -> Iterator[LogFinding]:
    """The digest's findings whose logs were deleted or emptied. It may be their only record."""
    said = {(finding.field, finding.value) for finding in found}  # even in a log that was moved
    live_logs = {finding.path for finding in found}
    words_of = functools.cache(functools.partial(_words_of, workspace))
    for old in _generated_findings(text):
        # While a log has entries, a finding that it lacks was corrected, or taken out on purpose.
        has_entries = old.path in live_logs or name_key(old.subject or old.value) in words_of(old.path)
        if not has_entries and (old.field, old.value) not in said:
            yield old


def _words_of(workspace: Workspace, path: str) -> str:
    """A log's text, in the form in which names are compared. Empty if it is gone."""
    try:
        lines = read_text(workspace.file(path)).text.split("\n") if workspace.scope.trusts(path) else []
    except (OSError, UnreadableNoteError):
        return ""
    return "\n".join(map(name_key, lines))


def _by_subject(findings: list[LogFinding]) -> dict[str, list[LogFinding]]:
    """Without repeats, and without the follow-ups that a later tick or a later day's success has closed."""
    ticked = {name_key(finding.value) for finding in findings if finding.field == "done"}
    succeeded = {
        name_key(f.subject): f.day
        for f in findings
        if f.subject and f.field == "outcome" and is_success(f.value)
    }
    names: dict[str, str] = {}
    subjects: dict[str, dict[tuple[str, str], LogFinding]] = {}
    for finding in findings:
        key = name_key(finding.subject)
        closed = name_key(finding.value) in ticked or finding.day < succeeded.get(key, date.min)
        if finding.field != "done" and not (finding.field == "next" and closed):
            subjects.setdefault(names.setdefault(key, finding.subject), {}).setdefault(
                (finding.field, finding.value), finding
            )
    ordered = sorted(subjects, key=lambda subject: not subject)
    return {s: sorted(subjects[s].values(), key=lambda finding: _ORDER.index(finding.field)) for s in ordered}


def _lines(subjects: dict[str, list[LogFinding]], chinese: bool) -> list[str]:
    lines = []
    for subject, findings in subjects.items():
        lines += ["", f"## {subject or _OTHER[chinese]}", ""]
        for finding in findings:
            link = re.sub(
                r"[ ()%#]", lambda match: quote(match[0]), posixpath.relpath(finding.path, INSIGHTS_FOLDER)
            )
            source = f"[{finding.day}]({link}#L{finding.line})"
            lines.append(f"- {labelled(finding.field, finding.value, chinese)} ({source})")
    return [*lines, ""]


def split_at_end_mark(text: str) -> tuple[str, set[str] | None, str]:
    """The text before a digest's end mark, the mark's checksums (None if it has none), and the text after."""
    block = _BLOCK.search(text)
    if not block:
        return text, None, ""
    return text[: block.end(1)], set(block[2].split()), text[block.end() :]


def end_mark(checksums: set[str]) -> str:
    return f"<!-- /memoryd:digest {' '.join(sorted(checksums))} -->"


def _checksum(line: str) -> str:
    return f"{zlib.crc32(line.rstrip().encode()):08x}"[:6]


def _with_block(text: str, lines: list[str]) -> str:
    """What someone added to the old block, or changed in it, moves to just below the new one."""
    end = line_end(text)
    checksums = {_checksum(line) for line in lines if line}
    block = "".join(line + end for line in (_BEGIN, *lines, end_mark(checksums)))
    old = _BLOCK.search(text)
    if not old:
        return text + end * bool(text and not text.endswith("\n")) + block
    generated = set(old[2].split())
    added = "".join(
        line.rstrip("\r") + end
        for line in old[1].split("\n")
        if line.strip() and _checksum(line) not in generated
    )
    return text[: old.start()] + block + (added and end + added) + text[old.end() :]
