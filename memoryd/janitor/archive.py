"""The archive's format. An entry alone is enough to restore its item; docs/lifecycle.md describes it."""

import calendar
import hashlib
import itertools
import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date

from memoryd.api.errors import MemorydError, describe
from memoryd.api.janitor import EntrySummary
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import Copy
from memoryd.notes.items import Policy, read_items
from memoryd.notes.merging.late_edits import line_end
from memoryd.system.paths import ARCHIVE_FOLDER, IGNORED_ARCHIVE
from memoryd.text.decode import Decoded
from memoryd.workspace.areas import ARCHIVE_ENTRY
from memoryd.workspace.files import UnreadableNoteError, archive_files, read_file, read_text
from memoryd.workspace.patterns import composed
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

FORMAT = 1
_HEADER = re.compile(r"<!-- memoryd:archived (\{.*\}) -->[ \t]*\r?\n")


@dataclass(frozen=True)
class ArchiveEntry:
    id: str
    source: str
    expired: date
    text: str
    headings: tuple[str, ...] = ()  # above the item in its source, outermost first
    parent: str = ""  # the first line of the list item that it was nested in
    whole: bool = False
    folder: str = ARCHIVE_FOLDER  # or IGNORED_ARCHIVE

    @property
    def path(self) -> str:
        stem = f"{self.folder}/{self.expired.year:04}-{self.expired.month:02}/{self.id}"
        return f"{stem}/{self.source}" if self.whole else f"{stem}.md"

    def content(self, source: Decoded) -> bytes:
        if self.whole:
            return source.encode(self.text)
        about = {
            "format": FORMAT,
            "source": composed(self.source),
            "headings": self.headings,
            "expired": self.expired.isoformat(),
        } | ({"parent": self.parent} if self.parent else {})
        # One line, with no `--` or `>` in it, so that no heading can end the comment.
        header = json.dumps(about, ensure_ascii=False).replace("--", r"-\u002d").replace(">", r"\u003e")
        return f"<!-- memoryd:archived {header} -->{line_end(self.text)}{self.text}".encode()

    def summary(self) -> EntrySummary:
        return {
            "id": self.id,
            "expires": self.expired.isoformat(),
            "source": self.source,
            "heading": self.headings[-1] if self.headings else None,
            "firstLine": first_line(self.text),
            "path": self.path,
        }


def first_line(text: str) -> str:
    body = text.split("\n---", 1)[-1] if text.startswith("---") else text
    return (body.strip() or text.strip()).partition("\n")[0].strip()[:200]


def _plain(text: str) -> str:
    """The same in every clone, whatever git does to line ends and whatever follows the item."""
    return text.replace("\r\n", "\n").rstrip("\n")


def hold_same_item(one: str, other: str) -> bool:
    """Whether two entries' files differ at most in their headers."""
    return _plain(_HEADER.sub("", one, 1)) == _plain(_HEADER.sub("", other, 1))


def read_entry(workspace: Workspace, path: str) -> ArchiveEntry:
    """ValueError, which says why, if the file is no entry that this version can read."""
    place = ARCHIVE_ENTRY.fullmatch(path)
    if not place:
        raise ValueError("it is not where an entry would be")
    try:
        text = read_text(workspace.scope.writable(path)).text
    except (OSError, UnreadableNoteError, MemorydError) as error:
        raise ValueError(f"it can't be read ({describe(error)})") from error
    if place["source"]:
        month = date(int(place["year"]), int(place["month"]), 1)
        expired = _whole_file_expiry(workspace, month, place["source"], text)
        return ArchiveEntry(place["id"], place["source"], expired, text, whole=True, folder=place["folder"])
    try:
        header = _HEADER.match(text)
        about = json.loads(header[1] if header else "")
        if about["format"] != FORMAT:
            raise NotImplementedError
        source, headings, expired = (
            about["source"],
            tuple(about["headings"]),
            date.fromisoformat(about["expired"]),
        )
        "".join((source, parent := about.get("parent", ""), *headings)).encode()
    except NotImplementedError:
        raise ValueError("a newer memoryd wrote it; upgrade") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError("its first line is not memoryd's header") from None
    body = text[header.end() if header else 0 :]
    return ArchiveEntry(place["id"], source, expired, body, headings, parent, folder=place["folder"])


def _whole_file_expiry(workspace: Workspace, month: date, source: str, text: str) -> date:
    """A whole file has no header. Its frontmatter has the day, if the settings still agree on the month."""
    for item in read_items(source, text, workspace.areas.policy(source) or Policy()):
        if item.kind == "file" and item.expires and item.expires.replace(day=1) == month:
            return item.expires
    return month.replace(day=calendar.monthrange(month.year, month.month)[1])


class Archive:
    """The entries on disk, by id, and the naming of new ones."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._claimed: set[str] = set()
        self._taken: Counter[str] = Counter()  # for each text, how many of its first numbers are claimed
        self.privacy = Privacy(workspace)
        paths = archive_files(workspace.root) if workspace.scope.trusts(ARCHIVE_FOLDER) else []
        self.paths = {match["id"]: match[0] for match in map(ARCHIVE_ENTRY.fullmatch, paths) if match}

    def admit(
        self, source: OpenNote, text: str, expired: date, offset: int | None, again: bool = True
    ) -> tuple[ArchiveEntry, Copy]:
        """The entry for the item at `offset` (None for the whole file), and the file that must hold it.

        With `again`, an entry with the same text from the same place serves once more: a merge or a stale
        editor has brought its item back.
        """
        place = ((), "") if offset is None else (source.headings_at(offset), source.parent_at(offset))
        named = f"{composed(source.path)}\0{_plain(text)}\0"
        for number in itertools.count(self._taken[named]):
            name = hashlib.sha256(f"{named}{number}".encode()).hexdigest()[:12]
            entry = ArchiveEntry(name, source.path, expired, text, *place, whole=offset is None)
            if name in self._claimed:
                self._taken[named] += number == self._taken[named]
                continue
            there = self._same(entry) if again and name in self.paths else None
            if there or name not in self.paths:
                break
        self._claimed.add(name)
        if there:
            return there
        # A rule may ignore the entry by its name, and not the scratch file from which it is made.
        if any(self.privacy.would_leak(source.path, path) for path in (entry.path, f"{entry.path}.scratch")):
            entry = replace(entry, folder=IGNORED_ARCHIVE)
        return entry, Copy(entry.path, entry.content(source.decoded), text)

    def _same(self, entry: ArchiveEntry) -> tuple[ArchiveEntry, Copy] | None:
        path = self.paths[entry.id]
        try:
            there = read_entry(self._workspace, path)
            data = read_file(self._workspace.file(path)).data
        except (ValueError, FileNotFoundError):
            return None
        if _plain(there.text) != _plain(entry.text) or (there.headings, there.parent) != (
            entry.headings,
            entry.parent,
        ):
            return None
        return there, Copy(path, data, entry.text)
