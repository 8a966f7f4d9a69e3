"""Count the processor cores."""

import os


def cores() -> int:
    """Return how many cores this process may use. `taskset` or a container may allow only some of them."""
    get_affinity = getattr(os, "sched_getaffinity", None)  # macOS does not have it.
    if get_affinity:
        return len(get_affinity(0))
    return os.cpu_count() or 1
