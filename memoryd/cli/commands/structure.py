"""The commands about how the notes fit together: `related`, `map`, `graph` and `check`."""

from __future__ import annotations

import os
import sys

from memoryd.api.errors import UsageError
from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, as_json, ask, emit
from memoryd.cli.terminal import paint, print_notice, print_verbatim, safe, show_freshness
from memoryd.system.paths import OutsideWorkspaceError, find_root, from_root

if TYPE_CHECKING:
    from memoryd.api.context import GraphResult, MapResult, RelatedResult
    from memoryd.lint.findings import CheckResult

_FORMAT_BY_SUFFIX = {".html": "html", ".mmd": "mermaid", ".dot": "dot", ".gv": "dot", ".json": "json"}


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
    help_text = "also what git reports as changed since REF (default: HEAD)"
    related.add_argument("--changed", nargs="?", const="HEAD", metavar="REF", help=help_text)
    related.add_argument("-n", "--max-results", type=int, metavar="N", help="at most this many (default: 10)")
    related.add_argument("--workspace", metavar="NAME", help="only this linked workspace; . is the one here")

    tree = commands.add("map", _map, "show the tree of notes", "map", "map docs --depth 1 --budget 300")
    tree.add_argument("path", nargs="?", metavar="PATH", help="a folder (default: the whole workspace)")
    tree.add_argument("--depth", type=int, metavar="N", help="how many levels (default: 3)")
    tree.add_argument("--budget", type=int, metavar="TOKENS", help="shorten it to fit (default: 1500)")

    graph = commands.add(
        "graph",
        _graph,
        "draw the links between notes",
        "graph -o graph.html",
        "graph ADR-036 --format mermaid",
    )
    graph.add_argument("path", nargs="?", metavar="PATH", help="only a folder, or what is around a file")
    help_text = "default: by the name of FILE, else html"
    graph.add_argument("--format", choices=("html", "mermaid", "dot", "json"), help=help_text)
    graph.add_argument("-o", "--output", metavar="FILE", help="write it here, not to standard output")
    help_text = "keep the best connected (default: 3000 in html, 100 in mermaid)"
    graph.add_argument("--max-nodes", type=int, metavar="N", help=help_text)

    check = commands.add(
        "check", _check, "lint the notes; exits 1 on errors", "check", "check docs --disable broken-heading"
    )
    check.add_argument("paths", nargs="*", metavar="PATH", help="only these notes or folders")
    help_text = "don't report this, as with check.disable; may be repeated"
    check.add_argument("--disable", action="append", default=[], metavar="CODE", help=help_text)


def _request_path(args: Args, typed: str | None) -> str | None:
    """Return the path to send for one that the user typed.

    A shell completes paths from the current folder, so that reading wins if it names something in the
    workspace. Any other path is sent as it is, and so starts at the root.
    """
    if not typed or not os.path.lexists(typed):
        return typed
    try:
        return from_root(os.path.abspath(typed), find_root(args.directory)) or "."
    except OutsideWorkspaceError:
        return typed


def _related(args: Args) -> None:
    paths = [_request_path(args, path) or "" for path in args.paths]
    # A path such as ../notes/a.md may lead into a linked workspace, whose files have absolute paths.
    paths = [
        os.path.abspath(path) if path.startswith("../") and os.path.lexists(path) else path for path in paths
    ]
    result: RelatedResult = ask(args, "related", "changed", "max_results", "workspace", paths=paths)
    emit(args, result, _show_related)


def _show_related(result: RelatedResult) -> None:
    for file in result["results"]:
        labels = [file["role"]]
        if "workspace" in file:
            labels.insert(0, file["workspace"])
        if file["freshness"] == "stale":
            labels.append("stale")
        labels.append(f"{file['score']:.2f}")
        print(paint(file["path"], "path"), paint(" · ".join(labels), "dim"), sep="  ")
        print("  " + safe(file["reason"]))
    if not result["results"]:
        print_notice(result["text"])
    show_freshness(result)


def _map(args: Args) -> None:
    result: MapResult = ask(args, "map", "depth", "budget", path=_request_path(args, args.path))
    emit(args, result, _show_map)


def _show_map(result: MapResult) -> None:
    """Print the daemon's text, which fits the budget, and dim each entry's description in it."""
    abouts = [entry["about"].replace("\n", " ") for entry in result["entries"] if entry["about"]]
    for line in result["text"].split("\n"):
        description = ""
        if abouts and line.endswith(f" — {abouts[0]}"):
            description = f" — {abouts.pop(0)}"
        print(safe(line.removesuffix(description)) + paint(description, "dim"))
    show_freshness(result)


def _graph(args: Args) -> None:
    graph_format = _graph_format(args)
    if graph_format == "html" and not args.output and not args.json and sys.stdout.isatty():
        raise UsageError("The page is for a browser. Write it to a file: memoryd graph -o graph.html")
    path = _request_path(args, args.path)
    result: GraphResult = ask(args, "graph", "max_nodes", path=path, format=graph_format)
    text = result.get("text", "")
    if graph_format == "json" or args.json:
        text = as_json(result)
    if args.output:
        with open(args.output, "w", encoding="utf-8", errors="replace") as file:
            print(text, file=file)
        print_notice(f"Wrote {args.output}.")
    else:
        print_verbatim(text)
    if nodes := result["omittedNodes"]:
        print_notice(
            f"Left out {counted(nodes, 'less connected file')}; name a folder, or raise --max-nodes."
        )
    if edges := result["omittedEdges"]:
        print_notice(f"Left out {counted(edges, 'weaker link')}, since Mermaid draws no more; name a folder.")
    show_freshness(result)


def _graph_format(args: Args) -> str:
    if args.format:
        return str(args.format)
    if args.json:
        return "json"
    suffix = os.path.splitext(args.output or "")[1]
    return _FORMAT_BY_SUFFIX.get(suffix.lower(), "html")


def _check(args: Args) -> int:
    from memoryd.cli.local.check import check

    paths = [_request_path(args, path) or "" for path in args.paths]
    report = check(find_root(args.directory), paths, args.disable)
    emit(args, report, _show_findings)
    if not report["ok"]:
        return 1
    return 0


def _show_findings(report: CheckResult) -> None:
    errors = 0
    warnings = 0
    for finding in report["findings"]:
        address = paint(f"{finding['path']}:{finding['line']}:", "path")
        message = safe(finding["message"])
        if finding["severity"] == "error":
            errors += 1
            print(address, paint(finding["code"], "red"), message)
        else:
            warnings += 1
            print(address, paint(finding["code"], "bold"), message + paint(" (warning)", "dim"))
    notes = counted(report["files"], "note")
    if report["findings"]:
        print_notice(f"{counted(errors, 'error')} and {counted(warnings, 'warning')} in {notes}.")
    else:
        print_notice(f"No problems in {notes}.")
    for warning in report["warnings"]:
        print_notice(f"warning: {warning}")
