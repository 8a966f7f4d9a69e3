"""Answer `search`, `get` and `load` in the caller's process, where a sandbox keeps it from the daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from memoryd.api.context import GetRequest, GetResult, LoadRequest, LoadResult
from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.linked import LinkedSearchResult
from memoryd.api.operation import Request
from memoryd.api.protocol import Json
from memoryd.api.search import SearchHit, SearchRequest, SearchResult
from memoryd.api.validate import InvalidError, build
from memoryd.client.sandbox import refusal, remedy
from memoryd.config.links import Link, find_link, linked_workspaces
from memoryd.config.load import load_config
from memoryd.context.get import failure, get
from memoryd.context.linked_get import get_linked
from memoryd.context.load.load import load
from memoryd.context.path_arguments import link_holding
from memoryd.index.read_only import TooManyNotesError, read_only_snapshot
from memoryd.index.snapshot import Snapshot
from memoryd.search.merge import merge
from memoryd.search.query import parse_query
from memoryd.search.search import encodable, search
from memoryd.search.statistics import count, sum_statistics
from memoryd.system.paths import PERSONAL, State
from memoryd.workspace.workspace import Workspace

_Answers = dict[Link | None, LinkedSearchResult]  # the key None stands for this workspace


def answer(state: State, method: str, params: Json) -> Json:
    """Return the result of a read. Any other method raises an error that names the remedy."""
    try:
        if method == "search":
            query = _request(SearchRequest, params)
            return dict(_Reader(state.root, query.workspace, query.shared).search(query))
        if method == "load":
            wanted = _request(LoadRequest, params)
            return dict(_Reader(state.root, wanted.workspace, wanted.shared).load(wanted))
        if method == "get":
            address = _request(GetRequest, params)
            return dict(_Reader(state.root, address.workspace, shared=False).get(address))
    except TooManyNotesError as error:
        raise MemorydError(f"{error} {remedy(method)}") from None
    raise refusal(method)


def _request(request_type: type[Request], params: Json) -> Request:
    try:
        return build(request_type, params, camel=True)
    except InvalidError as error:
        raise UsageError(str(error), param=error.key) from None


def _open(root: str) -> Workspace:
    workspace = Workspace(root, load_config(root)[0])
    workspace.scope.presence.require()
    return workspace


class _Reader:
    """Reads the workspaces that one request covers. A link that fails is left out, with a warning."""

    def __init__(self, root: str, name: str | None, shared: bool) -> None:
        if shared and name == PERSONAL:
            raise UsageError("A shared answer never reads the personal workspace. Drop one of the two.")
        self._own = _open(root)
        self._reads_own = True
        links = []
        if not name:
            links = linked_workspaces(root)
        elif named := find_link(name, root):
            self._reads_own = False
            links = [named]
        self._failures: list[str] = []
        self._linked: dict[Link, Workspace] = {}
        for link in links:
            if not (shared and link.name == PERSONAL):
                with self._noting_failure(link):
                    self._linked[link] = _open(link.root)

    def get(self, request: GetRequest) -> GetResult:
        """Read the note itself, so this answer is never stale."""
        if self._reads_own:
            link = link_holding(request.path, self._own.root, self._linked)
            if link is None:
                return get(request, self._own)
        elif self._linked:
            (link,) = self._linked
        else:
            return failure("error", request, self._failures[0])
        return get_linked(request, link, self._linked[link])

    def load(self, request: LoadRequest) -> LoadResult:
        hits: list[SearchHit] = []
        if request.question and request.question.strip():
            hits = self.search(SearchRequest(request.question, shared=request.shared))["results"]
        loaded = load(request, self._own, date.today(), hits, linked=self._linked, here=self._reads_own)
        return {**loaded, "pending": None, "warnings": self._warnings("load")}

    def search(self, request: SearchRequest) -> SearchResult:
        if request.fresh or request.mode == "semantic":
            raise refusal("search")
        today = date.today()
        indexes = self._indexes()
        query = parse_query(encodable(request.query), today)
        is_local = list(indexes) == [None]
        sums = None
        if not is_local:
            sums = sum_statistics(
                query, lambda wanted: [count(wanted, index) for _, index in indexes.values()]
            )
        answers: _Answers = {}
        for link, (workspace, index) in indexes.items():
            memory_only = link is not None and link.memory_only
            found = search(request, index, workspace, today, sums=sums, memory_only=memory_only)
            answers[link] = {
                "pending": None,
                "results": found.results,
                "facts": found.facts,
                "bestNote": found.best_note,
                "hidden": found.hidden,
            }
        if is_local:
            hits = answers[None]["results"]
        else:
            hits = merge(request, query.tense, answers)
        result: SearchResult = {"pending": None, "results": hits, "warnings": self._warnings("search")}
        if hidden := sum(each["hidden"] for each in answers.values()):
            result["hidden"] = min(hidden, request.max_results)
        return result

    def _indexes(self) -> dict[Link | None, tuple[Workspace, Snapshot]]:
        indexes: dict[Link | None, tuple[Workspace, Snapshot]] = {}
        if self._reads_own:
            indexes[None] = self._own, read_only_snapshot(self._own)
        for link, workspace in self._linked.items():
            with self._noting_failure(link):
                indexes[link] = workspace, read_only_snapshot(workspace)
        return indexes

    @contextmanager
    def _noting_failure(self, link: Link) -> Iterator[None]:
        try:
            yield
        except MemorydError as error:
            self._failures.append(f"The linked workspace {link.name} was left out. {error}")

    def _warnings(self, method: str) -> list[str]:
        stale = (
            "A sandbox keeps this command from the daemon, so the answer may be stale, and words are not "
            f"matched by meaning. {remedy(method)}"
        )
        return [stale, *self._failures]
