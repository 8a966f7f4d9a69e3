"""`memoryd hook`: one event from a host, on standard input.

The event's own spelling decides the reply's form, and not the host that was named: Cursor also runs the
hooks in Claude Code's settings.
"""

import json
import os
import signal
import sys

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.system.paths import State, guess_root, named_root

_EVENTS = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "beforesubmitprompt": "prompt",
    "stop": "reply",
    "afteragentresponse": "reply",
    "precompact": "compacting",
    "sessionend": "end",
}
_SECONDS = {"start": 8, "compacted": 8, "end": 1}  # Claude Code allows an end 1.5 s in all
_USUAL_SECONDS = 4
_MAX_TEXT_CHARS = 100_000


def run_hook(directory: str | None) -> None:
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_USUAL_SECONDS)
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    name = str(payload.get("hook_event_name"))
    event = _EVENTS.get(name.lower())
    root = _root(directory, payload)
    if not event or not root:
        return
    event = "compacted" if event == "start" and payload.get("source") == "compact" else event
    signal.alarm(_SECONDS.get(event, _USUAL_SECONDS))
    context = ""
    try:
        context = _tell(State(root), event, payload)
    finally:
        signal.alarm(0)
        if reply := _reply(name, context):
            print(json.dumps(reply, ensure_ascii=False))


def _give_up(*_: object) -> None:
    raise MemorydError("The hook ran out of time, and left the conversation alone. See `memoryd doctor`.")


def _root(directory: str | None, payload: Json) -> str | None:
    if root := named_root(directory):
        return root if os.path.isdir(root) else None
    # The project's folder comes last, for an agent that has changed to one outside it.
    given = [payload.get("cwd"), *(payload.get("workspace_roots") or ())]
    places = [place for place in given if isinstance(place, str) and os.path.isdir(place)] or [os.curdir]
    places += filter(None, [os.environ.get("CLAUDE_PROJECT_DIR")])
    return next(filter(None, (guess_root(os.path.realpath(place)) for place in places)), None)


def _tell(state: State, event: str, payload: Json) -> str:
    def first(*names: str) -> str:
        return next((payload[name] for name in names if isinstance(payload.get(name), str)), "")

    said = first("prompt") if event == "prompt" else first("last_assistant_message", "text")
    name = first("conversation_id", "session_id") or "default"
    params = {
        "event": event,
        "id": name,
        "text": said[:_MAX_TEXT_CHARS],
        "turn": first("generation_id", "turn_id"),
    }
    if event != "end":
        return str(calls.call(state, "hook", params)["context"])
    if calls.call_if_running(state, "hook", params) is None:
        calls.forget_conversation(state, name)
    return ""


def _reply(name: str, context: str) -> Json:
    if name[0].islower():  # Cursor
        return ({"continue": True} if name == "beforeSubmitPrompt" else {}) | (
            {"additional_context": context} if context else {}
        )
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}} if context else {}
