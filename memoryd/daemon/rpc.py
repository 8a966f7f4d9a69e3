"""JSON-RPC 2.0: one line in, at most one line out."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memoryd.api import protocol
from memoryd.api.errors import MemorydError, UsageError, describe
from memoryd.api.protocol import Json
from memoryd.daemon import clock

log = logging.getLogger(__name__)

Dispatch = Callable[[str, Json], Mapping[str, object]]
_MAX_BATCH = 100
_CHUNK_BYTES = 1024 * 1024


class UnknownMethodError(UsageError):
    code = protocol.METHOD_NOT_FOUND


def refusal(request_id: object, code: int, message: str, fix: str | None = None) -> Json:
    """Return an error reply. `fix` is a shell command that would help."""
    error: Json = {"code": code, "message": message}
    if fix:
        error["data"] = {"fix": fix}
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def answer(line: bytes, dispatch: Dispatch) -> tuple[Iterator[bytes], bool]:
    """The reply to a line, in chunks that are worked out as they are taken; and whether to stay connected."""
    word = line.strip().decode(errors="replace") if len(line) < 40 else ""
    if word in protocol.SIGNALS:
        return _single({"jsonrpc": "2.0", "id": None, "method": word}, dispatch), False
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        why = f"The line is not JSON. Send a JSON-RPC request, or one of: {', '.join(protocol.SIGNALS)}."
        return iter([protocol.encode(refusal(None, protocol.PARSE_ERROR, why))]), True
    if isinstance(message, list) and 0 < len(message) <= _MAX_BATCH:
        return _batch(message, dispatch), True
    return _single(message, dispatch), True


def _single(request: Any, dispatch: Dispatch) -> Iterator[bytes]:
    if reply := _call(request, dispatch):
        yield protocol.encode(reply)


def _batch(requests: list[Any], dispatch: Dispatch) -> Iterator[bytes]:
    """Each reply may hold a whole note, so they are never all in memory."""
    chunk, started = b"", False
    for request in requests:
        for reply in _single(request, dispatch):
            chunk += (b"," if started else b"[") + reply.rstrip()
            started = True
        if len(chunk) >= _CHUNK_BYTES:
            yield chunk
            chunk = b""
    if started:
        yield chunk + b"]\n"


def _call(request: Any, dispatch: Dispatch) -> Json | None:
    request_id = request.get("id") if isinstance(request, dict) else None
    if not (
        math.isfinite(request_id)
        if isinstance(request_id, float)
        else isinstance(request_id, str | int | None)
    ):
        request, request_id = None, None
    if (
        not isinstance(request, dict)
        or request.get("jsonrpc") != "2.0"
        or not isinstance(request.get("method"), str)
    ):
        why = f'Send {{"jsonrpc":"2.0","id":1,"method":"…","params":{{…}}}}, or a list of up to {_MAX_BATCH}.'
        return refusal(request_id, protocol.INVALID_REQUEST, why)
    method, params, started = request["method"], request.get("params") or {}, time.monotonic()
    try:
        if not isinstance(params, dict):
            raise UsageError('params must be an object, such as {"query": "…"}.')
        with clock.calling_from(_utc_offset(request)):
            reply: Json = {"jsonrpc": "2.0", "id": request_id, "result": dispatch(method, params)}
    except MemorydError as error:
        reply = refusal(request_id, error.code, str(error), error.fix)
    except OSError as error:
        reply = refusal(
            request_id, MemorydError.code, f"{describe(error)}. Check the disk and its permissions."
        )
    except BaseException as error:  # a panic in a Rust library is no Exception
        log.exception("request failed", extra={"method": method[:40]})
        why = (
            f"memoryd hit a bug ({type(error).__name__}). Please report it, with the log that `status` names."
        )
        reply = refusal(request_id, protocol.INTERNAL_ERROR, why)
    log.debug("request", extra={"method": method[:40], "ms": round(1000 * (time.monotonic() - started), 1)})
    return reply if "id" in request else None


def _utc_offset(request: Json) -> int | None:
    offset = request.get("utcOffset")
    if offset is None or (type(offset) is int and abs(offset) <= clock.MAX_OFFSET_SECONDS):
        return offset
    raise UsageError(
        "utcOffset must be a whole number of seconds east of UTC, less than a day, such as 28800."
    )
