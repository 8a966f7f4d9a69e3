"""A warning as a value, so that no program has to read the English in it."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypedDict

# docs/protocol.md says what each code means.
ProblemCode = Literal[
    "config-broken",
    "config-ignored",
    "unused-pattern",
    "skipped",
    "unreadable",
    "partly-read",
    "refresh-failed",
    "watcher",
    "model-failed",
    "link-failed",
    "janitor-failed",
    "janitor-notice",
    "more",
]


class ProblemJson(TypedDict):
    """A `Problem` as the socket sends it."""

    code: ProblemCode
    message: str
    path: str | None
    fix: str | None


@dataclass(frozen=True)
class Problem:
    """Something that is wrong, but does not stop the work. `str` gives the warning that people read."""

    code: ProblemCode
    message: str
    path: str | None = None  # the file that it is about
    fix: str | None = None  # a shell command

    def __str__(self) -> str:
        if self.path is None:
            return self.message
        return f"{self.path}: {self.message}"

    def to_json(self) -> ProblemJson:
        return {"code": self.code, "message": self.message, "path": self.path, "fix": self.fix}


def as_warnings(problems: Iterable[Problem]) -> list[str]:
    """Return the problems in the form that the `warnings` field of a result has."""
    return [str(problem) for problem in problems]


def edit_command(file: str) -> str:
    """Return a shell command that opens the file in the user's editor."""
    return f"${{EDITOR:-vi}} {shlex.quote(file)}"


def raise_limit_command(sysctl: str, current: int = 0) -> str:
    """Return a shell command that raises an inotify limit, now and after a reboot."""
    enough = 1_048_576 if sysctl.endswith("watches") else 1024
    setting = f"{sysctl}={max(2 * current, enough)}"
    return f"echo {setting} | sudo tee -a /etc/sysctl.d/90-inotify.conf && sudo sysctl --system"
