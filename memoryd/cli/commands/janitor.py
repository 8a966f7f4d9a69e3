"""The commands about the archive: `janitor`, `archive`, `restore` and `expire`."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.commands.move import show_suggestions
from memoryd.cli.declare import Args, Commands, add_workspace_option, ask, command_for, emit
from memoryd.cli.terminal import paint, print_notice, report_errors, safe, warn

if TYPE_CHECKING:
    from memoryd.api.janitor import (
        ArchiveResult,
        ExpireResult,
        ExpiringItem,
        ItemSummary,
        JanitorRun,
        RestoreResult,
    )
    from memoryd.api.move import AppliedSuggestions, Suggestions

_MAX_ROWS = 20
_MAX_LINE_CHARS = 80
NO_TAGS = """No note has a priority tag, so nothing expires. Tag an item like this:
  - [P0] kept for ever
  - [P1|expire:YYYY-MM-DD] archived after that day
`memoryd janitor --suggest` lists what the core file could do without."""


def declare(commands: Commands) -> None:
    janitor = commands.add(
        "janitor",
        _janitor,
        "archive what has expired and regenerate the abstracts, now",
        "janitor --dry-run",
        "janitor",
        "janitor --suggest --apply",
    )
    janitor.add_argument("--dry-run", action="store_true", help="show the changes, and make none")
    janitor.add_argument("--today", metavar="DATE", help="act as if it were this day")
    janitor.add_argument(
        "--stamp", action="store_true", help="give the core file's undated P1 and P2 items an expiry"
    )
    janitor.add_argument(
        "--suggest", action="store_true", help="only list what the core file could do without"
    )
    janitor.add_argument("--apply", action="store_true", help="with --suggest, carry out the suggestions")
    janitor.add_argument(
        "--adopt", action="store_true", help="archive the text around each abstract's generated block"
    )

    archive = commands.add("archive", _archive, "list what was archived", "archive --since 2026-05")
    archive.add_argument(
        "--since", metavar="D", help="only what expired on or after this day: 2026-06-28, 2026-06, 7d"
    )

    restore = commands.add(
        "restore",
        _restore,
        "put archived items back, with a fresh expiry",
        "restore 3f9a1c --pin",
        "restore 3f9a1c 7be204",
    )
    restore.add_argument("id", metavar="ID", help="from `memoryd archive`; its start is enough")
    restore.add_argument("more", nargs="*", metavar="ID", help="more items")
    restore.add_argument("--pin", one_of="lifetime", action="store_true", help="make it P0, kept for ever")
    restore.add_argument("--until", one_of="lifetime", metavar="DATE", help="keep it through this day")

    expire = commands.add(
        "expire",
        _expire,
        "archive one section or item now",
        "expire 'Deploys are frozen'",
        "expire 'MEMORY.md#Old project'",
        "expire MEMORY.md:42 --force",
    )
    expire.add_argument(
        "address", metavar="TARGET", help="some of its text, PATH#heading, PATH:LINE or PATH:FROM-TO"
    )
    expire.add_argument("--force", action="store_true", help="even if it is P0")
    for command in (janitor, archive, restore, expire):
        add_workspace_option(command)


def _janitor(args: Args) -> int:
    result = ask(args, "janitor", "workspace", "dry_run", "today", "stamp", "suggest", "adopt", "apply")
    if args.suggest:
        suggestions: Suggestions | AppliedSuggestions = result
        emit(args, suggestions, show_suggestions)
        return report_errors(result.get("errors", []))
    run: JanitorRun = result
    emit(args, run, _show_run)
    return report_errors(run["errors"])


def _show_run(run: JanitorRun) -> None:
    verbs = {"archive": "Archived", "stamp": "Stamped", "write": "Wrote"}
    if run["dryRun"]:
        verbs = {verb: f"Would {verb}" for verb in verbs}
    _show_diff(run.get("diff", ""))
    _show_rows(verbs["archive"], [f"{item['id']}  {_item_row(item)}" for item in run["archived"]])
    _show_rows(verbs["stamp"], [_expiring_row(item) for item in run["stamped"]])
    _show_rows("Expiring within a week", [_expiring_row(item) for item in run["soon"]])
    kept = [f"{item['source']}:{item['line']}  {item['reason']}" for item in run["kept"]]
    _show_rows("Kept with a warning", kept)

    if not run["tags"] and not run["errors"] and not run["warnings"]:
        print(NO_TAGS)
    elif not run["archived"] and not run["errors"]:
        print("Nothing to archive.")
    if run["abstracts"]:
        print(f"{verbs['write']} {counted(len(run['abstracts']), 'abstract')}.")
    if run["commit"]:
        print(f"Committed as {run['commit'][:10]}.")
    if run["archived"] and not run["dryRun"]:
        print_notice(f"Undo one with `{command_for(run, 'restore ID')}`.")
    warn(run["warnings"], _MAX_ROWS)


def _show_diff(diff: str) -> None:
    """Print a unified diff in colour. Its last line ends with a line feed."""
    for line in diff.split("\n")[:-1]:
        if line.startswith(("--- ", "+++ ")):
            print(paint(line, "bold"))
        elif line.startswith("-"):
            print(paint(line, "red"))
        elif line.startswith("+"):
            print(paint(line, "green"))
        else:
            print(paint(line, "dim"))


def _show_rows(title: str, rows: list[str]) -> None:
    """Print the first rows under a title, or nothing if there are none."""
    if not rows:
        return
    print(paint(f"{title} ({len(rows):,}):", "bold"))
    for row in rows[:_MAX_ROWS]:
        print("  " + safe(row))
    if len(rows) > _MAX_ROWS:
        print(f"  and {len(rows) - _MAX_ROWS:,} more; --json lists them all")


def _item_row(item: ItemSummary) -> str:
    return f"{item['source']}:{item['line']}  {_truncate(item['firstLine'])}"


def _expiring_row(item: ExpiringItem) -> str:
    return f"{item['expires']}  {_item_row(item)}"


def _truncate(line: str) -> str:
    if len(line) <= _MAX_LINE_CHARS:
        return line
    return line[: _MAX_LINE_CHARS - 1] + "…"


def show_taken(text: str) -> None:
    """Print the text that a change took, so that a wrong target is noticed at once."""
    lines = text.split("\n")
    for line in lines[:_MAX_ROWS]:
        print(f"  {paint(line, 'dim')}".rstrip())
    if len(lines) > _MAX_ROWS:
        print(f"  and {counted(len(lines) - _MAX_ROWS, 'more line')}; --json has them all")


def _archive(args: Args) -> None:
    result: ArchiveResult = ask(args, "archive", "workspace", "since")
    emit(args, result, _show_archive)


def _show_archive(result: ArchiveResult) -> None:
    for entry in result["items"]:
        first_line = safe(_truncate(entry["firstLine"]))
        print(paint(entry["id"], "path"), entry["expires"], safe(entry["source"]), first_line, sep="  ")
        if replaced_by := entry.get("replacedBy"):
            print("  replaced by:", safe(_truncate(" ".join(replaced_by.split()))))
    if not result["items"]:
        print_notice("No archived items.")
    warn(result["warnings"], _MAX_ROWS)


def _restore(args: Args) -> int:
    result: RestoreResult = ask(
        args, "restore", "workspace", "pin", "until", id=args.id, more=args.more or None
    )
    emit(args, result, _show_restored)
    return report_errors(result["errors"])


def _show_restored(result: RestoreResult) -> None:
    for item in result["restored"]:
        lifetime = "with no expiry"
        if item["expires"]:
            lifetime = f"kept through {item['expires']}"
        print(safe(f"Restored to {item['path']}:{item['line']}, {lifetime}."))
        if replaced := item.get("replaced"):
            print(f"What had replaced it is now in the archive, as {replaced['id']}:")
            show_taken(replaced["text"])
    warn(result["warnings"])


def _expire(args: Args) -> None:
    result: ExpireResult = ask(args, "expire", "workspace", "force", address=args.address)
    emit(args, result, _show_expired)


def _show_expired(result: ExpireResult) -> None:
    size = counted(result["tokens"], "token")
    undo = command_for(result, f"restore {result['id']}")
    print(safe(f"Archived {size} of {result['source']}. Undo with `{undo}`."))
    show_taken(result["text"])
    warn(result["warnings"])
