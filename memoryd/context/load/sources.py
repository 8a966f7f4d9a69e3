"""Read the parts of a `load` from the disk as it is now."""

import bisect
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property

from memoryd.api.search import SearchHit
from memoryd.context.load.logs import age_in_words, log_part, logs_by_day
from memoryd.context.load.noise import without_conflict_markers, without_noise
from memoryd.context.load.parts import Part, find_leads
from memoryd.context.load.replaced import replaced_lines, unmarked, without_replaced
from memoryd.context.load.rules import find_rules
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.abstract import parse_topic
from memoryd.notes.pieces import Piece, is_unfilled
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import ABSTRACT_NAME, CORE_FILES, MEMORY_FOLDER, SESSION_STATE
from memoryd.workspace.sharing import Sharing
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_LESSONS_FOLDER = f"{MEMORY_FOLDER}/lessons"
_ENTRY_POINTS = ("AGENTS.md", "CLAUDE.md", "SOUL.md", "README.md")
_USER_FILE = "USER.md"
_LOG_WEIGHTS = (3, 1.5)  # of the latest day that has a log, and of the one before it
_MAX_DAYS_BETWEEN_LOGS = 14
_MAX_EMPTY_DAYS = 30  # An editor may make a log from a template every day.


class Sources:
    """Reads each source of a `load` as a part.

    `shared` means that other people read the conversation, so nothing personal is shown. `masked` hides
    secrets.
    """

    def __init__(self, workspace: Workspace, today: date, shared: bool, masked: bool) -> None:
        self._workspace = workspace
        self._today = today
        self._shared = shared
        self._masked = masked
        self._team = Team(workspace)
        self._conflicted: set[str] = set()
        self._pieces_by_path: dict[str, list[Piece]] = {}
        paths = (_USER_FILE, f"{self._team.log_folder}/{_USER_FILE}", *CORE_FILES)
        self._core_files = list(filter(None, map(self._read, self._one_path_per_file(paths))))

    @cached_property
    def _sharing(self) -> Sharing:
        return Sharing(self._workspace)

    def may_show(self, path: str) -> bool:
        """Whether a note may be shown. If it is a symlink, its target must not be personal either."""
        if self._workspace.areas.of(path).role == "conversation":  # It holds text from anywhere.
            return False
        return not self._shared or self._sharing.allows(path)

    def core(self) -> tuple[list[Part], list[Part]]:
        """Return the P0 items of USER.md and of each core file, and the rest of each."""
        permanent_parts = []
        other_parts = []
        for source in self._core_files:
            pieces = self._pieces(source)
            permanent = [piece for piece in pieces if piece.permanent]
            others = [piece for piece in pieces if not piece.permanent]
            label = self._label(source)
            permanent_parts.append(
                Part("p0", source.path, f"{label}: P0, always true", 24, permanent, find_leads(permanent))
            )
            other_parts.append(Part("core", source.path, label, 8, others, find_leads(others)))
        return permanent_parts, other_parts

    def divide(self, core: Part, path: str) -> list[Part]:
        """Divide the part of a core file that does not fit into its rules, an outline, and its other text.

        `path` is the file's path in this workspace. The part may have another, if it comes from a link.
        """
        rules = find_rules(core.pieces, core.leads)
        found = set(rules)
        others = [piece for piece in core.pieces if piece not in found]
        others.sort(key=lambda piece: piece.text.startswith("|"))  # A table is for looking things up.
        other_weight = core.weight
        if rules:
            other_weight *= 0.4
        rules_label = f"{core.label}: rules and preferences"
        outline_label = f"{core.label}: outline, with lines"
        outline = self._outline(path, others)
        parts = [
            replace(core, label=rules_label, weight=core.weight * 2, pieces=rules),
            Part("outline", "", outline_label, other_weight / 2, outline, workspace=core.workspace),
            replace(core, weight=other_weight, pieces=others),
        ]
        return [replace(part, taken=set()) for part in parts if part.pieces]

    def _outline(self, path: str, pieces: list[Piece]) -> list[Piece]:
        """Return the headings above these pieces, with their line ranges. The outermost come first."""
        source = next(core for core in self._core_files if core.path == path)
        starts = sorted(piece.first for piece in pieces)
        sections = sorted(source.outline.sections(len(source.text)), key=lambda section: section[0].level)
        headings = []
        for heading, end in sections:
            first = source.lines.number_at(heading.start) + 1
            last = source.lines.number_at(end - 1) + 1
            has_pieces = bisect.bisect_left(starts, first) < bisect.bisect_right(starts, last)
            is_whole_file = first == 1 and end == len(source.text)
            if has_pieces and not is_whole_file:
                line = f"{'#' * heading.level} {self._mask(heading.title)} :{first}-{last}"
                headings.append(Piece(line, first, last))
        return headings

    def passages(self, hits: list[SearchHit]) -> list[Part]:
        """Return a part for the snippet of each search hit."""
        parts = []
        for hit in hits:
            piece = Piece(self._mask(unmarked(hit["snippet"])), hit["startLine"], hit["endLine"])
            label = f"{hit['path']}:{piece.first}-{piece.last} ({hit['role']})"
            if linked := hit.get("workspace"):  # its own search has left out what may not be shown
                label = f"[{linked}] {label}"
            if (newer := hit.get("newer")) and (linked or self.may_show(newer["path"])):
                label += f", outdated by {newer['path']}:{newer['startLine']}"
            parts.append(Part("passage", hit["path"], label, 5, [piece], workspace=linked))
        return parts

    def session_state(self, weight: float) -> Part:
        """Return the session state. The part is empty if the file is missing or is an unfilled template."""
        paths = (SESSION_STATE, posixpath.basename(SESSION_STATE))  # Some agents keep it at the root.
        for source in filter(None, map(self._read, paths)):
            pieces = self._pieces(source)
            if not is_unfilled(pieces):
                return Part("state", source.path, self._label(source), weight, pieces, find_leads(pieces))
        return Part("state", "", "", weight, [])

    def abstract(self) -> Part:
        """Return the lines of the memory folder's abstract, without blank lines and comments."""
        path = f"{MEMORY_FOLDER}/{ABSTRACT_NAME}"
        pieces = []
        if source := self._read(path):
            for number, line in enumerate(source.text.replace("\r\n", "\n").split("\n"), 1):
                if not line.strip() or line.startswith("<!--"):
                    continue
                masked_line = self._mask(line)
                if self._may_quote(masked_line):
                    pieces.append(Piece(masked_line, number, number))
        return Part("abstract", path, path, 2.5, pieces)

    def logs(self) -> Iterator[Part]:
        """Yield this user's logs of the last two days that have any, without what was replaced."""
        days = list(self._latest_logs())
        if not days:
            return
        logs = [log for _, logs_of_day in days for log in logs_of_day]
        replaced = replaced_lines([*self._core_files, *self._lessons(), *logs])
        for (day, logs_of_day), weight in zip(days, _LOG_WEIGHTS, strict=False):
            for log in logs_of_day:
                pieces = list(without_replaced(self._pieces(log), log, replaced))
                sections = log.outline.sections(len(log.text))
                headings = {log.lines.number_at(heading.start) + 1: heading for heading, _ in sections}
                label = f"{self._label(log)}: {age_in_words(day, self._today)}"
                part = log_part(log.path, label, pieces, headings)
                yield replace(part, weight=weight / len(logs_of_day))

    def _lessons(self) -> Iterator[OpenNote]:
        paths = self._workspace.scope.scan(_LESSONS_FOLDER).files
        return filter(None, map(self._read, paths))

    def _latest_logs(self) -> Iterator[tuple[date, list[OpenNote]]]:
        """Yield the latest day whose logs say something, and the one before it unless that is long before."""
        if self._shared:
            return
        latest = None
        for day, paths in logs_by_day(self._workspace, self._team, self._today)[:_MAX_EMPTY_DAYS]:
            if latest and (latest - day).days > _MAX_DAYS_BETWEEN_LOGS:
                return
            if logs := [log for log in map(self._read, paths) if log and self._pieces(log)]:
                yield day, logs
                if latest:
                    return
                latest = day

    def entry_points(self) -> Part:
        """Return one line that names the files to start from, such as AGENTS.md."""
        scope = self._workspace.scope
        paths = map(scope.spelling, _ENTRY_POINTS)
        found = [path for path in paths if path in scope.scan(path).files and self.may_show(path)]
        pieces = []
        if found:
            pieces.append(Piece(", ".join(found), 0, 0))
        return Part("entry", "", "Start from", 2, pieces)

    def _may_quote(self, line: str) -> bool:
        """Whether a line of the abstract may be shown.

        An abstract draws on personal notes too. Only a topic names the notes that it came from, so a shared
        conversation gets only topics, and only those whose notes may all be shown.
        """
        if not self._shared:
            return True
        topic = parse_topic(line)
        if topic is None:
            return False
        paths = topic.paths(MEMORY_FOLDER)
        return all(os.path.isfile(self._workspace.file(path)) and self.may_show(path) for path in paths)

    def _one_path_per_file(self, paths: tuple[str, ...]) -> list[str]:
        """Of several paths that lead to the same file, keep only the first."""
        path_by_file = {self._workspace.scope.real_file(path): path for path in reversed(paths)}
        return list(reversed(path_by_file.values()))

    def _read(self, path: str) -> OpenNote | None:
        if not self.may_show(path):
            return None
        note = OpenNote.if_readable(self._workspace, path, self._masked)
        if note is None:
            return None
        # The markers go before the note is parsed, because "=======" makes a heading of the line above it.
        text = without_conflict_markers(note.text)
        if text == note.text:
            return note
        self._conflicted.add(path)
        return OpenNote(self._workspace, path, opening=text)

    def _label(self, source: OpenNote) -> str:
        if source.path in self._conflicted:
            return f"{source.path} (with both sides of an unresolved merge)"
        return source.path

    def _mask(self, text: str) -> str:
        if self._masked:
            return mask_secrets(text)
        return text

    def _pieces(self, source: OpenNote) -> list[Piece]:
        if source.path not in self._pieces_by_path:
            pieces = []
            for piece in source.pieces(self._today):
                text = self._mask(unmarked(piece.text.replace("\r", "")))
                pieces.append(replace(piece, text=text, heading=self._mask(piece.heading)))
            self._pieces_by_path[source.path] = without_noise(pieces)
        return self._pieces_by_path[source.path]
