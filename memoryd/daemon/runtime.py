"""Tune the interpreter for a long life of short answers."""

import ctypes
import gc
import sys


def tune() -> None:
    # A search lets go of the GIL at each call to Tantivy, and would wait 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(20_000)  # a search makes a few thousand objects, and most go by themselves


def settle() -> None:
    """After a large job: give freed memory back, and spare later collections what is here to stay."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc keeps what its threads have freed
        trim(0)
