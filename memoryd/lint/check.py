"""Read the notes from the disk, and gather what the checks find."""

import contextlib
import functools
import itertools
import os
from collections.abc import Collection, Iterator, Mapping

from memoryd.api.errors import UsageError
from memoryd.links.resolver import Resolver
from memoryd.lint.anchors import check_anchors
from memoryd.lint.findings import SEVERITIES, CheckResult, FindingJson, LintFinding
from memoryd.lint.headings import Headings
from memoryd.lint.links import LinkChecker
from memoryd.lint.missing_files import MissingFiles
from memoryd.lint.moved_files import Suggester
from memoryd.lint.one_note import CheckedNote, CheckTask, check_notes, opening_of, read_lines
from memoryd.notes.formats.frontmatter import read_frontmatter
from memoryd.notes.lines import Lines
from memoryd.notes.note import read_note
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.parallel import map_in_children
from memoryd.system.paths import CORE_FILES, from_root, is_within
from memoryd.workspace.areas import is_conversation
from memoryd.workspace.files import Fingerprint, UnreadableNoteError, read_text
from memoryd.workspace.inventory import files_on_disk
from memoryd.workspace.workspace import Workspace

_MIN_PARALLEL_BYTES = 4_000_000  # Less is checked in about the time that child processes take to start.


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
    unreadable = [
        LintFinding(path, 1, "unreadable", problem.message)
        for path, problem in scan.problems.items()
        if is_wanted(path)
    ]
    # A message quotes its note and may end up in the log of a CI run, so it must not show a secret.
    masked = functools.cache(mask_secrets)
    findings = {
        finding: _to_json(finding, masked(finding.message))
        for finding in itertools.chain(_CheckRun(workspace, scan.files).findings(notes), unreadable)
        if finding.code not in disabled
    }
    shown = [findings[finding] for finding in sorted(findings)]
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


class _CheckRun:
    """Holds what the checks of one run share. `notes` are all notes, including those that are not checked."""

    def __init__(self, workspace: Workspace, notes: Mapping[str, Fingerprint]) -> None:
        self._workspace = workspace
        self._notes = notes
        self._headings: dict[str, Headings | None] = {}
        self._openings: dict[str, str] = {}
        self._results: Iterator[tuple[str, CheckedNote]] = iter(())  # checks the notes as it is iterated
        self._prefetched: list[tuple[str, CheckedNote]] = []  # what `_read_ids` has taken from it
        read_ids = functools.cache(self._read_ids)
        self._resolver = Resolver(workspace.root, {*notes, *files_on_disk(workspace.root)}, read_ids)
        self._note_resolver = Resolver(workspace.root, notes, read_ids)
        self._suggester = Suggester(self._resolver, workspace.git)
        self._missing_files = MissingFiles(workspace)

    def findings(self, paths: list[str]) -> Iterator[LintFinding]:
        """Run every check on these notes."""
        workspace = self._workspace
        self._results = self._check_each(paths)
        # Anchors come first, because the suggester stops guessing after so many hints.
        for path in sorted(set(CORE_FILES).intersection(paths)):
            if lines := self._read(path):
                yield from check_anchors(
                    path, lines, workspace, self._note_resolver, self._suggester, self._missing_files
                )
        checker = LinkChecker(
            workspace, self._resolver, self._suggester, self._missing_files, self._headings_of
        )
        # Resolving a link by id moves all remaining results to `_prefetched`, so the loop goes on there.
        for path, note in itertools.chain(self._results, self._prefetched):
            yield from note.findings
            # Archived text has left the folder that its links start from, and nobody needs to fix them.
            if note.links and workspace.areas.of(path).role != "archive":
                yield from checker.check(path, note.links)
        yield from checker.finish()

    def _check_each(self, paths: list[str]) -> Iterator[tuple[str, CheckedNote]]:
        """Check each note by itself, and keep what the links to it may need."""
        in_parallel = sum(self._notes[path][0] for path in paths) >= _MIN_PARALLEL_BYTES
        tasks = [self._task(path) for path in paths]
        for path, note in zip(paths, map_in_children(check_notes, tasks, in_parallel), strict=True):
            if note.headings:
                self._headings[path] = note.headings
            if note.opening is not None:
                self._openings[path] = note.opening
            yield path, note

    def _task(self, path: str) -> CheckTask:
        workspace = self._workspace
        policy = workspace.areas.policy(path)
        return CheckTask(workspace.file(path), path, policy, workspace.config.check.core_tokens)

    def _read(self, path: str) -> Lines | None:
        """Return None if the note can't be read. The check of that note reports it."""
        try:
            return read_lines(self._workspace.file(path), path)
        except (UnreadableNoteError, OSError):
            return None

    def _headings_of(self, path: str) -> Headings | None:
        """Return the headings of a file, or None if it is not a note or can't be read."""
        if path not in self._notes:
            return None
        if path not in self._headings:
            lines = self._read(path)
            self._headings[path] = None
            if lines is not None:
                self._headings[path] = Headings(lines)
        return self._headings[path]

    def _read_ids(self) -> list[tuple[str, list[str]]]:
        """Return each note's path with its ids and aliases."""
        # The remaining notes are checked now, so that none has to be read twice.
        self._prefetched.extend(self._results)
        ids = []
        for path in self._notes:
            with contextlib.suppress(UnreadableNoteError, OSError):
                ids.append((path, read_note(path, self._opening(path)).ids))
        return ids

    def _opening(self, path: str) -> str:
        """Return the start of a note. Only one that is not being checked has to be read for it."""
        if path in self._openings:
            return self._openings[path]
        text = read_text(self._workspace.file(path)).plain
        return opening_of(text, read_frontmatter(text))
