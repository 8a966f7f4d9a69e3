"""Read a part of a note, from the disk as it is now."""

from typing import Literal

from memoryd.api.context import GetRequest, GetResult
from memoryd.notes.sections import find_section
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.locate import NoSuchNoteError, NotANoteError, locate
from memoryd.workspace.workspace import Workspace

DEFAULT_LINES = 120
DEFAULT_CHARS = 20_000


def get(request: GetRequest, workspace: Workspace) -> GetResult:
    try:
        address = locate(workspace, request.path)
        text = read_text(workspace.file(address.path)).plain
        first, last = (
            find_section(text, address.heading) if address.heading else (address.first, address.last)
        )
    except (NoSuchNoteError, LookupError) as error:
        return _refusal("not_found", request, str(error))
    except NotANoteError as error:
        return _refusal("error", request, str(error))
    except UnreadableNoteError as error:
        return _refusal("error", request, f"{request.path} can't be shown: {error}")
    except OSError as error:
        return _refusal(
            "error", request, f"{request.path} can't be read ({error.strerror}). Check its permissions."
        )

    every = text.removesuffix("\n").split("\n") if text else []
    first = request.from_ or first or 1
    end = min(last or len(every), len(every))
    counted = request.lines or (end - first + 1 if address.last else None)
    part = "\n".join(every[first - 1 : min(first - 1 + (counted or DEFAULT_LINES), end)])
    count = max(min(counted or DEFAULT_LINES, end - first + 1), 0)
    cut = not counted and len(part) > DEFAULT_CHARS
    if cut:  # at a line's end, unless one line is all of it
        part = part[:DEFAULT_CHARS].rpartition("\n")[0] or part[:DEFAULT_CHARS]
        count = part.count("\n") + 1
    result: GetResult = {"status": "ok", "path": address.path, "text": part, "from": first, "lines": count}
    if cut or first + count <= end:
        result["truncated"] = True
    if first + count <= end:
        result["nextFrom"] = first + count
    return result


def _refusal(status: Literal["not_found", "error"], request: GetRequest, why: str) -> GetResult:
    return {
        "status": status,
        "path": request.path,
        "text": "",
        "from": request.from_ or 1,
        "lines": 0,
        "error": why,
    }
