"""The `search` operation."""

from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict

from memoryd.api.operation import Freshness, Operation
from memoryd.api.protocol import LAYERS, MAX_QUERY_CHARS, MAX_RESULTS, MODES, ROLES
from memoryd.api.validate import between, one_of


def _has_words(query: str) -> None:
    if not query.strip():
        raise ValueError("must have some words in it")


def within_query_limit(query: str) -> None:
    if len(query) > MAX_QUERY_CHARS:
        raise ValueError(f"must be {MAX_QUERY_CHARS:,} characters at most")


@dataclass(frozen=True)
class SearchRequest:
    """A query, and the options that narrow or shape its answer."""

    query: Annotated[str, _has_words, within_query_limit]
    max_results: Annotated[int, between(1, MAX_RESULTS)] = 5
    min_score: Annotated[float, between(0, 1)] = 0
    fresh: bool = False
    path: str | None = None
    since: str | None = None
    until: str | None = None
    user: str | None = None
    role: Annotated[str, one_of(ROLES)] | None = None
    layer: Annotated[str, one_of(LAYERS)] | None = None
    include_archive: bool = False
    mode: Annotated[str, one_of(MODES)] = "auto"
    explain: bool = False
    highlights: bool = False
    sort: Literal["score", "date"] = "score"
    workspace: str | None = None
    shared: bool = False
    tag: str | None = None  # several are separated by commas, and a note must have them all


class Explanation(TypedDict):
    """The query terms that a hit matched, and the parts of its score."""

    terms: list[str]
    factors: dict[str, float]


class Pointer(TypedDict):
    """The place where a later note updates a hit."""

    path: str
    startLine: int
    date: str | None
    workspace: NotRequired[str]


class SearchHit(TypedDict):
    """One result: an address, and a verbatim snippet."""

    path: str
    startLine: int
    endLine: int
    score: float
    snippet: str
    source: str
    tier: str
    title: str
    heading: str | None
    role: str
    freshness: str
    layer: str
    date: str | None
    workspace: NotRequired[str]  # the name of the linked workspace that it is from; `path` is then absolute
    stale: NotRequired[bool]  # the file has changed since the last refresh
    newer: NotRequired[Pointer]
    replacedBy: NotRequired[str]  # for an archive entry: the words of the item that took its place
    highlights: NotRequired[list[list[int]]]
    explain: NotRequired[Explanation]


class SemanticGap(TypedDict):
    """Why an answer lacks the semantic tier, wholly or in part."""

    state: Literal["missing", "partial"]
    reason: str


class SearchResult(Freshness):
    """The hits, best first."""

    results: list[SearchHit]
    hidden: NotRequired[int]  # how many hits were left out because they are archived or expired
    semantic: NotRequired[SemanticGap]


SEARCH = Operation("search", SearchRequest, SearchResult)
