"""Read the parts of a `load` from the disk as it is now."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

from memoryd.api.search import SearchHit
from memoryd.context.load.parts import Part
from memoryd.context.load.replaced import replaced_lines, unmarked, without_replaced
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.abstract import parse_topic
from memoryd.notes.items import has_expired
from memoryd.notes.pieces import Piece, is_unfilled
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import ABSTRACT_NAME, CORE_FILES, MEMORY_FOLDER, SESSION_STATE
from memoryd.text.dates import find_date
from memoryd.text.terms import count_tokens
from memoryd.workspace.sharing import Sharing
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_LESSONS_FOLDER = f"{MEMORY_FOLDER}/lessons"
_ENTRY_POINTS = ("AGENTS.md", "CLAUDE.md", "SOUL.md", "USER.md", "README.md")
# Words in a heading that mark its section as rules or preferences.
_RULES = re.compile(
    r"rule|prefer|principle|convention|polic|guideline|style|always|never|must|about (?:me|the user)"
    r"|规则|规范|偏好|原则|约定|习惯|喜好|禁止|铁律|红线|准则|关于",
    re.IGNORECASE,
)
_WHOLE_ENTRY_TOKENS = 150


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
        self._core_files = list(filter(None, map(self._read, self._one_path_per_file(CORE_FILES))))

    @cached_property
    def _sharing(self) -> Sharing:
        return Sharing(self._workspace)

    def may_show(self, path: str) -> bool:
        """Whether a note may be shown. If it is a symlink, its target must not be personal either."""
        return not self._shared or self._sharing.allows(path)

    def core(self) -> tuple[list[Part], list[Part]]:
        """Return the P0 items of each core file, and the rest of each with rules and preferences first."""
        permanent_parts = []
        other_parts = []
        for source in self._core_files:
            pieces = self._pieces(source)
            permanent = [piece for piece in pieces if piece.permanent]
            others = [piece for piece in pieces if not piece.permanent]
            others.sort(key=lambda piece: not _RULES.search(" ".join(piece.titles)))
            permanent_parts.append(Part("p0", source.path, f"{source.path}: P0, always true", 12, permanent))
            other_parts.append(Part("core", source.path, source.path, 5, others))
        return permanent_parts, other_parts

    def outline(self, path: str) -> Part:
        """Return a core file's headings with their line ranges. The outermost are the most wanted."""
        source = next(core for core in self._core_files if core.path == path)
        expired = [item for item in source.items if has_expired(item.expires, self._today)]
        sections = sorted(source.outline.sections(len(source.text)), key=lambda section: section[0].level)
        pieces = []
        for heading, end in sections:
            if any(item.start <= heading.start < item.end for item in expired):
                continue
            first = source.lines.number_at(heading.start) + 1
            last = source.lines.number_at(end - 1) + 1
            line = f"{'#' * heading.level} {self._mask(heading.title)} :{first}-{last}"
            pieces.append(Piece(line, first, last))
        return Part("outline", "", f"{path}: outline, with lines", 3, pieces)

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
            parts.append(Part("passage", hit["path"], label, 2.5, [piece], workspace=linked))
        return parts

    def session_state(self, weight: float) -> Part:
        """Return the session state. The part is empty if the file is missing or is an unfilled template."""
        paths = (SESSION_STATE, posixpath.basename(SESSION_STATE))  # Some agents keep it at the root.
        for source in filter(None, map(self._read, paths)):
            pieces = self._pieces(source)
            if not is_unfilled(pieces):
                return Part("state", source.path, source.path, weight, pieces)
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
        """Yield this user's logs of today and yesterday, newest entry first, without what was replaced."""
        logs = list(self._recent_logs())
        replaced = set()
        if logs:
            replaced = replaced_lines([*self._core_files, *self._lessons(), *(log for log, _, _ in logs)])
        for log, label, weight in logs:
            entries = list(_log_entries(without_replaced(self._pieces(log), log, replaced)))
            entries.reverse()
            title = f"{log.path}: {label}, newest first"
            yield Part("log", log.path, title, weight, entries, newest_first=True)

    def _lessons(self) -> Iterator[OpenNote]:
        paths = self._workspace.scope.scan(_LESSONS_FOLDER).files
        return filter(None, map(self._read, paths))

    def _recent_logs(self) -> Iterator[tuple[OpenNote, str, float]]:
        """Yield each log of today and yesterday, with the name of its day and its weight."""
        folder = self._team.log_folder
        if not self._workspace.scope.trusts(folder):
            return
        try:
            names = sorted(os.listdir(self._workspace.file(folder)), reverse=True)
        except OSError:
            return
        yesterday = self._today - timedelta(days=1)
        for day, label, weight in ((self._today, "today", 2.5), (yesterday, "yesterday", 1.5)):
            paths = [f"{folder}/{name}" for name in names if find_date(name) == day]
            for source in filter(None, map(self._read, paths)):
                yield source, label, weight

    def entry_points(self) -> Part:
        """Return one line that names the files to start from, such as AGENTS.md."""
        scope = self._workspace.scope
        found = [path for path in _ENTRY_POINTS if path in scope.scan(path).files and self.may_show(path)]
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
        paths = [f"{MEMORY_FOLDER}/{file}" for file in topic.files]
        return all(os.path.isfile(self._workspace.file(path)) and self.may_show(path) for path in paths)

    def _one_path_per_file(self, paths: tuple[str, ...]) -> list[str]:
        """Of several paths that lead to the same file, keep only the first."""
        path_by_file = {os.path.realpath(self._workspace.file(path)): path for path in reversed(paths)}
        return list(reversed(path_by_file.values()))

    def _read(self, path: str) -> OpenNote | None:
        if not self.may_show(path):
            return None
        return OpenNote.if_readable(self._workspace, path, self._masked)

    def _mask(self, text: str) -> str:
        if self._masked:
            return mask_secrets(text)
        return text

    def _pieces(self, source: OpenNote) -> list[Piece]:
        pieces = []
        for piece in source.pieces(self._today):
            text = self._mask(unmarked(piece.text.replace("\r", "")))
            pieces.append(replace(piece, text=text, heading=self._mask(piece.heading)))
        return pieces


def _log_entries(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Join the pieces of each short section, so that it is shown whole or not at all.

    The pieces of a long section, and those directly under the log's title, stay separate.
    """
    for heading, group in itertools.groupby(pieces, key=lambda piece: piece.heading):
        section = list(group)
        text = "\n".join(piece.text for piece in section)
        if heading.startswith("##") and count_tokens(text) <= _WHOLE_ENTRY_TOKENS:
            yield Piece(text, section[0].first, section[-1].last, heading)
        else:
            yield from section
