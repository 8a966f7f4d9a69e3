"""Collect the diagnoses into the result of `memoryd doctor`."""

import shlex
from dataclasses import replace
from typing import NotRequired, TypedDict

from memoryd.doctor.diagnosis import Diagnosis, DiagnosisJson
from memoryd.doctor.examine import examine
from memoryd.doctor.explain import explain
from memoryd.doctor.links import missing_personal
from memoryd.doctor.running import Ask
from memoryd.system.paths import MissingPersonalError, State


class DoctorReport(TypedDict):
    """What doctor found. `path` and `indexed` are there only if it was asked about one file."""

    root: str
    path: NotRequired[str]
    indexed: NotRequired[bool]
    ok: bool  # no finding is a fault
    findings: list[DiagnosisJson]


def make_report(state: State, path: str | None, ask: Ask, *, root_was_named: bool) -> DoctorReport:
    """Examine the whole workspace, or explain one path.

    If the user named the workspace with `-C`, the fixes name it too, so that they work in the folder where
    doctor was run.
    """
    explanation = None
    if path is None:
        diagnoses = list(examine(state, ask))
    else:
        explanation = explain(state.root, path, ask)
        diagnoses = [explanation.diagnosis]
    if root_was_named:
        diagnoses = [_with_root_in_fix(diagnosis, state.root) for diagnosis in diagnoses]

    ok = all(diagnosis.severity != "fault" for diagnosis in diagnoses)
    findings = [diagnosis.to_json() for diagnosis in diagnoses]
    if explanation is None:
        return {"root": state.root, "ok": ok, "findings": findings}
    return {
        "root": state.root,
        "path": explanation.path,
        "indexed": explanation.indexed,
        "ok": ok,
        "findings": findings,
    }


def missing_personal_report(error: MissingPersonalError) -> DoctorReport:
    """Report the one fault that is certain when there is no workspace here, and the personal one is gone."""
    return {"root": error.root, "ok": False, "findings": [missing_personal(error.root, "fault").to_json()]}


def _with_root_in_fix(diagnosis: Diagnosis, root: str) -> Diagnosis:
    """Add `-C ROOT` to each memoryd command in the fix."""
    if not diagnosis.fix:
        return diagnosis
    commands = []
    for command in diagnosis.fix.split(" && "):
        if command.startswith("memoryd ") and not command.startswith("memoryd -C "):
            command = f"memoryd -C {shlex.quote(root)} {command.removeprefix('memoryd ')}"
        commands.append(command)
    return replace(diagnosis, fix=" && ".join(commands))
