"""A newer client replaces an older daemon, and never the reverse."""

import re

from memoryd import __version__
from memoryd.system.paths import State

# Pre-releases sort before the release itself, which counts as 0.
_STAGE_RANKS = {"dev": -4, "a": -3, "b": -2, "rc": -1, "post": 1}


def older_daemon(state: State) -> str | None:
    """Return the version that the daemon recorded in the state folder, if it is older than this one."""
    try:
        with open(state.version, errors="replace") as file:
            version = file.read().strip()
    except OSError:
        return None
    if not version or version == __version__:
        return None
    if _version_key(version) < _version_key(__version__):
        return version
    return None


def _version_key(version: str) -> tuple[int, ...]:
    """Return a key that sorts versions from oldest to newest.

    It covers only as much of PEP 440 as our releases use, since `packaging` would slow every command.
    """
    public_version = version.partition("+")[0]
    release, *suffix_parts = re.split(r"\.?(dev|a|b|rc|post)", public_version)
    numbers = [int(number) for number in re.findall(r"\d+", release)]
    key = [*numbers, 0, 0, 0][:4]  # padded, so that 0.10 equals 0.10.0
    for part in suffix_parts:
        if part.isdigit():
            key.append(int(part))
        else:
            key.append(_STAGE_RANKS.get(part, 0))
    return (*key, 0)
