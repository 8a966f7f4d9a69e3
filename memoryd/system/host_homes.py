"""Find the folder in which an agent host keeps its own files."""

import os

# For each host: the variable that moves its folder, the variable's default, and the path below that.
_PLACES = {
    "claude": ("CLAUDE_CONFIG_DIR", "~/.claude", ""),
    "codex": ("CODEX_HOME", "~/.codex", ""),
    "opencode": ("XDG_DATA_HOME", "~/.local/share", "opencode"),
    "hermes": ("HERMES_HOME", "~/.hermes", ""),
    "openclaw": ("OPENCLAW_STATE_DIR", "~/.openclaw", ""),
}


def host_home(host: str) -> str:
    """Return the absolute path of a host's folder, which may not exist."""
    variable, default, below = _PLACES[host]
    return os.path.abspath(os.path.join(os.path.expanduser(os.environ.get(variable) or default), below))
