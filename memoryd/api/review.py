"""The `review` operation."""

from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict

from memoryd.api.operation import Operation
from memoryd.api.validate import between

Kind = Literal["secret", "outdated", "conflict", "duplicate", "removed-path", "oversized", "expiring"]


@dataclass(frozen=True)
class ReviewRequest:
    """The first `max_results` findings, after the one with the id `dismiss` is taken off the list."""

    dismiss: str | None = None
    max_results: Annotated[int, between(1, 1000)] = 10
    workspace: str | None = None  # the name of a linked workspace to do it in


class ReviewFinding(TypedDict):
    """Something to decide. `command` changes the text at `address`, and the other text is the evidence."""

    id: str
    kind: Kind
    why: str
    address: str
    text: str
    otherAddress: NotRequired[str]
    otherText: NotRequired[str]
    command: str


class ReviewResult(TypedDict):
    """The work list. `total` also counts the findings beyond `max_results`."""

    workspace: NotRequired[str]
    findings: list[ReviewFinding]
    total: int
    dismissed: NotRequired[str]


REVIEW = Operation("review", ReviewRequest, ReviewResult)
