"""The semantic tier in the daemon: a thread that keeps the vectors up, and what searches ask of them.

Nothing else waits for this thread, and whatever goes wrong in it, search carries on by keyword.
"""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.api.problems import Problem
from memoryd.api.search import SemanticGap
from memoryd.api.status import SemanticStatus
from memoryd.config.schema import SemanticSettings
from memoryd.embedding.model.files import Model, NoModelError
from memoryd.embedding.runner import ModelRunner
from memoryd.index.snapshot import Snapshot

if TYPE_CHECKING:
    from memoryd.embedding.model.embedder import Rows
    from memoryd.embedding.similarity import Similarity, VectorTable
    from memoryd.embedding.vectors import Vectors

log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_BREATH_SECONDS = 0.001  # between steps, in which searches have the interpreter
_TABLE_SECONDS = 2  # at least, between tables while vectors are being made
_LOAD_SECONDS = 60  # that --mode semantic waits for the first table
_TALKING = "No vectors are made during a conversation."


class _Published(NamedTuple):
    model: Model
    snapshot: Snapshot
    table: VectorTable | None
    complete: bool


class Semantic:
    def __init__(
        self,
        folder: str,
        settings: Callable[[], SemanticSettings],
        snapshot: Callable[[], Snapshot | None],
        in_conversation: Callable[[], bool],
    ) -> None:
        self._folder = folder
        self._snapshot = snapshot
        self._in_conversation = in_conversation
        self._woken = threading.Event()
        self._progressed = threading.Condition()  # the thread notifies it after each step
        self._runner = ModelRunner(settings, self.wake)
        self.is_awaited = False  # by `index`, which shows the progress
        # The thread alone changes these.
        self._model: Model | None = None
        self._vectors: Vectors | None = None
        self._published: _Published | None = None
        self._embedded = 0
        self._held_up = False  # by a conversation
        self._unpublished, self._publish_at = False, 0.0
        self._thread = threading.Thread(target=self._run, name="vectors", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """The index, the settings or the gate may have changed."""
        self._woken.set()

    def stop(self) -> None:
        self._runner.stop()
        self.wake()
        self._thread.join()

    # For requests.

    def status(self) -> SemanticStatus:
        try:
            model = self._runner.model()
        except NoModelError as error:
            return _with_cause({"state": "off"}, error)
        except MemorydError as error:
            return _with_cause({"state": "failed"}, error)
        vectors = self._vectors if self._model == model else None
        status: SemanticStatus = {
            "state": "ready" if self._is_ready(model) else "building",
            "model": model.name,
            "coverage": {"done": vectors.covered if vectors else 0, "total": vectors.total if vectors else 0},
            "embedded": self._embedded,
            "pid": self._runner.pid,
        }
        if failure := self._runner.failure:
            return _with_cause({**status, "state": "failed"}, failure)
        if status["state"] == "building" and self._held_up and self._in_conversation():
            status["reason"] = _TALKING
        return status

    def problem(self) -> Problem | None:
        status = self.status()
        if status["state"] != "failed":
            return None
        return Problem(
            "model-failed", f"Search goes by keyword alone. {status['reason']}", fix=status.get("fix")
        )

    def _is_ready(self, model: Model) -> bool:
        last = self._published
        return bool(last and last.complete and last.model == model and last.snapshot is self._snapshot())

    def similarity(self, text: str, patient: bool) -> tuple[Similarity | None, SemanticGap | None]:
        """How like `text` the notes are, and what the answer should say if that is less than it could be.

        A `patient` search has nothing else to go by: it waits for the model, and fails without it.
        """
        try:
            model = self._runner.model()
            if self._runner.resting:
                raise MemorydError(str(self._runner.failure))
            if patient:
                self._wait(lambda: self._table_of(model) is not None, _LOAD_SECONDS)
            table = self._table_of(model)
            if not (table or self._is_ready(model)):
                raise MemorydError("The notes' vectors aren't ready yet. `memoryd index` waits for them.")
            similarity = table.compare(self._runner.embed_query(model, text, patient)) if table else None
        except MemorydError as error:
            if patient:
                raise MemorydError(f"Semantic search is not available. {error}") from None
            if isinstance(error, NoModelError):
                return None, None
            return None, {"state": "missing", "reason": str(error)}
        if self._is_ready(model):
            self._runner.reset_backoff()
            return similarity, None
        vectors = self._vectors
        share = (
            f"{vectors.covered:,} of {vectors.total:,}"
            if vectors and vectors.covered < vectors.total
            else "Not all"
        )
        return similarity, {"state": "partial", "reason": f"{share} notes have their vectors."}

    def _table_of(self, model: Model) -> VectorTable | None:
        last = self._published
        return last.table if last and last.model == model else None

    def expect_searches(self) -> None:
        """A conversation is starting: its first search should find the model warm."""
        if (last := self._published) and last.table and not self._runner.resting:
            self._runner.start(last.model)

    def catch_up(self) -> None:
        """Try a failed model again, and wait for every note's vectors."""
        self._runner.reset_backoff()
        self.wake()
        self.is_awaited = True
        try:
            self._wait(lambda: False, float("inf"))
        finally:
            self.is_awaited = False
        if self.status()["state"] == "ready":
            with contextlib.suppress(MemorydError):  # `status` will tell
                self._runner.embed_query(self._runner.model(), "warm up", patient=True)

    def _wait(self, enough: Callable[[], bool], seconds: float) -> None:
        """Wait, but only while vectors are on their way."""
        deadline = time.monotonic() + seconds
        with self._progressed:
            while not enough() and time.monotonic() < deadline:
                status = self.status()
                if status["state"] != "building" or "reason" in status or not self._snapshot():
                    return
                if self._runner.stopping:
                    raise StoppingError
                self._progressed.wait(_TICK_SECONDS)

    # The thread.

    def _run(self) -> None:
        runner = self._runner
        while not runner.stopping:
            self._woken.clear()
            try:
                if not runner.resting and self._step():
                    self._announce_progress()
                    time.sleep(_BREATH_SECONDS)
                    continue
                runner.tend()
            except StoppingError:
                continue
            except MemorydError as error:
                runner.fail(error)
            except Exception as error:
                log.exception("vectors failed")
                runner.fail(
                    MemorydError(f"Making vectors failed ({type(error).__name__}). Please report this.")
                )
                self._take_up(None)
            self._announce_progress()
            self._woken.wait(_TICK_SECONDS if runner.pid or runner.resting or self._held_up else None)
        self._take_up(None)

    def _announce_progress(self) -> None:
        with self._progressed:
            self._progressed.notify_all()

    def _take_up(self, model: Model | None) -> None:
        if self._vectors:
            self._vectors.close()
        self._vectors = self._published = None
        self._model = model

    def _step(self) -> bool:
        """Do a little. False if there is nothing to do for now."""
        model, snapshot = None, self._snapshot()
        with contextlib.suppress(MemorydError):
            model = self._runner.model()
        if model != self._model:
            self._take_up(model)
        if not (model and snapshot):
            self._held_up = False
            return False
        if not self._vectors:
            from memoryd.embedding.vectors import Vectors

            self._vectors = Vectors(os.path.join(self._folder, f"{model.id}.sqlite"), snapshot)
            self._unpublished = True
        vectors = self._vectors
        if vectors.snapshot is not snapshot:
            vectors.follow(snapshot)
            self._unpublished, self._publish_at = True, 0
        if vectors.recall():
            self._unpublished = True
            return True
        idle = vectors.complete or self._in_conversation()
        if self._unpublished and (idle or time.monotonic() >= self._publish_at):
            started = time.monotonic()
            self._published = _Published(model, snapshot, vectors.table(), vectors.complete)
            self._unpublished = False
            self._publish_at = started + max(_TABLE_SECONDS, 20 * (time.monotonic() - started))
        self._held_up = idle and not vectors.complete
        if not idle:
            vectors.make(lambda texts: self._embed(model, texts))
            self._runner.reset_backoff()
            self._unpublished = True
        return not idle

    def _embed(self, model: Model, texts: Sequence[str]) -> Rows:
        rows = self._runner.embed_notes(model, texts)
        self._embedded += len(texts)
        return rows


def _with_cause(status: SemanticStatus, error: MemorydError) -> SemanticStatus:
    status["reason"] = str(error)
    if error.fix:
        status["fix"] = error.fix
    return status
