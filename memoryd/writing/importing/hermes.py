"""Read Hermes's conversations: the tables `sessions` and `messages` of `state.db`.

Hermes copies messages and gives the copies new times. A compaction puts copies of the first and the last
messages around its summary. A branch, and a compaction in older versions, starts a new session with copies.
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
    text_in,
    turns_of,
)

# The columns differ between versions, so all are selected.
_SESSIONS = """
    SELECT *, (SELECT max(id) FROM messages WHERE session_id = sessions.id) AS last_message
    FROM sessions ORDER BY started_at, id
"""
_MESSAGES = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
_BLOCKS_PREFIX = "\0json:"
_SUMMARY_STARTS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_SUMMARY_END = "respond to the message below, not the summary above ---"
_NOTICES = ("[System:", "[SYSTEM:", "[IMPORTANT:", "[Your active task list was preserved")
_SKILL_REQUEST = "The user has provided the following instruction alongside the skill invocation: "


def find(home: str) -> Iterator[Transcript]:
    """Yield the conversations, without those of subagents."""
    file = os.path.join(home, "state.db")
    lineages: dict[str, list[str]] = {}  # for each session, the ids of its ancestors and then its own
    folders: dict[str, str] = {}
    for session in select(file, _SESSIONS):
        if "_delegate_from" in str(session.get("model_config")) or session.get("source") == "subagent":
            continue
        name = str(session["id"])
        parent = str(session.get("parent_session_id"))
        lineages[name] = [*lineages.get(parent, []), name]
        folders[name] = str(session.get("cwd") or folders.get(parent, ""))
        turns = functools.partial(_turns, file, lineages[name])
        yield Transcript(name, folders[name], str(session["last_message"]), turns)


def _turns(file: str, lineage: list[str], skipped: Skipped) -> Iterator[Turn]:
    *ancestors, session = lineage
    inherited = {_identity(row) for ancestor in ancestors for row in select(file, _MESSAGES, ancestor)}
    return turns_of(_without_copies(select(file, _MESSAGES, session), inherited, skipped), _read_row, skipped)


def _identity(row: Row) -> int:
    return hash((row.get("role"), row.get("content") or "", row.get("tool_call_id")))


def _without_copies(rows: Iterator[Row], seen: set[int], skipped: Skipped) -> Iterator[Row]:
    """Leave out each run of known messages that starts the session, or that stands next to a summary.

    Anywhere else, a known message was said again.
    """
    held: list[Row] = []
    in_copies = True
    for row in rows:
        if str(row.get("content")).startswith(_SUMMARY_STARTS):
            skipped["repeated"] += len(held)
            held = []
            in_copies = True
            # The summary may have been joined to the message after it.
            row = row | {"content": row["content"].partition(_SUMMARY_END)[2].strip()}
            if not row["content"]:
                continue
        identity = _identity(row)
        if identity in seen and in_copies:
            skipped["repeated"] += 1
        elif identity in seen:
            held.append(row)
        else:
            seen.add(identity)
            # A compaction shortens the copies of tools' results, so those don't end a run.
            if row.get("role") == "tool" and (held or in_copies):
                held.append(row)
                continue
            yield from held
            yield row
            held = []
            in_copies = False
    yield from held


def _read_row(row: Row) -> Iterator[Turn]:
    turn = functools.partial(Turn, at=local_time(row["timestamp"]), origin=str(row["session_id"]))
    text = row["content"] or ""
    if text.startswith(_BLOCKS_PREFIX):
        text = text_in(json.loads(text.removeprefix(_BLOCKS_PREFIX)))
    if row["role"] == "user":
        if text.startswith(_NOTICES):
            text = text.partition(_SKILL_REQUEST)[2]
        yield turn("User", without_wrappers(text, ("memory-context",)))
    elif row["role"] == "assistant":
        yield turn("Assistant", without_wrappers(text, ("think", "REASONING_SCRATCHPAD")))
    elif row["role"] == "tool":
        if row.get("tool_name") in ("patch", "write_file") and '"files_modified"' in text:
            result, _ = json.JSONDecoder().raw_decode(text)  # A hint may follow it.
            yield from (turn("changed", path) for path in result["files_modified"])
    elif row["role"] not in ("system", "session_meta"):
        raise UnknownRowError
