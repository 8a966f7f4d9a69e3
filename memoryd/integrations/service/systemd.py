"""A systemd user unit."""

import os
import re

from memoryd.integrations.changes import Edits
from memoryd.integrations.service.manager import Condition, complaint, environment, instance, run, template
from memoryd.system.paths import own_command

_SYSTEMCTL = ("systemctl", "--user")
_STATES = {"active": "running", "reloading": "running", "activating": "starting", "failed": "failed"}


def _escape(text: str) -> str:
    """For use between double quotes."""
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return re.sub("[\0-\x1f\x7f\udc80-\udcff]", lambda odd: f"\\x{ord(odd[0]) & 0xFF:02x}", text)


def _argument(word: str) -> str:
    return word if re.fullmatch(r"[\w./-]+", word, re.ASCII) else f'"{_escape(word)}"'.replace("$", "$$")


def render(command: list[str], root: str, variables: dict[str, str]) -> str:
    if re.search(r"""["'\\$]""", command[0]):  # systemd takes these in an argument, and not in a program
        command = ["/usr/bin/env", *command]
    lines = {
        'Description=memoryd for "@WORKSPACE@"': f'Description=memoryd for "{_escape(root)}"',
        '"@MEMORYD@" -C "@WORKSPACE@"': " ".join(map(_argument, command)),
        "Environment=": "\n".join(f'Environment="{name}={_escape(v)}"' for name, v in variables.items()),
    }
    blanks = "|".join(map(re.escape, lines))
    return re.sub(blanks, lambda blank: lines[blank[0]], template("systemd", "memoryd.service"))


class Systemd:
    platform = "systemd"

    def __init__(self, root: str, name: str | None = None) -> None:
        self._root = root
        self.name = name or f"memoryd-{instance(root)}.service"
        config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self.file = os.path.join(config, "systemd", "user", self.name)
        self.logs = f"journalctl --user-unit {self.name}"

    def render(self) -> str:
        return render(own_command(self._root), self._root, environment())

    def unavailable(self) -> str | None:
        done = run(*_SYSTEMCTL, "show", "--property=Version")
        return f"systemd's user manager can't be reached ({complaint(done)})" if done.returncode else None

    def load(self) -> None:
        # By path: this shell's XDG_CONFIG_HOME may not be the manager's, which then links to the file.
        run(*_SYSTEMCTL, "enable", self.file, check=True)
        run(*_SYSTEMCTL, "daemon-reload", check=True)
        run(*_SYSTEMCTL, "reset-failed", self.name)
        run(*_SYSTEMCTL, "restart", self.name, check=True)

    def unload(self) -> None:
        for verb in ("stop", "reset-failed", "disable"):
            run(*_SYSTEMCTL, verb, self.name)
        # With the manager out of reach, `disable` has left its link.
        Edits().remove(os.path.join(os.path.dirname(self.file), "default.target.wants", self.name))
        Edits().remove(self.file)
        run(*_SYSTEMCTL, "daemon-reload")

    def condition(self) -> Condition:
        shown = run(*_SYSTEMCTL, "show", "--property=ActiveState,UnitFileState,MainPID", self.name).stdout
        values = dict(re.findall(r"^(\w+)=(.*)", shown, re.MULTILINE))
        return Condition(
            state=_STATES.get(values.get("ActiveState", ""), "stopped"),
            enabled=values.get("UnitFileState") == "enabled",
            pid=int(values.get("MainPID", 0)) or None,
        )

    def advice(self) -> list[str]:
        if "Linger=yes" in run("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout:
            return []
        return [
            "It runs only while you are logged in. To have it run from boot, and at night on a server: "
            "`loginctl enable-linger`."
        ]
