"""The socket's methods on how the notes hang together."""

import threading
from collections.abc import Callable
from typing import Any

from memoryd.api.protocol import Json
from memoryd.context.graph.export import GraphRequest, export
from memoryd.context.map import MapRequest, map_notes
from memoryd.context.related import RelatedRequest, related
from memoryd.daemon import clock
from memoryd.daemon.engine import Engine
from memoryd.index.snapshot import Snapshot
from memoryd.links.graph import Graph


def structure_methods(engine: Engine) -> dict[str, tuple[type, Callable[[Any], Json]]]:
    graph, lock = Graph(), threading.Lock()

    def answer(question: Callable[[Snapshot], Json]) -> Json:
        result = engine.read(question)
        return engine.freshness() | result

    def of_graph(operation: Callable[[Any, Graph], Json]) -> Callable[[Any], Json]:
        def ask(request: object, snapshot: Snapshot) -> Json:
            with lock:
                graph.follow(snapshot, engine.workspace, clock.today())
                return operation(request, graph)

        return lambda request: answer(lambda snapshot: ask(request, snapshot))

    def of_tree(request: MapRequest) -> Json:
        return answer(lambda snapshot: map_notes(request, snapshot, engine.workspace, clock.today()))

    return {
        "related": (RelatedRequest, of_graph(related)),
        "graph": (GraphRequest, of_graph(export)),
        "map": (MapRequest, of_tree),
    }
