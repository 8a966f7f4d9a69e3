"""Which folders get an abstract, and the plan for each."""

import functools
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.janitor.abstracts.block import outside_block, room, with_block
from memoryd.janitor.abstracts.compose import Background, compose
from memoryd.janitor.abstracts.segmenter import segmenter
from memoryd.janitor.abstracts.subjects import Subjects, read_subjects
from memoryd.janitor.archive import Archive
from memoryd.janitor.plan import Plan, Planner
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import Rewrite
from memoryd.system.paths import (
    ABSTRACT_NAME,
    ARCHIVE_FOLDER,
    CORE_FILES,
    MEMORY_FOLDER,
    SESSION_STATE,
    is_within,
)
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import UnreadableNoteError, read_text, text_of
from memoryd.workspace.patterns import Patterns, composed
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace


def plan_abstracts(
    workspace: Workspace, team: Team, planned: Mapping[str, bytes | None], adopt_on: date | None
) -> Iterator[tuple[str, Planner] | None]:
    """Each abstract's path with its planner, and None now and then to give others a turn.

    `planned` has the notes that a dry run would have rewritten.
    """
    extra = Patterns(workspace.config.abstract.paths)

    def covered(folder: str) -> bool:
        return not is_within(folder, ARCHIVE_FOLDER) and (
            is_within(folder, MEMORY_FOLDER) or extra.match(folder + "/")
        )

    paths = sorted(workspace.scope.scan().files, key=composed)
    inside: dict[str, list[str]] = defaultdict(list)
    subjects: dict[str, Subjects] = {}
    with segmenter() as segment:
        for path in paths:
            folders = [folder for folder in _folders_above(path) if covered(folder)]
            if is_abstract(path) or path == SESSION_STATE or is_within(path, ARCHIVE_FOLDER):
                continue
            if (folders or path in CORE_FILES) and (text := _text(workspace, path, planned)) is not None:
                subjects[path] = read_subjects(composed(path), text, segment)
                for folder in [] if path in CORE_FILES else folders:
                    inside[folder].append(path)
                yield None
    # A folder that has lost its notes must not go on describing them.
    emptied = [posixpath.dirname(path) for path in paths if is_abstract(path)]
    always = [MEMORY_FOLDER] if os.path.isdir(workspace.file(MEMORY_FOLDER)) else []
    abstracts = {
        f"{folder}/{ABSTRACT_NAME}": folder
        for folder in sorted({*inside, *filter(covered, emptied), *always})
    }
    privacy = Privacy(workspace, [*subjects, *abstracts])

    @functools.cache
    def sources(repository: str | None) -> tuple[set[str], Background]:
        """The notes that an abstract in this repository may draw on: it must not publish what git doesn't."""
        usable = {path for path in subjects if repository in (None, privacy.repository(path))}
        notes = [subjects[path] for path in usable if path not in CORE_FILES]
        return usable, Background.of(notes, [subjects[path] for path in usable if path in CORE_FILES])

    for path, folder in abstracts.items():
        usable, background = sources(privacy.repository(path))
        notes = [subjects[note] for note in inside[folder] if note in usable]
        # A new abstract would publish the name of a folder that holds only ignored notes.
        wanted = notes or folder in always or os.path.lexists(workspace.file(path))
        if wanted and team.may_tidy(path):
            yield path, functools.partial(_plan, workspace, path, notes, background, adopt_on)


def _folders_above(path: str) -> list[str]:
    names = path.split("/")[:-1]
    return ["/".join(names[: n + 1]) for n in range(len(names))]


def _text(workspace: Workspace, path: str, planned: Mapping[str, bytes | None]) -> str | None:
    try:
        if path not in planned:
            return read_text(workspace.file(path)).plain
        data = planned[path]
        return None if data is None else text_of(data).plain
    except (FileNotFoundError, PermissionError, UnreadableNoteError):
        return None  # `status` has the warning


def _plan(
    workspace: Workspace,
    path: str,
    notes: list[Subjects],
    background: Background,
    adopt_on: date | None,
    archive: Archive,
) -> Plan:
    folder = composed(posixpath.dirname(path))
    try:
        if os.path.islink(workspace.file(path)):
            raise UnreadableNoteError("it is a symlink")
        if not os.path.lexists(workspace.scope.writable(path)):
            return Plan(Rewrite(path, None, compose(folder, notes, background, room("")).encode()))
        source = OpenNote(workspace, path)
        why = source.untouchable
    except (UnreadableNoteError, MemorydError, PermissionError, IsADirectoryError) as error:
        why = str(error)
    if why:
        return Plan(kept=[{"source": path, "line": 1, "firstLine": "", "reason": f"not regenerated: {why}"}])
    plan, text, copies = Plan(), source.text, []
    if adopt_on and outside_block(text).strip():
        entry, copy = archive.admit(source, outside_block(text), adopt_on, 0)
        plan.archived.append({**entry.summary(), "line": 1})
        copies.append(copy)
        text = ""
    text = with_block(text, compose(folder, notes, background, room(text)))
    plan.rewrite = source.rewritten(text, copies) if text != source.text else None
    return plan
