"""Clients that misbehave do not affect the other clients."""

import contextlib
import os
import random
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.api.protocol import encode

from stress.corpus import Corpus, ask
from support import eventually

SEARCH = encode({"jsonrpc": "2.0", "id": 1, "method": "search", "params": {"query": "deploy"}})
# This prelude gives the daemon macOS's default limit of 256 open files.
MACOS_LIMIT = "import resource as r; r.setrlimit(r.RLIMIT_NOFILE, (256, r.getrlimit(r.RLIMIT_NOFILE)[1]))"


def half_a_line(connection, rng):
    connection.sendall(SEARCH[: rng.randrange(len(SEARCH))])


def junk(connection, rng):
    connection.sendall(rng.randbytes(rng.randrange(4000)))


def too_much(connection, rng):
    connection.sendall(b"[" * rng.randrange(1_100_000, 3_000_000) + rng.choice([b"", b"\n"]))


def never_reads(connection, _):
    connection.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        connection.sendall(b"?\n" * 5000)  # the replies are far more than a socket holds


def vanishes(connection, rng):
    connection.sendall(rng.choice([SEARCH, SEARCH * 5, b"save\n", b""]))
    connection.close()


@pytest.fixture(autouse=True)
def descriptors():
    """Raise this process's limit on open files, so that it can hold all the connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))


@pytest.mark.parametrize(
    ("behave", "short", "full"),
    [
        (half_a_line, 600, 2000),
        (junk, 50, 2000),
        (too_much, 10, 200),
        (never_reads, 10, 600),
        (vanishes, 50, 2000),
    ],
)
def test_a_good_client_is_served_while_others_misbehave(space, rng, size, report_counts, behave, short, full):
    corpus = Corpus(space, random.Random(rng.random()), 30)
    daemon = space.serve(MACOS_LIMIT)
    finished = threading.Event()

    def save_and_search():
        rounds = 0
        while True:
            last = finished.is_set()
            path = corpus.edit(min(corpus.phrases))
            ask(space, "save")
            assert ask(space, "search", query=f'"{corpus.phrases[path]}"')["results"][0]["path"] == path
            rounds += 1
            if last:
                return rounds

    with contextlib.ExitStack() as held, ThreadPoolExecutor(1) as pool:
        served = pool.submit(save_and_search)
        try:
            for _ in range(size(short, full)):
                behave(held.enter_context(connect_when_possible(space)), rng)
        finally:
            finished.set()
        # All the stalled clients are still connected, and the last round began after they connected.
        report_counts(clients=size(short, full), saves=served.result(timeout=size(30, 300)))
    assert daemon.poll() is None
    assert [line for line in space.log() if line["level"] == "error"] == []
    if os.path.isdir("/proc/self"):
        eventually(lambda: len(os.listdir(f"/proc/{daemon.pid}/fd")) < 30, 120)


def connect_when_possible(space):
    """Connect to the daemon, and keep trying while its backlog is full."""

    def connect():
        with contextlib.suppress(BlockingIOError, ConnectionRefusedError):
            return space.connect()

    return eventually(connect, 120)


def test_very_many_clients_at_once_all_get_their_answer(space, size, report_counts):
    space.write({"a.md": "deploy"}).serve(MACOS_LIMIT)
    count = size(600, 2000)

    def search(_):
        barrier.wait()
        return space.paths("deploy")

    barrier = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        assert list(pool.map(search, range(count))) == [["a.md"]] * count
    report_counts(clients=count)
