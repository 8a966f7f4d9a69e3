"""Carry out a plan in the workspace, so that a crash at any point loses nothing else.

The order, each step durable before the next:

1. Save the erasure in the state folder. The next daemon finishes one that it finds there.
2. Record the text's hashes. From now on no late write or captured turn brings it back.
3. Remove the set-aside and scratch files that hold it, before anyone can put one back.
4. Rewrite each note through the journal.
5. Stamp the record again, which tells every daemon on the folder to purge its state.

The daemon then purges its own state, and removes the saved erasure.
"""

import contextlib
import functools
import json
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from memoryd.api.errors import MemorydError, describe
from memoryd.api.validate import build
from memoryd.journal import forgotten
from memoryd.journal.journal import Journal
from memoryd.journal.rewrite import ChangedMeanwhileError, Rewrite
from memoryd.system import writes
from memoryd.system.paths import MEMORY_FOLDER, OWN_FOLDER
from memoryd.text.phrases import Phrases
from memoryd.workspace.files import UnreadableNoteError, read_file
from memoryd.workspace.workspace import Workspace
from memoryd.writing.forget.plan import HIDDEN, Plan
from memoryd.writing.forget.traces import workspace_files

# The paths of set-aside entries, of scratch files, and of the files that earlier versions displaced.
_OWN_PATH = re.compile(rf"^{re.escape(OWN_FOLDER)}/set-aside/|(?:^|/)\.memoryd-[0-9a-f]{{12}}\.tmp")


@dataclass(frozen=True)
class _SavedRewrite:
    """A rewrite with its bytes in hex."""

    path: str
    before: str | None = None
    after: str | None = None
    like: str | None = None


@dataclass(frozen=True)
class Erasure:
    """What the user has agreed to, in a form that can be saved. It holds the text itself."""

    phrases: tuple[str, ...]
    traces: tuple[str, ...]
    recorded: tuple[str, ...]
    rewrites: tuple[_SavedRewrite, ...]

    @classmethod
    def of(cls, plan: Plan) -> "Erasure":
        rewrites = [
            _SavedRewrite(one.path, _hex(one.before), _hex(one.after), one.like) for one in plan.rewrites
        ]
        return cls(tuple(plan.phrases.texts), tuple(plan.traces.texts), tuple(plan.recorded), tuple(rewrites))

    @classmethod
    def load(cls, file: str) -> "Erasure | None":
        """Read a saved erasure. Return None if there is none, or if it is damaged."""
        fields = writes.load_json(file)
        if fields.pop("crc", None) != _crc(fields):
            return None
        return build(cls, fields)

    def save(self, file: str) -> None:
        fields = asdict(self)
        writes.save_json(file, fields | {"crc": _crc(fields)})


def _crc(fields: object) -> int:
    return zlib.crc32(json.dumps(fields).encode())


def _hex(data: bytes | None) -> str | None:
    if data is None:
        return None
    return data.hex()


def _bytes(text: str | None) -> bytes | None:
    if text is None:
        return None
    return bytes.fromhex(text)


def erase(erasure: Erasure, workspace: Workspace, journal: Journal) -> tuple[list[str], list[str]]:
    """Take steps 2 to 5. Return the changed paths, and an error for each note that was not changed.

    It is safe to repeat.
    """
    phrases = Phrases(erasure.phrases)
    changed = []
    errors = []
    failed = set()
    with journal.lock:
        forgotten.record(workspace.root, erasure.recorded)
        for file in own_files_holding(workspace, Phrases(erasure.traces)):
            writes.remove(file)
            writes.remove_scratch_folder(os.path.dirname(file))
        for saved in erasure.rewrites:
            if saved.path in failed:  # it must stay, since its copy under the new name was not made
                continue
            try:
                journal.retrying(functools.partial(_apply, saved, workspace, journal))
                changed.append(saved.path)
            except (MemorydError, OSError) as error:
                failed.add(saved.like)
                errors.append(phrases.replaced(f"Not erased from {saved.path}. {describe(error)}", HIDDEN))
        forgotten.record(workspace.root)
    return changed, errors


def _apply(saved: _SavedRewrite, workspace: Workspace, journal: Journal) -> None:
    """Rewrite one note, unless that was done before a crash. Lines that were appended meanwhile stay."""
    before = _bytes(saved.before)
    after = _bytes(saved.after)
    current = writes.read_if_exists(workspace.scope.writable(saved.path))
    if current == before:
        journal.apply(workspace, Rewrite(saved.path, before, after, like=saved.like))
    elif before and current and after is not None and current.startswith(before):
        journal.apply(workspace, Rewrite(saved.path, current, after + current.removeprefix(before)))
    elif current is not None and not _is_done(current, before, after):
        raise ChangedMeanwhileError(saved.path)
    if after is None:
        _remove_empty_folders(workspace, os.path.dirname(saved.path))


def _is_done(current: bytes, before: bytes | None, after: bytes | None) -> bool:
    """Tell whether a note is `after`, perhaps with more lines, but with none of those that were to go."""
    if after is None or not current.startswith(after):
        return False
    erased = set((before or b"").splitlines()) - set(after.splitlines())
    return erased.isdisjoint(line for line in current.splitlines() if line.strip())


def _remove_empty_folders(workspace: Workspace, folder: str) -> None:
    with contextlib.suppress(OSError):
        while folder not in ("", MEMORY_FOLDER):
            os.rmdir(workspace.file(folder))
            folder = os.path.dirname(folder)


def own_files_holding(workspace: Workspace, phrases: Phrases) -> Iterator[str]:
    """Yield memoryd's set-aside, scratch and displaced files in the workspace that hold a phrase."""
    for path in workspace_files(workspace):
        if _OWN_PATH.search(path) and os.path.basename(path) != ".gitignore":
            with contextlib.suppress(FileNotFoundError, UnreadableNoteError):
                if phrases.in_bytes(read_file(workspace.file(path), limit=None).data):
                    yield workspace.file(path)
