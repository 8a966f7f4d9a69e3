"""The `init` command."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.commands.janitor import NO_TAGS
from memoryd.cli.declare import Args, Commands, emit
from memoryd.cli.terminal import paint, safe, warn

if TYPE_CHECKING:
    from memoryd.cli.local.discover import Discovery
    from memoryd.cli.local.init import FirstNight, InitResult

_MAX_FOLDERS = 15


def declare(commands: Commands) -> None:
    init = commands.add(
        "init",
        _init,
        "set up a workspace; overwrites nothing",
        "init",
        "-C ~/notes init --personal",
        "init --team",
    )
    init.add_argument(
        "--personal", action="store_true", help="make it your personal workspace, which every other one reads"
    )
    init.add_argument("--team", action="store_true", help="add this user to team.members, with a folder")


def _init(args: Args) -> None:
    from memoryd.cli.local.init import init

    emit(args, init(args.directory, args.team, args.personal), _show_init)


def _show_init(result: InitResult) -> None:
    print(paint("Workspace", "bold"), safe(result["root"]))
    if result["created"]:
        print(safe(f"Created {', '.join(result['created'])}."))
    else:
        print("Nothing was missing.")
    if "MEMORY.md" in result["created"]:
        print("MEMORY.md is read into every conversation, so keep it short.")
    if result["personal"]:
        print("This is your personal workspace. Every other workspace reads it.")
    if team := result["team"]:
        print(safe(f"{team['user']} is a member, and {team['janitor']} tidies the shared files."))
    print()
    _show_scope(result["scope"])
    if result["hiddenFolders"]:
        print(paint("Hidden folders that hold Markdown, skipped unless named in index.include:", "bold"))
        print("  " + safe("  ".join(result["hiddenFolders"])))
    print()
    _show_first_night(result["firstNight"])
    warn(result["warnings"], limit=10)
    print()
    _show_found(result["found"])


def _show_found(found: list[Discovery]) -> None:
    """Print each command on a line of its own, so that it can be pasted."""
    if not found:
        print("Found no host to connect and no conversation to import. Next: memoryd search QUERY")
        return
    print(paint("Found on this machine", "bold"))
    for discovery in found:
        print(safe(f"  {discovery['message']}:"))
        print("    " + paint(discovery["command"], "path"))


def _show_scope(counts: dict[str, int]) -> None:
    """Print the number of notes in each top-level folder, with the largest folders first."""
    print(paint(f"In scope: {counted(sum(counts.values()), 'file')}", "bold"))
    folders = sorted(counts, key=lambda folder: (-counts[folder], folder))
    for folder in folders[:_MAX_FOLDERS]:
        print(f"  {counts[folder]:6,}  {safe(folder)}")
    if others := folders[_MAX_FOLDERS:]:
        total = sum(counts[folder] for folder in others)
        print(f"  {total:6,}  in {len(others):,} more folders")


def _show_first_night(night: FirstNight) -> None:
    print(paint("The first night", "bold"))
    if not night["enabled"]:
        print("Nothing: janitor.enabled is false.")
        return
    items = counted(len(night["archived"]), "expired item")
    abstracts = counted(len(night["abstracts"]), "abstract")
    print(f"At {night['at']} the janitor would archive {items} and write {abstracts}.")
    for item in night["archived"][:5]:
        print(safe(f"  {item['source']}:{item['line']}  {item['firstLine'][:80]}"))
    if night["tags"]:
        print("`memoryd janitor --dry-run` shows the changes.")
    else:
        print(NO_TAGS)
