"""Which model is in use, and its process: started on need, ended when idle, retried if it fails."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.config.schema import SemanticSettings
from memoryd.embedding.model.files import Model, NoModelError, find_model, require_libraries

# NumPy is imported only once there is a model.
if TYPE_CHECKING:
    from memoryd.embedding.model.embedder import Embedder, Rows

log = logging.getLogger(__name__)

_COLD_SECONDS, _WARM_SECONDS, _PATIENT_SECONDS = 0.25, 2, 60  # that a search waits for its vector
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5, 1800


class ModelRunner:
    """Any thread may call it. `changed` hears of another model, and of a process that has started."""

    def __init__(self, settings: Callable[[], SemanticSettings], changed: Callable[[], None]) -> None:
        self._settings = settings
        self._changed = changed
        self._lock = threading.RLock()
        self._model: Model | None = None
        self._embedder: Embedder | None = None
        self._retry_at, self._retry_seconds = 0.0, _FIRST_RETRY_SECONDS
        self.failure: MemorydError | None = None
        self.stopping = False

    def model(self) -> Model:
        """The model to use now: a pull or a new setting needs no restart. Raises why there is none."""
        with self._lock:
            model = None
            try:
                model = self._find()
                return model
            finally:
                if model != self._model:
                    self._model = model
                    self._dismiss()
                    self.reset_backoff()
                    self._changed()

    def _find(self) -> Model:
        settings = self._settings()
        if os.environ.get("MEMORYD_SEMANTIC", "").lower() == "off":
            raise NoModelError("MEMORYD_SEMANTIC was off when the daemon started.")
        if not settings.enabled:
            raise NoModelError("semantic.enabled is false.")
        if not self._model:
            require_libraries()
        return find_model(settings.model)

    @property
    def pid(self) -> int | None:
        return embedder.pid if (embedder := self._embedder) else None

    @property
    def resting(self) -> bool:
        """Whether it is too soon after a failure to try again."""
        return time.monotonic() < self._retry_at

    def embed_query(self, model: Model, text: str, patient: bool) -> Rows:
        def ask(embedder: Embedder) -> Rows:
            usual = _WARM_SECONDS if embedder.warm else _COLD_SECONDS
            try:
                return embedder.query(text, _PATIENT_SECONDS if patient else usual)
            except TimeoutError:
                raise TimeoutError(
                    f"The model is {'too slow' if embedder.warm else 'still starting'}."
                ) from None

        return self._use(model, ask)

    def embed_notes(self, model: Model, texts: Sequence[str]) -> Rows:
        return self._use(model, lambda embedder: embedder.notes(texts))

    def _use(self, model: Model, ask: Callable[[Embedder], Rows]) -> Rows:
        embedder = None
        try:
            return ask(embedder := self._running(model))
        except TimeoutError as error:
            raise MemorydError(str(error)) from None
        except (MemorydError, OSError) as error:
            with self._lock:
                if isinstance(error, StoppingError) or embedder is not self._embedder:  # we ended it
                    raise StoppingError(str(self.failure or "The model is being changed.")) from None
                self.fail(error)
            raise MemorydError(describe(error)) from None

    def _running(self, model: Model) -> Embedder:
        from memoryd.embedding.model.embedder import Embedder

        with self._lock:
            if self.stopping or model != self._model:
                raise StoppingError
            if not self._embedder:
                self._embedder = Embedder(model)
                log.info("model started", extra={"model": model.name, "pid": self._embedder.pid})
                self._changed()
            self._embedder.used_at = time.monotonic()
            return self._embedder

    def start(self, model: Model) -> None:
        """Start the process, if it isn't running, and don't wait for it."""
        with contextlib.suppress(MemorydError, OSError):  # the first request will tell
            self._running(model)

    def tend(self) -> None:
        """End a process that is idle, and notice one that has died."""
        with self._lock:
            if embedder := self._embedder:
                if not embedder.running:
                    self.fail(embedder.last_words())
                elif embedder.idle_seconds > 60 * self._settings().idle_minutes:
                    log.info("model left", extra={"pid": embedder.pid})
                    self._dismiss()

    def fail(self, error: Exception) -> None:
        """Try again later, and later each time. Once is enough for one failure."""
        with self._lock:
            if not self.resting:
                self.failure = MemorydError(describe(error), fix=getattr(error, "fix", None))
                log.warning("model failed", extra={"error": describe(error)})
                self._retry_at = time.monotonic() + self._retry_seconds
                self._retry_seconds = min(4 * self._retry_seconds, _LAST_RETRY_SECONDS)
            self._dismiss()

    def reset_backoff(self) -> None:
        with self._lock:
            self.failure, self._retry_at, self._retry_seconds = None, 0, _FIRST_RETRY_SECONDS

    def stop(self) -> None:
        with self._lock:
            self.stopping = True
            self._dismiss()

    def _dismiss(self) -> None:
        embedder, self._embedder = self._embedder, None
        if embedder:
            embedder.stop()
