"""Know this workspace's links, and put one request to all of them at once."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any, cast

from memoryd.api.errors import ConfigError, MemorydError, UsageError
from memoryd.api.linked import PENDING, PendingRequest, PendingResult
from memoryd.api.operation import Freshness, Operation, Request, Result
from memoryd.api.problems import Problem
from memoryd.api.protocol import Json, camel_case
from memoryd.config.links import Link, find_link, linked_workspaces
from memoryd.config.load import load_config
from memoryd.daemon.linked.peer import READ_SECONDS, Peer
from memoryd.daemon.settings import Settings
from memoryd.system.paths import PERSONAL, user_config_file
from memoryd.workspace.files import fingerprint_of
from memoryd.workspace.workspace import Workspace

_MAX_REASON_CHARS = 400


class Links:
    """The workspaces that this one reads. A change to the user's config applies to the next request."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = user_config_file()
        self._known: tuple[object, list[Link]] = (None, [])  # the links, after what they were read from
        self._peers: dict[str, Peer] = {}

    def all(self) -> list[Link]:
        """Return the links. If the config has become invalid, they are the last good ones."""
        workspace = self._settings.workspace
        try:
            source = fingerprint_of(os.stat(self._file)), workspace
        except OSError:
            source = (0, 0, 0, 0), workspace
        known_source, links = self._known
        if source != known_source:
            with contextlib.suppress(ConfigError):
                links = linked_workspaces(workspace.root)
            self._known = source, links
        return links

    def peer(self, link: Link) -> Peer:
        if link.root not in self._peers:
            self._peers.setdefault(link.root, Peer(link.root))
        return self._peers[link.root]

    def reach(self, name: str | None = None, shared: bool = False, seconds: float = READ_SECONDS) -> "Reach":
        """Return the workspaces that a request covers, given its `workspace` and its `shared`."""
        links = self.all()
        if name:
            if shared and name == PERSONAL:
                raise UsageError("A shared answer never reads the personal workspace. Drop one of the two.")
            link = find_link(name, self._settings.workspace.root)
            if link is None:
                return Reach(self, [], here=True)
            links = [link]
        if shared:
            links = [link for link in links if link.name != PERSONAL]
        return Reach(self, links, here=not name, seconds=seconds)


class Reach:
    """The workspaces that one request covers. A link that fails is dropped, and leaves a problem."""

    def __init__(self, peers: Links, links: list[Link], here: bool, seconds: float = READ_SECONDS) -> None:
        self._peers = peers
        self._seconds = seconds  # how long a link has for each answer, unless `send` is told otherwise
        self.links = links
        self.here = here  # whether this workspace is among them
        self.problems: list[Problem] = []

    @property
    def is_local(self) -> bool:
        """Whether the request is about this workspace and no other."""
        return self.here and not self.links and not self.problems

    def send(
        self,
        operation: Operation[Request, Result],
        request_for: Callable[[Link], Request],
        seconds: float | None = None,
    ) -> Callable[[], dict[Link, Result]]:
        """Send a request to each link, and return a function that collects the results."""
        seconds = seconds or self._seconds
        replies = {
            link: self._peers.peer(link).send(operation.name, _params(request_for(link)), seconds)
            for link in self.links
        }

        def collect() -> dict[Link, Result]:
            results = {}
            for link, reply in replies.items():
                try:
                    results[link] = cast(Result, reply())
                except MemorydError as error:
                    self._drop(link, error)
            return results

        return collect

    def pending(self, seconds: float | None = None) -> Callable[[], dict[Link, PendingResult]]:
        """Ask each link for its pending files, as `send` does."""
        return self.send(PENDING, lambda link: PendingRequest(link.memory_only), seconds)

    def open(self) -> dict[Link, Workspace]:
        """Return each linked workspace under its own settings, for reads that need no index or daemon."""
        workspaces = {}
        for link in self.links:
            try:
                workspace = Workspace(link.root, load_config(link.root)[0])
                workspace.scope.presence.require()
                workspaces[link] = workspace
            except MemorydError as error:
                self._drop(link, error)
        return workspaces

    def freshness(self, answers: Mapping[Any, Freshness]) -> Freshness:
        """Sum up the freshness of the workspaces that answered. The key None stands for this one."""
        pending: int | None = 0
        warnings = []
        for link, answer in answers.items():
            if pending is None or answer["pending"] is None:
                pending = None
            else:
                pending += answer["pending"]
            warnings += [named(link, warning) for warning in answer.get("warnings", [])]
        warnings += map(str, self.problems)
        if not answers:
            pending = None
        if warnings:
            return {"pending": pending, "warnings": warnings}
        return {"pending": pending}

    def _drop(self, link: Link, error: MemorydError) -> None:
        self.links = [other for other in self.links if other != link]
        message = f"The linked workspace {link.name} did not answer. {str(error)[:_MAX_REASON_CHARS]}"
        self.problems.append(Problem("link-failed", message))


def named(link: Link | None, message: str) -> str:
    """Return a message with the name of the link that it comes from."""
    if link is None:
        return message
    return f"In the workspace {link.name}: {message}"


def _params(request: object) -> Json:
    """Return a request as the socket takes it: only the names at the top level are in camel case."""
    params = {}
    for name, value in vars(request).items():
        if dataclasses.is_dataclass(value):
            value = vars(value)
        elif isinstance(value, tuple) and value and dataclasses.is_dataclass(value[0]):
            value = list(map(vars, value))
        params[camel_case(name)] = value
    return params
