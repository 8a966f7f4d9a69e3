"""List the hosts that `memoryd connect` knows.

The command line reads the names as it starts. So each host is given by its import path, and is imported
only when it is needed.
"""

HOSTS = {
    "claude": "memoryd.integrations.hosts.claude:CLAUDE",
    "codex": "memoryd.integrations.hosts.codex:CODEX",
    "cursor": "memoryd.integrations.hosts.cursor:CURSOR",
    "opencode": "memoryd.integrations.hosts.opencode:OPENCODE",
    "openclaw": "memoryd.integrations.hosts.openclaw:OPENCLAW",
    "openspec": "memoryd.integrations.hosts.openspec:OPENSPEC",
}


def __getattr__(name: str) -> object:
    """Import a host on demand, for `from memoryd.integrations.hosts.registry import CLAUDE`."""
    if name.lower() not in HOSTS:
        raise AttributeError(name)
    from pkgutil import resolve_name

    return resolve_name(HOSTS[name.lower()])
