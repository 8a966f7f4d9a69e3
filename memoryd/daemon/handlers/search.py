"""The socket's `search` method."""

import logging

from memoryd.api.search import SEARCH, SearchRequest, SearchResult
from memoryd.daemon import clock
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.search.search import search

log = logging.getLogger(__name__)


class SearchHandler:
    """Answers a search on the thread of its connection."""

    def __init__(
        self, settings: Settings, reader: IndexReader, refresher: Refresher, semantic: Semantic
    ) -> None:
        self._settings = settings
        self._reader = reader
        self._refresher = refresher
        self._semantic = semantic

    def register(self, router: Router) -> None:
        router.add(SEARCH, self.search)

    def search(self, request: SearchRequest) -> SearchResult:
        if request.fresh:
            self._refresher.save()
        workspace = self._settings.workspace
        today = clock.today()
        answer = self._reader.read(
            lambda snapshot: search(request, snapshot, workspace, today, self._semantic.similarity)
        )
        if workspace.config.log.queries:
            log.info("search", extra={"query": request.query, "results": len(answer.results)})
        freshness = self._reader.freshness(answer.changed)
        result: SearchResult = {"pending": freshness["pending"], "results": answer.results}
        if "warnings" in freshness:
            result["warnings"] = freshness["warnings"]
        if answer.hidden:
            result["hidden"] = answer.hidden
        if answer.semantic:
            result["semantic"] = answer.semantic
        return result
