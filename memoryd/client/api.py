"""The Python client: a method for each of the socket's public ones."""

import contextlib
import os
import threading
import uuid
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, Literal, cast

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json, camel_case
from memoryd.client import calls
from memoryd.results import Answer, Conversations, Loaded, Part, Refreshed, Remembered
from memoryd.system.paths import State, find_root

Day = date | str | None
_RENEW_SECONDS = 600


class Client:
    """A workspace's memory. The daemon is started when needed, and a client may be shared by threads.

    Failures raise `MemorydError`, and bad arguments its subclass `UsageError`.
    """

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        """With no `root`, the workspace is found as the command line finds it."""
        self._state = State(find_root(None if root is None else os.fspath(root)))
        self.root = self._state.root

    def call(self, method: str, params: Json | None = None) -> Json:
        """Any socket method, with its params as the socket spells them."""
        return calls.call(self._state, method, params or {})

    def _ask(self, method: str, arguments: dict[str, Any]) -> Any:
        given = ((name, value) for name, value in arguments.items() if name != "self")
        return self.call(method, {camel_case(n): str(v) if isinstance(v, date) else v for n, v in given})

    def search(
        self,
        query: str,
        *,
        max_results: int = 5,
        min_score: float = 0,
        fresh: bool = False,
        path: str | None = None,
        since: Day = None,
        until: Day = None,
        user: str | None = None,
        role: str | None = None,
        layer: Literal["L0", "L1", "L2"] | None = None,
        include_archive: bool = False,
        mode: Literal["auto", "keyword", "semantic"] = "auto",
        explain: bool = False,
        highlights: bool = False,
    ) -> Answer:
        return cast(Answer, self._ask("search", locals()))

    def get(self, path: str, *, from_: int | None = None, lines: int | None = None) -> Part:
        return cast(Part, self._ask("get", locals()))

    def load(self, question: str | None = None, *, budget: int = 2000, shared: bool = False) -> Loaded:
        return cast(Loaded, self._ask("load", locals()))

    def related(
        self, paths: Sequence[str] = (), *, changed: str | None = None, max_results: int = 10
    ) -> Json:
        """`changed` is a git ref, such as "HEAD": start from what differs from it."""
        return cast(Json, self._ask("related", locals()))

    def map(self, path: str = ".", *, depth: int = 3, budget: int = 1500) -> Json:
        return cast(Json, self._ask("map", locals()))

    def graph(
        self,
        path: str = ".",
        *,
        format: Literal["html", "mermaid", "dot", "json"] = "json",
        max_nodes: int | None = None,
    ) -> Json:
        return cast(Json, self._ask("graph", locals()))

    def remember(
        self,
        text: str,
        *,
        title: str | None = None,
        outcome: Literal["ok", "failed"] | None = None,
        cause: str | None = None,
        fix: str | None = None,
        files: Sequence[str] = (),
        rule: str | None = None,
        next: str | None = None,
        priority: Literal["P0", "P1", "P2"] | None = None,
        because: Sequence[Literal["decision", "reuse", "loss", "verifiable"]] = (),
        lesson: bool = False,
        state: bool = False,
    ) -> Remembered:
        return cast(Remembered, self._ask("remember", locals()))

    def digest(self, period: Literal["week", "month"] = "week", date: Day = None) -> Json:
        return cast(Json, self._ask("digest", locals()))

    def save(self) -> Refreshed:
        return cast(Refreshed, self.call("save"))

    def git_pull(self) -> Refreshed:
        return cast(Refreshed, self.call("git-pull"))

    def index(self, *, force: bool = False) -> Refreshed:
        return cast(Refreshed, self._ask("index", locals()))

    def signal(self, name: str, *, id: str = "default") -> Json:
        return cast(Json, self._ask("signal", locals()))

    def conversation_start(self, id: str = "default") -> Conversations:
        return cast(Conversations, self._ask("conversation-start", locals()))

    def conversation_end(self, id: str = "default") -> Conversations:
        return cast(Conversations, self._ask("conversation-end", locals()))

    @contextlib.contextmanager
    def conversation(self, id: str | None = None) -> Iterator[str]:
        """Hold the gate shut for the block, however long it takes. Gives the conversation's id."""
        name, over = id or uuid.uuid4().hex, threading.Event()

        def renew() -> None:
            while not over.wait(_RENEW_SECONDS):
                with contextlib.suppress(MemorydError, OSError):
                    self.conversation_start(name)

        self.conversation_start(name)
        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield name
        finally:
            over.set()
            renewer.join()
            if calls.call_if_running(self._state, "conversation-end", {"id": name}) is None:
                calls.forget_conversation(self._state, name)

    def hook(self, event: str, *, id: str = "default", text: str = "", turn: str = "") -> Json:
        """Pass on an event of a host that `connect` doesn't know. The answer's `context` is to inject."""
        return cast(Json, self._ask("hook", locals()))

    def janitor(
        self,
        *,
        dry_run: bool = False,
        today: Day = None,
        stamp: bool = False,
        suggest: bool = False,
        adopt: bool = False,
    ) -> Json:
        return cast(Json, self._ask("janitor", locals()))

    def archive(self, *, since: Day = None) -> Json:
        return cast(Json, self._ask("archive", locals()))

    def restore(self, id: str, *, pin: bool = False, until: Day = None, more: Sequence[str] = ()) -> Json:
        """`more` are further ids to restore in the same call."""
        return cast(Json, self._ask("restore", locals()))

    def expire(self, address: str) -> Json:
        return cast(Json, self._ask("expire", locals()))

    def status(self) -> Json:
        return self.call("status")

    def stop(self) -> bool:
        """End the daemon, and wait until it has gone. False if none was running."""
        return calls.stop(self._state) is not None
