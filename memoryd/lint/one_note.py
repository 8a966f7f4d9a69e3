"""Check each note by itself. The tasks and the results are plain data, so a child process can do the work."""

from collections.abc import Sequence
from typing import NamedTuple

from memoryd.journal.open_note import spliced
from memoryd.lint.findings import LintFinding
from memoryd.lint.headings import Headings
from memoryd.lint.targets import is_placeholder
from memoryd.lint.text import check_text
from memoryd.notes.formats.comments import obsidian_comments
from memoryd.notes.formats.frontmatter import Frontmatter
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Policy
from memoryd.notes.lines import Lines, blank_out
from memoryd.notes.links import Link, find_links
from memoryd.notes.outline import Outline, read_outline
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import UnreadableNoteError, read_text

_TITLE_CHARS = 300  # A note's title is expected within this many characters after its frontmatter.


class CheckTask(NamedTuple):
    """Names a note, and carries what is needed to check it."""

    file: str  # the absolute path
    path: str  # the path from the workspace root
    policy: Policy | None
    core_tokens: int


class CheckedNote(NamedTuple):
    """Holds what is wrong in a note itself, and what the check of links needs from it."""

    findings: list[LintFinding]
    links: list[Link]
    headings: Headings | None = None
    opening: str | None = None  # None if the note can't be read


def check_notes(tasks: Sequence[CheckTask]) -> list[CheckedNote]:
    """Run the checks that need no other file. A note that can't be read gives a finding.

    Each step is taken for all the notes before the next. That is about a fifth quicker than one note
    after another, since the tables and the code of a step stay in the processor's cache.
    """
    checked = {}
    texts = {}
    for task in tasks:
        try:
            texts[task] = read_text(task.file).plain
        except OSError as error:
            checked[task] = _skipped(task.path, f"{error.strerror}. Check its permissions.")
        except UnreadableNoteError as error:
            checked[task] = _skipped(task.path, str(error))
    parsed = {task: _parse(task.path, text) for task, text in texts.items()}
    findings = {
        task: list(check_text(task.path, lines, task.policy, task.core_tokens))
        for task, lines in parsed.items()
    }
    for task, lines in parsed.items():
        checked[task] = _with_links(task.path, lines, findings[task])
    return [checked[task] for task in tasks]


def _skipped(path: str, why: str) -> CheckedNote:
    return CheckedNote([LintFinding(path, 1, "unreadable", f"skipped: {why}")], [])


def _with_links(path: str, lines: Lines, findings: list[LintFinding]) -> CheckedNote:
    """Return a note's findings together with what the check of links needs from it."""
    opening = opening_of(lines.text, lines.outline.frontmatter)
    if is_jsonl(path) or is_abstract(path):
        return CheckedNote(findings, [], None, opening)
    links = list(filter(_is_checkable, find_links(_without_obsidian_comments(lines), lines.outline)))
    return CheckedNote(findings, links, Headings(lines), opening)


def opening_of(text: str, frontmatter: Frontmatter) -> str:
    """Return the part of a note that its ids come from: the frontmatter and the title."""
    return text[: frontmatter.end + _TITLE_CHARS]


def read_lines(file: str, path: str) -> Lines:
    """Read and parse a note, or raise OSError or UnreadableNoteError."""
    return _parse(path, read_text(file).plain)


def _parse(path: str, text: str) -> Lines:
    if is_jsonl(path):
        return Lines(text, Outline(Frontmatter(), []))
    return Lines(text, read_outline(text))


def _is_checkable(link: Link) -> bool:
    # These two kinds are guesses: text in backticks or in capitals is often not a path or an id.
    return link.kind not in ("path", "id") and not is_placeholder(link.target)


def _without_obsidian_comments(lines: Lines) -> str:
    """Return a note's text, at its full length, with each `%% comment %%` blanked."""
    if "%%" not in lines.text:
        return lines.text
    spans = obsidian_comments(lines.without_code())
    return spliced(lines.text, [(start, end, blank_out(lines.text[start:end])) for start, end in spans])
