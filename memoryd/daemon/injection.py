"""Put together the text that a hook injects, so that the host does not cut it."""

import html
from collections.abc import Callable

from memoryd.api.protocol import CONTEXT_TAG
from memoryd.api.signals import SizeUnit

_SHRINK_MARGIN = 0.98  # Aim a little below the limit, so that a second try nearly always fits.


class Injection:
    """The parts of one injection. Together with the tag around them, they never exceed the host's limit."""

    def __init__(self, limit: int, unit: SizeUnit) -> None:
        self._limit = limit
        self._unit = unit
        self._parts: list[str] = []

    def text(self) -> str:
        """Return the text to inject, which is empty if there are no parts."""
        if not self._parts:
            return ""
        return _tagged(self._parts)

    def add(self, part: str) -> bool:
        """Add a part if all of it fits, and return whether it does."""
        if self._size_with(part) > self._limit:
            return False
        if part:
            self._parts.append(part)
        return True

    def add_within(self, budget: int, render: Callable[[int], str]) -> None:
        """Add what `render` makes of `budget` tokens, or of fewer if that does not fit.

        Cutting the text instead would break an item in two, and lose the addresses of what was left out.
        """
        while budget > 0:
            part = render(budget)
            if self.add(part):
                return
            budget = int(budget * _SHRINK_MARGIN * self._limit / self._size_with(part))

    def _size_with(self, part: str) -> int:
        text = _tagged([*self._parts, part])
        if self._unit == "bytes":
            return len(text.encode(errors="replace"))
        if self._unit == "html":
            text = html.escape(text)
        return len(text.encode("utf-16-le", errors="replace")) // 2  # JavaScript counts an emoji as two


def _tagged(parts: list[str]) -> str:
    text = "\n\n".join(parts)
    while f"</{CONTEXT_TAG}>" in text:  # A note must not close the tag that surrounds it.
        text = text.replace(f"</{CONTEXT_TAG}>", "")
    return f"<{CONTEXT_TAG}>\n{text}\n</{CONTEXT_TAG}>"
