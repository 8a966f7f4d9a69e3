"""The socket's `status` and `stop` methods."""

import os
import time
from collections.abc import Callable

from memoryd import __version__
from memoryd.api import status as api
from memoryd.api.problems import Problem, as_warnings
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.linked.links import Links
from memoryd.daemon.nightly.scheduler import Nightly
from memoryd.daemon.reader import MAX_PENDING_PATHS
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.transport.router import Router
from memoryd.daemon.watch.follower import EventFollower
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.index.indexer import Indexer
from memoryd.system.paths import State

_LINK_SECONDS = 1


class StatusHandlers:
    """Reports on each part of the daemon. It never waits for the worker."""

    def __init__(
        self,
        state: State,
        indexer: Indexer,
        pending: PendingChanges,
        events: EventFollower,
        gate: Gatekeeper,
        semantic: Semantic,
        nightly: Nightly,
        review_count: Callable[[], int | None],
        problems: Callable[[], list[Problem]],
        stop: Callable[[], None],
        links: Links,
        import_progress: Callable[[], api.Progress | None],
    ) -> None:
        self._state = state
        self._indexer = indexer
        self._pending = pending
        self._events = events
        self._gate = gate
        self._semantic = semantic
        self._nightly = nightly
        self._review_count = review_count
        self._problems = problems
        self._links = links
        self._import_progress = import_progress
        self._request_stop = stop
        self._started = time.monotonic()

    def register(self, router: Router) -> None:
        router.add(api.STATUS, self._status_with_links)
        router.add(api.STOP, self._stop)

    def _status_with_links(self, _: api.NoParams) -> api.StatusResult:
        """Add the pending files of the links whose daemons run. Any other will refresh when it starts."""
        status = self._status()
        reach = self._links.reach()
        reach.links = [
            link for link in reach.links if self._links.peer(link).is_running or not os.path.isdir(link.root)
        ]
        for link, answer in reach.pending(_LINK_SECONDS)().items():
            if status["pending"] is not None:
                status["pending"] += answer["pending"] or 0
            status["pendingPaths"] += [os.path.join(link.root, path) for path in answer["paths"]]
        del status["pendingPaths"][MAX_PENDING_PATHS:]
        status["warnings"] += as_warnings(reach.problems)
        status["problems"] += [problem.to_json() for problem in reach.problems]
        return status

    def _status(self) -> api.StatusResult:
        ready = self._indexer.snapshot is not None
        if ready:
            self._events.sweep_if_due()
        semantic = self._semantic.status()
        problems = self._problems() + self._nightly.notices
        pending = None
        if ready:
            pending = self._pending.count()
        return {
            "root": self._state.root,
            "socket": self._state.socket,
            "log": self._state.log,
            "pid": os.getpid(),
            "version": __version__,
            "uptimeSeconds": round(time.monotonic() - self._started),
            "ready": ready,
            "progress": self._progress(semantic),
            "files": self._indexer.files,
            "generation": self._indexer.generation,
            "pending": pending,
            "pendingPaths": sorted(self._pending.paths)[:MAX_PENDING_PATHS],
            "gate": self._gate.state(),
            "conversations": self._gate.conversations(),
            "semantic": semantic,
            "janitor": self._nightly.status(),
            "review": self._review_count(),
            "warnings": as_warnings(problems),
            "problems": [problem.to_json() for problem in problems],
        }

    def _progress(self, semantic: api.SemanticStatus) -> api.Progress | None:
        if importing := self._import_progress():
            return importing
        if changes := self._indexer.progress:
            return {"task": "index", "done": changes.read, "total": changes.to_read}
        if self._semantic.is_awaited and "coverage" in semantic:
            return {"task": "vectors", **semantic["coverage"]}
        return None

    def _stop(self, _: api.NoParams) -> api.StopResult:
        self._request_stop()
        return {"stopped": True, "pid": os.getpid()}
