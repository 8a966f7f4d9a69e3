"""Create the daemon's parts, and give each the others that it needs. Nothing else knows them all."""

import functools
from collections.abc import Callable

from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.handlers.context import ContextHandlers
from memoryd.daemon.handlers.forget import ForgetHandler
from memoryd.daemon.handlers.hooks import HookHandler
from memoryd.daemon.handlers.importing import ImportHandler
from memoryd.daemon.handlers.inspection import InspectionHandler
from memoryd.daemon.handlers.janitor import JanitorHandlers
from memoryd.daemon.handlers.move import MoveHandler
from memoryd.daemon.handlers.review import ReviewHandler
from memoryd.daemon.handlers.search import SearchHandler
from memoryd.daemon.handlers.signals import SignalHandlers
from memoryd.daemon.handlers.status import StatusHandlers
from memoryd.daemon.handlers.timeline import TimelineHandler
from memoryd.daemon.handlers.writing import WritingHandlers
from memoryd.daemon.health import current_problems
from memoryd.daemon.linked.conversations import ConversationMirror
from memoryd.daemon.linked.forwarder import Forwarder
from memoryd.daemon.linked.links import Links
from memoryd.daemon.nightly.janitor_history import JanitorHistory
from memoryd.daemon.nightly.janitor_job import JanitorJob
from memoryd.daemon.nightly.scheduler import Nightly
from memoryd.daemon.process import runtime
from memoryd.daemon.purger import Purger
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.semantic import Semantic
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.daemon.turns import TurnQueue
from memoryd.daemon.vector_builder import VectorBuilder
from memoryd.daemon.watch.follower import EventFollower
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.worker import Worker
from memoryd.daemon.writer import NoteWriter
from memoryd.index.indexer import Indexer
from memoryd.index.snapshot import Snapshot
from memoryd.journal.journal import Journal
from memoryd.system.paths import State
from memoryd.workspace.consent import Consent


class Daemon:
    """Holds the parts of one daemon.

    `on_demand` means that a client started it. The parts call `stop` to ask the process to end.
    """

    def __init__(
        self, state: State, settings: Settings, worker: Worker, on_demand: bool, stop: Callable[[], None]
    ) -> None:
        self.settings = settings
        self._worker = worker
        self._on_demand = on_demand

        # The index.
        self.gate = gate = Gatekeeper(state.conversations, settings)
        self._indexer = indexer = Indexer(state, worker.stopping)
        self._pending = pending = PendingChanges(lambda: settings.workspace.scope)
        self.refresher = refresher = Refresher(settings, worker, indexer, pending, gate)
        events = EventFollower(worker, pending, gate, refresher)
        reader = IndexReader(settings, worker, indexer, pending, refresher, events)

        # The vectors.
        def snapshot() -> Snapshot | None:
            return indexer.snapshot

        def in_conversation() -> bool:
            return bool(gate.conversations())

        self._vector_builder = builder = VectorBuilder(
            state.file("vectors"), lambda: settings.workspace.config.semantic, snapshot, in_conversation
        )
        semantic = Semantic(builder, snapshot, in_conversation)
        settings.on_change.append(builder.wake)
        refresher.on_new_snapshot.append(builder.wake)
        gate.on_conversation_start.append(semantic.warm_up)

        # Changes to the notes.
        journal = Journal(state)
        history = JanitorHistory(state.file("janitor.json"))
        self._writer = writer = NoteWriter(settings, worker, journal, refresher, history)
        turns = TurnQueue(state.file("turns.json"), settings, worker, journal)
        imports = ImportHandler(settings, writer, refresher)
        janitor = JanitorJob(settings, worker, writer, refresher, history, imports.night_steps)
        purger = Purger(state, settings, journal, indexer, refresher, builder, turns, history)
        refresher.before_refresh.append(purger.catch_up_steps)
        self.consent = Consent(state)
        self.consent.migrate()
        self._nightly = nightly = Nightly(settings, worker, gate, janitor, history, self.consent, on_demand)

        # The linked workspaces.
        links = Links(settings)
        mirror = ConversationMirror(state.root, gate, links)
        gate.on_conversation_start.append(mirror.update)
        gate.on_conversation_end.append(mirror.update)

        # The socket's methods.
        problems = functools.partial(
            current_problems, settings, refresher, pending, history, semantic, indexer
        )
        search = SearchHandler(settings, reader, refresher, semantic, links)
        review = ReviewHandler(
            state.file("review.json"), settings, snapshot, worker.stopping, lambda: writer.is_busy
        )
        refresher.on_new_snapshot.append(review.recount_soon)
        context = ContextHandlers(settings, reader, search, review.count, links)
        self._signals = SignalHandlers(indexer, refresher, gate, writer, semantic, problems, links)
        self.router = Router(worker.stopping)
        save = functools.partial(self.router.dispatch, "save", {})
        hooks = HookHandler(settings, gate, reader, turns, context, search, save)
        self.router.forward = Forwarder(settings, gate, hooks.with_recall).forward
        for handlers in (
            search,
            context,
            TimelineHandler(settings, reader, links),
            review,
            self._signals,
            WritingHandlers(writer),
            JanitorHandlers(settings, worker, writer, janitor),
            ForgetHandler(settings, writer, purger),
            MoveHandler(writer),
            imports,
            hooks,
            InspectionHandler(settings, worker, indexer, reader, refresher, pending),
            StatusHandlers(
                state,
                indexer,
                pending,
                events,
                gate,
                semantic,
                nightly,
                review.count,
                problems,
                stop,
                links,
                imports.progress,
            ),
        ):
            handlers.register(self.router)

    def start(self) -> None:
        """Queue the work of start-up. The order matters: recover the notes, then watch, then index."""
        self._writer.recover()
        self._worker.submit("watch", self._pending.watcher.start)
        first_refresh = self._worker.submit("start-up", self.refresher.refresh_steps)
        if self._on_demand:
            self._signals.unreported_refresh = first_refresh
        self._nightly.start()

    def reload(self) -> None:
        """Read the config again, and refresh the index in the background."""
        self.settings.reload()
        self._worker.submit("index", self.refresher.refresh_steps, merge=True)

    def release_memory(self) -> None:
        """Give back memory while no requests come. The next refresh opens the index's writer again."""
        self._worker.submit("close writer", self._indexer.close, merge=True)
        self._worker.submit("release memory", runtime.release_memory, merge=True)

    def stop(self) -> None:
        """Stop the threads, and then close the index that they use."""
        self._nightly.stop()
        self._vector_builder.stop()
        self._worker.stop()
        self._pending.watcher.stop()
        self._indexer.close()
