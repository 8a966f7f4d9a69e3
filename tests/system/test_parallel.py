"""Each task here is a Python expression."""

import importlib
import os

import pytest

from memoryd.system import parallel
from memoryd.system.parallel import map_in_children

PID = "__import__('os').getpid()"


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 3)


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Return a function that evaluates a batch, from a module that a child can import."""
    (tmp_path / "evaluating.py").write_text("def evaluate(tasks): return list(map(eval, tasks))")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("evaluating").evaluate


def test_children_share_the_tasks_and_the_results_keep_their_order(evaluate):
    results = list(map_in_children(evaluate, [f"{number}, {PID}" for number in range(100)], in_parallel=True))
    assert [number for number, _ in results] == list(range(100))
    assert len({pid for _, pid in results} - {os.getpid()}) == 2


def test_the_parent_works_while_a_child_is_busy(evaluate, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    tasks = [f"{number}, {PID}" for number in range(500)]
    # The first task can't end until the last one has run, and the last batch is handed out late.
    tasks[0] = f"open('{tmp_path}/pipe').close() or 0, {PID}"
    tasks[-1] = f"open('{tmp_path}/pipe', 'w').close() or 499, {PID}"
    results = list(map_in_children(evaluate, tasks, in_parallel=True))
    assert [number for number, _ in results] == list(range(500))
    assert results[-1][1] == os.getpid() != results[0][1]


def test_the_parent_does_the_work_of_a_child_that_dies(evaluate):
    tasks = [str(number) for number in range(500)]
    tasks[20] = f"20 if {PID} == {os.getpid()} else __import__('os')._exit(1)"
    assert list(map_in_children(evaluate, tasks, in_parallel=True)) == list(range(500))


def test_an_error_in_a_task_is_raised_in_the_parent(evaluate):
    with pytest.raises(ZeroDivisionError):
        list(map_in_children(evaluate, ["1"] * 40 + ["1 / 0"], in_parallel=True))
