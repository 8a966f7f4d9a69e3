"""Add to a note, and above all to today's log."""

import contextlib
import itertools
import os
import re
from datetime import date, datetime

from memoryd.errors import MemorydError
from memoryd.notes.items import Item
from memoryd.notes.outline import read_outline
from memoryd.notes.terms import CJK
from memoryd.paths import CORE_FILES
from memoryd.upkeep.insert import inserted
from memoryd.workspace import writes
from memoryd.workspace.journal import Journal
from memoryd.workspace.source import Source
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_CJK = re.compile(f"[{CJK}]")
_ENOUGH_WORDS = 20


def open_note(workspace: Workspace, path: str, opening: str) -> Source:
    """The note, made with `opening` if it isn't there."""
    if not workspace.scope.selection.admits(path):
        raise MemorydError(
            f"{path} is out of scope, so what is written there could not be found. See index.exclude."
        )
    file = workspace.scope.writable(path)
    if not os.path.exists(file):
        with contextlib.suppress(FileExistsError):  # somebody else was quicker
            writes.create(file, opening.encode())
    return Source.to_change(workspace, path)


def add(workspace: Workspace, journal: Journal, source: Source, text: str, place: int | None = None) -> int:
    """Put `text` into the note, at its end unless `place` says otherwise. Returns its line."""
    whole, start = inserted(source, text, len(source.text) if place is None else place)
    if whole.startswith(source.text):
        # An append needs no journal: it displaces nothing, whoever else is writing.
        tail = whole[len(source.text) :].encode(source.decoded.encoding)
        writes.append(workspace.scope.writable(source.path), tail)
    else:
        journal.apply(workspace, source.rewritten(whole))
    return whole.count("\n", 0, start) + 1


def open_log(workspace: Workspace, team: Team, day: date) -> Source:
    """The day's log; or, if its frontmatter makes all of it expire, a second one beside it."""
    stem = f"{team.log_folder}/{day.isoformat()}"
    names = itertools.chain([f"{stem}.md"], (f"{stem}-{n}.md" for n in itertools.count(2)))
    logs = (open_note(workspace, name, f"# {day.isoformat()}\n") for name in names)
    return next(log for log in logs if not any(map(_ends_the_file, log.items)))


def _ends_the_file(item: Item) -> bool:
    """Even where something holds it back for now, such as an open checkbox."""
    return item.kind == "file" and bool(item.tag.priority and (item.tag.expires or item.tag.created))


def add_to_log(
    workspace: Workspace, journal: Journal, log: Source, now: datetime, body: str, title: str = ""
) -> int:
    """Each entry stands under the time, so that none falls under the title of the one before."""
    heading = f"## {now:%H:%M} {title}".rstrip()
    last = next((node for node in reversed(log.outline.nodes) if node.opens_section), None)
    shares = not title and last and log.text[last.start : last.end].strip() == heading
    return add(workspace, journal, log, body if shares else f"{heading}\n\n{body}")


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
    sources = filter(None, (Source.if_there(workspace, path) for path in paths))
    sample = " ".join(piece.text for source in sources for piece in source.pieces(today))
    for text in (sample, f"{sample} {fallback}"):
        chinese, others = len(_CJK.findall(text)), len(re.findall("[A-Za-z]{2,}", text))
        if chinese + others >= _ENOUGH_WORDS:
            break
    return chinese > others
