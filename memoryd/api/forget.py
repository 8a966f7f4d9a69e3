"""The `forget` operation."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from memoryd.api.operation import Operation, Written


@dataclass(frozen=True)
class ForgetRequest:
    """The text to erase for good."""

    target: str
    dry_run: bool = False
    yes: bool = False
    all: bool = False
    confirmed: tuple[str, ...] | None = None  # the ids that a dry run listed; no other item may be erased
    workspace: str | None = None  # the name of a linked workspace to do it in


class ForgottenItem(TypedDict):
    """One piece of text that is erased. A `copy` is one that memoryd derived, and a `name` is a file's."""

    id: str
    kind: Literal["item", "copy", "name"]
    path: str
    startLine: int
    endLine: int
    text: str


class GitTraces(TypedDict):
    """Where git still has the text."""

    commits: list[str]  # newest first
    staged: list[str]  # the paths whose version in git's index holds it


class ForgetResult(Written):
    """What was erased, or would be in a dry run, and where the text still is."""

    dryRun: bool
    byAddress: bool
    items: list[ForgottenItem]
    needsAll: bool  # whether there are more than 20 items, not counting copies
    renamed: dict[str, str]  # the new path of each note whose name held the text
    left: list[str]  # the files of the workspace that still hold the text
    git: GitTraces
    errors: list[str]  # why the text is not gone from the workspace and the state folder


FORGET = Operation("forget", ForgetRequest, ForgetResult)
