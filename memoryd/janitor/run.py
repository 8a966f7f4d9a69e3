"""One run of the janitor: archive what has expired, then regenerate the abstracts."""

import difflib
import functools
import os
from collections import Counter
from datetime import date

from memoryd.api.errors import MemorydError, describe
from memoryd.api.janitor import JanitorRequest, JanitorRun
from memoryd.janitor.abstracts.folders import plan_abstracts
from memoryd.janitor.archive import Archive
from memoryd.janitor.commit import Commit
from memoryd.janitor.exposure import audit_archive
from memoryd.janitor.plan import Plan, Planner, plan_note
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import ChangedMeanwhileError, Rewrite
from memoryd.notes.merging.late_edits import split_lines
from memoryd.system.paths import CORE_FILES
from memoryd.system.steps import Steps
from memoryd.text.periods import read_day
from memoryd.workspace.files import UnreadableNoteError, text_of
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_MAX_DIFF_WORK = 1_000_000  # difflib goes through the lines once for each change


def run_janitor(
    request: JanitorRequest, workspace: Workspace, journal: Journal | None, today: date
) -> Steps[JanitorRun]:
    """A dry run needs no journal."""
    today = read_day("today", request.today) if request.today else today
    if request.dry_run or journal is None:
        return (yield from _Run(request, workspace, None, today).steps())
    workspace.git.require_no_operation()
    yield from journal.recover()
    return (yield from _Run(request, workspace, journal, today).steps())


class _Run:
    def __init__(
        self, request: JanitorRequest, workspace: Workspace, journal: Journal | None, today: date
    ) -> None:
        self._request = request
        self._workspace = workspace
        self._journal = journal
        self._today = today
        self._team = Team(workspace)
        self._archive = Archive(workspace)
        self._done: list[Rewrite] = []
        self._result: JanitorRun = {
            "today": today.isoformat(),
            "dryRun": journal is None,
            "tags": 0,
            "archived": [],
            "stamped": [],
            "soon": [],
            "kept": [],
            "abstracts": [],
            "errors": [],
            "warnings": self._team.warnings(),
            "changedPaths": [],
            "commit": None,
        }

    def steps(self) -> Steps[JanitorRun]:
        workspace, result = self._workspace, self._result
        paths = list(workspace.scope.scan().files)
        commit = Commit(workspace, paths) if self._journal and workspace.config.janitor.commit else None
        for path in self._to_tidy(paths):
            self._carry_out(path, functools.partial(self._plan_note, path))
            yield None
        # A dry run describes the notes as they would be.
        planned = {} if self._journal else {rewrite.path: rewrite.after for rewrite in self._done}
        adopt_on = self._today if self._request.adopt else None
        for abstract in plan_abstracts(workspace, self._team, planned, adopt_on):
            if abstract and self._carry_out(*abstract):
                result["abstracts"].append(abstract[0])
            yield None
        result["changedPaths"] = changed_paths(self._done)
        if self._journal:
            if self._done:
                yield from self._journal.settle()
            audit = yield from audit_archive(workspace)
            result["changedPaths"] = sorted({*result["changedPaths"], *audit.changed_paths})
            result["warnings"] += audit.warnings
        else:
            result["diff"] = "".join(map(_diff, self._done))
        result["commit"] = (yield from commit.make(self._done, result)) if commit else None
        return result

    def _to_tidy(self, paths: list[str]) -> list[str]:
        """Each file once, though symlinks give it several paths; under its core file's path if it has one."""
        workspace = self._workspace
        mine = [path for path in paths if workspace.areas.policy(path) and self._team.may_tidy(path)]
        files = {path: os.path.realpath(workspace.file(path)) for path in mine}
        mine.sort(key=lambda path: (path not in CORE_FILES, files[path] != workspace.file(path), path))
        first: dict[str, str] = {}
        return [path for path in mine if first.setdefault(files[path], path) == path]

    def _plan_note(self, path: str, archive: Archive) -> Plan:
        try:
            source = OpenNote(self._workspace, path)
            return plan_note(self._workspace, source, archive, self._today, self._request.stamp)
        except FileNotFoundError:
            return Plan()
        except (UnreadableNoteError, PermissionError) as error:
            self._result["warnings"].append(f"{path} was not read: {describe(error).rstrip('.')}.")
            return Plan()

    def _carry_out(self, path: str, planner: Planner) -> bool:
        """Plan one file, write it and report it. True if it changed. Its failure doesn't stop the rest."""
        journal = self._journal
        try:
            plan = (
                journal.retrying(lambda: self._write(journal, planner)) if journal else planner(self._archive)
            )
        except (MemorydError, OSError) as error:
            self._failed(path, error)
            return False
        if plan.rewrite:
            self._done.append(plan.rewrite)
        self._result["archived"] += plan.archived
        self._result["stamped"] += plan.stamped
        self._result["soon"] += plan.soon
        self._result["kept"] += plan.kept
        self._result["tags"] += plan.tags
        return plan.rewrite is not None

    def _write(self, journal: Journal, planner: Planner) -> Plan:
        plan = planner(self._archive)
        try:
            if plan.rewrite:
                journal.apply(self._workspace, plan.rewrite)
        except ChangedMeanwhileError:
            self._archive = Archive(self._workspace)  # forget the ids that this plan took
            raise
        return plan

    def _failed(self, path: str, error: Exception) -> None:
        advice = (
            f"{path} was not tidied: {describe(error)}. Nothing is lost; check the disk and its permissions."
        )
        self._result["errors"].append(advice if isinstance(error, OSError) else str(error))


def changed_paths(rewrites: list[Rewrite]) -> list[str]:
    return sorted(
        {path for r in rewrites for path in (r.path, *r.removes, *(copy.path for copy in r.copies))}
    )


def _diff(rewrite: Rewrite) -> str:
    before, after = (split_lines(text_of(data or b"").plain) for data in (rewrite.before, rewrite.after))
    old = "/dev/null" if rewrite.before is None else f"a/{rewrite.path}"
    new = "/dev/null" if rewrite.after is None else f"b/{rewrite.path}"
    changes = (Counter(before) - Counter(after)).total()
    if after and max(changes, 50) * len(before) > _MAX_DIFF_WORK:
        return (
            f"--- {old}\n+++ {new}\nLines that change: {changes:,} of {len(before):,}; too large to show.\n"
        )
    return "".join(line.rstrip("\n") + "\n" for line in difflib.unified_diff(before, after, old, new, n=1))
