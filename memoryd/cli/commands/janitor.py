"""`janitor`, `archive`, `restore` and `expire`."""

from memoryd.api.protocol import Json
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit
from memoryd.cli.terminal import complain, paint, remark, safe, warn

_MAX_ROWS = 20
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
    )
    janitor.add_argument("--dry-run", action="store_true", help="show the changes, and make none")
    janitor.add_argument("--today", metavar="DATE", help="act as if it were this day")
    janitor.add_argument(
        "--stamp", action="store_true", help="give the core file's undated P1 and P2 items an expiry"
    )
    janitor.add_argument(
        "--suggest", action="store_true", help="only list the core's old, repeated and oversized sections"
    )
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
        "expire 'MEMORY.md#Old project'",
        "expire MEMORY.md:42",
    )
    expire.add_argument("address", metavar="ADDRESS", help="PATH#heading, PATH:LINE or PATH:FROM-TO")


def _janitor(args: Args) -> int:
    result = ask(args, "janitor", "dry_run", "today", "stamp", "suggest", "adopt")
    emit(args, result, _show_suggestions if args.suggest else _show_run)
    for error in result.get("errors", []):
        complain(error)
    return 1 if result.get("errors") else 0


def _show_run(run: Json) -> None:
    dry = run["dryRun"]
    for line in run.get("diff", "").split("\n")[:-1]:
        style = "bold" if line[:4] in ("--- ", "+++ ") else {"-": "red", "+": "green"}.get(line[:1], "dim")
        print(paint(line, style))
    _rows("Would archive" if dry else "Archived", run["archived"], "{id}  {source}:{line}  {firstLine}")
    _rows("Would stamp" if dry else "Stamped", run["stamped"], "{expires}  {source}:{line}  {firstLine}")
    _rows("Expiring within a week", run["soon"], "{expires}  {source}:{line}  {firstLine}")
    _rows("Kept with a warning", run["kept"], "{source}:{line}  {reason}")
    if not run["tags"] and not run["errors"] and not run["warnings"]:
        print(NO_TAGS)
    elif not run["archived"] and not run["errors"]:
        print("Nothing to archive.")
    if run["abstracts"]:
        print(f"{'Would write' if dry else 'Wrote'} {counted(len(run['abstracts']), 'abstract')}.")
    if run["commit"]:
        print(f"Committed as {run['commit'][:10]}.")
    if run["archived"] and not dry:
        remark("Undo one with `memoryd restore ID`.")
    warn(run["warnings"], _MAX_ROWS)


def _rows(title: str, rows: list[Json], form: str) -> None:
    if rows:
        print(paint(f"{title} ({len(rows):,}):", "bold"))
    for row in rows[:_MAX_ROWS]:
        print("  " + safe(form.format_map(row | {"firstLine": _clipped(row["firstLine"])})))
    if len(rows) > _MAX_ROWS:
        print(f"  and {len(rows) - _MAX_ROWS:,} more; --json lists them all")


def _clipped(line: str) -> str:
    return line if len(line) <= 80 else line[:79] + "…"


def _show_suggestions(result: Json) -> None:
    for section in result["suggestions"]:
        place = paint(f"{section['source']}:{section['line']}", "path")
        print(
            f"{place}  {safe(section['heading'])}  {counted(section['tokens'], 'token')}; {section['reason']}"
        )
        print("  " + safe(section["command"]))
    if total := sum(section["tokens"] for section in result["suggestions"]):
        print(f"Together {counted(total, 'token')} of every conversation. `memoryd restore` undoes a move.")
    else:
        print("No section of the core file is old, repeated or oversized.")


def _archive(args: Args) -> None:
    emit(args, ask(args, "archive", "since"), _show_archive)


def _show_archive(result: Json) -> None:
    for item in result["items"]:
        print(
            paint(item["id"], "path"),
            item["expires"],
            safe(item["source"]),
            safe(_clipped(item["firstLine"])),
            sep="  ",
        )
    if not result["items"]:
        remark("No archived items.")
    warn(result["warnings"], _MAX_ROWS)


def _restore(args: Args) -> int:
    result = ask(args, "restore", "pin", "until", id=args.id, more=args.more or None)
    emit(args, result, _show_restored)
    for error in result["errors"]:
        complain(error)
    return 1 if result["errors"] else 0


def _show_restored(result: Json) -> None:
    for item in result["restored"]:
        kept = f"kept through {item['expires']}" if item["expires"] else "with no expiry"
        print(safe(f"Restored to {item['path']}:{item['line']}, {kept}."))
    warn(result["warnings"])


def _expire(args: Args) -> None:
    result = ask(args, "expire", address=args.address)
    emit(args, result, _show_expired)


def _show_expired(result: Json) -> None:
    size = counted(result["tokens"], "token")
    print(safe(f"Archived {size} of {result['source']}. Undo with `memoryd restore {result['id']}`."))
    warn(result["warnings"])
