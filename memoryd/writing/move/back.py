"""Plan the move of a section back to its anchor. This undoes each step of `away`."""

from memoryd.journal.open_note import OpenNote, spliced
from memoryd.links.incoming import IncomingLinks
from memoryd.links.places import REPEAT_NUMBER
from memoryd.notes.blocks import without_blank_end
from memoryd.notes.move_anchors import ELLIPSIS, MoveAnchor, title_key
from memoryd.system.paths import CORE_FILES
from memoryd.text.dates import find_date
from memoryd.text.line_ends import line_end
from memoryd.workspace.workspace import Workspace
from memoryd.writing.move import lifetimes
from memoryd.writing.move.part import MovedPart
from memoryd.writing.move.plan import Plan, anchors_for, as_lines_of, ending_like, sections_titled
from memoryd.writing.move.references import References, with_definitions
from memoryd.writing.move.relink import Relinker


def plan_back(
    workspace: Workspace, incoming: IncomingLinks, part: MovedPart, target: OpenNote
) -> Plan | None:
    """Work out every note's new text, or return None if the part did not come from the target."""
    if not part.heading:
        return None
    source = part.note
    anchors = anchors_for(part.title, source.path, target, incoming.resolver)
    content = _content(part, anchors)
    place = _place_of_copy(workspace, incoming, part, content, target, len(anchors))
    if not place and anchors:
        place = _place_of_anchor(part, target, anchors)
    if not place:
        return None

    relinker = Relinker(workspace, incoming, part, target.path, target.text[: place[0]])
    body = ending_like(
        _returning(workspace, content, target, place, relinker), target.text[place[0] : place[1]]
    )
    source_text = _without_part(workspace, part, target, place[0], relinker)
    relinker.source_is_removed = source_text is None
    own_links = relinker.into_part(target, [place, *((anchor.start, anchor.end) for anchor in anchors)])
    target_text = spliced(target.text, [*own_links, (*place, body)])
    start = len(spliced(target.text[: place[0]], [edit for edit in own_links if edit[0] < place[0]]))

    returned = OpenNote(workspace, target.path, opening=target_text)
    warnings = lifetimes.compare_lifetimes(_without_definitions(content), returned, start)
    others = relinker.other_notes()
    for path in others.fixed:
        warnings.append(
            f"{path} links to the text, and can't be changed. Its links must lead to {target.path}."
        )
    links = len(relinker.carried(part.start, part.end)) + len(own_links)
    return Plan(target_text, start, start + len(body), source_text, others, None, links, warnings)


def _content(part: MovedPart, anchors: list[MoveAnchor]) -> MovedPart:
    """Return the part without its heading, if the move added that heading."""
    if not part.heading or not part.title.endswith(ELLIPSIS) or any(anchor.level for anchor in anchors):
        return part
    under_heading = part.note.text[part.heading.end : part.end]
    if not under_heading.strip():
        return part
    text_start = part.end - len(under_heading.lstrip())
    start, _ = part.note.lines.span(part.note.lines.number_at(text_start))
    return MovedPart(part.note, start, part.end, None, part.above)


def _without_definitions(part: MovedPart) -> MovedPart:
    """Return the part without the definitions at its end."""
    end = part.end
    for found in reversed(References(part.note).definitions):
        if found.end == end and found.start > part.start:
            end = without_blank_end(part.note.text, part.start, found.start)
    return MovedPart(part.note, part.start, end, part.heading, part.above)


def _place_of_anchor(part: MovedPart, target: OpenNote, anchors: list[MoveAnchor]) -> tuple[int, int]:
    """Return the span of the part's anchor, with the part's definitions that were left under it."""

    def repeat(anchor: MoveAnchor) -> int:
        if number := REPEAT_NUMBER.search(anchor.link.heading):
            return int(number[1])
        return 0

    # Sections with the same title are paired with their anchors in order, counted from the last.
    later = sum(start > part.start for start, _ in sections_titled(part.title, part.note))
    anchor = sorted(anchors, key=repeat, reverse=True)[min(later, len(anchors) - 1)]
    labels = {
        found.label for found in References(part.note).definitions if part.start <= found.start < part.end
    }
    references = References(target)
    end = anchor.end
    for found in references.definitions:
        is_next = found.start >= end and not target.text[end : found.start].strip()
        if is_next and found.label in labels and found in references.needed_from(found.start, found.end):
            end = found.end
    return anchor.start, end


def _place_of_copy(
    workspace: Workspace,
    incoming: IncomingLinks,
    part: MovedPart,
    content: MovedPart,
    target: OpenNote,
    anchors: int,
) -> tuple[int, int] | None:
    """Return the span of the text if an interrupted move back has put it in its anchor's place already."""
    if anchors >= len(sections_titled(part.title, part.note)) or target.path not in CORE_FILES:
        return None
    first_line = content.text.partition("\n")[0].partition("[")[0].rstrip()
    lines = target.lines
    for start, _ in map(lines.span, range(len(lines))):
        if not target.text.startswith(first_line, start):
            continue
        relinker = Relinker(workspace, incoming, part, target.path, target.text[:start])
        for version in (content, _without_definitions(content)):
            carried = relinker.carried_text(version.start, version.end)
            text = as_lines_of(carried, part.note.text, target.text)
            if (target.text + line_end(target.text)).startswith(text, start):
                return start, min(start + len(text), len(target.text))
    return None


def _returning(
    workspace: Workspace, content: MovedPart, target: OpenNote, place: tuple[int, int], relinker: Relinker
) -> str:
    """Return the text to put back. The definitions at its end that the target still has are left out."""
    source = content.note
    rest = References(target.without(*place))
    defined = {found.label for found in rest.definitions}
    references = References(source)
    whole = relinker.carried_text(content.start, content.end)
    rest.require_no_conflict(References(OpenNote(workspace, target.path, opening=whole)))

    end = content.end
    for found in reversed(references.definitions):
        if found.end == end and found.start > content.start and found.label in defined:
            end = without_blank_end(source.text, content.start, found.start)
    body = as_lines_of(relinker.carried_text(content.start, end), source.text, target.text)
    needed = [
        found for found in references.needed_by(content.start, content.end) if found.label not in defined
    ]
    definitions = [relinker.carried_text(found.start, found.end) for found in needed]
    return with_definitions(body, definitions, line_end(target.text))


def _without_part(
    workspace: Workspace, part: MovedPart, target: OpenNote, place: int, relinker: Relinker
) -> str | None:
    """Return the topic file without the part and the headings that came with it, or None if it is empty."""
    source = part.note
    newline = line_end(source.text)
    copied = {title_key(title) for title in target.headings_at(place)}
    start = part.start
    for heading in reversed(part.above):
        is_empty = not (
            source.text[heading.end : start] + source.text[part.end : source.lines.section_end(heading)]
        ).strip()
        is_day = heading.level == 1 and find_date(heading.title) and find_date(target.path)
        if not is_empty or not (title_key(heading.title) in copied or is_day):
            break
        start = heading.start

    references = References(source)
    left = "".join(map(references.text_of, references.needed_from(part.start, part.end)))
    end = part.end
    if not left and source.text.endswith(newline * 2, 0, start):
        start -= len(newline)
    elif not left and source.text.startswith(newline, end):
        end += len(newline)
    text = spliced(source.text, [*relinker.into_part(source, [(start, end)]), (start, end, left)])
    if not text.strip():
        return None
    return ending_like(text, source.text)
