"""Type into a host's terminal interface, for what its one-turn command can't do."""

import os
import pty
import re
import select
import signal
import termios
import time

from hosts.machine import TIMEOUT_SECONDS

_ESCAPE_SEQUENCE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_KEY_PAUSE_SECONDS = 0.5  # A host takes an Enter that follows the text at once for a part of a paste.


class Terminal:
    """Runs a command of a `Machine` on a pseudo-terminal, until the `with` block ends."""

    def __init__(self, machine, *command):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        self._process = machine.start(*command, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._ours)

    def wait_for(self, text):
        """Read the output until it shows this text."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        output = b""
        while text not in (shown := _ESCAPE_SEQUENCE.sub(b"", output).decode(errors="replace")):
            assert time.monotonic() < deadline, f"no {text!r} in:\n{shown[-3000:]}"
            if select.select([self._ours], [], [], 1)[0]:
                try:
                    output += os.read(self._ours, 65536)
                except OSError:
                    raise AssertionError(f"the host ended without {text!r}:\n{shown[-3000:]}") from None

    def enter(self, line):
        os.write(self._ours, line.encode())
        self.wait_for(line)
        time.sleep(_KEY_PAUSE_SECONDS)
        os.write(self._ours, b"\r")
