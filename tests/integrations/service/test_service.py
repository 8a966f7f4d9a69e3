"""Test the unit and the plist, launchd through a fake launchctl, and what the daemon tells systemd."""

import os
import plistlib
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import memoryd
from memoryd.daemon.process.systemd_notify import SystemdNotifier
from memoryd.integrations.service import systemd
from memoryd.integrations.service.launchd import Launchd

from support import MEMORYD, Folder, Space, eventually, patched

LAUNCHD = ("--platform", "launchd")


@pytest.fixture
def launchctl(home, monkeypatch):
    """Put the fake launchctl on the PATH. Return a function that lists its calls, except those of `print`."""
    program = home / "bin/launchctl"
    program.parent.mkdir()
    command = shlex.join([sys.executable, str(Path(__file__).with_name("launchctl.py"))])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")

    def calls():
        lines = (home / "launchctl.log").read_text().splitlines()
        return [line for line in lines if not line.startswith("print")]

    return calls


@pytest.fixture
def notify_socket(tmp_path_factory):
    """Yield a socket that receives the daemon's notifications in place of systemd."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(os.path.relpath(tmp_path_factory.mktemp("n") / "s"))  # short enough for macOS
        listener.settimeout(30)
        yield listener


def test_a_unit_escapes_what_systemd_would_expand():
    root = '/a b/100%/$x/"笔记"\\\n@MEMORYD@'
    unit = systemd.render(["/o'brien/python", "-C", root], root, {"HOME": "/50% $off"}).splitlines()
    escaped = r"/a b/100%%/$$x/\"笔记\"\\\x0a@MEMORYD@"
    assert f'''ExecStart=/usr/bin/env "/o'brien/python" -C "{escaped}" serve --service %n''' in unit
    assert 'Environment="HOME=/50%% $off"' in unit


def test_install_with_print_shows_the_file_and_changes_nothing(tmp_path, home):
    space = Space(tmp_path / """<a> & "b" 100% 笔记""")
    before = set(home.rglob("*"))
    assert "Type=notify" in space.run("service", "install", "--print", "--platform", "systemd").stdout
    agent = plistlib.loads(space.run("service", "install", "--print", *LAUNCHD).stdout.encode())
    assert agent["ProgramArguments"][-5:] == ["-C", str(space.root), "serve", "--service", agent["Label"]]
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["MaterializeDatalessFiles"] is True
    assert agent["StandardErrorPath"] == f"{home}/Library/Logs/memoryd/{agent['Label']}.log"
    assert set(home.rglob("*")) == before


def test_install_without_a_service_manager_says_what_to_do_instead(space, home):
    stderr = space.run("service", "install", status=1, env=os.environ | {"PATH": "/nowhere"}).stderr
    assert "No service manager" in stderr
    assert "memoryd serve" in stderr
    assert not [*home.rglob("*.service"), *home.rglob("*.plist")]


def test_a_launch_agent_replaces_the_daemon_is_started_by_clients_and_can_be_uninstalled(space, launchctl):
    autostarted_pid = space.write({"a.md": "kiwi"}).status()["pid"]
    agent = space.json("service", "install", *LAUNCHD)
    domain = f"gui/{os.getuid()}"
    target = f"{domain}/{agent['name']}"
    bootstrap = f"bootstrap {domain} {agent['file']}"
    assert launchctl() == [f"bootout {target}", f"enable {target}", bootstrap]
    assert space.status()["pid"] == agent["pid"] != autostarted_pid

    assert space.json("service", "install")["pid"] != agent["pid"]
    assert launchctl()[-2:] == [bootstrap, bootstrap]  # the first came too soon after the bootout

    space.run("stop")
    assert space.json("service", "status")["state"] == "stopped"
    assert space.paths("kiwi") == ["a.md"]
    assert launchctl()[-1] == f"kickstart {target}"
    assert space.json("service", "status")["answering"]

    assert space.json("service", "uninstall")["uninstalled"]
    assert not os.path.exists(agent["file"])
    assert space.paths("kiwi") == ["a.md"]
    assert launchctl()[-1] == f"bootout {target}"


def test_a_client_reports_a_service_that_keeps_starting_an_older_daemon(space, launchctl):
    space.json("service", "install", *LAUNCHD)
    newer = (
        patched(memoryd, __version__="99.0")
        + "import runpy; runpy.run_module('memoryd', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", newer, "-C", space.root, "status"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "keeps starting memoryd" in done.stderr
    assert "`memoryd service install`" in done.stderr


@pytest.mark.parametrize("damage", [b"\0\0\0", b"a\nb.service", b"../a.service"])
def test_a_damaged_record_of_the_service_counts_as_none(space, damage):
    space.state.create()
    Folder(space.state.folder).write({"service": damage})
    assert space.json("status")["pid"]
    assert space.json("status", "--all")["workspaces"][0]["service"] is None


def test_a_launch_agent_that_cannot_start_exits_with_0_so_that_it_stays_down(space):
    space.state.create()
    os.mkdir(space.state.lock)
    assert "stays down" in space.run("serve", "--service", "local.memoryd.notes").stderr
    os.rmdir(space.state.lock)
    os.mkdir(space.state.socket)
    assert "Can't listen" in space.run("serve", "--service", "local.memoryd.notes").stderr
    os.rmdir(space.state.socket)


def test_a_protected_folder_gets_advice(home):
    home = os.path.realpath(home)
    assert "Full Disk Access" in Launchd(f"{home}/Documents/notes").advice()[0]
    assert Launchd(f"{home}/notes").advice() == []


def test_a_bad_config_is_refused_and_never_restarted(space):
    space.write({"memoryd.toml": "[watch"})
    assert "not valid TOML" in space.run("service", "install", status=1).stderr
    assert "RestartPreventExitStatus=78" in systemd.render(["x"], "/", {})
    assert "not valid TOML" in space.run("serve", "--service", "m.service", status=78).stderr
    assert "not valid TOML" in space.run("serve", "--service", "local.memoryd", status=0).stderr


def test_a_service_asks_for_a_restart_when_its_socket_is_deleted(space):
    daemon = subprocess.Popen([*MEMORYD, "-C", space.root, "serve", "--service", "m.service"])
    space.processes.append(daemon)
    eventually(lambda: os.path.exists(space.state.log) and space.log("listening"))
    os.unlink(space.state.socket)
    assert daemon.wait(30) == 1


def test_the_daemon_notifies_systemd_and_gives_log_lines_a_priority(space, notify_socket, tmp_path):
    with open(tmp_path / "journal", "w") as journal:
        journal_stat = os.fstat(journal.fileno())
        variables = {"NOTIFY_SOCKET": notify_socket.getsockname(), "WATCHDOG_USEC": "400000"}
        variables["JOURNAL_STREAM"] = f"{journal_stat.st_dev}:{journal_stat.st_ino}"
        daemon = space.serve(ready=False, env=os.environ | variables, stderr=journal)
    assert notify_socket.recv(99) == b"READY=1"
    space.connect().close()
    assert notify_socket.recv(99) == b"WATCHDOG=1"
    daemon.terminate()
    eventually(lambda: notify_socket.recv(99) == b"STOPPING=1")
    assert "<6>stopping reason='SIGTERM'\n" in (tmp_path / "journal").read_text()


def test_the_ping_stops_when_the_worker_or_the_socket_hangs(notify_socket, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", notify_socket.getsockname())
    monkeypatch.setenv("WATCHDOG_USEC", "60000000")
    now = 0
    notifier = SystemdNotifier(clock=lambda: now)
    notify_socket.setblocking(False)

    def pings(position, answers=True):
        """Let 200 s pass with the worker at `position` (None if idle), and return whether a ping was sent."""
        nonlocal now
        now += 200
        notifier.ping_if_healthy(lambda _: answers, position)
        try:
            return bool(notify_socket.recv(99))
        except BlockingIOError:
            return False

    assert [pings(None), pings(None), pings(None)] == [True, True, True]
    assert [pings(1), pings(2), pings(3)] == [True, True, True]
    assert [pings(3), pings(3), pings(4)] == [True, False, True]
    assert not pings(None, answers=False)
