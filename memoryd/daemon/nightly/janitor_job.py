"""The janitor's work as a job of the daemon, whether the schedule or a request starts it."""

import functools
import logging
from collections.abc import Callable, Sequence
from datetime import date

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.janitor import JanitorRequest, JanitorRun
from memoryd.daemon.nightly.janitor_history import JanitorHistory
from memoryd.daemon.process import runtime
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.settings import Settings
from memoryd.daemon.worker import Worker
from memoryd.daemon.writer import NoteWriter
from memoryd.janitor.run import run_janitor
from memoryd.system.steps import Steps
from memoryd.workspace.team import Team
from memoryd.writing.digest import INSIGHTS_FOLDER, digest_steps, periods_between

log = logging.getLogger(__name__)


class JanitorJob:
    """Runs the janitor and the automatic digests, and records the outcome for `status`."""

    def __init__(
        self,
        settings: Settings,
        worker: Worker,
        writer: NoteWriter,
        refresher: Refresher,
        history: JanitorHistory,
        import_steps: Callable[[], Steps[list[str]]],
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._writer = writer
        self._refresher = refresher
        self._history = history
        self._import_steps = import_steps

    @property
    def must_wait(self) -> bool:
        """Whether another change to the notes is under way."""
        return self._writer.is_busy

    def run_steps(
        self, request: JanitorRequest, today: date, warnings: Sequence[str] = ()
    ) -> Steps[JanitorRun]:
        """Run the janitor. `warnings` come from the steps before it, and are recorded with its own."""
        try:
            run = yield from self._writer.change_steps(functools.partial(run_janitor, request, today=today))
        except StoppingError:
            raise
        except Exception as error:
            self._history.record_failure(error)
            raise
        self._history.record_run(run, list(warnings))
        self._worker.submit("trim", runtime.trim, merge=True)
        return run

    def night_steps(self, last_night: date, today: date) -> Steps[None]:
        """Do one night's work: the imports, the digests, the janitor, and compacting the index."""
        warnings = yield from self._import_steps()
        warnings += yield from self._digest_steps(last_night, today)
        run = yield from self.run_steps(JanitorRequest(), today, warnings)
        if not run["errors"]:
            self._history.update(done=today.isoformat(), failed=None, waiting=None)
        yield from self._refresher.compact_steps()

    def _digest_steps(self, since: date, today: date) -> Steps[list[str]]:
        """Digest each week and month since the last run, so that downtime leaves no gap. Return warnings."""
        workspace = self._settings.workspace
        if not workspace.config.digest.auto or not Team(workspace).may_tidy(INSIGHTS_FOLDER):
            return []
        warnings = []
        for request in periods_between(since, today):
            try:
                digest = yield from self._writer.change_steps(
                    functools.partial(digest_steps, request, today=today)
                )
                warnings += digest["warnings"]
            except (MemorydError, OSError) as error:  # the janitor must still run
                log.warning("digest failed", extra={"error": describe(error)})
                warnings.append(f"A digest was not written. {describe(error)}")
        return warnings
