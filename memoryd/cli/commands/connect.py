"""`connect` and `disconnect`."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING, Json
from memoryd.cli.declare import Args, Commands, emit, short_path, state_of
from memoryd.cli.terminal import paint, safe

if TYPE_CHECKING:
    from typing import Any

# Each has `connect(root, dry_run)` and `disconnect(root, dry_run)`, which return a list of
# `integrations.changes.Change`, and `describe(root)`, which gives its state in a few words: just
# "connected" when all is in place and up to date.
TARGETS = {
    "git": "memoryd.integrations.git.connection",
    "claude": "memoryd.integrations.hosts.registry:CLAUDE",
    "codex": "memoryd.integrations.hosts.registry:CODEX",
    "cursor": "memoryd.integrations.hosts.registry:CURSOR",
    "opencode": "memoryd.integrations.hosts.registry:OPENCODE",
    "openclaw": "memoryd.integrations.hosts.openclaw:OPENCLAW",
    "openspec": "memoryd.integrations.hosts.openspec:OPENSPEC",
}


def declare(commands: Commands) -> None:
    connect = commands.add(
        "connect", _connect, "plug memoryd into another program; alone, list them", "connect", "connect git"
    )
    disconnect = commands.add("disconnect", _disconnect, "undo a connect", "disconnect git --dry-run")
    for parser, count in ((connect, "?"), (disconnect, None)):
        parser.add_argument("target", nargs=count, choices=TARGETS, metavar="TARGET", help=", ".join(TARGETS))
        parser.add_argument("--dry-run", action="store_true", help="list the changes, and make none")


def _ask(target: str, verb: str, *arguments: object) -> Any:
    from pkgutil import resolve_name

    return getattr(resolve_name(TARGETS[target]), verb)(*arguments)


def _connect(args: Args) -> None:
    if args.target:
        _change(args, "connect")
        return
    root = state_of(args).root
    states = {name: _ask(name, "describe", root) for name in TARGETS}
    targets = [{"name": name, "connected": s == "connected", "message": s} for name, s in states.items()]
    emit(args, {"targets": targets}, _show_targets)


def _disconnect(args: Args) -> None:
    _change(args, "disconnect")


def _change(args: Args, verb: str) -> None:
    changes = _ask(args.target, verb, state_of(args).root, args.dry_run)
    result = {"target": args.target, "dryRun": args.dry_run, "changes": [c._asdict() for c in changes]}
    emit(args, result, lambda _: _show_changes(result, verb))


def _show_targets(result: Json) -> None:
    for target in result["targets"]:
        print(paint(f"{target['name']:10}", "bold"), safe(target["message"]))


def _show_changes(result: Json, verb: str) -> None:
    for change in result["changes"]:
        note = paint(f"  ({change['note']})", "dim") if change["note"] else ""
        print(f"{change['action']:7}{paint(short_path(change['path']), 'path')}{note}")
    if not result["changes"]:
        print(f"Nothing to change: {result['target']} is already {verb}ed.")
    elif result["dryRun"]:
        print("A dry run: nothing was changed.")
    else:
        print(f"{verb.title()}ed {result['target']}.")
