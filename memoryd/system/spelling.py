"""Find the spelling that a path has on disk.

A Mac's disk opens a file under any case and any Unicode form of its name, and `os.path.realpath` keeps
the spelling that it is given. So two paths can be compared as text only once both have been through here.
"""

import functools
import os
import time

from memoryd.api.protocol import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

_SETTLED_SECONDS = 2  # On a disk with coarse times, a newer folder could change again and keep its ctime.


def real_path(path: str) -> str:
    """Return `os.path.realpath(path)`, with each name spelled as it is on disk."""
    return "/" + spelling_on_disk("/", os.path.realpath(path).lstrip("/"))


def real_path_within(path: str, folders: list[str]) -> str:
    """Return `real_path(path)` if it leads into one of these folders. No folder elsewhere is listed."""
    real = os.path.realpath(path)
    if any(folded(f"{real}/").startswith(folded(os.path.join(folder, ""))) for folder in folders):
        return real_path(real)
    return real


def spelling_on_disk(folder: str, path: str, may_follow: "Callable[[str], bool] | None" = None) -> str:
    """Respell a path from `folder`, up to the first name that does not exist.

    It also stops at a symlink, unless `may_follow` accepts the symlink's path from `folder`.
    """
    names = path.split("/")
    for depth, name in enumerate(names):
        found = _name_on_disk(folder, name)
        if found is None:
            break
        names[depth] = found
        folder = os.path.join(folder, found)
        if os.path.islink(folder) and not (may_follow and may_follow("/".join(names[: depth + 1]))):
            break
    return "/".join(names)


def ignores_case(folder: str) -> bool:
    """Tell whether the folder's disk takes `a` and `A` for one name. Nothing is written to find out."""
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.swapcase() == entry.name:
                    continue
                if _has_other_case(entry.path):
                    return True
                if os.path.lexists(entry.path):  # A file that has just been deleted proves nothing.
                    return False
    except OSError:
        pass
    return _has_other_case(folder)


def _has_other_case(file: str) -> bool:
    parent, name = os.path.split(file)
    return name.swapcase() != name and is_same_file(file, os.path.join(parent, name.swapcase()))


def is_same_file(one: str, other: str) -> bool:
    """Tell whether both paths name one file or folder that exists. A symlink is not its target."""
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except OSError:
        return False


def folded(name: str) -> str:
    """Return the form in which a Mac's disk compares names."""
    return unicode_forms(name)[-1].casefold()


def unicode_forms(name: str) -> list[str]:
    """Return the name's forms in Unicode, each once. The decomposed one is the last."""
    if name.isascii():
        return [name]
    import unicodedata  # It would slow every command.

    composed = unicodedata.normalize("NFC", name)
    decomposed = unicodedata.normalize("NFD", name)
    others = [form for form in dict.fromkeys([name, composed]) if form != decomposed]
    return [*others, decomposed]


def _name_on_disk(folder: str, name: str) -> str | None:
    """Return the name under which the folder lists this file, or None if there is no such file."""
    forms = dict.fromkeys([name, *unicode_forms(name)])
    existing = [form for form in forms if os.path.lexists(os.path.join(folder, form))]
    if not existing:
        return None
    other_case = name.swapcase()
    if len(existing) == 1 and (other_case == name or not os.path.lexists(os.path.join(folder, other_case))):
        return existing[0]  # The disk tells spellings apart, so the folder need not be listed.
    try:
        listed = _names_in(folder)
    except OSError:  # The folder may be entered, but not listed.
        return existing[0]
    for form in existing:
        if form in listed:
            return form
    wanted = folded(name)
    return next((other for other in listed if folded(other) == wanted), name)


def _names_in(folder: str) -> frozenset[str]:
    found = os.stat(folder)
    if abs(time.time() - found.st_ctime) < _SETTLED_SECONDS:
        return frozenset(os.listdir(folder))
    return _cached_names_in(folder, (found.st_ino, found.st_ctime_ns))


@functools.lru_cache(maxsize=256)
def _cached_names_in(folder: str, version: tuple[int, int]) -> frozenset[str]:
    """List a folder once for each `version` of it."""
    return frozenset(os.listdir(folder))
