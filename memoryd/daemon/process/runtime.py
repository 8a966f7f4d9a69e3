"""Tune the interpreter for a process that runs for a long time and must answer quickly."""

import contextlib
import ctypes
import gc
import sys
from collections.abc import Iterator

# These are options of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_MAX_SPARE_BYTES = 4_000_000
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
        # `malloc_trim` leaves the free end of the second arena alone. By default glibc raises its limit for
        # that end, up to 64 MB, whenever a large block is freed. Setting the limits keeps them fixed.
        _libc.mallopt(_M_TRIM_THRESHOLD, _MAX_SPARE_BYTES)
        _libc.mallopt(_M_MMAP_THRESHOLD, _MAX_SPARE_BYTES)


@contextlib.contextmanager
def without_module(name: str) -> Iterator[None]:
    """Make a library's optional import of this module fail within the block, unless it is loaded already."""
    if name in sys.modules:
        yield
        return
    sys.modules[name] = None  # type: ignore[assignment]  # This is how Python marks a module as absent.
    try:
        yield
    finally:
        del sys.modules[name]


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
