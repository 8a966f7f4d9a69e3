"""Read a note, and tell later whether it has changed."""

import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.system.paths import ARCHIVE_FOLDER
from memoryd.text.decode import Decoded, NotTextError, decode

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 100  # of folders; the standard library recurses through them

Fingerprint = tuple[int, int, int, int]  # size, mtime, ctime, inode

CLOCK_TICK_NS = 12_000_000  # the kernel stamps files by a clock that may lag this much
_COARSE_TICK_NS = 2_000_000_000  # FAT, HFS+ and some network disks


class UnreadableNoteError(Exception):
    """The file is no note, and won't be one until it changes. The message follows its path."""


class Contents(NamedTuple):
    data: bytes
    fingerprint: Fingerprint
    racy: bool  # so fresh that another write could leave the fingerprint as it is


def fingerprint_of(found: os.stat_result) -> Fingerprint:
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def read_file(file: str, limit: int | None = MAX_FILE_BYTES) -> Contents:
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
        tick = CLOCK_TICK_NS if found.st_ctime_ns % 10_000_000 else _COARSE_TICK_NS
        racy = abs(time.time_ns() - found.st_ctime_ns) < tick
        with open(descriptor, "rb", closefd=False) as stream:
            data = stream.read() if not limit or found.st_size <= limit else None
    finally:
        os.close(descriptor)
    if data is None or (limit and len(data) > limit):
        raise UnreadableNoteError("it is larger than 8 MB. Split it, or list it in index.exclude.")
    return Contents(data, fingerprint_of(found), racy)


def text_of(data: bytes) -> Decoded:
    try:
        return decode(data)
    except NotTextError:
        raise UnreadableNoteError("it is binary, not text. Rename it, or list it in index.exclude.") from None


def read_text(file: str) -> Decoded:
    return text_of(read_file(file).data)


def walk(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk`, no deeper than the scope goes."""
    for folder, folders, names in os.walk(top):
        if folder.count("/", len(top)) >= MAX_DEPTH:
            folders.clear()
        yield folder, folders, names


def archive_files(root: str) -> list[str]:
    """The paths of the archive's files. Not by the scope: what index.exclude hides is still the archive."""
    found = walk(f"{root}/{ARCHIVE_FOLDER}")
    files = (f"{folder}/{name}" for folder, _, names in found for name in names if name[0] != ".")
    return sorted(file.removeprefix(f"{root}/") for file in files)
