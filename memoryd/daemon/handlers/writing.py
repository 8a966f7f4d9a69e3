"""The socket's `remember` and `digest` methods."""

from functools import partial

from memoryd.api import writing as api
from memoryd.daemon import clock
from memoryd.daemon.transport.router import Router
from memoryd.daemon.writer import NoteWriter
from memoryd.writing.digest import digest_steps
from memoryd.writing.remember import remember


class WritingHandlers:
    """Hands the operations that add text to the worker, and waits for them."""

    def __init__(self, writer: NoteWriter) -> None:
        self._writer = writer

    def register(self, router: Router) -> None:
        router.add(api.REMEMBER, self._remember)
        router.add(api.DIGEST, self._digest)

    def _remember(self, request: api.RememberRequest) -> api.RememberResult:
        return self._writer.add("remember", partial(remember, request, now=clock.now()))

    def _digest(self, request: api.DigestRequest) -> api.DigestResult:
        return self._writer.change("digest", partial(digest_steps, request, today=clock.today()))
