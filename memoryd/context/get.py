"""Read a part of a note, from the disk as it is now."""

from typing import Literal

from memoryd.api.context import GetRequest, GetResult
from memoryd.notes.sections import find_section
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.locate import Address, NoSuchNoteError, NotANoteError, locate
from memoryd.workspace.workspace import Workspace

DEFAULT_LINES = 120
DEFAULT_CHARS = 20_000


def get(request: GetRequest, workspace: Workspace) -> GetResult:
    """Read the lines at an address. A failure is returned as a result with a status, and is not raised."""
    try:
        address = locate(workspace, request.path)
        text = read_text(workspace.file(address.path)).plain
        first, last = _line_range(address, text)
    except (NoSuchNoteError, LookupError) as error:
        return failure("not_found", request, str(error))
    except NotANoteError as error:
        return failure("error", request, str(error))
    except UnreadableNoteError as error:
        return failure("error", request, f"{request.path} can't be shown: {error}")
    except OSError as error:
        return failure(
            "error", request, f"{request.path} can't be read ({error.strerror}). Check its permissions."
        )

    lines = []
    if text:
        lines = text.removesuffix("\n").split("\n")
    first = request.from_ or first or 1
    last = min(last or len(lines), len(lines))
    available = last - first + 1
    # The default limits apply only if the request gives neither a number of lines nor a last line.
    requested = request.lines
    if not requested and address.last:
        requested = available
    count = max(min(requested or DEFAULT_LINES, available), 0)
    part = "\n".join(lines[first - 1 : first - 1 + count])

    is_too_long = not requested and len(part) > DEFAULT_CHARS
    if is_too_long:
        part = _cut_at_line_end(part[:DEFAULT_CHARS])
        count = part.count("\n") + 1
    has_more_lines = first + count <= last

    result: GetResult = {"status": "ok", "path": address.path, "text": part, "from": first, "lines": count}
    if is_too_long or has_more_lines:
        result["truncated"] = True
    if has_more_lines:
        result["nextFrom"] = first + count
    return result


def _line_range(address: Address, text: str) -> tuple[int | None, int | None]:
    """Return the first and last line that an address names. Raise LookupError if its heading is missing."""
    if address.heading:
        return find_section(text, address.heading)
    return address.first, address.last


def _cut_at_line_end(text: str) -> str:
    """Drop the unfinished last line, unless nothing would be left."""
    whole_lines, _, _ = text.rpartition("\n")
    return whole_lines or text


def failure(status: Literal["not_found", "error"], request: GetRequest, message: str) -> GetResult:
    """Return the result of a `get` that shows nothing."""
    return {
        "status": status,
        "path": request.path,
        "text": "",
        "from": request.from_ or 1,
        "lines": 0,
        "error": message,
    }
