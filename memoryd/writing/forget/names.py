"""Choose a new path for a note whose name, or whose folder's name, holds the text."""

import itertools
import os
import posixpath
import re
from collections.abc import Collection

from memoryd.system.paths import ABSTRACT_NAME, CORE_FILES, MEMORY_FOLDER, is_within
from memoryd.text.phrases import Phrases, comparable
from memoryd.workspace.areas import ARCHIVE_ENTRY, is_abstract
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

_NEW_NAME = "forgotten"
_MIN_CUT_SLUG_WORDS = 3  # A name of fewer words may start a text by chance.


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


def slug_in(path: str, text: str) -> str | None:
    """Return the part of a note's name that spells a text, or the start of a long one, with hyphens."""
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", comparable(text)))
    name = comparable(posixpath.basename(_split(path)[1]))
    slug = "-".join(words)
    if len(words) < 2 or not any(map(str.isalpha, name)):  # a log is named for its day
        return None
    if f"-{slug}-" in f"-{name}-":
        return slug
    if slug.startswith(f"{name}-") and len(name.split("-")) >= _MIN_CUT_SLUG_WORDS:
        return name
    return None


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
    is_linked = workspace.scope.real_file(path) != workspace.file(path)
    # A git rule may ignore the note by its old name alone.
    if is_linked or holds_text(choice, phrases) or Privacy(workspace).would_leak(path, choice):
        return None
    return choice
