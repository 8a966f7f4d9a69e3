"""Each child here runs a method of Connection, which it can import: `recv` waits, and `send` answers."""

from multiprocessing.connection import Connection

import pytest

from memoryd.system.child import Child

from support import freeze


def test_a_child_ends_quietly_when_its_parent_has_gone(capfd):
    reading = Child(Connection.recv)
    writing = Child(Connection.send, bytes(20_000_000))
    for child in (reading, writing):
        child.connection.close()
        assert child.process.wait(30) == 0
    assert capfd.readouterr().err == ""


class LargeInTheChild:
    """Is small when pickled, so that sending it does not need the child to start within the timeout."""

    def __reduce__(self):
        return bytes, (20_000_000,)


def test_a_child_that_stalls_in_the_middle_of_a_message_times_out():
    child = Child(Connection.send, LargeInTheChild(), timeout=1)
    try:
        assert child.connection.poll(30)
        freeze(child.process.pid)
        with pytest.raises(BlockingIOError):
            child.connection.recv()
    finally:
        child.end()


def test_a_child_imports_nothing_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "socket.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    child = Child(Connection.send, "kiwi")
    assert child.connection.recv() == "kiwi"
    assert child.process.wait(30) == 0
