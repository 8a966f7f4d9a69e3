"""These tests give the gate made-up times, in seconds."""

import pytest

from memoryd.config.schema import WatchSettings
from memoryd.daemon.gate import Gate


@pytest.fixture
def gate():
    return Gate(WatchSettings(debounce_ms=500, settle_seconds=5))


def test_a_closed_gate_lets_no_event_through(gate):
    gate.file_event(0)
    assert gate.state(1) == "closed"
    assert gate.seconds_to_refresh(1) is None


def test_a_save_opens_the_gate_until_the_files_are_quiet(gate):
    gate.saved(0)
    assert [gate.state(now) for now in (0, 4.9, 5)] == ["open", "open", "closed"]
    assert gate.seconds_to_refresh(1) is None


def test_events_are_debounced_and_keep_the_gate_open(gate):
    gate.saved(0)
    gate.file_event(4)
    gate.file_event(4.25)
    assert [gate.seconds_to_refresh(now) for now in (4.5, 4.75)] == [0.25, 0]
    gate.mark_indexed()
    assert gate.seconds_to_refresh(5) is None
    assert [gate.state(now) for now in (9, 9.25)] == ["open", "closed"]


def test_the_gate_closes_after_a_minute_even_if_events_keep_coming(gate):
    gate.saved(0)
    states = []
    for now in range(70):
        gate.file_event(now)
        states.append(gate.state(now))
    assert states == ["open"] * 60 + ["closed"] * 10
    assert gate.seconds_to_refresh(70) is None


def test_an_event_is_indexed_even_if_the_debounce_is_longer_than_the_settle_time():
    gate = Gate(WatchSettings(debounce_ms=9000, settle_seconds=1))
    gate.saved(0)
    gate.file_event(0.5)
    assert gate.seconds_to_refresh(9.5) == 0


def test_a_conversation_closes_the_gate_and_a_save_does_not_open_it(gate):
    gate.saved(0)
    gate.file_event(0)
    gate.start_conversation("a", 0.1)
    gate.saved(1)
    gate.file_event(1)
    assert gate.state(2) == "conversation"
    assert gate.seconds_to_refresh(2) is None
    gate.end_conversation("a")
    assert gate.state(2) == "closed"
    assert gate.seconds_to_refresh(2) is None


def test_the_gate_stays_closed_until_the_last_conversation_ends_or_times_out(gate):
    gate.start_conversation("a", 0)
    gate.start_conversation("b", 0)
    gate.end_conversation("a")
    gate.end_conversation("unknown")
    gate.start_conversation("b", 1000)
    assert [gate.state(now) for now in (2799, 2800)] == ["conversation", "closed"]


def test_setting_the_clock_back_does_not_prolong_an_open_gate_or_a_conversation(gate):
    gate.saved(10_000)
    assert gate.state(5000) == "closed"
    gate.start_conversation("a", 10_000)
    assert gate.state(5000) == "closed"
