"""Type into a host's terminal interface, for what its one-turn command can't do."""

import os
import pty
import re
import select
import termios
import time

from hosts.machine import TIMEOUT_SECONDS, end_group

_ESCAPE_SEQUENCE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_CLEAR_LINE = "\x15"  # Ctrl-U
_REPEAT_SECONDS = 2


class Terminal:
    """Runs a command of a `Machine` on a pseudo-terminal, until the `with` block ends."""

    def __init__(self, machine, *command):
        self._output = b""  # what the host has written since the last text that was waited for
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        self._process = machine.start(*command, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        end_group(self._process)
        os.close(self._ours)

    def wait_for(self, text, keys=""):
        """Read the output up to this text. Meanwhile, press the keys every few seconds."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        next_press = 0
        while text.encode() not in self._output:
            shown = self._output[-3000:].decode(errors="replace")
            assert time.monotonic() < deadline, f"no {text!r} in:\n{shown}"
            if keys and time.monotonic() > next_press:
                os.write(self._ours, keys.encode())
                next_press = time.monotonic() + _REPEAT_SECONDS
            if select.select([self._ours], [], [], 0.1)[0]:
                try:
                    self._output = _ESCAPE_SEQUENCE.sub(b"", self._output + os.read(self._ours, 65536))
                except OSError:
                    raise AssertionError(f"the host ended without {text!r}:\n{shown}") from None
        self._output = self._output.partition(text.encode())[2]

    def enter(self, line, until):
        """Type a line, and press Enter until the host shows the text `until`.

        Keys are repeated, because a host drops those that come while it is redrawing its prompt, and takes an
        Enter that it reads together with the text for a part of a paste.
        """
        self.wait_for(line, keys=_CLEAR_LINE + line)
        self.wait_for(until, keys="\r")
