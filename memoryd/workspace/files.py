"""Read a note, and tell later whether it has changed."""

import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.system.paths import ARCHIVE_FOLDER
from memoryd.text.decode import Decoded, NotTextError, decode

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 100  # folders; much deeper ones would overflow the standard library's recursion

Fingerprint = tuple[int, int, int, int]  # size, mtime, ctime, inode

CLOCK_TICK_NS = 12_000_000  # the kernel stamps files by a clock that may lag this much
_COARSE_TICK_NS = 2_000_000_000  # FAT, HFS+ and some network disks


class UnreadableNoteError(Exception):
    """The file can't be a note until it changes. The message is written to follow the file's path."""


class Contents(NamedTuple):
    """A file's bytes, and its fingerprint when they were read."""

    data: bytes
    fingerprint: Fingerprint
    racy: bool  # the file is so new that another write could leave its fingerprint unchanged


def fingerprint_of(found: os.stat_result) -> Fingerprint:
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def read_file(file: str, limit: int | None = MAX_FILE_BYTES) -> Contents:
    """Read a regular file of at most `limit` bytes, or raise OSError or UnreadableNoteError."""
    # O_NONBLOCK: a FIFO that took a note's place would block the open for ever.
    descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise UnreadableNoteError("it is not a regular file. Remove or rename it.")
        if abs(time.time_ns() - found.st_ctime_ns) < CLOCK_TICK_NS:
            # Waiting out the kernel's tick is cheaper than reading the file again at the next refresh.
            time.sleep(CLOCK_TICK_NS / 1e9)
            found = os.fstat(descriptor)
        tick = CLOCK_TICK_NS
        if found.st_ctime_ns % 10_000_000 == 0:  # such a round time suggests a disk with coarse timestamps
            tick = _COARSE_TICK_NS
        racy = abs(time.time_ns() - found.st_ctime_ns) < tick
        _check_size(found.st_size, limit)
        with open(descriptor, "rb", closefd=False) as stream:
            data = stream.read()
    finally:
        os.close(descriptor)
    _check_size(len(data), limit)  # the file may have grown meanwhile
    return Contents(data, fingerprint_of(found), racy)


def _check_size(size: int, limit: int | None) -> None:
    if limit and size > limit:
        raise UnreadableNoteError("it is larger than 8 MB. Split it, or list it in index.exclude.")


def text_of(data: bytes) -> Decoded:
    """Decode a note's bytes, or raise UnreadableNoteError if they are binary."""
    try:
        return decode(data)
    except NotTextError:
        raise UnreadableNoteError("it is binary, not text. Rename it, or list it in index.exclude.") from None


def read_text(file: str) -> Decoded:
    return text_of(read_file(file).data)


def walk(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Walk like `os.walk`, but no deeper than MAX_DEPTH."""
    for folder, folders, names in os.walk(top):
        if folder.count("/", len(top)) >= MAX_DEPTH:
            folders.clear()
        yield folder, folders, names


def archive_files(root: str) -> list[str]:
    """Return the sorted paths of the archive's files, including those that index.exclude hides."""
    paths = []
    for folder, _, names in walk(f"{root}/{ARCHIVE_FOLDER}"):
        prefix = folder.removeprefix(f"{root}/")
        paths += [f"{prefix}/{name}" for name in names if not name.startswith(".")]
    return sorted(paths)
