"""A note as it is on disk now, read once, with its structure."""

import bisect
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cached_property

from memoryd.api.errors import MemorydError
from memoryd.journal.rewrite import Copy, Rewrite, why_untouchable
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Item, Policy, read_items
from memoryd.notes.lines import Lines
from memoryd.notes.outline import Outline, read_outline
from memoryd.notes.pieces import Piece, read_pieces
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_placed
from memoryd.text.decode import Decoded
from memoryd.workspace.files import UnreadableNoteError, read_file, text_of
from memoryd.workspace.workspace import Workspace


class OpenNote:
    """A note's bytes, text and structure. One that is yet to be written has `data` None."""

    def __init__(
        self, workspace: Workspace, path: str, masked: bool = False, opening: str | None = None
    ) -> None:
        """OSError or UnfitError if it can't be read. `masked` is for quoting, never for a change.

        With `opening`, nothing is read: this is a new note that starts with that text.
        """
        self._workspace = workspace
        self.path = path
        self.data = read_file(workspace.file(path)).data if opening is None else None
        self.decoded = text_of(self.data or b"") if opening is None else Decoded(opening)
        self.text = mask_placed(self.decoded.text) if masked else self.decoded.text
        self.policy = workspace.areas.policy(path)

    @classmethod
    def if_there(cls, workspace: Workspace, path: str, masked: bool = False) -> "OpenNote | None":
        """None unless it is a readable note in scope."""
        try:
            return cls(workspace, path, masked) if path in workspace.scope.scan(path).files else None
        except (OSError, UnreadableNoteError):
            return None

    @classmethod
    def to_change(cls, workspace: Workspace, path: str, replacing: bool = False) -> "OpenNote":
        """For a command that names its note: whatever stands in the way is an error."""
        workspace.scope.writable(path)
        try:
            source = cls(workspace, path)
            why = why_untouchable(workspace, path, source.decoded, replacing)
        except UnreadableNoteError as error:
            why = str(error).rstrip(".")
        if why:
            raise MemorydError(f"{path} was left alone: {why}.")
        return source

    @cached_property
    def untouchable(self) -> str | None:
        return why_untouchable(self._workspace, self.path, self.decoded)

    @cached_property
    def outline(self) -> Outline:
        return read_outline("" if is_jsonl(self.path) else self.text)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text, self.outline)

    @cached_property
    def items(self) -> list[Item]:
        return read_items(self.path, self.text, self.policy or Policy(), self.outline)

    def pieces(self, today: date) -> list[Piece]:
        return read_pieces(self.lines, self.items if self.policy else [], today)

    @cached_property
    def _trails(self) -> tuple[list[int], list[tuple[str, ...]]]:
        starts: list[int] = []
        trails: list[tuple[str, ...]] = []
        trail: list[tuple[int, str]] = []
        for node in self.outline.nodes:
            if node.opens_section:
                trail = [
                    *(step for step in trail if step[0] < node.level),
                    (node.level, without_tags(node.title).strip()),
                ]
                starts.append(node.start)
                trails.append(tuple(title for _, title in trail))
        return starts, trails

    def headings_at(self, offset: int) -> tuple[str, ...]:
        """The headings that the text at `offset` stands under. A heading doesn't stand under itself."""
        starts, trails = self._trails
        n = bisect.bisect_right(starts, offset) - 1
        return () if n < 0 else trails[n][:-1] if starts[n] == offset else trails[n]

    def parent_at(self, offset: int) -> str:
        """The words of the list item in which the one at `offset` is nested."""
        parent = self.lines.parent(self.lines.number_at(offset))
        return "" if parent is None else self.label(parent)

    def label(self, number: int) -> str:
        """A list item's first line, without what may change: its bullet and its tag."""
        return without_tags(self.text[self.lines.content_start(number) : self.lines.span(number)[1]]).strip()[
            :200
        ]

    def without(self, start: int, end: int) -> "OpenNote":
        """This note less a span, for a further edit. A rewrite of it still starts from the bytes on disk."""
        rest = OpenNote(self._workspace, self.path, opening=self.text[:start] + self.text[end:])
        rest.data, rest.decoded = self.data, replace(self.decoded, text=rest.text)
        return rest

    def rewritten(
        self, text: str | None, copies: Iterable[Copy] = (), removes: tuple[str, ...] = ()
    ) -> Rewrite:
        after = None if text is None else self.decoded.encode(text)
        return Rewrite(self.path, self.data, after, tuple(copies), removes)


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """`text` with each span replaced. The spans don't overlap."""
    pieces, place = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [text[place:start], replacement]
        place = end
    return "".join(pieces) + text[place:]
