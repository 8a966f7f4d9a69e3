"""Test what the client does on other systems, as far as Linux can imitate them."""

import fcntl
import socket
import subprocess
import sys

import pytest

from memoryd.client import connection
from memoryd.client.connection import Connection
from memoryd.daemon.process import lock
from memoryd.system.locks import is_locked, locked


@pytest.fixture
def refusing(folder):
    """Yield a socket that refuses connections, as one with a full backlog does on macOS."""
    folder.state.create()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(folder.state.socket)
        yield listener


def test_a_refused_connection_means_no_daemon_only_if_the_lock_is_free(folder, refusing):
    with locked(folder.state.lock), pytest.raises(TimeoutError):
        Connection.open(folder.state, timeout=0.05)
    assert Connection.open(folder.state) is None


def test_a_client_waits_for_room_in_the_backlog(folder, refusing, monkeypatch):
    monkeypatch.setattr(connection.time, "sleep", lambda _: refusing.listen())
    with locked(folder.state.lock), Connection.open(folder.state) as opened:
        assert opened is not None


def test_a_client_that_looks_at_the_lock_does_not_stop_a_daemon_from_starting(folder, refusing, monkeypatch):
    with open(folder.state.lock, "w") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)

        def look_and_let_the_client_finish(file):
            found = is_locked(file)
            fcntl.flock(looking, fcntl.LOCK_UN)
            return found

        monkeypatch.setattr(lock, "is_locked", look_and_let_the_client_finish)
        assert lock.DaemonLock(folder.state, timeout=0).is_held


@pytest.mark.parametrize("entry", ["from memoryd.cli.main import main", "from memoryd import Client"])
def test_windows_is_told_to_use_wsl2_before_an_import_can_fail(entry):
    program = f"import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; {entry}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("memoryd: Windows is not supported.")
    assert "WSL2" in done.stderr
