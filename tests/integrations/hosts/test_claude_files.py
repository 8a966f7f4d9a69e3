"""Test the files that Claude Code gets. tests/hosts/test_claude.py runs them in Claude Code itself."""

import json
import os
import threading
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.claude import CLAUDE
from memoryd.integrations.hosts.patches import lock_folder

from compat.stored import RELEASES, unpack
from support import Folder

LOCAL = ".claude/settings.local.json"
FORMS = [
    "",
    "{}",
    '{"model":"x","permissions":{"allow":[],"deny":[]},"mcpServers":{},"hooks":{"Stop":[]}}',
    '\ufeff{\r\n\t"a": [1, 2.50, 1e-7],\n\t"b": "\\u00e9\\/"\r\n}\r\n\r\n',
    '{"permissions": {"allow": ["mcp__memoryd"]}, "env": {"MCP_CONNECT_TIMEOUT_MS": "30000"}}\n',
]


def warnings(root):
    return [advice.message for advice in CLAUDE.advice(root) if advice.warning]


@pytest.mark.parametrize("text", FORMS)
def test_disconnect_gives_back_every_byte(folder, home, text):
    home = Folder(home).write({".claude/settings.json": text, ".claude.json": text})
    folder.write({".claude/settings.json": text, LOCAL: text, ".mcp.json": text})
    folder.write({"CLAUDE.md": "", ".claude/.gitignore": "mine"})
    before = folder.tree(), home.tree()
    for root in (str(folder.root), None):
        assert not CLAUDE.has_connection(root)
        CLAUDE.connect(root, dry_run=False)
        assert CLAUDE.describe(root) == (True, "connected")
        CLAUDE.disconnect(root, dry_run=False)
    assert (folder.tree(), home.tree()) == before


def test_the_original_outlasts_an_update_of_the_connection(folder, monkeypatch):
    before = folder.write({".mcp.json": FORMS[2]}).tree()
    CLAUDE.connect(str(folder.root), dry_run=False)
    monkeypatch.setattr("sys.executable", "/moved/python")
    assert CLAUDE.connect(str(folder.root), dry_run=False)
    CLAUDE.disconnect(str(folder.root), dry_run=False)
    assert folder.tree() == before


def test_what_the_host_wrote_since_is_kept_and_its_state_is_not_copied(home):
    file = home / ".claude.json"
    state = {
        "key": "sk-private",
        "projects": {f"/项目/{n}": {"cost": 0.1} for n in range(2000)},
        "mcpServers": {},
    }
    file.write_text(json.dumps(state, indent=2, ensure_ascii=False))
    CLAUDE.connect(None, dry_run=False)
    assert [path for path, data in Folder(home).tree().items() if b"sk-private" in data] == [file.name]
    file.write_text(file.read_text().replace("sk-private", "sk-renewed"))
    CLAUDE.disconnect(None, dry_run=False)
    del state["mcpServers"]
    assert file.read_text() == json.dumps(state | {"key": "sk-renewed"}, indent=2, ensure_ascii=False)


def test_connect_waits_while_the_host_writes_its_state(home):
    lock = home / ".claude.json.lock"
    lock.mkdir()

    def finish_writing():
        (home / ".claude.json").write_text('{"numStartups": 2}')
        lock.rmdir()

    threading.Timer(0.2, finish_writing).start()
    CLAUDE.connect(None, dry_run=False)
    assert list(json.loads((home / ".claude.json").read_text())) == ["numStartups", "mcpServers"]
    assert not lock.exists()


def test_a_held_lock_stops_every_change_and_a_stale_one_stops_none(home, monkeypatch):
    monkeypatch.setattr(lock_folder, "_WAIT_SECONDS", 0.1)
    (home / ".claude.json.lock").mkdir()
    with pytest.raises(MemorydError, match="the host holds"):
        CLAUDE.connect(None, dry_run=False)
    assert not (home / ".claude").exists()
    os.utime(home / ".claude.json.lock", (0, 0))
    assert len(CLAUDE.connect(None, dry_run=False)) == 2


