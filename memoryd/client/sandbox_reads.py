"""Answer `search`, `get` and `load` in the caller's process, where a sandbox keeps it from the daemon."""

from datetime import date

from memoryd.api.context import GetRequest, LoadRequest, LoadResult
from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.operation import Request
from memoryd.api.protocol import Json
from memoryd.api.search import SearchHit, SearchRequest, SearchResult
from memoryd.api.validate import InvalidError, build
from memoryd.client.sandbox import refusal, remedy
from memoryd.config.load import load_config
from memoryd.context.get import get
from memoryd.context.load.load import load
from memoryd.index.read_only import TooManyNotesError, read_only_snapshot
from memoryd.search.search import search
from memoryd.system.paths import State
from memoryd.workspace.workspace import Workspace


def answer(state: State, method: str, params: Json) -> Json:
    """Return the result of a read. Any other method raises an error that names the remedy."""
    try:
        if method == "search":
            return dict(_search(state, _request(SearchRequest, params)))
        if method == "load":
            return dict(_load(state, _request(LoadRequest, params)))
        if method == "get":  # It reads the note itself, so it is never stale.
            return dict(get(_request(GetRequest, params), _workspace(state)))
    except TooManyNotesError as error:
        raise MemorydError(f"{error} {remedy(method)}") from None
    raise refusal(method)


def _request(request_type: type[Request], params: Json) -> Request:
    try:
        return build(request_type, params, camel=True)
    except InvalidError as error:
        raise UsageError(str(error), param=error.key) from None


def _workspace(state: State) -> Workspace:
    return Workspace(state.root, load_config(state.root)[0])


def _warning(method: str) -> str:
    return (
        "A sandbox keeps this command from the daemon, so the answer may be stale, and words are not matched "
        f"by meaning. {remedy(method)}"
    )


def _search(state: State, request: SearchRequest) -> SearchResult:
    if request.fresh or request.mode == "semantic":
        raise refusal("search")
    workspace = _workspace(state)
    found = search(request, read_only_snapshot(state, workspace), workspace, date.today())
    result: SearchResult = {"pending": None, "results": found.results, "warnings": [_warning("search")]}
    if found.hidden:
        result["hidden"] = found.hidden
    return result


def _load(state: State, request: LoadRequest) -> LoadResult:
    hits: list[SearchHit] = []
    if request.question and request.question.strip():
        hits = _search(state, SearchRequest(request.question))["results"]
    return {
        **load(request, _workspace(state), date.today(), hits),
        "pending": None,
        "warnings": [_warning("load")],
    }
