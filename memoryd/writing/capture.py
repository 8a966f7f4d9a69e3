"""Write a conversation's turns to the log. What was said stays plain text, even if it looks like markup."""

import re
from datetime import datetime

from memoryd.api.protocol import CONTEXT_TAG
from memoryd.journal.journal import Journal
from memoryd.notes.tags import escape_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing.daily_log import add_to_log, quoted
from memoryd.writing.placement import open_log

_MAX_CHARS = 4000
_INJECTED_CONTEXT = re.compile(rf"<{CONTEXT_TAG}>.*?(?:</{CONTEXT_TAG}>|\Z)", re.DOTALL)
_OPENERS = r"(?:[ \t>]|[-+*] |\d{1,9}[.)] )*+"  # a block may start inside a quote or a list item
_CODE_BLOCK = re.compile(
    rf"^{_OPENERS}(`{{3,}}(?!.*`)|~{{3,}})(?s:.*?)(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)", re.MULTILINE
)
# A colour code goes as a whole, or its digits would stick to the word or the secret after it.
_CONTROL_CHAR = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
# These two match the places where a backslash keeps the text from opening a block, a comment or a link.
_BLOCK_MARKUP = re.compile(
    r"^(?:[ \t]*(?=[-=_*]{2,}[ \t]*$)|(?:[ \t]|[-+*] |\d{1,9}[.)] )*+(?=[#|>]))", re.MULTILINE
)
_INLINE_MARKUP = re.compile(r"(?=<[!a-zA-Z/?]|%%|\[)|(?<=%)(?=%)")


def plain_text(said: str) -> str:
    """Return a turn with LF line ends, and without control characters and what a hook injected."""
    text = said.encode(errors="replace").decode()  # a lone surrogate could not be written
    text = "\n".join(text.splitlines())
    text = _INJECTED_CONTEXT.sub("", text)
    return _CONTROL_CHAR.sub("", text)


def as_text(said: str) -> str:
    """Make a turn safe to store: drop injected context and code blocks, mask secrets, and escape markup."""
    text = _CODE_BLOCK.sub("", plain_text(said))
    text = mask_secrets(text)
    text = re.sub(r"\n\s*\n", "\n\n", text).strip()
    if len(text) > _MAX_CHARS:
        text = text[:_MAX_CHARS] + "…"
    text = escape_tags(text)
    text = _BLOCK_MARKUP.sub(r"\g<0>\\", text)
    return _INLINE_MARKUP.sub(r"\\", text)


def quote_turn(speaker: str, said: str) -> str:
    """Return a turn as it will stand in the log, or "" if nothing is left of it."""
    text = as_text(said)
    if not text:
        return ""
    return quoted(f"**{speaker}:** {text}")


def write_turn(quote: str, workspace: Workspace, journal: Journal, at: datetime) -> None:
    """Add a quoted turn to the log, under the time at which it was said."""

    def write() -> None:
        log = open_log(workspace, Team(workspace), at.date(), quote)
        add_to_log(workspace, journal, log, at, quote)

    journal.retrying(write)
