"""Check the other workspaces that this one reads."""

import os
import shlex
from collections.abc import Iterator

from memoryd.api.errors import ConfigError
from memoryd.api.problems import edit_command
from memoryd.config.links import Link, linked_workspaces
from memoryd.config.load import load_config
from memoryd.doctor.diagnosis import Diagnosis, Severity
from memoryd.system.paths import PERSONAL, is_workspace, personal_root, user_config_file


def check(root: str) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each link. One that can't be read is a warning, because the rest still works."""
    if personal_root() == root:
        yield Diagnosis("links", "ok", "this is your personal workspace")
    for link in linked_workspaces(root):
        yield _diagnose(link)


def missing_personal(root: str, severity: Severity) -> Diagnosis:
    """Return the diagnosis for a personal workspace whose folder is gone."""
    message = f"Your personal workspace {root} is missing. Put it back, or change `personal` in your config."
    return Diagnosis("links", severity, message, edit_command(user_config_file()))


def _diagnose(link: Link) -> Diagnosis:
    if not os.path.isdir(link.root):
        if link.name == PERSONAL:
            return missing_personal(link.root, "warning")
        message = f"The linked workspace {link.name} is missing from {link.root}. Put it back, or unlink it."
        return Diagnosis("links", "warning", message, f"memoryd unlink {link.name}")
    if not is_workspace(link.root):
        message = f"{link.name}: {link.root} is no longer a workspace. Mount its disk, or set it up again."
        return Diagnosis("links", "warning", message, f"memoryd -C {shlex.quote(link.root)} init")
    try:
        load_config(link.root)
    except ConfigError as error:
        return Diagnosis("links", "warning", f"{link.name} can't be read. {error}", error.fix)
    if link.memory_only:
        return Diagnosis("links", "ok", f"this worktree shares the memory of {link.root}")
    return Diagnosis("links", "ok", f"reads {link.name}, in {link.root}")
