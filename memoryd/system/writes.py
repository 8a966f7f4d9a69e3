"""Write files so that a crash leaves no partial file, and another writer's work is never overwritten."""

import contextlib
import ctypes
import errno
import fcntl
import glob
import json
import os
import secrets
import shutil
import stat
import sys
from typing import Any

from memoryd.system.paths import ARCHIVE_FOLDER, OWN_FOLDER

_AT_FDCWD = -100
_EXCHANGE = 2  # both Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_IGNORE_FILE = ".gitignore"
_IGNORE_ALL = b"*\n"


def read_if_exists(file: str) -> bytes | None:
    try:
        with open(file, "rb") as stream:
            return stream.read()
    except FileNotFoundError:
        return None


def sync(descriptor: int) -> None:
    """Wait until what was written to an open file is on the disk."""
    if sys.platform == "darwin":
        # On macOS, fsync only reaches the drive's cache. F_FULLFSYNC goes further, but network disks lack it.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_file(file: str) -> None:
    """Make a file's contents and its name durable, whoever wrote it."""
    with open(file, "rb") as stream:
        sync(stream.fileno())
    sync_folder(os.path.dirname(file))


def sync_folder(folder: str) -> None:
    """Make the names in a folder durable, if its file system supports that."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def make_folders(folder: str) -> None:
    """Create a folder and its missing parents, and make each of them durable."""
    if not os.path.isdir(folder):
        make_folders(os.path.dirname(folder))
        os.makedirs(folder, exist_ok=True)
        sync_folder(os.path.dirname(folder))


def make_ignored_folder(folder: str) -> None:
    """Make a folder that git ignores with all that is in it, whatever the rules above it say."""
    make_folders(folder)
    rules = os.path.join(folder, _IGNORE_FILE)
    if os.path.islink(rules):
        remove(rules)
    if read_if_exists(rules) == _IGNORE_ALL:
        return
    # Write in place, because git would see a scratch file. Truncate only after the write, because another
    # daemon may rely on the rule being there.
    descriptor = os.open(rules, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        _write_all(descriptor, _IGNORE_ALL)
        os.ftruncate(descriptor, len(_IGNORE_ALL))
    finally:
        os.close(descriptor)
    sync_folder(folder)


def remove_scratch_folder(folder: str) -> None:
    """Remove one of memoryd's own git-ignored folders, if it holds nothing but its .gitignore."""
    if not os.path.basename(folder).startswith(OWN_FOLDER) or not os.path.isdir(folder):
        return
    if set(os.listdir(folder)) <= {_IGNORE_FILE}:
        remove(os.path.join(folder, _IGNORE_FILE))
        os.rmdir(folder)


def scratch_name(file: str) -> str:
    """Return a hidden, unused name. It is beside `file`, because a rename can't cross file systems."""
    return os.path.join(os.path.dirname(file), f".memoryd-{secrets.token_hex(6)}.tmp")


def remove_scratch_files(folder: str) -> None:
    """Remove the scratch files that a crash has left in a folder. A write under way there then fails."""
    for file in glob.glob(os.path.join(glob.escape(folder), ".memoryd-*.tmp")):
        if os.path.isfile(file):
            remove(file)


def write_new(file: str, data: bytes, like: str | None = None) -> None:
    """Write a file that doesn't exist yet, with the mode and, if allowed, the owner of `like`."""
    mode = 0o666
    if like:
        mode = 0o600  # The file stays private until it has the mode of `like`.
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        if like:
            model = os.stat(like)
            with contextlib.suppress(PermissionError):
                os.fchown(descriptor, model.st_uid, model.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(model.st_mode))
        _write_all(descriptor, data)
    except BaseException:
        remove(file)
        raise
    finally:
        os.close(descriptor)


def append(file: str, data: bytes) -> None:
    """Add all of `data`. If that fails, cut off what was written, unless another writer has added to it."""
    descriptor = os.open(file, os.O_WRONLY | os.O_APPEND)
    try:
        written = 0
        try:
            while written < len(data):
                written += os.write(descriptor, data[written:])
            sync(descriptor)
        except OSError:
            end = os.lseek(descriptor, 0, os.SEEK_CUR)
            if written and os.fstat(descriptor).st_size == end:
                os.ftruncate(descriptor, end - written)
            raise
    finally:
        os.close(descriptor)


def _write_all(descriptor: int, data: bytes) -> None:
    """Write all of `data`, and sync it."""
    while data:
        written = os.write(descriptor, data)
        data = data[written:]
    sync(descriptor)


def create(file: str, data: bytes, like: str | None = None, scratch: str | None = None) -> None:
    """Create `file` so that it appears whole or not at all. Raise FileExistsError if it exists."""
    make_folders(os.path.dirname(file))
    scratch = scratch or scratch_name(file)
    write_new(scratch, data, like)
    try:
        link_new(scratch, file)
    finally:
        remove(scratch)
    sync_folder(os.path.dirname(file))


def link_new(scratch: str, file: str) -> None:
    """Give `scratch` the name `file`. Unlike a rename, this fails if the name is taken."""
    try:
        os.link(scratch, file)
    except OSError as error:
        if error.errno not in (errno.EPERM, *_UNSUPPORTED):
            raise
        # This file system has no hard links, so check first and then rename.
        if os.path.lexists(file):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), file) from None
        os.rename(scratch, file)


def prune_folders(folder: str) -> None:
    """Remove the folders in the archive that a removal has left empty."""
    with contextlib.suppress(OSError):
        while f"/{ARCHIVE_FOLDER}/" in folder:
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def remove(file: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(file)


def remove_if_file(folder: str) -> None:
    """Remove a file that stands where one of the state's folders belongs. A folder is left as it is."""
    if os.path.isfile(folder):
        remove(folder)


def clear(folder: str) -> None:
    """Remove a folder of derived files, or whatever has taken its place."""
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.unlink(folder)


def exchange(one: str, other: str) -> bool:
    """Swap two files atomically. Return False, with nothing changed, if the system or the disk can't."""
    libc = ctypes.CDLL(None, use_errno=True)
    first, second = os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(first, second, _EXCHANGE)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE)
    else:
        return False
    if not failed:
        return True
    code = ctypes.get_errno()
    if code in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), other)


def save_json(file: str, value: object) -> None:
    replace(file, json.dumps(value).encode())


def replace(file: str, data: bytes, like: str | None = None, mode: int | None = None) -> None:
    """Replace a file that nobody else is writing. Notes go through the journal instead."""
    scratch = scratch_name(file)
    write_new(scratch, data, like)
    try:
        if mode is not None:
            os.chmod(scratch, mode)
        os.replace(scratch, file)
    finally:
        remove(scratch)
    sync_folder(os.path.dirname(file))


def overwrite(file: str, data: bytes) -> None:
    """Write a file in place, to keep its hard links. After a crash, a scratch file beside it has `data`."""
    scratch = scratch_name(file)
    write_new(scratch, data, like=file)
    try:
        append(file, data[os.path.getsize(file) :])  # grow it first, so that a full disk leaves it unchanged
        with open(file, "r+b") as stream:
            stream.write(data)
            stream.truncate()
            sync(stream.fileno())
    finally:
        remove(scratch)


def load_json(file: str) -> dict[str, Any]:
    """Read one of memoryd's state files. Return an empty dict if it is missing or damaged."""
    try:
        with open(file, "rb") as stream:
            value = json.load(stream)
    except (OSError, ValueError, RecursionError):
        return {}
    if not isinstance(value, dict):
        return {}
    return value
