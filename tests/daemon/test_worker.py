"""The worker runs jobs one step at a time, on one thread."""

import threading
from concurrent.futures import Future

import pytest

from memoryd.api.errors import StoppingError
from memoryd.daemon.worker import Worker
from memoryd.system.steps import StepLock, in_thread

TIMEOUT = 30


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


def wait_for_queued_steps(worker):
    """Return once each job that is in the queue now has had a turn."""
    worker.submit("marker", lambda: None).result(TIMEOUT)


def test_signals_during_a_refresh_merge_into_one_more_refresh(worker):
    started = threading.Event()
    release = threading.Event()
    runs = []

    def refresh():
        started.set()
        release.wait(TIMEOUT)
        runs.append(1)

    first = worker.submit("save", refresh, merge=True)
    started.wait(TIMEOUT)
    later = [worker.submit("save", refresh, merge=True) for _ in range(5)]
    release.set()
    for future in (first, *later):
        future.result(TIMEOUT)
    assert len(runs) == 2


def test_other_jobs_run_between_the_steps_of_a_long_job_and_a_stop_ends_it(worker):
    def endless():
        while True:
            yield None

    long = worker.submit("long", endless)
    assert worker.submit("short", lambda: 7).result(TIMEOUT) == 7
    worker.stop()
    late = worker.submit("late", lambda: None)
    assert isinstance(long.exception(TIMEOUT), StoppingError)
    assert isinstance(late.exception(TIMEOUT), StoppingError)


def test_the_worker_survives_a_panic_in_a_job(worker):
    def panic():
        raise BaseException("panic")

    assert str(worker.submit("bad", panic).exception(TIMEOUT)) == "panic"
    assert worker.submit("good", lambda: 7).result(TIMEOUT) == 7


def test_a_job_that_yields_a_future_is_parked_while_others_run_and_then_resumes(worker):
    awaited = Future()
    events = []

    def waiting():
        events.append("parked")
        yield awaited
        events.append(f"resumed on {threading.current_thread().name}")
        return awaited.result(0)

    job = worker.submit("waiting", waiting)
    worker.submit("other", lambda: events.append("other")).result(TIMEOUT)
    wait_for_queued_steps(worker)  # A job that was only queued again would have its turn here.
    assert events == ["parked", "other"]
    assert not job.done()

    awaited.set_result("kiwi")
    assert job.result(TIMEOUT) == "kiwi"
    assert events == ["parked", "other", "resumed on worker"]


def test_a_job_that_yields_a_finished_future_continues(worker):
    awaited = Future()
    awaited.set_result("kiwi")

    def waiting():
        yield awaited
        return awaited.result()

    assert worker.submit("waiting", waiting).result(TIMEOUT) == "kiwi"


def test_an_error_on_a_jobs_own_thread_fails_the_job(worker):
    def fail():
        raise OSError("the hook failed")

    job = worker.submit("commit", lambda: in_thread(fail))
    assert str(job.exception(TIMEOUT)) == "the hook failed"


def test_a_stop_fails_a_parked_job_and_runs_its_clean_up(worker):
    awaited = Future()
    events = []

    def waiting():
        try:
            yield awaited
            events.append("resumed")
        finally:
            events.append("cleaned up")

    job = worker.submit("waiting", waiting)
    wait_for_queued_steps(worker)
    worker.stop()
    awaited.set_result(None)
    assert isinstance(job.exception(TIMEOUT), StoppingError)
    assert events == ["cleaned up"]


def test_jobs_that_share_a_step_lock_run_in_turn_while_other_jobs_continue(worker):
    lock = StepLock()
    slow_hook = Future()
    events = []

    def change(name):
        events.append(f"{name} starts")
        yield slow_hook
        events.append(f"{name} ends")

    first = worker.submit("a", lambda: lock.holding(change("a")))
    second = worker.submit("b", lambda: lock.holding(change("b")))
    worker.submit("other", lambda: events.append("other")).result(TIMEOUT)
    slow_hook.set_result(None)
    first.result(TIMEOUT)
    second.result(TIMEOUT)
    assert events == ["a starts", "other", "a ends", "b starts", "b ends"]
