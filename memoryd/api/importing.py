"""The `import` operation."""

import os
from dataclasses import dataclass
from typing import Annotated, TypedDict

from memoryd.api.operation import Operation, Written
from memoryd.api.protocol import IMPORT_HOSTS
from memoryd.api.validate import one_of


def _check_folder(path: str) -> None:
    if "\0" in path or not os.path.isabs(os.path.expanduser(path)):
        raise ValueError("must be an absolute path, or start with ~/")


@dataclass(frozen=True)
class ImportRequest:
    """The host whose past conversations become notes."""

    host: Annotated[str, one_of(IMPORT_HOSTS)]
    from_: Annotated[str, _check_folder] | None = None  # the host's own folder, if it is not the usual one
    all: bool = False  # also take the conversations that were held outside the workspace
    dry_run: bool = False
    workspace: str | None = None  # the name of a linked workspace to do it in


class SkippedCounts(TypedDict):
    """What an import left out of the conversations that it read."""

    unreadable: int  # lines that are not JSON, such as a torn last line
    unknown: int  # rows of a kind or a shape that this version does not know
    repeated: int  # copies that a fork or a compaction made
    shortened: int  # very long turns, which lost their middle


class ImportResult(Written):
    """What an import did or, in a dry run, would do. `changedPaths` is empty in a dry run."""

    host: str
    home: str  # the host's folder
    path: str  # the folder of the notes
    dryRun: bool
    # These four count conversations.
    imported: int
    extended: int
    unchanged: int  # including those in which nothing was said
    elsewhere: int  # not read, because they were held outside the workspace
    turns: int  # the prompts and answers that were added
    bytes: int  # that were added to the notes
    skipped: SkippedCounts


IMPORT = Operation("import", ImportRequest, ImportResult)
