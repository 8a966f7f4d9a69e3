"""The `forget` command."""

from __future__ import annotations

import sys

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, add_workspace_option, ask, emit
from memoryd.cli.terminal import paint, print_notice, report_errors, safe, warn

if TYPE_CHECKING:
    from memoryd.api.forget import ForgetResult

_MAX_NAMED = 10


def declare(commands: Commands) -> None:
    forget = commands.add(
        "forget",
        _forget,
        "erase a text for good, from the notes and from all that was derived from them",
        "forget 'hunter2' --dry-run",
        "forget MEMORY.md:42",
        "forget -",
    )
    forget.add_argument(
        "target",
        metavar="TARGET",
        help="the text, or PATH:LINE, PATH:FROM-TO or PATH#heading; - reads it from standard input",
    )
    forget.add_argument("--dry-run", action="store_true", help="list the items, and erase nothing")
    forget.add_argument("--yes", action="store_true", help="erase without asking")
    forget.add_argument("--all", action="store_true", help="erase even if there are more than 20 items")
    add_workspace_option(forget)


def _forget(args: Args) -> int:
    target = _read_target(args.target)
    listed: ForgetResult = ask(args, "forget", "workspace", target=target, dryRun=True)
    if args.dry_run:
        emit(args, listed, _show_dry_run)
        return 0
    if not args.json:
        _show_items(listed)
    if listed["needsAll"] and not args.all:
        raise UsageError("Nothing was erased. With more than 20 items, add --all, or give more of the text.")
    if not args.yes:
        _require_agreement(args, listed)
    # With the ids, the daemon erases nothing that was not listed, even if it gets the request twice.
    ids = [item["id"] for item in listed["items"]]
    result: ForgetResult = ask(args, "forget", "workspace", "all", target=target, yes=True, confirmed=ids)
    emit(args, result, _show_erased)
    return report_errors(result["errors"])


def _read_target(target: str) -> str:
    if target != "-":
        return target
    if not sys.stdin.isatty():
        return sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").strip()
    import getpass  # it would slow the start of every command

    try:
        return getpass.getpass("Text to forget (not shown): ")
    except EOFError:
        return ""


def _require_agreement(args: Args, listed: ForgetResult) -> None:
    """Ask on the terminal, and raise unless the answer is yes."""
    if args.json or not (sys.stdin.isatty() or (args.target == "-" and sys.stderr.isatty())):
        raise UsageError("Nothing was erased. It can't be undone, so with no terminal to ask on, add --yes.")
    question = f"Erase {counted(len(listed['items']), 'item')} for good?"
    if not listed["items"]:
        question = "No note holds that text. Erase any trace of it from the index and the journal?"
    print_notice(f"{question} This can't be undone. [y/N]")
    if sys.stdin.isatty():
        answer = sys.stdin.readline()
    else:  # standard input has brought the text
        with open("/dev/tty") as terminal:
            answer = terminal.readline()
    if answer.strip().lower() not in ("y", "yes"):
        raise MemorydError("Nothing was erased.")


def _show_items(result: ForgetResult) -> None:
    for item in result["items"]:
        if item["kind"] == "name":
            print(paint(item["path"], "path"), safe(f"(to be renamed {result['renamed'][item['path']]})"))
            continue
        address = f"{item['path']}:{item['startLine']}"
        if item["endLine"] > item["startLine"]:
            address += f"-{item['endLine']}"
        if item["kind"] == "copy":
            address += " (only what was copied here)"
        print(paint(address, "path"))
        for line in item["text"].split("\n"):
            print("  " + safe(line))


def _show_dry_run(result: ForgetResult) -> None:
    _show_items(result)
    if result["needsAll"]:
        print(f"Would erase {counted(len(result['items']), 'item')}, with --all.")
    elif result["items"]:
        print(f"Would erase {counted(len(result['items']), 'item')}.")
    else:
        print("No note holds that text.")
    _show_what_is_left(result)


def _show_erased(result: ForgetResult) -> None:
    if result["errors"]:
        print(f"Changed {counted(len(result['changedPaths']), 'file')}, but the text is not gone.")
    elif result["items"]:
        print(f"Erased {counted(len(result['items']), 'item')}, and purged the index, journal and logs.")
    else:
        print("No note holds that text. Purged the index, journal and logs.")
    _show_what_is_left(result)
    print("If it was a password or a key, rotate it: backups and the agent's transcripts may still have it.")


def _show_what_is_left(result: ForgetResult) -> None:
    if result["byAddress"]:
        _show_some("The same words are also here; give them as the target to erase them all", result["left"])
    else:
        _show_some("It stays in these files, which memoryd does not change", result["left"])
    commits = [commit[:10] for commit in result["git"]["commits"]]
    _show_some("These git commits still hold it, and memoryd never rewrites them", commits)
    _show_some("It is staged in git, until you `git add` these paths", result["git"]["staged"])
    warn(result["warnings"])


def _show_some(title: str, names: list[str]) -> None:
    """Print the first names under a title, or nothing if there are none."""
    if names:
        print(paint(f"{title}:", "bold"))
    for name in names[:_MAX_NAMED]:
        print("  " + safe(name))
    if len(names) > _MAX_NAMED:
        print(f"  and {len(names) - _MAX_NAMED:,} more; --json lists them all")
