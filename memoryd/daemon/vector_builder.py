"""Keep the notes' vectors up to date, on a thread of their own.

Indexing never waits for this thread. Whatever goes wrong in it, search continues by keyword.
"""

from __future__ import annotations

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.config.schema import SemanticSettings
from memoryd.daemon.process import runtime
from memoryd.embedding.model.files import Endpoint, Model, ModelChangedError
from memoryd.embedding.purge import purge_vectors
from memoryd.embedding.runner import ModelRunner
from memoryd.index.snapshot import Snapshot

# These modules load NumPy, so they are imported only once there is a model.
if TYPE_CHECKING:
    from memoryd.embedding.model.embedder import Rows
    from memoryd.embedding.similarity import VectorTable
    from memoryd.embedding.vectors import Vectors

log = logging.getLogger(__name__)

POLL_SECONDS = 1
_PAUSE_SECONDS = 0.001  # The thread sleeps between steps, so that searches get the GIL.
# While vectors are being made, tables are published at least this many seconds apart,
# and at least this many times as far apart as the last one took to build.
_MIN_PUBLISH_SECONDS = 2
_PUBLISH_COST_FACTOR = 20


class PublishedTable(NamedTuple):
    """The vectors that searches use, and what they were made from."""

    model: Model | Endpoint
    snapshot: Snapshot
    table: VectorTable | None
    complete: bool


class VectorBuilder:
    """Embeds the notes in small steps. Other threads may read its attributes, but never set them."""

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
        self._purges: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        self.progressed = threading.Condition()  # It is notified after each step.
        self.runner = ModelRunner(settings, self.wake)
        self.model: Model | Endpoint | None = None
        self.vectors: Vectors | None = None
        self.published: PublishedTable | None = None
        self.embedded = 0  # how many texts have been embedded since the daemon started
        self.is_paused = False  # whether work is waiting for a conversation to end
        self.is_outdated = False  # whether the endpoint's model has changed since the vectors were made
        self._is_starting_over = False  # whether the vectors were dropped, and are not complete again yet
        self._needs_publishing = False
        self._publish_at = 0.0
        self._thread = threading.Thread(target=self._run, name="vectors", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Make the thread look for work."""
        self._woken.set()

    def purge(self) -> Future[None]:
        """Have the thread remove the vectors that the snapshot does not need, and clear the model."""
        done: Future[None] = Future()
        self.runner.suspend_endpoint()  # The thread must not wait for a server before it gets to this.
        self._purges.put(done)
        self.wake()
        return done

    def start_over(self, table: VectorTable) -> None:
        """Have the thread make all vectors again, because the endpoint no longer agrees with `table`."""
        published = self.published
        # A newer table may have been published since, with the vectors of the same model or of the new one.
        if published and published.table and published.table.probe.tolist() == table.probe.tolist():
            self.is_outdated = True
            self.wake()

    def stop(self) -> None:
        self.runner.stop()
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        runner = self.runner
        while not runner.stopping:
            self._woken.clear()
            while not self._purges.empty():
                self._purge(self._purges.get())
            try:
                if not runner.in_backoff and self._step():
                    self._announce_progress()
                    time.sleep(_PAUSE_SECONDS)
                    continue
                runner.check_process()
            except StoppingError:
                continue
            except ModelChangedError as error:
                self._discard_vectors(error)
                continue
            except MemorydError as error:
                runner.fail(error)
            except Exception as error:
                log.exception("vectors failed")
                message = f"Making vectors failed ({type(error).__name__}). Please report this."
                runner.fail(MemorydError(message))
                self._switch_model(None)
            self._announce_progress()
            self._wait_for_work()
        self._switch_model(None)

    def _discard_vectors(self, error: ModelChangedError) -> None:
        log.info("model changed")
        if self.vectors:
            self.vectors.discard()
        self._switch_model(None)
        if self._is_starting_over:  # A server that keeps changing must not be sent the notes without a pause.
            self.runner.fail(error)
        self._is_starting_over = True

    def _purge(self, done: Future[None]) -> None:
        self.runner.resume_endpoint()
        try:
            self._switch_model(None)  # This closes the cache. The next step opens it again.
            purge_vectors(self._folder, self._snapshot())
            self.runner.clear_processes()
        except Exception as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    def _wait_for_work(self) -> None:
        """Sleep until `wake`. Poll if there is a process to watch, a retry to make or a pause to end."""
        if self.runner.pid or self.runner.in_backoff or self.is_paused:
            self._woken.wait(POLL_SECONDS)
        else:
            self._woken.wait()

    def _announce_progress(self) -> None:
        with self.progressed:
            self.progressed.notify_all()

    def _switch_model(self, model: Model | Endpoint | None) -> None:
        """Drop the vectors of the current model, and use `model` from now on."""
        if self.vectors:
            self.vectors.close()
        self.vectors = None
        self.published = None
        self.is_outdated = False
        self.model = model

    def _step(self) -> bool:
        """Load one note's vectors from the cache, or embed one batch. Return False if there was no work."""
        snapshot = self._snapshot()
        model = self._current_model()
        if not (model and snapshot):
            self.is_paused = False
            return False
        if self.is_outdated:
            raise ModelChangedError("The endpoint's model keeps changing. Check semantic.model.")
        vectors = self._vectors_for(model, snapshot)
        if vectors.load_next_note():
            self._needs_publishing = True
            return True
        is_idle = vectors.complete or self._in_conversation()
        if self._needs_publishing and (is_idle or time.monotonic() >= self._publish_at):
            self._publish(model, snapshot, vectors)
        self.is_paused = is_idle and not vectors.complete
        if vectors.complete:
            self._is_starting_over = False
        if is_idle:
            return False
        vectors.embed_next_batch(lambda texts: self._embed(model, texts, vectors.probe))
        self.runner.reset_backoff()
        self._needs_publishing = True
        return True

    def _current_model(self) -> Model | Endpoint | None:
        """Switch to the model that the settings name, if it has changed, and return it."""
        try:
            model = self.runner.model()
        except MemorydError:
            model = None
        if model != self.model:
            self._switch_model(model)
        return model

    def _vectors_for(self, model: Model | Endpoint, snapshot: Snapshot) -> Vectors:
        """Return the vectors of `model`, once they are open and know which notes `snapshot` holds."""
        if not self.vectors:
            from memoryd.embedding.vectors import Vectors

            file = os.path.join(self._folder, f"{model.id}.sqlite")
            self.vectors = Vectors(file, snapshot, masked=isinstance(model, Endpoint))
            self._needs_publishing = True
        if self.vectors.snapshot is not snapshot:
            self.vectors.follow(snapshot)
            self._needs_publishing = True
            self._publish_at = 0
        return self.vectors

    def _publish(self, model: Model | Endpoint, snapshot: Snapshot, vectors: Vectors) -> None:
        """Build a table of the vectors that exist so far, and give it to searches."""
        started = time.monotonic()
        self.published = PublishedTable(model, snapshot, vectors.table(), vectors.complete)
        self._needs_publishing = False
        if vectors.complete:
            runtime.release_memory()  # The last table, and the texts of the notes, have been freed.
        duration = time.monotonic() - started
        self._publish_at = started + max(_MIN_PUBLISH_SECONDS, _PUBLISH_COST_FACTOR * duration)

    def _embed(self, model: Model | Endpoint, texts: Sequence[str], probe: Rows | None) -> Rows:
        rows = self.runner.embed_notes(model, texts, probe)
        self.embedded += len(texts)
        return rows
