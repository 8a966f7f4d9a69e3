"""The `forget` operation."""

from dataclasses import dataclass

from memoryd.api.operation import Operation, Written


@dataclass(frozen=True)
class ForgetRequest:
    """The text to erase for good."""

    target: str
    dry_run: bool = False
    yes: bool = False
    all: bool = False


class ForgetResult(Written):
    """The result."""


FORGET = Operation("forget", ForgetRequest, ForgetResult)
