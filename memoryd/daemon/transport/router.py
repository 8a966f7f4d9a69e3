"""Send each request to its handler."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from memoryd.api.errors import StoppingError, UsageError
from memoryd.api.operation import Operation, Request, Result
from memoryd.api.protocol import Json
from memoryd.api.status import STOP
from memoryd.api.validate import InvalidError, build, did_you_mean
from memoryd.daemon.transport.rpc import UnknownMethodError


class Router:
    """The table of the socket's methods. It checks a request's params before a handler sees them."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._routes: dict[str, tuple[type, Callable[[Any], Any]]] = {}
        self.on_handled: list[Callable[[str], None]] = []  # each is given the method's name
        # Given a valid request, it returns another daemon's result, or None if this daemon is to answer.
        self.forward: Callable[[str, Json], Json | None] = lambda method, params: None

    def add(self, operation: Operation[Request, Result], handler: Callable[[Request], Result]) -> None:
        self._routes[operation.name] = operation.request, handler

    def dispatch(self, method: str, params: Json) -> Mapping[str, object]:
        """Carry out one request, on the thread of its connection."""
        if method not in self._routes:
            hint = did_you_mean(method, self._routes) or f" The methods are: {', '.join(self._routes)}."
            raise UnknownMethodError(f"There is no method {method[:40]!r}.{hint}")
        if self._stopping.is_set() and method != STOP.name:
            raise StoppingError
        request_type, handler = self._routes[method]
        try:
            request: object = build(request_type, params, camel=True)
        except InvalidError as error:
            raise UsageError(str(error), param=error.key) from None
        try:
            if (forwarded := self.forward(method, params)) is not None:
                return forwarded
            result: Mapping[str, object] = handler(request)
            return result
        finally:
            for listener in self.on_handled:
                listener(method)
