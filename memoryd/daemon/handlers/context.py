"""The socket's `get`, `load`, `map`, `related` and `graph` methods."""

import threading
from collections.abc import Callable
from typing import TypeVar

from memoryd.api import context as api
from memoryd.api.linked import LINKED_RELATED, PENDING, LinkedRelatedRequest, LinkedRelatedResult
from memoryd.api.operation import Freshness
from memoryd.api.search import SearchHit, SearchRequest
from memoryd.config.links import Link
from memoryd.context.get import failure, get
from memoryd.context.graph.export import export
from memoryd.context.linked_get import get_linked
from memoryd.context.linked_related import (
    MAX_SENT_SEEDS,
    find_seeds,
    merge_related,
    related_part,
    require_known,
)
from memoryd.context.load.load import load
from memoryd.context.map import map_notes, shallow_map
from memoryd.context.path_arguments import link_holding
from memoryd.context.related import related
from memoryd.daemon import clock
from memoryd.daemon.handlers.search import SearchHandler
from memoryd.daemon.linked.links import Links, Reach
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.index.snapshot import Snapshot
from memoryd.links.graph import Graph
from memoryd.workspace.workspace import Workspace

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
        links: Links,
    ) -> None:
        self._settings = settings
        self._reader = reader
        self._searches = searches
        self._review_count = review_count
        self._links = links
        self._graph = Graph()
        self._graph_lock = threading.Lock()

    def register(self, router: Router) -> None:
        router.add(api.GET, self._get)
        router.add(api.LOAD, self._load)
        router.add(api.MAP, self._map)
        router.add(api.RELATED, self._related)
        router.add(api.GRAPH, self._export)
        router.add(LINKED_RELATED, self._related_part)
        router.add(PENDING, self._reader.pending_files)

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
            linked=self._links.reach().open(),
        )
        return loaded["text"]

    def workspace_of(self, hit: SearchHit) -> Workspace | None:
        """Return the workspace that a hit is from, or None if it can no longer be read."""
        if "workspace" not in hit:
            return self._settings.workspace
        links = [link for link in self._links.all() if link.name == hit["workspace"]]
        return next(iter(Reach(self._links, links, here=False).open().values()), None)

    def _get(self, request: api.GetRequest) -> api.GetResult:
        workspace = self._settings.workspace
        reach = self._links.reach(request.workspace)
        if reach.here:
            link = link_holding(request.path, workspace.root, reach.links)
            if link is None:
                return get(request, workspace)
            reach = Reach(self._links, [link], here=False)
        for link, other in reach.open().items():
            return get_linked(request, link, other)
        return failure("error", request, str(reach.problems[0]))

    def _load(self, request: api.LoadRequest) -> api.LoadResult:
        reach = self._links.reach(request.workspace, request.shared)
        linked = reach.open()
        hits = self._hits_for(request, reach)
        collect = reach.pending()
        findings = 0
        draw_map = None
        if reach.here:
            findings = self._review_count() or 0
            draw_map = self._draw_map
        workspace = self._settings.workspace
        loaded = load(
            request,
            workspace,
            clock.today(),
            hits,
            draw_map,
            findings=findings,
            linked=linked,
            here=reach.here,
        )
        answers: dict[Link | None, Freshness] = {}
        if reach.here:
            answers[None] = self._reader.freshness()
        answers.update(collect().items())
        return {**loaded, **reach.freshness(answers)}

    def _hits_for(self, request: api.LoadRequest, reach: Reach) -> list[SearchHit]:
        if not (request.question and request.question.strip()):
            return []
        search = SearchRequest(request.question, max_results=_HITS, shared=request.shared)
        if request.shared and reach.is_local:  # `load` itself takes this workspace's personal hits out
            search = SearchRequest(request.question, max_results=_HITS_IF_SHARED)
        return self._searches.search_within(reach, search)["results"]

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
        reach = self._links.reach(request.workspace)
        if reach.is_local:
            found = self._ask_graph(lambda graph: related(request, graph))
            return {**self._reader.freshness(), **found}

        written = self._ask_graph(lambda graph: find_seeds(request, graph, self._links.all()))
        seeds = tuple(written)
        collect = reach.send(
            LINKED_RELATED,
            lambda link: LinkedRelatedRequest(seeds[:MAX_SENT_SEEDS], request.max_results, link.memory_only),
        )
        parts: dict[Link | None, LinkedRelatedResult] = {}
        if reach.here:
            parts[None] = self._related_part(LinkedRelatedRequest(seeds, request.max_results))
        parts.update(collect().items())
        if not reach.problems:  # otherwise the file may be in the workspace that did not answer
            self._ask_graph(lambda graph: require_known(written, parts.values(), graph))
        found = merge_related(request, self._settings.workspace.root, seeds, parts)
        return {**reach.freshness(parts), **found}

    def _related_part(self, request: LinkedRelatedRequest) -> LinkedRelatedResult:
        part = self._ask_graph(lambda graph: related_part(request, graph))
        return {**self._reader.freshness(memory_only=request.memory_only), **part}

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
