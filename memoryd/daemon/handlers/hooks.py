"""The socket's `hook` method takes an event of a conversation, and returns the context to add to it.

The events have the same names for every host.
"""

import contextlib
import functools
import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from memoryd.api.errors import MemorydError, describe
from memoryd.api.search import SearchHit
from memoryd.api.signals import HOOK, MAX_ID_CHARS, HookRequest, HookResult
from memoryd.context.load.parts import left_out
from memoryd.context.load.sources import Sources
from memoryd.daemon import clock
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.handlers.context import ContextHandlers
from memoryd.daemon.handlers.search import SearchHandler
from memoryd.daemon.injection import Injection
from memoryd.daemon.linked.conversations import own_conversations
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.daemon.turns import TurnQueue
from memoryd.journal.open_note import OpenNote
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import from_root
from memoryd.writing.capture import quote_turn

log = logging.getLogger(__name__)

_MAX_CONVERSATIONS = 200
_REPEAT_SECONDS = 60  # With a user-level hook and a project's, the same event comes twice.
_CAPTURE_TIMEOUT_SECONDS = 1
_RECALL_LINK_SECONDS = 1.5  # The hook has 4 s for a prompt. A link that misses this is not asked again.
_SAVE_WAIT_SECONDS = 0.4  # The hook has 1 s for an end.


