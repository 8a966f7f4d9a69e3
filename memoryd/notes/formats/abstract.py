"""The format of an `.abstract` file: its one writer and its one parser.

    Text that a person wrote.
    <!-- memoryd:abstract -->
    3 notes, newest 2026-06-28
    Subfolders: lessons/ (1)
    Topics:
    - Redis connection pool; PgBouncer: 2026-06-28.md
    - Failover drill: lessons/redis.md, 2026-06-27.md
    Keywords: ADR-036, canary
    <!-- /memoryd:abstract -->

The janitor generates the block between the two marks, and keeps the text around it. Users commit these
files, so the same summary must give the same bytes in every release.

Nothing is escaped. A file name that holds `: ` or `, ` is therefore not read back as it was written.
"""

import posixpath
import re
from dataclasses import dataclass, replace
from datetime import date

from memoryd.text.line_ends import line_end

BEGIN = "<!-- memoryd:abstract -->"
END = "<!-- /memoryd:abstract -->"

_SUBFOLDERS_LABEL = "Subfolders: "
_TOPICS_LABEL = "Topics:"
_TOPIC_BULLET = "- "
KEYWORDS_LABEL = "Keywords: "
SUBJECT_SEPARATOR = "; "

_BLOCK = re.compile(rf"^{BEGIN}(?:(?!^{BEGIN}).)*?^{END}[ \t]*(?:\r?\n|\Z)", re.MULTILINE | re.DOTALL)
_COUNT_LINE = re.compile(r"(?P<notes>\d{1,9}) notes?(?:, newest (?P<newest>\S+))?")
_BLOCK_START = re.compile(rf"^{BEGIN}\s+{_COUNT_LINE.pattern}\r?$", re.MULTILINE)
_SUBFOLDER = re.compile(r"(?P<name>(?:\.\./)?[^/]+)/ \((?P<notes>\d{1,9})\)(?:, |$)")


@dataclass(frozen=True)
class Subfolder:
    """A direct subfolder, or a neighbour such as `../docs`, with the number of notes anywhere below it."""

    name: str
    notes: int


@dataclass(frozen=True)
class Topic:
    """Some subjects and the notes that cover them. Their paths are relative to the abstract's folder."""

    name: str
    files: tuple[str, ...]

    def paths(self, folder: str) -> list[str]:
        """Return the files' paths in the workspace, given the abstract's folder."""
        return [posixpath.normpath(posixpath.join(folder, file)) for file in self.files]


@dataclass(frozen=True)
class Summary:
    """What the generated block says about a folder."""

    notes: int = 0
    newest: date | None = None
    subfolders: tuple[Subfolder, ...] = ()
    topics: tuple[Topic, ...] = ()
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True)
class Abstract:
    """A parsed file. If it has no generated block, `summary` is None and all its text is in `before`."""

    before: str
    summary: Summary | None = None
    after: str = ""


def format_block(summary: Summary) -> str:
    """Write a summary as a block, with its marks and with LF line ends."""
    count = f"{summary.notes} notes"
    if summary.notes == 1:
        count = "1 note"
    if summary.newest:
        count += f", newest {summary.newest}"

    lines = [count]
    if summary.subfolders:
        subfolders = [f"{subfolder.name}/ ({subfolder.notes})" for subfolder in summary.subfolders]
        lines.append(_SUBFOLDERS_LABEL + ", ".join(subfolders))
    if summary.topics:
        lines.append(_TOPICS_LABEL)
        lines += [f"{_TOPIC_BULLET}{topic.name}: {', '.join(topic.files)}" for topic in summary.topics]
    if summary.keywords:
        lines.append(KEYWORDS_LABEL + ", ".join(summary.keywords))
    return marked(lines)


def marked(lines: list[str]) -> str:
    """Put lines between the two marks."""
    return "".join(line + "\n" for line in (BEGIN, *lines, END))


def with_block(text: str, block: str) -> str:
    """Put `block` in place of the first block of `text`, or at its end. Any further blocks are removed."""
    newline = line_end(text)
    block = block.replace("\n", newline)
    if old := _BLOCK.search(text):
        return text[: old.start()] + block + outside_block(text[old.end() :])
    if text and not text.endswith("\n"):
        text += newline
    return text + block


def outside_block(text: str) -> str:
    """Return the text that people wrote, which is everything but the complete blocks."""
    return _BLOCK.sub("", text)


def parse_abstract(text: str) -> Abstract:
    """Parse an abstract, or the start of one. Any text is accepted, since people edit these files.

    Lines of a block that have no known form are skipped. If a merge has left several blocks, the summary
    has the entries of them all.
    """
    if blocks := list(_BLOCK.finditer(text)):
        summary = _parse_summary("".join(block[0] for block in blocks))
        return Abstract(text[: blocks[0].start()], summary, outside_block(text[blocks[0].end() :]))
    if unfinished := _BLOCK_START.search(text):
        return Abstract(text[: unfinished.start()], _parse_summary(text[unfinished.start() :]))
    return Abstract(text)


def parse_topic(line: str) -> Topic | None:
    """Parse one line as a topic, or return None if it has another form."""
    if not line.startswith(_TOPIC_BULLET):
        return None
    # The name comes from a heading and often holds a colon, so the files start after the last one.
    name, colon, files = line.removeprefix(_TOPIC_BULLET).rpartition(": ")
    if not colon:
        return None
    return Topic(name, tuple(files.strip().split(", ")))


def _parse_summary(block: str) -> Summary:
    summary = Summary()
    subfolders: list[Subfolder] = []
    topics: list[Topic] = []
    keywords: list[str] = []
    for line in block.replace("\r\n", "\n").split("\n"):
        if count := _COUNT_LINE.fullmatch(line):
            summary = Summary(int(count["notes"]), _parse_day(count["newest"]))
        elif line.startswith(_SUBFOLDERS_LABEL):
            subfolders += _parse_subfolders(line.removeprefix(_SUBFOLDERS_LABEL))
        elif line.startswith(KEYWORDS_LABEL):
            keywords += line.removeprefix(KEYWORDS_LABEL).split(", ")
        elif topic := parse_topic(line):
            topics.append(topic)
    return replace(summary, subfolders=tuple(subfolders), topics=tuple(topics), keywords=tuple(keywords))


def _parse_subfolders(text: str) -> list[Subfolder]:
    subfolders = []
    offset = 0
    while match := _SUBFOLDER.match(text, offset):
        subfolders.append(Subfolder(match["name"], int(match["notes"])))
        offset = match.end()
    return subfolders


def _parse_day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text or "")
    except ValueError:
        return None
