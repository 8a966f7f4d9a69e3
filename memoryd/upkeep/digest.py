"""Distil a week's or a month's logs into `memory/insights/`, with no model."""

import calendar
import os
import posixpath
import re
import zlib
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal
from urllib.parse import quote

from memoryd.notes.dates import find_date
from memoryd.notes.fields import is_success, labelled
from memoryd.notes.merge import line_end
from memoryd.notes.periods import read_period
from memoryd.notes.terms import name_key
from memoryd.paths import MEMORY_FOLDER
from memoryd.protocol import Json
from memoryd.upkeep import diary
from memoryd.upkeep.findings import Finding, read_findings
from memoryd.workspace.journal import Journal
from memoryd.workspace.source import Source
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

INSIGHTS_FOLDER = f"{MEMORY_FOLDER}/insights"
_BEGIN = "<!-- memoryd:digest -->"
# The end mark lists a checksum of each generated line, to tell them from what someone has added.
_BLOCK = re.compile(
    rf"^{_BEGIN}\r?\n((?:(?!^{_BEGIN}).)*?)^<!-- /memoryd:digest([ 0-9a-f]*)-->(?:\r?\n|\Z)", re.M | re.S
)
_ORDER = ("outcome", "cause", "fix", "rule", "next")


@dataclass(frozen=True)
class DigestRequest:
    period: Literal["week", "month"] = "week"
    date: str | None = None


def periods_between(first: date, last: date) -> list[DigestRequest]:
    days = [last - timedelta(n) for n in range(min(max((last - first).days, 1), 366) + 1)]
    weeks = [DigestRequest("week", str(day - timedelta(day.weekday()))) for day in days]
    return list(dict.fromkeys([*weeks, *(DigestRequest("month", str(day.replace(day=1))) for day in days)]))


def digest(request: DigestRequest, workspace: Workspace, journal: Journal, today: date) -> Json:
    day = read_period("date", request.date, today)[0] if request.date else today
    if request.period == "week":
        first = day - timedelta(day.weekday())
        last, name = first + timedelta(6), f"{day:%G-W%V}"
    else:
        first, name = day.replace(day=1), f"{day:%Y-%m}"
        last = day.replace(day=calendar.monthrange(day.year, day.month)[1])
    logs = _logs(workspace, first, last)
    findings = [finding for log, dated in logs for finding in read_findings(log, dated, today)]
    subjects = _by_subject(findings)
    path = f"{INSIGHTS_FOLDER}/{name}.md"
    result: Json = {"path": path, "from": first.isoformat(), "to": last.isoformat(), "logs": len(logs)}
    result |= {"subjects": len(subjects), "entries": sum(map(len, subjects.values())), "changedPaths": []}
    if not subjects and not os.path.lexists(workspace.file(path)):
        return result | {"path": None}
    chinese = diary.writes_chinese(
        workspace, Team(workspace), today, " ".join(finding.value for finding in findings)
    )
    note = diary.open_note(workspace, path, f"# {name} ({first} – {last})\n\n")
    text = _with_block(note.text, _lines(subjects, chinese))
    if text != note.text:
        journal.apply(workspace, note.rewritten(text))
        result["changedPaths"].append(path)
    return result


def _logs(workspace: Workspace, first: date, last: date) -> list[tuple[Source, date]]:
    areas = workspace.areas
    paths = (p for p in workspace.scope.scan().files if areas.of(p).role == "log" and not areas.of(p).private)
    dated = sorted(
        (day, p)
        for p in paths
        if (day := find_date(posixpath.basename(p)) or find_date(p)) and first <= day <= last
    )
    return [(log, day) for day, path in dated if (log := Source.if_there(workspace, path, masked=True))]


def _by_subject(findings: list[Finding]) -> dict[str, list[Finding]]:
    """Without repeats, and without the follow-ups that a later tick or a later day's success has closed."""
    ticked = {name_key(finding.value) for finding in findings if finding.field == "done"}
    succeeded = {
        name_key(f.subject): f.day
        for f in findings
        if f.subject and f.field == "outcome" and is_success(f.value)
    }
    names: dict[str, str] = {}
    subjects: dict[str, dict[tuple[str, str], Finding]] = {}
    for finding in findings:
        key = name_key(finding.subject)
        closed = name_key(finding.value) in ticked or finding.day < succeeded.get(key, date.min)
        if finding.field != "done" and not (finding.field == "next" and closed):
            subjects.setdefault(names.setdefault(key, finding.subject), {}).setdefault(
                (finding.field, finding.value), finding
            )
    ordered = sorted(subjects, key=lambda subject: not subject)
    return {s: sorted(subjects[s].values(), key=lambda finding: _ORDER.index(finding.field)) for s in ordered}


def _lines(subjects: dict[str, list[Finding]], chinese: bool) -> list[str]:
    lines = []
    for subject, findings in subjects.items():
        lines += ["", f"## {subject or ('其他' if chinese else 'Other')}", ""]
        for finding in findings:
            link = re.sub(
                r"[ ()%#]", lambda match: quote(match[0]), posixpath.relpath(finding.path, INSIGHTS_FOLDER)
            )
            source = f"[{finding.day}]({link}#L{finding.line})"
            lines.append(f"- {labelled(finding.field, finding.value, chinese)} ({source})")
    return [*lines, ""]


def _checksum(line: str) -> str:
    return f"{zlib.crc32(line.rstrip().encode()):08x}"[:6]


def _with_block(text: str, lines: list[str]) -> str:
    """What someone added to the old block, or changed in it, moves to just below the new one."""
    end = line_end(text)
    sums = " ".join(sorted({_checksum(line) for line in lines if line}))
    block = "".join(line + end for line in (_BEGIN, *lines, f"<!-- /memoryd:digest {sums} -->"))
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
