"""`init`."""

from memoryd.api.protocol import Json
from memoryd.api.wording import counted
from memoryd.cli.commands.janitor import NO_TAGS
from memoryd.cli.declare import Args, Commands, emit
from memoryd.cli.terminal import paint, safe, warn

_MAX_FOLDERS = 15


def declare(commands: Commands) -> None:
    init = commands.add(
        "init", _init, "set up a workspace; overwrites nothing", "init", "-C ~/notes init --team"
    )
    init.add_argument("--team", action="store_true", help="enrol this user in team.members, with a folder")


def _init(args: Args) -> None:
    from memoryd.cli.local.init import init

    emit(args, init(args.directory, args.team), _show_init)


def _show_init(result: Json) -> None:
    print(paint("Workspace", "bold"), safe(result["root"]))
    print(safe(f"Created {', '.join(result['created'])}.") if result["created"] else "Nothing was missing.")
    if team := result["team"]:
        print(safe(f"{team['user']} is a member, and {team['janitor']} tidies the shared files."))
    scope = sorted(result["scope"].items(), key=lambda pair: (-pair[1], pair[0]))
    print("\n" + paint(f"In scope: {counted(sum(result['scope'].values()), 'file')}", "bold"))
    for folder, count in scope[:_MAX_FOLDERS]:
        print(f"  {count:6,}  {safe(folder)}")
    if rest := scope[_MAX_FOLDERS:]:
        print(f"  {sum(count for _, count in rest):6,}  in {len(rest):,} more folders")
    if result["hiddenFolders"]:
        print(paint("Hidden folders that hold Markdown, skipped unless named in index.include:", "bold"))
        print("  " + safe("  ".join(result["hiddenFolders"])))
    print("\n" + paint("The first night", "bold"))
    _show_night(result["firstNight"])
    print("\nNext: memoryd search QUERY")
    warn(result["warnings"], 10)


def _show_night(night: Json) -> None:
    if not night["enabled"]:
        print("Nothing: janitor.enabled is false.")
        return
    moves = f"archive {counted(len(night['archived']), 'expired item')}"
    abstracts = counted(len(night["abstracts"]), "abstract")
    print(f"At {night['at']} the janitor would {moves} and write {abstracts}.")
    for item in night["archived"][:5]:
        print(safe(f"  {item['source']}:{item['line']}  {item['firstLine'][:80]}"))
    print("`memoryd janitor --dry-run` shows the changes." if night["tags"] else NO_TAGS)
