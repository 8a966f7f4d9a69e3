"""Turn a chosen block and its snippet into the hit that a client gets."""

import os
import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from memoryd.api.search import Pointer, SearchHit, SearchRequest
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import Snapshot
from memoryd.janitor.archive import read_entry
from memoryd.notes.items import has_expired
from memoryd.search.blocks import Block
from memoryd.search.rank import ScoredBlock
from memoryd.search.snippets import Snippet, highlights
from memoryd.search.static_boosts import StaticBoosts
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.files import fingerprint_of
from memoryd.workspace.workspace import Workspace

FileState = Literal["same", "changed", "deleted"]
_LEADING_HEADINGS = re.compile(r"(?:#{1,6} .*\n\s*+)++(?=\S)")


class Choice(NamedTuple):
    """A block that has a place in the answer, with the snippet that shows it."""

    hit: ScoredBlock
    snippet: Snippet


class HitWriter:
    """Writes the hits of one search, and checks each hit's file against the index."""

    def __init__(
        self, request: SearchRequest, snapshot: Snapshot, workspace: Workspace, boosts: StaticBoosts
    ) -> None:
        self._request = request
        self._snapshot = snapshot
        self._workspace = workspace
        self._boosts = boosts
        self._file_states: dict[str, FileState] = {}

    def write(self, choice: Choice, newer: Block | None, highlighted: Collection[str]) -> SearchHit:
        """Return the hit. `newer` is the block that updates it, and `highlighted` the terms to mark."""
        hit, snippet = choice
        _, record, passage = hit.block.stored
        area = self._workspace.areas.of(record.path)
        result: SearchHit = {
            "path": record.path,
            "startLine": snippet.start_line,
            "endLine": snippet.end_line,
            "score": round(hit.score, 4),
            "snippet": snippet.text,
            "source": "memory",
            "tier": hit.tier,
            "title": record.title,
            "heading": None,
            "role": area.role,
            "freshness": "fresh",
            "layer": area.layer,
            "date": None,
        }
        if passage.headings:
            result["heading"] = passage.headings[-1]
        if self.is_hidden(hit.block) or self._boosts.is_stale(record.path):
            result["freshness"] = "stale"
        if day := self._snapshot.date_of(record, passage):
            result["date"] = day.isoformat()
        if self._file_state(record) == "changed":
            result["stale"] = True
        if newer:
            result["newer"] = self.pointer_to(newer)
        if replaced_by := self._replaced_by(record.path):
            result["replacedBy"] = replaced_by
        if self._request.highlights:
            result["highlights"] = highlights(snippet.text, highlighted)
        if self._request.explain:
            result["explain"] = {"terms": sorted(hit.matched), "factors": hit.explain()}
        return result

    def _replaced_by(self, path: str) -> str:
        """Return the words of the item that replaced this archive entry, or "" if none did."""
        if self._request.shared or not is_archive_entry(path):  # that item may be in a personal note
            return ""
        try:
            return read_entry(self._workspace, path).replaced_by
        except ValueError:  # the `archive` command reports a damaged entry
            return ""

    def pointer_to(self, block: Block) -> Pointer:
        """Return the place where a block's own text starts."""
        _, record, passage = block.stored
        headings = _LEADING_HEADINGS.match(block.text)  # a section's first block starts with its heading
        line = block.line
        if headings:
            line += headings[0].count("\n")
        pointer: Pointer = {"path": record.path, "startLine": line, "date": None}
        if day := self._snapshot.date_of(record, passage):
            pointer["date"] = day.isoformat()
        return pointer

    def is_hidden(self, block: Block) -> bool:
        """Whether the block is archived or expired, so that only `include_archive` shows it."""
        _, record, passage = block.stored
        return is_archive_entry(record.path) or has_expired(passage.expires, self._boosts.today)

    def is_deleted(self, record: IndexRecord) -> bool:
        return self._file_state(record) == "deleted"

    def changed_paths(self) -> set[str]:
        """Return the files, of those checked so far, that were changed or deleted since the refresh."""
        return {path for path, state in self._file_states.items() if state != "same"}

    def _file_state(self, record: IndexRecord) -> FileState:
        if record.path not in self._file_states:
            self._file_states[record.path] = self._check(record)
        return self._file_states[record.path]

    def _check(self, record: IndexRecord) -> FileState:
        try:
            fingerprint = fingerprint_of(os.stat(self._workspace.file(record.path)))
        except (FileNotFoundError, NotADirectoryError):
            return "deleted"
        except OSError:
            return "changed"
        if fingerprint == record.fingerprint:
            return "same"
        return "changed"
