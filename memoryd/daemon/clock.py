"""What day it is for the caller. A daemon serves clients in any time zone, so a request names its own."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import date, datetime, timedelta, timezone

MAX_OFFSET_SECONDS = 86399

_caller_zone: ContextVar[timezone | None] = ContextVar("caller_zone", default=None)


def wall_time(zone: timezone | None = None) -> datetime:
    """The time as a clock in `zone` shows it. None is the daemon's own zone."""
    time.tzset()  # a laptop changes zone under a running daemon
    return datetime.now(zone).replace(microsecond=0, tzinfo=None)


@contextlib.contextmanager
def calling_from(utc_offset: int | None) -> Iterator[None]:
    """Around one request, on its connection's thread."""
    token = _caller_zone.set(None if utc_offset is None else timezone(timedelta(seconds=utc_offset)))
    try:
        yield
    finally:
        _caller_zone.reset(token)


def now() -> datetime:
    """The caller's time. Read it before handing a job to the worker, whose thread has no caller."""
    return wall_time(_caller_zone.get())


def today() -> date:
    return now().date()
