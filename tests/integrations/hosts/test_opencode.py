"""Test what `connect opencode` does to OpenCode's files, and to those that OpenCode changes afterwards."""

import json

import pytest

from memoryd.integrations.hosts.opencode import OPENCODE

from support import Folder

SCHEMA = "https://opencode.ai/config.json"
GITIGNORE = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"


def run_opencode(folder):
    """Make the edits that OpenCode makes as it starts."""
    text = folder.read("opencode.json")
    if "$schema" not in text:
        folder.write({"opencode.json": text.replace("{", f'{{\n  "$schema": "{SCHEMA}",', 1)})
    if (folder.root / ".opencode").exists():
        folder.write({".opencode/.gitignore": GITIGNORE})


@pytest.mark.parametrize(
    "config", [None, {"theme": "dark"}, {"$schema": SCHEMA}, {"$schema": SCHEMA, "theme": "dark"}]
)
def test_disconnect_leaves_nothing_that_opencode_added_because_of_connect(folder, config):
    if config:
        folder.write({"opencode.json": json.dumps(config, indent=2) + "\n"})
    before = folder.tree()
    OPENCODE.connect(str(folder.root), dry_run=False)
    run_opencode(folder)
    assert OPENCODE.describe(str(folder.root)).connected
    OPENCODE.disconnect(str(folder.root), dry_run=False)
    assert folder.tree() == before
    assert not (folder.root / ".opencode").exists()


def test_a_config_that_the_first_release_made_goes_with_its_schema(folder):
    server = {"type": "local", "command": ["memoryd", "mcp"]}
    run_opencode(folder.write({"opencode.json": json.dumps({"mcp": {"memoryd": server}})}))
    OPENCODE.disconnect(str(folder.root), dry_run=False)
    assert folder.tree() == {}


def test_a_folder_that_the_user_also_uses_keeps_its_gitignore(folder):
    before = folder.write({".opencode/plugins/mine.js": "", ".opencode/.gitignore": GITIGNORE}).tree()
    OPENCODE.connect(str(folder.root), dry_run=False)
    OPENCODE.disconnect(str(folder.root), dry_run=False)
    assert folder.tree() == before


def test_the_user_connection_follows_xdg_config_home(tmp_path, monkeypatch):
    config_home = Folder(tmp_path / "config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(config_home.root))
    OPENCODE.connect(None, dry_run=False)
    assert set(config_home.tree()) == {"opencode/opencode.json", "opencode/plugins/memoryd.js"}
    *command, _ = json.loads(config_home.read("opencode/opencode.json"))["mcp"]["memoryd"]["command"]
    assert f"COMMAND = {json.dumps(command)};" in config_home.read("opencode/plugins/memoryd.js")
    OPENCODE.disconnect(None, dry_run=False)
    assert config_home.tree() == {}
