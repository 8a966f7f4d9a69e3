"""Read, name and create archive entries.

An entry alone is enough to restore its item. docs/lifecycle.md describes the format.
"""

import calendar
import hashlib
import itertools
import json
import operator
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import NotRequired, TypedDict

from memoryd.api.errors import MemorydError, describe
from memoryd.api.janitor import EntrySummary
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import ArchiveCopy
from memoryd.notes.items import Policy, read_items
from memoryd.system.paths import ARCHIVE_FOLDER, IGNORED_ARCHIVE
from memoryd.text.decode import Decoded
from memoryd.text.line_ends import line_end
from memoryd.workspace.areas import ARCHIVE_ENTRY
from memoryd.workspace.files import UnreadableNoteError, archive_files, read_file, read_text
from memoryd.workspace.patterns import to_nfc
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

FORMAT = 1
HEADER = re.compile(r"<!-- memoryd:archived (\{.*\}) -->[ \t]*\r?\n")


def header_line(fields: Mapping[str, object]) -> str:
    """Return an entry's first line. `--` and `>` are escaped, so that no heading can end the comment."""
    escaped = json.dumps(fields, ensure_ascii=False).replace("--", r"-\u002d").replace(">", r"\u003e")
    return f"<!-- memoryd:archived {escaped} -->"


class _Header(TypedDict):
    """The JSON object in the first line of an entry."""

    format: int
    source: str
    headings: list[str]
    expired: str
    parent: NotRequired[str]
    line: NotRequired[int]
    replacedBy: NotRequired[str]


@dataclass(frozen=True)
class ArchiveEntry:
    """One archived item, with the place in its note that it came from."""

    id: str
    source: str
    expired: date
    text: str
    headings: tuple[str, ...] = ()  # The headings above the item, outermost first.
    parent: str = ""  # The first line of the list item that it was nested in.
    whole: bool = False  # Whether the item is a whole file. Such an entry has no header.
    folder: str = ARCHIVE_FOLDER  # This is IGNORED_ARCHIVE if the entry must stay out of git.
    replaced_by: str = ""  # The words of the item that took its place, with secrets masked.
    line: int = 0  # Its first line in the note. Only a replaced item and a log's blanked lines record it.

    @property
    def path(self) -> str:
        stem = f"{self.folder}/{self.expired.year:04}-{self.expired.month:02}/{self.id}"
        if self.whole:
            return f"{stem}/{self.source}"
        return f"{stem}.md"

    def content(self, source: Decoded) -> bytes:
        """Return the bytes of the entry's file. A whole file keeps the encoding of `source`."""
        if self.whole:
            return source.encode(self.text)
        header: _Header = {
            "format": FORMAT,
            "source": to_nfc(self.source),
            "headings": list(self.headings),
            "expired": self.expired.isoformat(),
        }
        if self.parent:
            header["parent"] = self.parent
        if self.line:
            header["line"] = self.line
        if self.replaced_by:
            header["replacedBy"] = self.replaced_by
        return f"{header_line(header)}{line_end(self.text)}{self.text}".encode()

    def summary(self) -> EntrySummary:
        heading = None
        if self.headings:
            heading = self.headings[-1]
        summary: EntrySummary = {
            "id": self.id,
            "expires": self.expired.isoformat(),
            "source": self.source,
            "heading": heading,
            "firstLine": first_line(self.text),
            "path": self.path,
        }
        if self.replaced_by:
            summary["replacedBy"] = self.replaced_by
        return summary


def first_line(text: str) -> str:
    """Return the line that stands for an item in reports. Frontmatter is skipped if any text follows it."""
    body = text
    if text.startswith("---"):
        body = text.split("\n---", 1)[-1]
    body = body.strip() or text.strip()
    return body.partition("\n")[0].strip()[:200]


def _normalized(text: str) -> str:
    """Normalize line ends and drop the final ones, so that an item is the same in every clone."""
    return text.replace("\r\n", "\n").rstrip("\n")


def hold_same_item(one: str, other: str) -> bool:
    """Whether two entries' files differ at most in their headers and line ends."""
    return _normalized(HEADER.sub("", one, 1)) == _normalized(HEADER.sub("", other, 1))


def read_entry(workspace: Workspace, path: str) -> ArchiveEntry:
    """Read an entry. Raise ValueError, with the reason, if the file is no entry that this version reads."""
    path_parts = ARCHIVE_ENTRY.fullmatch(path)
    if not path_parts:
        raise ValueError("it is not where an entry would be")
    try:
        text = read_text(workspace.scope.writable(path)).text
    except (OSError, UnreadableNoteError, MemorydError) as error:
        raise ValueError(f"it can't be read ({describe(error)})") from error

    if source := path_parts["source"]:
        month = date(int(path_parts["year"]), int(path_parts["month"]), 1)
        expired = _whole_file_expiry(workspace, month, source, text)
        return ArchiveEntry(path_parts["id"], source, expired, text, whole=True, folder=path_parts["folder"])
    try:
        return _parse_entry(path_parts["id"], path_parts["folder"], text)
    except NotImplementedError:
        raise ValueError("a newer memoryd wrote it; upgrade") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError("its first line is not memoryd's header") from None


