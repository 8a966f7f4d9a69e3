"""The `doctor` command."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit, short_path, state_of
from memoryd.cli.terminal import paint, print_notice, safe
from memoryd.system.paths import MissingPersonalError

if TYPE_CHECKING:
    from memoryd.doctor.all_workspaces import PruneResult
    from memoryd.doctor.diagnosis import DiagnosisJson
    from memoryd.doctor.report import DoctorReport

_SEVERITY_STYLES = {"ok": "green", "hint": "dim", "warning": "match", "fault": "red"}


def declare(commands: Commands) -> None:
    doctor = commands.add(
        "doctor", _doctor, "check every part, and say how to fix it", "doctor", "doctor docs/deploy.md"
    )
    doctor.add_argument(
        "path", one_of="task", nargs="?", metavar="PATH", help="say why this file is or isn't indexed"
    )
    doctor.add_argument(
        "--prune", one_of="task", action="store_true", help="remove the state of workspaces that are gone"
    )


def _doctor(args: Args) -> int:
    if args.prune:
        from memoryd.doctor.all_workspaces import prune

        emit(args, prune(), _show_pruned)
        return 0

    from memoryd.doctor.report import make_report, missing_personal_report

    def ask_daemon(method: str, /, **params: object) -> object:
        return ask(args, method, **params)

    try:
        report = make_report(state_of(args), args.path, ask_daemon, root_was_named=bool(args.directory))
    except MissingPersonalError as error:
        report = missing_personal_report(error)
    emit(args, report, _show_report)
    if not report["ok"]:
        return 1
    return 0


def _show_report(report: DoctorReport) -> None:
    for finding in report["findings"]:
        _show_finding(finding, with_columns="path" not in report)
    faults = [finding for finding in report["findings"] if finding["severity"] == "fault"]
    if faults:
        print_notice(f"{counted(len(faults), 'fault')} found.")


def _show_finding(finding: DiagnosisJson, with_columns: bool) -> None:
    """Print a message with its fix below it. The columns give the severity and the name of the check."""
    columns = ""
    indent = ""
    if with_columns:
        severity = f"{finding['severity']:8}"
        check = f"{finding['check']:9}"
        columns = paint(severity, _SEVERITY_STYLES[finding["severity"]]) + check
        indent = " " * len(severity + check)
    print(columns + safe(finding["message"]))
    if finding["fix"]:
        print(indent + paint(f"$ {finding['fix']}", "bold"))


def _show_pruned(result: PruneResult) -> None:
    for pruned in result["pruned"]:
        print(safe(f"Removed the state of {short_path(pruned['root'])} ({pruned['bytes'] / 1e6:,.1f} MB)."))
    for kept in result["kept"]:
        print(safe(f"Kept the state of {short_path(kept['root'])}: {kept['reason']}"))
    if not result["pruned"] and not result["kept"]:
        print("Nothing to remove: every workspace is still there.")
