"""The types of what `Client` returns. They are public, and docs/protocol.md says what the fields mean."""

from typing import Literal, NotRequired, TypedDict

Gate = Literal["closed", "open", "conversation"]


class Hit(TypedDict):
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
    stale: NotRequired[bool]
    highlights: NotRequired[list[list[int]]]
    explain: NotRequired[dict[str, object]]


class Answer(TypedDict):
    results: list[Hit]
    pending: int | None
    hidden: NotRequired[int]
    semantic: NotRequired[dict[str, str]]
    warnings: NotRequired[list[str]]


Part = TypedDict(
    "Part",
    {
        "status": Literal["ok", "not_found", "error"],
        "path": str,
        "text": str,
        "from": int,
        "lines": int,
        "truncated": NotRequired[bool],
        "nextFrom": NotRequired[int],
        "error": NotRequired[str],
    },
)


class Loaded(TypedDict):
    text: str
    tokens: int
    budget: int
    included: list[dict[str, str | None]]
    omitted: list[str]
    pending: int | None
    warnings: NotRequired[list[str]]


class Remembered(TypedDict):
    path: str
    line: int
    endLine: int
    written: bool
    changedPaths: list[str]
    warnings: list[str]
    expires: NotRequired[str | None]
    similar: NotRequired[list[dict[str, object]]]


class Refreshed(TypedDict):
    added: int
    changed: int
    removed: int
    files: int
    generation: int
    gate: Gate
    semantic: dict[str, object]
    warnings: list[str]


class Conversations(TypedDict):
    gate: Gate
    conversations: list[str]
