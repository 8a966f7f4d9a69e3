"""Give a restored item a new expiry, so that the janitor's next run does not archive it again."""

import json
import re
from datetime import date

from memoryd.journal.open_note import spliced
from memoryd.notes.formats.frontmatter import read_frontmatter
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Item, Policy, has_expired, read_items
from memoryd.notes.lines import Lines
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import EXPIRY_FIELDS, format_tag, rewrite_tag
from memoryd.text.line_ends import line_end

_FIELD_LINE = r"^[\"']?(?:{})[\"']?[ \t]*[:：].*\n"
_EXPIRY_LINE = re.compile(_FIELD_LINE.format("|".join(EXPIRY_FIELDS)), re.IGNORECASE | re.MULTILINE)
_PRIORITY_LINE = re.compile(_FIELD_LINE.format("priority"), re.IGNORECASE | re.MULTILINE)


def renew(
    path: str, text: str, policy: Policy, today: date, until: date | None, pin: bool
) -> tuple[str, date | None]:
    """Return the text with renewed tags, and the last day of the item, if it has one.

    Unless `until` or `pin` asks for it, no expiry is made earlier, and text with no expiry gets none.
    """
    items = [item for item in read_items(path, text, policy) if item.tag.priority]
    # The top item is the restored text itself. Any others are nested in it.
    top_item = None
    if items and not text[: items[0].start].strip():
        top_item = items[0]

    if pin:
        last_day = None
    elif until:
        last_day = until
    elif top_item:
        last_day = today + policy.lifetime(top_item.tag.priority)
    else:
        last_day = today + policy.lifetime(1)

    is_explicit = pin or until is not None
    edits = []
    for item in items:
        ends_sooner = has_expired(item.expires, last_day or date.max)
        if ends_sooner or (is_explicit and item is top_item):
            edits.append(_expiry_edit(text, item, last_day))
    text = spliced(text, edits)
    if is_explicit and not top_item and not is_jsonl(path):
        priority = 0 if pin else 1
        text = _with_new_tag(text, format_tag(priority, until))

    renewed = read_items(path, text, policy)
    if renewed and (top_item or is_explicit):
        return text, renewed[0].expires
    return text, None


def renew_if_over(path: str, text: str, policy: Policy, today: date) -> tuple[str, date | None]:
    """Do what `renew` does, but leave the tags as they are unless one of them has run out."""
    items = read_items(path, text, policy)
    if any(has_expired(item.expires, today) for item in items):
        return renew(path, text, policy, today, None, pin=False)
    if items and not text[: items[0].start].strip():
        return text, items[0].expires
    return text, None


def _expiry_edit(text: str, item: Item, day: date | None) -> tuple[int, int, str]:
    """Return the edit that makes `day` an item's last day. With no day, the item becomes P0."""
    priority = 0
    if day:
        priority = item.tag.priority
    if item.kind == "file":
        end = read_frontmatter(text).end
        return 0, end, _renewed_frontmatter(text[:end], priority, day)
    if item.kind == "record":
        return item.start, item.end, _renewed_record(text[item.start : item.end], priority, day)
    tag = item.tag
    return tag.start, tag.end, rewrite_tag(text[tag.start : tag.end], priority, day)


def _renewed_frontmatter(frontmatter: str, priority: int, day: date | None) -> str:
    newline = line_end(frontmatter)
    fields = f"priority: P{priority}{newline}"
    if day:
        fields += f"expire: {day.isoformat()}{newline}"
    without_expiry = _EXPIRY_LINE.sub("", frontmatter)
    return _PRIORITY_LINE.sub(fields, without_expiry, count=1)


def _renewed_record(line: str, priority: int, day: date | None) -> str:
    """Rewrite a line of JSON Lines. It keeps the spelling of its keys, and its line end."""
    record = json.loads(line)
    for key in record:
        if key.lower() == "priority":
            record[key] = f"P{priority}"
    expiry_key = next((key for key in record if key.lower() in EXPIRY_FIELDS), "expire")
    if day:
        record[expiry_key] = day.isoformat()
    else:
        record.pop(expiry_key, None)
    ending = line[len(line.rstrip("\r\n")) :]
    return json.dumps(record, ensure_ascii=line.isascii()) + ending


def _with_new_tag(text: str, tag: str) -> str:
    """Add a tag to the first line: after the title of a heading, or before the words of an item."""
    lines = Lines(text, read_outline(text))
    node = lines.node_at(0)
    if node and node.opens_section:
        offset = len(lines.line(0).rstrip())
        return f"{text[:offset]} {tag}{text[offset:]}"
    if node and node.kind in ("item", "paragraph") and not node.quoted:
        offset = lines.content_start(0)
        return f"{text[:offset]}{tag} {text[offset:]}"
    return text  # Code and tables take no tag, and never expire.