def test_a_moved_config_folder_gets_both_files_and_stays(folder, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{folder.root}/")
    CLAUDE.connect(None, dry_run=False)
    assert sorted(folder.tree()) == [".claude.json", "settings.json"]
    assert (folder.root / ".claude.json").stat().st_mode & 0o777 == 0o600
    CLAUDE.disconnect(None, dry_run=False)
    assert list(folder.root.iterdir()) == []


def test_no_file_that_git_would_commit_grants_anything(folder):
    folder.write({"MEMORY.md": ""}).commit()
    CLAUDE.connect(str(folder.root), dry_run=False)
    assert "mcp__memoryd" in folder.read(LOCAL)
    assert warnings(str(folder.root)) == []
    folder.commit()
    assert folder.git("grep", "-e", "mcp__memoryd", "-e", "enabledMcp", check=False) == ""


def test_local_settings_that_git_tracks_lose_the_grant(folder):
    root = str(folder.write({"MEMORY.md": ""}).commit().root)
    folder.write({LOCAL: '{"model": "x"}'})
    CLAUDE.connect(root, dry_run=False)
    folder.git("add", "--force", LOCAL)
    CLAUDE.connect(root, dry_run=False)
    assert json.loads(folder.read(LOCAL)) == {"model": "x"}
    assert "nothing is granted" in warnings(root)[0]


def test_local_settings_that_are_a_symlink_get_no_grant(folder):
    folder.write({".claude/settings.json": "{}"})
    (folder.root / LOCAL).symlink_to("settings.json")
    CLAUDE.connect(str(folder.root), dry_run=False)
    assert list(json.loads(folder.read(LOCAL))) == ["hooks"]
    assert "nothing is granted" in warnings(str(folder.root))[0]


def test_the_users_own_wait_for_servers_stays(folder):
    folder.write({LOCAL: '{"env": {"MCP_CONNECT_TIMEOUT_MS": "900"}}'})
    CLAUDE.connect(str(folder.root), dry_run=False)
    assert json.loads(folder.read(LOCAL))["env"] == {"MCP_CONNECT_TIMEOUT_MS": "900"}


def test_the_advice_follows_the_settings(folder):
    def advice():
        return " ".join(f"{message} {fix}" for message, fix, _ in CLAUDE.advice(str(folder.root)))

    assert "memory of its own" in advice()
    assert "connect claude --user" in advice()
    folder.commit().write({LOCAL: '{"autoMemoryEnabled": false}'})
    assert advice() == ""
    folder.write({LOCAL: '{"disableAllHooks": true, "enabledPlugins": {"memoryd@memoryd": true}}'})
    assert "runs no hooks" in advice()
    assert "plugin uninstall" in advice()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_an_old_connection_is_upgraded(space, home, release):
    unpack(release, space, home)
    root = str(space.root)
    assert ("run connect again" in CLAUDE.describe(root).message) == (release.name == "0.1")
    CLAUDE.connect(root, dry_run=False)
    settings = json.loads(space.read(".claude/settings.json"))
    assert settings["hooks"] == json.loads(space.read(LOCAL))["hooks"]
    assert len(settings["hooks"]["SubagentStart"]) == 1
    assert json.loads(space.read(".mcp.json"))["mcpServers"]["memoryd"]["alwaysLoad"]
    CLAUDE.disconnect(root, dry_run=False)
    assert json.loads(space.read(".claude/settings.json")) == {"model": "small"}


def test_the_plugin_has_the_hooks_and_the_server_that_connect_writes(home, monkeypatch):
    monkeypatch.setattr("memoryd.integrations.hosts.patches.command._is_on_path", lambda: True)
    CLAUDE.connect(None, dry_run=False)
    plugin = json.loads((Path(__file__).parents[3] / ".claude-plugin/plugin.json").read_text())
    assert plugin["hooks"] == json.loads((home / ".claude/settings.json").read_text())["hooks"]
    server = json.loads((home / ".claude.json").read_text())["mcpServers"]["memoryd"]
    server.pop("env", None)
    assert plugin["mcpServers"] == {"memoryd": server}
