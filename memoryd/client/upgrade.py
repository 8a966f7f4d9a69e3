"""A newer client replaces an older daemon, and never the reverse."""

import re

from memoryd import __version__
from memoryd.system.paths import State

_STAGES = {"dev": -4, "a": -3, "b": -2, "rc": -1, "post": 1}


def older_daemon(state: State) -> str | None:
    """The version that the daemon left in the state folder, if it is older than ours."""
    try:
        with open(state.version, errors="replace") as file:
            version = file.read().strip()
    except OSError:
        return None
    return version if version and version != __version__ and _order(version) < _order(__version__) else None


def _order(version: str) -> tuple[int, ...]:
    """Enough of PEP 440 for our own releases: `packaging` would slow every command."""
    release, *later = re.split(r"\.?(dev|a|b|rc|post)", version.partition("+")[0])
    numbers = [*map(int, re.findall(r"\d+", release)), 0, 0, 0][:4]
    return (*numbers, *(_STAGES.get(part, int(part) if part.isdigit() else 0) for part in later), 0)
