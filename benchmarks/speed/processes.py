"""Memory and CPU time of a process with all its descendants. They come from /proc, so only on Linux."""

import contextlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

MEASURABLE = os.path.exists("/proc/self/status")
_SAMPLE_SECONDS = 0.1


def family(pid: int) -> list[int]:
    children = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc") if MEASURABLE else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            children[int(file.read().rpartition(b")")[2].split()[1])].append(int(name))
    members = [pid]
    for member in members:
        members += children[member]
    return members


def _sizes(pids: list[int], field: str) -> Iterator[int]:
    for pid in pids:
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            yield 1024 * int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0])


def anonymous_bytes(pid: int) -> int | None:
    return sum(_sizes(family(pid), "RssAnon")) if MEASURABLE else None


def cpu_share(pid: int, seconds: float) -> float | None:
    """Of one core, over the next `seconds`."""

    def used() -> dict[int, float]:
        clocks = {}
        for member in family(pid):
            with contextlib.suppress(OSError):
                # clock_getcpuclockid(3), which Python lacks. The ticks in /proc are too coarse for an idler.
                clocks[member] = time.clock_gettime(~member << 3 | 2)
        return clocks

    if not MEASURABLE:
        return None
    before, started = used(), time.monotonic()
    time.sleep(seconds)
    return sum(now - before.get(member, 0) for member, now in used().items()) / (time.monotonic() - started)


class Peak:
    """The most resident memory that what we start inside the `with` holds at one time, summed.

    Shared pages count in each process. The kernel's own peak for each covers a spike between samples.
    """

    def __init__(self) -> None:
        self.bytes: int | None = None
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> "Peak":
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        while MEASURABLE and not self._done.wait(_SAMPLE_SECONDS):
            pids = family(os.getpid())[1:]
            self.bytes = max(self.bytes or 0, sum(_sizes(pids, "VmRSS")), *_sizes(pids, "VmHWM"))
