"""The socket is its owner's alone."""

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
# It enters the folder first, so that pytest's own private folders are not what stops it.
VISITOR = """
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


def visit(space, uid):
    command = [sys.executable, "-c", VISITOR, *os.path.split(space.state.socket), str(uid)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.parametrize("long_path", [False, True])
def test_another_user_cannot_connect_whatever_the_umask(space, home, monkeypatch, long_path):
    if long_path:
        monkeypatch.setenv("MEMORYD_HOME", str(home / ("long" * 30)))
        space.state = State(str(space.root))
        assert space.state.socket.startswith("/tmp/memoryd-0/")
    space.serve(umask=0)
    assert (visit(space, 0), visit(space, NOBODY)) == ("answered", "denied")
    for folder in (space.state.folder, os.path.dirname(space.state.socket)):
        assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700


def test_with_the_modes_loosened_the_daemon_still_turns_another_user_away(space):
    space.serve()
    if os.path.dirname(space.state.socket) != space.state.folder:
        pytest.skip("the socket's folder is shared with other daemons")
    os.chmod(space.state.folder, 0o755)
    os.chmod(space.state.socket, 0o666)
    assert (visit(space, 0), visit(space, NOBODY)) == ("answered", "dropped")
    assert space.log("refused another user's connection")


@pytest.mark.parametrize("kind", ["another user's", "a symlink"])
def test_a_planted_folder_for_the_socket_is_used_by_neither_end(space, tmp_path, kind):
    planted, state = tmp_path / "planted", State(str(space.root))
    if kind == "a symlink":
        planted.symlink_to(tmp_path)
    else:
        planted.mkdir()
        os.chown(planted, NOBODY, NOBODY)
    state.socket = str(planted / "socket")
    for use in (state.create, lambda: Connection.open(state)):
        with pytest.raises(MemorydError, match="not a folder of this user's"):
            use()
