"""Find the links into a note by reading the disk. A change can't rely on the index, which may be behind."""

import re
from collections.abc import Iterator
from functools import cached_property

from memoryd.journal.open_note import OpenNote
from memoryd.links.resolver import Resolver
from memoryd.notes.anchors import find_anchors
from memoryd.notes.formats.frontmatter import read_frontmatter
from memoryd.notes.links import Link, WrittenLink, written_links
from memoryd.notes.note import read_note
from memoryd.system.paths import CORE_FILES
from memoryd.workspace.areas import is_abstract, is_archive_entry, is_conversation
from memoryd.workspace.files import UnreadableNoteError
from memoryd.workspace.inventory import files_on_disk
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.workspace import Workspace

# What a note must hold to link to a heading: "[[a#b", "](a#b", "a.md#b" or "[ref]: a#b".
_MAY_NAME_HEADING = re.compile(r"""(?:\[\[|\]\(|\]: |href=["'])[^\n#\]:]{0,500}+#|\.md#""")
_TITLE_CHARS = 300  # a note's title is expected within this many characters after its frontmatter


def links_of(note: OpenNote) -> list[WrittenLink]:
    """Return a note's links with their offsets. In a core file, `deploy → ops.md#steps` is one too."""
    found = list(written_links(note.text, note.outline))
    if note.path not in CORE_FILES:
        return found
    for anchor in find_anchors(note.lines):
        target, _, heading = (anchor.target or "").partition("#")
        if not heading:
            continue
        start = note.text.find(f"{target}#{heading}", anchor.offset)
        if start >= 0 and not any(link.start <= start < link.end for link in found):
            end = start + len(target) + 1 + len(heading)
            found.append(WrittenLink(Link("path", target, heading=heading), start, end))
    return found


class IncomingLinks:
    """Reads every note once, so make one for each operation, and tell it about the notes that change."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._written: set[str] = set()

    @cached_property
    def _texts(self) -> dict[str, str]:
        paths = self._workspace.scope.scan().files
        wanted = (path for path in paths if path.lower().endswith(MARKDOWN) and not is_archive_entry(path))
        return {note.path: note.text for note in map(self._open, wanted) if note}

    @cached_property
    def _with_fragments(self) -> set[str]:
        return {path for path, text in self._texts.items() if _MAY_NAME_HEADING.search(text)}

    @cached_property
    def _files(self) -> set[str]:
        return {*self._texts, *files_on_disk(self._workspace.root)}

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self._workspace.root, self._files | self._written, self._read_ids)

    def will_write(self, path: str) -> None:
        """Count this note as one that exists, and that may link anywhere."""
        self._written.add(path)
        if path not in self.resolver.paths:
            del self.resolver

    def notes_linking_to(self, path: str, headings_only: bool = True) -> Iterator[OpenNote]:
        """Yield the notes, as they are now, that link to a heading of `path`, or else to it at all."""
        candidates = self._with_fragments
        if not headings_only:
            candidates = set(self._texts)
        for other in sorted(candidates | self._written):
            if (note := self._open(other)) and any(self.links_to(path, note)):
                yield note

    def links_to(self, path: str, note: OpenNote) -> Iterator[WrittenLink]:
        """Yield the links of a note that lead to `path`."""
        for written in links_of(note):
            if self.resolver.resolve(written.link, note.path) == [path]:
                yield written

    def _open(self, path: str) -> OpenNote | None:
        if is_abstract(path) or is_conversation(path):
            return None
        try:
            return OpenNote(self._workspace, path)
        except (OSError, UnreadableNoteError):
            return None

    def _read_ids(self) -> Iterator[tuple[str, list[str]]]:
        for path, text in self._texts.items():
            opening = text[: read_frontmatter(text).end + _TITLE_CHARS]
            yield path, read_note(path, opening).ids
