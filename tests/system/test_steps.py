"""These tests drive the generators by hand, as the worker would."""

import pytest

from memoryd.system.steps import StepLock, finish


def two_steps(result=None):
    yield None
    return result


def test_a_step_lock_is_held_from_the_first_step_to_the_last():
    lock = StepLock()
    job = lock.holding(two_steps("kiwi"))
    assert not lock.is_held
    next(job)
    assert lock.is_held
    assert finish(job) == "kiwi"
    assert not lock.is_held


def test_waiting_for_a_free_step_lock_takes_no_step():
    assert list(StepLock().wait()) == []


def test_only_one_of_the_waiting_jobs_gets_a_released_step_lock():
    lock = StepLock()
    first, second, third = (lock.holding(two_steps()) for _ in range(3))
    next(first)
    first_released = next(second)
    assert next(third) is first_released
    assert not first_released.done()

    finish(first)
    assert first_released.done()
    assert next(second) is None  # It has the lock, and has run its first step.
    second_released = next(third)
    assert not second_released.done()

    finish(second)
    assert second_released.done()
    finish(third)
    assert not lock.is_held


def test_a_job_that_fails_releases_the_step_lock():
    def failing():
        yield None
        raise OSError("the disk is full")

    lock = StepLock()
    job = lock.holding(failing())
    next(job)
    released = next(lock.wait())
    with pytest.raises(OSError, match="the disk is full"):
        next(job)
    assert released.done()
    assert not lock.is_held


def test_closing_a_job_releases_the_step_lock_only_if_it_holds_it():
    lock = StepLock()
    holder = lock.holding(two_steps())
    waiter = lock.holding(two_steps())
    next(holder)
    next(waiter)
    waiter.close()
    assert lock.is_held
    holder.close()
    assert not lock.is_held
