"""`memoryd hook` reads one event of a host from standard input, tells the daemon, and prints the reply."""

import json
import os
import signal
import sys
import time

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import CONTEXT_TAG, Json
from memoryd.client import calls
from memoryd.integrations.hosts.delivery import Delivery, locked_delivery, remove_old_deliveries
from memoryd.integrations.hosts.dialects.dialect import Dialect, Event, first_string
from memoryd.integrations.hosts.dialects.registry import dialect_for
from memoryd.system.paths import State, guess_root, named_root, personal_root
from memoryd.system.spelling import real_path

_INJECTING = ("start", "compacted", "subagent")
_LOAD_SECONDS = 8  # for an event that injects the memory, and so may have to wait for a daemon to start
_END_SECONDS = 1  # Claude Code allows an end only 1.5 s in all.
_OTHER_SECONDS = 4
_MAX_TEXT_CHARS = 100_000
_TRANSCRIPT_BYTES = 4 * 2**20  # The first injection is near the top of a transcript.


def run_hook(host: str, directory: str | None) -> None:
    """Handle one event within a time limit. Do nothing for an unknown event, or if there is no workspace."""
    started = time.monotonic()
    signal.signal(signal.SIGALRM, _raise_timeout)
    _limit_time(started, _OTHER_SECONDS)
    try:
        payload = _read_payload()
        dialect = dialect_for(host, payload)
        if not dialect or not (event := dialect.event(payload)):
            return
        own_root = named_root(directory) or _workspace_around_agent(payload)
        root = own_root or personal_root()
        if root and os.path.isdir(root):
            _Hook(dialect, payload, root, started, is_fallback=not own_root).handle(event)
    finally:
        signal.alarm(0)


def _read_payload() -> Json:
    try:
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise MemorydError(
            "The hook did nothing, because its standard input is not a JSON object. "
            'Send it one event, such as {"event": "start", "id": "chat-1"}.'
        )
    return payload


def _limit_time(started: float, seconds: float) -> None:
    """Have the hook give up when it has run for this long in all."""
    signal.setitimer(signal.ITIMER_REAL, max(started + seconds - time.monotonic(), 0.001))


def _raise_timeout(*_: object) -> None:
    raise MemorydError("The hook ran out of time, and left the conversation alone. See `memoryd doctor`.")


def _workspace_around_agent(payload: Json) -> str | None:
    given = [payload.get("cwd")]
    if isinstance(roots := payload.get("workspace_roots"), list):
        given += roots
    folders = [folder for folder in given if isinstance(folder, str) and os.path.isdir(folder)]
    if not folders:
        folders.append(os.curdir)
    # The project's folder is the last resort, for an agent that has changed to a folder outside it.
    if project_folder := os.environ.get("CLAUDE_PROJECT_DIR"):
        folders.append(project_folder)
    for folder in folders:
        if root := guess_root(real_path(folder)):
            return root
    return None


