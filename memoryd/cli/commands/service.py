"""`service`."""

from memoryd.api.errors import UsageError
from memoryd.api.protocol import Json
from memoryd.cli.declare import Args, Commands, emit, short_path
from memoryd.cli.terminal import paint, remark, safe
from memoryd.system.paths import State, find_root, named_root

_PLATFORMS = {"systemd": "systemd", "launchd": "launchd", "linux": "systemd", "macos": "launchd"}


def declare(commands: Commands) -> None:
    service = commands.add(
        "service",
        _service,
        "keep the daemon running, under systemd or launchd",
        "service install",
        "service install --print --platform launchd",
    )
    service.add_argument("action", choices=("install", "uninstall", "status"))
    service.add_argument("--print", action="store_true", help="show the unit or plist, and change nothing")
    service.add_argument("--platform", choices=_PLATFORMS, help="whose file (default: this system's)")


def _service(args: Args) -> None:
    from memoryd.integrations.service import control

    if args.print and args.action != "install":
        raise UsageError("--print goes with install: `memoryd service install --print`.")
    # A service outlives its workspace, and must still be removable.
    root = (
        find_root(args.directory) if args.action == "install" else named_root(args.directory) or find_root()
    )
    state = State(root)
    manager = control.manager_for(state, _PLATFORMS.get(args.platform))
    if args.print:
        text = manager.render()
        emit(args, {"file": manager.file, "text": text}, lambda _: print(text, end=""))
    elif args.action == "install":
        from memoryd.cli.local.serve import check_config

        check_config(root)  # here the user sees the fault; from the service, only its log would
        emit(args, control.install(state, manager), _show_status)
    elif args.action == "uninstall":
        emit(args, control.uninstall(state, manager), _show_removal)
    else:
        emit(args, control.status(state, manager), _show_status)


def _show_status(status: Json) -> None:
    if not status["installed"]:
        why = status["unavailable"]
        print(safe(f"Not installed, and {why}." if why else "Not installed. Run `memoryd service install`."))
        return
    details = (
        status["state"],
        f"pid {status['pid']}" if status["pid"] else "",
        "not answering" if status["pid"] and not status["answering"] else "",
        status["unavailable"] or ("starts at login" if status["enabled"] else "does not start at login"),
    )
    rows = {
        "service": status["name"],
        "state": ", ".join(filter(None, details)),
        "file": short_path(status["file"]),
        "logs": status["logs"],
    }
    for label, text in rows.items():
        print(paint(f"{label:10}", "dim"), safe(text))
    for advice in status["advice"]:
        remark(advice)


def _show_removal(result: Json) -> None:
    removed = f"Removed {short_path(result['file'])}. Commands start the daemon themselves again."
    print(safe(removed) if result["uninstalled"] else "No service was installed.")
