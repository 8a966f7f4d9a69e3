"""Read Claude Code's conversations: `projects/SLUG/ID.jsonl`.

A fork copies its parent's rows with their ids and times. A compaction adds a summary, and removes nothing.
"""

import contextlib
import functools
import itertools
import os
import re
from collections.abc import Iterator

from memoryd.text.wrappers import CLAUDE_WRAPPERS, without_wrappers
from memoryd.writing.importing.json_lines import files_in, read_rows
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

_OPENING_ROWS = 500  # in which a conversation must name its folder
_BOOKKEEPING_KINDS = """
    agent-name ai-title api-request api-request-blob api-request-route api-request-shape atis-latch
    call-started cost-state custom-title file-history-snapshot last-prompt mode permission-mode pr-link
    progress queue-operation summary system tag tools-used
"""
_BOOKKEEPING = frozenset(_BOOKKEEPING_KINDS.split())
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_NOTICES = ("[Request interrupted by user", "This session is being continued from a previous conversation")
_REFUSAL = "The user doesn't want to proceed with this tool use."
_REASON = "the user said:\n"
_EDITING_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_TYPED_TAG = re.compile(r"</?(?:command-name|command-args|bash-input)>")


def find(home: str) -> Iterator[Transcript]:
    """Yield the conversations, without those of subagents."""
    for file, stamp in files_in(home, "projects/*/*.jsonl"):
        name = os.path.basename(file).removesuffix(".jsonl")
        if not name.startswith("agent-"):
            yield Transcript(name, _folder_of(file), stamp, functools.partial(_turns, file))


def _folder_of(file: str) -> str:
    with contextlib.suppress(OSError):
        for row in itertools.islice(read_rows(file, Skipped()), _OPENING_ROWS):
            if isinstance(folder := row.get("cwd"), str):
                return folder
    return ""


def _turns(file: str, skipped: Skipped) -> Iterator[Turn]:
    edits: dict[str, str] = {}
    return turns_of(read_rows(file, skipped), functools.partial(_read_row, edits), skipped)


def _read_row(edits: dict[str, str], row: Row) -> Iterator[Turn]:
    """Yield the turns of a row. `edits` has the file of each edit that awaits its result."""
    if row["type"] in _BOOKKEEPING or any(map(row.get, _NOT_SAID)):
        return
    if row["type"] not in ("user", "assistant", "attachment"):
        raise UnknownRowError
    turn = functools.partial(Turn, at=local_time(row["timestamp"]), origin=str(row.get("uuid")))
    if row["type"] == "attachment":
        attached = row["attachment"]
        # This is a prompt that was typed while the agent was at work.
        if attached["type"] == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
            yield turn("User", _typed(text_in(attached["prompt"])))
        return

    content = row["message"]["content"]
    if row["type"] == "user":
        yield turn("User", _typed(text_in(content)) or _chosen_answers(row))
    elif row["message"].get("model") != "<synthetic>":
        yield turn("Assistant", text_in(content))
    if isinstance(content, str):
        return
    for block in content:
        if block["type"] == "tool_use" and block["name"] in _EDITING_TOOLS:
            edits[block["id"]] = block["input"].get("file_path") or block["input"]["notebook_path"]
        elif block["type"] == "tool_use" and block["name"] == "ExitPlanMode":
            yield turn("Assistant", block["input"].get("plan", ""))
        elif block["type"] == "tool_result":
            path = edits.pop(block["tool_use_id"], "")
            if not block.get("is_error"):
                yield turn("changed", path)
            elif (error := text_in(block.get("content", ""))).startswith(_REFUSAL):
                yield turn("User", _typed(error.partition(_REASON)[2]))


def _typed(prompt: str) -> str:
    """Return what the user typed. A bare command such as `/clear` says nothing, so it is left out."""
    text = without_wrappers(prompt, CLAUDE_WRAPPERS).strip()
    if text.startswith(_NOTICES):
        return ""
    if not _TYPED_TAG.match(text):
        return text
    name, *arguments = [*filter(None, map(str.strip, _TYPED_TAG.split(text)))] or [""]
    if name.startswith("/") and not arguments:
        return ""
    return " ".join([name, *arguments])


def _chosen_answers(row: Row) -> str:
    """Return the user's answers to the agent's multiple-choice questions, which come as a tool's result."""
    result = row.get("toolUseResult")
    if not isinstance(result, dict) or not isinstance(result.get("answers"), dict):
        return ""
    return "\n".join(f"{question} → {answer}" for question, answer in result["answers"].items())
