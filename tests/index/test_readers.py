"""Child processes read notes for the daemon, and the daemon does not depend on them."""

import os
import signal

import pytest

import memoryd.system.child
from memoryd.index import readers
from memoryd.index.extract import ReadTask, extract_note


@pytest.fixture
def tasks(folder, monkeypatch):
    """Return more notes than a socket holds, so that the children are still busy after the first one."""
    monkeypatch.setattr(memoryd.system.child, "_BUFFER_BYTES", 4096)
    monkeypatch.setattr(readers, "_MIN_TOTAL_BYTES", 1000)
    monkeypatch.setattr(readers, "_BATCH_BYTES", 30_000)
    folder.write({f"{n:03}.md": f"# Note {n}\n\n" + f"倒计时 lock{n} [x](a.md)\n\n" * 50 for n in range(200)})
    scan = folder.workspace.scope.scan()
    return [
        ReadTask(f"{folder.root}/{path}", path, number, scan.files[path], policy=None)
        for number, path in enumerate(sorted(scan.files))
    ]


@pytest.fixture
def children(monkeypatch):
    """Return a list that collects the processes that are started."""
    started = []
    start = readers.Child

    def recorded(*arguments, **options):
        child = start(*arguments, **options)
        started.append(child.process)
        return child

    monkeypatch.setattr(readers, "Child", recorded)
    return started


def comparable(entry):
    fields = sorted((field, sorted(text.split())) for field, text in entry.fields)
    return entry.record.path, entry.record.digest, entry.record.links, entry.rows, fields


def test_children_read_what_the_daemon_would(tasks):
    expected = [comparable(extract_note(task)) for task in tasks]
    assert [comparable(entry) for entry in readers.read_ahead(tasks)] == expected


def test_what_a_child_cannot_read_is_left_to_the_caller(tasks, folder):
    os.unlink(tasks[3].file)
    folder.write({tasks[4].path: b"\0\1\2\3\4" * 99})
    assert [n for n, entry in enumerate(readers.read_ahead(tasks)) if not entry] == [3, 4]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_stalled_child_costs_only_time(tasks, children, signal_number, monkeypatch, caplog):
    monkeypatch.setattr(readers, "_STALL_SECONDS", 4)
    entries = readers.read_ahead(tasks)
    first = next(entries)
    children[0].send_signal(signal_number)
    delivered = [first, *entries]
    assert None in delivered
    assert 1 <= caplog.text.count("a reader failed") <= len(children)
    for entry, task in zip(delivered, tasks, strict=True):
        assert entry is None or entry.record.path == task.path


def test_children_end_with_an_abandoned_refresh(tasks, children):
    entries = readers.read_ahead(tasks)
    next(entries)
    entries.close()
    assert {child.returncode for child in children} == {-signal.SIGKILL}


def test_a_child_of_another_version_reads_nothing(tasks, monkeypatch):
    monkeypatch.setattr(readers, "_CODE_VERSION", ("0.0.1", "0"))
    assert list(readers.read_ahead(tasks)) == [None] * len(tasks)


def test_a_python_that_prints_at_start_up_does_no_harm(tasks, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Coverage is on', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert all(readers.read_ahead(tasks))
