"""The socket's signals, and its `index` method."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from memoryd.api import signals as api
from memoryd.api.linked import LINKED_CONVERSATION, LINKED_SAVE, PENDING, LinkedConversationRequest
from memoryd.api.problems import Problem, as_warnings
from memoryd.api.status import STATUS
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.linked.links import Links, named
from memoryd.daemon.linked.saves import start_saves
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.transport.router import Router
from memoryd.daemon.writer import NoteWriter
from memoryd.index.indexer import Indexer
from memoryd.index.refresh import Changes


class SignalHandlers:
    """Refreshes the index, and opens or closes the gate."""

    def __init__(
        self,
        indexer: Indexer,
        refresher: Refresher,
        gate: Gatekeeper,
        writer: NoteWriter,
        semantic: Semantic,
        problems: Callable[[], list[Problem]],
        links: Links,
    ) -> None:
        self._indexer = indexer
        self._refresher = refresher
        self._gate = gate
        self._writer = writer
        self._semantic = semantic
        self._problems = problems
        self._links = links
        # If a `save` starts the daemon, the refresh at start-up finds the changes. That save reports them.
        self.unreported_refresh: Future[Changes] | None = None

    def register(self, router: Router) -> None:
        router.add(api.SAVE, self._save_all)
        router.add(LINKED_SAVE, self._save)
        router.add(LINKED_CONVERSATION, self._linked_conversation)
        router.add(api.GIT_PULL, self._save)
        router.add(api.CONVERSATION_START, self._start_conversation)
        router.add(api.CONVERSATION_END, self._end_conversation)
        router.add(api.SIGNAL, self._signal)
        router.add(api.INDEX, self._index)
        router.on_handled.append(self._drop_unreported_refresh)

    def _signal(self, request: api.SignalRequest) -> api.SignalResult:
        conversation = api.ConversationRequest(request.id)
        if request.name == api.CONVERSATION_START.name:
            return self._start_conversation(conversation)
        if request.name == api.CONVERSATION_END.name:
            return self._end_conversation(conversation)
        if request.name == api.SAVE.name:
            return self._save_all(conversation)
        return self._save(conversation)

    def _save_all(self, request: api.ConversationRequest) -> api.RefreshResult:
        """Save here and in every linked workspace, all at the same time."""
        reach = self._links.reach()
        if reach.is_local:
            return self._save(request)
        # A link that is slow to answer must not hold up this workspace's own save.
        with ThreadPoolExecutor(1) as executor:
            saves = executor.submit(lambda: start_saves(reach)())
            result = self._save(request)
        result["linked"] = []
        for link, saved in saves.result().items():
            result["linked"].append(
                {
                    "workspace": link.name,
                    "added": saved["added"],
                    "changed": saved["changed"],
                    "removed": saved["removed"],
                    "files": saved["files"],
                }
            )
            result["warnings"] += [named(link, warning) for warning in saved["warnings"]]
        result["warnings"] += as_warnings(reach.problems)
        return result

    def _save(self, _: object) -> api.RefreshResult:
        earlier = self.unreported_refresh  # Read it first, because a concurrent `status` resets it.
        warnings = self._writer.put_back()
        result = self._result(self._refresher.save(), *_changes_of(earlier))
        result["warnings"] = warnings + result["warnings"]
        return result

    def _index(self, request: api.IndexRequest) -> api.RefreshResult:
        earlier = self.unreported_refresh
        changes = self._refresher.index(rebuild=request.force)
        self._semantic.catch_up()
        if request.force:
            return self._result(changes)
        return self._result(changes, *_changes_of(earlier))

    def _start_conversation(self, request: api.ConversationRequest) -> api.ConversationResult:
        self._gate.start_conversation(request.id)
        return {"gate": self._gate.state(), "conversations": self._gate.conversations()}

    def _end_conversation(self, request: api.ConversationRequest) -> api.ConversationResult:
        self._gate.end_conversation(request.id)
        return {"gate": self._gate.state(), "conversations": self._gate.conversations()}

    def _linked_conversation(self, request: LinkedConversationRequest) -> api.ConversationResult:
        if request.running:
            return self._start_conversation(api.ConversationRequest(request.id))
        return self._end_conversation(api.ConversationRequest(request.id))

    def _drop_unreported_refresh(self, method: str) -> None:
        """Forget the refresh at start-up after the first request, unless that only polled `status` for it."""
        if method == PENDING.name:  # a linked save begins with it
            return
        if method != STATUS.name or self._indexer.snapshot is not None:
            self.unreported_refresh = None

    def _result(self, *refreshes: Changes) -> api.RefreshResult:
        return {
            "added": sum(changes.added for changes in refreshes),
            "changed": sum(changes.changed for changes in refreshes),
            "removed": sum(changes.removed for changes in refreshes),
            "files": self._indexer.files,
            "generation": self._indexer.generation,
            "gate": self._gate.state(),
            "semantic": self._semantic.status(),
            "warnings": as_warnings(self._problems()),
        }


def _changes_of(refresh: Future[Changes] | None) -> list[Changes]:
    """Return what a refresh found, if there was one and it has succeeded."""
    if refresh and refresh.done() and not refresh.exception():
        return [refresh.result()]
    return []
