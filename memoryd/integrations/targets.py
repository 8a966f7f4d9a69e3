"""A target is a program that `memoryd connect` can name: git, or a host.

This module says what a target must provide, and what `connect` and `disconnect` print as JSON.
"""

from typing import NamedTuple, Protocol, TypedDict

from memoryd.integrations.changes import Action, Change


class ConnectionState(NamedTuple):
    """This says whether a target is connected, for a program and in a few words for people."""

    connected: bool  # True only if everything is in place and up to date
    message: str


CONNECTED = ConnectionState(True, "connected")


class Advice(NamedTuple):
    """This is something that the user should know, or still has to do, once a host is connected."""

    message: str  # in whole sentences
    fix: str | None = None  # a shell command
    warning: bool = False  # True if a part of the connection does not work until the user acts


class Target(Protocol):
    """A target can be connected to the workspace at `root`. A `Host` is one, and so is `git.connection`."""

    def connect(self, root: str, dry_run: bool) -> list[Change]: ...

    def disconnect(self, root: str, dry_run: bool) -> list[Change]: ...

    def describe(self, root: str) -> ConnectionState: ...


class TargetJson(TypedDict):
    """This is a target's name with its `ConnectionState`."""

    name: str
    connected: bool
    message: str


class TargetsResult(TypedDict):
    """`connect` without a target lists the state of every target."""

    targets: list[TargetJson]


class ChangeJson(TypedDict):
    """This is a `Change` as JSON."""

    action: Action
    path: str
    note: str


class AdviceJson(TypedDict):
    """This is an `Advice` as JSON."""

    message: str
    fix: str | None
    warning: bool


class ChangesResult(TypedDict):
    """`connect TARGET` and `disconnect TARGET` list what they changed, or would change on a dry run."""

    target: str
    dryRun: bool
    changes: list[ChangeJson]
    advice: list[AdviceJson]
