"""Find, start and end the model's process, which all of a user's daemons share.

Each process has three files, named for its model and for the version of memoryd:

    NAME.socket   It answers here.
    NAME.pid      It holds this file's lock while it lives, so a pid that was reused is never signalled.
    NAME.users    Each user holds a shared lock, so the last to leave knows that it is the last.

These files are made and removed only under a lock on their folder. The kernel frees every lock after a
crash. A process whose files are gone is retired: it ends, and its users start another.
"""

import contextlib
import dataclasses
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import BinaryIO

from memoryd import __version__
from memoryd.api.errors import MemorydError
from memoryd.embedding.model import server
from memoryd.embedding.model.addresses import Address, all_addresses, create_folder, folder_lock
from memoryd.embedding.model.files import Model
from memoryd.system.locks import try_lock
from memoryd.system.paths import short_hash
from memoryd.system.writes import load_json

_EXIT_SECONDS = 10
_POLL_SECONDS = 0.005
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}


class ProcessGoneError(MemorydError):
    """The process has ended, and nothing suggests that a new one would fail."""


class _PidFile:
    """Stands for one process, even after another has taken its address."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._file = open(address.pid_file, "rb")  # noqa: SIM115
        self._stat = os.fstat(self._file.fileno())
        record = load_json(address.pid_file)
        self.pid: int | None = None
        if record.get("namespace") == _pid_namespace():
            self.pid = record.get("pid")

    @property
    def is_running(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    @property
    def is_retired(self) -> bool:
        return not server.is_in_place(self.address.pid_file, self._stat)

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def end(self) -> None:
        """Retire and kill the process, and wait until it has gone. Unless it is retired, hold the lock."""
        if not self.is_retired:
            self.address.remove()  # This comes first, so that its users don't take its end for a crash.
        self.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + _EXIT_SECONDS
        while self.is_running:
            if time.monotonic() > deadline:
                raise MemorydError(f"The model's process does not end. End `{server.__name__}` by hand.")
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._file.close()


class SharedProcess:
    """Joins the process of a model, and starts it if there is none. Any thread may call it.

    Joining does not wait for the model to load. The process lives until its last user has left.
    """

    def __init__(self, model: Model) -> None:
        address = Address(short_hash(repr((model, __version__, _pid_namespace()))))
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        create_folder()
        with folder_lock(), contextlib.ExitStack() as opened:
            _remove_stale_files()
            address.create_socket_folder()
            try:
                self.sockets = self._join(address, opened)
            except (FileNotFoundError, ConnectionError):
                _end(address)
                self.sockets = self._start(address, model, opened)
            self._users: BinaryIO = opened.enter_context(open(address.users_file, "ab"))
            fcntl.flock(self._users, fcntl.LOCK_SH)
            self._opened = opened.pop_all()
        self.pid = self._pid_file.pid

    def _join(self, address: Address, opened: contextlib.ExitStack) -> list[socket.socket]:
        self._pid_file = opened.enter_context(contextlib.closing(_PidFile(address)))
        if not self._pid_file.pid:  # The daemon that started it crashed before it could write the pid.
            raise FileNotFoundError
        self._pid_file.send_signal(signal.SIGCONT)  # A stopped process would be of no use to a new daemon.
        return _connect(address, opened)

    def _start(self, address: Address, model: Model, opened: contextlib.ExitStack) -> list[socket.socket]:
        """Start the process with a socket that already listens, so that nobody must wait to connect."""
        with socket.socket(socket.AF_UNIX) as listener, open(address.pid_file, "x") as pid_file:
            fcntl.flock(pid_file, fcntl.LOCK_EX)  # The process inherits this lock.
            listener.bind(address.socket)
            os.chmod(address.socket, 0o600)
            listener.listen()
            sockets = _connect(address, opened)
            self._child = _spawn(model, address, listener.fileno(), pid_file.fileno())
            json.dump({"pid": self._child.pid, "namespace": _pid_namespace()}, pid_file)
        self._pid_file = opened.enter_context(contextlib.closing(_PidFile(address)))
        return sockets

    @property
    def is_running(self) -> bool:
        with self._lock:
            return not self._has_left and self._pid_file.is_running

    @property
    def _has_left(self) -> bool:
        return self._users.closed

    def crash_status(self) -> int | None:
        """Return the exit status of a process that has hung up, or None if it is not known to have crashed.

        Only its parent can know. For other users it may as well have ended with its parent's systemd unit.
        """
        if self._child is None or self._has_left or self._pid_file.is_retired:
            return None
        return self._wait_for_child()

    def end(self) -> None:
        """End the process for all its users."""
        with self._lock, self._folder_lock():
            if not self._has_left:
                self._pid_file.end()

    def leave(self) -> None:
        """Stop using the process. The last user to leave ends it, and waits until it has gone."""
        with self._lock:
            if self._has_left:
                return
            # If this fails, the process still ends by itself, a moment after its last connection closes.
            with contextlib.suppress(MemorydError, OSError), self._folder_lock():
                fcntl.flock(self._users, fcntl.LOCK_UN)
                if try_lock(self._users.fileno()):
                    self._pid_file.end()
                    self._wait_for_child()
            self._users.close()
            for end in self.sockets:
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)  # This wakes a thread that waits for a reply.
            self._opened.close()

    @contextlib.contextmanager
    def _folder_lock(self) -> Iterator[None]:
        """Hold the folder's lock, unless the process is retired. The folder may have been deleted then."""
        with contextlib.ExitStack() as held:
            if not self._pid_file.is_retired:
                held.enter_context(folder_lock())
            yield

    def _wait_for_child(self) -> int | None:
        if self._child:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return self._child.wait(_EXIT_SECONDS)
        return None


def end_all_processes() -> None:
    """End the process of every model and version. Nothing else is sure to clear a text from their memory."""
    if all_addresses():
        with folder_lock():
            for address in all_addresses():
                _end(address)


def _end(address: Address) -> None:
    """End the process at `address`, if there is one, and remove its files."""
    with contextlib.suppress(FileNotFoundError), contextlib.closing(_PidFile(address)) as pid_file:
        pid_file.end()
    address.remove()


def _remove_stale_files() -> None:
    for address in all_addresses():
        with contextlib.closing(_PidFile(address)) as pid_file:
            if not pid_file.is_running:
                address.remove()


def _connect(address: Address, opened: contextlib.ExitStack) -> list[socket.socket]:
    """Return two connections, so that a query never queues behind notes."""
    sockets = [opened.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(2)]
    for end in sockets:
        end.setblocking(False)  # A full queue of connections must be an error, and not a hang.
        end.connect(address.socket)
        end.setblocking(True)
    return sockets


def _spawn(model: Model, address: Address, listener: int, pid_lock: int) -> "subprocess.Popen[bytes]":
    """Start a process that shares no session, stream or working folder with this one."""
    arguments = [str(listener), address.pid_file, str(pid_lock), json.dumps(dataclasses.asdict(model))]
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", server.__name__, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,  # A library's message could quote a note. Errors go to the socket.
        pass_fds=(listener, pid_lock),
        cwd="/",
        env=os.environ | _ENVIRONMENT,
        start_new_session=True,
    )
    # Reap it whenever it exits, which may be long after this daemon has left it.
    threading.Thread(target=child.wait, name="model reaper", daemon=True).start()
    return child


def _pid_namespace() -> str:
    """Name the space in which pids have a meaning. A container that shares the state folder has its own."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""
