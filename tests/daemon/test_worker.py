import threading

import pytest

from memoryd.api.errors import StoppingError
from memoryd.daemon.worker import Worker


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


def test_signals_during_a_refresh_merge_into_one_more(worker):
    started, release, runs = threading.Event(), threading.Event(), []

    def refresh():
        started.set()
        release.wait(30)
        runs.append(1)

    first = worker.submit("save", refresh, merge=True)
    started.wait(30)
    later = [worker.submit("save", refresh, merge=True) for _ in range(5)]
    release.set()
    for future in (first, *later):
        future.result(30)
    assert len(runs) == 2


def test_a_long_job_lets_others_in_and_a_stop_ends_it(worker):
    def endless():
        while True:
            yield None

    long = worker.submit("long", endless)
    assert worker.submit("short", lambda: 7).result(30) == 7
    worker.stop()
    for future in (long, worker.submit("late", lambda: None)):
        assert isinstance(future.exception(30), StoppingError)


def test_the_worker_outlives_a_panic(worker):
    def panic():
        raise BaseException("panic")

    assert str(worker.submit("bad", panic).exception(30)) == "panic"
    assert worker.submit("good", lambda: 7).result(30) == 7
