"""Find what a target names. A target is an address, or a piece of an item's text.

`Targets.find` returns the one thing that is meant, or raises an error that lists the candidates.
"""

import heapq
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.janitor import TakenText
from memoryd.janitor.matching import NoteMatcher, Quote
from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import Block, span_of
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import ARCHIVE_FOLDER, CORE_FILES, is_within
from memoryd.text.statements import content_terms
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import UnreadableNoteError
from memoryd.workspace.locate import Address, NotANoteError, locate
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

# What follows the path of an address: ":10", ":10-20" or "#heading".
_PART = re.compile(r":\d{1,9}(?:-L?\d{1,9})?$|#.+")
_DIGEST_START = "<!-- memoryd:digest -->"
_DIGEST_END = "<!-- /memoryd:digest"
_MAX_CANDIDATES = 10
_MAX_NEAREST = 3
_MAX_NEAREST_NOTES = 8
_MAX_SHOWN_CHARS = 160


class Tier(IntEnum):
    """The groups of notes in which text is looked for, in order."""

    CORE = 0
    NOTES = 1
    LOGS = 2


@dataclass(frozen=True)
class Target:
    """Whole lines of an open note, from the offset `start` to the offset `end`."""

    note: OpenNote
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.note.text[self.start : self.end]

    @property
    def masked_text(self) -> str:
        """Its text for an answer: with secrets masked, with LF line ends, and with none at its end."""
        return mask_secrets(self.note.text, self.start, self.end).replace("\r\n", "\n").rstrip()

    @property
    def line(self) -> int:
        """Its first line, counted from 1."""
        return self.note.lines.number_at(self.start) + 1

    @property
    def end_line(self) -> int:
        return self.line + self.text.rstrip().count("\n")

    @property
    def address(self) -> str:
        return f"{self.note.path}:{self.line}"

    def taken(self, entry_id: str | None) -> TakenText:
        """Describe it for the answer of a change that has taken it."""
        return {
            "path": self.note.path,
            "line": self.line,
            "endLine": self.end_line,
            "text": self.masked_text,
            "id": entry_id,
        }


def tier_of(workspace: Workspace, path: str) -> Tier | None:
    """Return the tier of a note, or None if only an address reaches it."""
    if path in CORE_FILES:
        return Tier.CORE
    if is_within(path, ARCHIVE_FOLDER) or is_abstract(path):
        return None
    if workspace.areas.of(path).role == "log":
        return Tier.LOGS
    if workspace.areas.policy(path):
        return Tier.NOTES
    return None


