"""The operations on the archive: `janitor`, `archive`, `restore` and `expire`."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict, cast

from memoryd.api.move import AppliedSuggestions, Suggestions
from memoryd.api.operation import Operation, Written


@dataclass(frozen=True)
class JanitorRequest:
    """One run of the janitor, or with `suggest` only its advice on the core file, which `apply` follows."""

    dry_run: bool = False
    today: str | None = None
    stamp: bool = False
    suggest: bool = False
    adopt: bool = False
    apply: bool = False
    workspace: str | None = None  # the name of a linked workspace to do it in


class EntrySummary(TypedDict):
    """An archive entry. `source` is the note that it came from, and `path` is its own file."""

    id: str
    expires: str
    source: str
    heading: str | None
    firstLine: str
    path: str
    replacedBy: NotRequired[str]  # the words of the item that took its place


class TakenText(TypedDict):
    """The text that a change took, with secrets masked, and the lines on which it stood."""

    path: str
    line: int
    endLine: int
    text: str
    id: str | None  # of its archive entry; None for a log's line, which stays


class ArchivedItem(EntrySummary):
    """An item that the janitor has archived, with the line where it stood."""

    line: int


class ItemSummary(TypedDict):
    """An item that is still in its note."""

    source: str
    line: int
    firstLine: str


class ExpiringItem(ItemSummary):
    """An item with the last day on which it is kept."""

    expires: str


class KeptItem(ItemSummary):
    """An item that the janitor would not touch, and why."""

    reason: str


class JanitorRun(Written):
    """What a run did, or what a dry run would do."""

    today: str
    dryRun: bool
    tags: int  # how many tagged items it saw
    archived: list[ArchivedItem]
    stamped: list[ExpiringItem]
    soon: list[ExpiringItem]
    kept: list[KeptItem]
    abstracts: list[str]
    errors: list[str]
    commit: str | None
    diff: NotRequired[str]  # only on a dry run


@dataclass(frozen=True)
class ArchiveRequest:
    """The entries that expired on or after `since`, or all of them."""

    since: str | None = None
    workspace: str | None = None  # the name of a linked workspace to do it in


class ArchiveResult(TypedDict):
    """The entries, oldest first."""

    workspace: NotRequired[str]
    items: list[EntrySummary]
    warnings: list[str]


@dataclass(frozen=True)
class RestoreRequest:
    """The entries to put back: `id`, and any further ids in `more`."""

    id: str
    pin: bool = False
    until: str | None = None
    more: tuple[str, ...] = ()
    workspace: str | None = None  # the name of a linked workspace to do it in


class RestoredItem(TypedDict):
    """Where a restored item now stands."""

    id: str
    path: str
    line: int
    expires: str | None
    replaced: NotRequired[TakenText]  # the item that had replaced it, and is now in the archive


class RestoreResult(RestoredItem, Written):
    """The first item's fields stand at the top level, and `restored` lists all of the items."""

    restored: list[RestoredItem]
    errors: list[str]


@dataclass(frozen=True)
class ExpireRequest:
    """The section or item to archive now. `address` is a target, so it may also be a piece of text."""

    address: str
    force: bool = False
    workspace: str | None = None  # the name of a linked workspace to do it in


class ExpireResult(EntrySummary, Written):
    """The new archive entry, with the text that it took and the lines on which that stood."""

    line: int
    endLine: int
    text: str
    tokens: int


JanitorResult = JanitorRun | Suggestions | AppliedSuggestions

JANITOR = Operation("janitor", JanitorRequest, cast(type[JanitorResult], JanitorResult))
ARCHIVE = Operation("archive", ArchiveRequest, ArchiveResult)
RESTORE = Operation("restore", RestoreRequest, RestoreResult)
EXPIRE = Operation("expire", ExpireRequest, ExpireResult)
