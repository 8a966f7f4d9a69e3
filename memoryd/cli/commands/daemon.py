"""The commands about the daemon itself: `serve`, `status` and `stop`."""

from __future__ import annotations

import argparse
import time

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted, review_notice, to_the_minute
from memoryd.cli.declare import Args, Commands, ask, emit, short_path
from memoryd.cli.progress import describe_progress
from memoryd.cli.terminal import paint, print_notice, report_errors, safe
from memoryd.client import calls
from memoryd.system.paths import State, find_root, named_root

if TYPE_CHECKING:
    from memoryd.api.status import JanitorStatus, LastJanitorRun, SemanticStatus, StatusResult
    from memoryd.doctor.all_workspaces import StopAllResult, WorkspaceList, WorkspaceSummary

_READY_SECONDS = 1  # how long `status` waits for a daemon that has just started
_MAX_PATHS = 3


def declare(commands: Commands) -> None:
    serve = commands.add("serve", _serve, "run the daemon in the foreground", "-C ~/notes serve", json=False)
    serve.add_argument("--on-demand", action="store_true", help=argparse.SUPPRESS)
    serve.add_argument("--service", metavar="NAME", help="run as this systemd unit or launchd agent")
    status = commands.add(
        "status",
        _status,
        "show the index, the gate, the janitor and any warnings",
        "status --json",
        "status --all",
    )
    status.add_argument(
        "--all", action="store_true", help="list every workspace, its daemon and its disk use"
    )
    stop = commands.add("stop", _stop, "end the daemon, and wait until it has gone", "stop", "stop --all")
    stop.add_argument("--all", action="store_true", help="end the daemon of every workspace")


def _serve(args: Args) -> None:
    from memoryd.cli.local.serve import serve

    serve(args.directory, args.on_demand, args.service)


def _stop(args: Args) -> int:
    if args.all:
        return _stop_all(args)
    # A named folder is not checked, because its daemon may still run after the folder is gone.
    root = named_root(args.directory) or find_root()
    pid = calls.stop(State(root))
    message = "No daemon was running."
    if pid:
        message = f"Stopped the daemon (pid {pid})."
    emit(args, {"stopped": pid is not None, "pid": pid}, lambda _: print(message))
    return 0


def _stop_all(args: Args) -> int:
    from memoryd.doctor.all_workspaces import stop_all

    result = stop_all()
    emit(args, result, _show_stopped)
    return report_errors(result["errors"])


def _show_stopped(result: StopAllResult) -> None:
    for daemon in result["daemons"]:
        print(safe(f"Stopped the daemon of {short_path(daemon['root'])} (pid {daemon['pid']})."))
    if not result["daemons"] and not result["errors"]:
        print("No daemon was running.")


def _status(args: Args) -> None:
    if args.all:
        from memoryd.doctor.all_workspaces import list_workspaces

        emit(args, list_workspaces(), _show_workspaces)
        return
    status: StatusResult = ask(args, "status")
    deadline = time.monotonic() + _READY_SECONDS
    while not status["ready"] and time.monotonic() < deadline:
        time.sleep(0.02)
        status = ask(args, "status")
    emit(args, status, _show_status)


def _show_workspaces(result: WorkspaceList) -> None:
    workspaces = result["workspaces"]
    for workspace in workspaces:
        print(_workspace_row(workspace))
    if not workspaces:
        print("No workspace has been used yet.")
    elif any(workspace["gone"] for workspace in workspaces):
        print_notice("`memoryd doctor --prune` removes what is kept for those that are gone.")


def _workspace_row(workspace: WorkspaceSummary) -> str:
    daemon: str = workspace["daemon"]
    if workspace["pid"]:
        daemon = f"{workspace['version']}, pid {workspace['pid']}"
    root = paint(short_path(workspace["root"]), "path")
    row = f"{workspace['bytes'] / 1e6:8,.1f} MB  {safe(daemon):20}  {root}"
    labels = []
    if workspace["service"]:
        labels.append("service")
    if workspace["gone"]:
        labels.append("gone")
    if workspace["unmounted"]:
        labels.append("unmounted")
    if labels:
        row += f"  ({', '.join(labels)})"
    return row


def _show_status(status: StatusResult) -> None:
    janitor = status["janitor"]
    _show_row("workspace", short_path(status["root"]))
    _show_row("daemon", f"{status['version']}, pid {status['pid']}, log in {short_path(status['log'])}")
    _show_row("index", _describe_index(status))
    _show_row("pending", _describe_files(status["pendingPaths"], status["pending"]))
    _show_row("gate", _describe_gate(status))
    _show_row("semantic", _describe_semantic(status["semantic"]))
    _show_row("janitor", _describe_next_run(janitor))
    if last_run := janitor["lastRun"]:
        _show_row("last run", _describe_last_run(last_run))
    if paths := janitor["uncommitted"]:
        _show_row("to commit", _describe_files(paths, len(paths)) + "; until then, they can stop a pull")
    if findings := status.get("review"):  # an older daemon has no such field
        _show_row("review", review_notice(findings))
    for warning in status["warnings"]:
        _show_row("warning", warning, label_style="red")


def _show_row(label: str, text: str, label_style: str = "dim") -> None:
    print(paint(f"{label:10}", label_style), safe(text))


def _describe_index(status: StatusResult) -> str:
    parts = []
    if status["ready"]:
        parts.append(counted(status["files"], "file"))
        parts.append(f"generation {status['generation']}")
    if status["progress"]:
        parts.append(describe_progress(status["progress"]))
    return ", ".join(parts) or "starting"


def _describe_files(paths: list[str], count: int | None) -> str:
    """Return the number of files, followed by the first few of their paths."""
    if count is None:
        return "unknown"
    if count == 0:
        return "none"
    text = f"{counted(count, 'file')}: {', '.join(paths[:_MAX_PATHS])}"
    if count > _MAX_PATHS:
        text += ", …"
    return text


def _describe_gate(status: StatusResult) -> str:
    if status["conversations"]:
        return f"{status['gate']} ({', '.join(status['conversations'])})"
    return status["gate"]


def _describe_semantic(semantic: SemanticStatus) -> str:
    text: str = semantic["state"]
    if coverage := semantic.get("coverage"):
        text += f", {coverage['done']:,} of {coverage['total']:,} files"
    if endpoint := semantic.get("endpoint"):
        text += f"; notes and queries are sent to {endpoint}, with secrets masked"
    # The reason for a failure is left out here, because a warning gives it.
    if semantic["state"] == "building" and "reason" in semantic:
        text += f". {semantic['reason']}"
    return text


def _describe_next_run(janitor: JanitorStatus) -> str:
    if janitor["nextRun"] is None:
        return f"not scheduled: {janitor['reason']}"
    if janitor["waitingFor"]:
        return f"due, waiting for {janitor['waitingFor']}"
    return f"next at {to_the_minute(janitor['nextRun'])}"


def _describe_last_run(run: LastJanitorRun) -> str:
    when = to_the_minute(run["at"])
    if not run["ok"]:
        return f"{when}: failed"
    return f"{when}: {run['archived']} archived, {run['kept']} kept with a warning"
