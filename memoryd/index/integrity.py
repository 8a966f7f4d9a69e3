"""Detect damage to the files of an index.

Tantivy ends each file with a checksum, but does not compare it when it reads: a garbled file gives wrong
results and no error. Its Python binding (0.27) lacks the Rust library's `validate_checksum`, so `verify`
compares those checksums. We store none of our own.

`WriteDetector` covers what a checksum can't. Tantivy maps its files into memory, so a file that is truncated
under a running daemon kills it with SIGBUS, and reading every file before each search would be too slow.
Also, no checksum covers a file's footer, where the checksum itself is stored.
"""

import contextlib
import json
import os
import struct
import tempfile
import time
import zlib
from collections.abc import Container, Iterator

from memoryd.api.errors import MemorydError

_SEGMENT_FILES = ("term", "idx", "pos", "store", "fast", "fieldnorm")
_FOOTER_MAGIC = 1337
_CHUNK_BYTES = 1 << 20
_DAMAGE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError, struct.error)
# This is less than a command takes to start, yet it lets a burst of searches share one check.
_CHECK_INTERVAL_SECONDS = 0.01

_Stamp = tuple[int, int] | None  # a file's size and modification time, or None if the file is missing


class BadIndexError(MemorydError):
    """The index is damaged or outdated. The remedy is always a rebuild."""


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Turn Tantivy's errors into BadIndexError. That includes panics, which do not derive from Exception."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException":
            raise BadIndexError(
                f"The index can't be read ({error}). Run `memoryd index --force`.",
                fix="memoryd index --force",
            ) from error
        raise


def why_unwritable(folder: str, error: BaseException | None) -> str:
    """Return the reason why a write to `folder` failed with `error`.

    Tantivy hides the system's error in Rust's debug output, or drops it. So this makes a test write.
    """
    if not isinstance(error, OSError):
        try:
            with tempfile.TemporaryFile(dir=folder) as probe:
                probe.write(bytes(_CHUNK_BYTES))
        except OSError as probe_error:
            error = probe_error
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).rstrip(".")


def verify(folder: str, skip: Container[str] = ()) -> None:
    """Compare the files of the last commit with their checksums. Raise BadIndexError if one differs."""
    for file in _committed_files(folder):
        if file in skip:
            continue
        try:
            _check_footer(file)
        except _DAMAGE_ERRORS as error:
            # Read the list again, because a merge of segments may have just replaced the file.
            if file in _committed_files(folder):
                raise BadIndexError(f"{os.path.basename(file)} is missing or damaged") from error


class WriteDetector:
    """Detects a write to a committed file of the index, by the file's size and modification time.

    Tantivy never writes to a committed file, so any write is damage. Reading such a file gives wrong
    answers or, if it was truncated, SIGBUS.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._stamps: dict[str, _Stamp] = {}
        self._checked_at = 0.0

    def record_new_files(self) -> None:
        """Remember the size and modification time of each file that a commit has added."""
        with contextlib.suppress(BadIndexError):  # The next `verify` will report the damage.
            files = _committed_files(self._folder)
            self._stamps = {file: self._stamps.get(file) or _stamp(file) for file in files}

    def was_written_to(self) -> bool:
        """Return whether a recorded file was written to. Any thread may call this."""
        if time.monotonic() - self._checked_at < _CHECK_INTERVAL_SECONDS:
            return False
        if self._modified_file():
            return True
        self._checked_at = time.monotonic()
        return False

    def _modified_file(self) -> str | None:
        for file, recorded in self._stamps.items():
            current = _stamp(file)
            # A deleted file stays mapped in memory, so it does no harm.
            if current is not None and current != recorded:
                return file
        return None

    def verify(self) -> None:
        """Raise BadIndexError if a recorded file was written to. Verify the other files, and record them.

        A write counts as damage even if the checksum still matches, because no checksum covers a footer.
        """
        if file := self._modified_file():
            raise BadIndexError(f"{os.path.basename(file)} was written to")
        stamps = {file: _stamp(file) for file in _committed_files(self._folder)}
        unchanged = {file for file, stamp in stamps.items() if stamp and stamp == self._stamps.get(file)}
        verify(self._folder, skip=unchanged)
        self._stamps = stamps


def _stamp(file: str) -> _Stamp:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def _committed_files(folder: str) -> list[str]:
    """Return the paths of the segment files that belong to the last commit."""
    try:
        with open(os.path.join(folder, "meta.json"), "rb") as stream:
            segments = json.load(stream)["segments"]
        files = []
        for segment in segments:
            suffixes = list(_SEGMENT_FILES)
            if segment["deletes"]:
                suffixes.append(f"{segment['deletes']['opstamp']}.del")
            stem = os.path.join(folder, segment["segment_id"].replace("-", ""))
            files += [f"{stem}.{suffix}" for suffix in suffixes]
    except _DAMAGE_ERRORS as error:
        raise BadIndexError("meta.json is missing or damaged") from error
    return files


def _check_footer(file: str) -> None:
    """Raise ValueError if the file does not match its checksum.

    A file ends with a JSON footer, the footer's length and a magic number. The JSON holds the CRC of
    everything before it.
    """
    with open(file, "rb") as stream:
        footer_end = stream.seek(-8, os.SEEK_END)
        footer_length, magic = struct.unpack("<II", stream.read())
        footer_start = stream.seek(footer_end - footer_length)
        expected_crc = json.loads(stream.read(footer_length))["crc"]

        stream.seek(0)
        crc = 0
        remaining = footer_start
        while remaining:
            chunk = stream.read(min(remaining, _CHUNK_BYTES))
            if not chunk:
                break
            crc = zlib.crc32(chunk, crc)
            remaining -= len(chunk)
    if magic != _FOOTER_MAGIC or crc != expected_crc:
        raise ValueError("wrong checksum")
