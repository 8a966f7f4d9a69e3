"""Tune the interpreter for a process that runs for a long time and must answer quickly."""

import ctypes
import gc
import sys

_M_ARENA_MAX = -8  # the option of glibc's `mallopt` that limits the number of arenas
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def tune() -> None:
    """Set up thread switching, the garbage collector and malloc. Call it once, at start-up."""
    # A search releases the GIL at each call to Tantivy. By default it would wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    # A search creates a few thousand objects, and reference counting frees most of them.
    gc.set_threshold(20_000)
    if _IS_GLIBC:
        # Each commit starts a thread, which would get an arena of its own and leave megabytes in it.
        _libc.mallopt(_M_ARENA_MAX, 2)


def release_memory() -> None:
    """Give freed memory back to the system."""
    gc.collect()
    if _IS_GLIBC:
        _libc.malloc_trim(0)


def trim() -> None:
    """Release memory after a large job, and make later collections skip the objects that are left."""
    gc.unfreeze()
    release_memory()
    gc.freeze()
