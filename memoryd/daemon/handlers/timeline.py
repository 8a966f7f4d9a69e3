"""The socket's `timeline` method, and this workspace's part in the timelines of those that link to it."""

from memoryd.api.linked import LINKED_TIMELINE, LinkedTimelineRequest, LinkedTimelineResult
from memoryd.api.timeline import TIMELINE, TimelineRequest, TimelineResult
from memoryd.config.links import Link
from memoryd.context.timeline.candidates import find_candidates
from memoryd.context.timeline.layout import lay_out
from memoryd.context.timeline.question import read_question
from memoryd.daemon import clock
from memoryd.daemon.linked.links import Links
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router


class TimelineHandler:
    """Answers a timeline on the thread of its connection. Linked daemons do their parts meanwhile."""

    def __init__(self, settings: Settings, reader: IndexReader, links: Links) -> None:
        self._settings = settings
        self._reader = reader
        self._links = links

    def register(self, router: Router) -> None:
        router.add(TIMELINE, self._timeline)
        router.add(LINKED_TIMELINE, self._part)

    def _timeline(self, request: TimelineRequest) -> TimelineResult:
        question = read_question(request, clock.today())  # first, so that a bad date is no link's failure
        reach = self._links.reach(request.workspace, request.shared)
        collect = reach.send(LINKED_TIMELINE, lambda link: LinkedTimelineRequest(request, link.memory_only))
        parts: dict[Link | None, LinkedTimelineResult] = {}
        if reach.here:
            parts[None] = self._part(LinkedTimelineRequest(request))
        parts.update(collect().items())
        return {**reach.freshness(parts), **lay_out(question, request.budget, parts)}

    def _part(self, request: LinkedTimelineRequest) -> LinkedTimelineResult:
        workspace = self._settings.workspace
        today = clock.today()
        part, changed = self._reader.read(
            lambda snapshot: find_candidates(
                request.timeline, snapshot, workspace, today, request.memory_only
            )
        )
        return {**self._reader.freshness(changed, request.memory_only), **part}
