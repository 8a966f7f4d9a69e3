"""The result of a scan of the workspace, and the problems that a scan reports."""

import shlex
from dataclasses import dataclass, field

from memoryd.api.problems import Problem, edit_command
from memoryd.system.paths import CONFIG_NAME, is_within
from memoryd.workspace.files import Fingerprint


@dataclass
class Scan:
    """Holds the notes that one walk over the workspace found, and what it left out."""

    files: dict[str, Fingerprint] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)  # by path
    unreadable: list[str] = field(default_factory=list)  # their notes must not count as deleted
    linked: list[str] = field(default_factory=list)  # symlinks; no watcher sees changes behind them
    folders: list[str] = field(default_factory=list)  # those entered, each with a slash; not behind symlinks
    left_out: dict[str, str] = field(default_factory=dict)  # the rule that left out each folder or note

    def hides(self, path: str) -> bool:
        """Tell whether the path is in a place that could not be read, so the scan knows nothing of it."""
        return any(is_within(path, folder) for folder in self.unreadable)


def skipped(root: str, path: str, why: str) -> Problem:
    """Describe a file or folder that can't be a note. Listing it in index.exclude ends the warning."""
    return Problem("skipped", f"skipped: {why}", path, edit_command(f"{root}/{CONFIG_NAME}"))


def unreadable(root: str, path: str, error: OSError) -> Problem:
    """Describe a file or folder that the system refuses to read."""
    fix = f"chmod u+rX {shlex.quote(f'{root}/{path}')} && memoryd save"
    return Problem("unreadable", f"can't be read ({error.strerror}). Check its permissions.", path, fix)
