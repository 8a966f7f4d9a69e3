"""Add to the end of a note, all or nothing.

An append displaces no file, so it is safe beside other writers. It is recorded in the journal first. If the
write fails, the part that was written is cut off. If the daemon dies, the next one writes the rest.
"""

import contextlib
import json
import os
import zlib

from memoryd.system import writes

SUFFIX = ".append"
_FORMAT = 2


def append(record_file: str, file: str, offset: int, data: bytes) -> None:
    """Append `data` to `file`, which is now `offset` bytes long."""
    record = {"format": _FORMAT, "file": file, "offset": offset, "data": data.hex(), "crc": zlib.crc32(data)}
    writes.make_folders(os.path.dirname(record_file))
    writes.write_new(record_file, json.dumps(record).encode())
    writes.sync_folder(os.path.dirname(record_file))
    try:
        writes.append(file, data)
    except OSError:
        # If a part of the data is still in the file, cutting it off failed too. Recovery needs the record.
        if not _missing_end(file, offset, data):
            writes.remove(record_file)
        raise
    writes.remove(record_file)


def recover(record_file: str) -> None:
    """Finish an append that was interrupted. An append that had not begun is dropped."""
    record = writes.load_json(record_file)
    rest = b""
    with contextlib.suppress(LookupError, TypeError, ValueError):  # the record itself may be incomplete
        data = bytes.fromhex(record["data"])
        if record["format"] == _FORMAT and record["crc"] == zlib.crc32(data):
            rest = _missing_end(os.fspath(record["file"]), record["offset"], data)
    if rest:
        # Complete the part that is there, and do not cut it off. Those bytes could also be the start of
        # what another writer has added since.
        writes.append(record["file"], rest)
    writes.remove(record_file)


def _missing_end(file: str, offset: int, data: bytes) -> bytes:
    """Return the rest of `data` if the file ends with its first part at `offset`, or else no bytes."""
    written = (writes.read_if_exists(file) or b"")[offset:]
    if written and data.startswith(written):
        return data[len(written) :]
    return b""
