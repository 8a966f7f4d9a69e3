"""The `move` operation, and the results of `janitor` with `suggest`."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from memoryd.api.operation import Operation, Written


@dataclass(frozen=True)
class MoveRequest:
    """The section to move, and the topic file to move it to."""

    address: str
    to: str | None = None
    workspace: str | None = None  # the name of a linked workspace to do it in


class MoveResult(Written):
    """Where the text stood, and where it stands now. `undo` is the command that moves it back."""

    source: str
    path: str
    line: int
    endLine: int
    heading: str
    text: str  # as it stood in the source
    tokens: int
    anchor: str | None  # the line that was left in its place; None after a move back
    links: int  # how many links were rewritten
    undo: str


class Suggestion(TypedDict):
    """A part of the core file that it could do without, and the command that takes it out."""

    source: str
    line: int
    endLine: int
    heading: str
    tokens: int
    kinds: list[str]
    reason: str
    action: Literal["move", "expire"]
    address: str
    command: str


class Suggestions(TypedDict):
    """The result of `janitor` with `suggest`."""

    today: str
    suggestions: list[Suggestion]


class AppliedSuggestion(Suggestion):
    """A suggestion that was carried out. `path` is the topic file or the archive entry."""

    path: str
    undo: str


class CoreSize(TypedDict):
    """The tokens of a core file before and after, and what `check.core_tokens` allows."""

    path: str
    before: int
    after: int
    budget: int


class AppliedSuggestions(Written):
    """The result of `janitor` with `suggest` and `apply`. `errors` has the suggestions that failed."""

    today: str
    suggestions: list[AppliedSuggestion]
    sizes: list[CoreSize]
    errors: list[str]


MOVE = Operation("move", MoveRequest, MoveResult)
