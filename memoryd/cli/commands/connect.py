"""Declare and run `connect` and `disconnect`."""

from __future__ import annotations

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Commands, emit, short_path, state_of
from memoryd.cli.terminal import paint, safe
from memoryd.integrations.hosts.registry import HOSTS
from memoryd.system.paths import find_root, named_root

if TYPE_CHECKING:
    from memoryd.integrations.changes import Change
    from memoryd.integrations.hosts.host import Host
    from memoryd.integrations.targets import Advice, AdviceJson, ChangesResult, Target, TargetsResult

# This maps each name to the import path of its `Target`.
TARGETS = {"git": "memoryd.integrations.git.connection", **HOSTS}


def declare(commands: Commands) -> None:
    connect = commands.add(
        "connect",
        _connect,
        "plug memoryd into another program; alone, list them",
        "connect",
        "connect claude --user",
        "connect git",
    )
    disconnect = commands.add("disconnect", _disconnect, "undo a connect", "disconnect git --dry-run")
    names = ", ".join(TARGETS)
    connect.add_argument("target", nargs="?", choices=TARGETS, metavar="TARGET", help=names)
    disconnect.add_argument("target", choices=TARGETS, metavar="TARGET", help=names)
    for command in (connect, disconnect):
        command.add_argument("--user", action="store_true", help="for every folder, in your own settings")
        command.add_argument("--dry-run", action="store_true", help="list the changes, and make none")


def _load_target(name: str) -> Target:
    from pkgutil import resolve_name

    target: Target = resolve_name(TARGETS[name])
    return target


def _load_host(name: str) -> Host:
    from pkgutil import resolve_name

    if name not in HOSTS:
        raise UsageError(f"{name} is connected in each workspace. Leave out --user.")
    host: Host = resolve_name(HOSTS[name])
    return host


def _workspace(args: Args) -> str:
    """Return the workspace to change. The personal one does not stand in for a folder that is none."""
    try:
        return find_root(args.directory, personal=False)
    except MemorydError as error:
        if args.target in HOSTS and _load_host(args.target).user_patches and not named_root(args.directory):
            raise MemorydError(f"{error} For the connection in every folder, add --user.") from None
        raise


def _connect(args: Args) -> None:
    if not args.target:
        emit(args, _describe_targets(args), _show_targets)
        return
    root = None
    if args.user:
        changes = _load_host(args.target).connect(None, args.dry_run)
    else:
        root = _workspace(args)
        changes = _load_target(args.target).connect(root, args.dry_run)
    advice = []
    if args.target in HOSTS and not args.dry_run:
        advice = _load_host(args.target).advice(root)
    emit(args, _changes_result(args, changes, advice), lambda result: _show_changes(result, "connected"))


def _disconnect(args: Args) -> None:
    if args.user:
        changes = _load_host(args.target).disconnect(None, args.dry_run)
    else:
        changes = _load_target(args.target).disconnect(_workspace(args), args.dry_run)
    advice = []
    if args.target in HOSTS and not args.user and _load_host(args.target).describe(None).connected:
        from memoryd.integrations.targets import Advice

        message = f"{args.target} still uses memoryd here, because it is connected for every folder."
        advice.append(Advice(message, f"memoryd disconnect {args.target} --user"))
    emit(args, _changes_result(args, changes, advice), lambda result: _show_changes(result, "disconnected"))


def _describe_targets(args: Args) -> TargetsResult:
    if args.user:
        hosts = {name: _load_host(name) for name in HOSTS}
        states = {name: host.describe(None) for name, host in hosts.items() if host.user_patches}
    else:
        root = state_of(args).root
        states = {name: _load_target(name).describe(root) for name in TARGETS}
    result: TargetsResult = {"targets": []}
    for name, state in states.items():
        result["targets"].append({"name": name, "connected": state.connected, "message": state.message})
    return result


def _changes_result(args: Args, changes: list[Change], advice: list[Advice]) -> ChangesResult:
    return {
        "target": args.target,
        "dryRun": args.dry_run,
        "changes": [{"action": action, "path": path, "note": note} for action, path, note in changes],
        "advice": [{"message": message, "fix": fix, "warning": warning} for message, fix, warning in advice],
    }


def _show_targets(result: TargetsResult) -> None:
    for target in result["targets"]:
        print(paint(f"{target['name']:10}", "bold"), safe(target["message"]))


def _show_changes(result: ChangesResult, outcome: str) -> None:
    """Print each change, a summary and the advice. `outcome` is "connected" or "disconnected"."""
    for change in result["changes"]:
        line = f"{change['action']:7}{paint(short_path(change['path']), 'path')}"
        if change["note"]:
            line += paint(f"  ({change['note']})", "dim")
        print(line)
    if not result["changes"]:
        print(f"Nothing to change: {result['target']} is already {outcome}.")
    elif result["dryRun"]:
        print("A dry run: nothing was changed.")
    else:
        print(f"{outcome.title()} {result['target']}.")
    for advice in result["advice"]:
        _show_advice(advice)


def _show_advice(advice: AdviceJson) -> None:
    label = "Note:"
    if advice["warning"]:
        label = "Warning:"
    print(paint(label, "bold"), safe(advice["message"]))
    if advice["fix"]:
        print(f"  Run: {safe(advice['fix'])}")
