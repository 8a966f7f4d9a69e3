"""Add to a note, and above all to today's log."""

import itertools
import os
import re
from datetime import date, datetime

from memoryd.api.errors import MemorydError
from memoryd.journal.insert import inserted, safe_place
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import Copy
from memoryd.notes.items import Item
from memoryd.notes.outline import read_outline
from memoryd.system.paths import CORE_FILES
from memoryd.text.terms import CJK
from memoryd.workspace.files import MAX_FILE_BYTES, UnreadableNoteError, text_of
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_CJK = re.compile(f"[{CJK}]")
_ENOUGH_WORDS = 20
_MARGIN_BYTES = 1024 * 1024
_STAMP = re.compile(r"## \d\d:\d\d ?(?P<title>.*)")


def open_note(workspace: Workspace, path: str, opening: str, replacing: bool = False) -> OpenNote:
    """The note. If there is none, it is one that starts with `opening`, and its first change creates it."""
    if not workspace.scope.selection.admits(path):
        raise MemorydError(
            f"{path} is out of scope, so what is written there could not be found. See index.exclude."
        )
    if not os.path.exists(workspace.scope.writable(path)):
        return OpenNote(workspace, path, opening=opening)
    return OpenNote.to_change(workspace, path, replacing)


def open_with_room(workspace: Workspace, path: str, opening: str, text: str) -> OpenNote:
    """The first of `NAME.md`, `NAME-2.md` and so on that has room for `text`, and doesn't expire whole."""
    stem, suffix = os.path.splitext(path)
    # The same margin for every short text keeps the entries in order: none goes back to an earlier file.
    full = MAX_FILE_BYTES - max(_MARGIN_BYTES, 2 * len(text.encode()))
    for number in itertools.count(2):
        file = workspace.scope.writable(path)
        if not os.path.isfile(file) or os.path.getsize(file) <= full:
            note = open_note(workspace, path, opening)
            if not any(map(_ends_the_file, note.items)):
                break
        path = f"{stem}-{number}{suffix}"
    return note


def add(workspace: Workspace, journal: Journal, source: OpenNote, text: str, place: int | None = None) -> int:
    """Put `text` into the note, at its end unless `place` says otherwise. Returns the text's first line."""
    whole, start = inserted(source, text, len(source.text) if place is None else place)
    return write(workspace, journal, source, whole) + whole.count("\n", 0, start) + 1


def write(workspace: Workspace, journal: Journal, source: OpenNote, text: str, *copies: Copy) -> int:
    """Make `text` the note's text. Returns how many lines others have added before an appended part."""
    rewrite = source.rewritten(text, copies)
    assert rewrite.after is not None
    try:
        readable = not text_of(rewrite.after).doubt
    except UnreadableNoteError:
        readable = False
    if not readable:
        raise MemorydError(
            f"{source.path} was left alone: with this text it would no longer be read as a text file. "
            "Take the control characters out of the text, or start it with other words."
        )
    if rewrite.before is None or copies or not rewrite.after.startswith(rewrite.before):
        journal.apply(workspace, rewrite)
        return 0
    tail = rewrite.after[len(rewrite.before) :]
    return journal.append(workspace, source.path, rewrite.before, tail).count(b"\n")


def log_path(team: Team, day: date) -> str:
    return f"{team.log_folder}/{day.isoformat()}.md"


def open_log(workspace: Workspace, team: Team, day: date, text: str) -> OpenNote:
    """The day's log that `text` is to go into."""
    return open_with_room(workspace, log_path(team, day), f"# {day.isoformat()}\n", text)


def _ends_the_file(item: Item) -> bool:
    """Even where something holds it back for now, such as an open checkbox."""
    return item.kind == "file" and bool(item.tag.priority and (item.tag.expires or item.tag.created))


def add_to_log(
    workspace: Workspace, journal: Journal, log: OpenNote, now: datetime, body: str, title: str = ""
) -> int:
    """Returns the body's first line.

    Each entry stands under the time, so that none falls under the title of the one before.
    """
    heading = f"## {now:%H:%M} {title}".rstrip()
    last = next((node for node in reversed(log.outline.nodes) if node.opens_section), None)
    if not title and last and log.text[last.start : last.end].strip() == heading:
        return add(workspace, journal, log, body)
    return add(workspace, journal, log, f"{heading}\n\n{body}") + 2


def repeat_in_log(log: OpenNote, body: str, title: str) -> int | None:
    """The line of the log's last entry, if that has this body and title.

    An earlier one is no repeat: what was said in between may have changed the facts.
    """
    place = safe_place(log, len(log.text), level=2)
    last = next((n for n in reversed(log.outline.nodes) if n.opens_section and n.start < place), None)
    stamped = last and _STAMP.fullmatch(log.text[last.start : last.end].strip())
    if not last or not stamped or stamped["title"] != title:
        return None
    section = "\n" + log.text[last.end : place].replace("\r\n", "\n").strip()
    entry = "\n" + body.strip()
    if section != entry and (title or not section.endswith(entry)):
        return None
    return log.text[:place].rstrip().count("\n") + 1 - body.strip().count("\n")


def one_line(text: str) -> str:
    return " ".join(text.split())


def bullet(text: str) -> str:
    """A list item, however many lines the text has."""
    first, *rest = text.strip().splitlines()
    item = "".join([f"- {first}\n", *(f"  {line}".rstrip() + "\n" for line in rest)])
    # The next entry would be put before a fence that is left open, and so inside this one.
    opened = read_outline(item).unclosed_fence
    fence = None if opened is None else re.match(r" *(?:`+|~+)", item[opened:])
    return f"{item}{fence[0]}\n" if fence else item


def quoted(text: str) -> str:
    return "".join(f"> {line}".rstrip() + "\n" for line in text.strip().splitlines())


def writes_chinese(workspace: Workspace, team: Team, today: date, fallback: str) -> bool:
    """By the core file and the newest logs; by `fallback` where they say too little."""
    folder = team.log_folder
    listed = workspace.scope.trusts(folder) and os.path.isdir(workspace.file(folder))
    names = os.listdir(workspace.file(folder)) if listed else []
    paths = [*CORE_FILES, *(f"{folder}/{name}" for name in sorted(n for n in names if n[0].isdigit())[-2:])]
    sources = filter(None, (OpenNote.if_there(workspace, path) for path in paths))
    sample = " ".join(piece.text for source in sources for piece in source.pieces(today))
    for text in (sample, f"{sample} {fallback}"):
        chinese, others = len(_CJK.findall(text)), len(re.findall("[A-Za-z]{2,}", text))
        if chinese + others >= _ENOUGH_WORDS:
            break
    return chinese > others
