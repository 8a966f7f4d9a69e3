"""Get vectors from an OpenAI-compatible server. Secrets are masked in all that is sent to it."""

import ipaddress
import logging
import math
import os
import random
import socket
import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from urllib.parse import urlsplit

import httpx2
import numpy as np

from memoryd import __version__
from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.embedding.model.background import SENTENCES
from memoryd.embedding.model.embedder import Rows
from memoryd.embedding.model.files import Endpoint, EndpointError, ModelChangedError
from memoryd.embedding.proxies import name_socks_version
from memoryd.embedding.replies import error_message, read_vectors, seconds_in
from memoryd.redaction.secrets import MASK, mask_secrets

log = logging.getLogger(__name__)

_BATCH_SIZE = 31  # With the probe that is 32 texts, the default limit of Text Embeddings Inference.
_PROBE = SENTENCES[0]
_PROBE_DISTANCE = 0.2  # Rounding on another device moves a unit vector far less, and another model far more.
_SHORTEST_CUT = 64  # A text of so many characters is not too long for any model.
_TIMEOUT = httpx2.Timeout(300, connect=10)  # A server may have to load a model, and run it on a CPU.
_TRIES = 5
_FIRST_RETRY_SECONDS = 0.5
_MAX_RETRY_SECONDS = 60  # A longer wait is reported as a failure, so that the user sees it.
_MAX_REPLY_BYTES = 32_000_000
_MAX_QUOTE_CHARS = 200
_STALL_SECONDS = 30  # After so long, an unanswered request may be lost, and no longer shows a slow server.
# llama.cpp and Ollama answer 500 to a text that is too long, and to one whose vector is not a number.
_TEXT_FAULTS = ("too large", "context length", "NaN")


class _RefusedTextsError(EndpointError):
    """The server refused a request in a way that fewer or shorter texts may avoid."""


class _TemporaryError(EndpointError):
    """The server is busy or has a fault that may pass."""


