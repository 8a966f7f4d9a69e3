"""The socket's methods for agents: `load`, `remember`, `digest` and `hook`."""

from collections.abc import Callable
from typing import Any

from memoryd.api.protocol import Json
from memoryd.context.load.load import LoadRequest, load
from memoryd.context.map import shallow_map
from memoryd.daemon import clock
from memoryd.daemon.engine import Engine
from memoryd.daemon.handlers.hooks import HookRequest, Hooks
from memoryd.daemon.nightly import Nightly
from memoryd.daemon.turns import TurnQueue
from memoryd.search.filters import SearchRequest
from memoryd.system.paths import State
from memoryd.system.steps import Steps
from memoryd.writing.digest import DigestRequest
from memoryd.writing.remember import RememberRequest, remember

_CANDIDATES = 30  # enough to leave some once `shared` has taken out the personal ones


class AgentMethods:
    def __init__(
        self, state: State, engine: Engine, nightly: Nightly, search: Callable[[SearchRequest], Json]
    ) -> None:
        self._engine = engine
        self._journal = nightly.journal
        self._search = search
        hooks = Hooks(
            engine,
            TurnQueue(state.file("turns.json"), engine, self._journal),
            self._injected,
            self._strong_hits,
        )
        self.table: dict[str, tuple[type, Callable[[Any], Json]]] = {
            "load": (LoadRequest, self._load),
            "remember": (RememberRequest, self._remember),
            "digest": (DigestRequest, nightly.digest),
            "hook": (HookRequest, hooks.handle),
        }

    def _load(self, request: LoadRequest) -> Json:
        engine, results = self._engine, []
        if request.question and request.question.strip():
            search = SearchRequest(request.question, max_results=_CANDIDATES if request.shared else 5)
            results = self._search(search)["results"]
        loaded = load(request, engine.workspace, clock.today(), results, self._draw_map)
        return loaded | engine.freshness()

    def _injected(self, request: LoadRequest, state_first: bool) -> str:
        workspace = self._engine.workspace
        return str(
            load(request, workspace, clock.today(), [], self._draw_map, masked=True, state_first=state_first)[
                "text"
            ]
        )

    def _draw_map(self, budget: int) -> str:
        snapshot = self._engine.indexer.snapshot  # a load without a question doesn't wait for one
        return shallow_map(snapshot, self._engine.workspace, budget, clock.today()) if snapshot else ""

    def _strong_hits(self, prompt: str, min_score: float) -> list[Json]:
        return list(self._search(SearchRequest(prompt, min_score=min_score))["results"])

    def _remember(self, request: RememberRequest) -> Json:
        engine, now = self._engine, clock.now()

        def steps() -> Steps[Json]:
            result = remember(request, engine.workspace, self._journal, now)
            engine.worker.submit("settle", self._journal.settle, merge=True)
            yield from engine.refresh_steps(only=result["changedPaths"])
            return result

        engine.reload_config()
        return engine.worker.submit("remember", steps).result()
