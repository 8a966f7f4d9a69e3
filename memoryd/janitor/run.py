"""Run the janitor once: archive what has expired, then regenerate the abstracts."""

import difflib
import functools
from collections import Counter
from datetime import date

from memoryd.api.errors import MemorydError, describe
from memoryd.api.janitor import JanitorRequest, JanitorRun
from memoryd.janitor.abstracts.folders import plan_abstracts
from memoryd.janitor.archive import Archive
from memoryd.janitor.commit import Committer
from memoryd.janitor.exposure import audit_archive
from memoryd.janitor.log_lines import LogLines
from memoryd.janitor.plan import Plan, Planner, first_busy_day, plan_note
from memoryd.janitor.settled import Settled
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import ChangedMeanwhileError, Rewrite
from memoryd.system.paths import CORE_FILES
from memoryd.system.steps import Steps
from memoryd.text.line_ends import split_lines
from memoryd.text.periods import read_day
from memoryd.workspace.files import UnreadableNoteError, text_of
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

# The limit on changes times lines, since difflib goes through the lines once for each change.
_MAX_DIFF_WORK = 1_000_000


def run_janitor(
    request: JanitorRequest, workspace: Workspace, journal: Journal | None, today: date
) -> Steps[JanitorRun]:
    """Run the janitor. With no journal it is a dry run, which only reports what would change."""
    if request.today:
        today = read_day("today", request.today)
    log_lines = LogLines(workspace)
    if request.dry_run or journal is None:
        return (yield from _Run(request, workspace, None, log_lines, today).steps())
    workspace.git.require_no_operation()
    yield from journal.recover()
    with journal.reporting_to(log_lines.invalidate):  # `remember` can run between the steps.
        return (yield from _Run(request, workspace, journal, log_lines, today).steps())


