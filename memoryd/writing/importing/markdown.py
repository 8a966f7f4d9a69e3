"""Write turns as Markdown. Each is a block quote, so nothing in it joins the note's structure."""

import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from memoryd.api.wording import one_line
from memoryd.journal.forgotten import Forgotten
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import is_within
from memoryd.writing.capture import plain_text
from memoryd.writing.daily_log import quoted
from memoryd.writing.importing.ledger import turn_key
from memoryd.writing.importing.transcript import Skipped, Transcript, Turn

BATCH_BYTES = 128 * 1024
# A longer turn keeps its start and its end, because the question stands before or after what was pasted.
_START_CHARS = 8000
_END_CHARS = 2000
_MARGIN_CHARS = 6000  # on the far side of each cut, in which a secret that crosses the cut is still found
_MAX_CHANGED_FILES = 40
_BLOCK_OPENERS = tuple("`~#>-*+|<")


@dataclass
class Batch:
    """Turns that are written together."""

    started: datetime
    exchanges: list[list[str]] = field(default_factory=list)  # each is a heading and the blocks under it
    keys: list[str] = field(default_factory=list)  # of each turn, even one of which nothing is left
    turns: int = 0
    size: int = 0

    def add(self, block: str) -> None:
        self.exchanges[-1].append(block)
        self.size += len(block.encode())


class Renderer:
    """Turns conversations into text that is safe to keep: without secrets, and without what was forgotten."""

    def __init__(self, host_title: str, forgotten: Forgotten, skipped: Skipped) -> None:
        self._host_title = host_title
        self._forgotten = forgotten
        self._was_forgotten = functools.lru_cache(maxsize=100_000)(forgotten.has)  # Each answer is slow.
        self._skipped = skipped

    def opening(self, transcript: Transcript, started: datetime) -> str:
        """Return the first lines of a note. The id is the one by which the host resumes the conversation."""
        facts = [f"Id: {transcript.id}"]
        if transcript.folder:
            facts.append(f"Folder: {transcript.folder}")
        lines = [f"- {fact}\n" for fact in map(self._safe_line, facts) if fact]
        return f"# {self._host_title}, {started:%Y-%m-%d %H:%M}\n\n" + "".join(lines)

    def batches(self, turns: Iterable[Turn], folder: str) -> Iterator[Batch]:
        """Yield the turns in batches of limited size. Changed files are named from `folder`."""
        batch = None
        changed: dict[str, None] = {}
        for turn in turns:
            if batch and (turn.kind == "User" or batch.size >= BATCH_BYTES):
                self._add_changed(batch, changed)
            if batch and batch.size >= BATCH_BYTES:
                yield batch
                batch = None
            batch = batch or Batch(turn.at)
            if turn.kind == "User" or not batch.exchanges:
                batch.exchanges.append([])
                batch.add(f"\n## {turn.at:%Y-%m-%d %H:%M}\n")
            batch.keys.append(turn_key(turn))
            if turn.kind == "changed":
                changed[_from_folder(turn.text, folder)] = None
            elif block := self._quote(turn):
                batch.add(block)
                batch.turns += 1
        if batch:
            self._add_changed(batch, changed)
            yield batch

    def _add_changed(self, batch: Batch, changed: dict[str, None]) -> None:
        """End an exchange with the files that it changed, and empty `changed`."""
        names = [f"`{name}`" for name in map(self._safe_line, list(changed)[:_MAX_CHANGED_FILES]) if name]
        if len(changed) > _MAX_CHANGED_FILES:
            names.append(f"and {len(changed) - _MAX_CHANGED_FILES} more")
        if names:
            batch.add(f"\nChanged: {', '.join(names)}\n")
        changed.clear()

    def _quote(self, turn: Turn) -> str:
        text = plain_text(turn.text).strip()
        if len(text) > _START_CHARS + _END_CHARS:
            self._skipped["shortened"] += 1
            start = self._safe(text[: _START_CHARS + _MARGIN_CHARS])[:_START_CHARS]
            end = self._safe(text[-_END_CHARS - _MARGIN_CHARS :])[-_END_CHARS:]
            text = f"{start}\n\n[… {len(text) - _START_CHARS - _END_CHARS:,} characters left out …]\n\n{end}"
        else:
            text = self._safe(text)
        if not text:
            return ""
        gap = " "
        if text.startswith(_BLOCK_OPENERS):
            gap = "\n\n"
        return "\n" + quoted(f"**{turn.kind}:**{gap}{text}")

    def _safe_line(self, text: str) -> str:
        return one_line(self._safe(plain_text(text[:_END_CHARS])))

    def _safe(self, text: str) -> str:
        kept = self._forgotten.without(text, has=self._was_forgotten)
        masked = mask_secrets(kept)
        if masked != kept:  # The user may have had a line forgotten as the note showed it.
            masked = self._forgotten.without(masked, has=self._was_forgotten)
        return masked.strip()


def _from_folder(path: str, folder: str) -> str:
    if folder and is_within(path, folder):
        return os.path.relpath(path, folder)
    return path
