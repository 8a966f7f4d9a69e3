"""Decide what `replaces` names, given the replacements that were made before.

A repeated call must lead to the item that it wrote, and not to the next best match. A log's line that has
been replaced leads to the item that replaced it.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property

from memoryd.janitor.archive import Archive, ArchiveEntry, read_entry
from memoryd.janitor.matching import Quote, keys_of, match_key
from memoryd.janitor.successors import find_successor
from memoryd.janitor.targets import Target, Targets, Tier, tier_of
from memoryd.notes.formats.replaces import read_marks
from memoryd.workspace.locate import Address
from memoryd.workspace.patterns import to_nfc
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace


class ReplacedTarget:
    """Resolves the target of one replacement."""

    def __init__(self, workspace: Workspace, team: Team, says_new_text: Callable[[Target], bool]) -> None:
        self._workspace = workspace
        self._team = team
        self._says_new_text = says_new_text
        self._targets = Targets(workspace, team)

    def find(self, written: str) -> Target:
        """Return what is to be replaced, or the new item itself if this call has been made before."""
        if address := self._targets.address(written):
            if successor := self._repeat_by_address(address):
                return successor
            candidates = self._targets.candidates(written)
        else:
            candidates = self._targets.candidates(written)
            if successor := self._repeat_by_text(Quote(written), candidates):
                return successor
        candidates = list(dict.fromkeys(map(self._latest, candidates)))
        # The new text may hold the target's words too, and may have been written once already.
        if len(candidates) == 2:
            candidates = [found for found in candidates if not self._says_new_text(found)] or candidates
        target = self._targets.only(written, candidates)
        if self.is_in_log(target):
            self._team.require_may_change(target.note.path)
        else:
            self._targets.require_changeable(target)
        return target

    def is_in_log(self, target: Target) -> bool:
        return tier_of(self._workspace, target.note.path) == Tier.LOGS

    def _repeat_by_text(self, quote: Quote, candidates: list[Target]) -> Target | None:
        """Return the new item, if it has replaced an item with this text and nothing else was meant."""
        for entry in self._replaced_entries():
            if not quote.is_in(keys_of(entry.source, entry.text)):
                continue
            # The first call had one match in its tier. So any match there, or before it, has come since.
            if candidates and self._rank(candidates[0].note.path) <= self._rank(entry.source):
                continue
            if successor := self._standing_successor(entry, entry.source):
                return successor
        return None

    def _repeat_by_address(self, address: Address) -> Target | None:
        """Return the new item, if it has replaced what stood at these lines. Other text may be there now."""
        if address.first is None:
            return None
        for entry in self._replaced_entries():
            end_line = entry.line + entry.text.rstrip().count("\n")
            if entry.source != to_nfc(address.path) or not entry.line <= address.first <= end_line:
                continue
            successor = self._standing_successor(entry, address.path)
            if successor and not _is_twin(successor, address.first, entry):
                return successor
        return None

    def _standing_successor(self, entry: ArchiveEntry, path: str) -> Target | None:
        # An entry may come from a stranger's repository, so the source that it names is checked first.
        if not self._workspace.scope.selection.admits(path) or not self._workspace.scope.trusts(path):
            return None
        matcher = self._targets.matcher(path)
        if matcher is None:
            return None
        successor = find_successor(matcher.note, entry)
        if successor and self._says_new_text(successor):
            return successor
        return None

    def _rank(self, path: str) -> int:
        tier = tier_of(self._workspace, path)
        if tier is None:
            return len(Tier)
        return tier

    def _replaced_entries(self) -> Iterator[ArchiveEntry]:
        for path in Archive(self._workspace).paths.values():
            with contextlib.suppress(ValueError):  # the `archive` command reports unreadable entries
                entry = read_entry(self._workspace, path)
                if entry.replaced_by:
                    yield entry

    def _latest(self, target: Target) -> Target:
        """Follow the marks from a log's line to the item that is true now."""
        seen = set()
        while self.is_in_log(target) and target not in seen:
            seen.add(target)
            target = self._marked.get((to_nfc(target.note.path), target.line), target)
        return target

    @cached_property
    def _marked(self) -> dict[tuple[str, int], Target]:
        """Map each line that a mark names to the item with that mark, among this user's own notes."""
        marked = {}
        for matcher in self._targets.matchers():
            note = matcher.note
            if not self._team.may_change(note.path):
                continue
            for mark in read_marks(note.text):
                offset, _ = note.lines.span(mark.line - 1)
                for block in matcher.blocks:
                    if block.start <= offset < block.own_end:
                        marked[to_nfc(mark.old_path), mark.old_line] = Target(note, block.start, block.end)
        return marked


def _is_twin(successor: Target, line: int, entry: ArchiveEntry) -> bool:
    """Tell whether a line holds another item with the entry's text. Only an address can tell twins apart."""
    lines = successor.note.lines
    if line > len(lines) or successor.line <= line <= successor.end_line:
        return False
    return match_key(lines.line(line - 1)) == match_key(entry.text.partition("\n")[0])
