"""`load`, `remember`, `digest`, `mcp` and `hook`."""

import sys

from memoryd.api.errors import UsageError
from memoryd.api.protocol import MAX_REQUEST_BYTES, REASONS, Json
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit, state_of
from memoryd.cli.terminal import remark, safe, safe_lines, warn

_FIELDS = {
    "title": "the entry's subject",
    "cause": "why it happened",
    "fix": "what mended it",
    "rule": "the rule that this should change",
    "next": "what is still to do",
}


def declare(commands: Commands) -> None:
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

    remember = commands.add(
        "remember",
        _remember,
        "write to today's log; searchable on return",
        "remember 'Staging moved to eu-west-1'",
        "remember 'Settled twice' --title Countdown --cause 'two timers' --fix 'server clock'",
        "remember 'Never deploy on Friday' --priority P0 --because decision,loss",
    )
    remember.add_argument("text", nargs="+", metavar="TEXT", help="or - for standard input")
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

    digest = commands.add(
        "digest", _digest, "distil the logs into memory/insights/", "digest", "digest --month 2026-06"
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

    mcp = commands.add(
        "mcp", _mcp, "serve the memory to an agent over MCP, on stdio", "mcp --read-only", json=False
    )
    mcp.add_argument("--read-only", action="store_true", help="leave out the tools that write")

    hook = commands.add(
        "hook", _hook, "handle an agent host's event from stdin; always exits 0", "hook claude", json=False
    )
    hook.add_argument("host", metavar="HOST", help="claude, codex or cursor")


def _load(args: Args) -> None:
    emit(args, ask(args, "load", "budget", "shared", question=" ".join(args.question) or None), _show_load)


def _show_load(result: Json) -> None:
    if result["text"]:
        print(safe_lines(result["text"]) if sys.stdout.isatty() else result["text"])
    else:
        remark("Nothing to load: there is no core file, session state or recent log to show.")


def _remember(args: Args) -> None:
    text = " ".join(args.text)
    if text == "-":
        try:
            text = sys.stdin.buffer.read(MAX_REQUEST_BYTES // 2).decode("utf-8-sig")
        except UnicodeError:
            raise UsageError("Standard input is not UTF-8 text of 100,000 characters or fewer.") from None
    because = args.because and args.because.replace("，", ",").replace(",", " ").lower().split()
    options = (*_FIELDS, "outcome", "priority", "lesson", "state")
    emit(args, ask(args, "remember", *options, text=text, files=args.file, because=because), _show_remembered)


def _show_remembered(result: Json) -> None:
    through = f", through {result['expires']}" if result.get("expires") else ""
    verb = "Written to" if result["written"] else "Already in"
    print(safe(f"{verb} {result['path']}:{result['line']}{through}."))
    for item in result.get("similar", []) if result["written"] else []:
        print(safe(f"Similar, at {item['path']}:{item['line']}: {item['text'].strip()}"))
    warn(result["warnings"])


def _digest(args: Args) -> None:
    emit(args, ask(args, "digest", "period", date=args.date), _show_digest)


def _show_digest(result: Json) -> None:
    logs = f"{counted(result['logs'], 'log')} from {result['from']} to {result['to']}"
    found = f"{counted(result['entries'], 'finding')} on {counted(result['subjects'], 'subject')}"
    print(f"{result['path']}: {found}, in {logs}." if result["path"] else f"Nothing to distil in {logs}.")
    if not result["entries"]:
        remark("A digest gathers lines such as `Cause: …`, `根因：…` and `Next: …`; see `remember --help`.")
    warn(result["warnings"])


def _mcp(args: Args) -> None:
    from memoryd.integrations.mcp import serve

    serve(state_of(args).root, args.read_only)


def _hook(args: Args) -> None:
    from memoryd.integrations.hosts.hook import run_hook

    run_hook(args.directory)
