"""`memoryd hook` reads one event of a host from standard input, tells the daemon, and prints the reply."""

import json
import os
import signal
import sys

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.integrations.hosts.dialects.dialect import Dialect, first_string
from memoryd.integrations.hosts.dialects.registry import dialect_for
from memoryd.system.paths import State, guess_root, named_root

_TIMEOUT_SECONDS = {"start": 8, "compacted": 8, "end": 1}  # Claude Code allows an end only 1.5 s in all
_DEFAULT_TIMEOUT_SECONDS = 4
_MAX_TEXT_CHARS = 100_000


def run_hook(host: str, directory: str | None) -> None:
    """Handle one event within a time limit. Do nothing for an unknown event, or outside a workspace."""
    signal.signal(signal.SIGALRM, _raise_timeout)
    signal.alarm(_DEFAULT_TIMEOUT_SECONDS)
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    dialect = dialect_for(host, payload)
    root = _find_workspace(directory, payload)
    if not dialect or not root:
        return
    event = str(dialect.event(payload))
    if event in ("resumed", "subagent"):
        event = "start"
    signal.alarm(_TIMEOUT_SECONDS.get(event, _DEFAULT_TIMEOUT_SECONDS))
    context = ""
    try:
        context = _send_event(State(root), dialect, event, payload)
    finally:
        # Reply even after a failure, so that Cursor goes on with the prompt.
        signal.alarm(0)
        if reply := dialect.reply(payload[dialect.event_field], context):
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


def _send_event(state: State, dialect: Dialect, event: str, payload: Json) -> str:
    """Send the event to the daemon, and return the text that the host should add to the agent's context."""
    if event == "prompt":
        text = dialect.typed_text(payload)
    else:
        text = first_string(payload, dialect.answer_fields)
    conversation = first_string(payload, dialect.id_fields) or "default"
    params = {
        "event": event,
        "id": conversation,
        "text": text[:_MAX_TEXT_CHARS],
        "turn": first_string(payload, dialect.turn_fields),
    }
    if event != "end":
        return str(calls.call(state, "hook", params)["context"])
    # The end of a conversation is no reason to start a daemon.
    if calls.call_if_running(state, "hook", params) is None:
        calls.forget_conversation(state, conversation)
    return ""
