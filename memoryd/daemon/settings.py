"""The config in force. A file that breaks leaves the last good one running."""

import logging
import math
import threading
from collections.abc import Callable

from memoryd.api.errors import ConfigError
from memoryd.api.problems import Problem
from memoryd.config.load import load_config
from memoryd.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Settings:
    """Holds the workspace with its current config. Read `workspace` anew for each request."""

    def __init__(self, root: str) -> None:
        config, self._ignored = load_config(root)
        self._own = load_config(root, shared=False)[0]
        self._lock = threading.Lock()
        self.workspace = Workspace(root, config)
        self.failure: Problem | None = None  # why the config files were refused
        self.on_change: list[Callable[[], None]] = []

    @property
    def problems(self) -> list[Problem]:
        return [self.failure] if self.failure else self._ignored

    def idle_seconds(self, trusted: bool) -> float:
        """How long an unused daemon stays. Unless it is `trusted`, a repository can only shorten that."""
        configs = [self.workspace.config] if trusted else [self.workspace.config, self._own]
        return 60 * min(config.daemon.idle_minutes or math.inf for config in configs)

    def reload(self) -> None:
        """Read the files again, and tell the listeners if a setting has changed."""
        if self.workspace.scope.presence.why_away():  # then its config is away too, and not deleted
            return
        with self._lock:
            changed = self._read_files()
        if changed:
            log.info("config changed")
            for listener in self.on_change:
                listener()

    def _read_files(self) -> bool:
        try:
            config, self._ignored = load_config(self.workspace.root)
            self._own = load_config(self.workspace.root, shared=False)[0]
        except ConfigError as error:
            failure = Problem(
                "config-broken", f"{error} The last good config is still in use.", fix=error.fix
            )
            if failure != self.failure:
                log.warning("config refused", extra={"error": str(error)})
            self.failure = failure
            return False
        self.failure = None
        if config == self.workspace.config:
            return False
        self.workspace = Workspace(self.workspace.root, config)
        return True
