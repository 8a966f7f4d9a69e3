"""What an agent's host tells us, in words that fit every host, and what it is told back."""

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from memoryd.api.protocol import CONTEXT_TAG, MAX_QUERY_CHARS, Json
from memoryd.context.load.load import LoadRequest
from memoryd.context.load.parts import left_out
from memoryd.context.load.sources import Sources
from memoryd.daemon import clock
from memoryd.daemon.engine import Engine
from memoryd.daemon.turns import TurnQueue
from memoryd.redaction.secrets import mask_secrets
from memoryd.search.query import parse_query
from memoryd.workspace.open_note import OpenNote
from memoryd.writing.capture import quote_turn

_MAX_CONVERSATIONS = 200
_MAX_CONTEXT_CHARS = 9900
_RECALLED = 3
_REPEAT_SECONDS = 60  # Cursor also runs Claude Code's hooks, so an event can come twice
_CAPTURE_PATIENCE = 1


@dataclass(frozen=True)
class HookRequest:
    event: Literal["start", "prompt", "reply", "compacting", "compacted", "end"]
    id: str = "default"
    text: str = ""
    turn: str = ""


@dataclass
class _Conversation:
    shown: set[str] = field(default_factory=set)  # the lines that it has been given
    captured: dict[int, float] = field(default_factory=dict)
    lost_state: bool = False


class Hooks:
    def __init__(
        self,
        engine: Engine,
        turns: TurnQueue,
        load: Callable[[LoadRequest, bool], str],
        search: Callable[[str, float], list[Json]],
    ) -> None:
        self._engine = engine
        self._turns = turns
        self._load = load
        self._search = search
        self._conversations: OrderedDict[str, _Conversation] = OrderedDict()
        self._lock = threading.Lock()

    def handle(self, request: HookRequest) -> Json:
        name = request.id[:200]
        self._engine.conversation(name, running=request.event != "end")
        conversation = self._conversation(name)
        settings, context = self._engine.workspace.config.hooks, []
        if request.event in ("start", "compacted"):
            conversation.shown, conversation.lost_state = set(), False
            context = [self._load(LoadRequest(budget=settings.budget), request.event == "compacted")]
        elif request.event == "compacting":
            conversation.shown, conversation.lost_state = set(), True
        elif request.event == "prompt":
            # Some hosts send no start after a compaction, so the state comes with the next prompt.
            context = [self._session_state(settings.budget // 2)] if conversation.lost_state else []
            conversation.lost_state = False
            context += self._recall(request.text, settings.min_score, conversation) if settings.recall else []
        if request.event in ("prompt", "reply") and self._engine.workspace.config.capture.enabled:
            self._capture(request, conversation)
        text = "\n\n".join(filter(None, context)).replace(f"</{CONTEXT_TAG}>", "")[:_MAX_CONTEXT_CHARS]
        conversation.shown |= _lines(text)
        return {"context": text and f"<{CONTEXT_TAG}>\n{text}\n</{CONTEXT_TAG}>"}

    def _conversation(self, name: str) -> _Conversation:
        with self._lock:
            conversation = self._conversations[name] = self._conversations.pop(name, _Conversation())
            if len(self._conversations) > _MAX_CONVERSATIONS:
                self._conversations.popitem(last=False)
            return conversation

    def _session_state(self, budget: int) -> str:
        part = Sources(self._engine.workspace, clock.today(), shared=False, masked=True).session_state(1)
        part.fill(budget)
        rest = [f"Left out; read with get: {address}" for address in left_out([part])]
        return "\n".join([*part.lines(), *rest]).strip()

    def _recall(self, prompt: str, min_score: float, conversation: _Conversation) -> list[str]:
        prompt = prompt[:MAX_QUERY_CHARS]
        # A score says how much of the query was found, so "yes" and 继续 score high wherever they occur.
        words = [term for term in parse_query(prompt, clock.today()).terms.needed if len(term) > 1]
        if len(words) < 2 or self._engine.indexer.snapshot is None:  # a hook never waits for the index
            return []
        passages = []
        for hit in self._search(prompt, min_score)[:_RECALLED]:
            snippet = self._masked_snippet(hit)
            lines = _lines(snippet)
            if 2 * len(lines - conversation.shown) > len(lines):
                passages.append(
                    f"=== {hit['path']}:{hit['startLine']}-{hit['endLine']} ({hit['role']}) ===\n{snippet}"
                )
        return passages

    def _masked_snippet(self, hit: Json) -> str:
        """A snippet may lack a value's label, so its note decides. Empty if the note no longer has it."""
        source = OpenNote.if_there(self._engine.workspace, hit["path"])
        text = source.decoded.plain if source else ""
        line = len(text) - len(text.split("\n", hit["startLine"] - 1)[-1])
        start = text.find(hit["snippet"], 0 if hit.get("stale") else line)
        return mask_secrets(text, start, start + len(hit["snippet"])) if start >= 0 else ""

    def _capture(self, request: HookRequest, conversation: _Conversation) -> None:
        event, now = hash(request), time.monotonic()
        with self._lock:
            recent = {key: at for key, at in conversation.captured.items() if now - at < _REPEAT_SECONDS}
            conversation.captured = recent | {event: now}
        speaker = "User" if request.event == "prompt" else "Assistant"
        if event not in recent and (quote := quote_turn(speaker, request.text)):
            job = self._turns.add(clock.now(), quote)
            with contextlib.suppress(TimeoutError):  # it is written when the worker gets to it
                job.exception(_CAPTURE_PATIENCE)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n") if line.strip() and not line.startswith("#")}
