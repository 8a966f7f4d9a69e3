"""The commands for agents and their hosts: `load`, `remember`, `digest`, `mcp` and `hook`."""

from __future__ import annotations

import sys

from memoryd.api.errors import UsageError
from memoryd.api.protocol import MAX_REQUEST_BYTES, REASONS, TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.commands.janitor import show_taken
from memoryd.cli.declare import Args, Commands, add_workspace_option, ask, emit
from memoryd.cli.terminal import print_notice, print_verbatim, safe, safe_lines, warn
from memoryd.system.paths import current_folder, guess_root, named_root, personal_root

if TYPE_CHECKING:
    from memoryd.api.context import LoadResult
    from memoryd.api.janitor import TakenText
    from memoryd.api.writing import DigestResult, RememberResult

# The options of `remember` that add a labelled line to the log, each with its help.
_FIELDS = {
    "title": "the entry's subject",
    "cause": "why it happened",
    "fix": "what fixed it",
    "rule": "the rule that this should change",
    "next": "what is still to do",
}


def declare(commands: Commands) -> None:
    _declare_load(commands)
    _declare_remember(commands)
    _declare_digest(commands)
    _declare_host_commands(commands)


def _declare_load(commands: Commands) -> None:
    load = commands.add(
        "load",
        _load,
        "print what an agent should read first",
        "load",
        "load 'how do we deploy?' --budget 1000",
    )
    load.add_argument("question", nargs="*", metavar="QUESTION", help="add its best passages")
    load.add_argument("--budget", type=int, metavar="TOKENS", help="never more than this (default: 2000)")
    load.add_argument("--shared", action="store_true", help="leave out what is personal or private")
    load.add_argument("--workspace", metavar="NAME", help="only this linked workspace; . is the one here")


def _declare_remember(commands: Commands) -> None:
    remember = commands.add(
        "remember",
        _remember,
        "write to today's log; searchable on return",
        "remember 'Staging moved to eu-west-1'",
        "remember 'Settled twice' --title Countdown --cause 'two timers' --fix 'server clock'",
        "remember 'Never deploy on Friday' --priority P0 --because decision,loss",
        "remember 'Staging moved to us-east-2' --replaces 'Staging runs in eu-west-1'",
        "remember 'Deploys are frozen' --until 2026-12-31",
        "remember 'I prefer tabs' --workspace personal",
    )
    remember.add_argument("text", nargs="+", metavar="TEXT", help="or - for standard input")
    remember.add_argument(
        "--replaces", metavar="TARGET", help="the item that this corrects: some of its text, or its address"
    )
    remember.add_argument("--until", metavar="DATE", help="it expires when this day ends")
    for name, meaning in _FIELDS.items():
        remember.add_argument(f"--{name}", metavar="TEXT", help=meaning)
    remember.add_argument("--outcome", choices=("ok", "failed"))
    remember.add_argument(
        "--file", action="append", metavar="PATH", help="a file that it concerns; repeatable"
    )
    remember.add_argument(
        "--because", metavar="A,B", help="for --priority, two or more of: " + ", ".join(REASONS)
    )
    remember.add_argument(
        "--priority",
        one_of="place",
        choices=("P0", "P1", "P2"),
        type=str.upper,
        help="write to the core file instead",
    )
    remember.add_argument(
        "--lesson", one_of="place", action="store_true", help="write to memory/lessons/ instead"
    )
    remember.add_argument(
        "--state",
        one_of="place",
        action="store_true",
        help="replace SESSION-STATE.md; the old text goes to the log",
    )
    add_workspace_option(remember)


def _declare_digest(commands: Commands) -> None:
    digest = commands.add(
        "digest", _digest, "summarize the logs into memory/insights/", "digest", "digest --month 2026-06"
    )
    digest.add_argument("date", nargs="?", metavar="DATE", help="a day in the period (default: today)")
    digest.add_argument(
        "--week",
        one_of="period",
        dest="period",
        action="store_const",
        const="week",
        help="Monday to Sunday (the default)",
    )
    digest.add_argument(
        "--month",
        one_of="period",
        dest="period",
        action="store_const",
        const="month",
        help="the calendar month",
    )
    add_workspace_option(digest)


