"""Read and check one note. The task and the result are plain data, so a child process can do the work."""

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


def check_note(task: CheckTask) -> CheckedNote:
    """Run the checks that need no other file. A note that can't be read gives a finding."""
    path = task.path
    try:
        lines = read_lines(task.file, path)
    except OSError as error:
        message = f"skipped: {error.strerror}. Check its permissions."
        return CheckedNote([LintFinding(path, 1, "unreadable", message)], [])
    except UnreadableNoteError as error:
        return CheckedNote([LintFinding(path, 1, "unreadable", f"skipped: {error}")], [])
    findings = list(check_text(path, lines, task.policy, task.core_tokens))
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
    text = read_text(file).plain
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
