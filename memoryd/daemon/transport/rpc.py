"""Speak JSON-RPC 2.0. Each line that comes in gets at most one line in reply."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from memoryd.api import protocol
from memoryd.api.errors import MemorydError, UsageError, describe
from memoryd.api.protocol import Json
from memoryd.daemon import clock

log = logging.getLogger(__name__)

Dispatch = Callable[[str, Json], Mapping[str, object]]
_MAX_BATCH = 100
_CHUNK_BYTES = 1024 * 1024
_MAX_NAME_CHARS = 40  # No method or signal has a name of this length.
_INVALID_REQUEST_ADVICE = (
    f'Send {{"jsonrpc":"2.0","id":1,"method":"…","params":{{…}}}}, or a list of up to {_MAX_BATCH}.'
)


class UnknownMethodError(UsageError):
    """A request names a method that the daemon does not have."""

    code = protocol.METHOD_NOT_FOUND


class Reply(NamedTuple):
    """The reply to one line. The line's requests are carried out only as `chunks` is read."""

    chunks: Iterator[bytes]
    keep_open: bool = True


def error_response(request_id: object, code: int, message: str, **details: str | None) -> Json:
    """Return a JSON-RPC error. The `details` that have a value are its `data`."""
    error: Json = {"code": code, "message": message}
    if data := {name: value for name, value in details.items() if value}:
        error["data"] = data
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def reply_to(line: bytes, dispatch: Dispatch) -> Reply:
    """Return the reply to a line, which holds a request, a batch of requests, or just a signal's name."""
    if len(line) < _MAX_NAME_CHARS:
        word = line.strip().decode(errors="replace")
        if word in protocol.SIGNALS:
            request = {"jsonrpc": "2.0", "id": None, "method": word}
            return Reply(_single_chunks(request, dispatch), keep_open=False)
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        advice = f"The line is not JSON. Send a JSON-RPC request, or one of: {', '.join(protocol.SIGNALS)}."
        response = error_response(None, protocol.PARSE_ERROR, advice)
        return Reply(iter([protocol.encode(response)]))
    if isinstance(message, list) and 0 < len(message) <= _MAX_BATCH:
        return Reply(_batch_chunks(message, dispatch))
    return Reply(_single_chunks(message, dispatch))


def _single_chunks(request: object, dispatch: Dispatch) -> Iterator[bytes]:
    if response := _respond(request, dispatch):
        yield protocol.encode(response)


def _batch_chunks(requests: list[object], dispatch: Dispatch) -> Iterator[bytes]:
    """Yield a JSON array of responses in chunks. Each may hold a whole note, so they are not all kept."""
    chunk = b""
    separator = b"["
    for request in requests:
        for response in _single_chunks(request, dispatch):
            chunk += separator + response.rstrip()
            separator = b","
        if len(chunk) >= _CHUNK_BYTES:
            yield chunk
            chunk = b""
    if separator == b",":  # Otherwise the batch held only notifications, which get no reply.
        yield chunk + b"]\n"


def _respond(request: object, dispatch: Dispatch) -> Json | None:
    """Check one request and carry it out. Return its response, or None if it is a notification."""
    if not isinstance(request, dict) or not _is_valid_id(request.get("id")):
        return error_response(None, protocol.INVALID_REQUEST, _INVALID_REQUEST_ADVICE)
    method = request.get("method")
    if request.get("jsonrpc") != "2.0" or not isinstance(method, str):
        return error_response(request.get("id"), protocol.INVALID_REQUEST, _INVALID_REQUEST_ADVICE)
    started = time.monotonic()
    response = _call(method, request, dispatch)
    milliseconds = round(1000 * (time.monotonic() - started), 1)
    log.debug("request", extra={"method": method[:_MAX_NAME_CHARS], "ms": milliseconds})
    if "id" not in request:
        return None
    return response


def _is_valid_id(request_id: object) -> bool:
    if isinstance(request_id, float):
        return math.isfinite(request_id)  # JSON has no way to send NaN or infinity back.
    return isinstance(request_id, str | int | None)


def _call(method: str, request: Json, dispatch: Dispatch) -> Json:
    """Call the method's handler, and turn its result or any exception into a response."""
    request_id = request.get("id")
    params = request.get("params") or {}
    try:
        if not isinstance(params, dict):
            raise UsageError('params must be an object, such as {"query": "…"}.')
        with clock.calling_from(_utc_offset(request)):
            return {"jsonrpc": "2.0", "id": request_id, "result": dispatch(method, params)}
    except MemorydError as error:
        return error_response(request_id, error.code, str(error), fix=error.fix, param=error.param)
    except OSError as error:
        message = f"{describe(error)}. Check the disk and its permissions."
        return error_response(request_id, MemorydError.code, message)
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        log.exception("request failed", extra={"method": method[:_MAX_NAME_CHARS]})
        kind = type(error).__name__
        message = f"memoryd hit a bug ({kind}). Please report it, with the log that `status` names."
        return error_response(request_id, protocol.INTERNAL_ERROR, message)


def _utc_offset(request: Json) -> int | None:
    offset = request.get("utcOffset")
    if offset is None or (type(offset) is int and abs(offset) <= clock.MAX_OFFSET_SECONDS):
        return offset
    raise UsageError(
        "utcOffset must be a whole number of seconds east of UTC, less than a day, such as 28800."
    )