class _Run:
    """The state of one run. It has no journal if it is a dry run."""

    def __init__(
        self,
        request: JanitorRequest,
        workspace: Workspace,
        journal: Journal | None,
        log_lines: LogLines,
        today: date,
    ) -> None:
        self._request = request
        self._workspace = workspace
        self._journal = journal
        self._log_lines = log_lines
        self._today = today
        self._team = Team(workspace)
        self._archive = Archive(workspace)
        self._rewrites: list[Rewrite] = []
        record = None
        if journal and not request.stamp and not request.adopt:
            record = journal.state.file("settled.json")
        self._settled = Settled(workspace, record)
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
        paths = list(self._workspace.scope.scan().files)
        committer = None
        if self._journal and self._workspace.config.janitor.commit:
            committer = Committer(self._workspace, paths)

        for path in self._notes_to_tidy(paths):
            if plan := self._settled.plan_of(path, self._today):
                self._result["tags"] += plan.tags
            else:
                self._tidy(path, functools.partial(self._plan_note, path))
            yield None
        yield from self._regenerate_abstracts()
        self._settled.save()

        self._result["changedPaths"] = changed_paths(self._rewrites)
        if self._journal:
            yield from self._settle_and_audit(self._journal)
        else:
            self._result["diff"] = "".join(map(_diff, self._rewrites))
        if committer:
            self._result["commit"] = yield from committer.commit(self._rewrites, self._result)
        return self._result

    def _regenerate_abstracts(self) -> Steps[None]:
        planned = {}
        if not self._journal:
            # In a dry run, the abstracts describe the notes as they would be.
            planned = {rewrite.path: rewrite.after for rewrite in self._rewrites}
        adopt_on = None
        if self._request.adopt:
            adopt_on = self._today
        problems = self._count_problems()
        is_settled = self._settled.has_abstracts
        for abstract in plan_abstracts(self._workspace, self._team, planned, adopt_on, is_settled):
            if abstract:
                path, planner = abstract
                if self._tidy(path, planner):
                    self._result["abstracts"].append(path)
            yield None
        if self._count_problems() == problems:  # An abstract that was not written must be reported again.
            self._settled.add_abstracts()

    def _count_problems(self) -> int:
        return len(self._result["errors"]) + len(self._result["kept"])

    def _settle_and_audit(self, journal: Journal) -> Steps[None]:
        """Let the journal finish this run's changes, and then check what git can see of the archive."""
        if self._rewrites:
            yield from journal.settle()
        audit = yield from audit_archive(self._workspace)
        self._result["changedPaths"] = sorted({*self._result["changedPaths"], *audit.changed_paths})
        self._result["warnings"] += audit.warnings

    def _notes_to_tidy(self, paths: list[str]) -> list[str]:
        """Choose the notes that this user's janitor may change, with one path for each file.

        Symlinks can give a file several paths. A core file's path is preferred, and then the real one.
        """
        workspace = self._workspace
        allowed = [path for path in paths if workspace.areas.policy(path) and self._team.may_tidy(path)]
        real_files = {path: workspace.scope.real_file(path) for path in allowed}

        def preference(path: str) -> tuple[bool, bool, str]:
            is_linked = real_files[path] != workspace.file(path)
            return path not in CORE_FILES, is_linked, path

        chosen: dict[str, str] = {}
        for path in sorted(allowed, key=preference):
            chosen.setdefault(real_files[path], path)
        return list(chosen.values())

    def _plan_note(self, path: str, archive: Archive) -> Plan:
        try:
            source = OpenNote(self._workspace, path)
            plan = plan_note(
                self._workspace, source, archive, self._log_lines, self._today, self._request.stamp
            )
        except FileNotFoundError:
            return Plan()
        except (UnreadableNoteError, PermissionError) as error:
            self._result["warnings"].append(f"{path} was not read: {describe(error).rstrip('.')}.")
            return Plan()
        if plan == Plan(tags=plan.tags):
            self._settled.add_note(path, source.data or b"", plan.tags, first_busy_day(source))
        return plan

    def _tidy(self, path: str, planner: Planner) -> bool:
        """Plan, write and report one file, and return whether it changed. A failure does not stop the run."""
        try:
            if self._journal:
                plan = self._journal.retrying(functools.partial(self._plan_and_write, self._journal, planner))
            else:
                plan = planner(self._archive)
        except OSError as error:
            self._result["errors"].append(
                f"{path} was not tidied: {describe(error)}. "
                "Nothing is lost; check the disk and its permissions."
            )
            return False
        except MemorydError as error:
            self._result["errors"].append(str(error))
            return False
        if plan.rewrite:
            self._rewrites.append(plan.rewrite)
        self._result["archived"] += plan.archived
        self._result["stamped"] += plan.stamped
        self._result["soon"] += plan.soon
        self._result["kept"] += plan.kept
        self._result["tags"] += plan.tags
        return plan.rewrite is not None

    def _plan_and_write(self, journal: Journal, planner: Planner) -> Plan:
        plan = planner(self._archive)
        try:
            if plan.rewrite:
                journal.apply(self._workspace, plan.rewrite)
        except ChangedMeanwhileError:
            self._archive = Archive(self._workspace)  # Release the ids that this plan claimed.
            raise
        return plan


def changed_paths(rewrites: list[Rewrite]) -> list[str]:
    """List the notes and archive entries that these rewrites create, change or remove."""
    paths = set()
    for rewrite in rewrites:
        paths.add(rewrite.path)
        paths.update(rewrite.removes)
        paths.update(copy.path for copy in rewrite.copies)
    return sorted(paths)


def _diff(rewrite: Rewrite) -> str:
    """Show a rewrite as a unified diff, or only count its changes if the diff would take too long."""
    before = split_lines(text_of(rewrite.before or b"").plain)
    after = split_lines(text_of(rewrite.after or b"").plain)
    old_name = _name_in_diff(f"a/{rewrite.path}", rewrite.before)
    new_name = _name_in_diff(f"b/{rewrite.path}", rewrite.after)
    changes = (Counter(before) - Counter(after)).total()
    if after and max(changes, 50) * len(before) > _MAX_DIFF_WORK:
        header = f"--- {old_name}\n+++ {new_name}\n"
        return f"{header}Lines that change: {changes:,} of {len(before):,}; too large to show.\n"
    lines = difflib.unified_diff(before, after, old_name, new_name, n=1)
    return "".join(line.rstrip("\n") + "\n" for line in lines)


def _name_in_diff(name: str, data: bytes | None) -> str:
    if data is None:
        return "/dev/null"
    return name
