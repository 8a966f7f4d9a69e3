"""What systemd is told: that we are ready, still alive, or stopping. Elsewhere it does nothing."""

import contextlib
import logging
import math
import os
import socket
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

_STUCK_PERIODS = 5  # a job may wait a minute for git, or for a slow disk


class SystemdNotifier:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # Taken out of the environment, so that git and its hooks don't speak in our name.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = os.environ.pop("WATCHDOG_USEC", "")
        ours = os.environ.pop("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._period = int(microseconds) / 1e6 if ours and microseconds.isdigit() else 0
        self.ping_seconds = self._period / 4 or math.inf
        self._pinged_at = self._moved_at = self._clock()
        self._position: object = None

    def tell(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
                sender.settimeout(5)
                sender.sendto(message.encode(), self._address)

    def ping_if_well(self, answers: Callable[[float], bool], position: object) -> None:
        """Well means that the socket answers, and that the worker is idle or getting on.

        `position` is None while it is idle, and otherwise changes as it works.
        """
        now = self._clock()
        if position is None or position != self._position:
            self._position, self._moved_at = position, now
        if now - self._pinged_at < self.ping_seconds:
            return
        self._pinged_at = now
        if now - self._moved_at > _STUCK_PERIODS * self._period:
            log.error("the worker is stuck", extra={"seconds": round(now - self._moved_at)})
        elif not answers(self.ping_seconds):
            log.error("the socket does not answer")
        else:
            self.tell("WATCHDOG=1")
