"""Read a note from the disk once, and parse its structure when that is needed."""

import bisect
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cached_property

from memoryd.api.errors import MemorydError
from memoryd.journal import entry_files
from memoryd.journal.rewrite import ArchiveCopy, Rewrite, why_unchangeable
from memoryd.notes.formats import entries
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Item, Policy, read_items
from memoryd.notes.lines import Lines
from memoryd.notes.outline import Outline, read_outline
from memoryd.notes.pieces import Piece, read_pieces
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_distant_values
from memoryd.text.decode import Decoded
from memoryd.text.line_ends import line_end
from memoryd.workspace.files import UnreadableNoteError, read_file, text_of
from memoryd.workspace.workspace import Workspace

_MAX_LABEL_CHARS = 200


class OpenNote:
    """Holds a note's bytes, text and structure. `data` is None if the note does not exist yet."""

    def __init__(
        self, workspace: Workspace, path: str, masked: bool = False, opening: str | None = None
    ) -> None:
        """Read the note, or raise OSError or UnreadableNoteError.

        `masked` hides the secrets in `text`. Use it to quote a note, and never to change one.
        With `opening`, nothing is read: this is a new note that starts with that text.
        """
        self._workspace = workspace
        path = workspace.scope.spelling(path)
        self.path = path
        self.data: bytes | None = None
        if opening is None:
            self.data = read_file(workspace.file(path)).data
            self.decoded = text_of(self.data)
        else:
            self.decoded = Decoded(opening)
        self.text = self.decoded.text
        if masked:
            self.text = mask_distant_values(self.text)
        self.policy = workspace.areas.policy(path)

    @classmethod
    def if_readable(cls, workspace: Workspace, path: str, masked: bool = False) -> "OpenNote | None":
        """Open the note, or return None if it is missing, unreadable or out of scope."""
        try:
            if workspace.scope.spelling(path) not in workspace.scope.scan(path).files:
                return None
            return cls(workspace, path, masked)
        except (OSError, UnreadableNoteError):
            return None

    @classmethod
    def to_change(cls, workspace: Workspace, path: str, replacing: bool = False) -> "OpenNote":
        """Open the note that a command is to change, or raise an error that says why it can't be changed."""
        workspace.scope.writable(path)
        try:
            source = cls(workspace, path)
            why = why_unchangeable(workspace, path, source.decoded, replacing)
        except UnreadableNoteError as error:
            why = str(error).rstrip(".")
        if why:
            raise MemorydError(f"{path} was left alone: {why}.")
        return source

    @cached_property
    def why_unchangeable(self) -> str | None:
        """Return the reason why the note must not be changed, or None if it may be."""
        return why_unchangeable(self._workspace, self.path, self.decoded)

    @cached_property
    def outline(self) -> Outline:
        if is_jsonl(self.path):
            return read_outline("")
        return read_outline(self.text, entry_files.belongs_to_hermes(self._workspace.file(self.path)))

    @cached_property
    def has_entries(self) -> bool:
        """Whether `§` lines divide the note into entries. An ordinary note is not parsed to find out."""
        if entries.SEPARATOR in self.text:
            return self.outline.has_entries
        return entry_files.belongs_to_hermes(self._workspace.file(self.path))

    def why_too_large(self, text: str) -> str | None:
        """Return the reason why the note has no room for `text` as its whole text, or None if it has."""
        if not self.has_entries:
            return None
        return entry_files.why_too_large(self._workspace.file(self.path), self.text, text)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text, self.outline)

    @cached_property
    def items(self) -> list[Item]:
        return read_items(self.path, self.text, self.policy or Policy(), self.outline)

    def pieces(self, today: date) -> list[Piece]:
        """Return the note's pieces, without the items that have expired by `today`."""
        if self.policy is None:  # the janitor does not read this note, so nothing in it expires
            return read_pieces(self.lines, [], today)
        return read_pieces(self.lines, self.items, today)

    @cached_property
    def _heading_paths(self) -> tuple[list[int], list[tuple[str, ...]]]:
        """Return the offset of each heading, and for each the titles from the outermost heading to it."""
        starts: list[int] = []
        paths: list[tuple[str, ...]] = []
        enclosing: list[tuple[int, str]] = []  # levels and titles
        for node in self.outline.nodes:
            if node.opens_section:
                enclosing = [(level, title) for level, title in enclosing if level < node.level]
                enclosing.append((node.level, without_tags(node.title).strip()))
                starts.append(node.start)
                paths.append(tuple(title for _, title in enclosing))
        return starts, paths

    def headings_at(self, offset: int) -> tuple[str, ...]:
        """Return the titles of the headings above the text at `offset`. A heading is not above itself."""
        starts, paths = self._heading_paths
        nearest = bisect.bisect_right(starts, offset) - 1
        if nearest < 0:
            return ()
        if starts[nearest] == offset:
            return paths[nearest][:-1]
        return paths[nearest]

    def parent_at(self, offset: int) -> str:
        """Return the label of the list item that encloses the one at `offset`, or "" if there is none."""
        parent = self.lines.parent(self.lines.number_at(offset))
        if parent is None:
            return ""
        return self.label(parent)

    def label(self, number: int) -> str:
        """Return line `number`, which starts a list item, without what may change: its bullet and its tag."""
        start = self.lines.content_start(number)
        _, end = self.lines.span(number)
        return without_tags(self.text[start:end]).strip()[:_MAX_LABEL_CHARS]

    def without(self, start: int, end: int) -> "OpenNote":
        """Return this note without a span, for a further edit. Its rewrite starts from the bytes on disk."""
        rest = OpenNote(self._workspace, self.path, opening=self.text[:start] + self.text[end:])
        rest.data = self.data
        rest.has_entries = self.has_entries
        rest.decoded = replace(self.decoded, text=rest.text)
        return rest

    def rewritten(
        self, text: str | None, copies: Iterable[ArchiveCopy] = (), removes: tuple[str, ...] = ()
    ) -> Rewrite:
        """Return the rewrite that makes the note hold `text`, in its own encoding. None deletes the note."""
        after = None
        if text is not None:
            after = self.decoded.encode(self._in_own_format(text))
        # Entries can't be merged by lines, because each needs a separator and must fit the size limit.
        return Rewrite(
            self.path, self.data, after, tuple(copies), removes, may_have_grown=not self.has_entries
        )

    def _in_own_format(self, text: str) -> str:
        """Return a new text for the note. For a file of entries, it is one that Hermes accepts."""
        if not self.has_entries:
            return text
        if why := self.why_too_large(text):
            raise MemorydError(
                f"{self.path} was left alone: {why}. Shorten the text, or expire an entry first. "
                "With no priority, `remember` writes to today's log, which has no limit."
            )
        newline = line_end(self.text or text)
        text = entries.tidied(text, newline)
        if text and self.text.endswith("\n"):
            text += newline
        return text


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Return `text` with each (start, end, replacement) applied. The spans must not overlap."""
    pieces = []
    place = 0
    for start, end, replacement in sorted(edits):
        pieces += [text[place:start], replacement]
        place = end
    return "".join(pieces) + text[place:]
