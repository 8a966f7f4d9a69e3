"""Answer what requests ask about search by meaning: its status, and how similar the notes are to a query."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.api.problems import Problem
from memoryd.api.search import SemanticGap
from memoryd.api.status import SemanticStatus
from memoryd.daemon.vector_builder import POLL_SECONDS, VectorBuilder
from memoryd.embedding.model.files import Endpoint, Model, ModelChangedError, NoModelError
from memoryd.index.snapshot import Snapshot

if TYPE_CHECKING:
    from memoryd.embedding.model.embedder import Rows
    from memoryd.embedding.similarity import Similarity, VectorTable

_FIRST_TABLE_SECONDS = 60  # how long `--mode semantic` waits for the first vectors


class Semantic:
    """Gives requests the vectors that a `VectorBuilder` has published. Any thread may call it."""

    def __init__(
        self,
        builder: VectorBuilder,
        snapshot: Callable[[], Snapshot | None],
        in_conversation: Callable[[], bool],
    ) -> None:
        self._builder = builder
        self._runner = builder.runner
        self._snapshot = snapshot
        self._in_conversation = in_conversation
        self.is_awaited = False  # True while `index` waits for the vectors and shows their progress.

    def status(self) -> SemanticStatus:
        try:
            model = self._runner.model()
        except NoModelError as error:
            return _with_cause({"state": "off"}, error)
        except MemorydError as error:
            return _with_cause({"state": "failed"}, error)
        status: SemanticStatus = {
            "state": "building",
            "model": model.name,
            "coverage": {"done": 0, "total": 0},
            "embedded": self._builder.embedded,
            "pid": self._runner.pid,
        }
        if isinstance(model, Endpoint):
            status["endpoint"] = model.url
        # Read this before the coverage, so that "ready" never comes with an older, smaller count.
        is_ready = self._is_ready(model)
        if self._builder.model == model and (vectors := self._builder.vectors):
            status["coverage"] = {"done": vectors.covered, "total": vectors.total}
        elif snapshot := self._snapshot():  # No vectors are loaded, as between a purge and the next try.
            status["coverage"]["total"] = sum(1 for record in snapshot.records.values() if record.passages)
        if failure := self._runner.failure:
            status["state"] = "failed"
            return _with_cause(status, failure)
        if is_ready:
            status["state"] = "ready"
        elif self._builder.is_paused and self._in_conversation():
            status["reason"] = "No vectors are made during a conversation."
        return status

    def problem(self) -> Problem | None:
        """Return the warning to show if the model has failed."""
        status = self.status()
        if status["state"] != "failed":
            return None
        return Problem(
            "model-failed", f"Search goes by keyword alone. {status['reason']}", fix=status.get("fix")
        )

    def similarity(self, text: str, required: bool) -> tuple[Similarity | None, SemanticGap | None]:
        """Return how similar the notes are to `text`, and a notice if vectors are missing.

        `required` is for a search that uses no keywords. It waits for the model, and fails without it.
        """
        try:
            model = self._runner.model()
            similarity = self._compare(model, text, required)
        except MemorydError as error:
            if required:
                raise MemorydError(f"Semantic search is not available. {error}") from None
            if isinstance(error, NoModelError):
                return None, None
            return None, {"state": "missing", "reason": str(error)}
        if self._is_ready(model):
            self._runner.reset_backoff()
            return similarity, None
        return similarity, self._partial_notice()

    def warm_up(self) -> None:
        """Start the model's process when a conversation starts, so that its first search need not wait."""
        published = self._builder.published
        if published and published.table and not self._runner.in_backoff:
            self._runner.start(published.model)

    def catch_up(self) -> None:
        """Try a failed model again, and wait until every note has its vectors."""
        self._runner.reset_backoff()
        self._builder.wake()
        self.is_awaited = True
        try:
            self._wait_while_building(math.inf)
            if self.status()["state"] == "ready":
                with contextlib.suppress(MemorydError):  # `status` reports the failure.
                    model = self._runner.model()
                    self._embed_query(model, "warm up", True, self._table_of(model))
                self._wait_while_building(math.inf)  # That query may have shown a changed model.
        finally:
            self.is_awaited = False

    def _compare(self, model: Model | Endpoint, text: str, required: bool) -> Similarity | None:
        """Compare `text` with the published vectors. Return None if the notes have nothing to embed."""
        if self._runner.in_backoff:
            raise MemorydError(str(self._runner.failure))
        if required:
            self._wait_while_building(_FIRST_TABLE_SECONDS, until=lambda: self._table_of(model) is not None)
        if table := self._table_of(model):
            return table.compare(self._embed_query(model, text, required, table))
        if not self._is_ready(model):
            raise MemorydError("The notes' vectors aren't ready yet. `memoryd index` waits for them.")
        return None

    def _embed_query(self, model: Model | Endpoint, text: str, wait: bool, table: VectorTable | None) -> Rows:
        if table is None:
            return self._runner.embed_query(model, text, wait)
        try:
            return self._runner.embed_query(model, text, wait, table.probe)
        except ModelChangedError:
            self._builder.start_over(table)
            raise

    def _partial_notice(self) -> SemanticGap:
        vectors = self._builder.vectors
        share = "Not all"
        if vectors and vectors.covered < vectors.total:
            share = f"{vectors.covered:,} of {vectors.total:,}"
        return {"state": "partial", "reason": f"{share} notes have their vectors."}

    def _is_ready(self, model: Model | Endpoint) -> bool:
        """Return whether every note of the current snapshot has published vectors from `model`."""
        if self._builder.is_outdated:
            return False
        published = self._builder.published
        if published is None:
            return False
        return published.complete and published.model == model and published.snapshot is self._snapshot()

    def _table_of(self, model: Model | Endpoint) -> VectorTable | None:
        published = self._builder.published
        if published and published.model == model:
            return published.table
        return None

    def _wait_while_building(self, timeout: float, until: Callable[[], bool] = lambda: False) -> None:
        """Wait for as long as vectors are being made. Stop after `timeout` seconds, or once `until` holds."""
        deadline = time.monotonic() + timeout
        with self._builder.progressed:
            while not until() and time.monotonic() < deadline:
                status = self.status()
                is_paused = "reason" in status
                if status["state"] != "building" or is_paused or not self._snapshot():
                    return
                if self._runner.stopping:
                    raise StoppingError
                self._builder.progressed.wait(POLL_SECONDS)


def _with_cause(status: SemanticStatus, error: MemorydError) -> SemanticStatus:
    status["reason"] = str(error)
    if error.fix:
        status["fix"] = error.fix
    return status
