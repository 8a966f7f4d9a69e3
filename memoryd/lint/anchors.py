"""Find the anchors of a core file that lead nowhere, or that contradict each other."""

import os
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from memoryd.links.resolver import Resolver, folder_of, join_path
from memoryd.lint.findings import LintFinding
from memoryd.lint.missing_files import MissingFiles
from memoryd.lint.moved_files import Suggester
from memoryd.lint.targets import is_placeholder, may_exist
from memoryd.notes.anchors import find_anchors
from memoryd.notes.lines import Lines
from memoryd.text.terms import name_key
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.workspace import Workspace

_MAX_LINES_TO_TARGET = 12


class _ResolvedAnchor(NamedTuple):
    line: int
    target: str
    files: list[str]


def check_anchors(
    path: str,
    lines: Lines,
    workspace: Workspace,
    resolver: Resolver,
    suggester: Suggester,
    missing_files: MissingFiles,
) -> Iterator[LintFinding]:
    """Check the anchors of one core file. As in a search, `resolver` must know the notes and nothing else."""
    rows = lines.text.split("\n")
    first_anchors: dict[str, _ResolvedAnchor] = {}
    unknown_folders = []
    for words, target, offset in find_anchors(lines):
        if not target or is_placeholder(target):
            continue
        line = _line_of_target(rows, lines.number_at(offset), target)
        row = rows[line - 1]
        if files := resolver.resolve_anchor(target, path):
            category = _category(row, words)
            for word in words:
                first = first_anchors.setdefault(name_key(word), _ResolvedAnchor(line, target, files))
                if first.line != line and first.files != files and word != category:
                    message = f"“{word}” points to {target} here, and to {first.target} on line {first.line}."
                    yield LintFinding(path, line, "ambiguous-anchor", f"{message} Keep one.")
            continue

        file = target.partition("#")[0]
        looks_like_path = file.endswith((*MARKDOWN, ".jsonl", "/"))  # `部署/发布` is not a path.
        is_markdown_link = "](" in row  # The check of links reports it.
        if not looks_like_path or is_markdown_link:
            continue
        candidates = [join_path("", file), join_path(folder_of(path), file)]
        if may_exist(workspace, file, candidates):
            continue
        if missing_files.not_checked_out([path, candidates[0]]) == {candidates[0]}:
            continue
        message = f"“{words[0]}” points to {file}, which does not exist.{suggester.hint(candidates)}"
        finding = LintFinding(path, line, "broken-anchor", message)
        top = candidates[0].partition("/")[0]
        if (
            file.endswith("/")
            and not os.path.lexists(workspace.file(top))
            and not missing_files.was_removed(top)
        ):
            unknown_folders.append(finding)
        else:
            yield finding
    # Several folders that were never here are the layout of another project, which the note describes.
    if len(unknown_folders) == 1:
        yield unknown_folders[0]


def _line_of_target(rows: list[str], start: int, target: str) -> int:
    """Return the number, counted from 1, of the line that has the target of the anchor at `rows[start]`.

    An anchor that is a section starts at its heading, and has its target a few lines below.
    """
    nearby_rows = rows[start : start + _MAX_LINES_TO_TARGET]
    for number, row in enumerate(nearby_rows, start + 1):
        if target in row or quote(target) in row:
            return number
    return start + 1


def _category(row: str, words: tuple[str, ...]) -> str | None:
    """Return the word in the first cell of a table row that has other words too.

    That word is a category, which many rows share on purpose.
    """
    cells = row.strip().strip("|").split("|")
    if len(cells) > 2 and len(words) > 1 and cells[0].strip(" *`") == words[0]:
        return words[0]
    return None