class EndpointClient:
    """Sends texts to an endpoint. Any thread may call it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._key = _read_key(endpoint.key_variable)
        headers = {"User-Agent": f"memoryd/{__version__}"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:
            socket.socket().close()
        except OSError:  # A systemd unit that was written with no endpoint forbids it.
            advice = "If it runs as a service, run `memoryd service install` again."
            raise self._error(f"can't be reached, as the daemon may not use the network. {advice}") from None
        name_socks_version()
        try:
            # A redirect would take the notes and the key to a place that the user did not name.
            self._http = httpx2.Client(
                headers=headers,
                timeout=_TIMEOUT,
                follow_redirects=False,
                trust_env=not _is_local(endpoint.url),  # Notes for a local server must not go to a proxy.
            )
        except (ValueError, ImportError, OSError):  # The message may quote a proxy's password.
            raise self._error("can't be used. Check the proxy and certificate variables.") from None
        self._stopped: Future[Rows] = Future()
        self._overdue: Future[Rows] | None = None  # the last request that timed out
        self._overdue_at = 0.0

    @property
    def is_stalled(self) -> bool:
        """Whether a request has just timed out and is still unanswered, so that another would only queue."""
        if self._overdue is None or self._overdue.done():
            return False
        return time.monotonic() < self._overdue_at + _STALL_SECONDS

    def embed(self, texts: Sequence[str], probe: Rows | None, timeout: float | None = None) -> Rows:
        """Return a unit vector for each text, or raise TimeoutError after `timeout` seconds.

        Nothing in a reply reliably says which model made it. So each request also holds one fixed sentence,
        and its vector must be `probe`, as it was before. Otherwise this raises ModelChangedError.

        Notes are sent with no `timeout`. Then a text that the server always refuses gets a vector of zeros.
        """
        done: Future[Rows] = Future()
        deadline = time.monotonic() + (timeout or math.inf)

        def run() -> None:
            try:
                done.set_result(self._embed([mask_secrets(text) for text in texts], probe, deadline))
            except Exception as error:
                done.set_exception(error)

        # A request that times out goes on, because a server may stop loading its model if we hang up.
        threading.Thread(target=run, name="endpoint", daemon=True).start()
        wait([done, self._stopped], timeout, FIRST_COMPLETED)
        if self._stopped.done():
            raise StoppingError("The model is being changed.")
        if not done.done():
            self._overdue = done
            self._overdue_at = time.monotonic()
        return done.result(0)

    def stop(self) -> None:
        """Release every caller, and send nothing more."""
        self._stopped.set_exception(StoppingError())
        self._http.close()

    def _embed(self, texts: list[str], probe: Rows | None, deadline: float) -> Rows:
        batches = [texts[start : start + _BATCH_SIZE] for start in range(0, len(texts), _BATCH_SIZE)]
        results = []
        while batches:
            batch = batches.pop(0)
            try:
                rows = self._post_with_retries([*batch, _PROBE], deadline)
            except _RefusedTextsError:
                if smaller := _halved(batch):  # Servers differ in their limits, and don't publish them.
                    batches[:0] = smaller
                    continue
                if deadline < math.inf:
                    raise
                # If the server takes another text, this one is at fault. It must not hold up all other notes.
                rows = self._post_with_retries([_PROBE, _PROBE], deadline)
                rows[0] = 0
                log.warning("the endpoint refused a text")
            if probe is None:
                probe = rows[-1]
            if probe.shape != rows[-1].shape or np.linalg.norm(probe - rows[-1]) > _PROBE_DISTANCE:
                raise ModelChangedError(
                    f"{self._endpoint.url} now has another model, so all vectors are made again."
                )
            results.append(rows[:-1])
        return np.concatenate(results)

    def _post_with_retries(self, texts: list[str], deadline: float) -> Rows:
        for tries in range(_TRIES - 1):
            try:
                return self._post(texts)
            except _TemporaryError as error:
                delay = error.retry_after or _FIRST_RETRY_SECONDS * 2**tries * random.uniform(0.75, 1.25)
                if delay > min(_MAX_RETRY_SECONDS, deadline - time.monotonic()):
                    raise
                wait([self._stopped], delay)
        return self._post(texts)

    def _post(self, texts: list[str]) -> Rows:
        if self._stopped.done():
            raise StoppingError
        valid_texts = [text.encode(errors="replace").decode() for text in texts]
        request = {"model": self._endpoint.name, "input": valid_texts, "encoding_format": "float"}
        body = bytearray()
        try:
            with self._http.stream("POST", self._endpoint.url, json=request) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES:
                        raise self._error("sent an endless reply. Check semantic.endpoint.")
        except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
            raise self._error("hung up. Check its log.", _TemporaryError) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            cause = self._quotable(describe(error))
            raise self._error(f"can't be reached ({cause}). Start it, or check semantic.endpoint.") from None
        if not response.is_success:
            raise self._refusal(response, bytes(body))
        rows = read_vectors(bytes(body), len(texts))
        if rows is None:
            raise self._error("did not send a vector for each text. Check semantic.endpoint.")
        return rows

    def _refusal(self, response: httpx2.Response, body: bytes) -> EndpointError:
        status = response.status_code
        answered = f"answered {status} {httpx2.codes.get_reason_phrase(status)}".strip() + "."
        if 300 <= status < 400:
            return self._error(
                f"{answered} Redirects are not followed: set semantic.endpoint to the final URL."
            )
        if status in (401, 403):  # Its message may quote a part of the key.
            return self._error(f"{answered} Check the key in the variable that semantic.api_key_env names.")
        message = error_message(body)
        if status in (400, 413, 422) or (status == 500 and any(fault in message for fault in _TEXT_FAULTS)):
            error = self._error(f"{answered} Check semantic.model.", _RefusedTextsError)
        elif status in (408, 429) or (status >= 500 and status != 501):
            error = self._error(f"{answered} It will be tried again.", _TemporaryError)
            error.retry_after = seconds_in(response.headers.get("Retry-After", ""))
        else:
            error = self._error(f"{answered} Check semantic.endpoint and semantic.model.")
        error.quote = self._quotable(message)
        return error

    def _quotable(self, text: str) -> str:
        if self._key:
            text = text.replace(self._key, MASK)
        text = mask_secrets(text[:10_000]).encode(errors="replace").decode()
        return " ".join(text.split())[:_MAX_QUOTE_CHARS]

    def _error(self, what: str, kind: type[EndpointError] = EndpointError) -> EndpointError:
        return kind(f"The endpoint {self._endpoint.url} {what}")


def _halved(batch: list[str]) -> list[list[str]]:
    """Return the halves of a batch, or the first half of its only text. A short text has no smaller form."""
    if middle := len(batch) // 2:
        return [batch[:middle], batch[middle:]]
    (text,) = batch
    if len(text) > _SHORTEST_CUT:
        return [[text[: len(text) // 2]]]
    return []


def _read_key(variable: str) -> str:
    """Return the value of the variable, or an empty string if none is named."""
    key = os.environ.get(variable, "").strip()
    if variable and not (key and key.isascii() and key.isprintable()):
        # The name is not quoted, because the user may have put the key itself there.
        raise MemorydError(
            "The variable that semantic.api_key_env names holds no key. "
            "Set it where the daemon starts, and run `memoryd stop`."
        )
    return key


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified  # Servers often print 0.0.0.0 as their address.
