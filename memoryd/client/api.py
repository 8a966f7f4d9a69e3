"""The Python client. It has a method for each public method of the socket."""

import contextlib
import os
import threading
import uuid
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, Literal, cast

from memoryd.api.context import (
    GET,
    GRAPH,
    LOAD,
    MAP,
    RELATED,
    GetResult,
    GraphResult,
    LoadResult,
    MapResult,
    RelatedResult,
)
from memoryd.api.errors import MemorydError
from memoryd.api.forget import FORGET, ForgetResult
from memoryd.api.importing import IMPORT, ImportResult
from memoryd.api.janitor import (
    ARCHIVE,
    EXPIRE,
    JANITOR,
    RESTORE,
    ArchiveResult,
    ExpireResult,
    JanitorResult,
    RestoreResult,
)
from memoryd.api.move import MOVE, MoveResult
from memoryd.api.operation import Operation, Result
from memoryd.api.protocol import Json, camel_case
from memoryd.api.review import REVIEW, ReviewResult
from memoryd.api.search import SEARCH, SearchResult
from memoryd.api.signals import (
    CONVERSATION_END,
    CONVERSATION_START,
    GIT_PULL,
    HOOK,
    INDEX,
    SAVE,
    SIGNAL,
    ConversationResult,
    HookResult,
    RefreshResult,
    SignalResult,
)
from memoryd.api.status import STATUS, StatusResult
from memoryd.api.timeline import TIMELINE, TimelineResult
from memoryd.api.writing import DIGEST, REMEMBER, DigestResult, RememberResult
from memoryd.client import calls
from memoryd.system.paths import State, find_root

Day = date | str | None
_RENEW_SECONDS = 600  # how often `Client.conversation` renews its conversation


