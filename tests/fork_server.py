"""Start daemons by forking a process that has imported memoryd already.

The imports are most of the cost of a daemon's start, and the tests start hundreds of daemons.
This file is both the server, when it is run as a script, and the tests' handle on its children.
"""

import atexit
import functools
import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time

_ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # taken before any test changes it
_lock = threading.Lock()


class Forked:
    """Runs a command of the form `python -c PROGRAM ARGUMENT...`. Its methods are those of Popen.

    `stderr` is the name of a file. The process has no other input or output.
    """

    def __init__(self, command, env, cwd, stderr=os.devnull):
        self.args = [str(argument) for argument in command]
        self._status = None
        self.pid = _ask(command=self.args, env=env, cwd=cwd, stderr=stderr)

    def poll(self):
        if self._status is None:
            self._status = _ask(poll=self.pid)
        return self._status

    returncode = property(poll)

    def wait(self, timeout=120):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.005)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:  # Only a poll reaps the process, so the pid is still its own.
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@functools.cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_ENVIRONMENT
    )
    atexit.register(server.communicate)  # It exits at the end of its input.
    return server


def _ask(**request):
    with _lock:
        server = _server()
        server.stdin.write(json.dumps(request).encode() + b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())


def _answer_requests():
    """Answer until the input ends. In each child, return the request that it was forked for."""
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "poll" in request:
            has_ended, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if has_ended else None
        elif (answer := os.fork()) == 0:
            return request
        os.write(1, json.dumps(answer).encode() + b"\n")
    sys.exit()


def _run(command, env, cwd, stderr):
    for stream, name in enumerate((os.devnull, os.devnull, stderr)):
        with open(name, "w+b") as file:
            os.dup2(file.fileno(), stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    _, flag, program, *arguments = command
    sys.argv = [flag, *arguments]
    exec(program, {"__name__": "__main__"})


def _load_what_every_daemon_needs():
    import memoryd.cli.local.serve
    import memoryd.cli.main
    import memoryd.daemon.main  # noqa: F401
    from memoryd.cli.grammar import build_parser
    from memoryd.text.decode import decode

    build_parser()  # This imports the commands.
    decode(b"text")  # This builds chardet's tables.


if __name__ == "__main__":
    _load_what_every_daemon_needs()
    assert len(os.listdir("/proc/self/task")) == 1, "an import has started a thread, so a fork is unsafe"
    gc.freeze()  # A collection in a child would otherwise copy every page.
    _run(**_answer_requests())
