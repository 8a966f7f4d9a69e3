"""The `review` operation."""

from dataclasses import dataclass

from memoryd.api.operation import Operation, Written


@dataclass(frozen=True)
class ReviewRequest:
    """The work list, after `dismiss` is taken off it."""

    dismiss: str | None = None
    max_results: int = 10


class ReviewResult(Written):
    """The result."""


REVIEW = Operation("review", ReviewRequest, ReviewResult)