class Client:
    """A workspace's memory. The daemon is started when needed, and a client may be shared by threads.

    Failures raise `MemorydError`, and bad arguments its subclass `UsageError`. A method that writes takes
    `workspace`, the name of a linked workspace such as "personal", to make its change there.
    """

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        """With no `root`, the workspace is found as the command line finds it."""
        if root is not None:
            root = os.fspath(root)
        self._state = State(find_root(root))
        self.root = self._state.root

    def call(self, method: str, params: Json | None = None) -> Json:
        """Call any method of the socket, with its params spelled as on the socket."""
        return calls.call(self._state, method, params or {})

    def _ask(self, operation: Operation[Any, Result], arguments: dict[str, Any]) -> Result:
        """Send the `locals()` of a method below, whose parameters are named as the request's fields are."""
        params = {}
        for name, value in arguments.items():
            if name == "self":
                continue
            if isinstance(value, date):
                value = str(value)
            params[camel_case(name)] = value
        return cast(Result, self.call(operation.name, params))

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
        sort: Literal["score", "date"] = "score",
        workspace: str | None = None,
        shared: bool = False,
        tag: str | None = None,
    ) -> SearchResult:
        """Find the passages that best match the query."""
        return self._ask(SEARCH, locals())

    def get(
        self, path: str, *, from_: int | None = None, lines: int | None = None, workspace: str | None = None
    ) -> GetResult:
        """Read a part of a note. `path` may end in `:FROM-TO` or `#heading`."""
        return self._ask(GET, locals())

    def load(
        self,
        question: str | None = None,
        *,
        budget: int = 2000,
        shared: bool = False,
        workspace: str | None = None,
    ) -> LoadResult:
        """Return what an agent should read first, in at most `budget` tokens."""
        return self._ask(LOAD, locals())

    def timeline(
        self,
        query: str | None = None,
        *,
        since: Day = None,
        until: Day = None,
        budget: int = 1500,
        workspace: str | None = None,
        shared: bool = False,
    ) -> TimelineResult:
        """Return what happened, day by day. `query` may name a subject, a time, or both."""
        return self._ask(TIMELINE, locals())

    def related(
        self,
        paths: Sequence[str] = (),
        *,
        changed: str | None = None,
        max_results: int = 10,
        workspace: str | None = None,
    ) -> RelatedResult:
        """Find the files to review when `paths` change.

        `changed` is a git ref, such as "HEAD". The files that differ from it are added to `paths`.
        """
        return self._ask(RELATED, locals())

    def map(self, path: str = ".", *, depth: int = 3, budget: int = 1500) -> MapResult:
        """Return the tree of notes below `path`, in at most `budget` tokens."""
        return self._ask(MAP, locals())

    def graph(
        self,
        path: str = ".",
        *,
        format: Literal["html", "mermaid", "dot", "json"] = "json",
        max_nodes: int | None = None,
    ) -> GraphResult:
        """Return the links in a folder, or around a file."""
        return self._ask(GRAPH, locals())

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
        replaces: str | None = None,
        until: Day = None,
        workspace: str | None = None,
    ) -> RememberResult:
        """Write to today's log, or to the place that `priority`, `lesson` or `state` chooses.

        `replaces` names an item that is no longer true, by a piece of its text or by its address.
        With `until`, the new item expires when that day ends.
        """
        return self._ask(REMEMBER, locals())

    def digest(
        self, period: Literal["week", "month"] = "week", date: Day = None, *, workspace: str | None = None
    ) -> DigestResult:
        """Summarize the logs of the week or the month around `date`, which is today by default."""
        return self._ask(DIGEST, locals())

    def save(self) -> RefreshResult:
        """Index what has changed, and open the gate unless a conversation is running."""
        return self._ask(SAVE, {})

    def git_pull(self) -> RefreshResult:
        """Index what a pull has changed."""
        return self._ask(GIT_PULL, {})

    def index(self, *, force: bool = False) -> RefreshResult:
        """Refresh the index, and leave the gate as it is. With `force`, rebuild the index."""
        return self._ask(INDEX, locals())

    def signal(self, name: str, *, id: str = "default") -> SignalResult:
        """Send any signal by its name."""
        return self._ask(SIGNAL, locals())

    def conversation_start(self, id: str = "default") -> ConversationResult:
        """Start or renew a conversation. While it runs, file events do not change the index."""
        return self._ask(CONVERSATION_START, locals())

    def conversation_end(self, id: str = "default") -> ConversationResult:
        """End a conversation."""
        return self._ask(CONVERSATION_END, locals())

    @contextlib.contextmanager
    def conversation(self, id: str | None = None) -> Iterator[str]:
        """Keep a conversation running for a `with` block, however long it takes, and yield its id."""
        name = id or uuid.uuid4().hex
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(_RENEW_SECONDS):
                with contextlib.suppress(MemorydError, OSError):
                    self.conversation_start(name)

        self.conversation_start(name)
        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield name
        finally:
            finished.set()
            renewer.join()
            if calls.call_if_running(self._state, "conversation-end", {"id": name}) is None:
                calls.forget_conversation(self._state, name)

    def hook(
        self,
        event: str,
        *,
        id: str = "default",
        text: str = "",
        turn: str = "",
        missed: str | None = None,
        limit: int = 10_000,
        unit: str = "chars",
        recall: bool = True,
    ) -> HookResult:
        """Pass on an event of a host that `connect` doesn't know. Inject the result's `context`."""
        return self._ask(HOOK, locals())

    def janitor(
        self,
        *,
        dry_run: bool = False,
        today: Day = None,
        stamp: bool = False,
        suggest: bool = False,
        adopt: bool = False,
        apply: bool = False,
        workspace: str | None = None,
    ) -> JanitorResult:
        """Archive what has expired and regenerate the abstracts, now."""
        return self._ask(JANITOR, locals())

    def archive(self, *, since: Day = None, workspace: str | None = None) -> ArchiveResult:
        """List the archive entries that expired on or after `since`, or all of them."""
        return self._ask(ARCHIVE, locals())

    def restore(
        self,
        id: str,
        *,
        pin: bool = False,
        until: Day = None,
        more: Sequence[str] = (),
        workspace: str | None = None,
    ) -> RestoreResult:
        """Put an archived item back. `more` holds further ids to restore in the same call."""
        return self._ask(RESTORE, locals())

    def expire(self, address: str, *, force: bool = False, workspace: str | None = None) -> ExpireResult:
        """Archive one section or item now. `address` may be a piece of its text. A P0 item needs `force`."""
        return self._ask(EXPIRE, locals())

    def move(self, address: str, *, to: str | None = None, workspace: str | None = None) -> MoveResult:
        """Move a section to a topic file, and leave an anchor in its place."""
        return self._ask(MOVE, locals())

    def import_(
        self,
        host: str,
        *,
        from_: str | None = None,
        all: bool = False,
        dry_run: bool = False,
        workspace: str | None = None,
    ) -> ImportResult:
        """Turn a host's past conversations into notes. `from_` is the absolute path of its own folder."""
        return self._ask(IMPORT, locals())

    def review(
        self, *, dismiss: str | None = None, max_results: int = 10, workspace: str | None = None
    ) -> ReviewResult:
        """List what needs a decision, such as items that seem to conflict. `dismiss` is a finding's id."""
        return self._ask(REVIEW, locals())

    def forget(
        self,
        target: str,
        *,
        dry_run: bool = False,
        yes: bool = False,
        all: bool = False,
        confirmed: Sequence[str] | None = None,
        workspace: str | None = None,
    ) -> ForgetResult:
        """Erase every item that holds this text, for good. It can't be undone, and so it needs `yes`.

        `confirmed` takes the ids that a dry run listed. Nothing is erased if another item holds the text now.
        """
        return self._ask(FORGET, locals())

    def status(self) -> StatusResult:
        """Return the state of the index, the gate and the janitor, with any warnings."""
        return self._ask(STATUS, {})

    def stop(self) -> bool:
        """Stop the daemon, and wait until it has exited. Return False if none was running."""
        return calls.stop(self._state) is not None
