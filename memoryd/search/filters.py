"""A search's options, checked, and turned into a sieve for the index."""

from contextlib import suppress
from datetime import date
from weakref import WeakKeyDictionary

from memoryd.api.errors import UsageError
from memoryd.api.search import SearchRequest
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.system.paths import MEMORY_FOLDER
from memoryd.text.periods import read_period
from memoryd.workspace.locate import OutsideWorkspaceError, from_root
from memoryd.workspace.patterns import Patterns, composed
from memoryd.workspace.workspace import Workspace

# An agent keeps to one filter, and applying it to every path costs more than the search.
_last_filter: WeakKeyDictionary[Snapshot, tuple[object, frozenset[int]]] = WeakKeyDictionary()


def filter_for(
    request: SearchRequest, snapshot: Snapshot, workspace: Workspace, today: date
) -> PassageFilter:
    days = None
    if request.since or request.until:
        first = read_period("since", request.since, today)[0] if request.since else date.min
        last = read_period("until", request.until, today)[1] if request.until else date.max
        if first > last:
            raise UsageError(f"since ({first}) is after until ({last}). Swap them.")
        days = first, last
    return PassageFilter(
        today=None if request.include_archive else today,
        abstracts=request.layer == "L0",
        notes=_notes(request, snapshot, workspace),
        days=days,
    )


def _notes(request: SearchRequest, snapshot: Snapshot, workspace: Workspace) -> frozenset[int] | None:
    if not (request.path or request.user or request.role or request.layer):
        return None
    key = request.path, request.user, request.role, request.layer, workspace
    last = _last_filter.get(snapshot)
    if not last or last[0] != key:
        last = _last_filter[snapshot] = key, _filtered(request, snapshot, workspace)
    return last[1]


def _as_pattern(path: str, root: str) -> str:
    """An absolute path into the workspace becomes a pattern from the root. Anything else is one already."""
    if path.startswith("/"):
        with suppress(OutsideWorkspaceError):
            inside = from_root(path, root)
            return f"/{inside}/" if inside and path.endswith("/") else f"/{inside}"
    return path


def _filtered(request: SearchRequest, snapshot: Snapshot, workspace: Workspace) -> frozenset[int]:
    paths = list(snapshot.records)
    if request.user:
        folder = composed(f"{MEMORY_FOLDER}/{request.user}/").casefold()
        paths = [path for path in paths if composed(path).casefold().startswith(folder)]
    pattern = _as_pattern(request.path or "", workspace.root)
    if pattern not in ("", ".", "./", "/"):  # the root, which as a pattern would match nothing
        paths = list(filter(Patterns([pattern]).match, paths))
    if request.role:
        paths = [path for path in paths if workspace.areas.of(path).role == request.role]
    if request.layer:
        paths = [path for path in paths if workspace.areas.of(path).layer == request.layer]
    return frozenset(snapshot.records[path].number for path in paths)
