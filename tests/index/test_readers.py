import os
import signal

import pytest

import memoryd.system.child
from memoryd.index import readers
from memoryd.index.extract import Order, read_entry


@pytest.fixture
def orders(folder, monkeypatch):
    """More than a socket holds, so that the children are still at work after the first."""
    monkeypatch.setattr(memoryd.system.child, "_BUFFER_BYTES", 4096)
    monkeypatch.setattr(readers, "_WORTH_BYTES", 1000)
    folder.write({f"{n:03}.md": f"# Note {n}\n\n" + f"倒计时 lock{n} [x](a.md)\n\n" * 50 for n in range(200)})
    scan = folder.workspace.scope.scan()
    return [Order(f"{folder.root}/{p}", p, n, scan.files[p], None) for n, p in enumerate(sorted(scan.files))]


@pytest.fixture
def children(monkeypatch):
    started, start = [], readers.Child

    def recorded(*arguments, **options):
        child = start(*arguments, **options)
        started.append(child.process)
        return child

    monkeypatch.setattr(readers, "Child", recorded)
    return started


def comparable(entry):
    fields = sorted((field, sorted(text.split())) for field, text in entry.fields)
    return entry.record.path, entry.record.digest, entry.record.links, entry.rows, fields


def test_children_read_what_the_daemon_would(orders):
    expected = [comparable(read_entry(order)) for order in orders]
    assert [comparable(entry) for entry in readers.read_ahead(orders)] == expected


def test_what_a_child_cannot_read_is_left_to_the_caller(orders, folder):
    os.unlink(orders[3].file)
    folder.write({orders[4].path: b"\0\1\2\3\4" * 99})
    assert [n for n, entry in enumerate(readers.read_ahead(orders)) if not entry] == [3, 4]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_stalled_child_costs_only_time(orders, children, blow, monkeypatch, caplog):
    monkeypatch.setattr(readers, "_STALL_SECONDS", 4)
    entries = readers.read_ahead(orders)
    first = next(entries)
    children[0].send_signal(blow)
    delivered = [first, *entries]
    assert None in delivered
    assert 1 <= caplog.text.count("a reader failed") <= len(children)
    assert all(not e or e.record.path == order.path for e, order in zip(delivered, orders, strict=True))


def test_children_end_with_an_abandoned_refresh(orders, children):
    entries = readers.read_ahead(orders)
    next(entries)
    entries.close()
    assert {child.returncode for child in children} == {-signal.SIGKILL}


def test_a_child_of_another_version_reads_nothing(orders, monkeypatch):
    monkeypatch.setattr(readers, "_CODE", ("0.0.1", "0"))
    assert list(readers.read_ahead(orders)) == [None] * len(orders)


def test_a_python_that_prints_at_start_up_does_no_harm(orders, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Coverage is on', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert all(readers.read_ahead(orders))
