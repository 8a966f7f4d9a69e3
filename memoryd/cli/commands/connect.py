"""Declare and run `connect` and `disconnect`."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Commands, emit, short_path, state_of
from memoryd.cli.terminal import paint, safe
from memoryd.integrations.hosts.registry import HOSTS

if TYPE_CHECKING:
    from memoryd.integrations.changes import Change
    from memoryd.integrations.targets import ChangesResult, Target, TargetsResult

# This maps each name to the import path of its `Target`.
TARGETS = {"git": "memoryd.integrations.git.connection", **HOSTS}


def declare(commands: Commands) -> None:
    connect = commands.add(
        "connect", _connect, "plug memoryd into another program; alone, list them", "connect", "connect git"
    )
    disconnect = commands.add("disconnect", _disconnect, "undo a connect", "disconnect git --dry-run")
    names = ", ".join(TARGETS)
    connect.add_argument("target", nargs="?", choices=TARGETS, metavar="TARGET", help=names)
    disconnect.add_argument("target", choices=TARGETS, metavar="TARGET", help=names)
    for command in (connect, disconnect):
        command.add_argument("--dry-run", action="store_true", help="list the changes, and make none")


def _load_target(name: str) -> Target:
    from pkgutil import resolve_name

    target: Target = resolve_name(TARGETS[name])
    return target


def _connect(args: Args) -> None:
    root = state_of(args).root
    if not args.target:
        emit(args, _describe_targets(root), _show_targets)
        return
    changes = _load_target(args.target).connect(root, args.dry_run)
    emit(args, _changes_result(args, changes), lambda result: _show_changes(result, "connected"))


def _disconnect(args: Args) -> None:
    changes = _load_target(args.target).disconnect(state_of(args).root, args.dry_run)
    emit(args, _changes_result(args, changes), lambda result: _show_changes(result, "disconnected"))


def _describe_targets(root: str) -> TargetsResult:
    result: TargetsResult = {"targets": []}
    for name in TARGETS:
        state = _load_target(name).describe(root)
        result["targets"].append({"name": name, "connected": state.connected, "message": state.message})
    return result


def _changes_result(args: Args, changes: list[Change]) -> ChangesResult:
    return {
        "target": args.target,
        "dryRun": args.dry_run,
        "changes": [{"action": action, "path": path, "note": note} for action, path, note in changes],
    }


def _show_targets(result: TargetsResult) -> None:
    for target in result["targets"]:
        print(paint(f"{target['name']:10}", "bold"), safe(target["message"]))


def _show_changes(result: ChangesResult, outcome: str) -> None:
    """Print each change, and then a summary. `outcome` is "connected" or "disconnected"."""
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
