"""Carry out what `janitor --suggest` proposes."""

from datetime import date

from memoryd.api.errors import MemorydError, describe
from memoryd.api.janitor import ExpireRequest, JanitorRequest
from memoryd.api.move import AppliedSuggestion, AppliedSuggestions, Suggestion
from memoryd.api.operation import Written
from memoryd.janitor.expire import expire
from memoryd.janitor.suggest import core_files, size_of, suggestions_for
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.system.steps import Steps
from memoryd.text.periods import read_day
from memoryd.workspace.workspace import Workspace
from memoryd.writing.move.move import Mover


def apply_suggestions(
    request: JanitorRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[AppliedSuggestions]:
    """Move or archive each suggested part of the core files."""
    if request.today:
        today = read_day("today", request.today)
    workspace.git.require_no_operation()
    yield from journal.recover()
    run = _Run(workspace, journal, today)
    for core in core_files(workspace):
        yield from run.shrink(core)
    if run.result["changedPaths"]:
        yield from journal.settle()
    return run.result


class _Run:
    """Applies suggestions one at a time, and gathers the result."""

    def __init__(self, workspace: Workspace, journal: Journal, today: date) -> None:
        self._workspace = workspace
        self._journal = journal
        self._today = today
        self._mover = Mover(workspace, journal)
        self.result: AppliedSuggestions = {
            "today": today.isoformat(),
            "suggestions": [],
            "sizes": [],
            "errors": [],
            "changedPaths": [],
            "warnings": [],
        }

    def shrink(self, core: OpenNote) -> Steps[None]:
        """Apply suggestions to a core file until it has none.

        They are worked out again after each change. So no address is stale, even if an editor saves the
        file meanwhile, and a second run finds nothing to do.
        """
        refused: set[str] = set()
        try:
            while (yield from self._apply_next(core.path, refused)):
                yield None
        except (MemorydError, OSError) as error:
            self.result["errors"].append(f"{describe(error).rstrip('.')}. Run it again once that is fixed.")

        after = OpenNote.if_readable(self._workspace, core.path) or core
        budget = self._workspace.config.check.core_tokens
        self.result["sizes"].append(
            {"path": core.path, "before": size_of(core), "after": size_of(after), "budget": budget}
        )

    def _apply_next(self, path: str, refused: set[str]) -> Steps[bool]:
        """Apply the last suggestion whose text has not been refused. Return False if there is none."""
        with self._journal.lock:
            source = self._mover.open(path)
            found = suggestions_for(source, self._workspace, self._today, self._mover.incoming, refused)
            if not found:
                return False
            suggestion = found[0]
            start, _ = source.lines.span(suggestion["line"] - 1)
            _, end = source.lines.span(suggestion["endLine"] - 1)
            if suggestion["action"] == "move":
                try:
                    moved = self._mover.move(source, start, end)
                except MemorydError as error:
                    refused.add(source.text[start:end])
                    self.result["errors"].append(f"{suggestion['address']} was not moved. {error}")
                    return True
                if not moved["changedPaths"]:
                    refused.add(source.text[start:end])
                self._record(suggestion, moved["path"], moved["undo"], moved)
                return True
        # The address of such a suggestion is a heading, so it can't go stale.
        request = ExpireRequest(suggestion["address"])
        entry = yield from expire(request, self._workspace, self._journal, self._today)
        self._record(suggestion, entry["path"], f"memoryd restore {entry['id']}", entry)
        return True

    def _record(self, suggestion: Suggestion, path: str, undo: str, written: Written) -> None:
        applied: AppliedSuggestion = {**suggestion, "path": path, "undo": undo}
        result = self.result
        result["suggestions"].append(applied)
        result["changedPaths"] = sorted({*result["changedPaths"], *written["changedPaths"]})
        result["warnings"] = list(dict.fromkeys(result["warnings"] + written["warnings"]))
