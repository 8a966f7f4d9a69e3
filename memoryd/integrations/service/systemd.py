"""Run the daemon as a user unit of systemd, on Linux."""

import os
import re

from memoryd.config.load import load_config
from memoryd.integrations.changes import Edits
from memoryd.integrations.service.manager import (
    Condition,
    RunState,
    failure_reason,
    instance_name,
    run,
    service_environment,
    template,
)
from memoryd.system.paths import own_command

_SYSTEMCTL = ("systemctl", "--user")
# This maps systemd's ActiveState to our states. Any other value means "stopped".
_STATES: dict[str, RunState] = {
    "active": "running",
    "reloading": "running",
    "activating": "starting",
    "failed": "failed",
}
# This matches control characters, and the surrogates that stand for bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\udc80-\udcff]")


def _escape(text: str) -> str:
    """Escape the text for use between double quotes in a unit file."""
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return _UNPRINTABLE.sub(lambda character: f"\\x{ord(character[0]) & 0xFF:02x}", text)


def _quote_argument(word: str) -> str:
    """Quote one word of `ExecStart`, where systemd would also expand a `$`."""
    if re.fullmatch(r"[\w./-]+", word, re.ASCII):
        return word
    return f'"{_escape(word)}"'.replace("$", "$$")


def render(command: list[str], root: str, variables: dict[str, str], network: bool = False) -> str:
    """Fill in the unit template. With `network`, the daemon may open network connections."""
    # systemd accepts these characters in an argument, but not in the path of the program.
    if re.search(r"""["'\\$]""", command[0]):
        command = ["/usr/bin/env", *command]
    environment_lines = [f'Environment="{name}={_escape(value)}"' for name, value in variables.items()]
    replacements = {
        'Description=memoryd for "@WORKSPACE@"': f'Description=memoryd for "{_escape(root)}"',
        '"@MEMORYD@" -C "@WORKSPACE@"': " ".join(map(_quote_argument, command)),
        "Environment=": "\n".join(environment_lines),
    }
    if network:
        replacements["AF_UNIX"] = "AF_UNIX AF_INET AF_INET6"
    # Replace them all in one pass, because a path may itself contain a placeholder.
    placeholders = "|".join(map(re.escape, replacements))
    return re.sub(placeholders, lambda found: replacements[found[0]], template("systemd", "memoryd.service"))


class Systemd:
    """This is the `Manager` that controls a workspace's unit through `systemctl --user`."""

    platform = "systemd"

    def __init__(self, root: str, name: str | None = None) -> None:
        self._root = root
        self.name = name or f"memoryd-{instance_name(root)}.service"
        config_folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self.file = os.path.join(config_folder, "systemd", "user", self.name)
        self.logs_command = f"journalctl --user-unit {self.name}"

    def render(self) -> str:
        config, _ = load_config(self._root, shared=False)
        has_endpoint = bool(config.semantic.endpoint)
        return render(own_command(self._root), self._root, service_environment(), has_endpoint)

    def why_unavailable(self) -> str | None:
        done = run(*_SYSTEMCTL, "show", "--property=Version")
        if done.returncode:
            return f"systemd's user manager can't be reached ({failure_reason(done)})"
        return None

    def load(self) -> None:
        # Enable the unit by its path. If systemd has another XDG_CONFIG_HOME than this shell, it then
        # makes a link to the file.
        run(*_SYSTEMCTL, "enable", self.file, check=True)
        run(*_SYSTEMCTL, "daemon-reload", check=True)
        run(*_SYSTEMCTL, "reset-failed", self.name)
        run(*_SYSTEMCTL, "restart", self.name, check=True)

    def unload(self) -> None:
        for verb in ("stop", "reset-failed", "disable"):
            run(*_SYSTEMCTL, verb, self.name)
        # If systemd can't be reached, `disable` has failed to remove this link.
        Edits().remove(os.path.join(os.path.dirname(self.file), "default.target.wants", self.name))
        Edits().remove(self.file)
        run(*_SYSTEMCTL, "daemon-reload")

    def condition(self) -> Condition:
        output = run(*_SYSTEMCTL, "show", "--property=ActiveState,UnitFileState,MainPID", self.name).stdout
        properties = dict(re.findall(r"^(\w+)=(.*)", output, re.MULTILINE))
        return Condition(
            state=_STATES.get(properties.get("ActiveState", ""), "stopped"),
            enabled=properties.get("UnitFileState") == "enabled",
            pid=int(properties.get("MainPID", 0)) or None,
        )

    def advice(self) -> list[str]:
        if "Linger=yes" in run("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout:
            return []
        return [
            "It runs only while you are logged in. To have it run from boot, and at night on a server: "
            "`loginctl enable-linger`."
        ]
