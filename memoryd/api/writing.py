"""The operations that add text to the notes: `remember` and `digest`."""

from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict

from memoryd.api.janitor import TakenText
from memoryd.api.operation import Operation, Written
from memoryd.api.protocol import REASONS
from memoryd.api.validate import one_of

_MAX_CHARS = 100_000


def _is_writable(text: str) -> None:
    if not text.strip() or len(text) > _MAX_CHARS:
        raise ValueError(f"must be 1 to {_MAX_CHARS:,} characters")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise ValueError("must be text, in UTF-8")


Text = Annotated[str, _is_writable]


@dataclass(frozen=True)
class RememberRequest:
    """Text to write down. It goes to today's log, unless `priority`, `lesson` or `state` is given.

    With `replaces`, it takes the place of that target. With `until`, it expires when that day ends.
    """

    text: Text
    title: Text | None = None
    outcome: Literal["ok", "failed"] | None = None
    cause: Text | None = None
    fix: Text | None = None
    files: tuple[Text, ...] = ()
    rule: Text | None = None
    next: Text | None = None
    priority: Literal["P0", "P1", "P2"] | None = None
    because: tuple[Annotated[str, one_of(REASONS)], ...] = ()
    lesson: bool = False
    state: bool = False
    replaces: Text | None = None
    until: str | None = None
    workspace: str | None = None  # the name of a linked workspace to do it in


class SimilarItem(TypedDict):
    """An item of the core file that is close to the new text. Unless it is the same, it may be replaced."""

    path: str
    line: int
    text: str
    same: bool
    replaces: NotRequired[str]  # a target that names this item alone
    hint: NotRequired[str]  # how an agent replaces it
    command: NotRequired[str]  # how a shell user does


class RememberResult(Written):
    """Where the text stands. `written` is false if it was there already."""

    path: str
    line: int
    endLine: int
    written: bool
    expires: NotRequired[str | None]
    similar: NotRequired[list[SimilarItem]]
    replaced: NotRequired[TakenText]


@dataclass(frozen=True)
class DigestRequest:
    """The week or the month around `date`, which is today by default."""

    period: Literal["week", "month"] = "week"
    date: str | None = None
    workspace: str | None = None  # the name of a linked workspace to do it in


_Period = TypedDict("_Period", {"from": str, "to": str})


class DigestResult(_Period, Written):
    """What a digest holds. `path` is None if there was nothing to write."""

    path: str | None
    logs: int
    subjects: int
    entries: int


REMEMBER = Operation("remember", RememberRequest, RememberResult)
DIGEST = Operation("digest", DigestRequest, DigestResult)
