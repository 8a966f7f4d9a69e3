"""These tests send raw bytes to a real daemon's socket."""

import json
import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.daemon.transport import server

from support import eventually, replaced


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode() + b"\n"


def batch(requests):
    return b"[" + b",".join(line.strip() for line in requests) + b"]\n"


def test_bad_requests_get_an_error_and_the_connection_stays_open(space):
    space.serve()
    cases = [
        (b"junk\n", -32700, "not JSON"),
        (b"\xff\xfe\xfa\n", -32700, "not JSON"),
        (b"[" * 100_000 + b"\n", -32700, "not JSON"),
        (b"[]\n", -32600, "jsonrpc"),
        (b'{"id":1,"method":"status"}\n', -32600, "jsonrpc"),
        (request("search", query="x" * 2_000_000), -32600, "1 MB"),
        (request("serch"), -32601, "Did you mean search?"),
        (request("search"), -32602, "query is required"),
        (request("search", query=" "), -32602, "some words"),
        (request("search", query="x" * 4001), -32602, "4,000 characters"),
        (request("search", query="x", maxResults=0), -32602, "from 1 to 100"),
        (request("search", query="x", max_results=3), -32602, "Did you mean maxResults?"),
        (request("search", query="x", role="boss"), -32602, "decision"),
        (request("search", query="x", mode="semantic"), -32000, "emantic"),
        (request("get", path=["a"]), -32602, "must be a string"),
    ]
    with space.connect() as connection, connection.makefile("rb") as replies:
        for line, code, words in cases:
            connection.sendall(line)
            error = json.loads(replies.readline())["error"]
            assert error["code"] == code, error
            assert words in error["message"], error
        connection.sendall(request("status"))
        assert json.loads(replies.readline())["id"] == 7


def test_notifications_get_no_reply_and_batches_get_one(space):
    space.serve()
    notification = {"jsonrpc": "2.0", "method": "conversation-start"}
    with space.connect() as connection:
        connection.sendall(json.dumps(notification).encode() + b"\n" + batch([request("status"), b"1"]))
        status, refusal = json.loads(connection.makefile("rb").readline())
    assert status["result"]["gate"] == "conversation"
    assert refusal["error"]["code"] == -32600


@pytest.mark.parametrize("line", [b"git-pull\n", b"save\r\n"])
def test_a_signal_can_be_sent_as_a_bare_word(space, line):
    space.serve()
    space.write({"a.md": "kiwi"})
    with space.connect() as connection:
        connection.sendall(line)
        assert json.loads(connection.makefile("rb").read())["result"]["added"] == 1


def test_many_clients_are_served_beside_ones_that_stall(space):
    space.write({"a.md": "kiwi"}).serve()
    with space.connect() as unfinished, space.connect() as never_reading, ThreadPoolExecutor(32) as pool:
        unfinished.sendall(b'{"jsonrpc"')
        never_reading.sendall(request("status") * 1000)
        assert list(pool.map(space.paths, ["kiwi"] * 200)) == [["a.md"]] * 200


def test_only_the_owner_may_open_the_socket(space):
    space.serve()
    assert stat.S_IMODE(os.stat(os.path.dirname(space.state.socket)).st_mode) == 0o700
    assert stat.S_IMODE(os.stat(space.state.socket).st_mode) == 0o600


def test_a_peer_with_another_uid_is_disconnected(space):
    space.serve(replaced(server, peer_uid="lambda connection: real(connection) + 1"), ready=False)
    eventually(lambda: os.path.exists(space.state.log) and space.log("listening"))
    with space.connect() as connection:
        assert connection.recv(1) == b""


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="reads the daemon's peak memory in /proc")
def test_the_replies_to_a_batch_are_not_all_in_memory_at_once(space):
    daemon = space.serve()
    text = "x" * 2_000_000
    space.write({"big.md": text})

    def peak_bytes_after_batch(size):
        with space.connect() as connection, connection.makefile("rb") as lines:
            connection.sendall(batch([request("get", path="big.md", lines=1)] * size))
            replies = json.loads(lines.readline())
        assert len(replies) == size
        assert all(reply["result"]["text"] == text for reply in replies)
        with open(f"/proc/{daemon.pid}/status") as status:
            kilobytes = re.search(r"VmHWM:\s*(\d+)", status.read())[1]
        return 1024 * int(kilobytes)

    before = peak_bytes_after_batch(2)
    assert peak_bytes_after_batch(50) - before < 25 * len(text)


def test_a_batch_of_notifications_gets_no_reply(space):
    space.serve()
    with space.connect() as connection:
        connection.sendall(b'[{"jsonrpc": "2.0", "method": "conversation-start"}]\n' + request("status"))
        assert json.loads(connection.makefile("rb").readline())["result"]["gate"] == "conversation"
