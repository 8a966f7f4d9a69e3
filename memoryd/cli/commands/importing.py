"""The `import` command."""

from __future__ import annotations

import os

from memoryd.api.errors import UsageError
from memoryd.api.protocol import IMPORT_HOSTS, TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, add_workspace_option, ask, emit, short_path
from memoryd.cli.terminal import paint, safe, warn
from memoryd.system.host_homes import host_home

if TYPE_CHECKING:
    from memoryd.api.importing import ImportResult


def declare(commands: Commands) -> None:
    """Add the command."""
    command = commands.add(
        "import",
        _import,
        "turn an agent host's past conversations into notes",
        "import claude",
        "import codex --all --dry-run",
        "import hermes --from /mnt/backup/.hermes",
    )
    command.add_argument("host", metavar="HOST", choices=IMPORT_HOSTS, help=", ".join(IMPORT_HOSTS))
    command.add_argument(
        "--from", dest="from_", metavar="DIR", help="the host's own folder, such as ~/.claude"
    )
    command.add_argument(
        "--all", action="store_true", help="also take the conversations that were held outside this workspace"
    )
    command.add_argument("--dry-run", action="store_true", help="count, and change nothing")
    add_workspace_option(command)


def _import(args: Args) -> None:
    if args.from_ == "":
        raise UsageError("--from is empty. Name the host's own folder, or leave the option out.")
    # The daemon has neither this shell's variables nor its current folder.
    home = os.path.abspath(os.path.expanduser(args.from_ or host_home(args.host)))
    result: ImportResult = ask(
        args, "import", "workspace", "all", "dry_run", host=args.host, **{"from": home}
    )
    emit(args, result, _show_import)


def _show_import(result: ImportResult) -> None:
    folder = paint(result["path"] + "/", "path")
    if result["imported"] or result["extended"]:
        verb = "Imported"
        if result["dryRun"]:
            verb = "Would import"
        conversations = counted(result["imported"], "new conversation")
        if result["extended"]:
            conversations += f" and the rest of {result['extended']:,} that grew"
        size = f"{counted(result['turns'], 'turn')}, {max(round(result['bytes'] / 1000), 1):,} kB"
        print(f"{verb} {conversations} into {folder} ({size}).")
    else:
        print(f"Nothing new in {safe(short_path(result['home']))}.")
    if result["unchanged"]:
        print(f"{counted(result['unchanged'], 'conversation')} had nothing to add.")
    if result["elsewhere"]:
        others = counted(result["elsewhere"], "conversation")
        print(f"Left out {others} held outside this workspace. --all takes them too.")
    skipped = result["skipped"]
    phrases = (
        (skipped["unreadable"], "unreadable line"),
        (skipped["unknown"], "unknown row"),
        (skipped["repeated"], "copied row"),
    )
    if parts := [counted(number, noun) for number, noun in phrases if number]:
        print(f"Skipped {', '.join(parts)}.")
    if skipped["shortened"]:
        print(f"Left out the middle of {counted(skipped['shortened'], 'very long turn')}.")
    warn(result["warnings"])
