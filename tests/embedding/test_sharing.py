"""One model process serves all of a user's daemons. A `ModelRunner` stands for a daemon where that is enough."""

import dataclasses
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.client.calls import is_running
from memoryd.config.schema import SemanticSettings
from memoryd.embedding.model import addresses, embedder, process
from memoryd.embedding.model.addresses import all_addresses, sockets_folder
from memoryd.embedding.model.files import find_model
from memoryd.embedding.runner import ModelRunner

from support import Space, eventually, freeze, kill

SMALL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture
def runners(use_model):
    """Yield a function that makes a runner, and stop them all afterwards."""
    use_model(SMALL)
    made = []

    def make(**settings):
        made.append(ModelRunner(lambda: SemanticSettings(model=SMALL, **settings), lambda: None))
        return made[-1]

    yield make
    for runner in made:
        runner.stop()


def started(runner):
    """Have the runner join or start a process, without waiting for the model to load."""
    runner.start(runner.model())
    assert runner.pid
    return runner


def answers(runner):
    return runner.embed_query(runner.model(), "a tax return", wait_for_model=True).shape == (384,)


def model_pid(space):
    return space.status()["semantic"]["pid"]


def test_two_daemons_share_a_process_through_a_forget_and_a_crash(space, use_model, tmp_path):
    use_model(SMALL)
    space.write({"a.md": "The cat needs food.", "door.md": "The door code is Zebraquux."})
    other = Space(tmp_path / "other").write({"b.md": "The piano is tuned every spring."})
    try:
        with ThreadPoolExecutor() as pool:
            daemon, _ = pool.map(Space.serve, (space, other))
            indexed = list(pool.map(lambda each: each.call("index"), (space, other)))
        assert [result["semantic"]["state"] for result in indexed] == ["ready", "ready"]
        saw_the_text = model_pid(space)
        assert saw_the_text == model_pid(other) is not None

        space.call("forget", target="Zebraquux", yes=True)
        eventually(lambda: not is_running(saw_the_text))
        assert space.paths("hungry kitten", mode="semantic") == ["a.md"]
        assert other.paths("musical instrument", mode="semantic") == ["b.md"]
        assert space.log("model failed") == other.log("model failed") == []
        pid = model_pid(space)

        daemon.kill()
        daemon.wait()
        assert other.paths("musical instrument", mode="semantic") == ["b.md"]
        assert model_pid(other) == pid
        other.run("stop")
        eventually(lambda: not is_running(pid))
        assert os.listdir(sockets_folder()) == []
    finally:
        other.close()


def test_the_process_ends_after_its_last_daemon_has_crashed(space, use_model):
    use_model(SMALL)
    daemon = space.write({"a.md": "The cat needs food."}).serve()
    pid = eventually(lambda: model_pid(space))
    daemon.kill()
    eventually(lambda: not is_running(pid))


def test_users_that_start_at_once_get_one_private_process(runners):
    with ThreadPoolExecutor(8) as pool:
        users = list(pool.map(started, [runners() for _ in range(8)]))
        (pid,) = {user.pid for user in users}
        (address,) = all_addresses()
        assert stat.S_IMODE(os.stat(address.socket).st_mode) == 0o600
        assert stat.S_IMODE(os.stat(sockets_folder()).st_mode) == 0o700
        assert os.getsid(pid) == pid
        list(pool.map(ModelRunner.stop, users))
    eventually(lambda: not is_running(pid))


def test_another_model_or_version_gets_another_process_and_forget_ends_them_all(runners, monkeypatch):
    model = find_model(SMALL)
    processes = [process.SharedProcess(model), process.SharedProcess(dataclasses.replace(model, id="other"))]
    monkeypatch.setattr(process, "__version__", "99")
    processes.append(process.SharedProcess(model))
    try:
        assert len({each.pid for each in processes}) == 3
        runners().clear_processes()
        assert not any(each.is_running for each in processes)
        assert os.listdir(sockets_folder()) == []
    finally:
        for each in processes:
            each.leave()


