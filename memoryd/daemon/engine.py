"""Ties signals, file events and the gate to the index. Methods may be called from any thread."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from typing import TypeVar

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.protocol import Json
from memoryd.daemon import runtime
from memoryd.daemon.gate import Gate
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.settings import Settings
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.worker import Worker
from memoryd.index.indexer import Indexer
from memoryd.index.integrity import BadIndexError
from memoryd.index.refresh import Changes
from memoryd.index.snapshot import Snapshot
from memoryd.system.paths import State
from memoryd.system.steps import Steps
from memoryd.system.writes import load_json, save_json
from memoryd.workspace.workspace import Workspace

log = logging.getLogger(__name__)

T = TypeVar("T")

SWEEP_SECONDS = 60
_HINT_DELAY = 0.02  # an editor's save is several events
_AUDIT_DELAY = 2
_TURN_DELAY = 0.05
_LARGE_REFRESH = 200  # notes read


class Engine:
    def __init__(self, state: State, settings: Settings, worker: Worker) -> None:
        self.settings = settings
        self.on_config: list[Callable[[], None]] = []
        self.on_conversation_end: list[Callable[[], None]] = []
        self.worker = worker
        self.indexer = Indexer(state, self.worker.stopping)
        self.pending = PendingChanges(lambda: self.workspace.scope, self._hinted)
        self.failure: str | None = None  # of the last refresh
        self._rebuilding = False
        self._conversations_file = state.conversations
        saved = {k: v for k, v in load_json(self._conversations_file).items() if isinstance(v, int | float)}
        self._gate = Gate(self.workspace.config.watch, saved)
        self._gate_lock = threading.Lock()
        self.semantic = Semantic(
            state.file("vectors"),
            lambda: self.workspace.config.semantic,
            lambda: self.indexer.snapshot,
            lambda: bool(self.conversations()),
        )
        self.on_config.append(self.semantic.poke)

    @property
    def workspace(self) -> Workspace:
        return self.settings.workspace

    def start(self) -> Future[Changes]:
        self.worker.submit("watch", self.pending.watcher.start)
        return self.worker.submit("start-up", self.refresh_steps)

    def stop(self) -> None:
        self.semantic.stop()
        self.worker.stop()
        self.pending.watcher.stop()
        self.indexer.close()

    def reload_config(self) -> None:
        if self.settings.reload():
            self._gate.settings = self.workspace.config.watch
            for listener in self.on_config:
                listener()

    # Reading.

    def read(self, question: Callable[[Snapshot], T]) -> T:
        """Answer from the last commit. Waits only for the start-up refresh, or for a repair."""
        self.workspace.scope.presence.require()
        # Each stat gives up the GIL, which a worker that is indexing is slow to give back.
        if not self.indexer.progress and self.indexer.seals.broken():
            self.worker.submit("seals", self.indexer.check_seals, merge=True).result()
        snapshot = self._snapshot()
        self.sweep_if_due()
        try:
            return question(snapshot)
        except BadIndexError:
            self.worker.submit("check", self.indexer.check, merge=True).result()
            return question(self._snapshot())

    def freshness(self, changed: Collection[str] = ()) -> Json:
        """What every answer says of how far it can be trusted. `changed` is what it came across itself."""
        broken_config = self.settings.warnings if self.settings.error else []
        warnings = [*filter(None, [self.pending.warning, self.failure]), *broken_config]
        pending = self.pending.count(changed) if self.indexer.snapshot else None
        return {"pending": pending} | ({"warnings": warnings} if warnings else {})

    def _snapshot(self) -> Snapshot:
        while (snapshot := self.indexer.snapshot) is None:
            self.worker.submit("ready", self._ready_steps, merge=True).result()
        return snapshot

    def _ready_steps(self) -> Steps[None]:
        while self._rebuilding:
            yield _TURN_DELAY
        if self.indexer.snapshot is None:
            yield from self.refresh_steps()

    # Signals.

    def gate_state(self) -> str:
        with self._gate_lock:
            return self._gate.state(time.time())

    def conversations(self) -> list[str]:
        with self._gate_lock:
            return sorted(self._gate.conversations(time.time()))

    def conversation(self, name: str, running: bool) -> None:
        self.reload_config()
        with self._gate_lock:
            if running:
                self._gate.conversation_start(name, time.time())
            else:
                self._gate.conversation_end(name)
            with contextlib.suppress(OSError):  # a full disk must not fail a hook
                save_json(self._conversations_file, self._gate.conversations(time.time()))
        if running:
            self.semantic.expect_searches()
        else:
            for listener in self.on_conversation_end:
                listener()

    def save(self) -> Changes:
        """Refresh, then open the gate. Saves that arrive during a refresh merge into one more."""
        self.reload_config()
        return self.worker.submit("save", self._save_steps, merge=True).result()

    def index(self, force: bool) -> Changes:
        self.reload_config()
        name, steps = ("rebuild", self.rebuild_steps) if force else ("index", self.refresh_steps)
        changes = self.worker.submit(name, steps, merge=True).result()
        self.semantic.catch_up()
        return changes

    def _save_steps(self) -> Steps[Changes]:
        changes = yield from self.refresh_steps()
        with self._gate_lock:
            self._gate.saved(time.time())
        return changes

    # The index. These run on the worker.

    def refresh_steps(self, only: Collection[str] = ()) -> Steps[Changes]:
        """With `only`, other changes stay pending."""
        self.indexer.check_seals()  # or a merge would copy the damage into a file with a sound checksum
        while not self.indexer.usable and self._rebuilding:
            yield _TURN_DELAY
        if self.indexer.usable:
            try:
                only = only if self.indexer.snapshot and not self.failure else ()  # a whole one is owed
                with self._accounted("refreshed", only) as outcome:
                    outcome.append(self.indexer.refresh(self.workspace, only))
                return outcome[0]
            except BadIndexError as error:
                self.indexer.discard_index(error)
            except (MemorydError, OSError) as error:
                if self.indexer.snapshot is None and not isinstance(error, StoppingError):
                    self._serve_stale()
                raise
        return (yield from self.rebuild_steps())

    def _serve_stale(self) -> None:
        """The start-up refresh failed. Old answers that say so are better than none."""
        self.pending.differ_from(self.indexer.last_scan())
        self.indexer.publish_as_it_is(self.workspace)
        self.semantic.poke()

    def rebuild_steps(self) -> Steps[Changes]:
        while self._rebuilding:
            yield _TURN_DELAY
        self._rebuilding = True
        try:
            with self._accounted("built") as outcome:
                outcome.append((yield from self.indexer.rebuild(lambda: self.workspace)))
            return outcome[0]
        finally:
            self._rebuilding = False

    @contextlib.contextmanager
    def _accounted(self, event: str, only: Collection[str] = ()) -> Iterator[list[Changes]]:
        """Around a refresh or a rebuild: keep `pending` true, and log the outcome put in the list."""
        started_ns = time.time_ns()
        first, restarted = not self.indexer.snapshot, not only and self.pending.revive()
        outcome: list[Changes] = []
        try:
            yield outcome
        except (MemorydError, OSError) as error:
            if not isinstance(error, StoppingError | BadIndexError):
                self.failure = f"The last refresh failed. {describe(error)}"
            raise
        self.failure = None
        self.workspace.scope.presence.record()
        self.semantic.poke()
        if only:
            self.pending.caught_up(self.indexer.scan, only)
        else:
            self.pending.refreshed(self.indexer.scan, started_ns, blame=not restarted)
        self._audit_soon()
        milliseconds = (time.time_ns() - started_ns) // 1_000_000
        log.info(event, extra=outcome[0].counts() | {"read": outcome[0].read, "ms": milliseconds})
        if outcome[0].read >= _LARGE_REFRESH or first:
            self.trim_soon()

    def trim_soon(self) -> None:
        self.worker.submit("trim", runtime.trim, merge=True)

    # File events.

    def sweep_if_due(self) -> None:
        if time.monotonic() - self.pending.swept_at >= SWEEP_SECONDS and self.indexer.snapshot:
            self.pending.swept_at = time.monotonic()
            self.worker.submit("sweep", self._sweep, merge=True)

    def _sweep(self) -> None:
        self.pending.sweep()
        self._audit_soon()

    def _audit_soon(self) -> None:
        if suspects := self.pending.unheard():
            self.worker.submit("audit", lambda: self._audit(suspects), delay=_AUDIT_DELAY)

    def _audit(self, suspects: frozenset[str]) -> None:
        self._follow_hints()
        self.pending.audit(suspects)

    def _hinted(self) -> None:
        self.worker.submit("hints", self._follow_hints, merge=True, delay=_HINT_DELAY)

    def _follow_hints(self) -> None:
        if self.pending.follow_hints():
            with self._gate_lock:
                self._gate.file_event(time.time())
            self.worker.submit("debounce", self._debounce_steps, merge=True)

    def _debounce_steps(self) -> Steps[None]:
        with self._gate_lock:
            wait = self._gate.seconds_to_refresh(time.time())
            if wait == 0:
                self._gate.refreshing()
        if wait == 0:
            yield from self.refresh_steps()
        elif wait:
            self.worker.submit("debounce", self._debounce_steps, merge=True, delay=wait)
