"""Record which turns have been imported, so that none is written twice, whatever happens to its note.

The ledger is a hidden file beside a host's notes, with one line of JSON for each write. It holds no text.
"""

import contextlib
import hashlib
import json
import os
import re
import zlib
from dataclasses import asdict, dataclass
from typing import Annotated

from memoryd.api.validate import between, build
from memoryd.system import writes
from memoryd.writing.importing.transcript import Turn

LEDGER_NAME = ".imported"


def _short_hash(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


def conversation_key(conversation_id: str) -> str:
    """Return a name for a conversation that is safe in a file's name."""
    return _short_hash(conversation_id, 6)


def turn_key(turn: Turn) -> str:
    """Return a name for a turn. It has only 16 bits of the text, so it can't reveal what `forget` erased."""
    text_bits = zlib.crc32(turn.text.encode(errors="replace")) & 0xFFFF
    return _short_hash(f"{turn.origin} {turn.at.timestamp()} {turn.kind} {text_bits}", 8)


def _check_day(day: str) -> None:
    if not re.fullmatch(r"[0-9-]{1,10}", day):
        raise ValueError("must be a date")


@dataclass(frozen=True)
class Place:
    """Says where the next turns of a conversation go."""

    conversation: str  # its key
    day: Annotated[str, _check_day]  # on which it began
    part: Annotated[int, between(1, 10**6)] = 1
    size: Annotated[int, between(0, 10**12)] = 0  # the bytes that the note had after the last write

    @property
    def name(self) -> str:
        if self.part == 1:
            return f"{self.day}-{self.conversation}.md"
        return f"{self.day}-{self.conversation}-part{self.part}.md"


class Ledger:
    """Knows the keys of the imported turns, and the place of each conversation."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.turns: set[str] = set()
        self.places: dict[str, Place] = {}
        if not os.path.isfile(file):
            return
        with open(file, "rb") as stream:
            for line in stream:
                # A crash can leave half a line. Its turns are then looked for in their note.
                with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
                    entry = json.loads(line)
                    place = build(Place, entry["place"])
                    self.turns.update(entry["turns"].split())
                    self.places[place.conversation] = place

    @property
    def size(self) -> int:
        """The bytes in the file. They change with each write, and when the user deletes it."""
        if not os.path.isfile(self._file):
            return 0
        return os.path.getsize(self._file)

    def record(self, place: Place, turns: list[str]) -> None:
        """Add turns that are now in their note."""
        line = "\n" + json.dumps({"place": asdict(place), "turns": " ".join(turns)})
        if os.path.isfile(self._file):
            writes.append(self._file, line.encode())
        else:
            writes.create(self._file, line.lstrip().encode())
