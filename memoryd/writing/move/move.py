"""Move a section to a topic file, or back to its anchor.

The order of the writes, each durable before the next:

1. The target gets the text.
2. The other notes' links turn to it.
3. The source loses the text.

Until step 3 the text is in both notes, so no crash can lose it. Running the move again finds the copy from
step 1, and goes on from there.
"""

import shlex
from dataclasses import replace

from memoryd.api.errors import MemorydError, UsageError, describe
from memoryd.api.move import MoveRequest, MoveResult
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote, spliced
from memoryd.journal.rewrite import ChangedMeanwhileError
from memoryd.journal.spans import span_of
from memoryd.links.incoming import IncomingLinks
from memoryd.notes.move_anchors import read_move_anchor
from memoryd.notes.sections import section_address
from memoryd.system.steps import Steps
from memoryd.text.terms import count_tokens
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.locate import locate
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing.move.away import plan_away
from memoryd.writing.move.back import plan_back
from memoryd.writing.move.part import MovedPart, take_part
from memoryd.writing.move.plan import Plan, sections_titled
from memoryd.writing.move.topic import Topics


def move(request: MoveRequest, workspace: Workspace, journal: Journal) -> Steps[MoveResult]:
    """Move the text at an address."""
    workspace.git.require_no_operation()
    yield from journal.recover()
    # This is never retried, because in a changed note the address could mean other text.
    with journal.lock:
        address = locate(workspace, request.address)
        mover = Mover(workspace, journal)
        source = mover.open(address.path)
        result = mover.move(source, *span_of(source, address), request.to)
    yield from journal.settle()
    return result


class Mover:
    """Makes the moves of one operation. The caller holds the journal's lock during each."""

    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self._workspace = workspace
        self._journal = journal
        self.incoming = IncomingLinks(workspace)

    def open(self, path: str) -> OpenNote:
        """Open a note to move text out of, or raise an error that says why that can't be done."""
        if is_archive_entry(path):
            raise MemorydError(f"{path} is in the archive. Bring it back with `memoryd restore`.")
        if not path.lower().endswith(MARKDOWN):
            raise UsageError(
                f"{path} is not Markdown, so it has no sections. Name a section of a Markdown note."
            )
        Team(self._workspace).require_may_change(path)
        return OpenNote.to_change(self._workspace, path)

    def move(self, source: OpenNote, start: int, end: int, to: str | None = None) -> MoveResult:
        """Move the text between two offsets to the file `to`, or to one named for its heading."""
        topics = Topics(self._workspace, source.path)
        path = None
        if to is not None:
            path = topics.named(to)
        if done := self._moved_already(source, start, end, path):
            return done
        part = take_part(source, start, end)
        target = topics.open(path or topics.default(part, self.incoming.resolver))
        self.incoming.will_write(target.path)

        plan = None
        if path:
            plan = plan_back(self._workspace, self.incoming, part, target)
        warnings = []
        if plan is None:
            plan = plan_away(self._workspace, self.incoming, part, target)
            warnings = topics.warnings(target.path)
        topics.prepare(target.path)
        changed = self._write(part, target, plan)

        arrived = OpenNote(self._workspace, target.path, opening=plan.target_text)
        result = _result(part, arrived, plan.start, plan.end)
        result["anchor"] = plan.anchor
        result["links"] = plan.links + sum(len(edits) for _, edits in plan.others.edits)
        result["changedPaths"] = sorted(changed)
        result["warnings"] = plan.warnings + warnings
        return result

    def _write(self, part: MovedPart, target: OpenNote, plan: Plan) -> list[str]:
        """Write the notes in the safe order, and return their paths."""
        source = part.note
        if plan.target_text != target.text:
            self._journal.apply(
                self._workspace, replace(target.rewritten(plan.target_text), like=source.path)
            )
        try:
            for note, edits in plan.others.edits:
                self._journal.apply(self._workspace, note.rewritten(spliced(note.text, edits)))
            self._journal.apply(self._workspace, source.rewritten(plan.source_text))
        except (OSError, ChangedMeanwhileError) as error:
            raise MemorydError(
                f"The move stopped halfway: {describe(error).rstrip('.')}. The text is safe in "
                f"{target.path}, and may still be in {source.path} too. Run the move again to finish it."
            ) from error
        self.incoming.will_write(source.path)
        return [target.path, source.path, *(note.path for note, _ in plan.others.edits)]

    def _moved_already(self, source: OpenNote, start: int, end: int, to: str | None) -> MoveResult | None:
        """Answer for a move that is complete, as when its first answer was lost in a crash."""
        line = source.lines.line(source.lines.number_at(start))
        anchor = read_move_anchor(line, start)
        if not anchor:
            return None
        paths = self.incoming.resolver.resolve(anchor.link, source.path)
        topic = next((OpenNote.if_readable(self._workspace, path) for path in paths), None)
        if not topic or not (sections := sections_titled(anchor.title, topic)):
            return None
        moved = take_part(topic, *sections[-1])
        has_new_text = anchor.level and source.text[anchor.end : end].strip()
        if to not in (None, topic.path) or has_new_text:
            raise MemorydError(
                f"That line is the anchor of text that is in {topic.path} now. Move the text from there, or "
                f"name other lines of {source.path} by their numbers."
            )
        result = _result(moved, topic, moved.start, moved.end, source.path)
        result["anchor"] = line.strip()
        result["warnings"] = [f"The text was moved to {topic.path} before, so nothing changed."]
        return result


def _result(part: MovedPart, target: OpenNote, start: int, end: int, source: str | None = None) -> MoveResult:
    """Describe a part that now stands between two offsets of the target."""
    source = source or part.note.path
    line = target.lines.number_at(start) + 1
    end_line = target.lines.number_at(end - 1) + 1
    node = target.lines.node_at(start)
    address = f"{target.path}:{line}-{end_line}"
    if node and node.opens_section:
        address = section_address(target.path, target.lines, node)
    return {
        "source": source,
        "path": target.path,
        "line": line,
        "endLine": end_line,
        "heading": part.title,
        "text": part.text.replace("\r\n", "\n"),
        "tokens": count_tokens(part.text),
        "anchor": None,
        "links": 0,
        "undo": shlex.join(["memoryd", "move", address, "--to", source]),
        "changedPaths": [],
        "warnings": [],
    }
