"""`graph`: a part of the graph as data, as a diagram's source, or as a page."""

import json
import os
import re
from importlib.resources import files

from memoryd.api.context import GraphEdge, GraphExport, GraphNode, GraphRequest
from memoryd.context.path_arguments import files_meant, no_such_file
from memoryd.context.related import Walk
from memoryd.links.graph import BY_PLACE, EDGES, Graph
from memoryd.notes.links import DECLARED
from memoryd.workspace.locate import from_root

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
    "source": "#30a46c",
    "test": "#99c24d",
    "config": "#7c8a6e",
    "package": "#0d7468",
    "file": "#b9bbc6",
}
_MAX_NODES = {"html": 3000, "mermaid": 100}
_MERMAID_EDGES = 500  # it refuses to draw more
# Besides signs: what Markdown takes for emphasis or a list, and a statement that is read even in quotes.
_MERMAID_SYNTAX = re.compile(r"[^\w .,/-]|_|^-|(?<=\d)\.(?= )|(?<=direction) ")
_NEIGHBOURS = 60


def export(request: GraphRequest, graph: Graph) -> GraphExport:
    wanted = _chosen(request.path, graph)
    paths = sorted(wanted[: request.max_nodes or _MAX_NODES.get(request.format)])
    kept = set(paths)
    nodes = [graph.describe(path) for path in paths]
    edges: list[GraphEdge] = [
        {"from": path, "kind": kind, "to": end}
        for path in paths
        for end, kind in sorted(graph.outgoing.get(path, {}).items())
        if end in kept and not (kind in BY_PLACE and path in graph.outgoing.get(end, ()))
    ]
    omitted: GraphExport = {"omittedNodes": len(wanted) - len(paths), "omittedEdges": 0}
    if request.format == "json":
        return {"nodes": nodes, "edges": edges, **omitted}
    if request.format == "html":
        text = _page(nodes, edges, graph, omitted["omittedNodes"])
    elif request.format == "dot":
        text = _dot(nodes, edges)
    else:
        omitted["omittedEdges"] = max(len(edges) - _MERMAID_EDGES, 0)
        text = _mermaid(nodes, sorted(edges, key=lambda edge: -EDGES[edge["kind"]][0])[:_MERMAID_EDGES])
    return {"text": text, **omitted}


def _chosen(written: str, graph: Graph) -> list[str]:
    """A folder's notes and the files tied to them, or a file and what is related; the least needed last."""
    folder = from_root(written, graph.workspace.root)
    inside = graph.resolver.within(folder)
    if folder and not inside:
        seeds = files_meant(written, graph)
        if seeds[0] not in graph.resolver.paths:
            raise no_such_file(written, folder, graph)
        return [*seeds, *(path for path, _ in Walk(graph, set(seeds)).best(_NEIGHBOURS))]
    chosen = {path for path in inside if path in graph.notes}
    chosen |= {end for path in chosen for end in graph.outgoing.get(path, ()) if end not in graph.notes}
    for path in {*chosen, *(inside if folder else ())} - graph.notes.keys():
        ties = graph.incoming.get(path, {}).items()
        chosen |= {start for start, kind in ties if kind == "tests" or start in graph.notes} | {path}
        chosen |= {end for end, kind in graph.outgoing.get(path, {}).items() if kind != "readme"}
    shown = (path for path in chosen if graph.role(path) != "file" or _is_declared(path, graph))
    return sorted(shown, key=lambda path: (-graph.degree(path), path))


def _is_declared(path: str, graph: Graph) -> bool:
    return not DECLARED.isdisjoint(graph.incoming.get(path, {}).values())


def _dot(nodes: list[GraphNode], edges: list[GraphEdge]) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", " ") + '"'

    lines = ["digraph memory {", "  rankdir=LR;", "  node [shape=box, style=rounded, penwidth=2];"]
    for node in nodes:
        stale = ', style="rounded,dashed"' if node["freshness"] == "stale" else ""
        label = quoted(node["title"].replace("&", "&amp;"))
        lines.append(f'  {quoted(node["path"])} [label={label}, color="{COLOURS[node["role"]]}"{stale}];')
    for edge in edges:
        look = f" [label={edge['kind']}]" if edge["kind"] in DECLARED else ""
        look = " [style=dotted]" if edge["kind"] in BY_PLACE else look
        lines.append(f"  {quoted(edge['from'])} -> {quoted(edge['to'])}{look};")
    return "\n".join([*lines, "}"])


def _mermaid(nodes: list[GraphNode], edges: list[GraphEdge]) -> str:
    ids = {node["path"]: f"n{n}" for n, node in enumerate(nodes)}
    lines = ["flowchart LR"]
    for node in nodes:
        label = _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", node["title"][:60])
        lines.append(f'  {ids[node["path"]]}["{label}"]:::{node["role"]}')
    for edge in edges:
        kind = edge["kind"]
        arrow = f"==>|{kind}|" if kind in DECLARED else "-.->" if kind in BY_PLACE else "-->"
        lines.append(f"  {ids[edge['from']]} {arrow} {ids[edge['to']]}")
    roles = sorted({node["role"] for node in nodes})
    return "\n".join(lines + [f"  classDef {role} stroke:{COLOURS[role]},stroke-width:2px" for role in roles])


def _page(nodes: list[GraphNode], edges: list[GraphEdge], graph: Graph, omitted: int) -> str:
    numbers = {node["path"]: n for n, node in enumerate(nodes)}
    root = graph.workspace.root
    data = {
        "name": os.path.basename(root),
        "root": root,
        "omitted": omitted,
        "colours": COLOURS,
        "kinds": {kind: [*words, kind in DECLARED, kind in BY_PLACE] for kind, (_, *words) in EDGES.items()},
        "nodes": [{**node, "note": node["path"] in graph.notes} for node in nodes],
        "edges": [[numbers[edge["from"]], edge["kind"], numbers[edge["to"]]] for edge in edges],
    }
    page = files(__package__) / "page"

    def part(match: re.Match[str]) -> str:
        if match[1] == "data":  # with no `<`, no title can end its script element
            return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        return page.joinpath(match[1]).read_text("utf-8")

    return re.sub(r"\{\{([\w./-]+)\}\}", part, page.joinpath("page.html").read_text("utf-8"))
