"""The findings of `check`. An error is certainly wrong, while a warning may be intended."""

from typing import Literal, NamedTuple, NotRequired, TypedDict

Severity = Literal["error", "warning"]

SEVERITIES: dict[str, Severity] = {
    "broken-link": "error",
    "missing-folder": "error",
    "old-link": "warning",  # nobody corrects a log, a backup or a template
    "broken-wikilink": "warning",  # Obsidian's users link to notes that they have yet to write
    "broken-heading": "warning",  # each site generator makes slugs in its own way
    "broken-anchor": "error",
    "ambiguous-anchor": "warning",
    "broken-trace": "error",
    "bad-tag": "error",
    "undated-tag": "warning",
    "core-size": "warning",
    "conflict": "error",
    "secret": "error",
    "unreadable": "warning",
}


class LintFinding(NamedTuple):
    """Describes one thing that is wrong in a note. Findings sort by path and then by line."""

    path: str
    line: int  # counted from 1
    code: str  # a key of SEVERITIES
    message: str


class FindingJson(TypedDict):
    """A `LintFinding` as `check --json` prints it."""

    path: str
    line: int
    code: str
    message: str
    severity: Severity


class CheckResult(TypedDict):
    """The outcome of checking some notes."""

    ok: bool  # true if no finding is an error
    files: int  # how many notes were checked
    findings: list[FindingJson]
    warnings: NotRequired[list[str]]  # about the config
