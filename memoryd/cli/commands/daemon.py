"""`serve`, `status` and `stop`."""

import argparse
import time

from memoryd.api.protocol import Json
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit, short_path
from memoryd.cli.progress import doing
from memoryd.cli.terminal import complain, paint, remark, safe
from memoryd.client.calls import stop
from memoryd.system.paths import State, find_root, named_root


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
    # A named root may be gone, and its daemon still there.
    pid = stop(State(named_root(args.directory) or find_root()))
    said = f"Stopped the daemon (pid {pid})." if pid else "No daemon was running."
    emit(args, {"stopped": pid is not None, "pid": pid}, lambda _: print(said))
    return 0


def _stop_all(args: Args) -> int:
    from memoryd.doctor.all_workspaces import stop_all

    result = stop_all()
    emit(args, result, _show_stopped)
    for error in result["errors"]:
        complain(error)
    return 1 if result["errors"] else 0


def _show_stopped(result: Json) -> None:
    for daemon in result["daemons"]:
        print(safe(f"Stopped the daemon of {short_path(daemon['root'])} (pid {daemon['pid']})."))
    if not result["daemons"] and not result["errors"]:
        print("No daemon was running.")


def _status(args: Args) -> None:
    if args.all:
        from memoryd.doctor.all_workspaces import survey

        emit(args, {"workspaces": survey()}, _show_all)
        return
    status = ask(args, "status")
    # A daemon that has just started is worth a moment's wait, and no more.
    deadline = time.monotonic() + 1
    while not status["ready"] and time.monotonic() < deadline:
        time.sleep(0.02)
        status = ask(args, "status")
    emit(args, status, _show_status)


def _show_all(result: Json) -> None:
    workspaces = result["workspaces"]
    for one in workspaces:
        daemon = f"{one['version']}, pid {one['pid']}" if one["pid"] else one["daemon"]
        notes = ["service"] * bool(one["service"]) + [n for n in ("gone", "unmounted") if one[n]]
        root = paint(short_path(one["root"]), "path") + (f"  ({', '.join(notes)})" if notes else "")
        print(f"{one['bytes'] / 1e6:8,.1f} MB  {safe(daemon):20}  {root}")
    if not workspaces:
        print("No workspace has been used yet.")
    elif any(one["gone"] for one in workspaces):
        remark("`memoryd doctor --prune` removes what is kept for those that are gone.")


def _show_status(status: Json) -> None:
    janitor = status["janitor"]
    rows = [
        ("workspace", short_path(status["root"])),
        ("daemon", f"{status['version']}, pid {status['pid']}, log in {short_path(status['log'])}"),
        ("index", _index(status)),
        (
            "pending",
            "unknown" if status["pending"] is None else _some(status["pendingPaths"], status["pending"]),
        ),
        (
            "gate",
            status["gate"] + (f" ({', '.join(status['conversations'])})" if status["conversations"] else ""),
        ),
        ("semantic", _semantic(status["semantic"])),
        ("janitor", _next_run(janitor)),
    ]
    if last := janitor["lastRun"]:
        outcome = (
            f"{last['archived']} archived, {last['kept']} kept with a warning" if last["ok"] else "failed"
        )
        rows.append(("last run", f"{_minute(last['at'])}: {outcome}"))
    if paths := janitor["uncommitted"]:
        rows.append(("to commit", _some(paths, len(paths)) + "; left so, they can stop a pull"))
    for label, text in rows + [("warning", warning) for warning in status["warnings"]]:
        print(paint(f"{label:10}", "red" if label == "warning" else "dim"), safe(text))


def _index(status: Json) -> str:
    working = doing(status)
    if not status["ready"]:
        return working or "starting"
    return ", ".join(
        filter(None, [counted(status["files"], "file"), f"generation {status['generation']}", working])
    )


def _semantic(semantic: Json) -> str:
    coverage = semantic.get("coverage")
    covered = f", {coverage['done']:,} of {coverage['total']:,} files" if coverage else ""
    # A failure has its own warning.
    why = f". {semantic['reason']}" if semantic["state"] == "building" and "reason" in semantic else ""
    return f"{semantic['state']}{covered}{why}"


def _next_run(janitor: Json) -> str:
    if not janitor["scheduled"]:
        return f"not scheduled: {janitor['reason']}"
    return (
        f"due, waiting for {janitor['waitingFor']}"
        if janitor["waitingFor"]
        else f"next at {_minute(janitor['nextRun'])}"
    )


def _some(paths: list[str], count: int) -> str:
    return f"{counted(count, 'file')}: {', '.join(paths[:3])}{', …' * (count > 3)}" if count else "none"


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")
