"""Resolve what a request names: a path in the workspace, or an address, `PATH[:FROM[-TO]|#heading]`."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.validate import did_you_mean
from memoryd.system.paths import OutsideWorkspaceError, from_root, is_within
from memoryd.workspace.scan import Scan
from memoryd.workspace.selection import LINKED_RULE, SHARED_RULE
from memoryd.workspace.workspace import Workspace

_LINES = re.compile(r"(.+)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?", re.DOTALL)


class NoSuchNoteError(MemorydError):
    """Nothing exists at the path."""


class NotANoteError(MemorydError):
    """The path names a folder, or a file that is not served."""


@dataclass(frozen=True)
class Address:
    """Names a note, and perhaps a range of its lines (counted from 1) or one of its headings."""

    path: str
    first: int | None = None
    last: int | None = None
    heading: str | None = None


def locate(workspace: Workspace, written: str) -> Address:
    """Return the address of an existing note, or raise an error that says why `written` names none."""
    if not written.strip() or "\0" in written or len(written) > 4096:
        raise UsageError("path must name a note, such as MEMORY.md, MEMORY.md:10-20 or MEMORY.md#Rules.")
    candidates = []
    for address in possible_addresses(written):
        try:
            path = from_root(address.path, workspace.root)
        except OutsideWorkspaceError as error:
            raise NotANoteError(str(error)) from None
        candidates.append(replace(address, path=workspace.scope.spelling(path) or "."))
    for address in candidates:
        if os.path.lexists(workspace.file(address.path)):
            _require_note(workspace, address.path)
            if address.first == 0 or (address.last is not None and address.last < (address.first or 1)):
                raise UsageError(f"{written}: lines count from 1, and a range runs upward, as in :10-20.")
            return address
    raise _missing_note_error(workspace, candidates[-1].path)


def _missing_note_error(workspace: Workspace, path: str) -> MemorydError:
    """Return the error for a path at which nothing exists. It suggests a similar name, if there is one."""
    folder = posixpath.dirname(path)
    scan = workspace.scope.scan(folder)
    for place, problem in scan.problems.items():
        if is_within(folder, place):  # the answer must not reveal whether a file exists in a skipped folder
            return NotANoteError(str(problem))
    siblings = [other for other in scan.files if posixpath.dirname(other) == folder]
    hint = did_you_mean(path, siblings[:2000], 0.8) or " Paths start at the workspace root."
    return NoSuchNoteError(f"There is no note {path}.{hint}")


def possible_addresses(written: str) -> Iterator[Address]:
    """Yield each way to read an address. A file's name may hold `:` or `#`, so longer paths come first."""
    yield Address(written)
    if match := _LINES.fullmatch(written):
        path, first, last = match.groups()
        if last:
            yield Address(path, int(first), int(last))
        else:
            yield Address(path, int(first))
        return
    hash_signs = list(re.finditer("(?<=[^#])#", written))[:8]
    for sign in reversed(hash_signs):
        heading = written[sign.end() :].lstrip("# ")
        yield Address(written[: sign.start()], heading=heading or None)


def _require_note(workspace: Workspace, path: str) -> None:
    """Raise NotANoteError, with the reason, unless what exists at `path` is a note in scope."""
    scan = Scan()
    if path != ".":
        scan = workspace.scope.scan(path)
    if path in scan.files:
        return
    if path == "." or os.path.isdir(workspace.file(path)):
        raise NotANoteError(f"{path} is a folder. Name a note in it.")
    if problem := next(iter(scan.problems.values()), None):
        raise NotANoteError(str(problem))
    rule = next(iter(scan.left_out.values()), "not Markdown")
    if rule == SHARED_RULE and workspace.main_checkout:
        raise NotANoteError(f"{path} is this worktree's copy. The note is {workspace.main_checkout}/{path}.")
    if rule in (SHARED_RULE, LINKED_RULE):
        raise NotANoteError(f"{path} belongs to another workspace. Run the command there.")
    remedy = "Name it in index.include"
    if rule == "index.exclude":
        remedy = "Take it out of index.exclude"
    raise NotANoteError(f"{path} is not in scope ({rule}). {remedy} to serve it.")
