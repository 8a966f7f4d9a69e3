"""Put the parts in order, fit them to the budget, and say what was left out."""

from collections.abc import Callable
from datetime import date

from memoryd.api.context import LoadedText, LoadRequest
from memoryd.api.search import SearchHit
from memoryd.context.load.parts import Part, allowances, cost, fill, left_out
from memoryd.context.load.sources import Sources
from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens
from memoryd.workspace.workspace import Workspace

_PASSAGES = 3
_LEFT_OUT_SHARE, _LEFT_OUT_TOKENS = 0.4, 120  # the most that the list of addresses may take
_MIN_MAP_TOKENS, _MAX_MAP_TOKENS = 80, 300
_LEFT_OUT = "\n=== Left out; read with get ==="


def load(
    request: LoadRequest,
    workspace: Workspace,
    today: date,
    results: list[SearchHit],
    draw_map: Callable[[int], str] | None = None,
    *,
    masked: bool = False,
    state_first: bool = False,
) -> LoadedText:
    """`results` are a search's for the question. `masked` hides secrets, for text that nobody asked for."""
    sources = Sources(workspace, today, request.shared, masked)
    permanent, core = sources.core()
    parts = [
        *permanent,
        *sources.passages([result for result in results if sources.may_show(result["path"])][:_PASSAGES]),
        sources.session_state(weight=24 if state_first else 3),
        *core,
        sources.abstract(),
        *sources.logs(),
        sources.entry_points(),
    ]
    parts = [part for part in parts if part.pieces]
    room = request.budget
    if sum(part.need for part in parts) > room:
        room -= min(int(room * _LEFT_OUT_SHARE), _LEFT_OUT_TOKENS)
        for part, share in zip(list(parts), allowances(parts, room), strict=True):
            if part.kind == "core" and share < part.need:
                parts.insert(parts.index(part), sources.outline(part.path))
    spare = fill(parts, room) + request.budget - room
    omitted = left_out(parts)
    if draw_map and not request.shared and not omitted and spare >= _MIN_MAP_TOKENS:
        drawn = draw_map(min(spare - 10, _MAX_MAP_TOKENS))
        parts.append(Part("map", "", "Map", 1, [Piece(drawn, 0, 0)] if drawn else []))
        spare = parts[-1].fill(spare)
    text = "\n".join([*(line for part in parts for line in part.lines()), *_listing(omitted, spare)]).strip(
        "\n"
    )
    return {
        "text": text,
        "tokens": count_tokens(text),
        "budget": request.budget,
        "included": [{"kind": part.kind, "path": part.path or None} for part in parts if part.taken],
        "omitted": omitted,
    }


def _listing(addresses: list[str], room: int) -> list[str]:
    for count in range(len(addresses), 0, -1):
        more = [f"and {len(addresses) - count} more"] if count < len(addresses) else []
        line = ", ".join([*addresses[:count], *more])
        if cost(_LEFT_OUT) + cost(line) <= room:
            return [_LEFT_OUT, line]
    return []
