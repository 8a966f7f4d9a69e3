"""The `move` operation."""

from dataclasses import dataclass

from memoryd.api.operation import Operation, Written


@dataclass(frozen=True)
class MoveRequest:
    """The section to move, and the topic file to move it to."""

    address: str
    to: str | None = None


class MoveResult(Written):
    """The result."""


MOVE = Operation("move", MoveRequest, MoveResult)
