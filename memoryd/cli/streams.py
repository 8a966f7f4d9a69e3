"""Cope with standard streams that the caller has closed, or has sent to a full disk."""

import io
import os
import sys


def prepare() -> None:
    """Reopen closed standard streams, and write UTF-8 whatever the locale is.

    If a stream stayed closed, a new socket could take descriptor 0, 1 or 2.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY), "r")
    if sys.stdout is None:
        # The descriptor is read-only, so that printing a result with nowhere to go is an error.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def drop_if_unwritable(name: str) -> bool:
    """Send the named stream to /dev/null if writing to it fails, and return whether it did fail.

    Otherwise Python would try to write the buffered text again at exit, and would exit with status 120.
    """
    stream = getattr(sys, name)
    try:
        stream.flush()
        os.write(stream.fileno(), b"")  # after a long write has failed, there is nothing left to flush
    except io.UnsupportedOperation:
        return False
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return True
    return False
