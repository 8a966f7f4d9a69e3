"""A memory provider that passes Hermes's events to `memoryd hook`.

`memoryd connect hermes` copies this file into Hermes's plugins. It runs in Hermes's Python, so it can't
import memoryd. The tools come from the MCP server.
"""

import json
import logging
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider  # type: ignore[import-not-found]
from hermes_cli.config import load_config  # type: ignore[import-not-found]

log = logging.getLogger(__name__)

_FOLDER = Path(__file__).parent
_TIMEOUT_SECONDS = 10
# Each part of an injection starts with a line such as "=== MEMORY.md ===".
_PART_START = re.compile(r"^(?==== |</memoryd-context>)", re.MULTILINE)
# Hermes starts a turn of its own with one of these, as when a background process ends.
_NOTICES = ("[IMPORTANT: ", "[ASYNC DELEGATION ")
# The files that Hermes gives the model itself, by the setting that switches each on.
_OWN_FILES = {"memory_enabled": "MEMORY.md", "user_profile_enabled": "USER.md"}


class MemorydProvider(MemoryProvider):  # type: ignore[misc]
    """Follows one agent's conversations. The memory goes in the system prompt, which Hermes stores."""

    name = "memoryd"

    def __init__(self) -> None:
        self._settings = json.loads((_FOLDER / "settings.json").read_text(encoding="utf-8"))
        self._session = ""
        self._is_private = True
        self._own_files: list[Path] = []
        self._memory = ""
        self._is_compacting = False
        self._turn = 0

    def is_available(self) -> bool:
        return shutil.which(self._settings["command"][0]) is not None

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return []

    def initialize(self, session_id: str, **details: Any) -> None:
        self._session = session_id
        self._is_private = details.get("chat_type") in (None, "dm")
        settings = load_config().get("memory") or {}
        folder = Path(details["hermes_home"], "memories")
        self._own_files = [folder / name for key, name in _OWN_FILES.items() if settings.get(key)]

    def system_prompt_block(self) -> str:
        """Return the memory. Hermes asks for it in a new conversation, and again after a compaction."""
        event = "start"
        if self._is_compacting:
            event = "compacted"
        self._is_compacting = False
        self._memory = self._send(event) or self._memory
        return f"{self._settings['instructions']}\n{self._memory}"

    def prefetch(self, query: str, **_: Any) -> str:
        self._turn += 1
        if query.startswith(_NOTICES):
            query = ""
        return self._send("prompt", query)

    def sync_turn(self, user_content: str, assistant_content: str, **_: Any) -> None:
        self._send("reply", assistant_content)

    def on_pre_compress(self, messages: list[dict[str, Any]]) -> str:
        self._is_compacting = True
        return ""

    def on_session_switch(self, new_session_id: str, *, reset: bool = False, **_: Any) -> None:
        """Go on under a new id. `on_session_end` is no use, because Hermes also calls it to compact."""
        old_session = self._session
        if new_session_id == old_session:
            return
        self._session = new_session_id
        if not reset:
            self._send("resumed")  # This comes first, so that the gate stays shut.
        self._send("end", session=old_session)

    def shutdown(self) -> None:
        self._send("end")

    def _send(self, event: str, text: str = "", session: str = "") -> str:
        """Send one event, and return the text to inject. A group chat only keeps the gate shut."""
        payload: dict[str, object] = {"event": event, "id": session or self._session}
        if self._is_private:
            payload |= {"text": text, "turn": str(self._turn)}
        try:
            done = subprocess.run(
                [*self._settings["command"], "hook", "hermes"],
                input=json.dumps(payload).encode(),
                capture_output=True,
                env=os.environ | self._settings["env"],
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
            context = json.loads(done.stdout or "{}").get("context", "")
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            log.warning("memoryd missed the event %s: %s. Run `memoryd doctor`.", event, error)
            return ""
        if not self._is_private:
            return ""
        return self._without_own_memory(context)

    def _without_own_memory(self, context: str) -> str:
        """Drop the parts that mostly repeat Hermes's own files, which it gives the model itself."""
        known: set[str] = set()
        for file in self._own_files:
            if os.access(file, os.R_OK):
                known |= _content_lines(file.read_text(encoding="utf-8-sig", errors="replace"))
        kept = []
        for part in _PART_START.split(context):
            lines = _content_lines(part)
            if len(lines & known) <= len(lines) / 2:
                kept.append(part)
        if not any(part.startswith("=== ") for part in kept):
            return ""
        return "".join(kept)


def _content_lines(text: str) -> set[str]:
    lines = (line.strip() for line in text.splitlines())
    return {line for line in lines if line and not line.startswith(("#", "=== "))}


def register(context: Any) -> None:
    # Without the bytecode that this import has written, `memoryd disconnect` leaves no folder behind.
    shutil.rmtree(_FOLDER / "__pycache__", ignore_errors=True)
    context.register_memory_provider(MemorydProvider())
