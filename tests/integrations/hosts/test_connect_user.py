"""Test `connect --user`, and the advice that `connect` and `doctor` give about a host."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def memoryd(home):
    """Run a command in the home folder, which is no workspace."""

    def run(*arguments):
        command = [sys.executable, "-m", "memoryd", *arguments]
        return subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=60)

    return run


@pytest.mark.parametrize(
    ("name", "file"), [("claude", ".claude/settings.json"), ("cursor", ".cursor/hooks.json")]
)
def test_a_host_is_connected_for_every_folder_from_outside_any_workspace(memoryd, home, name, file):
    before = sorted(home.rglob("*"))
    memoryd("connect", name, "--user")
    assert f"hook {name}" in (home / file).read_text()
    assert " -C " not in (home / file).read_text()
    targets = json.loads(memoryd("connect", "--user", "--json").stdout)["targets"]
    assert [target["name"] for target in targets if target["connected"]] == [name]
    memoryd("disconnect", name, "--user")
    assert sorted(home.rglob("*")) == before


@pytest.mark.parametrize("name", ["git", "openspec"])
def test_a_target_without_user_settings_refuses_the_flag(memoryd, name):
    refused = memoryd("connect", name, "--user")
    assert refused.returncode == 2
    assert "Leave out --user" in refused.stderr


def test_outside_a_workspace_the_flag_is_suggested_and_the_personal_workspace_is_left_alone(
    memoryd, home, folder
):
    (home / "config.toml").write_text(f'personal = "{folder.root}"\n')
    refused = memoryd("connect", "claude")
    assert refused.returncode != 0
    assert "add --user" in refused.stderr
    assert folder.tree() == {}


def test_connect_and_doctor_give_a_hosts_advice_once(space):
    assert "not been tried" in space.run("connect", "cursor", "--user").stdout
    assert {
        "name": "cursor",
        "connected": True,
        "message": "connected for every folder (--user)",
    } in space.json("connect")["targets"]
    space.run("connect", "cursor")
    assert space.run("doctor").stdout.count("not been tried") == 1
    assert "memoryd disconnect cursor --user" in space.run("disconnect", "cursor").stdout
