"""Decide which folders get an abstract, and plan the change to each one."""

import functools
import hashlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.janitor.abstracts.compose import block_budget, compose
from memoryd.janitor.abstracts.ranking import CorpusCounts
from memoryd.janitor.abstracts.segmenter import segmenter
from memoryd.janitor.abstracts.subjects import Subjects, read_subjects
from memoryd.janitor.archive import Archive
from memoryd.janitor.plan import Plan, Planner
from memoryd.janitor.settled import checksum, checksum_of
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
from memoryd.workspace.areas import PRIORITIES, is_abstract, is_conversation
from memoryd.workspace.files import UnreadableNoteError, read_text, text_of
from memoryd.workspace.git import Git
from memoryd.workspace.patterns import Patterns, to_nfc
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team, is_personal
from memoryd.workspace.workspace import Workspace

_MEMORY_ABSTRACT = f"{MEMORY_FOLDER}/{ABSTRACT_NAME}"
# With fewer notes than this, the memory folder's abstract has room for the notes outside that folder.
_FEW_NOTES = 10
_MAX_OUTSIDE_NOTES = 100  # Further ones are only counted, so that a large repository does not slow the night.


def plan_abstracts(
    workspace: Workspace,
    team: Team,
    planned: Mapping[str, bytes | None],
    adopt_on: date | None,
    is_settled: Callable[[str, list[str]], bool],
) -> Iterator[tuple[str, Planner] | None]:
    """Yield each abstract's path with its planner. None is yielded in between, so that other work can run.

    In a dry run, `planned` has the bytes of the notes that would have been rewritten. With `adopt_on`, the
    text around each generated block is archived under that date. `is_settled` gets a checksum of all that
    the abstracts are made from, and their paths. It tells whether they are up to date already.
    """
    extra_folders = Patterns(workspace.config.abstract.paths, workspace.scope.ignores_case)
    paths = sorted(workspace.scope.scan().files, key=to_nfc)
    has_memory_folder = os.path.isdir(workspace.file(MEMORY_FOLDER))
    folders_of = _folders_of_notes(paths, extra_folders)
    privacy = Privacy(workspace, [*folders_of, _MEMORY_ABSTRACT])
    if has_memory_folder:
        for path in _outside_notes(workspace, team, privacy, paths, folders_of):
            folders_of.setdefault(path, []).append(MEMORY_FOLDER)
    notes_by_folder: dict[str, list[str]] = defaultdict(list)
    for path, folders in folders_of.items():
        for folder in folders:
            notes_by_folder[folder].append(path)

    all_folders = set(notes_by_folder)
    # A folder that has lost its notes must not go on describing them.
    for folder in map(posixpath.dirname, filter(is_abstract, paths)):
        if _gets_abstract(folder, extra_folders):
            all_folders.add(folder)
    if has_memory_folder:
        all_folders.add(MEMORY_FOLDER)
    abstracts = {f"{folder}/{ABSTRACT_NAME}": folder for folder in sorted(all_folders)}
    privacy.look_up([*folders_of, *abstracts])

    only_counted = _only_counted(folders_of)
    inputs = hashlib.sha256()
    for path in [*folders_of, *abstracts]:
        inputs.update(
            repr((path, folders_of.get(path), privacy.repository(path), team.may_tidy(path))).encode()
        )
        if path in folders_of and path not in only_counted:
            inputs.update(checksum_of(workspace, path).encode())
        yield None
    if is_settled(inputs.hexdigest(), list(abstracts)):
        return

    subjects = {path: Subjects(to_nfc(path)) for path in only_counted}
    with segmenter() as segment:
        for path in folders_of:
            if path in only_counted:
                continue
            text = _planned_text(workspace, path, planned)
            if text is not None:
                subjects[path] = read_subjects(to_nfc(path), text, segment)
            yield None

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


def _folders_of_notes(paths: list[str], extra_folders: Patterns) -> dict[str, list[str]]:
    """Map each note that abstracts use to the folders above it whose abstracts describe it.

    A core file is described nowhere, and is used only for its links.
    """
    gets_abstract = functools.cache(functools.partial(_gets_abstract, extra_folders=extra_folders))
    folders_of: dict[str, list[str]] = {}
    for path in filter(_is_source, paths):
        if path in CORE_FILES:
            folders_of[path] = []
        elif folders := list(filter(gets_abstract, _folders_above(path))):
            folders_of[path] = folders
    return folders_of


def _is_source(path: str) -> bool:
    """Tell whether any abstract may draw on this file."""
    is_history = is_within(path, ARCHIVE_FOLDER) or is_conversation(path)
    return not (is_history or is_abstract(path) or path == SESSION_STATE)


def _outside_notes(
    workspace: Workspace, team: Team, privacy: Privacy, paths: list[str], folders_of: Mapping[str, list[str]]
) -> list[str]:
    """Return the notes outside the memory folder that its abstract describes, if that folder has few.

    Notes that only this clone has play no part, or else the clones would undo each other's abstracts.
    """
    inside = [path for path, folders in folders_of.items() if MEMORY_FOLDER in folders]
    inside = [path for path in inside if not privacy.would_leak(path, _MEMORY_ABSTRACT)]
    if len(inside) >= _FEW_NOTES:
        return []
    outside = [path for path in paths if not is_within(path, MEMORY_FOLDER) and path not in CORE_FILES]
    if privacy.repository(_MEMORY_ABSTRACT):
        tracked = set(map(to_nfc, Git(workspace.root).ask("ls-files", "-z").split("\0")))
        # A repository that tracks none of them yet is new, and has no clone to disagree with.
        outside = [path for path in outside if to_nfc(path) in tracked] or outside
    outside = [path for path in outside if _is_source(path) and _is_shared_knowledge(workspace, team, path)]
    if len(outside) <= len(inside):
        return []
    return outside


def _only_counted(folders_of: Mapping[str, list[str]]) -> set[str]:
    """Return the notes outside the memory folder that are not read. Those nearest the root are read first."""
    outside = [
        path
        for path, folders in folders_of.items()
        if folders == [MEMORY_FOLDER] and not is_within(path, MEMORY_FOLDER)
    ]
    # The checksum spreads the choice over the folders, and is the same on every machine.
    outside.sort(key=lambda path: (path.count("/"), checksum(to_nfc(path), b"")))
    return set(outside[_MAX_OUTSIDE_NOTES:])


def _is_shared_knowledge(workspace: Workspace, team: Team, path: str) -> bool:
    """Tell whether a note outside the memory folder may be named in that folder's abstract."""
    file = workspace.file(path)
    if os.path.realpath(file) != file:  # A symlink's target is either described already, or must not be.
        return False
    area = workspace.areas.of(path)
    is_instructions = area.role == "rule" and "/" not in path  # A host gives these to its agent anyway.
    is_auxiliary = area.priority < PRIORITIES["log"]  # such as a template, a draft or a skill
    if area.private or area.role == "archive" or is_instructions or is_auxiliary:
        return False
    return area.role == "log" or not is_personal(workspace, team, path)  # Logs are what abstracts are for.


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
