"""Keep the meaning of tags when text moves to a note whose tags the janitor reads in another way."""

import bisect
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.journal.open_note import OpenNote
from memoryd.notes.items import expiry_changes
from memoryd.notes.tags import format_tag, rewrite_tag
from memoryd.system.paths import CORE_FILES
from memoryd.writing.move.part import MovedPart
from memoryd.writing.move.relink import Edit


def expiries_written_out(part: MovedPart, target: OpenNote) -> list[Edit]:
    """Return edits to the part that add an expiry where a creation date would stop counting."""
    if not part.note.policy or not target.policy or target.policy.created_dates:
        return []
    edits = []
    for item in part.note.items:
        tag = item.tag
        if item.expires and tag.created and item.kind != "file" and part.start <= tag.start < part.end:
            written = rewrite_tag(part.note.text[tag.start : tag.end], tag.priority, item.expires)
            edits.append((tag.start - part.start, tag.end - part.start, written))
    return edits


def anchor_tag(part: MovedPart) -> str:
    """Return the tag that lets a section's anchor expire with it, or "" if the section does not expire."""
    if part.note.policy and part.heading:
        for item in part.note.items:
            if item.kind == "section" and item.start == part.start and item.expires:
                return format_tag(item.tag.priority, item.expires)
    return ""


def compare_lifetimes(part: MovedPart, target: OpenNote, start: int) -> list[str]:
    """Return warnings about the part, once it stands at `start` in the target. Raise if it expires sooner."""
    lines = part.note.lines
    first = lines.number_at(part.start)
    numbers = range(first, lines.number_at(part.end - 1) + 1)
    shift = target.lines.number_at(start) - first
    filled = [number for number in numbers if lines.line(number).strip()]
    before = _last_days(part.note, filled)
    after = _last_days(target, [number + shift for number in filled])
    for number, old, new in zip(filled, before, after, strict=True):
        if new < old:
            raise MemorydError(
                f"In {target.path}, line {number + 1} of {part.note.path} would expire on {new}, sooner than "
                "it does now. Change the tag above it, or name another file with --to."
            )

    warnings = []
    if before != after:
        warnings.append(
            f"Some of the text will expire later in {target.path}, or never. Check its tags, and that "
            "janitor.paths has that file."
        )
    has_p0 = any(
        item.tag.priority == 0 and item.start < part.end and part.start < item.end for item in part.note.items
    )
    if has_p0 and part.note.path in CORE_FILES and target.path not in CORE_FILES:
        warnings.append(
            "The text is or holds P0. It is still kept for ever, but `load` no longer gives it to every "
            "conversation. If it is a standing rule, undo the move."
        )
    return warnings


def require_rest_lives_on(part: MovedPart, rest: OpenNote) -> None:
    """Raise if the part was all that kept a section around it from expiring, as an open checkbox does."""
    numbers = [part.note.lines.number_at(node.start) for node in part.above]
    for number, old, new in zip(
        numbers, _last_days(part.note, numbers), _last_days(rest, numbers), strict=True
    ):
        if new < old and old == date.max:
            raise MemorydError(
                f"Without that text, the section at {rest.path}:{number + 1} would expire on {new}. "
                "Move that whole section, or change its tag."
            )


def _last_days(note: OpenNote, numbers: list[int]) -> list[date]:
    """Return the last day of each of these lines. It is `date.max` for one that never expires."""
    if not note.policy:
        return [date.max] * len(numbers)
    starts, days = expiry_changes(note.items, note.text)
    offsets = (note.lines.span(number)[0] for number in numbers)
    return [days[bisect.bisect_right(starts, offset) - 1] or date.max for offset in offsets]
