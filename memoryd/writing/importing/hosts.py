"""List the hosts whose conversations can be imported, and count the conversations on this machine."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.system.host_homes import host_home
from memoryd.system.paths import is_within
from memoryd.system.spelling import real_path
from memoryd.system.worktrees import in_main_checkout
from memoryd.writing.importing import claude, codex, hermes, opencode
from memoryd.writing.importing.transcript import Transcript


class Reader(NamedTuple):
    """A host's name for people, and the function that finds the conversations in its folder."""

    title: str
    find: Callable[[str], Iterator[Transcript]]


READERS = {
    "claude": Reader("Claude Code", claude.find),
    "codex": Reader("Codex", codex.find),
    "opencode": Reader("OpenCode", opencode.find),
    "hermes": Reader("Hermes", hermes.find),
}


class ConversationCount(NamedTuple):
    """How many conversations a host has on this machine, and how many of them were held in the workspace."""

    all: int
    here: int


def count_conversations(root: str) -> dict[str, ConversationCount]:
    """Count the conversations of each host that has any. Only the first lines of each are read."""
    counts = {}
    for host, reader in READERS.items():
        try:
            held_here = [was_held_in(root, transcript) for transcript in reader.find(host_home(host))]
        except (MemorydError, OSError):  # `import` will say why.
            continue
        if held_here:
            counts[host] = ConversationCount(len(held_here), sum(held_here))
    return counts


def was_held_in(root: str, transcript: Transcript) -> bool:
    """Tell whether a conversation was held in the workspace, or in a linked git worktree of it."""
    if not os.path.isabs(transcript.folder):
        return False
    try:
        folder = real_path(transcript.folder)
    except ValueError:  # No file system allows this name.
        return False
    return is_within(folder, root) or is_within(in_main_checkout(folder) or folder, root)
