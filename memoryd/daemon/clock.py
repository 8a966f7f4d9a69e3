"""Tell the caller's date and time. Clients may be in any time zone, so each request names its own."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import date, datetime, timedelta, timezone

MAX_OFFSET_SECONDS = 86399

_caller_zone: ContextVar[timezone | None] = ContextVar("caller_zone", default=None)


def wall_time(zone: timezone | None = None) -> datetime:
    """Return the time as a clock in `zone` shows it. None stands for the daemon's own zone."""
    time.tzset()  # A laptop's zone can change while the daemon runs.
    return datetime.now(zone).replace(microsecond=0, tzinfo=None)


@contextlib.contextmanager
def calling_from(utc_offset: int | None) -> Iterator[None]:
    """Make `now` and `today` use this offset, in seconds, while the current thread handles one request."""
    zone = None
    if utc_offset is not None:
        zone = timezone(timedelta(seconds=utc_offset))
    token = _caller_zone.set(zone)
    try:
        yield
    finally:
        _caller_zone.reset(token)


def utc_offset() -> int | None:
    """Return the offset that the current request named, to pass it on to another daemon."""
    zone = _caller_zone.get()
    if zone is None:
        return None
    return int(zone.utcoffset(None).total_seconds())


def now() -> datetime:
    """Return the caller's time. Read it before handing a job to the worker, whose thread has no caller."""
    return wall_time(_caller_zone.get())


def today() -> date:
    return now().date()
