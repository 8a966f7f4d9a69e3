"""Read Codex's conversations: `sessions/Y/M/D/rollout-*.jsonl`, and the same files in `archived_sessions`.

A turn is stored twice. The `response_item` row is what the model got, mixed with the host's own text. The
`event_msg` row is what the user saw, so that one is read. The oldest versions wrote no such rows.
"""

import contextlib
import functools
import itertools
import json
import os
import re
from collections.abc import Iterator
from datetime import timedelta

from memoryd.text.wrappers import CODEX_WRAPPERS, without_wrappers
from memoryd.writing.importing.json_lines import files_in, read_rows
from memoryd.writing.importing.transcript import (
    SHAPE_ERRORS,
    Row,
    Skipped,
    Transcript,
    Turn,
    UnknownRowError,
    after_shared_start,
    local_time,
    text_in,
    turns_of,
)

_FILES = ("sessions/*/*/*/rollout-*.jsonl", "sessions/rollout-*.jsonl", "archived_sessions/rollout-*.jsonl")
_OPENING_ROWS = 10  # in which a conversation must name its folder
_FOLDER = re.compile(r"<environment_context>\s+(?:<cwd>|Current working directory: )([^<\n]+)")
_BOOKKEEPING = ("compacted", "session_meta", "token_usage_record", "turn_context", "world_state")
_SAME_MOMENT = timedelta(seconds=1)
_PROJECT_RULES = "# AGENTS.md instructions for "
_IDE_CONTEXT = "# Context from my IDE setup:"
_IDE_REQUEST = "## My request for Codex:"
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_PATCH_SUCCEEDED = "Success. Updated the following files"


def find(home: str) -> Iterator[Transcript]:
    """Yield the conversations, without those of subagents."""
    files = files_in(home, *_FILES)
    headers = {file: _header(file) for file, _ in files}
    files_by_id = {header["id"]: file for file, header in headers.items()}
    for file, stamp in files:
        header = headers[file]
        if not header["is_subagent"]:
            turns = functools.partial(_own_turns, file, header["id"], files_by_id.get(header["copied_from"]))
            yield Transcript(header["id"], header["folder"], stamp, turns)


def _header(file: str) -> Row:
    """Return what the first rows say about a conversation."""
    meta: Row = {}
    with contextlib.suppress(OSError, *SHAPE_ERRORS):
        rows = read_rows(file, Skipped())
        first = next(rows, {})
        meta = dict(first.get("payload", first))
        if "cwd" not in meta:  # The oldest versions only told it to the model.
            texts = (text_in(row.get("content") or "") for row in itertools.islice(rows, _OPENING_ROWS))
            meta["cwd"] = next((named[1] for named in map(_FOLDER.match, texts) if named), "")
    copied_from = None
    if "forked_from_ordinal_exclusive" not in meta:  # A newer fork only points to its parent's rows.
        copied_from = str(meta.get("forked_from_id"))
    return {
        "id": str(meta.get("id") or os.path.basename(file)),
        "folder": str(meta.get("cwd") or ""),
        "is_subagent": isinstance(meta.get("source"), dict) and "subagent" in meta["source"],
        "copied_from": copied_from,
    }


def _own_turns(file: str, origin: str, parent: str | None, skipped: Skipped) -> Iterator[Turn]:
    turns = _turns(file, origin, skipped)
    if parent is None:
        return turns
    return after_shared_start(turns, _turns(parent, origin, Skipped()), skipped)


def _turns(file: str, origin: str, skipped: Skipped) -> Iterator[Turn]:
    patches: dict[str, list[str]] = {}
    rows = _with_events(_with_envelopes(read_rows(file, skipped)))
    turns = turns_of(rows, functools.partial(_read_row, origin, patches), skipped)
    # One turn may have a row in the present form and another in the older form, written in the same moment.
    previous = None
    for turn in turns:
        if not previous or turn != previous._replace(at=turn.at) or turn.at - previous.at > _SAME_MOMENT:
            yield turn
        previous = turn


def _with_envelopes(rows: Iterator[Row]) -> Iterator[Row]:
    """Give the rows of the oldest versions their present form. Of those, only the first has a time."""
    started = None
    for number, row in enumerate(rows):
        if number == 0 and "type" not in row:
            started = row.get("timestamp")
        elif not started or "payload" in row:
            yield row
        elif "record_type" not in row:
            yield {"type": "response_item", "timestamp": started, "payload": row, "position": number}


def _with_events(rows: Iterator[Row]) -> Iterator[Row]:
    """Make an event of each message before the first real event.

    A prompt waits until the agent acts, because its own event may be the next row.
    """
    waiting: list[Row] = []
    for row in rows:
        match row:
            case {"type": "event_msg"}:
                yield row
                yield from rows
            case {"payload": {"type": "message", "role": "user"} as message}:
                waiting.append(row | {"type": "event_msg", "payload": message | {"type": "user_message"}})
            case {"payload": {"type": "message", "role": "assistant"} as message}:
                yield from waiting
                waiting = []
                yield row | {"type": "event_msg", "payload": message | {"type": "agent_message"}}
            case {"payload": {"type": "function_call" | "custom_tool_call"}}:
                yield from waiting
                waiting = []
                yield row
            case _:
                yield row


def _read_row(origin: str, patches: dict[str, list[str]], row: Row) -> Iterator[Turn]:
    if row["type"] in _BOOKKEEPING:
        return
    if row["type"] not in ("event_msg", "response_item"):
        raise UnknownRowError
    # Where all rows have one time, the position tells a second "yes" from the first.
    at = local_time(row["timestamp"]) + timedelta(microseconds=row.get("position", 0))
    turn = functools.partial(Turn, at=at, origin=origin)
    event = row["payload"]
    if row["type"] == "response_item":
        yield from (turn("changed", path) for path in _patched_files(event, patches))
        return
    if event["type"] == "item_completed":
        event = event["item"]
    if event["type"] in ("UserMessage", "user_message"):
        yield turn("User", _typed(text_in(event.get("content") or event.get("message", ""))))
    elif event["type"] in ("AgentMessage", "agent_message"):
        yield turn("Assistant", text_in(event.get("content") or event.get("message", "")))
    elif event["type"] == "FileChange" and event["status"] == "completed":
        yield from (turn("changed", path) for path in event["changes"])


def _typed(prompt: str) -> str:
    if prompt.startswith(_PROJECT_RULES):
        return ""
    if prompt.startswith(_IDE_CONTEXT):
        prompt = prompt.partition(_IDE_REQUEST)[2]
    return without_wrappers(prompt, CODEX_WRAPPERS)


def _patched_files(item: Row, patches: dict[str, list[str]]) -> list[str]:
    """Return the files of a patch once its result says that it was applied.

    Older versions have no other record of a change. `patches` has the files of the calls that await a result.
    """
    if item["type"] in ("function_call", "custom_tool_call"):
        patch = item.get("input") or ""
        if "*** Begin Patch" in item.get("arguments", ""):
            arguments = json.loads(item["arguments"])
            patch = arguments.get("input") or arguments.get("cmd") or "\n".join(arguments["command"])
        if paths := _PATCHED_FILE.findall(patch):
            patches[item["call_id"]] = paths
    elif item["type"] in ("function_call_output", "custom_tool_call_output"):
        paths = patches.pop(item["call_id"], [])
        if paths and _PATCH_SUCCEEDED in str(item["output"]):
            return paths
    return []
