"""Run the operations that change notes on the worker, and let the index follow them."""

from collections.abc import Callable
from typing import TypeVar

from memoryd.api.errors import describe
from memoryd.api.operation import Written
from memoryd.daemon.nightly.janitor_history import JanitorHistory
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.settings import Settings
from memoryd.daemon.worker import Worker
from memoryd.journal import set_aside
from memoryd.journal.journal import Journal
from memoryd.system.steps import StepLock, Steps
from memoryd.workspace.workspace import Workspace

T = TypeVar("T")
W = TypeVar("W", bound=Written)


class NoteWriter:
    """Owns the journal, and puts the daemon's changes to the notes in order."""

    def __init__(
        self,
        settings: Settings,
        worker: Worker,
        journal: Journal,
        refresher: Refresher,
        history: JanitorHistory,
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._journal = journal
        self._refresher = refresher
        self._history = history
        self._lock = StepLock()

    @property
    def is_busy(self) -> bool:
        """Whether a change of several steps is under way."""
        return self._lock.is_held

    def recover(self) -> None:
        """Finish or undo the writes that a crash interrupted."""
        self._worker.submit("recover", self._journal.recover)
        self._worker.submit("put back", self._put_back)

    def add(self, name: str, operation: Callable[[Workspace, Journal], W]) -> W:
        """Make a change of one step, and index only the files that it wrote.

        It does not wait for a longer change, such as a janitor whose commit hook is slow.
        """

        def steps() -> Steps[W]:
            result = operation(self._settings.workspace, self._journal)
            self._worker.submit("settle", self._journal.settle, merge=True)
            yield from self._refresher.refresh_steps(only=result["changedPaths"])
            return result

        self._settings.reload()
        return self._worker.submit(name, steps).result()

    def change(self, name: str, operation: Callable[[Workspace, Journal], Steps[W]]) -> W:
        """Make a change of several steps, after any other such change, and then refresh the index."""
        self._settings.reload()
        return self._worker.submit(name, lambda: self.change_steps(operation)).result()

    def change_steps(self, operation: Callable[[Workspace, Journal], Steps[W]]) -> Steps[W]:
        """Do what `change` does, for a job that is on the worker already."""
        result = yield from self._lock.holding(self._with_put_back(operation))
        self.record_changes(result["changedPaths"])
        yield from self._refresher.refresh_steps()
        return result

    def exclusively(self, name: str, operation: Callable[[Workspace, Journal], Steps[T]]) -> T:
        """Run an operation after any other change of several steps. Nothing is put back or refreshed."""

        def steps() -> Steps[T]:
            return self._lock.holding(operation(self._settings.workspace, self._journal))

        self._settings.reload()
        return self._worker.submit(name, steps).result()

    def record_changes(self, paths: list[str]) -> None:
        """Remember these paths for the janitor's commit, until they are committed."""
        changed = {*self._history.record.changed, *paths}
        self._history.update(changed=tuple(self._settings.workspace.git.uncommitted(changed)))

    def put_back(self) -> list[str]:
        """Archive again each restored item that a stale editor has since removed. Return warnings."""
        if not set_aside.has_any(self._settings.workspace):
            return []
        return self._worker.submit("put back", self._put_back).result()

    def _with_put_back(self, operation: Callable[[Workspace, Journal], Steps[W]]) -> Steps[W]:
        """Run `operation`, with a check before and after it for restored items that have left their notes."""
        warnings = self._put_back()
        result = yield from operation(self._settings.workspace, self._journal)
        # Check again, since another daemon may have just removed an entry that this change relies on.
        warnings += self._put_back()
        result["warnings"] = warnings + result["warnings"]
        return result

    def _put_back(self) -> list[str]:
        """Do what `put_back` does, for a job that is on the worker already."""
        try:
            with self._journal.lock:
                returned = set_aside.put_back(self._settings.workspace)
        except OSError as error:
            return [
                f"Restored items were not checked against their notes: {describe(error)}. Check the disk."
            ]
        warnings = [
            f"{path} is back in the archive, since its text has left the note. If an editor saved an old "
            "version of the note, restore it again."
            for path in returned
        ]
        if returned:
            self._history.add_notices(warnings, returned)
        return warnings
