"""Test the service under a real `systemd --user`. `.ci/systemd` starts a private one for these tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from memoryd.integrations.service.manager import template

from support import Folder, Space, eventually, freeze, kill

pytestmark = pytest.mark.skipif(
    not os.environ.get("PRIVATE_SYSTEMD"), reason="needs a private systemd --user: run .ci/systemd as root"
)
MANAGER_ENVIRONMENT = {name: os.environ.get(name, "") for name in ("HOME", "XDG_RUNTIME_DIR")}


@pytest.fixture
def space(tmp_path, monkeypatch):
    for name, value in MANAGER_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    space = Space(tmp_path / """my "笔记" it's 100%h $HOME \\""").write({"a.md": "kiwi"})
    yield space
    space.run("service", "uninstall")
    space.close()


def systemctl(*arguments):
    return subprocess.run(
        ["systemctl", "--user", *arguments], capture_output=True, text=True, check=True
    ).stdout


def unit_property(unit, name):
    return systemctl("show", "--value", "--property", name, unit["name"]).strip()


def restarted(space, pid):
    """Return whether the service answers from a process other than `pid`."""
    status = space.json("service", "status")
    return status["answering"] and status["pid"] != pid


def test_the_service_answers_restarts_after_a_kill_and_uninstalls_cleanly(space):
    autostarted_pid = space.status()["pid"]
    unit = space.json("service", "install")
    assert unit["state"] == "running"
    assert unit["enabled"] is True
    assert space.status()["pid"] == unit["pid"] != autostarted_pid
    assert "loginctl enable-linger" in unit["advice"][0]
    assert space.paths("kiwi") == ["a.md"]
    assert "NoNewPrivs:\t1" in Path(f"/proc/{unit['pid']}/status").read_text()
    subprocess.run(["systemd-analyze", "--user", "verify", "--recursive-errors=no", unit["file"]], check=True)

    kill(unit["pid"])
    eventually(lambda: restarted(space, unit["pid"]))
    assert space.paths("kiwi") == ["a.md"]

    space.write({"memory/2026-06-07.md": "- [P2|expire:2020-01-01] 部署完成\n"})
    assert len(space.json("janitor")["archived"]) == 1  # the unit's hardening does not block the janitor
    assert "is running" in space.run("doctor").stdout

    assert space.json("service", "uninstall")["uninstalled"]
    assert not os.path.exists(space.state.socket)
    assert list(Path(unit["file"]).parent.rglob("memoryd*")) == []
    assert space.paths("kiwi") == ["a.md"]
    assert unit_property(unit, "LoadState") == "not-found"


def test_a_client_starts_the_daemon_through_the_service_and_reload_reads_the_config(space):
    unit = space.json("service", "install")
    space.run("stop")
    assert str(space.status()["pid"]) == unit_property(unit, "MainPID")
    space.write({"memoryd.toml": 'index.exclude = ["a.md"]'})
    systemctl("reload", unit["name"])
    eventually(lambda: space.log("config changed"))
    eventually(lambda: space.paths("kiwi") == [])


def test_a_bad_config_causes_no_restart_loop(space):
    unit = space.json("service", "install")
    space.write({"memoryd.toml": "[watch"}).run("stop")
    assert "is not valid TOML" in space.run("search", "kiwi", status=1).stderr
    assert unit_property(unit, "ActiveState") == "failed"
    assert unit_property(unit, "NRestarts") == "0"
    space.write({"memoryd.toml": ""})
    assert str(space.status()["pid"]) == unit_property(unit, "MainPID")


def test_the_watchdog_replaces_a_frozen_daemon(space):
    unit = space.json("service", "install")
    file = Path(unit["file"])
    file.write_text(re.sub("WatchdogSec=.*", "WatchdogSec=5\nWatchdogSignal=KILL", file.read_text()))
    systemctl("daemon-reload")
    systemctl("restart", unit["name"])
    pid = space.status()["pid"]
    freeze(pid)
    eventually(lambda: restarted(space, pid), 90)


def test_the_unit_can_be_filled_in_by_hand(space, tmp_path, monkeypatch):
    monkeypatch.delenv("MEMORYD_HOME")
    plain = Space(tmp_path / "plain notes").write({"a.md": "kiwi"})
    program = os.path.join(os.path.dirname(sys.executable), "memoryd")
    text = template("systemd", "memoryd.service").replace("@MEMORYD@", program)
    Folder(MANAGER_ENVIRONMENT["HOME"]).write(
        {".config/systemd/user/mine.service": text.replace("@WORKSPACE@", str(plain.root))}
    )
    systemctl("enable", "--now", "mine.service")
    status = plain.json("service", "status")
    assert status["name"] == "mine.service"
    assert status["answering"] is True
    assert plain.json("service", "uninstall")["uninstalled"]
