"""Recognise text that was forgotten, without keeping it.

The record is one file in the workspace's git-ignored folder, so every daemon on the folder sees it. For each
phrase it has the length, a salted scrypt hash, and a few bits of a quick hash. A search tries the start of
each word, and each of those bits halves the number of slow hashes that it needs. It also halves the work of
someone who guesses, so a phrase that looks like a password gets very few. A search can afford that, because
few pieces of a text look like one. docs/forgetting.md says what a guess costs.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated

from memoryd.api.errors import MemorydError
from memoryd.api.validate import between, build
from memoryd.system import writes
from memoryd.system.paths import OWN_FOLDER, State
from memoryd.text.phrases import matching_lines
from memoryd.workspace.files import UnreadableNoteError, read_file

RECORD_PATH = f"{OWN_FOLDER}/forgotten.json"
_FORMAT = 1
_QUICK_BITS = 16
_PASSWORD_QUICK_BITS = 5
# One short word of ASCII. A longer one is a key, which nobody can guess.
_PASSWORD = re.compile(r"[!-~]{1,20}")
# Any character but a space, or a letter or digit that continues a word.
_PHRASE_START = re.compile(r"(?<![a-z0-9])[a-z0-9]|[^a-z0-9 ]")


@dataclass(frozen=True)
class _Hash:
    """Stands for one phrase."""

    length: Annotated[int, between(1, 10**7)]
    quick: str
    slow: str


@dataclass(frozen=True)
class Forgotten:
    """The record of what was forgotten in a workspace. `stamp` changes with each erasure."""

    format: int = _FORMAT
    stamp: str = ""
    salt: Annotated[str, bytes.fromhex] = field(default_factory=lambda: secrets.token_hex(16))
    hashes: tuple[_Hash, ...] = ()

    @classmethod
    def load(cls, root: str) -> "Forgotten":
        """Read the record. It is empty if the file is missing or damaged, or is behind a symlink."""
        with contextlib.suppress(OSError, UnreadableNoteError, ValueError, RecursionError):
            if not any(os.path.islink(f"{root}/{path}") for path in (OWN_FOLDER, RECORD_PATH)):
                fields = json.loads(read_file(f"{root}/{RECORD_PATH}").data)
                if isinstance(fields, dict) and fields.get("format") == _FORMAT:
                    return build(cls, fields)
        return cls()

    def without(self, text: str, replacement: str = "", has: Callable[[str], bool] | None = None) -> str:
        """Return the text with `replacement` in the place of each line that holds a forgotten phrase.

        A caller with many texts passes a cached `self.has` as `has`.
        """
        if not self.hashes:
            return text
        lines = text.splitlines(keepends=True)
        has = has or functools.cache(self.has)  # The text is searched once for each kind of escape.
        for number in matching_lines(lines, functools.partial(self._find, has)):
            lines[number] = replacement
        return "".join(lines)

    def has(self, phrase: str) -> bool:
        """Tell whether exactly this phrase, in comparable form, was forgotten."""
        return bool(self.hashes) and self._hash(phrase) in self.hashes

    def _find(self, has: Callable[[str], bool], text: str) -> Iterator[tuple[int, int]]:
        starts = [match.start() for match in _PHRASE_START.finditer(text)]
        for length in {known.length for known in self.hashes}:
            quick = {known.quick for known in self.hashes if known.length == length}
            pieces = {text[start : start + length] for start in starts if start + length <= len(text)}
            found = {piece for piece in pieces if self._quick_hash(piece) in quick and has(piece)}
            if found:
                yield from ((at, at + length) for at in starts if text[at : at + length] in found)

    def _quick_hash(self, phrase: str) -> str:
        """Return some bits of a fast hash, as digits. A password has fewer, so only another can match it."""
        bits = _QUICK_BITS
        if _PASSWORD.fullmatch(phrase):
            bits = _PASSWORD_QUICK_BITS
        digest = hashlib.blake2b((self.salt + phrase).encode(errors="replace"), digest_size=4).digest()
        return f"{int.from_bytes(digest) % 2**bits:0{bits}b}"

    def _hash(self, phrase: str) -> _Hash:
        data = phrase.encode(errors="replace")
        slow = hashlib.scrypt(data, salt=bytes.fromhex(self.salt), n=2**14, r=8, p=1, dklen=16)
        return _Hash(len(phrase), self._quick_hash(phrase), slow.hex())


def require_usable(root: str) -> None:
    """Raise if a repository has put something else in the place of the record's folder."""
    folder = f"{root}/{OWN_FOLDER}"
    if os.path.islink(folder) or os.path.isfile(folder):
        raise MemorydError(f"{OWN_FOLDER} is not a folder, so nothing was erased. Remove it, and try again.")


def record(root: str, phrases: Iterable[str] = ()) -> None:
    """Add comparable phrases to the record, and give it a new stamp. Call this with the write lock held."""
    require_usable(root)
    old = Forgotten.load(root)
    hashes = dict.fromkeys([*old.hashes, *map(old._hash, phrases)])
    new = replace(old, stamp=secrets.token_hex(8), hashes=tuple(hashes))
    writes.make_ignored_folder(f"{root}/{OWN_FOLDER}")
    writes.replace(f"{root}/{RECORD_PATH}", json.dumps(asdict(new)).encode(), mode=0o600)


class PurgeStamp:
    """Remembers the last erasure after which one daemon has purged its state folder."""

    def __init__(self, state: State) -> None:
        self._root = state.root
        self._file = state.file("purged.json")

    def due(self) -> Forgotten | None:
        """Return the record if text was forgotten since the last purge."""
        forgotten = Forgotten.load(self._root)
        if not forgotten.stamp or forgotten.stamp == writes.load_json(self._file).get("stamp"):
            return None
        return forgotten

    def mark(self, forgotten: Forgotten) -> None:
        writes.save_json(self._file, {"stamp": forgotten.stamp})
