"""Tell whether a note already says what is about to be written.

Equal text is not always a repeat. What was written after it may have changed the facts, and then writing it
again says that it is true again.
"""

import json
import re
from datetime import date

from memoryd.journal.insert import safe_place
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.jsonl import read_records
from memoryd.notes.items import Item, has_expired
from memoryd.notes.tags import format_tag, without_tags
from memoryd.text.stopwords import ENGLISH
from memoryd.text.terms import is_cjk, terms
from memoryd.writing.placement import core_section, next_heading
from memoryd.writing.wording import CoreItem, single_line

_TIME_HEADING = re.compile(r"## \d\d:\d\d ?(?P<title>.*)")


def repeat_in_log(log: OpenNote, body: str, title: str) -> int | None:
    """Return the line at which `body` starts, if the log ends with it under this title."""
    end = safe_place(log, len(log.text), level=2)
    headings = [node for node in log.outline.nodes if node.opens_section and node.start < end]
    if not headings:
        return None
    last = headings[-1]
    heading = _TIME_HEADING.fullmatch(log.text[last.start : last.end].strip())
    if not heading or heading["title"] != title:
        return None
    section = log.text[last.end : end].replace("\r\n", "\n").strip()
    body = body.strip()
    # Texts with no title share the heading of their minute, so there the body need only come last.
    comes_last = not title and section.endswith("\n" + body)
    if section != body and not comes_last:
        return None
    last_line = log.text[:end].rstrip().count("\n") + 1
    return last_line - body.count("\n")


def repeat_in_lessons(lessons: OpenNote, lesson_line: str) -> int | None:
    """Return the line of the last lesson, if it differs from the new one in its date at most."""
    records = list(read_records(lessons.text))
    if not records:
        return None
    last = records[-1]
    no_date = {"date": None}
    if isinstance(last.value, dict) and last.value | no_date == json.loads(lesson_line) | no_date:
        return last.line
    return None


def earlier_copy(core: OpenNote, new: CoreItem) -> Item | None:
    """Return the last item in the new item's section that differs from it in its expiry at most."""
    section = core_section(core, new.priority)
    if section is None:
        return None
    new_text = new.markdown(expires=None).rstrip()
    for item in reversed(core.items):
        in_section = section.start <= item.start < section.end
        if item.kind != "item" or not in_section or item.tag.priority != new.priority:
            continue
        if core.text[item.tag.start : item.tag.end] != format_tag(new.priority, item.expires):
            continue  # we did not write this tag, and it may hold more than the expiry
        before_tag = core.text[item.start : item.tag.start]
        after_tag = core.text[item.tag.end : item.end]
        undated = before_tag + format_tag(new.priority, None) + after_tag
        if undated.replace("\r\n", "\n").rstrip() == new_text:
            return item
    return None


def is_current(core: OpenNote, earlier: Item, priority: int, expires: date | None) -> bool:
    """Tell whether an earlier copy can stay as it is: it ends its section, and lasts until `expires`."""
    section = core_section(core, priority)
    if section is None or expires_before(earlier, expires):
        return False
    return not core.text[earlier.end : section.end].strip()


def filed_copy(core: OpenNote, new: CoreItem, expires: date | None) -> Item | None:
    """Return an equal item that the user has filed under another heading, if it makes a new one needless.

    It does not if it expires sooner, or if something on its subject stands below it or was remembered since.
    """
    remembered_words: set[str] = set()
    if section := core_section(core, new.priority):
        _, _, under_heading = core.text[section.start : section.end].partition("\n")
        remembered_words = _content_words(under_heading)
    new_text = _comparable(f"{new.text}\n{new.children}")
    for item in core.items:
        text = core.text[item.start : item.end]
        if item.kind != "item" or item.tag.priority != new.priority or _comparable(text) != new_text:
            continue
        if expires_before(item, expires):
            continue
        words_below = _content_words(core.text[item.end : next_heading(core, item.end)])
        if _content_words(text).isdisjoint(remembered_words | words_below):
            return item
    return None


def expires_before(item: Item, day: date | None) -> bool:
    """Tell whether the item's last day comes before `day`. The answer is False if either is missing."""
    return day is not None and has_expired(item.expires, day)


def _content_words(text: str) -> set[str]:
    """Return the text's terms, without tags, English stop words and single CJK characters."""
    found = terms(without_tags(text))
    return {term for term in found if term not in ENGLISH and (len(term) > 1 or not is_cjk(term))}


def _comparable(item: str) -> str:
    """Return the item's text on one line, without its tags and its leading bullets."""
    return re.sub(r"^(?:[-*] )+", "", single_line(without_tags(item)))
