"""Give a restored item a fresh expiry, or the next night would take it again."""

import json
import re
from datetime import date

from memoryd.journal.open_note import spliced
from memoryd.notes.formats.frontmatter import read_frontmatter
from memoryd.notes.items import Item, Policy, has_expired, read_items
from memoryd.notes.lines import Lines
from memoryd.notes.merging.late_edits import line_end
from memoryd.notes.outline import read_outline
from memoryd.notes.tags import EXPIRY_FIELDS, respell, spell

_KEY = r"^[\"']?(?:{})[\"']?[ \t]*[:：].*\n"
_EXPIRY_LINE = re.compile(_KEY.format("|".join(EXPIRY_FIELDS)), re.IGNORECASE | re.MULTILINE)
_PRIORITY_LINE = re.compile(_KEY.format("priority"), re.IGNORECASE | re.MULTILINE)


def renew(
    path: str, text: str, policy: Policy, today: date, until: date | None, pin: bool
) -> tuple[str, date | None]:
    """The text with new tags, and its last day.

    Unasked, no life is shortened, and what had no expiry gets none.
    """
    items = [item for item in read_items(path, text, policy) if item.tag.priority]
    own = items[0] if items and not text[: items[0].start].strip() else None
    last_day = None if pin else until or today + policy.lifetime(own.tag.priority if own else 1)
    asked = pin or until is not None
    ending = [i for i in items if (asked and i is own) or has_expired(i.expires, last_day or date.max)]
    text = spliced(text, (_edit(text, item, last_day) for item in ending))
    if asked and not own and not path.endswith(".jsonl"):
        text = _tagged(text, spell(0 if pin else 1, until))
    renewed = read_items(path, text, policy)
    return text, renewed[0].expires if renewed and (own or asked) else None


def _edit(text: str, item: Item, day: date | None) -> tuple[int, int, str]:
    """With no day, the item becomes P0."""
    priority = item.tag.priority if day else 0
    if item.kind == "file":
        end = read_frontmatter(text).end
        return 0, end, _frontmatter(text[:end], priority, day)
    if item.kind == "record":
        return item.start, item.end, _record(text[item.start : item.end], priority, day)
    return item.tag.start, item.tag.end, respell(text[item.tag.start : item.tag.end], priority, day)


def _frontmatter(block: str, priority: int, day: date | None) -> str:
    fields = [f"priority: P{priority}", *([f"expire: {day.isoformat()}"] if day else [])]
    return _PRIORITY_LINE.sub(
        "".join(field + line_end(block) for field in fields), _EXPIRY_LINE.sub("", block), 1
    )


def _record(line: str, priority: int, day: date | None) -> str:
    record = json.loads(line)
    expiry = next((key for key in record if key.lower() in EXPIRY_FIELDS), "expire")
    record |= {key: f"P{priority}" for key in record if key.lower() == "priority"} | {
        expiry: day and day.isoformat()
    }
    if not day:
        del record[expiry]
    return json.dumps(record, ensure_ascii=line.isascii()) + line[len(line.rstrip("\r\n")) :]


def _tagged(text: str, tag: str) -> str:
    lines = Lines(text, read_outline(text))
    node = lines.node_at(0)
    if node and node.opens_section:
        place = len(lines.line(0).rstrip())
        return f"{text[:place]} {tag}{text[place:]}"
    if node and node.kind in ("item", "paragraph") and not node.quoted:
        place = lines.content_start(0)
        return f"{text[:place]}{tag} {text[place:]}"
    return text  # code and tables take no tag, and never expire
