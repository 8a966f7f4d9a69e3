"""Add text to a log, under the time of day."""

from datetime import datetime

from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.workspace.workspace import Workspace
from memoryd.writing import note_writes


def add_to_log(
    workspace: Workspace,
    journal: Journal,
    log: OpenNote,
    now: datetime,
    body: str,
    title: str = "",
    must_expire: bool = False,
) -> int:
    """Add `body` to a log, and return its first line.

    It goes under a heading with the time, so that it never falls under the title of an earlier text.
    Texts with no title that are written in the same minute share their heading.
    """
    heading = f"## {now:%H:%M} {title}".rstrip()
    last = next((node for node in reversed(log.outline.nodes) if node.opens_section), None)
    if not title and last and log.text[last.start : last.end].strip() == heading:
        return note_writes.add(workspace, journal, log, body, must_expire=must_expire)
    return note_writes.add_section(workspace, journal, log, heading, body, must_expire)


def quoted(text: str) -> str:
    """Return the text as a block quote, the form in which a log holds turns and old session states."""
    return "".join(f"> {line}".rstrip() + "\n" for line in text.strip().splitlines())
