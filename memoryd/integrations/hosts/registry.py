"""List the hosts that `memoryd connect` knows.

The command line reads the names as it starts. So each host is given by its import path, and is imported
only when it is needed.
"""

HOSTS = {
    "claude": "memoryd.integrations.hosts.claude:CLAUDE",
    "codex": "memoryd.integrations.hosts.codex:CODEX",
    "cursor": "memoryd.integrations.hosts.cursor:CURSOR",
    "gemini": "memoryd.integrations.hosts.gemini:GEMINI",
    "hermes": "memoryd.integrations.hosts.hermes:HERMES",
    "opencode": "memoryd.integrations.hosts.opencode:OPENCODE",
    "openclaw": "memoryd.integrations.hosts.openclaw:OPENCLAW",
    "openspec": "memoryd.integrations.hosts.openspec:OPENSPEC",
}
