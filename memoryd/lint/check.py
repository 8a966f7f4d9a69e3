"""Read the notes from the disk, and gather what the checks find."""

import os
from collections.abc import Collection, Iterator

from memoryd.api.errors import UsageError
from memoryd.journal.open_note import spliced
from memoryd.links.resolver import Resolver
from memoryd.lint.anchors import check_anchors
from memoryd.lint.findings import SEVERITIES, CheckResult, FindingJson, LintFinding
from memoryd.lint.headings import Headings
from memoryd.lint.links import LinkChecker
from memoryd.lint.missing_files import MissingFiles
from memoryd.lint.moved_files import Suggester
from memoryd.lint.text import check_text
from memoryd.notes.formats.comments import obsidian_comments
from memoryd.notes.formats.frontmatter import Frontmatter, read_frontmatter
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.lines import Lines, blank_out
from memoryd.notes.links import Link, find_links
from memoryd.notes.note import read_note
from memoryd.notes.outline import Outline, read_outline
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import CORE_FILES, from_root, is_within
from memoryd.workspace.areas import is_abstract, is_conversation
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.inventory import files_on_disk
from memoryd.workspace.workspace import Workspace

_TITLE_CHARS = 300  # A note's title is expected within this many characters after its frontmatter.


def run_checks(workspace: Workspace, paths: Collection[str], disabled: Collection[str]) -> CheckResult:
    """Check the notes in these files and folders, or all notes if `paths` is empty.

    Findings whose code is in `disabled` are left out.
    """
    wanted = [from_root(path, workspace.root) for path in paths] or [""]
    for path in wanted:
        if not os.path.lexists(workspace.file(path)):
            raise UsageError(f"There is no file or folder {path}. Paths start at the workspace root.")

    def is_wanted(path: str) -> bool:
        return any(is_within(path, place) for place in wanted)

    scan = workspace.scope.scan()
    notes = sorted(path for path in scan.files if is_wanted(path) and not is_conversation(path))
    findings = set(_CheckRun(workspace, scan.files).findings(notes))
    for path, problem in scan.problems.items():
        if is_wanted(path):
            findings.add(LintFinding(path, 1, "unreadable", problem.message))
    # A message quotes its note and may end up in the log of a CI run, so it must not show a secret.
    masked = {message: mask_secrets(message) for message in {finding.message for finding in findings}}
    shown = [
        _to_json(finding, masked[finding.message])
        for finding in sorted(findings)
        if finding.code not in disabled
    ]
    ok = all(finding["severity"] != "error" for finding in shown)
    return {"ok": ok, "files": len(notes), "findings": shown}


def _to_json(finding: LintFinding, message: str) -> FindingJson:
    return {
        "path": finding.path,
        "line": finding.line,
        "code": finding.code,
        "message": message.replace("\n", " "),
        "severity": SEVERITIES[finding.code],
    }


def _without_obsidian_comments(lines: Lines) -> str:
    """Return a note's text, at its full length, with each `%% comment %%` blanked."""
    if "%%" not in lines.text:
        return lines.text
    spans = obsidian_comments(lines.without_code())
    return spliced(lines.text, [(start, end, blank_out(lines.text[start:end])) for start, end in spans])


class _CheckRun:
    """Holds what the checks of one run share. `notes` are all notes, including those that are not checked."""

    def __init__(self, workspace: Workspace, notes: Collection[str]) -> None:
        self._workspace = workspace
        self._notes = notes
        self._headings: dict[str, Headings | None] = {}
        self._resolver = Resolver(workspace.root, {*notes, *files_on_disk(workspace.root)}, self._read_ids)
        self._note_resolver = Resolver(workspace.root, notes, self._read_ids)
        self._suggester = Suggester(self._resolver, workspace.git)
        self._missing_files = MissingFiles(workspace)

    def findings(self, paths: list[str]) -> Iterator[LintFinding]:
        """Run every check on these notes."""
        links: list[tuple[str, Link]] = []
        for path in paths:
            try:
                lines = self._read(path)
            except OSError as error:
                yield LintFinding(path, 1, "unreadable", f"skipped: {error.strerror}. Check its permissions.")
                continue
            except UnreadableNoteError as error:
                yield LintFinding(path, 1, "unreadable", f"skipped: {error}")
                continue
            yield from check_text(path, lines, self._workspace)
            if is_jsonl(path) or is_abstract(path):
                continue
            self._headings[path] = Headings(lines)
            # Archived text has left the folder that its links start from, and nobody needs to fix them.
            if self._workspace.areas.of(path).role != "archive":
                links += [
                    (path, link) for link in find_links(_without_obsidian_comments(lines), lines.outline)
                ]
            if path in CORE_FILES:
                yield from check_anchors(
                    path, lines, self._workspace, self._note_resolver, self._suggester, self._missing_files
                )
        # Links come last, when the headings of all these notes are known, so that no note is parsed twice.
        checker = LinkChecker(
            self._workspace, self._resolver, self._suggester, self._missing_files, self._headings_of
        )
        yield from checker.check(links)

    def _read(self, path: str) -> Lines:
        text = read_text(self._workspace.file(path)).plain
        if is_jsonl(path):
            return Lines(text, Outline(Frontmatter(), []))
        return Lines(text, read_outline(text))

    def _headings_of(self, path: str) -> Headings | None:
        """Return the headings of a file, or None if it is not a note or can't be read."""
        if path not in self._notes:
            return None
        if path not in self._headings:
            try:
                self._headings[path] = Headings(self._read(path))
            except (UnreadableNoteError, OSError):
                self._headings[path] = None
        return self._headings[path]

    def _read_ids(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each note's path with its ids and aliases."""
        for path in self._notes:
            try:
                text = read_text(self._workspace.file(path)).plain
            except (UnreadableNoteError, OSError):
                continue
            # Ids come from the frontmatter and the title, so the rest need not be parsed.
            opening = text[: read_frontmatter(text).end + _TITLE_CHARS]
            yield path, read_note(path, opening).ids
