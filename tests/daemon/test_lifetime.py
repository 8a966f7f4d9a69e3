"""These tests start and stop real daemons."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from memoryd.client.calls import is_running
from memoryd.daemon.refresher import Refresher

from support import MEMORYD, Space, delete, eventually, memoryd_after, replaced


def test_twenty_racing_clients_get_one_daemon(space):
    space.write({"a.md": "kiwi"})
    command = [*MEMORYD, "-C", space.root, "status", "--json"]
    clients = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(20)]
    pids = set()
    for client in clients:
        output, _ = client.communicate(timeout=120)
        pids.add(json.loads(output)["pid"])
    assert len(pids) == 1
    assert len(space.log("listening")) == 1


def test_a_second_serve_fails_and_names_the_running_daemon(space):
    daemon = space.serve()
    assert f"pid {daemon.pid}" in space.run("serve", status=1).stderr


def test_sigterm_is_a_clean_stop(space):
    daemon = space.serve(stderr=subprocess.PIPE, text=True)
    with space.connect():
        daemon.terminate()
        stderr = daemon.communicate(timeout=30)[1]
    assert daemon.returncode == 0
    assert not os.path.exists(space.state.socket)
    assert "reason=SIGTERM" in stderr


def test_a_killed_daemons_socket_does_not_stop_the_next(space):
    daemon = space.write({"a.md": "kiwi"}).serve()
    daemon.kill()
    daemon.wait()
    assert os.path.exists(space.state.socket)
    assert space.paths("kiwi") == ["a.md"]


def test_stop_returns_once_the_process_has_gone(space):
    daemon = space.serve()
    assert space.json("stop") == {"stopped": True, "pid": daemon.pid}
    assert daemon.poll() == 0
    assert space.json("stop") == {"stopped": False, "pid": None}


def test_the_save_that_starts_a_daemon_reports_what_its_start_up_found(space):
    assert space.write({"a.md": "kiwi"}).json("save")["added"] == 1
    assert space.json("save")["added"] == 0


def test_a_status_that_shows_the_progress_does_not_take_that_report_away(space):
    status = f"__import__('memoryd').Client({str(space.root)!r}).status()"
    prelude = replaced(Refresher, index=f"lambda self, rebuild: (real(self, rebuild), {status})[0]")
    command = [*memoryd_after(prelude), "-C", space.write({"a.md": "kiwi"}).root, "serve", "--on-demand"]
    space.processes.append(subprocess.Popen(command, env=os.environ | space.variables))
    eventually(lambda: space.log("listening"))
    assert space.call("index")["added"] == 1


def test_a_daemon_that_a_client_started_exits_when_idle(space):
    pid = space.json("status")["pid"]
    space.write({"memoryd.toml": "daemon.idle_minutes = 0.01"}).call("save")
    eventually(lambda: not is_running(pid))
    assert space.log("stopping")[0]["reason"] == "idle"


@pytest.mark.parametrize("minutes", [0, 500_000])
def test_without_consent_a_repository_cannot_keep_a_daemon_running(space, home, minutes):
    pid = space.write({"memoryd.toml": f"daemon.idle_minutes = {minutes}"}).status()["pid"]
    (home / "config.toml").write_text("daemon.idle_minutes = 0.01")
    space.call("save")
    eventually(lambda: not is_running(pid))


def test_stop_all_ends_the_daemon_of_every_workspace(space, tmp_path):
    with contextlib.closing(Space(tmp_path / "other")) as other:
        daemons = [space.serve(), other.serve()]
        stopped = space.json("stop", "--all")["daemons"]
        assert {daemon["pid"] for daemon in stopped} == {daemon.pid for daemon in daemons}
        assert [daemon.poll() for daemon in daemons] == [0, 0]
    assert space.run("stop", "--all").stdout == "No daemon was running.\n"


def test_a_daemon_that_a_client_started_exits_when_its_root_is_deleted(space):
    pid = space.status()["pid"]
    shutil.rmtree(space.root)
    eventually(lambda: not is_running(pid))


def test_search_works_after_the_state_of_a_running_daemon_is_deleted(space):
    daemon = space.write({"a.md": "kiwi"}).serve()
    space.call("index")  # This waits until the writes of start-up are done.
    delete(space.state.folder)
    assert space.paths("kiwi") == ["a.md"]
    daemon.wait(30)
    assert space.write({"b.md": "mango"}).paths("mango", fresh=True) == ["b.md"]


def test_sighup_reloads_the_config(space):
    daemon = space.write({"a.md": "kiwi"}).serve()
    space.write({"memoryd.toml": 'index.exclude = ["a.md"]'})
    daemon.send_signal(signal.SIGHUP)
    eventually(lambda: space.status()["files"] == 0)


def test_the_client_shows_the_config_error_that_stopped_the_daemon_from_starting(space):
    stderr = space.write({"memoryd.toml": "[watch]\ndebounce_msec = 1"}).run("status", status=1).stderr
    assert "memoryd.toml: watch.debounce_msec is not a setting. Did you mean watch.debounce_ms?" in stderr


def test_the_log_holds_no_note_text_and_no_query_unless_asked(space, home):
    space.write({"a.md": "kiwi", "memoryd.toml": 'log.level = "debug"'}).paths("kiwi mango")
    assert space.log("request")
    logged_words = Path(space.state.log).read_text().replace('"', " ").split()
    assert "kiwi" not in logged_words
    assert "mango" not in logged_words
    (home / "config.toml").write_text("log.queries = true")
    space.paths("mango", fresh=True)
    assert space.log("search")[0]["query"] == "mango"


def test_indexing_and_searching_write_nothing_into_the_workspace(space):
    before = space.write({"MEMORY.md": "- [P2|expire:2020-01-01] kiwi\n", "memory/a.md": "mango"}).tree()
    for command in (["search", "kiwi"], ["save"], ["index", "--force"], ["status"], ["stop"]):
        space.run(*command)
    assert space.tree() == before


@pytest.mark.parametrize(
    "damage", [lambda file: file.write_bytes(b""), Path.unlink], ids=["truncated", "deleted"]
)
def test_search_works_after_the_index_of_a_running_daemon_is_damaged(space, damage):
    space.write({"a.md": "kiwi"}).serve()
    for file in Path(space.state.index).glob("*.idx"):
        damage(file)
    assert space.paths("kiwi") == ["a.md"]
    assert space.write({"a.md": "kiwi mango"}).paths("mango", fresh=True) == ["a.md"]
