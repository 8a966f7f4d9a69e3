"""Carry out what `janitor --suggest` proposes."""

from datetime import date

from memoryd.api.janitor import JanitorRequest
from memoryd.api.move import AppliedSuggestions
from memoryd.journal.journal import Journal
from memoryd.system.steps import Steps
from memoryd.workspace.workspace import Workspace


def apply_suggestions(
    request: JanitorRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[AppliedSuggestions]:
    """Move or archive each suggested part of the core files."""
    yield from journal.recover()
    raise NotImplementedError
