"""The service under a real `systemd --user`. `.ci/systemd` provides one that is nobody's own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from memoryd.integrations.service.manager import template

from support import Folder, Space, eventually

pytestmark = pytest.mark.skipif(
    not os.environ.get("PRIVATE_SYSTEMD"), reason="needs a private systemd --user: run .ci/systemd as root"
)
MANAGER = {name: os.environ.get(name, "") for name in ("HOME", "XDG_RUNTIME_DIR")}


@pytest.fixture
def space(tmp_path, monkeypatch):
    for name, value in MANAGER.items():
        monkeypatch.setenv(name, value)
    space = Space(tmp_path / """my "笔记" it's 100%h $HOME \\""").write({"a.md": "kiwi"})
    yield space
    space.run("service", "uninstall")
    space.close()


def systemctl(*arguments):
    return subprocess.run(
        ["systemctl", "--user", *arguments], capture_output=True, text=True, check=True
    ).stdout


def shown(unit, name):
    return systemctl("show", "--value", "--property", name, unit["name"]).strip()


def restarted(space, pid):
    return (now := space.json("service", "status"))["answering"] and now["pid"] != pid


def test_install_search_kill_search_uninstall(space):
    on_demand = space.status()["pid"]
    unit = space.json("service", "install")
    assert (unit["state"], unit["enabled"]) == ("running", True)
    assert space.status()["pid"] == unit["pid"] != on_demand
    assert "loginctl enable-linger" in unit["advice"][0]
    assert space.paths("kiwi") == ["a.md"]
    assert "NoNewPrivs:\t1" in Path(f"/proc/{unit['pid']}/status").read_text()
    subprocess.run(["systemd-analyze", "--user", "verify", "--recursive-errors=no", unit["file"]], check=True)

    os.kill(unit["pid"], signal.SIGKILL)
    eventually(lambda: restarted(space, unit["pid"]))
    assert space.paths("kiwi") == ["a.md"]

    space.write({"memory/2026-06-07.md": "- [P2|expire:2020-01-01] 部署完成\n"})
    assert len(space.json("janitor")["archived"]) == 1  # the hardening leaves it all that it needs
    assert "is running" in space.run("doctor").stdout

    assert space.json("service", "uninstall")["uninstalled"]
    assert not os.path.exists(space.state.socket)
    assert list(Path(unit["file"]).parent.rglob("memoryd*")) == []
    assert space.paths("kiwi") == ["a.md"]
    assert shown(unit, "LoadState") == "not-found"


def test_a_client_leaves_the_starting_to_the_service_which_reloads(space):
    unit = space.json("service", "install")
    space.run("stop")
    assert str(space.status()["pid"]) == shown(unit, "MainPID")
    space.write({"memoryd.toml": 'index.exclude = ["a.md"]'})
    systemctl("reload", unit["name"])
    eventually(lambda: space.log("config changed"))
    eventually(lambda: space.paths("kiwi") == [])


def test_a_bad_config_is_no_restart_loop(space):
    unit = space.json("service", "install")
    space.write({"memoryd.toml": "[watch"}).run("stop")
    assert "is not valid TOML" in space.run("search", "kiwi", status=1).stderr
    assert (shown(unit, "ActiveState"), shown(unit, "NRestarts")) == ("failed", "0")
    space.write({"memoryd.toml": ""})
    assert str(space.status()["pid"]) == shown(unit, "MainPID")


def test_the_watchdog_replaces_a_frozen_daemon(space):
    unit = space.json("service", "install")
    file = Path(unit["file"])
    file.write_text(re.sub("WatchdogSec=.*", "WatchdogSec=5\nWatchdogSignal=KILL", file.read_text()))
    systemctl("daemon-reload")
    systemctl("restart", unit["name"])
    pid = space.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: restarted(space, pid), 90)


def test_the_unit_can_be_filled_in_by_hand(space, tmp_path, monkeypatch):
    monkeypatch.delenv("MEMORYD_HOME")
    plain = Space(tmp_path / "plain notes").write({"a.md": "kiwi"})
    program = os.path.join(os.path.dirname(sys.executable), "memoryd")
    text = template("systemd", "memoryd.service").replace("@MEMORYD@", program)
    Folder(MANAGER["HOME"]).write(
        {".config/systemd/user/mine.service": text.replace("@WORKSPACE@", str(plain.root))}
    )
    systemctl("enable", "--now", "mine.service")
    status = plain.json("service", "status")
    assert (status["name"], status["answering"]) == ("mine.service", True)
    assert plain.json("service", "uninstall")["uninstalled"]
