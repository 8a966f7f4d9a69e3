"""Tune the interpreter for a long life of short answers."""

import ctypes
import gc
import sys

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)
_GLIBC = hasattr(_libc, "malloc_trim")


def tune() -> None:
    # A search lets go of the GIL at each call to Tantivy, and would wait 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(20_000)  # a search makes a few thousand objects, and most go by themselves
    if _GLIBC:  # each commit starts a thread, which would get an arena of its own and leave megabytes in it
        _libc.mallopt(_M_ARENA_MAX, 2)


def release() -> None:
    """Give freed memory back to the system."""
    gc.collect()
    if _GLIBC:
        _libc.malloc_trim(0)


def trim() -> None:
    """After a large job: release, and spare later collections what is here to stay."""
    gc.unfreeze()
    release()
    gc.freeze()
