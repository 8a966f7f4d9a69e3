"""The outcome of one of doctor's checks."""

from dataclasses import dataclass
from typing import Literal, TypedDict

# A hint is about a part that is not set up, a warning about one that works only partly, and a fault about
# one that is broken.
Severity = Literal["ok", "hint", "warning", "fault"]


class DiagnosisJson(TypedDict):
    """A `Diagnosis` as `doctor --json` prints it."""

    check: str
    severity: Severity
    message: str
    fix: str | None


@dataclass(frozen=True)
class Diagnosis:
    """What one check found. `check` names the part that was checked."""

    check: str
    severity: Severity
    message: str
    fix: str | None = None  # a shell command

    def to_json(self) -> DiagnosisJson:
        return {"check": self.check, "severity": self.severity, "message": self.message, "fix": self.fix}
