"""Put the parts of a `load` in order, fit them to the budget, and say what was left out."""

from collections.abc import Callable, Mapping
from datetime import date

from memoryd.api.context import IncludedPart, LoadedText, LoadRequest
from memoryd.api.search import SearchHit
from memoryd.api.wording import review_notice
from memoryd.config.links import Link
from memoryd.context.load.linked import LinkedSources
from memoryd.context.load.parts import Part, allowances, fill_all, left_out, line_tokens
from memoryd.context.load.sources import Sources
from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens
from memoryd.workspace.workspace import Workspace

_MAX_PASSAGES = 3
# The most of the budget that is set aside for the addresses of what was left out.
_LEFT_OUT_SHARE = 0.4
_LEFT_OUT_TOKENS = 120
_MIN_BUDGET_FOR_REVIEW = 100
_LATEST_ENTRY_TOKENS = 120
_MIN_MAP_TOKENS = 80
_MAX_MAP_TOKENS = 300
_LEFT_OUT_HEADER = "\n=== Left out; read with get ==="


def load(
    request: LoadRequest,
    workspace: Workspace,
    today: date,
    results: list[SearchHit],
    draw_map: Callable[[int], str] | None = None,
    *,
    masked: bool = False,
    state_first: bool = False,
    findings: int = 0,
    linked: Mapping[Link, Workspace] | None = None,
    here: bool = True,
) -> LoadedText:
    """Gather what an agent should read first, within the request's budget.

    `results` are the search hits for the request's question. `draw_map` draws a map in a given number of
    tokens, and is called if there is room to spare. `masked` hides secrets, for text that nobody asked
    for. `state_first` gives the session state the largest share of the budget. `findings` is how
    many the review has. The `linked` workspaces are read too; without `here`, they alone are.
    """
    sources = Sources(workspace, today, request.shared, masked)
    others = LinkedSources(
        {link: Sources(other, today, request.shared, masked) for link, other in (linked or {}).items()}
    )
    parts = others.join(_gather_parts(sources, results, state_first, here))
    notice = _review_lines(findings, request)
    budget = request.budget - sum(map(line_tokens, notice))
    reserved = 0
    if sum(part.full_tokens for part in parts) > budget:
        reserved = min(int(budget * _LEFT_OUT_SHARE), _LEFT_OUT_TOKENS)
        parts = _with_cores_divided(parts, sources, others, budget - reserved)
    room = _take_latest_entry(parts, budget - reserved)
    spare = fill_all(parts, room) + reserved
    omitted = left_out(parts)

    if draw_map and not request.shared and not omitted and spare >= _MIN_MAP_TOKENS:
        drawn = draw_map(min(spare - 10, _MAX_MAP_TOKENS))
        if drawn:
            map_part = Part("map", "", "Map", 1, [Piece(drawn, 0, 0)])
            spare = map_part.fill(spare)
            parts.append(map_part)

    lines = [line for part in parts for line in part.lines()]
    lines += _left_out_lines(omitted, spare)
    lines += notice
    text = "\n".join(lines).strip("\n")
    return {
        "text": text,
        "tokens": count_tokens(text),
        "budget": request.budget,
        "included": _included(parts),
        "omitted": omitted,
    }


def _included(parts: list[Part]) -> list[IncludedPart]:
    """List the sources that are shown. A core file is listed once, even if it was divided."""
    listed: list[IncludedPart] = []
    for part in parts:
        if part.taken and (part.kind != "core" or _as_included(part) not in listed):
            listed.append(_as_included(part))
    return listed


def _as_included(part: Part) -> IncludedPart:
    included: IncludedPart = {"kind": part.kind, "path": part.path or None}
    if part.workspace:
        included["workspace"] = part.workspace
    return included


def _review_lines(findings: int, request: LoadRequest) -> list[str]:
    """Return the line that mentions the review, unless others would read it or the budget is tiny."""
    if not findings or request.shared or request.budget < _MIN_BUDGET_FOR_REVIEW:
        return []
    return [f"\n=== {review_notice(findings)} ==="]


def _gather_parts(sources: Sources, results: list[SearchHit], state_first: bool, here: bool) -> list[Part]:
    """Return the parts that have any text, in the order in which they are shown."""
    hits = [hit for hit in results if hit["role"] != "conversation"]
    hits = [hit for hit in hits if "workspace" in hit or sources.may_show(hit["path"])]
    if not here:
        return sources.passages(hits[:_MAX_PASSAGES])
    permanent, core = sources.core()
    state_weight = 6
    if state_first:
        state_weight = 48
    parts = [
        *permanent,
        *sources.passages(hits[:_MAX_PASSAGES]),
        sources.session_state(state_weight),
        *core,
        sources.abstract(),
        *sources.logs(),
        sources.entry_points(),
    ]
    return [part for part in parts if part.pieces]


def _with_cores_divided(parts: list[Part], sources: Sources, others: LinkedSources, room: int) -> list[Part]:
    """Replace each core file that does not fit with its rules, an outline, and its other text."""
    divided = []
    for part, allowance in zip(parts, allowances(parts, room), strict=True):
        if part.kind != "core" or allowance >= part.full_tokens:
            divided.append(part)
        elif part.workspace:
            divided += others.divide(part)
        else:
            divided += sources.divide(part, part.path)
    return divided


def _take_latest_entry(parts: list[Part], room: int) -> int:
    """Take the end of the latest log, whose share of a small budget holds no entry. Return the room left."""
    log = next((part for part in parts if part.kind == "log"), None)
    needed_first = sum(part.full_tokens for part in parts if part.kind in ("p0", "passage", "state"))
    offer = min((room - needed_first) // 3, _LATEST_ENTRY_TOKENS)
    if log is None or offer <= 0:
        return room
    return room - offer + log.fill(offer)


def _left_out_lines(addresses: list[str], room: int) -> list[str]:
    """List as many of the addresses as fit in `room` tokens, and count the others."""
    for count in range(len(addresses), 0, -1):
        line = ", ".join(addresses[:count])
        if count < len(addresses):
            line += f", and {len(addresses) - count} more"
        if line_tokens(_LEFT_OUT_HEADER) + line_tokens(line) <= room:
            return [_LEFT_OUT_HEADER, line]
    return []
