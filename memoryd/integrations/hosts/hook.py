"""`memoryd hook` reads one event of a host from standard input, tells the daemon, and prints the reply.

The spelling of the event's name decides the form of the reply. The host that the command names does not,
because Cursor also runs the hooks in Claude Code's settings.
"""

import json
import os
import signal
import sys

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.system.paths import State, guess_root, named_root

# This maps the hosts' names for events, in lower case, to the daemon's names.
_EVENTS = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "beforesubmitprompt": "prompt",
    "stop": "reply",
    "afteragentresponse": "reply",
    "precompact": "compacting",
    "sessionend": "end",
}
_TIMEOUT_SECONDS = {"start": 8, "compacted": 8, "end": 1}  # Claude Code allows an end only 1.5 s in all
_DEFAULT_TIMEOUT_SECONDS = 4
_MAX_TEXT_CHARS = 100_000


def run_hook(directory: str | None) -> None:
    """Handle one event within a time limit. Do nothing for an unknown event, or outside a workspace."""
    signal.signal(signal.SIGALRM, _raise_timeout)
    signal.alarm(_DEFAULT_TIMEOUT_SECONDS)
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    host_event = str(payload.get("hook_event_name"))
    event = _EVENTS.get(host_event.lower())
    root = _find_workspace(directory, payload)
    if not event or not root:
        return
    if event == "start" and payload.get("source") == "compact":
        event = "compacted"
    signal.alarm(_TIMEOUT_SECONDS.get(event, _DEFAULT_TIMEOUT_SECONDS))
    context = ""
    try:
        context = _send_event(State(root), event, payload)
    finally:
        # Reply even after a failure, so that Cursor goes on with the prompt.
        signal.alarm(0)
        if reply := _reply(host_event, context):
            print(json.dumps(reply, ensure_ascii=False))


def _raise_timeout(*_: object) -> None:
    raise MemorydError("The hook ran out of time, and left the conversation alone. See `memoryd doctor`.")


def _find_workspace(directory: str | None, payload: Json) -> str | None:
    """Return the root of the workspace that was named, or else of the one around the agent's folder."""
    if root := named_root(directory):
        if not os.path.isdir(root):
            return None
        return root
    given = [payload.get("cwd"), *(payload.get("workspace_roots") or ())]
    folders = [folder for folder in given if isinstance(folder, str) and os.path.isdir(folder)]
    if not folders:
        folders.append(os.curdir)
    # The project's folder is the last resort, for an agent that has changed to a folder outside it.
    if project_folder := os.environ.get("CLAUDE_PROJECT_DIR"):
        folders.append(project_folder)
    for folder in folders:
        if root := guess_root(os.path.realpath(folder)):
            return root
    return None


def _send_event(state: State, event: str, payload: Json) -> str:
    """Send the event to the daemon, and return the text that the host should add to the agent's context."""
    if event == "prompt":
        text = _first_string(payload, "prompt")
    else:
        text = _first_string(payload, "last_assistant_message", "text")
    conversation = _first_string(payload, "conversation_id", "session_id") or "default"
    params = {
        "event": event,
        "id": conversation,
        "text": text[:_MAX_TEXT_CHARS],
        "turn": _first_string(payload, "generation_id", "turn_id"),
    }
    if event != "end":
        return str(calls.call(state, "hook", params)["context"])
    # The end of a conversation is no reason to start a daemon.
    if calls.call_if_running(state, "hook", params) is None:
        calls.forget_conversation(state, conversation)
    return ""


def _first_string(payload: Json, *keys: str) -> str:
    """Return the first of these fields that is a string, or "". Hosts name the same field differently."""
    for key in keys:
        value = payload.get(key)
        if isinstance(value, str):
            return value
    return ""


def _reply(host_event: str, context: str) -> Json:
    """Return the reply in the form that the host expects. It is empty if there is nothing to say."""
    reply: Json = {}
    is_cursor = host_event[0].islower()
    if is_cursor:
        if host_event == "beforeSubmitPrompt":
            reply["continue"] = True
        if context:
            reply["additional_context"] = context
    elif context:
        reply["hookSpecificOutput"] = {"hookEventName": host_event, "additionalContext": context}
    return reply
