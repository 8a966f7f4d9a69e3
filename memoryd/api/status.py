"""The operations on the daemon itself: `status`, `inspect` and `stop`."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict, cast

from memoryd.api.operation import Operation
from memoryd.api.problems import ProblemJson

GateState = Literal["closed", "open", "conversation"]


@dataclass(frozen=True)
class NoParams:
    """The request of an operation that takes nothing."""


class Coverage(TypedDict):
    """How many of the notes are done."""

    done: int
    total: int


class Progress(Coverage):
    """The long task that the daemon is working on."""

    task: Literal["index", "vectors", "import"]


class SemanticStatus(TypedDict):
    """The state of semantic search."""

    state: Literal["off", "failed", "building", "ready"]
    model: NotRequired[str]
    endpoint: NotRequired[str]  # the URL that is sent the notes and the queries
    coverage: NotRequired[Coverage]
    embedded: NotRequired[int]
    pid: NotRequired[int | None]
    reason: NotRequired[str]
    fix: NotRequired[str]  # a shell command; absent if the user switched the model off


class LastJanitorRun(TypedDict):
    """The outcome of the janitor's last run."""

    at: str
    ok: bool
    archived: int
    kept: int
    error: str | None


class JanitorStatus(TypedDict):
    """When the janitor runs next, or why it doesn't."""

    scheduled: bool
    reason: str | None
    nextRun: str | None
    waitingFor: str | None
    lastRun: LastJanitorRun | None
    uncommitted: list[str]


class StatusResult(TypedDict):
    """The state of the daemon. `warnings` and `problems` say the same, as text and as data."""

    root: str
    socket: str
    log: str
    pid: int
    version: str
    uptimeSeconds: int
    ready: bool
    progress: Progress | None
    files: int
    generation: int
    pending: int | None
    pendingPaths: list[str]
    gate: GateState
    conversations: list[str]
    semantic: SemanticStatus
    janitor: JanitorStatus
    review: int | None  # how many findings `review` has; None until they are first counted
    warnings: list[str]
    problems: list[ProblemJson]


def _is_in_workspace(path: str) -> None:
    try:
        name = os.fsencode(path)
    except UnicodeEncodeError:
        raise ValueError("must be a name that a file can have") from None
    if {b"", b".", b".."}.intersection(name.split(b"/")) or b"\0" in name:
        raise ValueError("must be a path from the workspace's root")


@dataclass(frozen=True)
class InspectRequest:
    """Compare the index with the disk, for `doctor`: for one file, or else for all."""

    path: Annotated[str, _is_in_workspace] | None = None


class FileInspection(TypedDict):
    """What the index holds of one file."""

    indexed: bool
    current: bool
    passages: int
    problem: str | None
    fix: str | None


class IndexInspection(TypedDict):
    """The files that differ from the index, whatever the watcher has reported."""

    differing: int
    paths: list[str]
    skipped: list[str]
    watcher: str | None
    failure: str | None


class StopResult(TypedDict):
    """The process that is about to end."""

    stopped: bool
    pid: int


InspectResult = FileInspection | IndexInspection

STATUS = Operation("status", NoParams, StatusResult)
INSPECT = Operation("inspect", InspectRequest, cast(type[InspectResult], InspectResult))
STOP = Operation("stop", NoParams, StopResult)
