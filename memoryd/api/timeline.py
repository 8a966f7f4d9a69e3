"""The `timeline` operation."""

from dataclasses import dataclass
from typing import Annotated, NotRequired, TypedDict

from memoryd.api.operation import Freshness, Operation
from memoryd.api.search import within_query_limit
from memoryd.api.validate import between


@dataclass(frozen=True)
class TimelineRequest:
    """What happened, in at most `budget` tokens. `query` may name a subject, a time, or both."""

    query: Annotated[str, within_query_limit] | None = None
    since: str | None = None
    until: str | None = None
    budget: Annotated[int, between(50, 100_000)] = 1500
    workspace: str | None = None
    shared: bool = False


class TimelineEntry(TypedDict):
    """One thing that happened, with its day and its address."""

    date: str
    text: str
    path: str
    line: int
    role: str
    workspace: NotRequired[str]  # the name of the linked workspace that it is from; `path` is then absolute


class Timeline(TypedDict):
    """The entries, oldest first, as text and as data."""

    text: str
    tokens: int
    entries: list[TimelineEntry]
    omittedDays: int  # days that have no line
    omittedEntries: int  # entries that were read and did not fit


class TimelineResult(Timeline, Freshness):
    """The result of `timeline`."""


TIMELINE = Operation("timeline", TimelineRequest, TimelineResult)
