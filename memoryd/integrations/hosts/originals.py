"""Keep what `disconnect` needs to give a file back byte for byte.

Taking memoryd's part out of a file restores its meaning, but not always its form: JSON is laid out anew,
and an empty list of the user's goes with ours. So `connect` records how the original differs from the text
that a disconnect would leave. If a disconnect leaves just that text, nobody else has changed the file, and
the difference is put back. A file that would come back unchanged has no record.
"""

import hashlib
import os

from memoryd.system import writes
from memoryd.system.paths import short_hash, state_home


def record(file: str, original: str | None, disconnected: str) -> None:
    """Record how to get the file's `original` text from `disconnected`. It is None for a missing file."""
    # An empty file needs a record too, or it would be removed.
    if original is None or (original and original == disconnected):
        discard(file)
        return
    start = _shared_length(original, disconnected)
    end = _shared_length(original[start:][::-1], disconnected[start:][::-1])
    difference = {
        "sha256": _digest(disconnected),
        "from": start,
        "to": len(disconnected) - end,
        "text": original[start : len(original) - end],
    }
    record_file = _record_file(file)
    os.makedirs(os.path.dirname(record_file), mode=0o700, exist_ok=True)  # settings may hold keys
    writes.save_json(record_file, difference)


def restore(file: str, disconnected: str) -> str | None:
    """Return the file's original text, or None if there is no record of it or the file has changed since."""
    match writes.load_json(_record_file(file)):
        case {"sha256": digest, "from": int(start), "to": int(end), "text": str(text)}:
            if digest == _digest(disconnected):
                return disconnected[:start] + text + disconnected[end:]
    return None


def discard(file: str) -> None:
    writes.remove(_record_file(file))


def _shared_length(one: str, other: str) -> int:
    """Return the number of characters with which both texts begin."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are texts, not paths)


def _record_file(file: str) -> str:
    return os.path.join(os.path.dirname(state_home()), "originals", f"{short_hash(file)}.json")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
