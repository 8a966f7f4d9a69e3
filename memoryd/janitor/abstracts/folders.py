"""Decide which folders get an abstract, and plan the change to each one."""

import functools
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.janitor.abstracts.compose import block_budget, compose
from memoryd.janitor.abstracts.ranking import CorpusCounts
from memoryd.janitor.abstracts.segmenter import segmenter
from memoryd.janitor.abstracts.subjects import Subjects, read_subjects
from memoryd.janitor.archive import Archive
from memoryd.janitor.plan import Plan, Planner
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import Rewrite
from memoryd.notes.formats.abstract import format_block, outside_block, with_block
from memoryd.system.paths import (
    ABSTRACT_NAME,
    ARCHIVE_FOLDER,
    CORE_FILES,
    MEMORY_FOLDER,
    SESSION_STATE,
    is_within,
)
from memoryd.workspace.areas import is_abstract, is_conversation
from memoryd.workspace.files import UnreadableNoteError, read_text, text_of
from memoryd.workspace.patterns import Patterns, to_nfc
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace


def plan_abstracts(
    workspace: Workspace, team: Team, planned: Mapping[str, bytes | None], adopt_on: date | None
) -> Iterator[tuple[str, Planner] | None]:
    """Yield each abstract's path with its planner. None is yielded in between, so that other work can run.

    In a dry run, `planned` has the bytes of the notes that would have been rewritten. With `adopt_on`, the
    text around each generated block is archived under that date.
    """
    extra_folders = Patterns(workspace.config.abstract.paths)
    paths = sorted((path for path in workspace.scope.scan().files if not is_conversation(path)), key=to_nfc)
    notes_by_folder: dict[str, list[str]] = defaultdict(list)
    subjects: dict[str, Subjects] = {}
    with segmenter() as segment:
        for path in paths:
            if is_abstract(path) or path == SESSION_STATE or is_within(path, ARCHIVE_FOLDER):
                continue
            folders = [folder for folder in _folders_above(path) if _gets_abstract(folder, extra_folders)]
            if not folders and path not in CORE_FILES:
                continue
            text = _planned_text(workspace, path, planned)
            if text is None:
                continue
            subjects[path] = read_subjects(to_nfc(path), text, segment)
            if path not in CORE_FILES:
                for folder in folders:
                    notes_by_folder[folder].append(path)
            yield None

    all_folders = set(notes_by_folder)
    # A folder that has lost its notes must not go on describing them.
    for folder in map(posixpath.dirname, filter(is_abstract, paths)):
        if _gets_abstract(folder, extra_folders):
            all_folders.add(folder)
    has_memory_folder = os.path.isdir(workspace.file(MEMORY_FOLDER))
    if has_memory_folder:
        all_folders.add(MEMORY_FOLDER)
    abstracts = {f"{folder}/{ABSTRACT_NAME}": folder for folder in sorted(all_folders)}
    privacy = Privacy(workspace, [*subjects, *abstracts])

    @functools.cache
    def sources(repository: str | None) -> tuple[set[str], CorpusCounts]:
        """Return the notes that an abstract in this repository may use, and the counts over them.

        An abstract that git tracks must not publish anything from a note that its repository lacks.
        """
        usable = {path for path in subjects if repository in (None, privacy.repository(path))}
        notes = [subjects[path] for path in usable if path not in CORE_FILES]
        core_files = [subjects[path] for path in usable if path in CORE_FILES]
        return usable, CorpusCounts.of(notes, core_files)

    for path, folder in abstracts.items():
        usable, corpus = sources(privacy.repository(path))
        notes = [subjects[note] for note in notes_by_folder[folder] if note in usable]
        # A folder with only ignored notes gets no new abstract, which would publish the folder's name.
        is_required = has_memory_folder and folder == MEMORY_FOLDER
        is_wanted = notes or is_required or os.path.lexists(workspace.file(path))
        if is_wanted and team.may_tidy(path):
            yield path, functools.partial(_plan_abstract, workspace, path, notes, corpus, adopt_on)


def _gets_abstract(folder: str, extra_folders: Patterns) -> bool:
    if is_within(folder, ARCHIVE_FOLDER):
        return False
    return is_within(folder, MEMORY_FOLDER) or extra_folders.match(folder + "/")


def _folders_above(path: str) -> list[str]:
    """List the folders that hold `path`, outermost first, without the workspace's root."""
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names))]


def _planned_text(workspace: Workspace, path: str, planned: Mapping[str, bytes | None]) -> str | None:
    """Return a note's text after the planned changes, or None if the note is gone or can't be read."""
    try:
        if path not in planned:
            return read_text(workspace.file(path)).plain
        data = planned[path]
        if data is None:
            return None
        return text_of(data).plain
    except (FileNotFoundError, PermissionError, UnreadableNoteError):
        return None  # `status` already warns about such a note.


def _plan_abstract(
    workspace: Workspace,
    path: str,
    notes: list[Subjects],
    corpus: CorpusCounts,
    adopt_on: date | None,
    archive: Archive,
) -> Plan:
    """Plan to create or regenerate one abstract. If it must be left alone, the plan says why."""
    folder = to_nfc(posixpath.dirname(path))

    def regenerated(text: str) -> str:
        summary = compose(folder, notes, corpus, block_budget(text))
        return with_block(text, format_block(summary))

    try:
        if os.path.islink(workspace.file(path)):
            return _left_alone(path, "it is a symlink")
        if not os.path.lexists(workspace.scope.writable(path)):
            return Plan(Rewrite(path, None, regenerated("").encode()))
        source = OpenNote(workspace, path)
        if source.why_unchangeable:
            return _left_alone(path, source.why_unchangeable)
    except (UnreadableNoteError, MemorydError, PermissionError, IsADirectoryError) as error:
        return _left_alone(path, str(error))

    plan = Plan()
    text = source.text
    copies = []
    if adopt_on and outside_block(text).strip():
        entry, copy = archive.admit(source, outside_block(text), adopt_on, 0)
        plan.archived.append({**entry.summary(), "line": 1})
        copies.append(copy)
        text = ""
    text = regenerated(text)
    if text != source.text:
        plan.rewrite = source.rewritten(text, copies)
    return plan


def _left_alone(path: str, reason: str) -> Plan:
    return Plan(kept=[{"source": path, "line": 1, "firstLine": "", "reason": f"not regenerated: {reason}"}])
