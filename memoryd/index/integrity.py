"""Tell a sound index folder from a damaged one.

Tantivy ends each file with a checksum, but does not compare it when it reads: a garbled file gives wrong
results and no error. Its Python binding (0.27) lacks the Rust library's `validate_checksum`, so `verify`
compares those checksums. We store none of our own.

`Seals` covers what a checksum can't. Tantivy maps its files into memory, so a file that is truncated
under a running daemon kills it with SIGBUS, and reading every file before each search would be too slow.
A file's footer, which holds the checksum, is itself covered by none.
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
_MAGIC = 1337
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, struct.error)
_LOOK_SECONDS = 0.01  # less than a command takes to start, and enough to spare a burst of searches

_Stamp = tuple[int, int] | None


class BadIndexError(MemorydError):
    """The index is damaged or outdated. The cure is always a rebuild."""


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Turn Tantivy's complaints into BadIndexError. Its panics aren't even Exceptions."""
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
    """Ask the disk itself: Tantivy buries the system's error in Rust's debug output, or drops it."""
    try:
        if not isinstance(error, OSError):
            with tempfile.TemporaryFile(dir=folder) as probe:
                probe.write(bytes(1 << 20))
    except OSError as refusal:
        error = refusal
    return getattr(error, "strerror", None) or str(error).rstrip(".")


def verify(folder: str, sound: Container[str] = ()) -> None:
    """Check the files of the last commit against their checksums, but for those known to be `sound`."""
    for file in _committed(folder):
        try:
            if file not in sound:
                _check_footer(file)
        except _DAMAGE as error:
            if file in _committed(folder):  # or else a merge has just replaced it
                raise BadIndexError(f"{os.path.basename(file)} is missing or damaged") from error


class Seals:
    """Tells by a stat that a mapped file was written to, which Tantivy never does to a committed one.

    Reading such a file gives wrong answers or, if it was truncated, SIGBUS.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._stamps: dict[str, _Stamp] = {}
        self._looked_at = 0.0

    def renew(self) -> None:
        """Seal what a commit has added."""
        with contextlib.suppress(BadIndexError):  # the next `verify` says so
            self._stamps = {f: self._stamps.get(f) or _stamp(f) for f in _committed(self._folder)}

    def broken(self) -> bool:
        """Any thread may ask. A deleted file stays mapped, and so does no harm."""
        if time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return False
        if self._written():
            return True
        self._looked_at = time.monotonic()
        return False

    def _written(self) -> str | None:
        return next((file for file, stamp in self._stamps.items() if _stamp(file) not in (stamp, None)), None)

    def verify(self) -> None:
        """Any write to a sealed file is damage, as no checksum covers a footer. Check and seal the rest."""
        if file := self._written():
            raise BadIndexError(f"{os.path.basename(file)} was written to")
        now = {file: _stamp(file) for file in _committed(self._folder)}
        verify(
            self._folder, {file for file, stamp in now.items() if stamp and stamp == self._stamps.get(file)}
        )
        self._stamps = now


def _stamp(file: str) -> _Stamp:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def _committed(folder: str) -> list[str]:
    try:
        with open(os.path.join(folder, "meta.json"), "rb") as stream:
            segments = json.load(stream)["segments"]
        files = []
        for segment in segments:
            deletes = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
            stem = os.path.join(folder, segment["segment_id"].replace("-", ""))
            files += [f"{stem}.{suffix}" for suffix in (*_SEGMENT_FILES, *deletes)]
    except _DAMAGE as error:
        raise BadIndexError("meta.json is missing or damaged") from error
    return files


def _check_footer(file: str) -> None:
    """A file ends in a JSON footer, its length and a magic number. The JSON has the CRC of the rest."""
    with open(file, "rb") as stream:
        end = stream.seek(-8, os.SEEK_END)
        length, magic = struct.unpack("<II", stream.read())
        left = stream.seek(end - length)
        expected = json.loads(stream.read(length))["crc"]
        stream.seek(0)
        crc = 0
        while left and (chunk := stream.read(min(left, 1 << 20))):
            crc, left = zlib.crc32(chunk, crc), left - len(chunk)
    if (magic, crc) != (_MAGIC, expected):
        raise ValueError("wrong checksum")