def _declare_host_commands(commands: Commands) -> None:
    mcp = commands.add(
        "mcp", _mcp, "serve the memory to an agent over MCP, on stdio", "mcp --read-only", json=False
    )
    mcp.add_argument("--read-only", action="store_true", help="leave out the tools that write")
    mcp.add_argument("--client", metavar="NAME", help="for a host that gives no name of its own: hermes")

    hook = commands.add(
        "hook", _hook, "handle an agent host's event from stdin; always exits 0", "hook claude", json=False
    )
    hook.add_argument("host", metavar="HOST", help="claude, codex, cursor, gemini or generic")


def _load(args: Args) -> None:
    question = " ".join(args.question) or None
    result: LoadResult = ask(args, "load", "budget", "shared", "workspace", question=question)
    emit(args, result, _show_load)


def _show_load(result: LoadResult) -> None:
    if result["text"]:
        print_verbatim(result["text"])
    else:
        print_notice("Nothing to load: no core file, session state or recent log has any text yet.")
    warn(result.get("warnings", []))


def _remember(args: Args) -> None:
    text = " ".join(args.text)
    if text == "-":
        text = _read_stdin()
    reasons = args.because
    if reasons:
        reasons = reasons.replace("，", " ").replace(",", " ").lower().split()
    options = (*_FIELDS, "outcome", "priority", "lesson", "state", "replaces", "until")
    result: RememberResult = ask(
        args, "remember", "workspace", *options, text=text, files=args.file, because=reasons
    )
    emit(args, result, _show_remembered)
    if args.json or args.workspace or named_root(args.directory) or guess_root(current_folder()):
        return
    print_notice(f"There is no workspace here, so that is in your personal one, {personal_root()}.")


def _read_stdin() -> str:
    try:
        return sys.stdin.buffer.read(MAX_REQUEST_BYTES // 2).decode("utf-8-sig")
    except UnicodeError:  # the size limit can also cut a character in two
        raise UsageError("Standard input is not UTF-8 text of 100,000 characters or fewer.") from None


def _show_remembered(result: RememberResult) -> None:
    where = f"{result['path']}:{result['line']}"
    if result.get("expires"):
        where += f", through {result['expires']}"
    if result["written"]:
        print(safe(f"Written to {where}."))
    else:
        print(safe(f"Already in {where}."))
    if replaced := result.get("replaced"):
        _show_replaced(replaced)
    for item in result.get("similar", []):
        print(safe(f"Similar, at {item['path']}:{item['line']}: {' '.join(item['text'].split())}"))
        if command := item.get("command"):
            print(safe_lines(f"  If this corrects it: {command}"))
    warn(result["warnings"])


def _show_replaced(replaced: TakenText) -> None:
    if replaced["id"]:
        print(f"It replaces this text, which `memoryd restore {replaced['id']}` brings back:")
    else:
        print(safe(f"It replaces {replaced['path']}:{replaced['line']}, which stays in the log as history:"))
    show_taken(replaced["text"])


def _digest(args: Args) -> None:
    result: DigestResult = ask(args, "digest", "workspace", "period", date=args.date)
    emit(args, result, _show_digest)


def _show_digest(result: DigestResult) -> None:
    logs = f"{counted(result['logs'], 'log')} from {result['from']} to {result['to']}"
    if result["path"]:
        findings = f"{counted(result['entries'], 'finding')} on {counted(result['subjects'], 'subject')}"
        print(f"{result['path']}: {findings}, in {logs}.")
    else:
        print(f"Nothing to summarize in {logs}.")
    if not result["entries"]:
        print_notice(
            "A digest gathers lines such as `Decision: …`, `根因：…` and `Next: …`; see `remember --help`."
        )
    warn(result["warnings"])


def _mcp(args: Args) -> None:
    from memoryd.integrations.mcp.sdk import import_sdk

    import_sdk()
    from memoryd.integrations.mcp.server import serve

    serve(args.directory, args.read_only, args.client)


def _hook(args: Args) -> None:
    from memoryd.integrations.hosts.hook import run_hook

    run_hook(args.host, args.directory)
