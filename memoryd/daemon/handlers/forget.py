"""The socket's `forget` method."""

from memoryd.api import forget as api
from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.wording import counted
from memoryd.daemon.purger import Purger
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.daemon.writer import NoteWriter
from memoryd.journal import forgotten
from memoryd.journal.journal import Journal
from memoryd.system.git import GitError
from memoryd.system.steps import Steps
from memoryd.text.phrases import Phrases
from memoryd.workspace.workspace import Workspace
from memoryd.writing.forget.erase import Erasure, own_files_holding
from memoryd.writing.forget.listing import needs_all, require_consent
from memoryd.writing.forget.plan import HIDDEN, Plan, make_plan
from memoryd.writing.forget.traces import files_holding, git_traces

_NOT_FOUND = (
    "No note holds that text, so nothing was erased. Find its wording with `memoryd search`, "
    "or give an address such as MEMORY.md:12, with the path from the workspace's root."
)


class ForgetHandler:
    """Plans and erases on the worker, and then looks for what is left on the connection's thread."""

    def __init__(self, settings: Settings, writer: NoteWriter, purger: Purger) -> None:
        self._settings = settings
        self._writer = writer
        self._purger = purger

    def register(self, router: Router) -> None:
        router.add(api.FORGET, self._forget)

    def _forget(self, request: api.ForgetRequest) -> api.ForgetResult:
        def steps(workspace: Workspace, journal: Journal) -> Steps[tuple[Plan, api.ForgetResult, bool]]:
            return self._purger.lock.holding(self._steps(request, workspace, journal))

        plan, result, was_known = self._writer.exclusively("forget", steps)
        self._add_what_is_left(plan, result)
        is_anywhere = was_known or result["left"] or result["git"]["commits"] or result["git"]["staged"]
        if not is_anywhere and not request.dry_run:
            raise MemorydError(_NOT_FOUND)
        return result

    def _steps(
        self, request: api.ForgetRequest, workspace: Workspace, journal: Journal
    ) -> Steps[tuple[Plan, api.ForgetResult, bool]]:
        """Return the plan, the result so far, and whether memoryd has ever had the text."""
        yield from self._purger.finish_steps()
        yield from journal.recover()  # The list must show what late writes have added.
        plan = make_plan(workspace, request.target)
        if plan.rewrites:
            workspace.git.require_no_operation("nothing was erased")
        forgotten.require_usable(workspace.root)
        result = _result_of(plan, request)
        if request.dry_run:
            return plan, result, True
        require_consent(request, plan.items)
        was_known = bool(plan.items) or self._has_traces(workspace, plan.phrases)
        try:
            if was_known:
                result["changedPaths"], result["errors"] = yield from self._purger.erase_steps(
                    Erasure.of(plan)
                )
            else:  # A vector shows no trace of its text.
                yield from self._purger.purge_steps(plan.phrases)
        except StoppingError:
            raise
        except (MemorydError, OSError) as error:
            cause = plan.phrases.replaced(describe(error), HIDDEN).rstrip(".")
            raise MemorydError(f"The text is not gone yet. {cause}. Put that right, and try again.") from None
        self._writer.record_changes([path for path in result["changedPaths"] if path not in plan.renamed])
        return plan, result, was_known

    def _has_traces(self, workspace: Workspace, phrases: Phrases) -> bool:
        """Tell whether the text was forgotten before, or has left a trace after it was deleted by hand."""
        if all(map(forgotten.Forgotten.load(workspace.root).has, phrases.texts)):
            return True
        return any(own_files_holding(workspace, phrases)) or self._purger.has_traces(phrases)

    def _add_what_is_left(self, plan: Plan, result: api.ForgetResult) -> None:
        workspace = self._settings.workspace
        to_be_erased = set()
        if result["dryRun"]:
            to_be_erased = {rewrite.path for rewrite in plan.rewrites}
            own_files = own_files_holding(workspace, plan.traces)
            to_be_erased |= {file.removeprefix(workspace.file("")) for file in own_files}
        result["left"], result["warnings"] = files_holding(workspace, plan.phrases, to_be_erased)
        if result["left"] and not plan.by_address and not result["dryRun"]:
            files = counted(len(result["left"]), "file")
            result["errors"].append(f"The text is still in {files}. Remove it there by hand.")
        try:
            result["git"] = git_traces(workspace, plan.phrases)
        except GitError as error:
            cause = plan.phrases.replaced(describe(error), HIDDEN)
            result["warnings"].append(f"Git's history was not searched, and may hold the text: {cause}")


def _result_of(plan: Plan, request: api.ForgetRequest) -> api.ForgetResult:
    return {
        "dryRun": request.dry_run,
        "byAddress": plan.by_address,
        "items": plan.items,
        "needsAll": needs_all(plan.items),
        "renamed": plan.renamed,
        "left": [],
        "git": {"commits": [], "staged": []},
        "changedPaths": [],
        "errors": [],
        "warnings": [],
    }
