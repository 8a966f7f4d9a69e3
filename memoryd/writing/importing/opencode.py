"""Read OpenCode's conversations: the tables `session`, `message` and `part` of `opencode.db`.

A fork copies its parent's messages with their times. A compaction adds a summary, and removes nothing.
"""

import functools
import json
import os
from collections.abc import Iterator

from memoryd.text.wrappers import without_wrappers
from memoryd.writing.importing.database import select
from memoryd.writing.importing.transcript import (
    Row,
    Skipped,
    Transcript,
    Turn,
    UnknownRowError,
    local_time,
    turns_of,
)

# A session with a parent is a subagent's.
_SESSIONS = """
    SELECT id, directory, time_updated,
        (SELECT max(time_updated) FROM message WHERE session_id = session.id) AS last_message,
        (SELECT count(*) FROM part WHERE session_id = session.id) AS parts
    FROM session WHERE parent_id IS NULL ORDER BY time_created, id
"""
_PARTS = """
    SELECT message.time_created, message.data AS message, part.data AS part
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
_BOOKKEEPING = frozenset(
    [
        "agent",
        "compaction",
        "file",
        "patch",
        "reasoning",
        "retry",
        "snapshot",
        "step-finish",
        "step-start",
        "subtask",
    ]
)


def find(home: str) -> Iterator[Transcript]:
    """Yield the conversations, without those of subagents."""
    file = os.path.join(home, "opencode.db")
    for session in select(file, _SESSIONS):
        stamp = f"{session['time_updated']} {session['last_message']} {session['parts']}"
        turns = functools.partial(_turns, file, session["id"])
        yield Transcript(str(session["id"]), str(session["directory"] or ""), stamp, turns)


def _turns(file: str, session: str, skipped: Skipped) -> Iterator[Turn]:
    return turns_of(select(file, _PARTS, session), _read_part, skipped)


def _read_part(row: Row) -> Iterator[Turn]:
    message = json.loads(row["message"])
    part = json.loads(row["part"])
    at = local_time(row["time_created"] / 1000)
    if part["type"] in _BOOKKEEPING or part.get("synthetic") or message.get("summary") is True:
        return
    if part["type"] == "tool":
        yield from (Turn("changed", path, at) for path in _changed_files(part["tool"], part["state"]))
    elif part["type"] != "text":
        raise UnknownRowError
    elif message["role"] == "user":
        yield Turn("User", without_wrappers(part["text"], ("system-reminder",)), at)
    elif "end" in part.get("time", ["end"]) or "completed" in message["time"]:  # or it is still being written
        yield Turn("Assistant", part["text"], at)


def _changed_files(tool: str, state: Row) -> list[str]:
    if state["status"] != "completed":
        return []
    if tool in ("edit", "multiedit", "write"):
        return [state["input"]["filePath"]]
    if tool == "apply_patch":
        return [file["filePath"] for file in state["metadata"]["files"]]
    return []
