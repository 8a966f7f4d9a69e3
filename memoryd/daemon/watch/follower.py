"""Follow file events on the worker: update the pending files, and refresh while the gate is open."""

import time

from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.worker import Worker
from memoryd.system.steps import Steps

SWEEP_SECONDS = 60
_HINT_DELAY = 0.02  # an editor's save is several events
_AUDIT_DELAY = 2  # the watcher has this long to report a change that a sweep has found


class EventFollower:
    """Schedules the jobs that keep `PendingChanges` up to date."""

    def __init__(
        self, worker: Worker, pending: PendingChanges, gate: Gatekeeper, refresher: Refresher
    ) -> None:
        self._worker = worker
        self._pending = pending
        self._gate = gate
        self._refresher = refresher
        pending.on_hint.append(self._follow_soon)
        refresher.on_new_snapshot.append(self._audit_soon)

    def sweep_if_due(self) -> None:
        """Have every file compared with the index, if that was last done over a minute ago."""
        if time.monotonic() - self._pending.swept_at >= SWEEP_SECONDS:
            self._pending.swept_at = time.monotonic()
            self._worker.submit("sweep", self._sweep, merge=True)

    def _sweep(self) -> None:
        self._pending.sweep()
        self._audit_soon()

    def _audit_soon(self) -> None:
        """If a scan has found changes that no event reported, check later whether the events have come."""
        if unreported := self._pending.unreported():
            self._worker.submit("audit", lambda: self._audit(unreported), delay=_AUDIT_DELAY)

    def _audit(self, unreported: frozenset[str]) -> None:
        self._follow_hints()
        self._pending.audit(unreported)

    def _follow_soon(self) -> None:
        self._worker.submit("hints", self._follow_hints, merge=True, delay=_HINT_DELAY)

    def _follow_hints(self) -> None:
        if self._pending.follow_hints():
            self._gate.file_event()
            self._worker.submit("debounce", self._debounce_steps, merge=True)

    def _debounce_steps(self) -> Steps[None]:
        """Refresh if the events that passed the gate are due. If they are not due yet, come back then."""
        seconds = self._gate.claim_refresh()
        if seconds == 0:
            yield from self._refresher.refresh_steps()
        elif seconds is not None:
            self._worker.submit("debounce", self._debounce_steps, merge=True, delay=seconds)
