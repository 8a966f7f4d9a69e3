"""Read the notes from the disk, and gather what the checks find."""

import os
from collections.abc import Collection, Iterator

from memoryd.api.errors import UsageError
from memoryd.api.protocol import Json
from memoryd.links.resolver import Resolver
from memoryd.lint.findings import SEVERITIES, LintFinding
from memoryd.lint.headings import Headings
from memoryd.lint.links import LinkChecker
from memoryd.lint.text import check_text
from memoryd.notes.formats.frontmatter import Frontmatter, read_frontmatter
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.lines import Lines
from memoryd.notes.links import Link, find_links
from memoryd.notes.note import read_note
from memoryd.notes.outline import Outline, read_outline
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import CORE_FILES, is_within
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.inventory import files_on_disk
from memoryd.workspace.locate import from_root
from memoryd.workspace.workspace import Workspace


def run_checks(workspace: Workspace, paths: Collection[str], disabled: Collection[str]) -> Json:
    wanted = [from_root(path, workspace.root) for path in paths] or [""]
    for path in wanted:
        if not os.path.lexists(workspace.file(path)):
            raise UsageError(f"There is no file or folder {path}. Paths start at the workspace root.")
    scan = workspace.scope.scan()
    notes = sorted(path for path in scan.files if any(is_within(path, place) for place in wanted))
    findings = set(_Run(workspace, scan.files).findings(notes))
    findings |= {
        LintFinding(path, 1, "unreadable", problem.message)
        for path, problem in scan.problems.items()
        if any(is_within(path, place) for place in wanted)
    }
    shown = [
        found._asdict() | {"severity": SEVERITIES[found.code], "message": _harmless(found)}
        for found in sorted(findings)
        if found.code not in disabled
    ]
    ok = all(found["severity"] != "error" for found in shown)
    return {"ok": ok, "files": len(notes), "findings": shown}


def _harmless(finding: LintFinding) -> str:
    """A message quotes its note, and ends up in the log of a CI run."""
    return mask_secrets(finding.message).replace("\n", " ")


class _Run:
    def __init__(self, workspace: Workspace, notes: Collection[str]) -> None:
        self._workspace = workspace
        self._notes = notes
        self._headings: dict[str, Headings | None] = {}
        self._resolver = Resolver(workspace.root, {*notes, *files_on_disk(workspace.root)}, self._ids)
        self._note_resolver = Resolver(workspace.root, notes, self._ids)

    def findings(self, paths: list[str]) -> Iterator[LintFinding]:
        checker = LinkChecker(self._workspace, self._resolver, self._headings_of)
        links: list[tuple[str, Link]] = []
        for path in paths:
            try:
                lines = self._read(path)
            except (UnreadableNoteError, OSError) as error:
                why = f"{error.strerror}. Check its permissions." if isinstance(error, OSError) else error
                yield LintFinding(path, 1, "unreadable", f"skipped: {why}")
                continue
            yield from check_text(path, lines, self._workspace)
            if is_jsonl(path) or is_abstract(path):
                continue
            self._headings[path] = Headings(lines)
            # What is archived has left its folder, and is nobody's to mend.
            if self._workspace.areas.of(path).role != "archive":
                links += [(path, link) for link in find_links(lines.text, lines.outline)]
            if path in CORE_FILES:
                yield from checker.anchors(path, lines, self._note_resolver)
        yield from checker.links(links)  # once every heading is known, so that no note is parsed twice

    def _read(self, path: str) -> Lines:
        text = read_text(self._workspace.file(path)).plain
        return Lines(text, Outline(Frontmatter(), []) if is_jsonl(path) else read_outline(text))

    def _headings_of(self, path: str) -> Headings | None:
        if path not in self._headings:
            try:
                self._headings[path] = Headings(self._read(path)) if path in self._notes else None
            except (UnreadableNoteError, OSError):
                self._headings[path] = None
        return self._headings[path]

    def _ids(self) -> Iterator[tuple[str, list[str]]]:
        for path in self._notes:
            try:
                text = read_text(self._workspace.file(path)).plain
            except (UnreadableNoteError, OSError):
                continue
            # Its frontmatter and its title are enough.
            yield path, read_note(path, text[: read_frontmatter(text).end + 300]).ids
