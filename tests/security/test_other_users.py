"""Only the owner of the socket can use it."""

import os
import stat
import subprocess
import sys

import pytest

from memoryd.api.errors import MemorydError
from memoryd.client.connection import Connection
from memoryd.system.paths import State

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")

NOBODY = 65534
# This script connects as another user. It enters the socket's folder before it changes user, because
# pytest's private folders above that one would otherwise stop it, whatever memoryd does.
CONNECT_SCRIPT = """
import os, socket, sys
folder, uid = sys.argv[1], int(sys.argv[3])
os.chdir(folder)
os.setgroups([]); os.setgid(uid); os.setuid(uid)
with socket.socket(socket.AF_UNIX) as connection:
    connection.settimeout(30)
    try:
        connection.connect(sys.argv[2])
        connection.sendall(b"save\\n")
        print("answered" if connection.recv(100) else "dropped")
    except PermissionError:
        print("denied")
    except ConnectionError:
        print("dropped")
"""


def connect_as(space, uid):
    """Send a signal as that user, and return what happened: answered, dropped or denied."""
    command = [sys.executable, "-c", CONNECT_SCRIPT, *os.path.split(space.state.socket), str(uid)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.parametrize("long_path", [False, True])
def test_another_user_cannot_connect_whatever_the_umask(space, home, monkeypatch, long_path):
    if long_path:
        monkeypatch.setenv("MEMORYD_HOME", str(home / ("long" * 30)))
        space.state = State(str(space.root))
        assert space.state.socket.startswith("/tmp/memoryd-0/")
    space.serve(umask=0)
    assert connect_as(space, 0) == "answered"
    assert connect_as(space, NOBODY) == "denied"
    for folder in (space.state.folder, os.path.dirname(space.state.socket)):
        assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700


def test_the_daemon_refuses_another_user_even_if_the_file_modes_allow_them(space):
    space.serve()
    if os.path.dirname(space.state.socket) != space.state.folder:
        pytest.skip("the socket's folder is shared with other daemons")
    os.chmod(space.state.folder, 0o755)
    os.chmod(space.state.socket, 0o666)
    assert connect_as(space, 0) == "answered"
    assert connect_as(space, NOBODY) == "dropped"
    assert space.log("refused another user's connection")


@pytest.mark.parametrize("kind", ["another user's", "a symlink"])
def test_client_and_daemon_refuse_a_socket_folder_that_is_not_the_users_own(space, tmp_path, kind):
    planted = tmp_path / "planted"
    state = State(str(space.root))
    if kind == "a symlink":
        planted.symlink_to(tmp_path)
    else:
        planted.mkdir()
        os.chown(planted, NOBODY, NOBODY)
    state.socket = str(planted / "socket")
    for use in (state.create, lambda: Connection.open(state)):
        with pytest.raises(MemorydError, match="not a folder of this user's"):
            use()
