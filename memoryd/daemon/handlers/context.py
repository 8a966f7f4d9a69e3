"""The socket's `get`, `load`, `map`, `related` and `graph` methods."""

import threading
from collections.abc import Callable
from typing import TypeVar

from memoryd.api import context as api
from memoryd.api.search import SearchHit, SearchRequest
from memoryd.context.get import get
from memoryd.context.graph.export import export
from memoryd.context.load.load import load
from memoryd.context.map import map_notes, shallow_map
from memoryd.context.related import related
from memoryd.daemon import clock
from memoryd.daemon.handlers.search import SearchHandler
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.index.snapshot import Snapshot
from memoryd.links.graph import Graph

T = TypeVar("T")

_HITS = 5
_HITS_IF_SHARED = 30  # enough to leave some once the personal ones are taken out


class ContextHandlers:
    """Answers the requests for context, each on the thread of its connection."""

    def __init__(
        self,
        settings: Settings,
        reader: IndexReader,
        searches: SearchHandler,
        review_count: Callable[[], int | None],
    ) -> None:
        self._settings = settings
        self._reader = reader
        self._searches = searches
        self._review_count = review_count
        self._graph = Graph()
        self._graph_lock = threading.Lock()

    def register(self, router: Router) -> None:
        router.add(api.GET, self._get)
        router.add(api.LOAD, self._load)
        router.add(api.MAP, self._map)
        router.add(api.RELATED, self._related)
        router.add(api.GRAPH, self._export)

    def text_to_inject(self, budget: int, state_first: bool) -> str:
        """Return the text of a `load` for a hook. Nobody asked for it, so secrets are masked."""
        request = api.LoadRequest(budget=budget)
        workspace = self._settings.workspace
        loaded = load(
            request,
            workspace,
            clock.today(),
            [],
            self._draw_map,
            masked=True,
            state_first=state_first,
            findings=self._review_count() or 0,
        )
        return loaded["text"]

    def _get(self, request: api.GetRequest) -> api.GetResult:
        return get(request, self._settings.workspace)

    def _load(self, request: api.LoadRequest) -> api.LoadResult:
        hits: list[SearchHit] = []
        if request.question and request.question.strip():
            wanted = _HITS
            if request.shared:
                wanted = _HITS_IF_SHARED
            hits = self._searches.search(SearchRequest(request.question, max_results=wanted))["results"]
        findings = self._review_count() or 0
        loaded = load(
            request, self._settings.workspace, clock.today(), hits, self._draw_map, findings=findings
        )
        return {**loaded, **self._reader.freshness()}

    def _draw_map(self, budget: int) -> str:
        snapshot = self._reader.snapshot_if_ready()  # a load without a question doesn't wait for the index
        if snapshot is None:
            return ""
        return shallow_map(snapshot, self._settings.workspace, budget, clock.today())

    def _map(self, request: api.MapRequest) -> api.MapResult:
        workspace = self._settings.workspace
        drawn = self._reader.read(lambda snapshot: map_notes(request, snapshot, workspace, clock.today()))
        return {**self._reader.freshness(), **drawn}

    def _related(self, request: api.RelatedRequest) -> api.RelatedResult:
        found = self._ask_graph(lambda graph: related(request, graph))
        return {**self._reader.freshness(), **found}

    def _export(self, request: api.GraphRequest) -> api.GraphResult:
        exported = self._ask_graph(lambda graph: export(request, graph))
        return {**self._reader.freshness(), **exported}

    def _ask_graph(self, question: Callable[[Graph], T]) -> T:
        """Bring the link graph up to date with the index, and call `question` with it."""

        def ask(snapshot: Snapshot) -> T:
            with self._graph_lock:
                self._graph.follow(snapshot, self._settings.workspace, clock.today())
                return question(self._graph)

        return self._reader.read(ask)
