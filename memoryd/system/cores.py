"""How many cores this process may use: under `taskset` or in a container, fewer than the machine has."""

import os


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # not on macOS
    return len(allowed(0)) if allowed else os.cpu_count() or 1
