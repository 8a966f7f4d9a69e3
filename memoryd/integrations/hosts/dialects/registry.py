"""Choose the dialect in which to read an event."""

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.dialects.claude import CLAUDE
from memoryd.integrations.hosts.dialects.codex import CODEX
from memoryd.integrations.hosts.dialects.cursor import CURSOR
from memoryd.integrations.hosts.dialects.dialect import Dialect
from memoryd.integrations.hosts.dialects.gemini import GEMINI
from memoryd.integrations.hosts.dialects.generic import GENERIC

DIALECTS = {"claude": CLAUDE, "codex": CODEX, "cursor": CURSOR, "gemini": GEMINI, "generic": GENERIC}


def dialect_for(host: str, payload: Json) -> Dialect | None:
    """Return the host's dialect if it has the event, or else the first that does.

    The host that the command names may not be the sender: Cursor also runs Claude Code's hooks.
    """
    for dialect in (DIALECTS.get(host, GENERIC), *DIALECTS.values()):
        if dialect.event(payload):
            return dialect
    return None
