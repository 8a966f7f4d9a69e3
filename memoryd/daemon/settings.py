"""Hold the config that is in use. If a config file becomes invalid, the last good config stays."""

import logging
import math
import threading
from collections.abc import Callable

from memoryd.api.errors import ConfigError
from memoryd.api.problems import Problem
from memoryd.config.links import linked_folders
from memoryd.config.load import load_config
from memoryd.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Settings:
    """Holds the workspace with its current config. Read `workspace` anew for each request."""

    def __init__(self, root: str) -> None:
        config, self._ignored_keys = load_config(root)
        self._user_config = load_config(root, shared=False)[0]
        self._lock = threading.Lock()
        self.workspace = Workspace(root, config)
        self.failure: Problem | None = None  # why the config files were refused
        self.on_change: list[Callable[[], None]] = []

    @property
    def problems(self) -> list[Problem]:
        """Why the config files were refused, or else the warnings about keys that were ignored."""
        if self.failure:
            return [self.failure]
        return self._ignored_keys

    def idle_limit(self, trusted: bool) -> float:
        """Return the seconds after which an unused daemon exits.

        Unless the workspace is `trusted`, its memoryd.toml can only shorten the user's own limit.
        """
        minutes = self.workspace.config.daemon.idle_minutes or math.inf
        if not trusted:
            minutes = min(minutes, self._user_config.daemon.idle_minutes or math.inf)
        return 60 * minutes

    def reload(self) -> None:
        """Read the files again, and tell the listeners if a setting has changed."""
        # If the workspace is unmounted or moved, its config file only seems to be deleted.
        if self.workspace.scope.presence.why_missing():
            return
        with self._lock:
            changed = self._read_files()
        if changed:
            log.info("config changed")
            for listener in self.on_change:
                listener()

    def _read_files(self) -> bool:
        """Load the config files, or set `failure` if they are invalid. Return whether a setting changed."""
        try:
            config, self._ignored_keys = load_config(self.workspace.root)
            self._user_config = load_config(self.workspace.root, shared=False)[0]
            linked = linked_folders(self.workspace.root)
        except ConfigError as error:
            failure = Problem(
                "config-broken", f"{error} The last good config is still in use.", fix=error.fix
            )
            if failure != self.failure:
                log.warning("config refused", extra={"error": str(error)})
            self.failure = failure
            return False
        self.failure = None
        if config == self.workspace.config and linked == self.workspace.scope.selection.linked_folders:
            return False
        self.workspace = Workspace(self.workspace.root, config)
        return True
