"""The standard streams, which a caller may have closed, or sent to a full disk."""

import io
import os
import sys


def prepare() -> None:
    # Or a socket would get a closed one's number. Read-only, so that a result with nowhere to go is an error.
    for name, flags in (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), "r" if name == "stdin" else "w"))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever a hook's locale


def drop_if_unwritable(name: str) -> bool:
    """Whether a stream fails. Its text is then dropped, or Python would try again and exit with 120."""
    stream = getattr(sys, name)
    try:
        stream.flush()
        os.write(stream.fileno(), b"")  # a long write that failed leaves nothing to flush
    except io.UnsupportedOperation:
        return False
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return True
    return False
