"""Choose a new path for a note whose name, or whose folder's name, holds the text."""

import itertools
import os
import posixpath
from collections.abc import Collection

from memoryd.system.paths import ABSTRACT_NAME, CORE_FILES, MEMORY_FOLDER, is_within
from memoryd.text.phrases import Phrases
from memoryd.workspace.areas import ARCHIVE_ENTRY, is_abstract
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

_NEW_NAME = "forgotten"


def _split(path: str) -> tuple[str, str, str]:
    """Split a path into the start and the end that memoryd has chosen, and the part between them."""
    start = ""
    if entry := ARCHIVE_ENTRY.fullmatch(path):
        start = path.removesuffix(entry["source"] or "")
    elif is_within(path, MEMORY_FOLDER):
        start = f"{MEMORY_FOLDER}/"
    chosen, end = posixpath.splitext(path.removeprefix(start))
    if is_abstract(path):
        chosen, end = chosen.removesuffix(ABSTRACT_NAME), ABSTRACT_NAME
    return start, chosen, end


def holds_text(path: str, phrases: Phrases) -> bool:
    """Tell whether the part of a path that a person chose holds the text."""
    _, chosen, end = _split(path)
    return path not in CORE_FILES and phrases.in_text(chosen + end) and not phrases.in_text(end)


def without_text(path: str, phrases: Phrases) -> str:
    if not holds_text(path, phrases):
        return path
    start, chosen, end = _split(path)
    return start + "/".join(phrases.replaced(name, _NEW_NAME) for name in chosen.split("/")) + end


def new_path(workspace: Workspace, path: str, phrases: Phrases, taken: Collection[str]) -> str | None:
    """Return an unused path without the text, or None if the note can't be renamed safely."""
    first_choice = without_text(path, phrases)
    stem, suffix = posixpath.splitext(first_choice)
    numbered = (f"{stem}-{number}{suffix}" for number in itertools.count(2))
    choice = next(
        name
        for name in itertools.chain([first_choice], numbered)
        if name not in taken and not os.path.lexists(workspace.file(name))
    )
    is_linked = os.path.realpath(workspace.file(path)) != workspace.file(path)
    # A git rule may ignore the note by its old name alone.
    if is_linked or holds_text(choice, phrases) or Privacy(workspace).would_leak(path, choice):
        return None
    return choice