def test_a_query_does_not_wait_for_the_notes_of_another_user(runners):
    busy, asking = started(runners()), runners()
    assert answers(asking)
    with ThreadPoolExecutor() as pool:
        notes = pool.submit(busy.embed_notes, busy.model(), ["many words " * 200] * 1000)
        for _ in range(20):
            assert answers(asking)
        assert not notes.done()
        busy.stop()
        assert isinstance(notes.exception(30), MemorydError)
    assert answers(asking)


def test_an_idle_user_leaves_the_process_to_the_others(runners):
    idle, active = started(runners(idle_minutes=0)), started(runners())
    pid = active.pid
    assert answers(idle)
    idle.check_process()
    assert idle.pid is None
    assert answers(active)
    assert active.pid == pid


def test_a_process_that_ends_with_the_unit_of_its_parent_is_started_again(runners):
    parent, asking, waiting = started(runners()), runners(), runners()
    assert answers(waiting)
    pid = started(asking).pid
    parent.stop()
    kill(pid)  # as systemd does, which leaves a stale socket
    assert answers(asking)
    waiting.check_process()
    assert asking.pid == waiting.pid != pid
    assert asking.failure is waiting.failure is None


def test_a_stopped_process_is_woken_by_a_new_user_and_ended_by_the_last(runners):
    first = started(runners())
    pid = first.pid
    freeze(pid)
    second = runners()
    assert answers(second)
    freeze(pid)
    first.stop()
    assert is_running(pid)
    second.stop()
    eventually(lambda: not is_running(pid))  # Its parent may not have reaped it yet.


def test_a_process_that_hangs_is_ended_for_all_its_users(runners, monkeypatch):
    monkeypatch.setattr(embedder, "_NOTES_TIMEOUT_SECONDS", 0.05)
    first, second = started(runners()), started(runners())
    pid = first.pid
    freeze(pid)
    with pytest.raises(MemorydError, match="stopped answering"):
        second.embed_notes(second.model(), ["apples"])
    first.check_process()
    assert (first.pid, first.failure) == (None, None)
    eventually(lambda: not is_running(pid))


def test_a_process_whose_files_are_deleted_ends_and_is_replaced(runners):
    runner = started(runners())
    pid = runner.pid
    shutil.rmtree(sockets_folder())
    eventually(lambda: not is_running(pid))
    assert answers(runner)
    assert runner.failure is None


def test_leaving_does_not_bring_back_a_deleted_state_folder(runners, home):
    runner = started(runners())
    pid = runner.pid
    shutil.rmtree(home)
    runner.stop()
    assert not is_running(pid)
    assert not home.exists()


def test_a_process_whose_socket_is_deleted_is_replaced(runners):
    pid = started(runners()).pid
    os.unlink(all_addresses()[0].socket)
    assert started(runners()).pid != pid
    eventually(lambda: not is_running(pid))


def test_the_pid_in_a_stale_file_is_never_signalled(runners, monkeypatch):
    runner = started(runners())
    pid_file = Path(all_addresses()[0].pid_file)
    record = pid_file.read_bytes()
    runner.stop()
    pid_file.write_bytes(record)
    with monkeypatch.context() as patch:
        patch.setattr(os, "kill", lambda *arguments: pytest.fail(f"kill{arguments}"))
        runners().clear_processes()
        pid_file.write_bytes(record)
        started(runners())


def test_a_stuck_lock_is_an_error_and_not_a_hang(runners, monkeypatch):
    monkeypatch.setattr(addresses, "_LOCK_SECONDS", 0.05)
    addresses.create_folder()
    with addresses.folder_lock(), pytest.raises(MemorydError, match="Another daemon holds the lock"):
        answers(runners())


def test_a_long_state_path_still_gets_a_socket(runners, home, monkeypatch):
    (home / ("x" * 120)).mkdir()
    monkeypatch.setenv("MEMORYD_HOME", str(home / ("x" * 120)))
    first, second = started(runners()), started(runners())
    assert first.pid == second.pid
    (address,) = all_addresses()
    first.stop()
    second.stop()
    assert not os.path.exists(address.socket)
