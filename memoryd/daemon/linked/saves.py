"""Refresh the indexes of linked workspaces together with this one's."""

from collections.abc import Callable

from memoryd.api.linked import LINKED_SAVE
from memoryd.api.signals import RefreshResult
from memoryd.api.status import NoParams
from memoryd.config.links import Link
from memoryd.daemon.linked.links import Reach
from memoryd.daemon.linked.peer import WRITE_SECONDS


def start_saves(reach: Reach) -> Callable[[], dict[Link, RefreshResult]]:
    """Send `save` to each link, and return a function that waits for them.

    A refresh may take long, so only a daemon that has just answered a quick request is waited for.
    """
    reach.pending()()
    return reach.send(LINKED_SAVE, lambda _: NoParams(), WRITE_SECONDS)
