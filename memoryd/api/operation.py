"""An operation ties a socket method's name to the types of its request and its result.

A request is a frozen dataclass, which `validate.build` makes from JSON. A result is a TypedDict with the
published field names, so mypy checks every field and the socket can send it as it is.
"""

from dataclasses import dataclass
from typing import Generic, NotRequired, TypedDict, TypeVar

Request = TypeVar("Request")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Operation(Generic[Request, Result]):
    """One method of the socket."""

    name: str
    request: type[Request]
    result: type[Result]


class Freshness(TypedDict):
    """What every answer from the index says about how far it can be trusted."""

    pending: int | None  # how many files have changed since the last refresh; None if that is unknown
    warnings: NotRequired[list[str]]


class Written(TypedDict):
    """What every operation that changes notes reports.

    If another workspace was changed, the result also has its name as `workspace`, and all paths are absolute.
    """

    changedPaths: list[str]
    warnings: list[str]
