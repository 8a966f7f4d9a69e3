"""What each priority tag governs, and when that may be archived. In doubt an item is kept.

Search and the janitor both ask here, so what one hides is exactly what the other moves.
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
from memoryd.notes.lines import LEAD, Lines
from memoryd.notes.outline import Node, Outline, read_outline
from memoryd.notes.tags import Tag, class_of_heading, find_tags, tag_of_fields

# Obsidian's comments, and inline code.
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
    """A tagged piece of a note: whole lines, from `start` to `end`."""

    kind: Literal["item", "section", "record", "file"]
    start: int
    end: int
    tag: Tag
    expires: date | None = None  # its last day; None when it stays
    kept: str | None = None  # why it stays, when its author may expect it to go
    undated: bool = False


def has_expired(last_day: date | None, today: date) -> bool:
    """Whether an item's last day is over. An item with no last day never expires."""
    return last_day is not None and last_day < today


def read_items(path: str, text: str, policy: Policy, outline: Outline | None = None) -> list[Item]:
    """The tagged items of a note, in order, each before those inside it."""
    if is_jsonl(path):
        tagged = ((record, tag_of_fields(record.field)) for record in read_records(text))
        items = [_item("record", r.start, r.end, tag, policy) for r, tag in tagged if tag]
    else:
        lines = Lines(text, outline or read_outline(text))
        items = list(_markdown_items(lines, policy))
        items = _weigh(items, Doubts(lines)) if items else []
    if find_conflicts(text):
        return [_keep(item, "the file has conflict markers") for item in items]
    return items


def _keep(item: Item, why: str) -> Item:
    return replace(item, expires=None, kept=why) if item.expires else item


def _item(
    kind: Literal["item", "section", "record", "file"], start: int, end: int, tag: Tag, policy: Policy
) -> Item:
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


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", "\0", text)


def _markdown_items(lines: Lines, policy: Policy) -> Iterator[Item]:
    text, outline = lines.text, lines.outline
    if tag := tag_of_fields(outline.frontmatter.first):
        item = _item("file", 0, len(text), tag, policy)
        yield _keep(item, "a core file is never archived whole") if policy.core else item
    # A tag in inline code or in a comment is a mention.
    masked = _MENTION.sub(lambda match: _blank(match[0]), replace_comments(lines.without_code(), _blank))
    tagged_lines = set()
    for tag in find_tags(masked, outline.frontmatter.end):
        number = lines.number_at(tag.start)
        if found := _tagged(lines, number, tag, policy, number - 1 in tagged_lines):
            tagged_lines.add(number)
            doubtful = outline.unclosed_fence is not None and found.end > outline.unclosed_fence
            yield _keep(found, "a code fence is never closed") if doubtful else found
    for heading, end in outline.sections(len(text)):
        priority = class_of_heading(heading.title)
        if priority == 0:
            yield Item("section", heading.start, end, Tag(0))
        elif priority and policy.core:
            yield from _classed(lines, heading, end, priority, tagged_lines, policy)


def _tagged(lines: Lines, number: int, tag: Tag, policy: Policy, follows_tag: bool) -> Item | None:
    start, end = lines.span(number)
    node = lines.node_at(start)
    before, after = lines.text[start : tag.start], lines.text[tag.end : end]
    if node and node.opens_section:
        # A line of dashes under a tagged line is more often a rule than a heading's underline.
        if before.lstrip().startswith("#") or not LEAD.fullmatch(before):
            section = _item("section", node.start, lines.section_end(node), tag, policy)
            at_edge = not re.search(r"\w", after) or not re.search(r"\w", before)
            return section if at_edge else _keep(section, "the tag stands in mid-sentence")
        return _keep(_item("item", start, end, tag, policy), "the line under it makes it a heading")
    if node is None or node.quoted or node.kind not in ("item", "paragraph"):
        doubt = "the tag stands in a table, a quote or HTML"
    elif not LEAD.fullmatch(before):
        doubt = "the tag is not at the start of its item"
    elif lines.starts_item(number) or follows_tag or _ENDS_SENTENCE.search(lines.line(number - 1)):
        return _item("item", start, lines.item_end(number), tag, policy)
    else:
        doubt = "the tag stands in mid-sentence"
    # Out of place, a tag can still protect what holds it. A bare `[P1]` there is only a name.
    if tag.priority == 0 or tag.expires or tag.problem:
        return _keep(_item("item", start, end, tag, policy), doubt)
    return None


def _classed(
    lines: Lines, heading: Node, end: int, priority: int, tagged: set[int], policy: Policy
) -> Iterator[Item]:
    """The untagged list items under a heading such as `Topic (P1 - 90天)`."""
    for node in lines.nodes_between(heading.end, end):
        if node.opens_section and (class_of_heading(node.title) is not None or any(find_tags(node.title))):
            return
        number = lines.number_at(node.start)
        if node.kind == "item" and not node.depth and not node.quoted and number not in tagged:
            place = lines.content_start(number)
            yield _item(
                "item", node.start, lines.item_end(number), Tag(priority, start=place, end=place), policy
            )


def _weigh(items: list[Item], doubts: Doubts) -> list[Item]:
    """Let each item answer for what is around and inside it."""
    items.sort(key=lambda item: (item.start, -item.end, item.kind != "file"))
    parents: list[int | None] = []
    around: list[int] = []
    pinned_until = 0
    for n, item in enumerate(items):
        while around and items[around[-1]].end <= item.start:
            around.pop()
        parents.append(around[-1] if around else None)
        if item.start < pinned_until:
            items[n] = replace(
                item, expires=None, kept="it stands under a P0" if item.expires else None, undated=False
            )
        elif item.expires and (doubt := doubts.about(item.kind, item.start, item.end, item.tag)):
            items[n] = _keep(item, doubt)
        around.append(n)
        pinned_until = max(pinned_until, item.end if item.tag.priority == 0 else 0)
    for n in reversed(range(len(items))):
        if (parent := parents[n]) is not None and (outer := items[parent]).expires:
            if inner := items[n].expires:
                items[parent] = replace(outer, expires=max(outer.expires, inner))
            else:
                items[parent] = _keep(outer, "it contains an item that is kept")
    return items


def expiry_changes(items: list[Item], text: str) -> tuple[list[int], list[date | None]]:
    """The offsets at which the text's last day changes, and that day from each."""
    days: dict[int, date | None] = {0: None}
    around: list[tuple[int, date]] = []

    def close(until: int) -> None:
        while around and around[-1][0] <= until:
            end = around.pop()[0]
            days[end] = around[-1][1] if around else None

    for item in items:
        if item.expires:
            close(item.start)
            days[item.start] = item.expires
            around.append((item.end, item.expires))
    close(len(text))
    starts = sorted(days)
    return starts, [days[start] for start in starts]
