"""What the janitor would do to one note. A plan is plain data, and is all that a dry run needs."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

from memoryd.api.janitor import ArchivedItem, ExpiringItem, ItemSummary, KeptItem
from memoryd.janitor.archive import Archive, first_line
from memoryd.journal.open_note import OpenNote, spliced
from memoryd.journal.rewrite import Copy, Rewrite
from memoryd.notes.items import Item, has_expired
from memoryd.notes.tags import respell
from memoryd.workspace.workspace import Workspace

SOON = timedelta(days=7)


@dataclass
class Plan:
    rewrite: Rewrite | None = None
    archived: list[ArchivedItem] = field(default_factory=list)
    stamped: list[ExpiringItem] = field(default_factory=list)
    soon: list[ExpiringItem] = field(default_factory=list)
    kept: list[KeptItem] = field(default_factory=list)
    tags: int = 0


Planner = Callable[[Archive], Plan]  # reads one file as it is now, so it may be called again


def plan_note(workspace: Workspace, source: OpenNote, archive: Archive, today: date, stamp: bool) -> Plan:
    plan = Plan(tags=len(source.items))
    due, undated = [], []
    for item in source.items:
        if has_expired(item.expires, today):
            due.append(item)
        elif item.expires and has_expired(item.expires, today + SOON):
            plan.soon.append({**_about(source, item), "expires": item.expires.isoformat()})
        elif stamp and item.undated and item.kind != "file" and source.policy and source.policy.core:
            undated.append(item)
        elif item.kept:
            plan.kept.append({**_about(source, item), "reason": item.kept})
    if not due and not undated:
        return plan
    why = source.untouchable
    if not why and due and due[0].kind == "file" and os.path.islink(workspace.file(source.path)):
        why = "a symlink is not archived whole"
    if why:
        plan.kept += [{**_about(source, item), "reason": why} for item in due + undated]
        return plan

    copies: list[Copy] = []
    for item, text in _own_texts(source.text, due):
        assert item.expires
        entry, copy = archive.admit(source, text, item.expires, None if item.kind == "file" else item.start)
        copies.append(copy)
        plan.archived.append({**entry.summary(), "line": source.lines.number_at(item.start) + 1})
    edits = [(item.start, item.end, "") for item in _outermost(due)]
    for item in undated:
        assert source.policy
        expires = today + source.policy.lifetime(item.tag.priority)
        tag = item.tag
        edits.append((tag.start, tag.end, respell(source.text[tag.start : tag.end], tag.priority, expires)))
        plan.stamped.append({**_about(source, item), "expires": expires.isoformat()})
    plan.rewrite = source.rewritten(
        None if due and due[0].kind == "file" else spliced(source.text, edits), copies
    )
    return plan


def _about(source: OpenNote, item: Item) -> ItemSummary:
    line = source.lines.number_at(item.start) + 1
    return {"source": source.path, "line": line, "firstLine": first_line(source.text[item.start : item.end])}


def _outermost(items: list[Item]) -> list[Item]:
    outer: list[Item] = []
    for item in items:
        if not outer or item.start >= outer[-1].end:
            outer.append(item)
    return outer


def _own_texts(text: str, due: list[Item]) -> list[tuple[Item, str]]:
    """Each item that gets an entry, with its text.

    A child that expired before its parent gets its own, even when both go in one run. Then a clone that
    ran in between and one that didn't write the same entries.
    """
    holes: dict[Item, list[Item]] = {}
    around: list[Item] = []
    for item in due:
        around = [outer for outer in around if outer.end > item.start]
        if around and around[-1].expires == item.expires:
            continue
        if around:
            holes[around[-1]].append(item)
        holes[item] = []
        around.append(item)
    return [
        (
            item,
            spliced(
                text[item.start : item.end], ((h.start - item.start, h.end - item.start, "") for h in inner)
            ),
        )
        for item, inner in holes.items()
    ]
