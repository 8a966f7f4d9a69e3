"""Check the options of a search, and turn them into a filter for the index."""

import re
from datetime import date
from weakref import WeakKeyDictionary

from memoryd.api.errors import UsageError
from memoryd.api.search import SearchRequest
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.topic_tags import has_tag, tag_key
from memoryd.system.paths import MEMORY_FOLDER, OutsideWorkspaceError, from_root, is_memory, personal_root
from memoryd.text.dates import Period
from memoryd.text.periods import read_period
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.patterns import Patterns, to_nfc
from memoryd.workspace.sharing import Sharing
from memoryd.workspace.workspace import Workspace

_PATTERN_SYNTAX = re.compile(r"[\[\]\\]|^[#!]")  # `*` and `?` match themselves anyway

# Matching a filter against every path costs more than the search, and an agent tends to repeat its filter.
# So each snapshot remembers the last options and the notes that they selected.
_last_selection: WeakKeyDictionary[Snapshot, tuple[object, frozenset[int]]] = WeakKeyDictionary()


def filter_for(
    request: SearchRequest, snapshot: Snapshot, workspace: Workspace, today: date, memory_only: bool = False
) -> PassageFilter:
    """Return the filter that lets through what `request` asks for."""
    return PassageFilter(
        today=None if request.include_archive else today,
        abstracts=request.layer == "L0",
        days=days_of(request, today),
        notes=_notes(request, snapshot, workspace, memory_only),
    )


def days_of(request: SearchRequest, today: date) -> Period | None:
    """Return the days from `since` to `until`, if either is given. Raise UsageError if they are no dates."""
    if not (request.since or request.until):
        return None
    first = date.min
    last = date.max
    if request.since:
        first, _ = read_period("since", request.since, today)
    if request.until:
        _, last = read_period("until", request.until, today)
    if first > last:
        raise UsageError(f"since ({first}) is after until ({last}). Swap them.", param="since")
    return first, last


def _notes(
    request: SearchRequest, snapshot: Snapshot, workspace: Workspace, memory_only: bool
) -> frozenset[int] | None:
    """Return the numbers of the notes to search, or None for all of them."""
    filters = (
        request.path,
        request.tag,
        request.user,
        request.role,
        request.layer,
        request.shared,
        memory_only,
    )
    if not any(filters):
        return None
    audience = request.shared and (personal_root(),)
    options = filters, workspace, audience
    last_options, notes = _last_selection.get(snapshot, (None, frozenset()))
    if options != last_options:
        notes = _select_notes(request, snapshot, workspace, memory_only)
        _last_selection[snapshot] = options, notes
    return notes


def _select_notes(
    request: SearchRequest, snapshot: Snapshot, workspace: Workspace, memory_only: bool
) -> frozenset[int]:
    paths = list(snapshot.records)
    if request.user:
        folder = to_nfc(f"{MEMORY_FOLDER}/{request.user}/").casefold()
        paths = [path for path in paths if to_nfc(path).casefold().startswith(folder)]
    pattern = _as_pattern(request.path or "", workspace.root)
    if pattern not in ("", ".", "./", "/"):  # these name the root, but as patterns they would match nothing
        # "[2025] Trips" may be a pattern, or the name of a folder.
        as_name = _PATTERN_SYNTAX.sub(r"\\\g<0>", pattern)
        paths = list(filter(Patterns([pattern, as_name], workspace.scope.ignores_case).match, paths))
    tags = list(filter(None, map(tag_key, (request.tag or "").split(","))))
    if request.tag and not tags:
        raise UsageError(f"tag must have a name, such as travel, not {request.tag!r}.", param="tag")
    for tag in tags:
        paths = [path for path in paths if has_tag(snapshot.records[path].tag_keys, tag)]
    if request.role:
        paths = [path for path in paths if workspace.areas.of(path).role == request.role]
    if request.layer:
        paths = [path for path in paths if workspace.areas.of(path).layer == request.layer]
    if memory_only:
        paths = list(filter(is_memory, paths))
    if request.shared:
        sharing = Sharing(workspace)
        # An abstract draws on personal notes too.
        paths = [path for path in paths if not is_abstract(path) and sharing.allows(path)]
    return frozenset(snapshot.records[path].number for path in paths)


def _as_pattern(path: str, root: str) -> str:
    """Turn an absolute path in the workspace into a pattern from the root. Anything else is a pattern."""
    if not path.startswith(("/", "~/")):
        return path
    try:
        inside = from_root(path, root)
    except OutsideWorkspaceError:
        return path
    if inside and path.endswith("/"):
        return f"/{inside}/"
    return f"/{inside}"
