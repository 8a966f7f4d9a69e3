"""OpenClaw: a plugin in its memory slot, copied beside its config so that a reinstall can't move it."""

import contextlib
import json
import os
from collections.abc import Callable
from functools import partial
from importlib import resources

from memoryd.api.protocol import Json
from memoryd.integrations.changes import read
from memoryd.integrations.hosts.config_files import as_list, edit_at, with_json
from memoryd.integrations.hosts.host import Host, Patch
from memoryd.integrations.hosts.registry import instructions
from memoryd.system.paths import State, moving_environment, own_command

_PLUGIN_FILES = ("package.json", "openclaw.plugin.json", "index.js")


def _config_file() -> str:
    folder = os.environ.get("OPENCLAW_STATE_DIR") or os.path.join(
        os.environ.get("OPENCLAW_HOME") or "~", ".openclaw"
    )
    return os.path.abspath(
        os.path.expanduser(os.environ.get("OPENCLAW_CONFIG_PATH") or f"{folder}/openclaw.json")
    )


def _configure(config: Json, root: str, folder: str, wanted: bool) -> None:
    previous = _at(config, "plugins", "slots", "memory")
    if previous == "memoryd":
        previous = _at(config, "plugins", "entries", "memoryd", "config", "previousSlot")
    settings = {
        "socket": State(root).socket,
        "command": own_command(root),
        "env": moving_environment(),
        "previousSlot": previous,
    }
    entry = {"enabled": True, "config": {name: value for name, value in settings.items() if value}}
    edit_at(config, ("plugins", "load", "paths"), partial(_listed, folder, wanted))
    # An allow-list that is there must name us. One that isn't allows all.
    edit_at(config, ("plugins", "allow"), lambda old: old and _listed("memoryd", wanted, old))
    edit_at(config, ("plugins", "slots", "memory"), lambda _: "memoryd" if wanted else previous)
    edit_at(config, ("plugins", "entries", "memoryd"), lambda _: entry if wanted else None)


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _listed(item: str, wanted: bool, items: object) -> list[object]:
    present = as_list(items)
    return (
        present + [item] * (item not in present) if wanted else [other for other in present if other != item]
    )


def _plugin_file(name: str, _: str, wanted: bool) -> str:
    return (
        (resources.files(__package__) / "openclaw_plugin" / name).read_text(encoding="utf-8")
        if wanted
        else ""
    )


def _serves_another(root: str, file: str) -> bool:
    """There is one slot, and a disconnect here must not take it from the workspace that has it."""
    with contextlib.suppress(ValueError):
        config = json.loads((read(file) or "").removeprefix("\ufeff"))
        served = str(as_list(_at(config, "plugins", "entries", "memoryd", "config", "command") or [root])[-1])
        return served != root and os.path.isdir(served)
    return False


def _patches(root: str) -> list[Patch]:
    file = _config_file()
    folder = os.path.join(os.path.dirname(file), "memoryd-plugin")
    taken = _serves_another(root, file)

    def unless_taken(apply: Callable[[str, bool], str]) -> Callable[[str, bool], str]:
        return lambda text, wanted: text if taken and not wanted else apply(text, wanted)

    def configure(text: str, wanted: bool) -> str:
        return with_json(text, lambda config: _configure(config, root, folder, wanted))

    return [
        *(Patch(f"{folder}/{name}", unless_taken(partial(_plugin_file, name)), "") for name in _PLUGIN_FILES),
        Patch(file, unless_taken(configure), "takes the memory slot; restart OpenClaw's gateway"),
        instructions("AGENTS.md", "openclaw"),
    ]


OPENCLAW = Host(_patches, ("openclaw",), ("~/.openclaw",))
