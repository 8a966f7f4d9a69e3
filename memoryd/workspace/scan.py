"""What one walk over the workspace found."""

from dataclasses import dataclass, field

from memoryd.system.paths import is_within
from memoryd.workspace.files import Fingerprint


@dataclass
class Scan:
    files: dict[str, Fingerprint] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # by path: why it was skipped, and the remedy
    unreadable: list[str] = field(default_factory=list)  # what is in these is unknown, not gone
    linked: list[str] = field(default_factory=list)  # symlinks, behind which no watcher sees
    left_out: dict[str, str] = field(default_factory=dict)  # folders and notes, and by which rule

    def hides(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self.unreadable)
