"""Test what `connect hermes` does to Hermes's files, and the provider with a real daemon and no Hermes."""

import runpy
import sys
from types import SimpleNamespace

import pytest
import yaml

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.hermes import HERMES

from support import Folder


@pytest.fixture
def hermes(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "hermes"))
    return Folder(tmp_path / "hermes")


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment\n",
        "model: x  # mine\n\n# the end\n",
        "model: x",
        "\ufeffmodel: x\r\nmemory:\r\n    memory_enabled: true\r\n",
        "memory:\n  # which one\n  provider: honcho  # paid\n  nudge_interval: 5\nmcp_discovery_timeout: 1.5\n",
        "memory:\n  provider: ''\nmcp_servers: {}\n",
        "memory:\nmcp_servers:\n  other:\n    args:\n    - a\n\n# next\nprompt: |\n  two\n  lines\n",
        "memory: {provider: mem0}\nmcp_discovery_timeout: 90\n",
    ],
)
def test_connect_sets_its_keys_and_disconnect_restores_the_bytes(hermes, text):
    before = hermes.write({"config.yaml": text}).tree()
    HERMES.connect(None, dry_run=False)
    config = yaml.safe_load(hermes.read("config.yaml"))
    assert config["memory"]["provider"] == "memoryd"
    assert config["mcp_servers"]["memoryd"]["args"][-3:] == ["mcp", "--client", "hermes"]
    assert config["mcp_discovery_timeout"] >= 30
    assert hermes.read("config.yaml").count("#") == text.count("#")
    assert HERMES.connect(None, dry_run=False) == []
    HERMES.disconnect(None, dry_run=False)
    assert hermes.tree() == before


def test_the_earlier_provider_comes_back_after_hermes_has_rewritten_its_config(hermes):
    hermes.write({"config.yaml": "memory:\n  provider: honcho\n"})
    HERMES.connect(None, dry_run=False)
    hermes.write({"config.yaml": yaml.safe_dump(yaml.safe_load(hermes.read("config.yaml")) | {"model": "x"})})
    assert HERMES.describe(None).connected
    HERMES.disconnect(None, dry_run=False)
    assert yaml.safe_load(hermes.read("config.yaml")) == {"memory": {"provider": "honcho"}, "model": "x"}


@pytest.mark.parametrize("text", ["a: [", "- a\n", "memory: on\n", "a: &m\n  provider: x\nmemory: *m\n"])
def test_a_config_that_cannot_be_edited_changes_nothing(hermes, text):
    before = hermes.write({"config.yaml": text}).tree()
    with pytest.raises(MemorydError, match="was left alone"):
        HERMES.connect(None, dry_run=False)
    assert hermes.tree() == before


def test_only_the_connection_that_has_the_slot_is_removed(hermes, folder):
    hermes.write({"config.yaml": "memory:\n  provider: honcho\nmcp_discovery_timeout: 30\n"})
    root = str(folder.root)
    assert not HERMES.has_connection(root)
    HERMES.connect(root, dry_run=False)
    assert HERMES.disconnect(None, dry_run=False) == []
    HERMES.connect(None, dry_run=False)
    assert HERMES.disconnect(root, dry_run=False) == []
    assert HERMES.describe(root).connected


def test_the_provider_gives_the_memory_once_and_none_to_a_group(hermes, space, monkeypatch):
    space.write(
        {"MEMORY.md": "Use tabs\n§\nUse Helix", "memory/SESSION-STATE.md": "Halfway there.\n"}
    ).serve()
    hermes.write({"memories/MEMORY.md": space.read("MEMORY.md")})
    HERMES.connect(str(space.root), dry_run=False)
    config = SimpleNamespace(load_config=lambda: {"memory": {"memory_enabled": True}})
    monkeypatch.setitem(sys.modules, "hermes_cli.config", config)
    monkeypatch.setitem(sys.modules, "agent.memory_provider", SimpleNamespace(MemoryProvider=object))
    provider_class = runpy.run_path(str(hermes.root / "plugins/memoryd/__init__.py"))["MemorydProvider"]

    def system_prompt(chat_type):
        provider = provider_class()
        provider.initialize(chat_type, hermes_home=str(hermes.root), chat_type=chat_type)
        return provider.system_prompt_block()

    private = system_prompt("dm")
    assert "Halfway there." in private
    assert "Helix" not in private
    assert "Halfway there." not in system_prompt("group")
