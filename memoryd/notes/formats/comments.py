"""Find HTML and Obsidian comments in one pass, however many of them are never closed."""

import re
from collections.abc import Callable

# A line end before a list item, a heading or a blank line.
_NEXT_BLOCK = re.compile(r"\n[ \t]*[-*#\n\r]")
# A code span, or else "%% a comment %%". One that opens in mid-line must close in its paragraph.
_OBSIDIAN = re.compile(
    r"`[^`\n]*+`|(^[ \t]*+%%(?:[^%]|%(?!%))*+%%|%%(?:[^%\n]|%(?!%)|\n(?!\n))*+%%)", re.MULTILINE
)


def obsidian_comments(text: str) -> list[tuple[int, int]]:
    """Return the span of each Obsidian comment in a text that has no code blocks."""
    return [match.span() for match in _OBSIDIAN.finditer(text) if match[1]]


def replace_comments(text: str, replacement: Callable[[str], str]) -> str:
    """Put `replacement(comment)` in the place of each HTML comment.

    Only a comment that starts its line may span blocks, so a stray `<!--` in a sentence hides nothing.
    """
    pieces = []
    copied_to = 0
    search_from = 0
    closer = -1
    while (start := text.find("<!--", search_from)) >= 0:
        if closer < start:
            closer = text.find("-->", start)
            if closer < 0:
                break
        before = text[max(start - 4, 0) : start].rstrip(" ")
        starts_line = not before or before.endswith("\n")
        if not starts_line and (next_block := _NEXT_BLOCK.search(text, start, closer)):
            search_from = next_block.start()
            continue
        end = closer + len("-->")
        pieces += [text[copied_to:start], replacement(text[start:end])]
        copied_to = end
        search_from = end
    return "".join(pieces) + text[copied_to:]
