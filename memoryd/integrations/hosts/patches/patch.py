"""Define a patch, and the error by which it refuses a file."""

from collections.abc import Callable
from typing import NamedTuple


class Patch(NamedTuple):
    """A patch says how to add memoryd's part to one file, and how to remove it.

    `apply(text, connecting)` returns the text with our part if `connecting`, and otherwise without it.
    Both texts have "\\n" line ends and no byte order mark. An empty text stands for a missing file.
    """

    file: str  # relative to the workspace's root, or absolute
    apply: Callable[[str, bool], str]
    note: str  # `connect` shows this beside the file's name
    mode: int = 0o644  # for a new file
    lock: str | None = None  # the folder that the host makes while it writes the file itself


class UneditableFileError(ValueError):
    """The file can't be parsed, or has a shape that is not safe to edit. The message gives the reason."""
