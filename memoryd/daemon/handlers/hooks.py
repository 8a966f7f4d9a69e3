"""What an agent's host tells us, in words that fit every host, and what it is told back."""

import contextlib
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from memoryd.api.protocol import CONTEXT_TAG, MAX_QUERY_CHARS
from memoryd.api.search import SearchHit, SearchRequest
from memoryd.api.signals import HOOK, MAX_ID_CHARS, HookRequest, HookResult
from memoryd.context.load.parts import left_out
from memoryd.context.load.sources import Sources
from memoryd.daemon import clock
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.handlers.context import ContextHandlers
from memoryd.daemon.handlers.search import SearchHandler
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.router import Router
from memoryd.daemon.settings import Settings
from memoryd.daemon.turns import TurnQueue
from memoryd.journal.open_note import OpenNote
from memoryd.redaction.secrets import mask_secrets
from memoryd.search.query import parse_query
from memoryd.writing.capture import quote_turn

_MAX_CONVERSATIONS = 200
_MAX_CONTEXT_CHARS = 9900
_RECALLED = 3
_REPEAT_SECONDS = 60  # Cursor also runs Claude Code's hooks, so an event can come twice
_CAPTURE_PATIENCE = 1


@dataclass
class _Conversation:
    shown: set[str] = field(default_factory=set)  # the lines that it has been given
    captured: dict[int, float] = field(default_factory=dict)
    lost_state: bool = False


class HookHandler:
    """Keeps the gate shut during a conversation, injects memory into it, and captures its turns."""

    def __init__(
        self,
        settings: Settings,
        gate: Gatekeeper,
        reader: IndexReader,
        turns: TurnQueue,
        context: ContextHandlers,
        searches: SearchHandler,
    ) -> None:
        self._settings = settings
        self._gate = gate
        self._reader = reader
        self._turns = turns
        self._context = context
        self._searches = searches
        self._conversations: OrderedDict[str, _Conversation] = OrderedDict()
        self._lock = threading.Lock()

    def register(self, router: Router) -> None:
        router.add(HOOK, self._hook)

    def _hook(self, request: HookRequest) -> HookResult:
        name = request.id[:MAX_ID_CHARS]
        if request.event == "end":
            self._gate.end_conversation(name)
        else:
            self._gate.start_conversation(name)
        conversation = self._conversation(name)
        parts = self._parts_to_inject(request, conversation)
        if request.event in ("prompt", "reply") and self._settings.workspace.config.capture.enabled:
            self._capture(request, conversation)
        text = "\n\n".join(filter(None, parts)).replace(f"</{CONTEXT_TAG}>", "")[:_MAX_CONTEXT_CHARS]
        conversation.shown |= _lines(text)
        return {"context": text and f"<{CONTEXT_TAG}>\n{text}\n</{CONTEXT_TAG}>"}

    def _parts_to_inject(self, request: HookRequest, conversation: _Conversation) -> list[str]:
        config = self._settings.workspace.config.hooks
        parts = []
        if request.event in ("start", "compacted"):
            conversation.shown = set()
            conversation.lost_state = False
            parts.append(
                self._context.text_to_inject(config.budget, state_first=request.event == "compacted")
            )
        elif request.event == "compacting":
            conversation.shown = set()
            conversation.lost_state = True
        elif request.event == "prompt":
            # Some hosts send no start after a compaction, so the state comes with the next prompt.
            if conversation.lost_state:
                parts.append(self._session_state(config.budget // 2))
            conversation.lost_state = False
            if config.recall:
                parts += self._recall(request.text, config.min_score, conversation)
        return parts

    def _conversation(self, name: str) -> _Conversation:
        with self._lock:
            conversation = self._conversations[name] = self._conversations.pop(name, _Conversation())
            if len(self._conversations) > _MAX_CONVERSATIONS:
                self._conversations.popitem(last=False)
            return conversation

    def _session_state(self, budget: int) -> str:
        part = Sources(self._settings.workspace, clock.today(), shared=False, masked=True).session_state(1)
        part.fill(budget)
        rest = [f"Left out; read with get: {address}" for address in left_out([part])]
        return "\n".join([*part.lines(), *rest]).strip()

    def _recall(self, prompt: str, min_score: float, conversation: _Conversation) -> list[str]:
        prompt = prompt[:MAX_QUERY_CHARS]
        # A score says how much of the query was found, so "yes" and 继续 score high wherever they occur.
        words = [term for term in parse_query(prompt, clock.today()).terms.needed if len(term) > 1]
        if len(words) < 2 or self._reader.snapshot_if_ready() is None:  # a hook never waits for the index
            return []
        passages = []
        hits = self._searches.search(SearchRequest(prompt, min_score=min_score))["results"]
        for hit in hits[:_RECALLED]:
            snippet = self._masked_snippet(hit)
            lines = _lines(snippet)
            if 2 * len(lines - conversation.shown) > len(lines):
                passages.append(
                    f"=== {hit['path']}:{hit['startLine']}-{hit['endLine']} ({hit['role']}) ===\n{snippet}"
                )
        return passages

    def _masked_snippet(self, hit: SearchHit) -> str:
        """A snippet may lack a value's label, so its note decides. Empty if the note no longer has it."""
        source = OpenNote.if_there(self._settings.workspace, hit["path"])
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
