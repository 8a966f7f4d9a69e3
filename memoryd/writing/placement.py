"""Find the note that new text belongs in, and the place in it. Nothing is written here."""

import os
import posixpath
from datetime import date
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.journal.open_note import OpenNote
from memoryd.notes.tags import REMEMBERED_HEADINGS, priority_of_heading, tag_of_fields
from memoryd.system.paths import CORE_FILES, MEMORY_FOLDER, SESSION_STATE
from memoryd.workspace.files import MAX_FILE_BYTES
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_MARGIN_BYTES = 1024 * 1024


class Span(NamedTuple):
    """A part of a note's text, given by its offsets."""

    start: int
    end: int


def open_note(workspace: Workspace, path: str, opening: str, replacing: bool = False) -> OpenNote:
    """Open a note to change it. A missing note starts with `opening`, and its first change creates it."""
    if not workspace.scope.selection.admits(path):
        raise MemorydError(
            f"{path} is out of scope, so what is written there could not be found. See index.exclude."
        )
    if not os.path.exists(workspace.scope.writable(path)):
        return OpenNote(workspace, path, opening=opening)
    return OpenNote.to_change(workspace, path, replacing)


def open_log(workspace: Workspace, team: Team, day: date, text: str) -> OpenNote:
    """Open the log of `day` that has room for `text`."""
    name = day.isoformat()
    return _open_with_room(workspace, f"{team.log_folder}/{name}.md", f"# {name}\n", text)


def open_core(workspace: Workspace) -> OpenNote:
    """Open the first core file that exists, or else a new one."""
    existing = (path for path in CORE_FILES if os.path.lexists(workspace.file(path)))
    return open_note(workspace, next(existing, CORE_FILES[0]), "# Memory\n")


def open_lessons(workspace: Workspace, team: Team, text: str) -> OpenNote:
    """Open the file of lessons that has room for `text`.

    Each member of a team has their own file, so that two clones never append to the same one.
    """
    name = team.member or "lessons"
    return _open_with_room(workspace, f"{MEMORY_FOLDER}/lessons/{name}.jsonl", "", text)


def open_state(workspace: Workspace) -> OpenNote:
    """Open the session state, to replace all of its text."""
    paths = (SESSION_STATE, posixpath.basename(SESSION_STATE))  # some agents keep it at the root
    existing = (path for path in paths if OpenNote.if_readable(workspace, path))
    return open_note(workspace, next(existing, SESSION_STATE), "", replacing=True)


def core_section(core: OpenNote, priority: int) -> Span | None:
    """Return where the core file keeps items of this priority, from the heading to the next heading.

    That is the first heading that names the priority, or else "Remembered". Return None if it has neither.
    A file of entries has no headings, and keeps them anywhere.
    """
    if core.has_entries:
        return Span(0, len(core.text))
    headings = [node for node in core.outline.nodes if node.opens_section]
    fitting = [heading for heading in headings if priority_of_heading(heading.title) == priority]
    fitting += [heading for heading in headings if heading.title in REMEMBERED_HEADINGS]
    if not fitting:
        return None
    start = fitting[0].start
    return Span(start, next_heading(core, start + 1))


def next_heading(note: OpenNote, offset: int) -> int:
    """Return the offset of the first heading at or after `offset`, or else the end of the note."""
    for node in note.outline.nodes:
        if node.opens_section and node.start >= offset:
            return node.start
    return len(note.text)


def _open_with_room(workspace: Workspace, path: str, opening: str, text: str) -> OpenNote:
    """Open the first of `NAME.md`, `NAME-2.md` and so on that has room for `text` and won't expire whole."""
    stem, suffix = os.path.splitext(path)
    # Every short text gets the same margin. So none goes back to an earlier file, and they stay in order.
    max_bytes = MAX_FILE_BYTES - max(_MARGIN_BYTES, 2 * len(text.encode()))
    number = 1
    while True:
        file = workspace.scope.writable(path)
        if not os.path.isfile(file) or os.path.getsize(file) <= max_bytes:
            note = open_note(workspace, path, opening)
            if not _expires_whole(note):
                return note
        number += 1
        path = f"{stem}-{number}{suffix}"


def _expires_whole(note: OpenNote) -> bool:
    """Tell whether the frontmatter dates the whole note, even if an open checkbox or the like keeps it."""
    tag = tag_of_fields(note.outline.frontmatter.first)
    return bool(tag and tag.priority and (tag.expires or tag.created))
