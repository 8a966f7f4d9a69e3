"""The socket's `search` method, and this workspace's part in the searches of those that link to it."""

import logging

from memoryd.api.linked import (
    COUNT,
    LINKED_SEARCH,
    CountRequest,
    Counts,
    LinkedSearchRequest,
    LinkedSearchResult,
    Statistics,
)
from memoryd.api.protocol import MAX_QUERY_CHARS
from memoryd.api.search import SEARCH, SearchHit, SearchRequest, SearchResult, SemanticGap
from memoryd.config.links import Link
from memoryd.daemon import clock
from memoryd.daemon.linked.links import Links, Reach, named
from memoryd.daemon.linked.peer import READ_SECONDS
from memoryd.daemon.linked.saves import start_saves
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.search.filters import days_of
from memoryd.search.merge import merge
from memoryd.search.query import parse_query
from memoryd.search.recall import CANDIDATES, recall
from memoryd.search.search import encodable, search
from memoryd.search.statistics import count, sum_statistics

log = logging.getLogger(__name__)

_SEMANTIC_SECONDS = 60  # a search by meaning alone waits for the model, in a link as it does here

_Answers = dict[Link | None, LinkedSearchResult]  # the key None stands for this workspace


class SearchHandler:
    """Answers a search on the thread of its connection. Linked daemons do their parts meanwhile."""

    def __init__(
        self, settings: Settings, reader: IndexReader, refresher: Refresher, semantic: Semantic, links: Links
    ) -> None:
        self._settings = settings
        self._reader = reader
        self._refresher = refresher
        self._semantic = semantic
        self._links = links

    def register(self, router: Router) -> None:
        router.add(SEARCH, self._search_on_request)
        router.add(COUNT, self._count)
        router.add(LINKED_SEARCH, self._search_for_link)

    def _search_on_request(self, request: SearchRequest) -> SearchResult:
        reach = self._links.reach(request.workspace, request.shared, READ_SECONDS)
        return self.search_within(reach, request, conversations=True)

    def recall(self, prompt: str, min_share: float, link_seconds: float) -> list[SearchHit]:
        """Return the hits that are worth injecting for a prompt. A link that is late is not asked again."""
        reach = self._links.reach(seconds=link_seconds)

        def candidates(query: str, layer: str | None) -> list[SearchHit]:
            # Only words count as evidence, so the model would add nothing but delay.
            request = SearchRequest(query[:MAX_QUERY_CHARS], CANDIDATES, layer=layer, mode="keyword")
            return self.search_within(reach, request)["results"]

        return recall(encodable(prompt), min_share, lambda wanted: self._count_all(reach, wanted), candidates)

    def search_within(
        self, reach: Reach, request: SearchRequest, conversations: bool = False
    ) -> SearchResult:
        """Search the workspaces of `reach`, which loses those that fail.

        Imported conversations hold text from anywhere, so a search whose hits are injected leaves them out.
        """
        if request.fresh:
            finish_saves = start_saves(reach)
            if reach.here:
                self._refresher.save()
            finish_saves()
        answers: _Answers
        if reach.is_local:
            answers = {None: self._search_here(request, conversations)}
            hits = answers[None]["results"]
        else:
            days_of(request, clock.today())  # a bad date is the caller's mistake, and no link's failure
            query = parse_query(encodable(request.query), clock.today())
            sums = sum_statistics(query, lambda wanted: self._count_all(reach, wanted))
            answers = self._search_all(reach, request, sums, conversations)
            hits = merge(request, query.tense, answers)
        if self._settings.workspace.config.log.queries:
            log.info("search", extra={"query": request.query, "results": len(hits)})

        freshness = reach.freshness(answers)
        result: SearchResult = {"pending": freshness["pending"], "results": hits}
        if "warnings" in freshness:
            result["warnings"] = freshness["warnings"]
        if hidden := sum(answer["hidden"] for answer in answers.values()):
            result["hidden"] = min(hidden, request.max_results)
        if gap := _semantic_gap(answers):
            result["semantic"] = gap
        return result

    def _count_all(self, reach: Reach, request: CountRequest) -> list[Counts]:
        collect = reach.send(COUNT, lambda _: request)
        counts = []
        if reach.here:
            counts.append(self._count(request))
        return [*counts, *collect().values()]

    def _search_all(
        self, reach: Reach, request: SearchRequest, sums: Statistics, conversations: bool
    ) -> _Answers:
        seconds = None
        if request.mode == "semantic":  # A link that does not answer at all was dropped in the first round.
            seconds = _SEMANTIC_SECONDS
        collect = reach.send(
            LINKED_SEARCH,
            lambda link: LinkedSearchRequest(request, sums, link.memory_only, conversations),
            seconds,
        )
        answers: _Answers = {}
        if reach.here:
            answers[None] = self._search_here(request, conversations, sums)
        answers.update(collect().items())
        return answers

    def _count(self, request: CountRequest) -> Counts:
        return self._reader.read(lambda snapshot: count(request, snapshot))

    def _search_for_link(self, request: LinkedSearchRequest) -> LinkedSearchResult:
        return self._search_here(
            request.search, request.conversations, request.statistics, request.memory_only
        )

    def _search_here(
        self,
        request: SearchRequest,
        conversations: bool,
        sums: Statistics | None = None,
        memory_only: bool = False,
    ) -> LinkedSearchResult:
        workspace = self._settings.workspace
        today = clock.today()
        compare = self._semantic.similarity
        answer = self._reader.read(
            lambda snapshot: search(
                request, snapshot, workspace, today, compare, sums, memory_only, conversations
            )
        )
        freshness = self._reader.freshness(answer.changed, memory_only)
        result: LinkedSearchResult = {
            "pending": freshness["pending"],
            "warnings": freshness.get("warnings", []),
            "results": answer.results,
            "facts": answer.facts,
            "bestNote": answer.best_note,
            "hidden": answer.hidden,
        }
        if answer.semantic:
            result["semantic"] = answer.semantic
        return result


def _semantic_gap(answers: _Answers) -> SemanticGap | None:
    """Return why meaning played no full part. It is "missing" only if every workspace went without it."""
    gaps = {link: answer["semantic"] for link, answer in answers.items() if "semantic" in answer}
    if not gaps:
        return None
    link, first = next(iter(gaps.items()))
    gap: SemanticGap = {"state": "partial", "reason": named(link, first["reason"])}
    if len(gaps) == len(answers) and all(each["state"] == "missing" for each in gaps.values()):
        gap["state"] = "missing"
    return gap
