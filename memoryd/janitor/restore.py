"""Put an archived item back. Only the archive is needed, so it works in a fresh clone."""

import functools
import os
from datetime import date

from memoryd.api.errors import MemorydError, UsageError, describe
from memoryd.api.janitor import RestoredItem, RestoreRequest, RestoreResult, TakenText
from memoryd.api.validate import did_you_mean
from memoryd.janitor.archive import Archive, ArchiveEntry, read_entry
from memoryd.janitor.placement import dedented, indented_like, put_back
from memoryd.janitor.renew import renew, renew_if_over
from memoryd.janitor.run import changed_paths
from memoryd.janitor.successors import find_successor, fitted, recorded_words
from memoryd.janitor.targets import Target
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote, spliced
from memoryd.journal.rewrite import Rewrite
from memoryd.notes.items import Policy
from memoryd.system.paths import ARCHIVE_FOLDER, is_within
from memoryd.system.steps import Steps
from memoryd.text.decode import Decoded
from memoryd.text.periods import read_day
from memoryd.workspace.files import read_file, text_of
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_MIN_ID_PREFIX = 4


def restore(
    request: RestoreRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[RestoreResult]:
    """Restore the requested entries. If some fail, the others are still restored."""
    until = _read_until(request, today)
    workspace.git.require_no_operation()
    yield from journal.recover()
    paths = Archive(workspace).paths
    entries = dict(_find_entry(workspace, paths, wanted) for wanted in (request.id, *request.more))
    restored: list[RestoredItem] = []
    errors: list[str] = []
    warnings: list[str] = []
    rewrites: list[Rewrite] = []
    # A parent expires no sooner than its child, and must be back first for the child to go under it.
    latest_first = sorted(entries.items(), key=lambda pair: pair[1].expired, reverse=True)
    for entry_path, entry in latest_first:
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
        _shift_lines_below(item, rewrite, restored)
        if entry.replaced_by and "replaced" not in item:
            warnings.append(
                f"What replaced {entry.id} has since been changed or removed, so nothing was archived. "
                f"Check that {item['path']} does not contradict itself now."
            )
        rewrites.append(rewrite)
        restored.append(item)
        yield None
    if not restored:
        raise MemorydError("\n".join(errors))
    yield from journal.settle()
    requested_order = [entry.id for entry in entries.values()]
    restored.sort(key=lambda item: requested_order.index(item["id"]))
    return {
        **restored[0],
        "restored": restored,
        "errors": errors,
        "changedPaths": changed_paths(rewrites),
        "warnings": warnings,
    }


def _read_until(request: RestoreRequest, today: date) -> date | None:
    if not request.until:
        return None
    until = read_day("until", request.until)
    if request.pin:
        raise UsageError("pin keeps an item for ever, so it takes no date. Give one of pin and until.")
    if until < today:
        raise UsageError(f"until is {until}, in the past: the next night would take the item again.")
    return until


def _shift_lines_below(item: RestoredItem, rewrite: Rewrite, earlier_items: list[RestoredItem]) -> None:
    """Correct the line numbers of the items that `item` has just pushed down in its note."""
    for earlier in earlier_items:
        if earlier["path"] == item["path"] and earlier["line"] >= item["line"]:
            earlier["line"] += _line_count(rewrite.after) - _line_count(rewrite.before)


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
    """Write one entry's text to its note, which is created if it is gone, and remove the entry."""
    path = _destination(workspace, entry)
    Team(workspace).require_may_change(path)
    stored = _decode_entry(workspace, entry_path, entry)
    text = entry.text
    if not entry.whole:
        text = dedented(text)
    policy = workspace.areas.policy(path) or Policy()
    if entry.replaced_by and not until and not pin:
        text, expires = renew_if_over(path, text, policy, today)
    else:
        text, expires = renew(path, text, policy, today, until, pin)

    replaced = None
    if not os.path.lexists(workspace.file(path)):
        data = stored.encode(text) if entry.whole else text.encode()
        rewrite = Rewrite(path, None, data, removes=(entry_path,), like=entry_path)
        line = 1
    elif entry.whole:
        raise MemorydError(f"{path} exists, and restore never overwrites. Move it away, then restore again.")
    else:
        source = OpenNote.to_change(workspace, path)
        if successor := find_successor(source, entry):
            rewrite, replaced = _undo_replacement(
                workspace, successor, entry_path, indented_like(text, entry.text), today
            )
            line = successor.line
        else:
            new_text, offset = put_back(source, entry, text)
            rewrite = source.rewritten(new_text, removes=(entry_path,))
            line = new_text.count("\n", 0, offset) + 1
    journal.apply(workspace, rewrite)

    item: RestoredItem = {"id": entry.id, "path": path, "line": line, "expires": None}
    if expires:
        item["expires"] = expires.isoformat()
    if replaced:
        item["replaced"] = replaced
    return rewrite, item


def _undo_replacement(
    workspace: Workspace, successor: Target, entry_path: str, text: str, today: date
) -> tuple[Rewrite, TakenText]:
    """Plan to put `text` in its successor's place. The successor is archived, so this can be undone too."""
    note = successor.note
    entry, copy = Archive(workspace).admit(
        note,
        successor.text,
        today,
        successor.start,
        reuse=False,
        replaced_by=recorded_words(note.path, text),
        line=successor.line,
    )
    new_text = spliced(note.text, [(successor.start, successor.end, fitted(successor, text))])
    return note.rewritten(new_text, [copy], removes=(entry_path,)), successor.taken(entry.id)


def _decode_entry(workspace: Workspace, entry_path: str, entry: ArchiveEntry) -> Decoded:
    """Decode the entry's file. Refuse it if restoring its text could garble any byte."""
    try:
        data = read_file(workspace.file(entry_path)).data
    except FileNotFoundError:
        raise MemorydError(f"Entry {entry.id} has just left the archive. Look in {entry.source}.") from None
    stored = text_of(data)
    if not stored.doubt:
        return stored
    # A whole file goes back in its own encoding, so a wrong guess does no harm if its bytes stay the same.
    if entry.whole and stored.text.encode(stored.encoding, "replace") == data:
        return stored
    raise MemorydError(f"{entry_path} was left alone: {stored.doubt}. Save it as UTF-8, then restore again.")


def _find_entry(workspace: Workspace, paths: dict[str, str], wanted: str) -> tuple[str, ArchiveEntry]:
    """Find the one entry whose id starts with `wanted`, and return it with its path."""
    wanted = wanted.strip().lower()
    matches = []
    if len(wanted) >= _MIN_ID_PREFIX:
        matches = [path for entry_id, path in paths.items() if entry_id.startswith(wanted)]
    if len(matches) != 1:
        advice = f"{did_you_mean(wanted, paths)} `memoryd archive` lists the ids."
        if matches:
            raise MemorydError(f"Several entries start with {wanted[:40]!r}.{advice}")
        raise MemorydError(f"The archive has no entry {wanted[:40]!r}.{advice}")
    path = matches[0]
    try:
        return path, read_entry(workspace, path)
    except ValueError as error:
        raise MemorydError(f"{path} can't be restored: {error}. Move its text back by hand.") from None


def _destination(workspace: Workspace, entry: ArchiveEntry) -> str:
    """Return the path of the note to restore to.

    An entry may come from a stranger's repository, so the source that it names is checked first.
    """
    path = workspace.scope.spelling(entry.source)
    if not workspace.scope.selection.admits(path) or is_within(path, ARCHIVE_FOLDER):
        raise MemorydError(
            f"Entry {entry.id} names {entry.source[:200]!r} as its source, which is not a note here. "
            "Nothing was written. Move its text by hand if you trust it."
        )
    return path
