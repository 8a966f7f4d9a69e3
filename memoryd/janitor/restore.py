"""Put an archived item back. Only the archive is needed, so it works in a fresh clone."""

import functools
import os
import re
import unicodedata
from datetime import date

from memoryd.api.errors import MemorydError, UsageError, describe
from memoryd.api.janitor import RestoredItem, RestoreRequest, RestoreResult
from memoryd.api.validate import did_you_mean
from memoryd.janitor.archive import Archive, ArchiveEntry, read_entry
from memoryd.janitor.renew import renew
from memoryd.janitor.run import changed_paths
from memoryd.journal.insert import BULLET, inserted
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.rewrite import Rewrite
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Policy
from memoryd.notes.merging.late_edits import line_end, split_lines
from memoryd.notes.outline import Node, read_outline
from memoryd.notes.tags import without_tags
from memoryd.system.paths import ARCHIVE_FOLDER, is_within
from memoryd.system.steps import Steps
from memoryd.text.decode import Decoded
from memoryd.text.periods import read_day
from memoryd.workspace.files import read_file, text_of
from memoryd.workspace.workspace import Workspace

_MIN_PREFIX = 4
_TABLE_RULE = re.compile(r"(?:[ :|]*+-[ :|-]*+\r?\n)?")  # under a table's first row


def restore(
    request: RestoreRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[RestoreResult]:
    until = read_day("until", request.until) if request.until else None
    if until and request.pin:
        raise UsageError("pin keeps an item for ever, so it takes no date. Give one of pin and until.")
    if until and until < today:
        raise UsageError(f"until is {until}, in the past: the next night would take the item again.")
    workspace.git.require_no_operation()
    yield from journal.recover()
    paths = Archive(workspace).paths
    entries = dict(_find(workspace, paths, wanted) for wanted in (request.id, *request.more))
    restored: list[RestoredItem] = []
    errors: list[str] = []
    rewrites: list[Rewrite] = []
    # A parent expires no sooner than its child, and must be back first for the child to go under it.
    for entry_path, entry in sorted(entries.items(), key=lambda pair: pair[1].expired, reverse=True):
        change = functools.partial(
            _restore_one, workspace, journal, entry_path, entry, today, until, request.pin
        )
        try:
            rewrite, item = journal.retrying(change)
        except (MemorydError, OSError) as error:
            if len(entries) == 1:
                raise
            errors.append(f"{entry.id} was not restored: {describe(error)}")
            continue
        for earlier in restored:
            if earlier["path"] == item["path"] and earlier["line"] >= item["line"]:
                earlier["line"] += _line_count(rewrite.after) - _line_count(rewrite.before)
        rewrites.append(rewrite)
        restored.append(item)
        yield None
    if not restored:
        raise MemorydError("\n".join(errors))
    yield from journal.settle()
    order = [entry.id for entry in entries.values()]
    restored.sort(key=lambda item: order.index(item["id"]))
    return {
        **restored[0],
        "restored": restored,
        "errors": errors,
        "changedPaths": changed_paths(rewrites),
        "warnings": [],
    }


def _line_count(data: bytes | None) -> int:
    return text_of(data or b"").text.count("\n")


def _restore_one(
    workspace: Workspace,
    journal: Journal,
    entry_path: str,
    entry: ArchiveEntry,
    today: date,
    until: date | None,
    pin: bool,
) -> tuple[Rewrite, RestoredItem]:
    path = _destination(workspace, entry)
    stored = _stored(workspace, entry_path, entry)
    text = entry.text if entry.whole else _dedented(entry.text)
    text, expires = renew(path, text, workspace.areas.policy(path) or Policy(), today, until, pin)
    if not os.path.lexists(workspace.file(path)):
        data = stored.encode(text) if entry.whole else text.encode()
        rewrite, line = Rewrite(path, None, data, removes=(entry_path,), like=entry_path), 1
    elif entry.whole:
        raise MemorydError(f"{path} exists, and restore never overwrites. Move it away, then restore again.")
    else:
        source = OpenNote.to_change(workspace, path)
        whole, place = _put_back(source, entry, text)
        rewrite, line = source.rewritten(whole, removes=(entry_path,)), whole.count("\n", 0, place) + 1
    journal.apply(workspace, rewrite)
    return rewrite, {
        "id": entry.id,
        "path": path,
        "line": line,
        "expires": expires.isoformat() if expires else None,
    }


def _stored(workspace: Workspace, entry_path: str, entry: ArchiveEntry) -> Decoded:
    """The entry's file, provided that its text can go back with no byte garbled."""
    try:
        data = read_file(workspace.file(entry_path)).data
    except FileNotFoundError:
        raise MemorydError(f"Entry {entry.id} has just left the archive. Look in {entry.source}.") from None
    stored = text_of(data)
    # A whole file goes back in its own encoding, so a wrong guess does no harm if its bytes stay the same.
    if stored.doubt and not (entry.whole and stored.text.encode(stored.encoding, "replace") == data):
        raise MemorydError(
            f"{entry_path} was left alone: {stored.doubt}. Save it as UTF-8, then restore again."
        )
    return stored


def _find(workspace: Workspace, paths: dict[str, str], wanted: str) -> tuple[str, ArchiveEntry]:
    wanted = wanted.strip().lower()
    matches = [path for name, path in paths.items() if len(wanted) >= _MIN_PREFIX and name.startswith(wanted)]
    if len(matches) != 1:
        problem = "Several entries start with" if matches else "The archive has no entry"
        raise MemorydError(
            f"{problem} {wanted[:40]!r}.{did_you_mean(wanted, paths)} `memoryd archive` lists the ids."
        )
    try:
        return matches[0], read_entry(workspace, matches[0])
    except ValueError as error:
        raise MemorydError(f"{matches[0]} can't be restored: {error}. Move its text back by hand.") from None


def _destination(workspace: Workspace, entry: ArchiveEntry) -> str:
    """An entry may come from a stranger's repository, so its word on the source is checked."""
    if not workspace.scope.selection.admits(entry.source) or is_within(entry.source, ARCHIVE_FOLDER):
        raise MemorydError(
            f"Entry {entry.id} names {entry.source[:200]!r} as its source, which is not a note here. "
            "Nothing was written. Move its text by hand if you trust it."
        )
    spellings = (entry.source, unicodedata.normalize("NFD", entry.source))
    return next((path for path in spellings if os.path.lexists(workspace.file(path))), entry.source)


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))] if BULLET.match(text) else ""


