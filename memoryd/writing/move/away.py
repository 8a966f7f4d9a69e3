"""Plan the move of a part to the end of a topic file, with an anchor in its place."""

import re

from memoryd.api.errors import MemorydError
from memoryd.api.wording import counted
from memoryd.journal.open_note import OpenNote, spliced
from memoryd.links.incoming import IncomingLinks
from memoryd.notes.move_anchors import format_move_anchor
from memoryd.text.line_ends import line_end
from memoryd.workspace.workspace import Workspace
from memoryd.writing.move import lifetimes
from memoryd.writing.move.part import MovedPart
from memoryd.writing.move.plan import Plan, anchors_for, as_lines_of, ending_like, sections_titled
from memoryd.writing.move.references import References, with_definitions
from memoryd.writing.move.relink import OtherNotes, Relinker, destination

_NOT_IN_SLUG = re.compile(r"[^\w\- ]")


def plan_away(workspace: Workspace, incoming: IncomingLinks, part: MovedPart, target: OpenNote) -> Plan:
    """Work out every note's new text, or raise an error. Nothing is written."""
    if target.outline.unclosed_fence is not None:
        line = target.lines.number_at(target.outline.unclosed_fence) + 1
        raise MemorydError(f"{target.path}:{line} opens a code fence that never closes. Close it first.")
    source = part.note
    # The place at which the part arrives is known before its links are, so look for an earlier copy first.
    place = _earlier_copy(workspace, incoming, part, target)
    if place:
        head = target.text[: place[0]]
    else:
        head = _head(part, target)
    relinker = Relinker(workspace, incoming, part, target.path, head)
    added_heading, body = _arriving(part, target, relinker)
    References(target).require_no_conflict(References(OpenNote(workspace, target.path, opening=body)))

    own_links = relinker.into_part(target, filter(None, [place]))
    if place:
        new_text = ending_like(added_heading + body, target.text[place[0] : place[1]])
        arrival = (*place, new_text)
    else:
        new_text = ending_like(added_heading + body, target.text)
        arrival = (len(target.text), len(target.text), head[len(target.text) :] + new_text)
    target_text = spliced(target.text, [*own_links, arrival])
    start = len(spliced(head, [edit for edit in own_links if edit[0] < len(head)]))
    arrived = OpenNote(workspace, target.path, opening=target_text)
    warnings = lifetimes.compare_lifetimes(part, arrived, start + len(added_heading))
    if count := len(lifetimes.expiries_written_out(part, target)):
        warnings.append(
            f"A creation date does not count in {target.path}, so {counted(count, 'tag')} got an expiry."
        )

    others = relinker.other_notes()
    repeat = sum(section < start for section, _ in sections_titled(part.title, arrived))
    anchor = _anchor(part, target.path, repeat, _ids_to_keep(part, relinker, others))
    source_links = relinker.into_part(source, [(part.start, part.end)])
    source_text = spliced(source.text, [*source_links, (part.start, part.end, _left_behind(part, anchor))])
    lifetimes.require_rest_lives_on(part, OpenNote(workspace, source.path, opening=source_text))
    for path in others.fixed:
        warnings.append(f"{path} links to the text, and can't be changed. Its links now lead to the anchor.")
    links = len(relinker.carried(part.start, part.end)) + len(own_links) + len(source_links)
    return Plan(target_text, start, start + len(new_text), source_text, others, anchor, links, warnings)


def _head(part: MovedPart, target: OpenNote) -> str:
    """Return the target's text, then a blank line, and the headings of the part's context that it lacks."""
    newline = line_end(target.text or part.note.text)
    head = target.text
    if head and not head.endswith("\n"):
        head += newline
    if head:
        head += newline
    sections = target.outline.sections(len(target.text))
    still_open = [(node.level, node.title) for node, end in sections if end == len(target.text)]
    missing = part.context()
    while missing and missing[0] in still_open:
        del missing[0]
    for level, title in missing:
        head += f"{'#' * level} {title}{newline}{newline}"
    return head


def _arriving(part: MovedPart, target: OpenNote, relinker: Relinker) -> tuple[str, str]:
    """Return the heading to add, if the part has none, and the part with the definitions that it needs."""
    source = part.note
    newline = line_end(target.text or source.text)
    edits = relinker.carried(part.start, part.end) + lifetimes.expiries_written_out(part, target)
    body = as_lines_of(spliced(part.text, edits), source.text, target.text)
    needed = References(source).needed_by(part.start, part.end)
    definitions = [relinker.carried_text(found.start, found.end) for found in needed]
    body = with_definitions(body, definitions, newline)
    if part.heading:
        return "", body
    return part.added_heading() + newline * 2, body


def _earlier_copy(
    workspace: Workspace, incoming: IncomingLinks, part: MovedPart, target: OpenNote
) -> tuple[int, int] | None:
    """Return the span of the copy that an interrupted move left in the target, or None if there is none.

    Such a copy has no anchor yet, and no line that the part lacks. So replacing it loses nothing.
    """
    sections = sections_titled(part.title, target)
    if len(sections) <= len(anchors_for(part.title, target.path, part.note, incoming.resolver)):
        return None
    for start, end in reversed(sections):
        relinker = Relinker(workspace, incoming, part, target.path, target.text[:start])
        arriving = "".join(_arriving(part, target, relinker))
        if {*target.text[start:end].splitlines()} <= {*arriving.splitlines(), ""}:
            return start, end
    return None


def _anchor(part: MovedPart, target: str, repeat: int, ids: list[str]) -> str:
    """Write the anchor. Its title names the heading, so only a repeated heading needs a fragment."""
    written = destination(target, part.note.path)
    if repeat:
        slug = _NOT_IN_SLUG.sub("", part.title.lower()).replace(" ", "-")
        written += f"#{slug}-{repeat}"
    return format_move_anchor(part.lead, part.title, written, lifetimes.anchor_tag(part), ids)


def _ids_to_keep(part: MovedPart, relinker: Relinker, others: OtherNotes) -> list[str]:
    """Return the fragments of the links that can't be changed, but for those to the part's own heading."""
    ids = []
    for links in others.fixed.values():
        for link in links:
            place = relinker.place_in_part(link)
            is_own_heading = (
                part.heading and part.heading.title == part.title and place and place.offset == part.start
            )
            if not is_own_heading:
                ids.append(re.sub(r'["<>]', "", link.heading))
    return list(dict.fromkeys(ids))


def _left_behind(part: MovedPart, anchor: str) -> str:
    """Return the anchor's line, with the part's definitions that the rest of the note uses."""
    newline = line_end(part.note.text)
    references = References(part.note)
    definitions = [references.text_of(found) for found in references.needed_from(part.start, part.end)]
    return ending_like(with_definitions(anchor + newline, definitions, newline), part.text)
