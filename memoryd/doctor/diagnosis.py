from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    check: str
    # A hint is a part that isn't set up, and a warning one that works less than fully.
    severity: Literal["ok", "hint", "warning", "fault"]
    message: str
    fix: str | None = None  # a shell command
