"""Decide which text each priority tag governs, and when that text may be archived.

In doubt, an item is kept. Search and the janitor both use this module, so search hides exactly the
items that the janitor moves.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from memoryd.notes.expiry_doubts import Doubts
from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.formats.conflicts import find_conflicts
from memoryd.notes.formats.jsonl import is_jsonl, read_records
from memoryd.notes.lines import LEAD, Lines, blank_out
from memoryd.notes.outline import Node, Outline, read_outline
from memoryd.notes.tags import Tag, find_tags, may_have_tags, priority_of_heading, tag_of_fields

ItemKind = Literal["item", "section", "record", "file"]

# Text in which a tag is only mentioned: an Obsidian comment ("%% … %%", in a line or as a block) or
# inline code ("`[P1]`").
_MENTION = re.compile(r"^%%[ \t\r]*\n(?s:.*?)^%%|%%.{0,2000}?%%|(?<!`)(`++).{0,2000}?\1", re.MULTILINE)
_ENDS_SENTENCE = re.compile(r"[.:!?。：！？；;*)）]\s*$")


@dataclass(frozen=True)
class Policy:
    """The settings that give one file's tags their meaning."""

    p1_days: int = 90
    p2_days: int = 30
    created_dates: bool = False
    core: bool = False

    def lifetime(self, priority: int) -> timedelta:
        return timedelta(self.p1_days if priority == 1 else self.p2_days)


@dataclass(frozen=True)
class Item:
    """A tagged piece of a note. It covers whole lines, from the offset `start` to the offset `end`."""

    kind: ItemKind
    start: int
    end: int
    tag: Tag
    expires: date | None = None  # its last day; None when it stays
    kept: str | None = None  # why it stays, when its author may expect it to go
    undated: bool = False


def has_expired(last_day: date | None, today: date) -> bool:
    """Return whether an item's last day is over. An item with no last day never expires."""
    return last_day is not None and last_day < today


def read_items(path: str, text: str, policy: Policy, outline: Outline | None = None) -> list[Item]:
    """Return the tagged items of a note, in order. An item comes before the items inside it."""
    if is_jsonl(path):
        items = list(_record_items(text, policy))
    else:
        lines = Lines(text, outline or read_outline(text))
        items = list(_markdown_items(lines, policy))
        if items:
            items.sort(key=lambda item: (item.start, -item.end, item.kind != "file"))
            _keep_protected_items(items, Doubts(lines))
            _extend_to_children(items)
    if find_conflicts(text):
        return [_keep(item, "the file has conflict markers") for item in items]
    return items


def _keep(item: Item, reason: str) -> Item:
    """Cancel an item's expiry and record the reason. An item without an expiry does not change."""
    if item.expires:
        return replace(item, expires=None, kept=reason)
    return item


def _make_item(kind: ItemKind, start: int, end: int, tag: Tag, policy: Policy) -> Item:
    """Make an item with the last day that its tag gives it, or with the reason why it has none."""
    item = Item(kind, start, end, tag)
    if tag.priority == 0:
        return item
    if tag.problem:
        return replace(item, kept=tag.problem)
    if tag.expires:
        return replace(item, expires=tag.expires)
    if not tag.created:
        return replace(item, kept="it has no date", undated=True)
    if policy.created_dates or kind in ("record", "file"):
        return replace(item, expires=tag.created + policy.lifetime(tag.priority))
    return replace(item, kept="a creation date counts only in the core file (see janitor.created_dates)")


def _record_items(text: str, policy: Policy) -> Iterator[Item]:
    for record in read_records(text):
        if tag := tag_of_fields(record.field):
            yield _make_item("record", record.start, record.end, tag, policy)


def _markdown_items(lines: Lines, policy: Policy) -> Iterator[Item]:
    """Yield the items that get a priority from the frontmatter, from a tag, or from a heading above them."""
    outline = lines.outline
    if tag := tag_of_fields(outline.frontmatter.first):
        whole_file = _make_item("file", 0, len(lines.text), tag, policy)
        if policy.core:
            whole_file = _keep(whole_file, "a core file is never archived whole")
        yield whole_file
    tagged_lines = set()
    for tag in tags_in(lines):
        number = lines.number_at(tag.start)
        item = _tagged_item(lines, number, tag, policy, follows_tag=number - 1 in tagged_lines)
        if item is None:
            continue
        tagged_lines.add(number)
        if outline.unclosed_fence is not None and item.end > outline.unclosed_fence:
            item = _keep(item, "a code fence is never closed")
        yield item
    for heading, end in outline.sections(len(lines.text)):
        priority = priority_of_heading(heading.title)
        if priority == 0:
            yield Item("section", heading.start, end, Tag(0))
        elif priority and policy.core:
            yield from _items_under_heading(lines, heading, end, priority, tagged_lines, policy)


def tags_in(lines: Lines) -> Iterator[Tag]:
    """Yield the tags below the frontmatter. A tag in code or in a comment does not count."""
    if not may_have_tags(lines.text):
        return
    text = replace_comments(lines.without_code(), lambda comment: blank_out(comment, "\0"))
    text = _MENTION.sub(lambda match: blank_out(match[0], "\0"), text)
    yield from find_tags(text, lines.outline.frontmatter.end)


