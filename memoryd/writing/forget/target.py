"""Tell an address from a text, and find the lines that an address names."""

from memoryd.api.errors import UsageError
from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import span_of
from memoryd.notes.tags import without_tags
from memoryd.text.phrases import Phrases, comparable
from memoryd.workspace.locate import Address, NoSuchNoteError, NotANoteError, locate
from memoryd.workspace.workspace import Workspace
from memoryd.writing.forget.document import Cut, Document
from memoryd.writing.forget.innermost import innermost_cut

_MAX_TARGET_CHARS = 100_000
_MAX_PATH_BYTES = 4096
MIN_PHRASE_BYTES = 8  # A shorter line, such as "Notes" or "done", is in many notes by chance.


def read_address(workspace: Workspace, target: str) -> Address | None:
    """Return the address if the target names a note that exists. Anything else, even `pass:1234`, is text."""
    if not comparable(target) or len(target) > _MAX_TARGET_CHARS:
        raise UsageError(
            f"The target must be a text of 1 to {_MAX_TARGET_CHARS:,} characters, "
            "or an address such as MEMORY.md:12."
        )
    data = target.encode(errors="replace")
    if data.decode() != target:
        raise UsageError("The target is not valid UTF-8. Check the terminal's encoding, or give an address.")
    if b"\0" in data or len(data) > _MAX_PATH_BYTES:
        return None
    try:
        return locate(workspace, target)
    except (NoSuchNoteError, NotANoteError):
        return None


def addressed_cut(workspace: Workspace, document: Document, address: Address) -> Cut:
    """Return the cut that takes a section, a range of lines, or the innermost item at a line."""
    lines = document.lines
    if address.first and address.first <= len(lines):
        number = address.first - 1
        offset, _ = lines.span(number)
        node = lines.node_at(offset)
        is_heading = node is not None and node.opens_section
        if address.last and address.last <= len(lines):
            return Cut(number, address.last)
        if not address.last and not is_heading and lines.line(number).strip():
            return innermost_cut(document, number, Phrases([lines.line(number)]))
    start, end = span_of(OpenNote(workspace, document.path, opening=lines.text), address)
    return Cut(lines.number_at(start), lines.number_at(end - 1) + 1)


def phrases_of(document: Document, cut: Cut) -> list[str]:
    """Return what a cut's lines say, without bullets and tags. Short lines are left out, unless all are."""
    contents = []
    for number in range(cut.start, cut.stop):
        _, end = document.lines.span(number)
        content = document.lines.text[document.lines.content_start(number) : end]
        contents.append(without_tags(content).strip().lstrip("#> "))
    long_enough = [content for content in contents if len(content.encode()) >= MIN_PHRASE_BYTES]
    return long_enough or [max(contents, key=len)]
