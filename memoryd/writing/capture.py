"""A conversation's turns, for the daily log. What was said stays text, whatever it looks like."""

import re
from datetime import datetime

from memoryd.api.protocol import CONTEXT_TAG
from memoryd.journal.journal import Journal
from memoryd.notes.tags import defuse_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing import daily_log

_MAX_CHARS = 4000
_INJECTED = re.compile(rf"<{CONTEXT_TAG}>.*?(?:</{CONTEXT_TAG}>|\Z)", re.DOTALL)
_OPENERS = r"(?:[ \t>]|[-+*] |\d{1,9}[.)] )*+"  # a block may start inside a quote or a list item
_CODE = re.compile(rf"^{_OPENERS}(`{{3,}}(?!.*`)|~{{3,}})(?s:.*?)(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# What would open a block, a comment or a link.
_BLOCK = re.compile(
    r"^(?:[ \t]*(?=[-=_*]{2,}[ \t]*$)|(?:[ \t]|[-+*] |\d{1,9}[.)] )*+(?=[#|>]))", re.MULTILINE
)
_INLINE = re.compile(r"(?=<[!a-zA-Z/?]|%%|\[)|(?<=%)(?=%)")


def as_text(said: str) -> str:
    said = "\n".join(said.encode(errors="replace").decode().splitlines())
    said = mask_secrets(_CONTROL.sub("", _CODE.sub("", _INJECTED.sub("", said))))
    said = re.sub(r"\n\s*\n", "\n\n", said).strip()
    said = said if len(said) <= _MAX_CHARS else said[:_MAX_CHARS] + "…"
    return _INLINE.sub(r"\\", _BLOCK.sub(r"\g<0>\\", defuse_tags(said)))


def quote_turn(speaker: str, said: str) -> str:
    """A turn as it will stand in the log; empty if nothing is left of it."""
    text = as_text(said)
    return text and daily_log.quoted(f"**{speaker}:** {text}")


def write_turn(quote: str, workspace: Workspace, journal: Journal, at: datetime) -> None:
    def write() -> None:
        log = daily_log.open_log(workspace, Team(workspace), at.date(), quote)
        daily_log.add_to_log(workspace, journal, log, at, quote)

    journal.retrying(write)
