"""The socket's `move` method."""

from functools import partial

from memoryd.api import move as api
from memoryd.daemon.transport.router import Router
from memoryd.daemon.writer import NoteWriter
from memoryd.writing.move.move import move


class MoveHandler:
    """Hands a move to the worker, and waits until the index has it."""

    def __init__(self, writer: NoteWriter) -> None:
        self._writer = writer

    def register(self, router: Router) -> None:
        router.add(api.MOVE, self._move)

    def _move(self, request: api.MoveRequest) -> api.MoveResult:
        return self._writer.change("move", partial(move, request))
