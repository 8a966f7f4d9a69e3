"""`graph`: export a part of the graph as data, as the source of a diagram, or as a web page."""

import json
import os
import re
from importlib.resources import files

from memoryd.api.context import GraphEdge, GraphExport, GraphNode, GraphRequest
from memoryd.context.path_arguments import files_meant, no_such_file
from memoryd.context.related import Walk
from memoryd.links.graph import EDGES, IMPLIED_KINDS, Graph
from memoryd.notes.links import DECLARED_KINDS
from memoryd.system.paths import from_root

COLOURS = {
    "core": "#e5484d",
    "rule": "#f76b15",
    "decision": "#8e4ec6",
    "spec": "#0090ff",
    "lesson": "#e2a336",
    "insight": "#d6409f",
    "plan": "#00a2c7",
    "note": "#6e7fd8",
    "log": "#a18072",
    "archive": "#9a9a9a",
    "conversation": "#c2b6ae",
    "source": "#30a46c",
    "test": "#99c24d",
    "config": "#7c8a6e",
    "package": "#0d7468",
    "file": "#b9bbc6",
}
_MAX_NODES = {"html": 3000, "mermaid": 100}
_MAX_MERMAID_EDGES = 500  # Mermaid refuses to draw more.
# What must be escaped in a Mermaid label: punctuation, what Markdown takes for emphasis or a list, and the
# space after `direction`, since Mermaid reads that statement even inside quotes.
_MERMAID_SYNTAX = re.compile(r"[^\w .,/-]|_|^-|(?<=\d)\.(?= )|(?<=direction) ")
_MAX_NEIGHBOURS = 60
_PLACEHOLDER = re.compile(r"\{\{([\w./-]+)\}\}")


def export(request: GraphRequest, graph: Graph) -> GraphExport:
    """Export the graph of a folder, or the graph around a file, in the requested format."""
    wanted = _choose_files(request.path, graph)
    max_nodes = request.max_nodes or _MAX_NODES.get(request.format)
    paths = sorted(wanted[:max_nodes])
    nodes = [graph.describe(path) for path in paths]
    edges = _edges_among(paths, graph)
    omitted: GraphExport = {"omittedNodes": len(wanted) - len(paths), "omittedEdges": 0}
    if request.format == "json":
        return {"nodes": nodes, "edges": edges, **omitted}
    if request.format == "html":
        text = _page(nodes, edges, graph, omitted["omittedNodes"])
    elif request.format == "dot":
        text = _dot(nodes, edges)
    else:
        omitted["omittedEdges"] = max(len(edges) - _MAX_MERMAID_EDGES, 0)
        strongest_first = sorted(edges, key=lambda edge: -EDGES[edge["kind"]][0])
        text = _mermaid(nodes, strongest_first[:_MAX_MERMAID_EDGES])
    return {"text": text, **omitted}


def _choose_files(written: str, graph: Graph) -> list[str]:
    """Choose the files to show for a path in a request, with the least important last."""
    path = from_root(written, graph.workspace.root)
    inside = graph.resolver.within(path)
    if inside or not path:
        return _files_of_folder(inside, graph, is_root=not path)
    seeds = files_meant(written, graph)
    if seeds[0] not in graph.resolver.paths:
        raise no_such_file(written, path, graph)
    neighbours = Walk(graph, set(seeds)).best(_MAX_NEIGHBOURS)
    return [*seeds, *(neighbour for neighbour, _ in neighbours)]


def _files_of_folder(inside: list[str], graph: Graph, is_root: bool) -> list[str]:
    """Choose a folder's notes and the other files that are tied to them, with the best connected first.

    `inside` lists all the files in the folder. For the root, a file that is not a note is shown only if it
    is tied to one.
    """
    notes = {path for path in inside if path in graph.notes}
    other_files: set[str] = set()
    for path in notes:
        other_files.update(end for end in graph.outgoing(path) if end not in graph.notes)
    if not is_root:
        other_files.update(path for path in inside if path not in graph.notes)

    chosen = notes | other_files
    for path in other_files:
        for start, kind in graph.incoming(path).items():
            if kind == "tests" or start in graph.notes:
                chosen.add(start)
        for end, kind in graph.outgoing(path).items():
            if kind != "readme":
                chosen.add(end)
    shown = [path for path in chosen if graph.role(path) != "file" or _has_declared_link(path, graph)]
    return sorted(shown, key=lambda path: (-graph.degree(path), path))


