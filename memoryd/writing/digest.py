"""Summarise a week's or a month's logs in `memory/insights/`, with no language model.

The generated block of a digest lies between two HTML comments. The end mark lists a checksum of each
generated line, which tells those lines from the ones that someone has added.
"""

import calendar
import os
import posixpath
import re
import zlib
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import quote, unquote

from memoryd.api.writing import DigestRequest, DigestResult
from memoryd.journal.journal import Journal
from memoryd.notes.formats.log_fields import field_of_label, format_field
from memoryd.system.paths import MEMORY_FOLDER
from memoryd.system.steps import Steps
from memoryd.text.dates import find_date
from memoryd.text.line_ends import line_end
from memoryd.text.periods import read_period
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing.digest_findings import FIELD_ORDER, group_by_subject, open_logs, orphaned_findings
from memoryd.writing.language import writes_chinese
from memoryd.writing.log_findings import LogFinding, read_findings
from memoryd.writing.placement import open_note

INSIGHTS_FOLDER = f"{MEMORY_FOLDER}/insights"
_MAX_DAYS_BACK = 366

BEGIN_MARK = "<!-- memoryd:digest -->"
_BLOCK = re.compile(
    rf"^{BEGIN_MARK}\r?\n(?P<body>(?:(?!^{BEGIN_MARK}).)*?)"
    r"^<!-- /memoryd:digest(?P<checksums>[ 0-9a-f]*)-->(?:\r?\n|\Z)",
    re.MULTILINE | re.DOTALL,
)
FINDING_LINE = re.compile(
    r"- (?P<label>[^:：]{1,20})(?:: |：)(?P<value>.{0,700}) "
    r"\(\[(?P<day>[\d-]{10})\]\((?P<link>[^ ()#\0]{1,4000})#L(?P<line>\d{1,9})\)\)"
)
# These headings stand above the findings that have no subject.
OTHER_ENGLISH = "Other"
_OTHER_CHINESE = "其他"


class _Period(NamedTuple):
    name: str  # such as 2026-W27 or 2026-07
    first: date
    last: date


def periods_between(first: date, last: date) -> list[DigestRequest]:
    """Return a request for each week, and then each month, that these days touch, the newest first.

    They reach back from `last` by one day at least and one year at most.
    """
    days_back = min(max((last - first).days, 1), _MAX_DAYS_BACK)
    days = [last - timedelta(back) for back in range(days_back + 1)]
    weeks = [DigestRequest("week", str(day - timedelta(day.weekday()))) for day in days]
    months = [DigestRequest("month", str(day.replace(day=1))) for day in days]
    return list(dict.fromkeys(weeks + months))


