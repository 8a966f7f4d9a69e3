"""Find the links and the traceability fields that lead nowhere."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memoryd.api.wording import counted
from memoryd.links.resolver import Resolver, folder_of, folders_above, join_path
from memoryd.lint.findings import LintFinding
from memoryd.lint.headings import Headings
from memoryd.lint.missing_files import MissingFiles
from memoryd.lint.moved_files import Suggester
from memoryd.lint.targets import is_placeholder, may_exist, names_a_file
from memoryd.notes.links import DECLARED_KINDS, Link
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.workspace import Workspace

_ID = re.compile(r"[A-Z]{2,8}-\d{1,5}")
_LETTER = re.compile(r"[^\W\d]")
_SHELL_SYNTAX = re.compile(r'^-|[":=]')
_MAX_UNKEPT_PRIORITY = 25  # that of drafts, backups, skills and templates
_DEAD_ENDS_AT_ONCE = 2000  # the number of missing files that one call to git asks about


class _Destination(NamedTuple):
    """Says where a link leads. A link with neither field may not be meant to name a file."""

    file: str | None
    candidates: list[str]  # where the missing file would be, the likeliest first


class _DeadEnd(NamedTuple):
    """A link that leads to no file."""

    source: str
    link: Link
    candidates: list[str]  # where the file would be, the likeliest first


class LinkChecker:
    """Checks the links of one run. `headings_of` returns a note's headings, or None if it can't be read."""

    def __init__(
        self,
        workspace: Workspace,
        resolver: Resolver,
        suggester: Suggester,
        missing_files: MissingFiles,
        headings_of: Callable[[str], Headings | None],
    ) -> None:
        self._workspace = workspace
        self._resolver = resolver
        self._suggester = suggester
        self._headings_of = headings_of
        self._missing_files = missing_files
        self._is_folder = functools.cache(lambda path: os.path.isdir(workspace.file(path)))
        self._folder = ""
        self._destinations: dict[tuple[str, str, bool], _Destination] = {}  # of the links in that folder
        self._to_headings: list[tuple[str, Link, str]] = []  # a note, its link, and the file that it names
        self._dead_ends: list[_DeadEnd] = []
        self._by_missing_folder: dict[str, list[LintFinding]] = defaultdict(list)

    def check(self, path: str, links: list[Link]) -> Iterator[LintFinding]:
        """Check the links of one note. What has to wait for the other notes is left to `finish`."""
        if folder_of(path) != self._folder:
            self._folder = folder_of(path)
            self._destinations.clear()
        for link in links:
            file, candidates = self._destination(path, link)
            if file:
                if link.heading:
                    self._to_headings.append((path, link, file))
            elif candidates:
                self._dead_ends.append(_DeadEnd(path, link, candidates))
            elif _is_loose_wikilink(link):
                yield from self._report_wikilink(path, link)
        if len(self._dead_ends) >= _DEAD_ENDS_AT_ONCE:
            yield from self._report_dead_ends()

    def finish(self) -> Iterator[LintFinding]:
        """Report the missing headings and files. By now the notes are parsed, so none is parsed twice."""
        for path, link, target_file in self._to_headings:
            yield from self._check_heading(path, link, target_file)
        yield from self._report_dead_ends()
        yield from self._report_missing_folders()

    def _destination(self, path: str, link: Link) -> _Destination:
        """Look a link up once for each folder, since it means the same file in all notes there."""
        if not link.target:
            return _Destination(path, [])
        key = (link.kind, link.target, link.wiki)
        if key not in self._destinations:
            self._destinations[key] = self._look_up(path, link)
        return self._destinations[key]

    def _look_up(self, path: str, link: Link) -> _Destination:
        if files := self._resolver.resolve(link, path):
            return _Destination(files[0], [])
        if _is_loose_wikilink(link):
            return _Destination(None, [])
        if link.kind in DECLARED_KINDS:
            return _Destination(None, self._missing_trace(path, link))
        return _Destination(None, self._missing_markdown_link(path, link.target))

    def _check_heading(self, path: str, link: Link, target_file: str) -> Iterator[LintFinding]:
        if not target_file.endswith(MARKDOWN) or is_placeholder(link.heading):
            return
        headings = self._headings_of(target_file)
        if headings is None or headings.has(link.heading):
            return
        where = target_file
        if target_file == path:
            where = "this note"
        message = f"{where} has no heading #{link.heading}."
        if closest := headings.closest(link.heading):
            message += f" Did you mean “{closest}”?"
        yield LintFinding(path, link.line, "broken-heading", message)

    def _missing_trace(self, path: str, link: Link) -> list[str]:
        """Return the candidates of a traceability field that did not resolve, if it names a missing file."""
        if not _trace_names_a_file(link):
            return []
        target = link.target
        bases = ["", *folders_above(path)]
        if target.startswith("."):
            bases = [folder_of(path), ""]
        candidates = [join_path(base, target) for base in bases]
        if may_exist(self._workspace, target, candidates):
            return []
        return candidates

    def _report_wikilink(self, path: str, link: Link) -> Iterator[LintFinding]:
        # [[1, 2]] is a matrix, and [[ -f x ]] or [[:alpha:]] is shell code.
        if not _LETTER.search(link.target) or _SHELL_SYNTAX.search(link.target):
            return
        hint = self._suggester.wikilink_hint(link.target) or " Write the note, or fix the link."
        yield LintFinding(path, link.line, "broken-wikilink", f"[[{link.target}]] matches no file.{hint}")

    def _missing_markdown_link(self, path: str, target: str) -> list[str]:
        """Return the candidates of a Markdown link that did not resolve, if it names a missing file."""
        if not _markdown_link_names_a_file(target):
            return []
        candidates = self._resolver.candidate_paths(target, path)
        if may_exist(self._workspace, target, candidates):
            return []
        if target.startswith("/"):
            # The likeliest root is the one under which most of the path exists.
            candidates.sort(key=lambda candidate: len(self._deepest_existing_folder(candidate)), reverse=True)
        return candidates

    def _report_dead_ends(self) -> Iterator[LintFinding]:
        """Report the dead ends that have gathered, except those whose file a clone would not have."""
        paths = {path for end in self._dead_ends for path in (end.source, *end.candidates)}
        elsewhere = self._missing_files.not_checked_out(paths)
        for end in self._dead_ends:
            if elsewhere.isdisjoint(end.candidates) or end.source in elsewhere:
                yield from self._report_dead_end(end)
        self._dead_ends.clear()

    def _report_dead_end(self, end: _DeadEnd) -> Iterator[LintFinding]:
        """Report a link to a missing file. One into a missing folder is kept for later."""
        area = self._workspace.areas.of(end.source)
        if area.role == "log":
            # A log is often written with paths from the root.
            paths = [*end.candidates, join_path("", end.link.target)]
            if any(map(self._missing_files.was_removed, paths)):
                return  # The link was right on its day.
        finding = self._describe(end)
        if area.role == "log" or area.freshness == "stale" or area.priority <= _MAX_UNKEPT_PRIORITY:
            yield finding._replace(code="old-link")
        elif finding.code == "broken-link" and (folder := self._first_missing_folder(end.candidates[0])):
            self._by_missing_folder[folder].append(finding)
        else:
            yield finding

    def _describe(self, end: _DeadEnd) -> LintFinding:
        path, link, candidates = end
        is_trace = link.kind in DECLARED_KINDS
        if link.wiki:
            hint = self._suggester.wikilink_hint(link.target)
        elif is_trace or link.target.startswith("/"):
            hint = self._suggester.hint(candidates)
        else:
            hint = self._suggester.hint(candidates, source=path)
        message = f"{link.target} does not exist.{hint}"
        if is_trace:
            return LintFinding(path, link.line, "broken-trace", f"{link.kind}: {message}")
        return LintFinding(path, link.line, "broken-link", message)

    def _report_missing_folders(self) -> Iterator[LintFinding]:
        """Report several links into the same missing folder as one finding."""
        for folder, findings in self._by_missing_folder.items():
            if len(findings) == 1:
                yield findings[0]
                continue
            note_count = len({finding.path for finding in findings})
            message = (
                f"{folder}/ does not exist, and {len(findings):,} links in {counted(note_count, 'note')} "
                f"lead into it. The first: {findings[0].message}"
            )
            yield findings[0]._replace(code="missing-folder", message=message)

    def _deepest_existing_folder(self, path: str) -> str:
        for folder in folders_above(path):
            if self._is_folder(folder):
                return folder
        return ""

    def _first_missing_folder(self, path: str) -> str | None:
        """Return the outermost folder of `path` that does not exist, or None if all of them exist."""
        existing = self._deepest_existing_folder(path)
        if existing == folder_of(path):
            return None
        rest = path.removeprefix(existing).lstrip("/")
        return join_path(existing, rest.partition("/")[0])


def _is_loose_wikilink(link: Link) -> bool:
    """Return whether this is a wikilink that may name a note that has yet to be written."""
    return link.wiki and (link.kind == "related" or link.kind not in DECLARED_KINDS)


def _trace_names_a_file(link: Link) -> bool:
    """Return whether a traceability field is meant to name a file or a folder.

    `verified_by: Alice`, `related: [CI/CD]`, the number of a ticket and a shell command are not.
    """
    target = link.target
    if link.wiki:
        return True
    if " " in target and not target.endswith(MARKDOWN):
        return False
    if link.kind in ("supersedes", "superseded_by") and _ID.fullmatch(target):
        return True
    return names_a_file(target) or target.endswith(("/", "*"))


def _markdown_link_names_a_file(target: str) -> bool:
    """Return whether a Markdown link is meant to lead to a file or a folder of the workspace."""
    if target.endswith(".html"):  # A site generator may build the page from anything.
        return False
    if "@" in target.partition("/")[0]:  # This is an address, such as an email address.
        return False
    if target.startswith("/"):
        return target.endswith(MARKDOWN)  # Anything else may be a route of a web site.
    return names_a_file(target) or target.startswith(("./", "../")) or target.endswith("/")
