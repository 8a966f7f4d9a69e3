"""Read a host's JSON Lines files in flat memory, however long a file or one of its lines is."""

import glob
import json
import os
from collections.abc import Iterator
from typing import BinaryIO

from memoryd.writing.importing.transcript import Row, Skipped

_PIECE_BYTES = 256 * 1024
_MAX_PIECES = 64  # A row that is longer even without the middles of its strings is not read.
_LONGEST_ESCAPE = len(r"\u0000")


def files_in(home: str, *patterns: str) -> list[tuple[str, str]]:
    """Return each matching file with a stamp that changes when it does. The oldest file is first."""
    found = []
    for pattern in patterns:
        for file in glob.glob(os.path.join(glob.escape(home), pattern)):
            if os.path.isfile(file):
                status = os.stat(file)
                found.append((status.st_mtime_ns, file, status.st_size))
    return [(file, f"{size} {modified}") for modified, file, size in sorted(found)]


def read_rows(file: str, skipped: Skipped) -> Iterator[Row]:
    """Yield the object on each line. A line that has none, such as a torn last line, is counted."""
    with open(file, "rb") as stream:
        while line := stream.readline(_PIECE_BYTES):
            if not line.endswith(b"\n"):
                line = _shortened_line(line, stream)
            elif line.isspace():
                continue
            try:
                row = json.loads(line.decode("utf-8-sig", errors="replace"))
            except (ValueError, RecursionError):
                row = None
            if isinstance(row, dict):
                yield row
            else:
                skipped["unreadable"] += 1


def _shortened_line(piece: bytes, stream: BinaryIO) -> bytes:
    """Read the rest of a line that starts with `piece`, and leave out the middle of each huge string."""
    kept: list[bytes] = []
    in_string = False
    inner_pieces = 0  # how many pieces in a row have lain wholly inside one string
    while not piece.endswith(b"\n") and (following := stream.readline(_PIECE_BYTES)):
        cut = _end_of_whole_escapes(piece)
        whole, piece = piece[:cut], piece[cut:] + following
        quotes = whole.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
        if in_string and not quotes:
            inner_pieces += 1
        else:
            inner_pieces = 0
        in_string ^= quotes % 2 == 1
        if inner_pieces > 2:
            kept[-1] = whole
        elif len(kept) < _MAX_PIECES:
            kept.append(whole)
    if len(kept) == _MAX_PIECES:
        return b""
    return b"".join([*kept, piece])


def _end_of_whole_escapes(piece: bytes) -> int:
    """Return an offset near the end of `piece` that is not inside an escape."""
    last = piece.rfind(b"\\", -_LONGEST_ESCAPE)
    if last < 0:
        return len(piece)
    backslashes_before = last - len(piece[:last].rstrip(b"\\"))
    return last + backslashes_before % 2
