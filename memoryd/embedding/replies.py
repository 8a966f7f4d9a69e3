"""Read the replies of an OpenAI-compatible server."""

import contextlib
import email.utils
import json
import time

import numpy as np

from memoryd.embedding.model.embedder import Rows
from memoryd.embedding.similarity import normalized

_MALFORMED = (ValueError, LookupError, TypeError, OverflowError, RecursionError)


def read_vectors(body: bytes, count: int) -> Rows | None:
    """Return the unit vectors of a reply in the order of the request's texts, or None if it is malformed."""
    with contextlib.suppress(*_MALFORMED):
        items = map(dict, json.loads(body)["data"])
        by_index = {item.get("index", place): item["embedding"] for place, item in enumerate(items)}
        rows = np.array([by_index[index] for index in range(count)], np.float32)
        if len(by_index) == count and rows.ndim == 2 and rows.any() and np.isfinite(rows).all():
            return normalized(rows)
    return None


def error_message(body: bytes) -> str:
    """Return the message in `{"error": {"message": …}}` or in `{"error": …}`, if there is one."""
    with contextlib.suppress(*_MALFORMED):
        error = json.loads(body)["error"]
        if isinstance(error, dict):
            error = error["message"]
        return str(error)
    return ""


def seconds_in(retry_after: str) -> float:
    """Read a Retry-After header, which is a number of seconds or a date. Return 0 if it is neither."""
    with contextlib.suppress(ValueError):
        return max(0, float(retry_after))
    with contextlib.suppress(ValueError, OverflowError):
        return max(0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0
