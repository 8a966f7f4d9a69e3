"""Decide which requests another workspace's daemon answers in this one's place."""

import contextlib
import html
import os
from collections.abc import Callable

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import CONTEXT_TAG, Json
from memoryd.api.signals import MAX_ID_CHARS, HookRequest
from memoryd.api.validate import build
from memoryd.config.links import linked_workspaces
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.linked.peer import Peer
from memoryd.daemon.linked.writes import forward_write, note_paths
from memoryd.daemon.settings import Settings
from memoryd.system.paths import names_memory

_WAIT_SECONDS = 30  # enough to start a daemon on a busy machine; a hook has a shorter deadline of its own


class Forwarder:
    """Passes on directed writes. In a worktree that shares a memory, it also passes on hooks and `get`."""

    def __init__(
        self, settings: Settings, gate: Gatekeeper, with_recall: Callable[[HookRequest, str], str]
    ) -> None:
        self._settings = settings
        self._gate = gate
        self._with_recall = with_recall

    def forward(self, method: str, params: Json) -> Json | None:
        """Return the other daemon's result for a valid request, or None if this daemon is to answer."""
        workspace = self._settings.workspace
        if workspace.main_checkout and method == "hook":
            return self._hook(workspace.main_checkout, params)
        if workspace.main_checkout and method == "get" and not params.get("workspace"):
            return self._get(workspace.main_checkout, params)
        return forward_write(workspace.root, method, params)

    def _hook(self, main: str, params: Json) -> Json | None:
        """Have the main checkout inject, capture and save. The conversation shuts both gates.

        Recall is left to this daemon, which has the worktree's own notes as well as the memory.
        """
        request: HookRequest = build(HookRequest, params, camel=True)
        if request.event == "end":
            peer = Peer(main)
            if peer.is_running:
                with contextlib.suppress(MemorydError):  # its conversation then times out
                    peer.send("hook", params)()
            return None
        self._gate.start_conversation(request.id[:MAX_ID_CHARS])
        notice = f"This worktree's memory is in {main}. Its own MEMORY.md and memory/ are an unused copy.\n"
        if request.limit < 10 * len(notice):
            notice = ""
        shortened = params | {"limit": request.limit - len(html.escape(notice).encode()), "recall": False}
        context = Peer(main).send("hook", shortened, _WAIT_SECONDS)()["context"]
        given = context.removeprefix(f"<{CONTEXT_TAG}>\n").removesuffix(f"\n</{CONTEXT_TAG}>")
        if given and (request.event != "prompt" or request.missed):
            given = notice + given
        return {"context": self._with_recall(request, given)}

    def _get(self, main: str, params: Json) -> Json | None:
        """Read a relative path such as MEMORY.md in the main checkout, which is what an anchor means."""
        if not any(names_memory(path, main) for path in note_paths(params["path"])):
            return None
        result = Peer(main).send("get", params, _WAIT_SECONDS)()
        if result["status"] == "ok":
            result["path"] = os.path.join(main, result["path"])
            result["workspace"] = linked_workspaces(self._settings.workspace.root)[0].name
        return result
