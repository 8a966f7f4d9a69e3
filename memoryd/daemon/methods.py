"""The socket's methods. Each checks its params, calls one operation, and shapes the reply."""

import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Annotated, Any

from memoryd import __version__
from memoryd.api.errors import StoppingError, UsageError
from memoryd.api.protocol import SIGNALS, Json
from memoryd.api.validate import InvalidError, build, did_you_mean, one_of
from memoryd.context.get import GetRequest, get
from memoryd.daemon import clock
from memoryd.daemon.engine import Engine
from memoryd.daemon.handlers.agents import AgentMethods
from memoryd.daemon.handlers.inspection import InspectRequest, inspect
from memoryd.daemon.handlers.structure import structure_methods
from memoryd.daemon.nightly import Nightly
from memoryd.daemon.rpc import UnknownMethodError
from memoryd.index.refresh import Changes
from memoryd.janitor.expire import ExpireRequest
from memoryd.janitor.listing import ArchiveRequest
from memoryd.janitor.restore import RestoreRequest
from memoryd.janitor.run import JanitorRequest
from memoryd.search.filters import SearchRequest
from memoryd.search.search import search
from memoryd.system.paths import State

log = logging.getLogger(__name__)

_MAX_WARNINGS = 200


def _short(name: str) -> None:
    if not 0 < len(name) <= 200:
        raise ValueError("must be 1 to 200 characters")


@dataclass(frozen=True)
class NoParams:
    pass


@dataclass(frozen=True)
class IndexRequest:
    force: bool = False


@dataclass(frozen=True)
class ConversationRequest:
    id: Annotated[str, _short] = "default"


@dataclass(frozen=True)
class SignalRequest:
    name: Annotated[str, one_of(SIGNALS)]
    id: Annotated[str, _short] = "default"


class Methods:
    def __init__(self, state: State, engine: Engine, nightly: Nightly, stop: Callable[[], None]) -> None:
        self._state = state
        self._engine = engine
        self._nightly = nightly
        self._stop = stop
        self._started = time.monotonic()
        # The start-up refresh of a daemon that a client started: that client's `save` reports it.
        self.unreported: Future[Changes] | None = None
        self._table: dict[str, tuple[type, Callable[[Any], Json]]] = {
            "search": (SearchRequest, self._search),
            "get": (GetRequest, self._get),
            "index": (
                IndexRequest,
                lambda request: self._refreshed(engine.index(request.force), request.force),
            ),
            "signal": (SignalRequest, lambda request: self._signal(request.name, request.id)),
            **{name: (ConversationRequest, self._signal_named(name)) for name in SIGNALS},
            "janitor": (JanitorRequest, nightly.janitor),
            "expire": (ExpireRequest, nightly.expire),
            "restore": (RestoreRequest, nightly.restore),
            "archive": (ArchiveRequest, nightly.archive),
            **structure_methods(engine),
            **AgentMethods(state, engine, nightly, self._search).table,
            "inspect": (InspectRequest, lambda request: inspect(request, engine)),
            "status": (NoParams, self._status),
            "stop": (NoParams, self._stopping),
        }

    def dispatch(self, method: str, params: Json) -> Json:
        if method not in self._table:
            hint = did_you_mean(method, self._table) or f" The methods are: {', '.join(self._table)}."
            raise UnknownMethodError(f"There is no method {method[:40]!r}.{hint}")
        if self._engine.worker.stopping.is_set() and method != "stop":
            raise StoppingError
        kind, handle = self._table[method]
        try:
            request: Any = build(kind, params, camel=True)
        except InvalidError as error:
            raise UsageError(str(error)) from None
        try:
            return handle(request)
        finally:
            if method != "status" or self._engine.indexer.snapshot is not None:
                self.unreported = None

    def _search(self, request: SearchRequest) -> Json:
        engine = self._engine
        if request.fresh:
            engine.save()
        answer = engine.read(
            lambda snapshot: search(
                request, snapshot, engine.workspace, clock.today(), engine.semantic.similarity
            )
        )
        if engine.workspace.config.log.queries:
            log.info("search", extra={"query": request.query, "results": len(answer.results)})
        hidden = {"hidden": answer.hidden} if answer.hidden else {}
        semantic = {"semantic": answer.semantic} if answer.semantic else {}
        return engine.freshness(answer.changed) | hidden | semantic | {"results": answer.results}

    def _get(self, request: GetRequest) -> Json:
        return get(request, self._engine.workspace)

    def _signal_named(self, name: str) -> Callable[[ConversationRequest], Json]:
        return lambda request: self._signal(name, request.id)

    def _signal(self, name: str, conversation: str) -> Json:
        if name in ("save", "git-pull"):
            notices = self._nightly.put_back()
            result = self._refreshed(self._engine.save())
            return result | {"warnings": notices + result["warnings"]}
        self._engine.conversation(conversation, running=name == "conversation-start")
        return {"gate": self._engine.gate_state(), "conversations": self._engine.conversations()}

    def _refreshed(self, changes: Changes, whole: bool = False) -> Json:
        engine, counts, earlier = self._engine, changes.counts(), self.unreported
        if earlier and not whole and earlier.done() and not earlier.exception():
            counts = {name: count + earlier.result().counts()[name] for name, count in counts.items()}
        return counts | {
            "files": engine.indexer.files,
            "generation": engine.indexer.generation,
            "gate": engine.gate_state(),
            "semantic": engine.semantic.status(),
            "warnings": self._warnings(),
        }

    def _warnings(self) -> list[str]:
        engine = self._engine
        own = [engine.failure, engine.pending.warning, self._nightly.warning, engine.semantic.warning()]
        warnings = [*engine.settings.warnings, *filter(None, own), *engine.indexer.warnings]
        more = len(warnings) - _MAX_WARNINGS
        return warnings[:_MAX_WARNINGS] + ([f"{more:,} more files have warnings."] if more > 0 else [])

    def _status(self, _: NoParams) -> Json:
        engine, state = self._engine, self._state
        engine.sweep_if_due()
        progress, ready = engine.indexer.progress, engine.indexer.snapshot is not None
        semantic = engine.semantic.status()
        awaited = semantic.get("coverage") if engine.semantic.awaited else None
        return {
            "root": state.root,
            "socket": state.socket,
            "log": state.log,
            "pid": os.getpid(),
            "version": __version__,
            "uptimeSeconds": round(time.monotonic() - self._started),
            "ready": ready,
            "progress": {"task": "index", "done": progress.read, "total": progress.to_read}
            if progress
            else awaited and {"task": "vectors"} | awaited,
            "files": engine.indexer.files,
            "generation": engine.indexer.generation,
            "pending": engine.pending.count() if ready else None,
            "pendingPaths": sorted(engine.pending.paths)[:10],
            "gate": engine.gate_state(),
            "conversations": engine.conversations(),
            "semantic": semantic,
            "janitor": self._nightly.status(),
            "warnings": self._warnings() + self._nightly.notices,
        }

    def _stopping(self, _: NoParams) -> Json:
        self._stop()
        return {"stopped": True, "pid": os.getpid()}
