"""Keep the gates of linked workspaces shut while a conversation runs in this one."""

import threading
import time

from memoryd.api.linked import LINKED_CONVERSATION, LinkedConversationRequest
from memoryd.client.calls import forget_conversation
from memoryd.config.links import Link
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.linked.links import Links, Reach
from memoryd.system.paths import short_hash

_ID_PREFIX = "linked:"
_RENEW_SECONDS = 60
_WAIT_SECONDS = 0.25  # a running daemon answers within this, and a hook must not wait for one to start


def own_conversations(gate: Gatekeeper) -> list[str]:
    """Return the running conversations, without those that only stand for another workspace's."""
    return [name for name in gate.conversations() if not name.startswith(_ID_PREFIX)]


class ConversationMirror:
    """Holds one conversation open in each link for as long as this workspace has any of its own.

    If this daemon dies, that conversation times out as any other does.
    """

    def __init__(self, root: str, gate: Gatekeeper, links: Links) -> None:
        self._id = _ID_PREFIX + short_hash(root)
        self._gate = gate
        self._links = links
        self._lock = threading.Lock()
        # When each link was last told that a conversation runs. An earlier daemon may have told them.
        self._told_at: dict[Link, float] = {}
        if own_conversations(gate):
            self._told_at = dict.fromkeys(links.all(), time.monotonic() - _RENEW_SECONDS)

    def update(self) -> None:
        """Tell the links of any change. Call this whenever a conversation starts, is renewed or ends."""
        if any(self._due()):
            telling = threading.Thread(target=self._tell, name="linked gates", daemon=True)
            telling.start()
            telling.join(_WAIT_SECONDS)

    def _due(self) -> tuple[list[Link], list[Link]]:
        """Return the links in which to start or renew the conversation, and those in which to end it."""
        wanted = []
        if own_conversations(self._gate):
            wanted = self._links.all()
        told_at = self._told_at.copy()
        now = time.monotonic()
        to_start = [link for link in wanted if link not in told_at or now - told_at[link] >= _RENEW_SECONDS]
        return to_start, [link for link in told_at if link not in wanted]

    def _tell(self) -> None:
        with self._lock:
            to_start, to_end = self._due()
            # This is recorded first, or two workspaces that link each other would tell each other for ever.
            self._told_at |= dict.fromkeys(to_start, time.monotonic())
            running = []
            for link in to_end:
                del self._told_at[link]
                peer = self._links.peer(link)
                if peer.is_running:
                    running.append(link)
                else:
                    forget_conversation(peer.state, self._id)
            reach = Reach(self._links, to_start + running, here=False)
            reach.send(
                LINKED_CONVERSATION, lambda link: LinkedConversationRequest(self._id, link in to_start)
            )()
