"""Fixtures for `make stress`. STRESS is `short` or `full`, and STRESS_SEED repeats a run's choices."""

import os
import random

import pytest

from support import Space

SIZE = os.environ.get("STRESS") or "short"
SEED = int(os.environ.get("STRESS_SEED") or random.randrange(10**6))


def pytest_configure():
    if SIZE not in ("short", "full"):
        raise pytest.UsageError(f"STRESS is {SIZE!r}. Set it to short or full.")
    os.environ["STRESS_SEED"] = str(SEED)  # for xdist's workers


def pytest_report_header():
    return f"make stress STRESS={SIZE} STRESS_SEED={SEED}"


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section(pytest_report_header())
    for report in terminalreporter.getreports("passed"):
        if report.user_properties:
            counts = ", ".join(f"{name}: {value}" for name, value in report.user_properties)
            terminalreporter.line(f"{report.head_line}: {counts}")


@pytest.fixture(autouse=True)
def new_interpreters(monkeypatch):
    """Start each daemon as a user does, because a fork would hide the time and memory of its start."""
    monkeypatch.setattr(Space, "forks", False)


@pytest.fixture(scope="session")
def size():
    """Return a function `size(short, full)`, which picks the value for the size of this run."""
    return lambda short, full: full if SIZE == "full" else short


@pytest.fixture(scope="session")
def seed():
    return SEED


@pytest.fixture
def rng(request):
    """Return a random generator that makes the same choices whether the test runs alone or with others."""
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture
def report_counts(request):
    """Return a function that adds counts to the run's summary, as in `report_counts(kills=500)`."""
    return lambda **counts: request.node.user_properties.extend(counts.items())
