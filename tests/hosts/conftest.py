"""Fixtures for the tests in real hosts. `make test-hosts` runs these tests, and `make test` does not."""

import signal

import pytest

pytest.register_assert_rewrite("hosts.agent", "hosts.conditions", "hosts.importing", "hosts.machine")

from hosts.machine import Machine  # noqa: E402
from hosts.network import Network, NoNamespaceError  # noqa: E402

_TEST_SECONDS = 900
_CLEAN_UP_SECONDS = 120


@pytest.fixture(autouse=True)
def deadline():
    """Fail a test that hangs, wherever it waits. The alarm repeats, because its clean-up may hang too."""
    handler = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"Still running after {_TEST_SECONDS} s."))
    signal.setitimer(signal.ITIMER_REAL, _TEST_SECONDS, _CLEAN_UP_SECONDS)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, handler)


@pytest.fixture
def network():
    try:
        network = Network()
    except NoNamespaceError as error:
        pytest.fail(f"A host runs only in a network namespace of its own, and {error}.", pytrace=False)
    yield network
    network.close()


@pytest.fixture
def machine(tmp_path, home, network, monkeypatch):
    """Yield a `Machine`, and stop its daemons afterwards."""
    # Hosts pass few variables on to their hooks and servers, so memoryd's folders stay in their usual places.
    monkeypatch.delenv("MEMORYD_HOME")
    machine = Machine(tmp_path, home, network)
    yield machine
    machine.close()