@dataclass
class _Conversation:
    """What the daemon remembers of one conversation between its hooks."""

    shown: set[str] = field(default_factory=set)  # the lines that were injected into it
    captured: dict[int, float] = field(default_factory=dict)  # when each recent event came, by its hash
    lost_state: bool = False  # whether a compaction has removed the session state from it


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
        save: Callable[[], object],
    ) -> None:
        self._settings = settings
        self._gate = gate
        self._reader = reader
        self._turns = turns
        self._context = context
        self._searches = searches
        self._save = save
        self._conversations: OrderedDict[str, _Conversation] = OrderedDict()
        self._lock = threading.Lock()

    def register(self, router: Router) -> None:
        router.add(HOOK, self._hook)

    def _hook(self, request: HookRequest) -> HookResult:
        name = request.id[:MAX_ID_CHARS]
        if request.event == "end":
            self._end(name)
            return {"context": ""}
        self._gate.start_conversation(name)
        conversation = self._conversation(name)
        injection = Injection(request.limit, request.unit)
        if request.event == "subagent":  # It has a context of its own, so its parent has not seen this.
            self._add_memory(injection, state_first=False)
        else:
            self._follow_event(request, conversation, injection)
        if request.event in ("prompt", "reply") and self._settings.workspace.config.capture.enabled:
            self._capture(request, conversation)
        return {"context": injection.text()}

    def _end(self, name: str) -> None:
        """End a conversation. If it was the last, start a save, and wait for it as long as a host allows."""
        self._gate.end_conversation(name)
        if own_conversations(self._gate) or not self._settings.workspace.config.hooks.save_at_end:
            return
        saving = threading.Thread(target=self._save_at_end, name="save at end", daemon=True)
        saving.start()
        saving.join(_SAVE_WAIT_SECONDS)

    def _save_at_end(self) -> None:
        try:
            self._save()
        except (MemorydError, OSError) as error:
            log.warning("not saved at the end of a conversation", extra={"error": describe(error)})

    def _follow_event(self, request: HookRequest, conversation: _Conversation, injection: Injection) -> None:
        """Add what the event calls for to the injection, and note what the conversation has now seen."""
        config = self._settings.workspace.config.hooks
        due = request.event
        if request.event == "prompt" and request.missed:
            due = request.missed
        if due in ("start", "compacting", "compacted"):
            conversation.shown = set()
            conversation.lost_state = due == "compacting"
        if due in ("start", "compacted"):
            self._add_memory(injection, state_first=due == "compacted")
        if due == "resumed" and config.recall and not conversation.shown:
            # An earlier daemon injected the memory, so recall must not bring those lines again.
            conversation.shown = _content_lines(self._context.text_to_inject(config.budget, False))
        if request.event == "prompt" and conversation.lost_state:
            # Some hosts send no start after a compaction, so the state comes with the next prompt.
            injection.add_within(config.budget // 2, self._session_state)
            conversation.lost_state = False
        self._add_recall(request, conversation, injection)

    def with_recall(self, request: HookRequest, given: str) -> str:
        """Return the context for a worktree: the text that its main checkout has `given`, and recall's."""
        injection = Injection(request.limit, request.unit)
        injection.add(given)
        conversation = self._conversation(request.id[:MAX_ID_CHARS])
        if (request.missed or request.event) in ("start", "compacting", "compacted"):
            conversation.shown = set()
        if request.event != "subagent":
            self._add_recall(request, conversation, injection)
        return injection.text()

    def _add_recall(self, request: HookRequest, conversation: _Conversation, injection: Injection) -> None:
        config = self._settings.workspace.config.hooks
        conversation.shown |= _content_lines(injection.text())
        if request.event == "prompt" and config.recall and request.recall:
            for passage in self._recall(request.text, config.min_score, conversation):
                if injection.add(passage):
                    conversation.shown |= _content_lines(passage)

    def _add_memory(self, injection: Injection, state_first: bool) -> None:
        render = functools.partial(self._context.text_to_inject, state_first=state_first)
        injection.add_within(self._settings.workspace.config.hooks.budget, render)

    def _conversation(self, name: str) -> _Conversation:
        """Return the record of a conversation. If there are too many, forget the least recently used."""
        with self._lock:
            conversation = self._conversations.setdefault(name, _Conversation())
            self._conversations.move_to_end(name)
            if len(self._conversations) > _MAX_CONVERSATIONS:
                self._conversations.popitem(last=False)
            return conversation

    def _session_state(self, budget: int) -> str:
        """Return as much of SESSION-STATE.md as fits in `budget` tokens, and the addresses of the rest."""
        sources = Sources(self._settings.workspace, clock.today(), shared=False, masked=True)
        part = sources.session_state(1)
        part.fill(budget)
        rest = [f"Left out; read with get: {address}" for address in left_out([part])]
        return "\n".join([*part.lines(), *rest]).strip()

    def _recall(self, prompt: str, min_score: float, conversation: _Conversation) -> list[str]:
        """Return the best passages for a prompt, except those that the conversation has mostly seen."""
        if self._reader.snapshot_if_ready() is None:  # a hook never waits for the index
            return []
        passages = []
        for hit in self._searches.recall(prompt, min_score, _RECALL_LINK_SECONDS):
            snippet = self._masked_snippet(hit)
            lines = _content_lines(snippet)
            new_lines = lines - conversation.shown
            if len(new_lines) > len(lines) / 2:
                address = f"{hit['path']}:{hit['startLine']}-{hit['endLine']}"
                label = f"{address} ({hit['role']})"
                if linked := hit.get("workspace"):
                    label = f"[{linked}] {label}"
                if newer := hit.get("newer"):
                    label += f", outdated by {newer['path']}:{newer['startLine']}"
                passages.append(f"=== {label} ===\n{snippet}")
        return passages

    def _masked_snippet(self, hit: SearchHit) -> str:
        """Return a hit's snippet with its secrets masked, or an empty string if the note no longer has it.

        The whole note is examined, because the label that marks a value as secret may be outside the snippet.
        """
        workspace = self._context.workspace_of(hit)
        note = workspace and OpenNote.if_readable(workspace, from_root(hit["path"], workspace.root))
        if not note:
            return ""
        text = note.decoded.plain
        search_from = 0
        if not hit.get("stale"):  # In a note that has changed, the snippet may be on any line.
            from_start_line = text.split("\n", hit["startLine"] - 1)[-1]
            search_from = len(text) - len(from_start_line)
        start = text.find(hit["snippet"], search_from)
        if start < 0:
            return ""
        return mask_secrets(text, start, start + len(hit["snippet"]))

    def _capture(self, request: HookRequest, conversation: _Conversation) -> None:
        """Write a prompt or a reply to the daily log, unless the same event has just come."""
        if self._is_repeat(request, conversation):
            return
        speaker = "Assistant"
        if request.event == "prompt":
            speaker = "User"
        if quote := quote_turn(speaker, request.text):
            job = self._turns.add(clock.now(), quote)
            # Wait briefly, and ignore any error. If the worker is busy, it writes the turn later.
            with contextlib.suppress(TimeoutError):
                job.exception(_CAPTURE_TIMEOUT_SECONDS)

    def _is_repeat(self, request: HookRequest, conversation: _Conversation) -> bool:
        """Record this event, and return whether an equal one came within the last minute."""
        event = hash((request.event, request.text, request.turn))
        now = time.monotonic()
        with self._lock:
            recent = {key: at for key, at in conversation.captured.items() if now - at < _REPEAT_SECONDS}
            conversation.captured = recent | {event: now}
        return event in recent


def _content_lines(text: str) -> set[str]:
    """Return the stripped lines of `text`, without blank lines and headings."""
    return {line.strip() for line in text.split("\n") if line.strip() and not line.startswith("#")}