def _dedented(text: str) -> str:
    """Indented, a child whose parent is gone would join another item, or be code."""
    return "".join(line.removeprefix(_indent(text)) for line in split_lines(text))


def _indented(text: str, like: str) -> str:
    return "".join(_indent(like) * bool(line.strip()) + line for line in split_lines(text))


def _put_back(source: OpenNote, entry: ArchiveEntry, text: str) -> tuple[str, int]:
    """The note with `text` in it, and the offset of `text`."""
    note, end = source.text, line_end(source.text or text)
    text = text.replace("\r\n", "\n").replace("\n", end)
    original = entry.text.replace("\r\n", "\n").replace("\n", end).rstrip()
    for item in source.items:  # a merge may have brought it back already
        same = item.expires and note[item.start : item.end].rstrip() == original
        if same and (source.headings_at(item.start), source.parent_at(item.start)) == (
            entry.headings,
            entry.parent,
        ):
            renewed = _indented(text, entry.text).rstrip()
            return note[: item.start] + renewed + note[item.start + len(original) :], item.start

    nodes = [] if is_jsonl(source.path) else read_outline(text).nodes
    start, end_of_text = _under_heading(source, entry, bool(nodes and nodes[0].opens_section))
    around = source.lines.nodes_between(start, end_of_text)
    parent = _parent(source, entry, around)
    if parent:
        text, end_of_text = (
            _indented(text, entry.text),
            source.lines.item_end(source.lines.number_at(parent.start)),
        )
        around = source.lines.nodes_between(parent.start + 1, end_of_text)
    depth = parent.depth + 1 if parent else 0
    # A numbered step goes before the first with a higher number, and a row after its table's last.
    step = _number(text)
    later = (
        n.start
        for n in around
        if n.kind == "item" and n.depth == depth and 0 < step < _number(note[n.start : n.start + 40])
    )
    rows = (
        _TABLE_RULE.match(note, n.end)
        for n in reversed(around)
        if n.kind == "row" and text.lstrip().startswith("|")
    )
    return inserted(source, text, next(later, None) or next((row.end() for row in rows if row), end_of_text))


def _number(item: str) -> int:
    match = re.match(r"\s*(\d{1,9})[.)]\s", item)
    return int(match[1]) if match else 0


def _parent(source: OpenNote, entry: ArchiveEntry, around: list[Node]) -> Node | None:
    """The item that it was nested in, unless that is to expire."""
    expiring = {item.start for item in source.items if item.expires}
    items = (node for node in around if entry.parent and node.kind == "item" and node.start not in expiring)
    return next(
        (node for node in items if source.label(source.lines.number_at(node.start)) == entry.parent), None
    )


def _under_heading(source: OpenNote, entry: ArchiveEntry, section: bool) -> tuple[int, int]:
    """The span of the text under the entry's heading; the note's end if that heading is gone."""
    note, lines = source.text, source.lines
    headings = [node for node in source.outline.nodes if node.opens_section]
    same = [h for h in headings if entry.headings and without_tags(h.title).strip() == entry.headings[-1]]
    same.sort(key=lambda heading: source.headings_at(heading.start) != entry.headings[:-1])
    if same and section:
        return same[0].start, lines.section_end(same[0])
    if same or not (entry.headings or section):
        start = same[0].start if same else -1
        return start, next((heading.start for heading in headings if heading.start > start), len(note))
    return len(note), len(note)
