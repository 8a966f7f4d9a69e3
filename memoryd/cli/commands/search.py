"""The commands that find and read notes: `search` and `get`."""

from __future__ import annotations

import sys

from memoryd.api.protocol import LAYERS, MODES, ROLES, TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit
from memoryd.cli.terminal import highlight, paint, print_error, print_notice, print_verbatim, show_freshness

if TYPE_CHECKING:
    from memoryd.api.context import GetResult
    from memoryd.api.search import Explanation, Pointer, SearchHit, SearchResult

_SEARCH_OPTIONS = (
    "max_results",
    "min_score",
    "fresh",
    "path",
    "since",
    "until",
    "user",
    "role",
    "layer",
    "include_archive",
    "mode",
    "explain",
    "sort",
    "workspace",
    "shared",
)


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
    search.add_argument(
        "--tag", action="append", metavar="T", help="only notes with this tag; may be repeated"
    )
    search.add_argument("--since", metavar="D", help="only from this day on: 2026-06-28, 2026-06, 7d, today")
    search.add_argument("--until", metavar="D", help="only up to and including this day")
    search.add_argument("--user", metavar="U", help="only notes in memory/U/")
    search.add_argument("--role", choices=ROLES, metavar="R", help="only one of: " + ", ".join(ROLES))
    search.add_argument(
        "--layer", choices=LAYERS, type=str.upper, metavar="L", help="L0 abstracts, L1 distilled, L2 raw"
    )
    search.add_argument("--include-archive", action="store_true", help="also what is archived or expired")
    search.add_argument("--mode", choices=MODES, help="by words, by meaning, or both (default: auto)")
    search.add_argument("--sort", choices=("score", "date"), help="date: the good matches, newest first")
    search.add_argument("--explain", action="store_true", help="show why each result ranks where it does")
    search.add_argument("--workspace", metavar="NAME", help="only this linked workspace; . is the one here")
    search.add_argument("--shared", action="store_true", help="leave out what is personal or private")

    get = commands.add(
        "get", _get, "read a part of a note", "get MEMORY.md:10-20", "get 'docs/adr/ADR-036.md#根因'"
    )
    get.add_argument(
        "path", metavar="PATH[:FROM[-TO]|#heading]", help="from the workspace's root, or absolute"
    )
    get.add_argument("--from", type=int, metavar="N", help="the first line")
    get.add_argument("--lines", type=int, metavar="N", help="how many lines (default: 120)")
    get.add_argument("--workspace", metavar="NAME", help="PATH starts at the root of this linked workspace")


def _search(args: Args) -> None:
    query = " ".join(word.strip() for word in args.query)  # the parser puts a space before a word like -x
    highlights = not args.json and sys.stdout.isatty()
    tag = ",".join(args.tag or ()) or None
    result: SearchResult = ask(args, "search", *_SEARCH_OPTIONS, query=query, highlights=highlights, tag=tag)
    emit(args, result, _show_search)


def _show_search(result: SearchResult) -> None:
    for index, hit in enumerate(result["results"]):
        if index > 0:
            print()
        _show_hit(hit)
    if not result["results"]:
        print_notice("No match.")
    if hidden := result.get("hidden"):
        print_notice(
            f"{counted(hidden, 'archived or expired hit')} left out; see them with --include-archive."
        )
    if semantic := result.get("semantic"):
        if semantic["state"] == "missing":
            print_notice(f"Searched by keyword alone. {semantic['reason']}")
        else:
            print_notice(f"Searched by meaning only in part. {semantic['reason']}")
    show_freshness(result)


def _show_hit(hit: SearchHit) -> None:
    print(paint(_address(hit), "path"), paint(_labels(hit), "dim"), sep="  ")
    if hit["heading"] and hit["heading"] not in hit["snippet"]:
        print("  " + paint(f"§ {hit['heading']}", "dim"))
    snippet = highlight(hit["snippet"], hit.get("highlights", []))
    for line in snippet.split("\n"):
        if line.strip():
            print("  " + line)
    if newer := hit.get("newer"):
        print("  " + paint(_describe_pointer(newer), "bold"))
    if replaced_by := hit.get("replacedBy"):
        print("  " + paint("→ replaced by: " + " ".join(replaced_by.split()), "bold"))
    if explanation := hit.get("explain"):
        print("  " + paint(_describe_explanation(explanation), "dim"))


def _address(hit: SearchHit) -> str:
    if hit["startLine"] == hit["endLine"]:
        return f"{hit['path']}:{hit['startLine']}"
    return f"{hit['path']}:{hit['startLine']}-{hit['endLine']}"


def _labels(hit: SearchHit) -> str:
    """Return what follows a hit's address, such as "log · 2026-06-28 · keyword 0.71"."""
    labels = [hit["role"]]
    if "workspace" in hit:
        labels.insert(0, hit["workspace"])
    if hit["freshness"] == "stale":
        labels.append("stale")
    if hit["date"]:
        labels.append(hit["date"])
    labels.append(f"{hit['tier']} {hit['score']:.2f}")
    if hit.get("stale"):
        labels.append("changed since the last save")
    return " · ".join(labels)


def _describe_pointer(newer: Pointer) -> str:
    line = f"→ newer: {newer['path']}:{newer['startLine']}"
    if newer["date"]:
        line += f" ({newer['date']})"
    return line


def _describe_explanation(explanation: Explanation) -> str:
    terms = " ".join(explanation["terms"]) or "none"
    parts = [f"terms: {terms}"]
    for name, value in explanation["factors"].items():
        parts.append(f"{name} {value}")
    return " · ".join(parts)


def _get(args: Args) -> int:
    result: GetResult = ask(args, "get", "from", "lines", "workspace", path=args.path)
    emit(args, result, _show_part)
    if result["status"] != "ok":
        print_error(result["error"])
        return 1
    return 0


def _show_part(part: GetResult) -> None:
    if part["lines"]:
        print_verbatim(part["text"])
    elif part["status"] == "ok":
        print_notice(f"{part['path']} has no line {part['from']}.")
    if "nextFrom" in part:
        print_notice(f"More follows, from line {part['nextFrom']}.")
    elif part.get("truncated"):
        print_notice("The line goes on; read all of it with --lines 1.")
