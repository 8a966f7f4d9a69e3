"""Measure the memory and CPU time of a process and its descendants. This needs Linux's /proc."""

import contextlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

MEASURABLE = os.path.exists("/proc/self/status")
_SAMPLE_SECONDS = 0.1


def _process_tree(pid: int) -> list[int]:
    """Return `pid`, followed by the pids of all its descendants."""
    if not MEASURABLE:
        return [pid]
    children = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            # The fields after the program's name in brackets are the state, and then the parent's pid.
            fields = file.read().rpartition(b")")[2].split()
            children[int(fields[1])].append(int(name))
    members = [pid]
    for member in members:  # the list grows during the loop
        members += children[member]
    return members


def _sizes(pids: list[int], field: str) -> Iterator[int]:
    """Yield one memory field of /proc/PID/status for each process, in bytes."""
    for pid in pids:
        with contextlib.suppress(OSError, IndexError):  # the process has just ended
            status = Path(f"/proc/{pid}/status").read_text()
            kilobytes = status.partition(f"{field}:")[2].split()[0]
            yield 1024 * int(kilobytes)


def anonymous_bytes(pid: int, alone: bool = False) -> int | None:
    """Return the anonymous memory of the process and, unless `alone` is set, of its descendants."""
    if not MEASURABLE:
        return None
    return sum(_sizes([pid] if alone else _process_tree(pid), "RssAnon"))


def cpu_clocks(pid: int) -> dict[int, float]:
    """Return the seconds of CPU time that the process and each of its descendants have used."""
    clocks = {}
    for member in _process_tree(pid):
        with contextlib.suppress(OSError):
            # This computes the id that clock_getcpuclockid(3) would return, which Python lacks.
            # The ticks in /proc are too coarse to measure an idle process.
            clocks[member] = time.clock_gettime(~member << 3 | 2)
    return clocks


def cpu_share(pid: int, seconds: float) -> float | None:
    """Return the share of one core that the process and its descendants use in the next `seconds`."""
    if not MEASURABLE:
        return None
    before = cpu_clocks(pid)
    started = time.monotonic()
    time.sleep(seconds)
    cpu_seconds = sum(now - before.get(member, 0) for member, now in cpu_clocks(pid).items())
    return cpu_seconds / (time.monotonic() - started)


class PeakMemory:
    """Measures the peak of the total resident memory of the processes started inside the `with`.

    A shared page is counted once for each process. The kernel's own peak for each process is used too, to
    catch a spike between two samples.
    """

    def __init__(self) -> None:
        self.bytes: int | None = None
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> "PeakMemory":
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        while MEASURABLE and not self._done.wait(_SAMPLE_SECONDS):
            pids = _process_tree(os.getpid())[1:]
            self.bytes = max(self.bytes or 0, sum(_sizes(pids, "VmRSS")), *_sizes(pids, "VmHWM"))