class Targets:
    """Resolves targets. It reads each note once, so make a new one after a note has changed."""

    def __init__(self, workspace: Workspace, team: Team) -> None:
        self._workspace = workspace
        self._team = team
        self._matchers: dict[str, NoteMatcher | None] = {}

    def find(self, written: str) -> Target:
        """Return the one target, in a note that this user may change now. Raise if there is none."""
        target = self.only(written, self.candidates(written))
        self.require_changeable(target)
        return target

    def candidates(self, written: str) -> list[Target]:
        """Return what an address names, or else the matches in the first tier that has any."""
        if address := self.address(written):
            return [self._at(address)]
        quote = Quote(written)
        if not quote.key:
            raise UsageError("A target is some words of an item, or an address such as MEMORY.md:12.")
        for tier in Tier:
            if matches := self._matches(filter(self._team.may_change, self._paths[tier]), quote):
                return matches
        return []

    def only(self, written: str, candidates: list[Target]) -> Target:
        """Return the one candidate. If there are several or none, raise an error that says what to do."""
        if not candidates:
            raise self._no_match_error(written)
        if len(candidates) > 1:
            raise MemorydError(
                f"{len(candidates):,} items hold {_shown(written)!r}, so nothing was changed. "
                f"Give more of the text of one, or its address:{_listed(candidates)}"
            )
        return candidates[0]

    def require_changeable(self, target: Target) -> None:
        """Raise unless this user may change the target's note, and it is safe to do so."""
        path = target.note.path
        self._team.require_may_change(path)
        self._workspace.scope.writable(path)
        if why := target.note.why_unchangeable:
            raise MemorydError(f"{path} was left alone: {why}.")

    def address(self, written: str) -> Address | None:
        """Return the address that a target spells, or None if it is text. Raise if it is a wrong address."""
        if "\n" in written.strip():
            return None
        try:
            return locate(self._workspace, written)
        except MemorydError:
            path = _PART.sub("", written, count=1)
            if path != written and self._is_note_name(path) and len(path.split()) == 1:
                raise
            return None

    def is_address(self, written: str) -> bool:
        """Tell whether a target would be read as an address, even if as a wrong one."""
        try:
            return self.address(written) is not None
        except MemorydError:
            return True

    def matcher(self, path: str) -> NoteMatcher | None:
        """Return the matcher for a note in scope, or None if the note can't be read."""
        if path not in self._matchers:
            try:
                self._matchers[path] = NoteMatcher(OpenNote(self._workspace, path))
            except (OSError, UnreadableNoteError):
                self._matchers[path] = None
        return self._matchers[path]

    def core_matchers(self) -> Iterator[NoteMatcher]:
        """Yield a matcher for each core file. The rest of the workspace is not scanned."""
        workspace = self._workspace
        by_file: dict[str, str] = {}
        for path in CORE_FILES:
            if path in workspace.scope.scan(path).files:
                by_file.setdefault(workspace.scope.real_file(path), path)
        yield from filter(None, map(self.matcher, by_file.values()))

    def matchers(self) -> Iterator[NoteMatcher]:
        """Yield a matcher for each note of every tier, whoever owns it."""
        for tier in Tier:
            yield from filter(None, map(self.matcher, self._paths[tier]))

    @cached_property
    def _paths(self) -> dict[Tier, list[str]]:
        """List the notes of each tier. Of several paths to one file, a core file's or the real one counts."""
        workspace = self._workspace
        found = []
        for path in workspace.scope.scan().files:
            tier = tier_of(workspace, path)
            if tier is not None:
                file = workspace.scope.real_file(path)
                found.append((tier, file != workspace.file(path), path, file))
        paths: dict[Tier, list[str]] = {tier: [] for tier in Tier}
        seen = set()
        for tier, _, path, file in sorted(found):
            if file not in seen:
                seen.add(file)
                paths[tier].append(path)
        return paths

    def _at(self, address: Address) -> Target:
        path = address.path
        if is_within(path, ARCHIVE_FOLDER):
            raise MemorydError(f"{path} is in the archive already. `memoryd archive` lists what is there.")
        self._team.require_may_change(path)
        matcher = self.matcher(path) or NoteMatcher(OpenNote.to_change(self._workspace, path))
        return Target(matcher.note, *span_of(matcher.note, address))

    def _matches(self, paths: Iterable[str], quote: Quote) -> list[Target]:
        matches = []
        for matcher in filter(None, map(self.matcher, paths)):
            for block in matcher.find(quote):
                if not _is_generated_or_title(matcher, block):
                    matches.append(Target(matcher.note, block.start, block.end))
        return matches

    def _is_note_name(self, path: str) -> bool:
        return path.lower().endswith(self._workspace.scope.suffixes)

    def _no_match_error(self, written: str) -> MemorydError:
        """Explain why text was not found: it is another member's, it is a wrong path, or it is nowhere."""
        others = [path for tier in Tier for path in self._paths[tier] if not self._team.may_change(path)]
        if matches := self._matches(others, Quote(written)):
            self._team.require_may_change(matches[0].note.path)
        path = _PART.sub("", written, count=1)
        try:
            locate(self._workspace, written)
        except MemorydError as error:
            names_other_file = path != written and isinstance(error, NotANoteError)
            if names_other_file or self._is_note_name(path):
                return error
        message = f"No item holds {_shown(written)!r}, so nothing was changed."
        if nearest := self._nearest(written):
            return MemorydError(
                f"{message} Give the text or the address of one. The nearest:{_listed(nearest)}"
            )
        return MemorydError(f"{message} Find it with `memoryd search`, and give its words or its address.")

    def _nearest(self, written: str) -> list[Target]:
        """Return the blocks that share the most terms with a text. In a tie, the earlier tier leads."""
        wanted = content_terms(written)
        scored = []
        own = (matcher for matcher in self.matchers() if self._team.may_change(matcher.note.path))
        # Only the most promising notes are parsed, because a workspace may have years of logs.
        for matcher in heapq.nlargest(_MAX_NEAREST_NOTES, own, key=partial(_promise, wanted)):
            note = matcher.note
            for block in matcher.blocks:
                shared = len(wanted & content_terms(note.text[block.start : block.own_end]))
                if shared and 3 * shared >= len(wanted):
                    scored.append((shared, Target(note, block.start, block.own_end)))
        return [target for _, target in heapq.nlargest(_MAX_NEAREST, scored, key=lambda pair: pair[0])]


def _promise(wanted: frozenset[str], matcher: NoteMatcher) -> tuple[bool, int]:
    """Rank a note as a source of near matches: a core file first, then by how many of the terms it has."""
    text = matcher.note.text.casefold()
    return matcher.note.path in CORE_FILES, sum(term in text for term in wanted)


def _is_generated_or_title(matcher: NoteMatcher, block: Block) -> bool:
    """Tell whether a block is one that text never means: a core file's title, or a digest's copy of a log."""
    note = matcher.note
    if note.path in CORE_FILES:
        is_title = block == matcher.blocks[0] and note.text.startswith("# ", block.start)
        return is_title and block.end == len(note.text)
    return 0 <= note.text.find(_DIGEST_START) <= block.start <= note.text.rfind(_DIGEST_END)


def _listed(targets: list[Target]) -> str:
    """Return a line for each of the first targets, with its address and the start of its text."""
    lines = [f"{target.address}  {_shortened(target.masked_text)}" for target in targets[:_MAX_CANDIDATES]]
    if len(targets) > _MAX_CANDIDATES:
        lines.append(f"and {len(targets) - _MAX_CANDIDATES:,} more")
    return "".join(f"\n{line}" for line in lines)


def _shown(written: str) -> str:
    return _shortened(mask_secrets(written))


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= _MAX_SHOWN_CHARS:
        return line
    return line[: _MAX_SHOWN_CHARS - 1] + "…"
