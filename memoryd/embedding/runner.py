"""Choose the model, and use its process or endpoint: join on demand, leave when idle, retry a failure."""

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
from memoryd.embedding.model.files import (
    MODEL_LIBRARIES,
    Endpoint,
    EndpointError,
    Model,
    ModelChangedError,
    NoModelError,
    find_endpoint,
    find_model,
    require_libraries,
)
from memoryd.embedding.model.process import ProcessGoneError, end_all_processes

# NumPy is imported only once there is a model.
if TYPE_CHECKING:
    from memoryd.embedding.endpoint import EndpointClient
    from memoryd.embedding.model.embedder import Embedder, Rows

log = logging.getLogger(__name__)

# A search waits this long for the vector of its query.
_COLD_SECONDS = 0.25  # while the process has not answered yet
_WARM_SECONDS = 2  # once it has answered
_LONG_WAIT_SECONDS = 60  # if the search can't do without the vector

_RESTARTS = 2  # how often one request follows a process that has gone to a new one
_FIRST_RETRY_SECONDS = 5
_MAX_RETRY_SECONDS = 1800
_MAX_ENDPOINT_RETRY_SECONDS = 60  # A try costs little, and a server may be back at any time.
_MAX_RETRY_AFTER_SECONDS = 86_400


class ModelRunner:
    """Runs the model in a process that other daemons share, or asks its endpoint. Any thread may call it.

    `on_change` is called when a different model comes into use, and when a process has been joined.
    """

    def __init__(self, settings: Callable[[], SemanticSettings], on_change: Callable[[], None]) -> None:
        self._settings = settings
        self._on_change = on_change
        self._lock = threading.RLock()
        self._model: Model | Endpoint | None = None
        self._client: EndpointClient | None = None
        self._embedder: Embedder | None = None
        self._is_suspended = False
        self._retry_at = 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self.failure: MemorydError | None = None
        self.stopping = False

    def model(self) -> Model | Endpoint:
        """Return the model to use now, or raise a MemorydError that says why there is none.

        Each call looks it up again, so a pull or a new setting needs no restart.
        """
        with self._lock:
            try:
                model = self._find()
            except BaseException:
                self._switch_to(None)
                raise
            self._switch_to(model)
            return model

    def _switch_to(self, model: Model | Endpoint | None) -> None:
        if model == self._model:
            return
        self._model = model
        self._leave_process()
        self._stop_client()
        self.reset_backoff()
        self._on_change()

    def _find(self) -> Model | Endpoint:
        settings = self._settings()
        if os.environ.get("MEMORYD_SEMANTIC", "").lower() == "off":
            raise NoModelError("MEMORYD_SEMANTIC was off when the daemon started.")
        if not settings.enabled:
            raise NoModelError("semantic.enabled is false.")
        if settings.endpoint:
            return find_endpoint(settings)
        if not isinstance(self._model, Model):
            require_libraries(*MODEL_LIBRARIES)
        return find_model(settings.model)

    @property
    def pid(self) -> int | None:
        embedder = self._embedder  # Read it once, because another thread may clear it.
        if embedder is None:
            return None
        return embedder.pid

    @property
    def in_backoff(self) -> bool:
        """Whether it is too soon after a failure to try again."""
        return time.monotonic() < self._retry_at

    def embed_query(
        self, model: Model | Endpoint, text: str, wait_for_model: bool, probe: Rows | None = None
    ) -> Rows:
        """Return the vector of a query. With `wait_for_model`, wait up to a minute for it.

        `probe` serves to notice that an endpoint's model has changed: see `EndpointClient.embed`.
        """
        if isinstance(model, Endpoint):
            timeout = _LONG_WAIT_SECONDS if wait_for_model else _WARM_SECONDS
            vector: Rows = self._ask_endpoint(model, [text], probe, timeout)[0]
            return vector

        def request(embedder: Embedder) -> Rows:
            if wait_for_model:
                timeout: float = _LONG_WAIT_SECONDS
            elif embedder.warm:
                timeout = _WARM_SECONDS
            else:
                timeout = _COLD_SECONDS
            try:
                return embedder.embed_query(text, timeout)
            except TimeoutError:
                if embedder.warm:
                    raise TimeoutError("The model is too slow.") from None
                raise TimeoutError("The model is still starting.") from None

        return self._run_request(model, request)

    def embed_notes(self, model: Model | Endpoint, texts: Sequence[str], probe: Rows | None = None) -> Rows:
        """Return a vector for each of these texts from notes."""
        if isinstance(model, Endpoint):
            return self._ask_endpoint(model, texts, probe, None)
        return self._run_request(model, lambda embedder: embedder.embed_notes(texts))

    def _ask_endpoint(
        self, endpoint: Endpoint, texts: Sequence[str], probe: Rows | None, timeout: float | None
    ) -> Rows:
        from memoryd.embedding.endpoint import EndpointClient

        try:
            with self._lock:
                if self.stopping or endpoint != self._model:
                    raise StoppingError
                if self._is_suspended:
                    raise StoppingError("Forgotten text is being purged. Try again.")
                client = self._client = self._client or EndpointClient(endpoint)
            if timeout == _WARM_SECONDS and client.is_stalled:
                raise TimeoutError
            return client.embed(texts, probe, timeout)
        except TimeoutError:
            raise MemorydError(f"The endpoint {endpoint.url} is too slow.") from None
        except (StoppingError, ModelChangedError):
            raise
        except MemorydError as error:
            self.fail(error)
            raise

    def suspend_endpoint(self) -> None:
        """Stop waiting for the endpoint, and send it nothing until `resume_endpoint`."""
        with self._lock:
            self._is_suspended = True
            self._stop_client()

    def resume_endpoint(self) -> None:
        self._is_suspended = False

    def _stop_client(self) -> None:
        if self._client:
            self._client.stop()
            self._client = None

    def _run_request(
        self, model: Model, request: Callable[[Embedder], Rows], restarts: int = _RESTARTS
    ) -> Rows:
        """Call `request` with a running process.

        Any error counts as a failure of the model, except a timeout and the loss of a shared process.
        """
        embedder = None
        try:
            embedder = self._running_embedder(model)
            return request(embedder)
        except TimeoutError as error:
            raise MemorydError(str(error)) from None
        except (MemorydError, OSError) as error:
            with self._lock:
                is_current = embedder is self._embedder
                if isinstance(error, ProcessGoneError) and restarts and not self.in_backoff:
                    if is_current:
                        self._leave_process()
                elif isinstance(error, StoppingError) or not is_current:
                    raise StoppingError(str(self.failure or "The model is being changed.")) from None
                else:
                    self.fail(error)
                    raise MemorydError(describe(error)) from None
        return self._run_request(model, request, restarts - 1)

    def _running_embedder(self, model: Model) -> Embedder:
        """Return the embedder for `model`, and join or start its process if there is none."""
        from memoryd.embedding.model.embedder import Embedder

        with self._lock:
            if self.stopping or model != self._model:
                raise StoppingError
            if not self._embedder:
                self._embedder = Embedder(model)
                log.info("model started", extra={"model": model.name, "pid": self._embedder.pid})
                self._on_change()
            self._embedder.used_at = time.monotonic()
            return self._embedder

    def start(self, model: Model | Endpoint) -> None:
        """Start the process, if it isn't running, and don't wait for it."""
        if isinstance(model, Endpoint):
            return
        with contextlib.suppress(MemorydError, OSError):  # The first request will report the error.
            self._running_embedder(model)

    def check_process(self) -> None:
        """Leave the process if it is idle. Replace it if it has gone, or record a failure if it crashed."""
        with self._lock:
            embedder = self._embedder
            if embedder is None:
                return
            is_idle = embedder.idle_seconds > 60 * self._settings().idle_minutes
            if not embedder.running:
                # One that never answered is not replaced here, or a model that can't load would loop.
                self._handle_exit(embedder, restart=embedder.warm and not is_idle)
            elif is_idle:
                log.info("model left", extra={"pid": embedder.pid})
                self._leave_process()

    def _handle_exit(self, embedder: Embedder, restart: bool) -> None:
        error = embedder.exit_error()
        if not isinstance(error, ProcessGoneError):
            self.fail(error)
            return
        log.info("model gone", extra={"pid": embedder.pid})
        self._leave_process()
        if restart and self._model:
            self.start(self._model)  # The next search should not have to wait for it.

    def clear_processes(self) -> None:
        """End every process that may have seen this daemon's texts. Their users start new ones."""
        with self._lock:
            if self._embedder:
                self._embedder.end_process()  # If its files were deleted, it can't be found through them.
            end_all_processes()

    def fail(self, error: Exception) -> None:
        """Record a failure, leave the process, and put off the next try with exponential backoff.

        Further errors during the wait are taken as part of the same failure.
        """
        with self._lock:
            if not self.in_backoff:
                self.failure = MemorydError(describe(error), fix=getattr(error, "fix", None))
                cause = describe(error)
                seconds: float = self._retry_seconds
                if isinstance(error, EndpointError):
                    cause = error.summary
                    asked = min(error.retry_after, _MAX_RETRY_AFTER_SECONDS)
                    seconds = max(asked, min(seconds, _MAX_ENDPOINT_RETRY_SECONDS))
                log.warning("model failed", extra={"error": cause})
                self._retry_at = time.monotonic() + seconds
                self._retry_seconds = min(4 * self._retry_seconds, _MAX_RETRY_SECONDS)
            self._leave_process()

    def reset_backoff(self) -> None:
        """Forget the last failure, so that the model may be tried again at once."""
        with self._lock:
            self.failure = None
            self._retry_at = 0
            self._retry_seconds = _FIRST_RETRY_SECONDS

    def stop(self) -> None:
        with self._lock:
            self.stopping = True
            self._stop_client()
            self._leave_process()

    def _leave_process(self) -> None:
        embedder = self._embedder
        self._embedder = None
        if embedder:
            embedder.stop()
