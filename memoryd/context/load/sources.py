"""The parts of a `load`, read from the disk as it is now."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from memoryd.api.search import SearchHit
from memoryd.context.load.parts import Part
from memoryd.journal.open_note import OpenNote
from memoryd.notes.items import has_expired
from memoryd.notes.pieces import Piece, is_unfilled
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import ABSTRACT_NAME, CORE_FILES, MEMORY_FOLDER, SESSION_STATE
from memoryd.text.dates import find_date
from memoryd.text.terms import count_tokens
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_ENTRY_POINTS = ("AGENTS.md", "CLAUDE.md", "SOUL.md", "USER.md", "README.md")
_RULES = re.compile(
    r"rule|prefer|principle|convention|polic|guideline|style|always|never|must|about (?:me|the user)"
    r"|规则|规范|偏好|原则|约定|习惯|喜好|禁止|铁律|红线|准则|关于",
    re.IGNORECASE,
)
_WHOLE_ENTRY_TOKENS = 150


class Sources:
    def __init__(self, workspace: Workspace, today: date, shared: bool, masked: bool) -> None:
        self._workspace = workspace
        self._today = today
        self._shared = shared
        self._masked = masked
        self._mask = mask_secrets if masked else str
        self._team = Team(workspace)
        self._cores = list(filter(None, map(self._read, self._distinct(CORE_FILES))))

    def may_show(self, path: str) -> bool:
        """In a shared conversation, nothing personal: under its own path, or under its symlink's target."""
        if not self._shared:
            return True
        real = os.path.relpath(os.path.realpath(self._workspace.file(path)), self._workspace.root)
        for name in (path, real):
            area = self._workspace.areas.of(name)
            personal = posixpath.basename(name).upper() in ("MEMORY.MD", "USER.MD") or self._team.owner(name)
            # What is archived in memory/ came from the core file and the logs.
            archived = area.role == "archive" and MEMORY_FOLDER in name.split("/")
            if personal or archived or area.private or area.role in ("core", "log"):
                return False
        return True

    def _distinct(self, paths: tuple[str, ...]) -> list[str]:
        return list(
            {os.path.realpath(self._workspace.file(path)): path for path in reversed(paths)}.values()
        )[::-1]

    def _read(self, path: str) -> OpenNote | None:
        return OpenNote.if_there(self._workspace, path, self._masked) if self.may_show(path) else None

    def _pieces(self, source: OpenNote | None) -> list[Piece]:
        pieces = source.pieces(self._today) if source else []
        return [
            replace(p, text=self._mask(p.text.replace("\r", "")), heading=self._mask(p.heading))
            for p in pieces
        ]

    def core(self) -> tuple[list[Part], list[Part]]:
        """The P0 items of each core file, and the rest of each with its rules and preferences first."""
        permanent, rest = [], []
        for source in self._cores:
            pieces = self._pieces(source)
            forever, others = ([p for p in pieces if p.permanent is wanted] for wanted in (True, False))
            others.sort(key=lambda piece: not _RULES.search(" ".join(piece.titles)))
            permanent.append(Part("p0", source.path, f"{source.path}: P0, always true", 12, forever))
            rest.append(Part("core", source.path, source.path, 5, others))
        return permanent, rest

    def outline(self, path: str) -> Part:
        """A core file's headings with their lines, the outermost first."""
        source = next(core for core in self._cores if core.path == path)
        gone = [item for item in source.items if has_expired(item.expires, self._today)]
        pieces = []
        for heading, end in sorted(source.outline.sections(len(source.text)), key=lambda s: s[0].level):
            if not any(item.start <= heading.start < item.end for item in gone):
                first, last = (source.lines.number_at(offset) + 1 for offset in (heading.start, end - 1))
                line = f"{'#' * heading.level} {self._mask(heading.title)} :{first}-{last}"
                pieces.append(Piece(line, first, last))
        return Part("outline", "", f"{path}: outline, with lines", 3, pieces)

    def passages(self, results: list[SearchHit]) -> list[Part]:
        parts = []
        for result in results:
            path, first, last = result["path"], result["startLine"], result["endLine"]
            piece = Piece(self._mask(result["snippet"]), first, last)
            parts.append(Part("passage", path, f"{path}:{first}-{last} ({result['role']})", 2.5, [piece]))
        return parts

    def session_state(self, weight: float) -> Part:
        paths = (SESSION_STATE, posixpath.basename(SESSION_STATE))  # some agents keep it at the root
        for source in filter(None, map(self._read, paths)):
            if not is_unfilled(pieces := self._pieces(source)):
                return Part("state", source.path, source.path, weight, pieces)
        return Part("state", "", "", weight, [])

    def abstract(self) -> Part:
        path = f"{MEMORY_FOLDER}/{ABSTRACT_NAME}"
        source = self._read(path)
        numbered = enumerate(source.text.replace("\r\n", "\n").split("\n") if source else [], 1)
        pieces = [
            Piece(self._mask(line), n, n) for n, line in numbered if line.strip() and line[:4] != "<!--"
        ]
        return Part("abstract", path, path, 2.5, [piece for piece in pieces if self._may_quote(piece.text)])

    def _may_quote(self, line: str) -> bool:
        """An abstract is made of personal notes too, and only a topic that names its files shows it isn't."""
        if not self._shared:
            return True
        paths = [f"{MEMORY_FOLDER}/{file}" for file in line.rpartition(": ")[2].strip().split(", ")]
        return line.startswith("- ") and all(
            os.path.isfile(self._workspace.file(path)) and self.may_show(path) for path in paths
        )

    def logs(self) -> Iterator[Part]:
        folder = self._team.log_folder
        if not self._workspace.scope.trusts(folder):
            return
        try:
            names = sorted(os.listdir(self._workspace.file(folder)), reverse=True)
        except OSError:
            return
        for day, label, weight in (
            (self._today, "today", 2.5),
            (self._today - timedelta(1), "yesterday", 1.5),
        ):
            for path in (f"{folder}/{name}" for name in names if find_date(name) == day):
                entries = list(_entries(self._pieces(self._read(path))))[::-1]
                yield Part("log", path, f"{path}: {label}, newest first", weight, entries, newest_first=True)

    def entry_points(self) -> Part:
        scope = self._workspace.scope
        found = [path for path in _ENTRY_POINTS if path in scope.scan(path).files and self.may_show(path)]
        return Part("entry", "", "Start from", 2, [Piece(", ".join(found), 0, 0)] if found else [])


def _entries(pieces: list[Piece]) -> Iterator[Piece]:
    """A short section is one entry. In a long one, or under the log's title, each piece is."""
    for heading, group in itertools.groupby(pieces, key=lambda piece: piece.heading):
        section = list(group)
        text = "\n".join(piece.text for piece in section)
        if heading.startswith("##") and count_tokens(text) <= _WHOLE_ENTRY_TOKENS:
            yield Piece(text, section[0].first, section[-1].last, heading)
        else:
            yield from section
