"""`search` and `get`."""

import sys

from memoryd.api.protocol import LAYERS, MODES, ROLES, Json
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit
from memoryd.cli.terminal import complain, highlight, paint, remark, safe_lines, say_freshness

_SEARCH_OPTIONS = "max_results min_score fresh path since until user role layer include_archive mode explain"


def declare(commands: Commands) -> None:
    search = commands.add(
        "search",
        _search,
        "find passages",
        "search 倒计时 乐观锁 --max-results 3",
        "search 'how do we deploy?' --role decision --since 2026-06",
        """search '"this exact phrase"'""",
    )
    search.add_argument("query", nargs="+", metavar="QUERY", help="words or a question; in quotes, a phrase")
    search.add_argument("-n", "--max-results", type=int, metavar="N", help="at most this many (default: 5)")
    search.add_argument("--min-score", type=float, metavar="X", help="leave out weaker results (0 to 1)")
    search.add_argument("--fresh", action="store_true", help="save first")
    search.add_argument("--path", metavar="GLOB", help="only notes that match, as in .gitignore")
    search.add_argument("--since", metavar="D", help="only from this day on: 2026-06-28, 2026-06, 7d, today")
    search.add_argument("--until", metavar="D", help="only up to and including this day")
    search.add_argument("--user", metavar="U", help="only notes in memory/U/")
    search.add_argument("--role", choices=ROLES, metavar="R", help="only one of: " + ", ".join(ROLES))
    search.add_argument(
        "--layer", choices=LAYERS, type=str.upper, metavar="L", help="L0 abstracts, L1 distilled, L2 raw"
    )
    search.add_argument("--include-archive", action="store_true", help="also what is archived or expired")
    search.add_argument("--mode", choices=MODES, help="by words, by meaning, or both (default: auto)")
    search.add_argument("--explain", action="store_true", help="show why each result ranks where it does")

    get = commands.add(
        "get", _get, "read a part of a note", "get MEMORY.md:10-20", "get 'docs/adr/ADR-036.md#根因'"
    )
    get.add_argument("path", metavar="PATH[:FROM[-TO]|#heading]", help="from the workspace's root")
    get.add_argument("--from", type=int, metavar="N", help="the first line")
    get.add_argument("--lines", type=int, metavar="N", help="how many lines (default: 120)")


def _search(args: Args) -> None:
    query = " ".join(word.strip() for word in args.query)
    marked = not args.json and sys.stdout.isatty()
    emit(args, ask(args, "search", *_SEARCH_OPTIONS.split(), query=query, highlights=marked), _show_results)


def _show_results(answer: Json) -> None:
    for n, result in enumerate(answer["results"]):
        lines = "-".join(map(str, dict.fromkeys((result["startLine"], result["endLine"]))))
        stale = "stale" if result["freshness"] == "stale" else None
        facts = [result["role"], stale, result["date"], f"{result['tier']} {result['score']:.2f}"]
        facts.append("changed since the last save" if result.get("stale") else None)
        print(
            "\n" * bool(n) + paint(f"{result['path']}:{lines}", "path"),
            paint(" · ".join(filter(None, facts)), "dim"),
            sep="  ",
        )
        if result["heading"] and result["heading"] not in result["snippet"]:
            print("  " + paint(f"§ {result['heading']}", "dim"))
        for line in highlight(result["snippet"], result.get("highlights", [])).split("\n"):
            if line.strip():
                print("  " + line)
        if explain := result.get("explain"):
            factors = (f"{name} {value}" for name, value in explain["factors"].items())
            print(
                "  " + paint(" · ".join([f"terms: {' '.join(explain['terms']) or 'none'}", *factors]), "dim")
            )
    if not answer["results"]:
        remark("No match.")
    if hidden := answer.get("hidden"):
        remark(f"{counted(hidden, 'archived or expired hit')} left out; see them with --include-archive.")
    if semantic := answer.get("semantic"):
        how = (
            "Searched by keyword alone."
            if semantic["state"] == "missing"
            else "Searched by meaning only in part."
        )
        remark(f"{how} {semantic['reason']}")
    say_freshness(answer)


def _get(args: Args) -> int:
    result = ask(args, "get", "from", "lines", path=args.path)
    emit(args, result, _show_part)
    if result["status"] != "ok":
        complain(result["error"])
        return 1
    return 0


def _show_part(part: Json) -> None:
    if part["lines"]:
        print(safe_lines(part["text"]) if sys.stdout.isatty() else part["text"])
    elif part["status"] == "ok":
        remark(f"{part['path']} has no line {part['from']}.")
    if "nextFrom" in part:
        remark(f"More follows, from line {part['nextFrom']}.")
    elif part.get("truncated"):
        remark("The line goes on; read all of it with --lines 1.")
