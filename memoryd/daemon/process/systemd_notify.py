"""Tell systemd that the daemon is ready, still alive, or stopping. Without systemd, nothing is sent."""

import contextlib
import logging
import math
import os
import socket
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

# The worker counts as stuck after this many watchdog periods. A job may wait a minute for git or a slow disk.
_STUCK_PERIODS = 5
_PINGS_PER_PERIOD = 4


class SystemdNotifier:
    """Speaks the sd_notify protocol.

    It removes systemd's variables from the environment, so that git and its hooks can't send in our name.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._address = _pop_address()
        self._period = _pop_watchdog_period()
        self.ping_seconds = math.inf
        if self._period:
            self.ping_seconds = self._period / _PINGS_PER_PERIOD
        self._pinged_at = clock()
        self._progressed_at = self._pinged_at
        self._position: object = None

    def notify(self, message: str) -> None:
        if not self._address:
            return
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
            sender.settimeout(5)
            sender.sendto(message.encode(), self._address)

    def ping_if_healthy(self, responds_within: Callable[[float], bool], position: object) -> None:
        """Ping systemd's watchdog when that is due, if the socket responds and the worker is not stuck.

        `position` is None while the worker is idle, and otherwise changes as it makes progress.
        """
        now = self._clock()
        if position is None or position != self._position:
            self._position = position
            self._progressed_at = now
        if now - self._pinged_at < self.ping_seconds:
            return
        self._pinged_at = now
        stalled_seconds = now - self._progressed_at
        if stalled_seconds > _STUCK_PERIODS * self._period:
            log.error("the worker is stuck", extra={"seconds": round(stalled_seconds)})
        elif not responds_within(self.ping_seconds):
            log.error("the socket does not answer")
        else:
            self.notify("WATCHDOG=1")


def _pop_address() -> str:
    """Return the address of systemd's socket, or an empty string if there is none."""
    address = os.environ.pop("NOTIFY_SOCKET", "")
    if address.startswith("@"):  # This marks a socket in Linux's abstract namespace.
        return "\0" + address[1:]
    return address


def _pop_watchdog_period() -> float:
    """Return the seconds that systemd waits for a ping, or 0 if it does not watch this process."""
    own_pid = str(os.getpid())
    microseconds = os.environ.pop("WATCHDOG_USEC", "")
    watched_pid = os.environ.pop("WATCHDOG_PID", own_pid)
    if watched_pid == own_pid and microseconds.isdigit():
        return int(microseconds) / 1e6
    return 0
