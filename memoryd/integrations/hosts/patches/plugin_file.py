"""Copy a file of a host's plugin out of this package. The copy's path survives a reinstall of memoryd."""

import json
from importlib import resources

from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.system.paths import own_command

_DEFAULT_COMMAND = 'COMMAND = ["memoryd"]'


def plugin_file_patch(file: str, source: str, note: str = "", command: list[str] | None = None) -> Patch:
    """Return a patch that makes `file` a copy of `source`, a path in the hosts' package, or removes it.

    `command` becomes the value of the source's constant COMMAND.
    """

    def apply(_text: str, connecting: bool) -> str:
        if not connecting:
            return ""
        text = resources.files("memoryd.integrations.hosts").joinpath(source).read_text(encoding="utf-8")
        if command:
            return text.replace(_DEFAULT_COMMAND, f"COMMAND = {json.dumps(command)}", 1)
        return text

    return Patch(file, apply, note)


def plugin_command(root: str | None) -> list[str]:
    """Return the command for a plugin that may run in a service, with another PATH and in any folder."""
    if root:
        return own_command(root)
    return own_command("")[:-2]  # without its `-C ROOT`
