"""What `connect codex` writes and says. tests/hosts/test_codex.py checks that the real Codex agrees."""

import json
import tomllib

import pytest

from memoryd.integrations.hosts.codex import CODEX
from memoryd.integrations.hosts.codex_trust import trusts_hooks

from support import Folder

# Codex 0.177.3 wrote this hash for this hook.
STOP_HOOK = {"type": "command", "command": "memoryd hook codex", "timeout": 10}
STOP_HASH = "sha256:c6ecf26135d9a6149d749d736826f6ddbb1eb845a1f851c997b7206f16917000"


def server(folder, file=".codex/config.toml"):
    return tomllib.loads(folder.read(file))["mcp_servers"]["memoryd"]


def test_codex_waits_for_the_server_and_shows_its_tools(folder):
    CODEX.connect(str(folder.root), dry_run=False)
    assert server(folder).items() >= {"required": True, "startup_timeout_sec": 30}.items()
    assert server(folder)["omit_tools_from"] == ["deferred"]


def test_an_older_table_is_upgraded_and_the_users_own_values_stay(folder):
    table = '[mcp_servers.memoryd]\ncommand = "memoryd"\nargs = ["mcp"]\nrequired = false\n'
    folder.write({".codex/config.toml": f"# memoryd:begin\n{table}# memoryd:end\n"})
    CODEX.connect(str(folder.root), dry_run=False)
    assert server(folder)["required"] is False
    assert server(folder)["startup_timeout_sec"] == 30
    assert CODEX.connect(str(folder.root), dry_run=False) == []
    CODEX.disconnect(str(folder.root), dry_run=False)
    assert folder.tree() == {}


@pytest.mark.parametrize("codex_home", [None, "elsewhere"])
def test_the_users_settings_are_connected_and_restored(home, monkeypatch, codex_home):
    name = codex_home or ".codex"
    if codex_home:
        monkeypatch.setenv("CODEX_HOME", str(home / name))
    settings = Folder(home / name).write({"config.toml": '# mine\r\nmodel = "x"'})
    before = settings.tree()
    CODEX.connect(None, dry_run=False)
    assert "-C" not in server(settings, "config.toml")["args"]
    assert "SessionStart" in json.loads(settings.read("hooks.json"))["hooks"]
    CODEX.disconnect(None, dry_run=False)
    assert settings.tree() == before


@pytest.mark.parametrize("for_user", [False, True])
def test_the_advice_warns_of_untrusted_hooks_and_says_how_to_trust_them(folder, home, for_user):
    root = None if for_user else str(folder.root)
    CODEX.connect(root, dry_run=False)
    (warning,) = [advice.message for advice in CODEX.advice(root) if advice.warning]
    assert "silently skips" in warning
    assert "type /hooks" in warning
    assert f"{root or home.resolve()}/.codex/hooks.json" in warning


@pytest.mark.parametrize(
    ("record", "hook", "trusted"),
    [
        (f'trusted_hash = "{STOP_HASH}"', STOP_HOOK, True),
        (f'trusted_hash = "{STOP_HASH}"', STOP_HOOK | {"timeout": 11}, False),
        (f'trusted_hash = "{STOP_HASH}"\nenabled = false', STOP_HOOK, False),
        (f'trusted_hash = "{STOP_HASH}"', "not a hook", False),
        ("", STOP_HOOK, False),
        ("not toml", STOP_HOOK, False),
    ],
)
def test_a_hook_is_trusted_only_if_it_is_unchanged_and_enabled(folder, record, hook, trusted):
    hooks_file = f"{folder.root}/hooks.json"
    groups = [{"hooks": [{"command": "the user's own"}]}, {"hooks": [hook]}]
    config = f'[hooks.state."{hooks_file}:stop:1:0"]\n{record}\n'
    folder.write({"hooks.json": json.dumps({"hooks": {"Stop": groups}}), "config.toml": config})
    assert trusts_hooks(f"{folder.root}/config.toml", hooks_file, "memoryd hook codex") is trusted
