"""`related`, `map`, `graph` and `check`."""

import json
import os
import sys

from memoryd.api.errors import UsageError
from memoryd.api.protocol import Json, escaped
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, ask, emit
from memoryd.cli.terminal import paint, remark, safe, safe_lines, say_freshness
from memoryd.system.paths import find_root, is_within

_FORMATS = {".html": "html", ".mmd": "mermaid", ".dot": "dot", ".gv": "dot", ".json": "json"}


def declare(commands: Commands) -> None:
    related = commands.add(
        "related",
        _related,
        "what to review when a file changes",
        "related src/lock.py",
        "related --changed main",
    )
    related.add_argument(
        "paths", nargs="*", metavar="PATH", help="a file, a folder, or an id such as ADR-036"
    )
    about = "also what git reports as changed since REF (default: HEAD)"
    related.add_argument("--changed", nargs="?", const="HEAD", metavar="REF", help=about)
    related.add_argument("-n", "--max-results", type=int, metavar="N", help="at most this many (default: 10)")

    tree = commands.add("map", _map, "show the tree of notes", "map", "map docs --depth 1 --budget 300")
    tree.add_argument("path", nargs="?", metavar="PATH", help="a folder (default: the whole workspace)")
    tree.add_argument("--depth", type=int, metavar="N", help="how many levels (default: 3)")
    tree.add_argument("--budget", type=int, metavar="TOKENS", help="fold it to fit (default: 1500)")

    graph = commands.add(
        "graph",
        _graph,
        "draw the links between notes",
        "graph -o graph.html",
        "graph ADR-036 --format mermaid",
    )
    graph.add_argument("path", nargs="?", metavar="PATH", help="only a folder, or what is around a file")
    about = "default: by the name of FILE, else html"
    graph.add_argument("--format", choices=("html", "mermaid", "dot", "json"), help=about)
    graph.add_argument("-o", "--output", metavar="FILE", help="write it here, not to standard output")
    about = "keep the best connected (default: 3000 in html, 100 in mermaid)"
    graph.add_argument("--max-nodes", type=int, metavar="N", help=about)

    check = commands.add(
        "check", _check, "lint the notes; exits 1 on errors", "check", "check docs --disable broken-heading"
    )
    check.add_argument("paths", nargs="*", metavar="PATH", help="only these notes or folders")
    about = "don't report this, as with check.disable; may be repeated"
    check.add_argument("--disable", action="append", default=[], metavar="CODE", help=about)


def _meant(args: Args, path: str | None) -> str | None:
    """A path as the shell completes it, if that is in the workspace; any other starts at the root."""
    if path and os.path.lexists(path):
        folder, name = os.path.split(os.path.abspath(path))
        whole, root = os.path.join(os.path.realpath(folder), name), find_root(args.directory)
        if is_within(whole, root):
            return os.path.relpath(whole, root)
    return path


def _related(args: Args) -> None:
    paths = [_meant(args, path) for path in args.paths]
    emit(args, ask(args, "related", "changed", "max_results", paths=paths), _show_related)


def _show_related(answer: Json) -> None:
    for line in answer["text"].split("\n") if answer["results"] else ():
        path, _, facts = line.rpartition("  ")
        print(safe(line) if line.startswith("  ") else f"{paint(path, 'path')}  {paint(facts, 'dim')}")
    if not answer["results"]:
        remark(answer["text"])
    say_freshness(answer)


def _map(args: Args) -> None:
    emit(args, ask(args, "map", "depth", "budget", path=_meant(args, args.path)), _show_map)


def _show_map(answer: Json) -> None:
    for line in answer["text"].split("\n"):
        name, dash, about = line.partition(" — ")
        print(safe(name) + paint(dash + about, "dim"))
    say_freshness(answer)


def _graph(args: Args) -> None:
    by_name = _FORMATS.get(os.path.splitext(args.output or "")[1].lower(), "html")
    form = args.format or ("json" if args.json else by_name)
    if form == "html" and not args.output and not args.json and sys.stdout.isatty():
        raise UsageError("The page is for a browser. Write it to a file: memoryd graph -o graph.html")
    answer = ask(args, "graph", "max_nodes", path=_meant(args, args.path), format=form)
    text = escaped(json.dumps(answer, ensure_ascii=False)) if form == "json" or args.json else answer["text"]
    if args.output:
        with open(args.output, "w", encoding="utf-8", errors="replace") as file:
            print(text, file=file)
        remark(f"Wrote {args.output}.")
    else:
        print(safe_lines(text) if sys.stdout.isatty() else text)
    if nodes := answer["omittedNodes"]:
        remark(f"Left out {counted(nodes, 'less connected file')}; name a folder, or raise --max-nodes.")
    if edges := answer["omittedEdges"]:
        remark(f"Left out {counted(edges, 'weaker link')}, since Mermaid draws no more; name a folder.")
    say_freshness(answer)


def _check(args: Args) -> int:
    from memoryd.cli.local.check import check

    paths = [_meant(args, path) or "" for path in args.paths]
    report = check(find_root(args.directory), paths, args.disable)
    emit(args, report, _show_findings)
    return 0 if report["ok"] else 1


def _show_findings(report: Json) -> None:
    for found in report["findings"]:
        error = found["severity"] == "error"
        place = paint(f"{found['path']}:{found['line']}:", "path")
        code = paint(found["code"], "red" if error else "bold")
        print(place, code, safe(found["message"]) + paint("" if error else " (warning)", "dim"))
    errors = sum(found["severity"] == "error" for found in report["findings"])
    counts = f"{counted(errors, 'error')} and {counted(len(report['findings']) - errors, 'warning')}"
    remark(f"{counts if report['findings'] else 'No problems'} in {counted(report['files'], 'note')}.")
    for warning in report["warnings"]:
        remark(f"warning: {warning}")
