"""One daemon's calls to another never hang, whatever happens to the other."""

import os
import shutil
import signal

import pytest

from memoryd.api.errors import UsageError
from memoryd.daemon.linked.peer import NoAnswerError, Peer

from support import eventually, freeze, kill


def test_a_peer_starts_its_daemon_and_outlasts_a_stop_and_a_kill(space):
    peer = Peer(str(space.write({"MEMORY.md": "# Memory\n"}).root))
    pid = peer.send("status", {}, 60)()["pid"]
    with pytest.raises(UsageError, match="query is required"):
        peer.send("search", {}, 60)()
    assert peer.write("remember", {"text": "The walrus is fed at noon"})["changedPaths"]

    freeze(pid)
    try:
        with pytest.raises(NoAnswerError, match="does not answer"):
            peer.send("status", {}, 0.1)()
        overdue = peer._overdue
        with pytest.raises(NoAnswerError, match="does not answer"):
            peer.write("remember", {"text": "The narwhal is never written"})
        assert peer._overdue is overdue  # The write was refused at once: it missed no deadline of its own.
    finally:
        os.kill(pid, signal.SIGCONT)
    eventually(lambda: not peer._why_unreachable())
    assert peer.send("search", {"query": "narwhal"}, 60)()["results"] == []

    kill(pid)
    assert peer.send("status", {}, 60)()["pid"] != pid


def test_a_missing_folder_starts_no_daemon(space):
    shutil.rmtree(space.root)
    peer = Peer(str(space.root))
    with pytest.raises(NoAnswerError, match="is missing"):
        peer.send("status", {})()
    assert not peer.is_running
