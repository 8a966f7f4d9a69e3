"""HTML comments, found in one pass however many are never closed."""

import re
from collections.abc import Callable

_NEXT_BLOCK = re.compile(r"\n[ \t]*[-*#\n\r]")


def replace_comments(text: str, replacement: Callable[[str], str]) -> str:
    """Only a comment that starts its line may span blocks: a stray `<!--` in a sentence hides nothing."""
    pieces, copied, place, end = [], 0, 0, -1
    while (start := text.find("<!--", place)) >= 0:
        if end < start and (end := text.find("-->", start)) < 0:
            break
        starts_line = text[max(start - 4, 0) : start].rstrip(" ")[-1:] in ("", "\n")
        if not starts_line and (wall := _NEXT_BLOCK.search(text, start, end)):
            place = wall.start()
        else:
            pieces += [text[copied:start], replacement(text[start : end + 3])]
            copied = place = end + 3
    return "".join(pieces) + text[copied:]
