"""The `link` and `unlink` commands."""

from __future__ import annotations

from memoryd.api.errors import UsageError
from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Commands, emit, short_path
from memoryd.cli.terminal import paint, safe
from memoryd.system.paths import find_root

if TYPE_CHECKING:
    from memoryd.cli.local.link import LinksResult


def declare(commands: Commands) -> None:
    link = commands.add(
        "link", _link, "read another workspace too, or list the links", "link ../notes --name team", "link"
    )
    link.add_argument("path", nargs="?", metavar="PATH", help="the other workspace's folder")
    link.add_argument("--name", metavar="NAME", help="what to call it here (default: its folder's name)")
    unlink = commands.add("unlink", _unlink, "stop reading a linked workspace", "unlink team")
    unlink.add_argument("name", metavar="NAME", help="the link's name, as `memoryd link` lists it")


def _link(args: Args) -> None:
    from memoryd.cli.local.link import add_link, list_links

    if args.path is None:
        if args.name is not None:
            raise UsageError("--name needs the folder to link: memoryd link PATH --name NAME.")
        emit(args, list_links(find_root(args.directory)), _show_links)
        return
    root = find_root(args.directory, personal=False)
    name = add_link(root, args.path, args.name)
    if not args.json:
        print(safe(f"Linked {name}."))
    emit(args, list_links(root), _show_links)


def _unlink(args: Args) -> None:
    from memoryd.cli.local.link import list_links, remove_link

    root = find_root(args.directory, personal=False)
    remove_link(root, args.name)
    if not args.json:
        print(safe(f"Unlinked {args.name}. Its notes are as they were."))
    emit(args, list_links(root), _show_links)


def _show_links(result: LinksResult) -> None:
    root = safe(short_path(result["root"]))
    if not result["links"]:
        print(f"{root} reads no other workspace. `memoryd link PATH` adds one.")
        return
    print(f"{root} also reads:")
    width = max(len(link["name"]) for link in result["links"])
    for link in result["links"]:
        line = safe(f"  {link['name']:{width}}  {short_path(link['root'])}")
        if link["missing"]:
            line += paint("  (missing)", "bold")
        print(line)
