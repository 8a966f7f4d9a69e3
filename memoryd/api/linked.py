"""The operations that a daemon asks of the daemons of its linked workspaces.

Each is about the answering workspace alone, so links neither chain nor loop. They are not public.
"""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, NotRequired, TypedDict

from memoryd.api.context import Path, RelatedFile
from memoryd.api.operation import Freshness, Operation
from memoryd.api.protocol import MAX_RESULTS
from memoryd.api.search import Pointer, SearchHit, SearchRequest, SemanticGap
from memoryd.api.signals import ConversationId, ConversationResult, RefreshResult
from memoryd.api.status import NoParams
from memoryd.api.timeline import TimelineEntry, TimelineRequest
from memoryd.api.validate import between

_MAX_COUNT = 2**53


def _are_encodable(words: str | tuple[str, ...]) -> None:
    try:
        "".join(words).encode()
    except UnicodeError:
        raise ValueError("must not have half of a surrogate pair") from None


def _are_counts(numbers: tuple[int, ...]) -> None:
    if numbers and not 0 <= min(numbers) <= max(numbers) <= _MAX_COUNT:
        raise ValueError("must be counts")


def _is_replacement(words: tuple[str, ...]) -> None:
    if len(words) < 2:
        raise ValueError("must be a word and its replacements")


Words = Annotated[tuple[str, ...], _are_encodable]
Count = Annotated[int, between(0, _MAX_COUNT)]
CountColumn = Annotated[tuple[int, ...], _are_counts]
Ordinal = Annotated[int, between(1, date.max.toordinal())]


@dataclass(frozen=True)
class CountRequest:
    """What to count in an index."""

    terms: Words = ()
    spellings: Words = ()  # words that are not stemmed
    containing: Annotated[str, _are_encodable] | None = None  # count the spellings that contain this too
    days: tuple[Ordinal, ...] = ()  # the ordinals of the first and the last day of each period, in turn


class Counts(TypedDict):
    """The statistics of one index. Each list has a number for each term of the request."""

    passages: int
    documents: int
    body: list[int]  # passages that have the term in their text
    context: list[int]  # passages that have it in their headings or in their note's names
    notes: list[int]
    spellings: dict[str, int]  # notes, for each spelling that occurs
    dated: int  # passages from the periods


@dataclass(frozen=True)
class Statistics:
    """The `Counts` for one query, summed over the workspaces that are searched."""

    passages: Count
    documents: Count
    terms: Words
    body: CountColumn
    context: CountColumn
    notes: CountColumn
    dated: Count
    # Each is a word that no note has, and then the terms of its near spellings.
    replacements: tuple[Annotated[Words, _is_replacement], ...]


@dataclass(frozen=True)
class LinkedSearchRequest:
    """A search that is scored with the statistics of several workspaces."""

    search: SearchRequest
    statistics: Statistics
    memory_only: bool = False
    conversations: bool = False  # whether imported conversations are searched too


class Said(TypedDict):
    """What a hit says about the query's subject."""

    clause: str
    namedShare: float  # how much of the subject that clause names in whole phrases
    writtenBy: str  # the last day on which it can have been written
    place: Pointer


class MergeFacts(TypedDict):
    """What a merge must know about a hit, besides what the hit shows."""

    noteShare: float  # how much of its raw score comes from the match of its whole note
    subjectShare: float  # how much of the query's subject it has
    writtenOn: str | None  # the date that its heading or its note states
    said: NotRequired[Said]  # only for the first hits that are on the subject


class LinkedSearchResult(Freshness):
    """One workspace's hits, with paths from its own root."""

    results: list[SearchHit]
    facts: list[MergeFacts]  # one for each hit
    bestNote: float  # the BM25 score against which it measured whole notes
    hidden: int
    semantic: NotRequired[SemanticGap]


@dataclass(frozen=True)
class Seed:
    """A file that `related` starts from. It may be in any workspace."""

    root: Path
    path: Path
    is_name: bool = False  # it names no file under `root`, so it may be a path or an id of another workspace


@dataclass(frozen=True)
class LinkedRelatedRequest:
    """Find this workspace's files that are related to the seeds."""

    seeds: tuple[Seed, ...]
    max_results: Annotated[int, between(1, MAX_RESULTS)]
    memory_only: bool = False


class RelatedPart(TypedDict):
    """One workspace's related files. All paths in it are absolute."""

    results: list[RelatedFile]
    known: list[str]  # the seeds that it has, or that one of its notes names


class LinkedRelatedResult(RelatedPart, Freshness):
    """The result of `linked-related`."""


@dataclass(frozen=True)
class LinkedTimelineRequest:
    """Find this workspace's entries for a timeline."""

    timeline: TimelineRequest
    memory_only: bool = False


class TimelineCandidate(TypedDict):
    """An entry, with what is needed to rank it among those of other workspaces."""

    entry: TimelineEntry
    score: float
    match: float  # the share of the query's subject that it has


class TimelinePart(TypedDict):
    """One workspace's entries, with paths from its own root."""

    candidates: list[TimelineCandidate]
    days: list[str]  # every day that it has, also those with no candidate
    more: int  # how many further entries it read


class LinkedTimelineResult(TimelinePart, Freshness):
    """The result of `linked-timeline`."""


@dataclass(frozen=True)
class PendingRequest:
    """Count the pending files, without waiting for an index."""

    memory_only: bool = False


class PendingResult(Freshness):
    """The pending files."""

    paths: list[str]  # the first of them


@dataclass(frozen=True)
class LinkedConversationRequest:
    """Say whether the workspace with this `id` has a conversation running."""

    id: ConversationId
    running: bool


COUNT = Operation("linked-count", CountRequest, Counts)
LINKED_SEARCH = Operation("linked-search", LinkedSearchRequest, LinkedSearchResult)
LINKED_RELATED = Operation("linked-related", LinkedRelatedRequest, LinkedRelatedResult)
LINKED_TIMELINE = Operation("linked-timeline", LinkedTimelineRequest, LinkedTimelineResult)
PENDING = Operation("linked-pending", PendingRequest, PendingResult)
LINKED_SAVE = Operation("linked-save", NoParams, RefreshResult)
LINKED_CONVERSATION = Operation("linked-conversation", LinkedConversationRequest, ConversationResult)