def digest_steps(
    request: DigestRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[DigestResult]:
    """Write the digest, and merge back what another writer added to its file meanwhile."""
    result = digest(request, workspace, journal, today)
    if result["changedPaths"]:
        yield from journal.settle()
    return result


def digest(request: DigestRequest, workspace: Workspace, journal: Journal, today: date) -> DigestResult:
    """Write or update the digest of one period. No file is made for a period with no findings."""
    period = _requested_period(request, today)
    path = f"{INSIGHTS_FOLDER}/{period.name}.md"
    logs, warnings = open_logs(workspace, period.first, period.last, path)
    found: list[LogFinding] = []
    for log, day in logs:
        found += read_findings(log, day, today)
    result: DigestResult = {
        "path": path,
        "from": period.first.isoformat(),
        "to": period.last.isoformat(),
        "logs": len(logs),
        "subjects": 0,
        "entries": 0,
        "changedPaths": [],
        "warnings": warnings,
    }
    if not group_by_subject(found) and not os.path.lexists(workspace.file(path)):
        return result | {"path": None}

    def write() -> DigestResult:
        note = open_note(workspace, path, f"# {period.name} ({period.first} – {period.last})\n\n")
        earlier = _generated_findings(note.text)
        findings = [*found, *orphaned_findings(workspace, earlier, found)]
        findings.sort(key=lambda finding: finding.day)
        subjects = group_by_subject(findings)
        all_values = " ".join(finding.value for finding in findings)
        chinese = writes_chinese(workspace, Team(workspace), today, all_values)
        text = _with_block(note.text, subjects, chinese)
        changed_paths = []
        if text != note.text:
            journal.apply(workspace, note.rewritten(text))
            changed_paths.append(path)
        return result | {
            "subjects": len(subjects),
            "entries": sum(len(group) for group in subjects.values()),
            "changedPaths": changed_paths,
        }

    return journal.retrying(write)


def _requested_period(request: DigestRequest, today: date) -> _Period:
    day = today
    if request.date:
        day = read_period("date", request.date, today)[0]
    if request.period == "week":
        monday = day - timedelta(day.weekday())
        return _Period(f"{day:%G-W%V}", monday, monday + timedelta(6))
    _, days_in_month = calendar.monthrange(day.year, day.month)
    return _Period(f"{day:%Y-%m}", day.replace(day=1), day.replace(day=days_in_month))


def _generated_findings(text: str) -> Iterator[LogFinding]:
    """Yield the findings that an earlier run wrote into this digest."""
    block = _BLOCK.search(text)
    if not block:
        return
    generated = set(block["checksums"].split())
    subject = ""
    for line in block["body"].split("\n"):
        if line_checksum(line) not in generated:
            continue  # someone added or changed this line, and `_with_block` keeps it
        if line.startswith("## "):
            subject = line.removeprefix("## ").strip()
            if subject in (OTHER_ENGLISH, _OTHER_CHINESE):
                subject = ""
        elif match := FINDING_LINE.fullmatch(line.rstrip()):
            field = field_of_label(match["label"])
            path = posixpath.normpath(posixpath.join(INSIGHTS_FOLDER, unquote(match["link"])))
            if field in FIELD_ORDER:
                day = find_date(match["day"]) or date.min
                yield LogFinding(subject, field, match["value"], path, int(match["line"]), day)


def quoted_logs(text: str) -> set[str]:
    """Return the paths of the logs that a digest quotes."""
    return {finding.path for finding in _generated_findings(text)}


def split_at_end_mark(text: str) -> tuple[str, set[str] | None, str]:
    """Return the text before the end mark, its checksums (None if there is no mark), and the text after."""
    block = _BLOCK.search(text)
    if not block:
        return text, None, ""
    return text[: block.end("body")], set(block["checksums"].split()), text[block.end() :]


def end_mark(checksums: set[str]) -> str:
    return f"<!-- /memoryd:digest {' '.join(sorted(checksums))} -->"


def _with_block(text: str, subjects: dict[str, list[LogFinding]], chinese: bool) -> str:
    """Return the digest's text with a new block that lists these findings.

    Lines that someone added to the old block, or changed in it, move to just below the new one.
    """
    newline = line_end(text)
    lines = _block_lines(subjects, chinese)
    checksums = {line_checksum(line) for line in lines if line}
    block = newline.join([BEGIN_MARK, *lines, end_mark(checksums)]) + newline
    old = _BLOCK.search(text)
    if not old:
        if text and not text.endswith("\n"):
            text += newline
        return text + block
    generated = set(old["checksums"].split())
    edited = [
        line for line in old["body"].split("\n") if line.strip() and line_checksum(line) not in generated
    ]
    if edited:
        block += newline + "".join(line.rstrip("\r") + newline for line in edited)
    return text[: old.start()] + block + text[old.end() :]


def _block_lines(subjects: dict[str, list[LogFinding]], chinese: bool) -> list[str]:
    """Return a heading for each subject, and under it a list item for each finding."""
    other = OTHER_ENGLISH
    if chinese:
        other = _OTHER_CHINESE
    lines = []
    for subject, findings in subjects.items():
        lines += ["", f"## {subject or other}", ""]
        for finding in findings:
            lines.append(f"- {format_field(finding.field, finding.value, chinese)} ({_link_to(finding)})")
    return [*lines, ""]


def _link_to(finding: LogFinding) -> str:
    """Return a Markdown link from the digest to the finding's line in its log."""
    path = posixpath.relpath(finding.path, INSIGHTS_FOLDER)
    escaped = re.sub(r"[ ()%#]", lambda match: quote(match[0]), path)
    return f"[{finding.day}]({escaped}#L{finding.line})"


def line_checksum(line: str) -> str:
    return f"{zlib.crc32(line.rstrip().encode()):08x}"[:6]