def _tagged_item(lines: Lines, number: int, tag: Tag, policy: Policy, follows_tag: bool) -> Item | None:
    """Return the item that a tag on line `number` governs. `follows_tag` says that the line above has one."""
    start, end = lines.span(number)
    node = lines.node_at(start)
    if node and node.opens_section:
        return _tagged_heading(lines, number, node, tag, policy)
    if node is None or node.quoted or node.kind not in ("item", "paragraph"):
        reason = "the tag stands in a table, a quote or HTML"
    elif lines.outline.has_entries and node.start != start:
        reason = "the tag is not at the start of its entry"
    elif not LEAD.fullmatch(lines.text[start : tag.start]):
        reason = "the tag is not at the start of its item"
    elif lines.starts_item(number) or follows_tag or _ENDS_SENTENCE.search(lines.line(number - 1)):
        return _make_item("item", start, lines.item_end(number), tag, policy)
    else:
        reason = "the tag stands in mid-sentence"
    # A misplaced tag can still protect the item that holds it. A bare `[P1]` there is only a name.
    if tag.priority == 0 or tag.expires or tag.problem:
        return _keep(_make_item("item", start, end, tag, policy), reason)
    return None


def _tagged_heading(lines: Lines, number: int, heading: Node, tag: Tag, policy: Policy) -> Item:
    """Return the item for a tag in a heading. The tag must stand at the heading's start or end."""
    start, end = lines.span(number)
    before = lines.text[start : tag.start]
    after = lines.text[tag.end : end]
    if not before.lstrip().startswith("#") and LEAD.fullmatch(before):
        # A line of dashes under a tagged line is more often meant as a rule than as a heading's underline.
        return _keep(_make_item("item", start, end, tag, policy), "the line under it makes it a heading")
    section = _make_item("section", heading.start, lines.section_end(heading), tag, policy)
    if re.search(r"\w", before) and re.search(r"\w", after):
        return _keep(section, "the tag stands in mid-sentence")
    return section


def _items_under_heading(
    lines: Lines, heading: Node, end: int, priority: int, tagged_lines: set[int], policy: Policy
) -> Iterator[Item]:
    """Yield the untagged list items under a heading such as `Topic (P1 - 90天)`.

    They end at the first subheading that has a priority of its own.
    """
    for node in lines.nodes_between(heading.end, end):
        if node.opens_section and (priority_of_heading(node.title) is not None or any(find_tags(node.title))):
            return
        number = lines.number_at(node.start)
        if node.kind == "item" and not node.depth and not node.quoted and number not in tagged_lines:
            offset = lines.content_start(number)
            empty_tag = Tag(priority, start=offset, end=offset)
            yield _make_item("item", node.start, lines.item_end(number), empty_tag, policy)


def _keep_protected_items(items: list[Item], doubts: Doubts) -> None:
    """Cancel, in place, the expiry of each of the sorted items that is under a P0 or in doubt."""
    permanent_until = 0
    for index, item in enumerate(items):
        if item.start < permanent_until:
            cleared = replace(item, kept=None, undated=False)
            items[index] = _keep(cleared, "it stands under a P0")
        elif item.expires and (reason := doubts.about(item.kind, item.start, item.end, item.tag)):
            items[index] = _keep(item, reason)
        if item.tag.priority == 0:
            permanent_until = max(permanent_until, item.end)


def _extend_to_children(items: list[Item]) -> None:
    """Make each of the sorted items, in place, live as long as any item inside it."""
    nested: list[tuple[int, int]] = []  # the indexes of a parent and its child
    enclosing: list[int] = []
    for index, item in enumerate(items):
        while enclosing and items[enclosing[-1]].end <= item.start:
            enclosing.pop()
        if enclosing:
            nested.append((enclosing[-1], index))
        enclosing.append(index)
    # Going backwards settles each child before its parent.
    for parent_index, child_index in reversed(nested):
        parent = items[parent_index]
        child = items[child_index]
        if parent.expires and child.expires:
            items[parent_index] = replace(parent, expires=max(parent.expires, child.expires))
        else:
            items[parent_index] = _keep(parent, "it contains an item that is kept")


def expiry_changes(items: list[Item], text: str) -> tuple[list[int], list[date | None]]:
    """Return the sorted offsets at which the text's last day changes, and that day from each offset on."""
    last_days: dict[int, date | None] = {0: None}
    enclosing: list[Item] = []

    def close_items(until: int) -> None:
        while enclosing and enclosing[-1].end <= until:
            closed = enclosing.pop()
            if enclosing:
                last_days[closed.end] = enclosing[-1].expires
            else:
                last_days[closed.end] = None

    for item in items:
        if item.expires:
            close_items(item.start)
            last_days[item.start] = item.expires
            enclosing.append(item)
    close_items(len(text))
    starts = sorted(last_days)
    return starts, [last_days[start] for start in starts]
