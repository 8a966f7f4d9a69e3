"""What a core file could do without. It is read into every conversation, so each token counts."""

import bisect
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import date

from memoryd.api.janitor import JanitorRequest, Suggestion, Suggestions
from memoryd.journal.open_note import OpenNote
from memoryd.notes.items import has_expired
from memoryd.notes.merging.late_edits import split_lines
from memoryd.notes.outline import Node
from memoryd.notes.tags import without_tags
from memoryd.system.paths import CORE_FILES
from memoryd.text.dates import find_date
from memoryd.text.periods import read_day
from memoryd.text.terms import count_tokens, name_key
from memoryd.workspace.workspace import Workspace

_OVERSIZED_TOKENS = 500
_MIN_TOKENS = 10
_REPEATED_SHARE = 0.7


def suggest(request: JanitorRequest, workspace: Workspace, today: date) -> Suggestions:
    """Last section first, so that running the commands in order moves no line that a later one names."""
    if request.today:
        today = read_day("today", request.today)
    found: list[Suggestion] = []
    for path in CORE_FILES:
        if source := OpenNote.if_there(workspace, path):
            found += reversed(list(_of_note(source, today, workspace.config.janitor.p1_days)))
    return {"today": today.isoformat(), "suggestions": found}


def _of_note(source: OpenNote, today: date, old_days: int) -> Iterator[Suggestion]:
    sections = list(source.outline.sections(len(source.text)))
    titles = Counter(name_key(without_tags(heading.title)) for heading, _ in sections)
    protected = [
        item
        for item in source.items
        if item.tag.priority == 0 or (item.expires and not has_expired(item.expires, today))
    ]
    starts, ends = sorted(item.start for item in protected), sorted(item.end for item in protected)
    first_seen: dict[str, int] = {}
    for number, key in enumerate(map(name_key, split_lines(source.text)), 1):
        first_seen.setdefault(key, number)
    covered = 0
    for n, (heading, end) in enumerate(sections):
        text = source.text[heading.start : end]
        is_title = heading.level == 1 and n == 0
        overlaps = bisect.bisect_left(starts, end) > bisect.bisect_right(ends, heading.start)
        if heading.start < covered or is_title or overlaps:
            continue
        leaf = n + 1 == len(sections) or sections[n + 1][0].start >= end
        line, tokens = source.lines.number_at(heading.start) + 1, count_tokens(text)
        reasons = {
            "old": _old(heading, text, today, old_days, leaf),
            "repeated": _repeated(text, line, first_seen),
            "oversized": f"over {_OVERSIZED_TOKENS} tokens" if leaf and tokens > _OVERSIZED_TOKENS else None,
        }
        if tokens >= _MIN_TOKENS and any(reasons.values()):
            covered = end
            title = without_tags(heading.title).strip()
            unique = titles[name_key(title)] == 1 and name_key(title) and "#" not in title
            address = f"{source.path}#{title}" if unique else f"{source.path}:{line}"
            yield {
                "source": source.path,
                "line": line,
                "heading": heading.title,
                "tokens": tokens,
                "kinds": [kind for kind, why in reasons.items() if why],
                "reason": "; ".join(f"{kind}: {why}" for kind, why in reasons.items() if why),
                "address": address,
                "command": f"memoryd expire {shlex.quote(address)}",
            }


def _old(heading: Node, text: str, today: date, old_days: int, leaf: bool) -> str | None:
    """A section that is about a time: its heading is dated, or most of its lines are."""
    days = [find_date(without_tags(line)) for line in split_lines(text) if line.strip()]
    dated = [day for day in days if day]
    if dated and (find_date(heading.title) or (leaf and 2 * len(dated) >= len(days) - 1)):
        return f"its newest date is {max(dated)}" if (today - max(dated)).days > old_days else None
    return None


def _repeated(text: str, line: int, first_seen: dict[str, int]) -> str | None:
    keys = [key for key in map(name_key, split_lines(text)[1:]) if len(key) > 3]
    earlier = [key for key in keys if first_seen.get(key, line) < line]
    if earlier and sum(map(len, earlier)) >= _REPEATED_SHARE * sum(map(len, keys)):
        return f"most of it stands above, from line {first_seen[earlier[0]]}"
    return None
