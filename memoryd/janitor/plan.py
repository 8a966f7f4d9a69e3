"""Plan what the janitor does to one note. A plan is plain data, and is all that a dry run needs."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

from memoryd.api.janitor import ArchivedItem, ExpiringItem, ItemSummary, KeptItem
from memoryd.janitor.archive import Archive, first_line
from memoryd.janitor.log_lines import LogLines
from memoryd.journal.open_note import OpenNote, spliced
from memoryd.journal.rewrite import ArchiveCopy, Rewrite
from memoryd.notes.items import Item, has_expired
from memoryd.notes.tags import rewrite_tag
from memoryd.workspace.workspace import Workspace

SOON = timedelta(days=7)


@dataclass
class Plan:
    """The change to one file, if any, and what the janitor reports about the file's items."""

    rewrite: Rewrite | None = None
    archived: list[ArchivedItem] = field(default_factory=list)
    stamped: list[ExpiringItem] = field(default_factory=list)
    soon: list[ExpiringItem] = field(default_factory=list)
    kept: list[KeptItem] = field(default_factory=list)
    tags: int = 0


# A planner reads one file as it is now, so it can be called again after the file has changed.
Planner = Callable[[Archive], Plan]


def plan_note(
    workspace: Workspace, source: OpenNote, archive: Archive, log_lines: LogLines, today: date, stamp: bool
) -> Plan:
    """Plan to archive a note's expired items. With `stamp`, a core file's undated items get an expiry."""
    plan = Plan(tags=len(source.items))
    may_stamp = stamp and source.policy is not None and source.policy.core
    expired = []
    undated = []
    for item in source.items:
        if has_expired(item.expires, today):
            expired.append(item)
        elif item.expires and has_expired(item.expires, today + SOON):
            plan.soon.append({**_summary(source, item), "expires": item.expires.isoformat()})
        elif may_stamp and item.undated and item.kind != "file":
            undated.append(item)
        elif item.kept:
            plan.kept.append({**_summary(source, item), "reason": item.kept})
    if not expired and not undated:
        return plan

    whole_file_expired = bool(expired) and expired[0].kind == "file"
    reason = source.why_unchangeable
    if not reason and whole_file_expired and os.path.islink(workspace.file(source.path)):
        reason = "a symlink is not archived whole"
    if reason:
        plan.kept += [{**_summary(source, item), "reason": reason} for item in expired + undated]
        return plan

    copies = _plan_entries(plan, source, archive, expired)
    spans = [(item.start, item.end) for item in _outermost(expired)]
    edits = [(start, end, log_lines.filler(source, start, end)) for start, end in spans]
    stamps = _plan_stamps(plan, source, undated, today)
    if stamps and (reason := source.why_too_large(spliced(source.text, edits + stamps))):
        plan.stamped.clear()
        plan.kept += [{**_summary(source, item), "reason": f"with a date, {reason}"} for item in undated]
        if not expired:
            return plan
    else:
        edits += stamps
    if whole_file_expired:
        plan.rewrite = source.rewritten(None, copies)
    else:
        plan.rewrite = source.rewritten(spliced(source.text, edits), copies)
    return plan


def first_busy_day(source: OpenNote) -> date:
    """Return a day before which a note with an empty plan is sure to keep that plan."""
    expiries = [item.expires for item in source.items if item.expires]
    return min(expiries, default=date.max) - SOON


def _plan_entries(plan: Plan, source: OpenNote, archive: Archive, expired: list[Item]) -> list[ArchiveCopy]:
    """Add the expired items to the plan's report, and return the archive files that will hold them."""
    copies = []
    for item, text in _entry_texts(source.text, expired):
        assert item.expires
        offset = None
        if item.kind != "file":
            offset = item.start
        entry, copy = archive.admit(source, text, item.expires, offset)
        copies.append(copy)
        plan.archived.append({**entry.summary(), "line": source.lines.number_at(item.start) + 1})
    return copies


def _plan_stamps(
    plan: Plan, source: OpenNote, undated: list[Item], today: date
) -> list[tuple[int, int, str]]:
    """Add the undated items to the plan's report, and return the edits that put an expiry in their tags."""
    edits = []
    for item in undated:
        assert source.policy
        tag = item.tag
        expires = today + source.policy.lifetime(tag.priority)
        dated_tag = rewrite_tag(source.text[tag.start : tag.end], tag.priority, expires)
        edits.append((tag.start, tag.end, dated_tag))
        plan.stamped.append({**_summary(source, item), "expires": expires.isoformat()})
    return edits


def _summary(source: OpenNote, item: Item) -> ItemSummary:
    line = source.lines.number_at(item.start) + 1
    return {"source": source.path, "line": line, "firstLine": first_line(source.text[item.start : item.end])}


def _outermost(items: list[Item]) -> list[Item]:
    """Drop the items that are nested in another of `items`."""
    outer: list[Item] = []
    for item in items:
        if not outer or item.start >= outer[-1].end:
            outer.append(item)
    return outer


def _entry_texts(text: str, expired: list[Item]) -> list[tuple[Item, str]]:
    """Return each item that gets an archive entry, with the text of that entry.

    A child that expired before its parent gets its own entry, even when both are archived in one run.
    So a clone whose janitor ran between the two dates writes the same entries as one whose did not.
    """
    separate_children: dict[Item, list[Item]] = {}
    ancestors: list[Item] = []
    for item in expired:
        ancestors = [ancestor for ancestor in ancestors if ancestor.end > item.start]
        if ancestors:
            parent = ancestors[-1]
            if parent.expires == item.expires:
                continue
            separate_children[parent].append(item)
        separate_children[item] = []
        ancestors.append(item)

    entries = []
    for item, children in separate_children.items():
        cuts = [(child.start - item.start, child.end - item.start, "") for child in children]
        entries.append((item, spliced(text[item.start : item.end], cuts)))
    return entries
