"""Tell which notes are Hermes's files of entries, and keep to Hermes's lock and size limits."""

import contextlib
import os
from collections.abc import Iterator

from memoryd.notes.formats.entries import read_limit, tidied
from memoryd.system.locks import wait_for_lock

_LOCK_SECONDS = 5

# For each file: the key under `memory` in Hermes's config.yaml that sets its limit, and the default.
_LIMITS = {"MEMORY.md": ("memory_char_limit", 2200), "USER.md": ("user_char_limit", 1375)}


def belongs_to_hermes(file: str) -> bool:
    """Tell by its place whether a file is Hermes's. With one entry or none, its text can't show that."""
    if os.path.basename(file) not in _LIMITS:
        return False
    file = os.path.realpath(file)
    in_memories = os.path.basename(os.path.dirname(file)) == "memories"
    return in_memories and (os.path.exists(_config_file(file)) or os.path.exists(f"{file}.lock"))


@contextlib.contextmanager
def hermes_lock(file: str) -> Iterator[None]:
    """Hold the lock under which Hermes reads and replaces this file, if it has one.

    Hermes holds it for milliseconds. After a long wait, go on without it, as with any other editor.
    """
    with contextlib.ExitStack() as stack:
        if os.path.basename(file) in _LIMITS:
            with contextlib.suppress(OSError):
                descriptor = os.open(f"{file}.lock", os.O_RDONLY | os.O_NONBLOCK)
                stack.callback(os.close, descriptor)
                wait_for_lock(descriptor, _LOCK_SECONDS)
        yield


def why_too_large(file: str, old_text: str, new_text: str) -> str | None:
    """Return the reason why a file of entries must not get the new text, or None. It may always shrink."""
    file = os.path.realpath(file)
    name = os.path.basename(file)
    size = _size(new_text)
    if name not in _LIMITS or size <= _size(old_text):
        return None
    key, default = _LIMITS[name]
    limit = _configured_limit(_config_file(file), key) or default
    if size <= limit:
        return None
    return f"it would have {size:,} characters, and Hermes allows {limit:,} (memory.{key} in its config.yaml)"


def _size(text: str) -> int:
    return len(tidied(text.replace("\r\n", "\n")))


def _config_file(file: str) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(file)), "config.yaml")


def _configured_limit(config_file: str, key: str) -> int | None:
    try:
        with open(config_file, "rb") as stream:
            return read_limit(stream.read(), key)
    except OSError:
        return None
