"""What a request points at: a path in the workspace, or a note's address, `PATH[:FROM[-TO]|#heading]`."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.validate import did_you_mean
from memoryd.system.paths import ancestors, is_within
from memoryd.workspace.workspace import Workspace

_LINES = re.compile(r"(.+)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?", re.DOTALL)


class NoSuchNoteError(MemorydError):
    pass


class NotANoteError(MemorydError):
    pass


class OutsideWorkspaceError(UsageError):
    pass


@dataclass(frozen=True)
class Address:
    path: str
    first: int | None = None
    last: int | None = None
    heading: str | None = None


def from_root(written: str, root: str) -> str:
    """Turn a path in a request into a path from the root. The root itself is the empty path.

    Symlinks on the way to the root are followed. Those inside it are left for the scope to judge.
    """
    whole = posixpath.normpath(posixpath.join(root, written))
    if is_within(whole, root):
        return whole.removeprefix(root).lstrip("/")
    for folder in reversed(ancestors(whole)):
        if not os.path.exists(folder):
            break
        real = os.path.realpath(folder)
        if is_within(real, root):
            return (real + whole.removeprefix(folder)).removeprefix(root).lstrip("/")
    raise OutsideWorkspaceError(f"{written} is outside the workspace. Give a path from {root}.")


def locate(workspace: Workspace, written: str) -> Address:
    if not written.strip() or "\0" in written or len(written) > 4096:
        raise UsageError("path must name a note, such as MEMORY.md, MEMORY.md:10-20 or MEMORY.md#Rules.")
    try:
        readings = [replace(a, path=from_root(a.path, workspace.root) or ".") for a in _readings(written)]
    except OutsideWorkspaceError as error:
        raise NotANoteError(str(error)) from None
    for address in readings:
        for path in (address.path, *(unicodedata.normalize(form, address.path) for form in ("NFC", "NFD"))):
            if os.path.lexists(workspace.file(path)):
                _require_note(workspace, path)
                if address.first == 0 or (address.last is not None and address.last < (address.first or 1)):
                    raise UsageError(f"{written}: lines count from 1, and a range runs upward, as in :10-20.")
                return replace(address, path=path)
    folder, name = posixpath.split(readings[-1].path)
    scan = workspace.scope.scan(folder)
    for place, problem in scan.problems.items():
        if is_within(folder, place):  # the same words whether or not the file is there
            raise NotANoteError(str(problem))
    beside = [p for p in scan.files if posixpath.dirname(p) == folder]
    hint = did_you_mean(posixpath.join(folder, name), beside[:2000], 0.8)
    raise NoSuchNoteError(
        f"There is no note {readings[-1].path}.{hint or ' Paths start at the workspace root.'}"
    )


def _readings(written: str) -> Iterator[Address]:
    """A name may itself hold `:` or `#`, so the whole of it is tried first."""
    yield Address(written)
    if lines := _LINES.fullmatch(written):
        yield Address(lines[1], int(lines[2]), int(lines[3]) if lines[3] else None)
    else:
        for mark in reversed(list(re.finditer("(?<=[^#])#", written))[:8]):
            yield Address(written[: mark.start()], heading=written[mark.end() :].lstrip("# ") or None)


def _require_note(workspace: Workspace, path: str) -> None:
    scan = workspace.scope.scan(path) if path != "." else None
    if scan and path in scan.files:
        return
    if os.path.isdir(workspace.file(path)) or not scan:
        raise NotANoteError(f"{path} is a folder. Name a note in it.")
    for problem in scan.problems.values():
        raise NotANoteError(str(problem))
    why = next(iter(scan.left_out.values()), "not Markdown")
    remedy = "Take it out of index.exclude" if why == "index.exclude" else "Name it in index.include"
    raise NotANoteError(f"{path} is not in scope ({why}). {remedy} to serve it.")
