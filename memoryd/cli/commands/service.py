"""Declare and run `service`."""

from __future__ import annotations

from memoryd.api.errors import UsageError
from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Commands, emit, short_path
from memoryd.cli.terminal import paint, print_notice, safe
from memoryd.system.paths import State, find_root, named_root

if TYPE_CHECKING:
    from memoryd.integrations.service.control import ServiceFile, ServiceStatus, UninstallResult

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
    service.add_argument(
        "--platform", choices=_PLATFORMS, help="the service manager (default: this system's)"
    )


def _service(args: Args) -> None:
    from memoryd.integrations.service import control

    if args.print and args.action != "install":
        raise UsageError("--print goes with install: `memoryd service install --print`.")
    if args.action == "install":
        root = find_root(args.directory, personal=False)
    else:
        # The named folder need not exist: a service must still be removable after its workspace is gone.
        root = named_root(args.directory) or find_root(personal=False)
    state = State(root)
    manager = control.manager_for(state, _PLATFORMS.get(args.platform))
    if args.print:
        service_file: ServiceFile = {"file": manager.file, "text": manager.render()}
        emit(args, service_file, _show_file)
    elif args.action == "install":
        from memoryd.config.load import load_config

        # Report a broken config now. The service could report it only in its log.
        load_config(root)
        emit(args, control.install(state, manager), _show_status)
    elif args.action == "uninstall":
        emit(args, control.uninstall(state, manager), _show_uninstall)
    else:
        emit(args, control.status(state, manager), _show_status)


def _show_file(service_file: ServiceFile) -> None:
    print(service_file["text"], end="")


def _show_status(status: ServiceStatus) -> None:
    if not status["installed"]:
        if status["unavailable"]:
            print(safe(f"Not installed, and {status['unavailable']}."))
        else:
            print("Not installed. Run `memoryd service install`.")
        return
    rows = {
        "service": status["name"],
        "state": _describe_state(status),
        "file": short_path(status["file"]),
        "logs": status["logs"],
    }
    for label, text in rows.items():
        print(paint(f"{label:10}", "dim"), safe(text))
    for advice in status["advice"]:
        print_notice(advice)


def _describe_state(status: ServiceStatus) -> str:
    """Return a line such as "running, pid 42, starts at login"."""
    details: list[str] = [status["state"]]
    if status["pid"]:
        details.append(f"pid {status['pid']}")
        if not status["answering"]:
            details.append("not answering")
    if status["unavailable"]:
        details.append(status["unavailable"])
    elif status["enabled"]:
        details.append("starts at login")
    else:
        details.append("does not start at login")
    return ", ".join(details)


def _show_uninstall(result: UninstallResult) -> None:
    if result["uninstalled"]:
        print(safe(f"Removed {short_path(result['file'])}. Commands start the daemon themselves again."))
    else:
        print("No service was installed.")