def _parse_entry(entry_id: str, folder: str, text: str) -> ArchiveEntry:
    """Parse an entry that has a header. Raise NotImplementedError if the header names another format."""
    match = HEADER.match(text)
    if not match:
        raise ValueError
    header: _Header = json.loads(match[1])
    if header["format"] != FORMAT:
        raise NotImplementedError
    source = header["source"]
    headings = tuple(header["headings"])
    expired = date.fromisoformat(header["expired"])
    parent = header.get("parent", "")
    replaced_by = header.get("replacedBy", "")
    line = operator.index(header.get("line", 0))
    # Anyone may have edited the header. This raises unless every field is a string of valid Unicode.
    "".join((source, parent, replaced_by, *headings)).encode()
    entry = ArchiveEntry(entry_id, source, expired, text[match.end() :], headings, parent, folder=folder)
    return replace(entry, replaced_by=replaced_by, line=line)


def _whole_file_expiry(workspace: Workspace, month: date, source: str, text: str) -> date:
    """Work out when a whole file expired, since its entry has no header to say so.

    The frontmatter gives the day. If the settings have changed so that this day is no longer in the month
    of the entry's folder, the last day of that month is used.
    """
    for item in read_items(source, text, workspace.areas.policy(source) or Policy()):
        if item.kind == "file" and item.expires and item.expires.replace(day=1) == month:
            return item.expires
    _, last_day = calendar.monthrange(month.year, month.month)
    return month.replace(day=last_day)


class Archive:
    """Knows the paths of the entries on disk by their ids, and chooses the ids of new entries."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._claimed_ids: set[str] = set()
        # For each item, the number below which all ids are claimed. It keeps many equal items fast.
        self._first_unclaimed: Counter[str] = Counter()
        self.privacy = Privacy(workspace)
        self.paths: dict[str, str] = {}
        if workspace.scope.trusts(ARCHIVE_FOLDER):
            for path in archive_files(workspace.root):
                if match := ARCHIVE_ENTRY.fullmatch(path):
                    self.paths[match["id"]] = path

    def admit(
        self,
        source: OpenNote,
        text: str,
        expired: date,
        offset: int | None,
        reuse: bool = True,
        replaced_by: str = "",
        line: int = 0,
    ) -> tuple[ArchiveEntry, ArchiveCopy]:
        """Return the entry for the item at `offset`, and the file that must hold it. Nothing is written.

        An `offset` of None means the whole file. With `reuse`, an existing entry with the same text from
        the same place is used again, because a merge or a stale editor has brought its item back.
        """
        headings: tuple[str, ...] = ()
        parent = ""
        if offset is not None:
            headings = source.headings_at(offset)
            parent = source.parent_at(offset)

        # The id is a hash of the path, the text and a number that tells equal items apart.
        item_key = f"{to_nfc(source.path)}\0{_normalized(text)}\0"
        for number in itertools.count(self._first_unclaimed[item_key]):
            entry_id = hashlib.sha256(f"{item_key}{number}".encode()).hexdigest()[:12]
            if entry_id in self._claimed_ids:
                if number == self._first_unclaimed[item_key]:
                    self._first_unclaimed[item_key] += 1
                continue
            entry = ArchiveEntry(entry_id, source.path, expired, text, headings, parent, whole=offset is None)
            if entry_id not in self.paths:
                break
            if reuse and (existing := self._existing_copy(entry)):
                self._claimed_ids.add(entry_id)
                return existing
        self._claimed_ids.add(entry.id)
        entry = replace(entry, replaced_by=replaced_by, line=line)

        # A git rule may ignore the entry by its name, but not the scratch file from which it is made.
        written_paths = (entry.path, f"{entry.path}.scratch")
        if any(self.privacy.would_leak(source.path, path) for path in written_paths):
            entry = replace(entry, folder=IGNORED_ARCHIVE)
        return entry, ArchiveCopy(entry.path, entry.content(source.decoded), text)

    def _existing_copy(self, entry: ArchiveEntry) -> tuple[ArchiveEntry, ArchiveCopy] | None:
        """Return the entry on disk with this id, if it has the same text and came from the same place."""
        path = self.paths[entry.id]
        try:
            existing = read_entry(self._workspace, path)
            data = read_file(self._workspace.file(path)).data
        except (ValueError, FileNotFoundError):
            return None
        if _normalized(existing.text) != _normalized(entry.text):
            return None
        if existing.headings != entry.headings or existing.parent != entry.parent:
            return None
        return existing, ArchiveCopy(path, data, entry.text)