def _has_declared_link(path: str, graph: Graph) -> bool:
    """Whether a note points to this file with a declared relation, such as `implemented_by`."""
    return not DECLARED_KINDS.isdisjoint(graph.incoming(path).values())


def _edges_among(paths: list[str], graph: Graph) -> list[GraphEdge]:
    """List the edges between these files.

    An edge that follows only from where a file lies is left out if another edge points the other way.
    """
    shown = set(paths)
    edges: list[GraphEdge] = []
    for path in paths:
        for end, kind in sorted(graph.outgoing(path).items()):
            is_redundant = kind in IMPLIED_KINDS and path in graph.outgoing(end)
            if end in shown and not is_redundant:
                edges.append({"from": path, "kind": kind, "to": end})
    return edges


def _dot(nodes: list[GraphNode], edges: list[GraphEdge]) -> str:
    lines = ["digraph memory {", "  rankdir=LR;", "  node [shape=box, style=rounded, penwidth=2];"]
    for node in nodes:
        label = _dot_string(node["title"].replace("&", "&amp;"))
        attributes = f'label={label}, color="{COLOURS[node["role"]]}"'
        if node["freshness"] == "stale":
            attributes += ', style="rounded,dashed"'
        lines.append(f"  {_dot_string(node['path'])} [{attributes}];")
    for edge in edges:
        statement = f"{_dot_string(edge['from'])} -> {_dot_string(edge['to'])}"
        if edge["kind"] in IMPLIED_KINDS:
            statement += " [style=dotted]"
        elif edge["kind"] in DECLARED_KINDS:
            statement += f" [label={edge['kind']}]"
        lines.append(f"  {statement};")
    lines.append("}")
    return "\n".join(lines)


def _dot_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ")
    return f'"{escaped}"'


def _mermaid(nodes: list[GraphNode], edges: list[GraphEdge]) -> str:
    ids = {node["path"]: f"n{number}" for number, node in enumerate(nodes)}
    lines = ["flowchart LR"]
    for node in nodes:
        label = _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", node["title"][:60])
        lines.append(f'  {ids[node["path"]]}["{label}"]:::{node["role"]}')
    for edge in edges:
        lines.append(f"  {ids[edge['from']]} {_mermaid_arrow(edge['kind'])} {ids[edge['to']]}")
    for role in sorted({node["role"] for node in nodes}):
        lines.append(f"  classDef {role} stroke:{COLOURS[role]},stroke-width:2px")
    return "\n".join(lines)


def _mermaid_arrow(kind: str) -> str:
    if kind in DECLARED_KINDS:
        return f"==>|{kind}|"
    if kind in IMPLIED_KINDS:
        return "-.->"
    return "-->"


def _page(nodes: list[GraphNode], edges: list[GraphEdge], graph: Graph, omitted: int) -> str:
    """Build a web page that needs no other file, by filling the placeholders of page/page.html."""
    numbers = {node["path"]: number for number, node in enumerate(nodes)}
    kinds = {
        kind: [forwards, backwards, kind in DECLARED_KINDS, kind in IMPLIED_KINDS]
        for kind, (_, forwards, backwards) in EDGES.items()
    }
    root = graph.workspace.root
    data = {
        "name": os.path.basename(root),
        "root": root,
        "omitted": omitted,
        "colours": COLOURS,
        "kinds": kinds,
        "nodes": [{**node, "note": node["path"] in graph.notes} for node in nodes],
        "edges": [[numbers[edge["from"]], edge["kind"], numbers[edge["to"]]] for edge in edges],
    }
    page_folder = files(__package__) / "page"

    def content(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if name == "data":
            # Escape `<`, so that no title can end the script element that holds the data.
            return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        return page_folder.joinpath(name).read_text("utf-8")

    return _PLACEHOLDER.sub(content, page_folder.joinpath("page.html").read_text("utf-8"))