class _Hook:
    """Handles one event. The conversation's record says whether the memory is due."""

    def __init__(self, dialect: Dialect, payload: Json, root: str, started: float, is_fallback: bool) -> None:
        self._dialect = dialect
        self._payload = payload
        self._root = root
        self._is_fallback = is_fallback  # whether the root is the personal one, for lack of another
        self._started = started
        self._conversation = first_string(payload, dialect.id_fields) or "default"
        self._subagent = first_string(payload, dialect.subagent_fields)
        self._turn = first_string(payload, dialect.turn_fields)
        self._has_replied = False

    def handle(self, event: Event) -> None:
        try:
            if event == "end":
                self._end()
            elif event == "subagent" or not self._subagent:  # A subagent's prompts are not the user's words.
                self._pass_on(event)
        finally:
            self._reply("")  # Reply even after a failure, so that Cursor goes on with the prompt.

    def _pass_on(self, event: Event) -> None:
        if event in _INJECTING or event == "resumed":
            _limit_time(self._started, _LOAD_SECONDS)
        with locked_delivery(self._conversation) as delivery:
            if delivery.is_new and not self._began_with_memory(event):
                delivery.missed = "start"
            self._join_workspace(delivery)
            if event == "resumed" and delivery.missed == "start":
                event = "start"
            if event in _INJECTING:
                self._inject(event, delivery)
            else:
                self._go_on(event, delivery)
        if event == "start":
            remove_old_deliveries()

    def _join_workspace(self, delivery: Delivery) -> None:
        """Record the workspace. A project's conversation stays there when its agent is outside any.

        Otherwise what is said about the project would be captured in the personal workspace.
        """
        projects = [root for root in delivery.roots if root != self._root and os.path.isdir(root)]
        if self._is_fallback and projects:
            self._root = projects[-1]
        if self._root not in delivery.roots:
            delivery.roots.append(self._root)

    def _began_with_memory(self, event: Event) -> bool:
        """Guess whether a conversation with no record has the memory, as a fork or an old one does."""
        transcript = first_string(self._payload, ("transcript_path",))
        if event in ("resumed", "prompt") and os.path.isfile(transcript) and os.access(transcript, os.R_OK):
            with open(transcript, "rb") as file:
                # The instructions mention the opening tag, and hosts escape the brackets in several ways.
                return f"/{CONTEXT_TAG}".encode() in file.read(_TRANSCRIPT_BYTES)
        return event == "resumed"

    def _inject(self, event: Event, delivery: Delivery) -> None:
        """Inject the memory. It counts as missed until the reply has been printed."""
        injection = f"{event} {self._subagent or self._turn} {self._root}"
        if delivery.just_made(injection):
            return
        if event != "subagent":
            delivery.missed = event
        delivery.save()
        self._reply(self._send(event))
        if event != "subagent":
            delivery.missed = None
        delivery.mark_made(injection)
        delivery.save()

    def _go_on(self, event: Event, delivery: Delivery) -> None:
        """Pass on any other event. A prompt makes up for the injection that the conversation has missed."""
        delivery.move_on()
        if event == "compacting" and not delivery.missed:
            delivery.missed = event
        is_saved = delivery.save()  # If it can't be saved, every prompt would seem to have missed the start.
        if event == "prompt" and delivery.missed and is_saved:
            _limit_time(self._started, _LOAD_SECONDS)
            self._reply(self._send(event, delivery.missed))
            delivery.missed = None
            delivery.save()
        else:
            self._reply(self._send(event))

    def _end(self) -> None:
        """End the conversation here, and in any other workspace that the agent has been in."""
        _limit_time(self._started, _END_SECONDS)
        self._end_in(self._root)
        with locked_delivery(self._conversation) as delivery:
            others = [root for root in delivery.roots if root != self._root]
            delivery.roots = []
            delivery.move_on()
            if not delivery.is_new:
                delivery.save()
        for root in others:
            self._end_in(root)

    def _end_in(self, root: str) -> None:
        # An end is no reason to start a daemon. The next one indexes what has changed as it starts.
        state = State(root)
        if calls.call_if_running(state, "hook", {"event": "end", "id": self._conversation}) is None:
            calls.forget_conversation(state, self._conversation)

    def _send(self, event: Event, missed: str | None = None) -> str:
        """Send the event to the daemon, and return the text to add to the agent's context."""
        if event == "prompt":
            text = self._dialect.typed_text(self._payload)
        else:
            text = first_string(self._payload, self._dialect.answer_fields)
        params = {
            "event": event,
            "id": self._conversation,
            "text": text[:_MAX_TEXT_CHARS],
            "turn": self._turn,
            "missed": missed,
            "limit": self._dialect.limit,
            "unit": self._dialect.unit,
        }
        return str(calls.call(State(self._root), "hook", params)["context"])

    def _reply(self, context: str) -> None:
        """Print the reply in the host's form, unless one has been printed."""
        if self._has_replied:
            return
        signal.alarm(0)
        self._has_replied = True
        if reply := self._dialect.reply(self._payload[self._dialect.event_field], context):
            print(json.dumps(reply, ensure_ascii=False), flush=True)
