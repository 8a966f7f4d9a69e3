"""The config in force. A file that breaks leaves the last good one running."""

import logging
import math
import threading

from memoryd.api.errors import ConfigError
from memoryd.config.load import load_config
from memoryd.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Settings:
    def __init__(self, root: str) -> None:
        config, self._ignored = load_config(root)
        self._own = load_config(root, shared=False)[0]
        self._lock = threading.Lock()
        self.workspace = Workspace(root, config)
        self.error: str | None = None

    @property
    def warnings(self) -> list[str]:
        return [f"{self.error} The last good config is still in use."] if self.error else self._ignored

    def idle_seconds(self, trusted: bool) -> float:
        """How long an unused daemon stays. Unless it is `trusted`, a repository can only shorten that."""
        configs = [self.workspace.config] if trusted else [self.workspace.config, self._own]
        return 60 * min(config.daemon.idle_minutes or math.inf for config in configs)

    def reload(self) -> bool:
        """Read the files again. True if a setting changed."""
        if self.workspace.scope.presence.why_away():  # its config is away with it, and not deleted
            return False
        with self._lock:
            try:
                config, self._ignored = load_config(self.workspace.root)
                self._own = load_config(self.workspace.root, shared=False)[0]
            except ConfigError as error:
                if str(error) != self.error:
                    log.warning("config refused", extra={"error": str(error)})
                self.error = str(error)
                return False
            self.error = None
            if config == self.workspace.config:
                return False
            self.workspace = Workspace(self.workspace.root, config)
            log.info("config changed")
            return True
