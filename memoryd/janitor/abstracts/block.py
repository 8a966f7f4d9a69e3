"""The marked block in an `.abstract`. The text around it is somebody's own, and stays."""

import re

from memoryd.notes.merging.late_edits import line_end
from memoryd.text.terms import count_tokens

BEGIN, END = "<!-- memoryd:abstract -->", "<!-- /memoryd:abstract -->"
_BLOCK = re.compile(rf"^{BEGIN}(?:(?!^{BEGIN}).)*?^{END}[ \t]*(?:\r?\n|\Z)", re.MULTILINE | re.DOTALL)
_MAX_TOKENS, _MIN_TOKENS = 300, 100


def outside_block(text: str) -> str:
    return _BLOCK.sub("", text)


def room(text: str) -> int:
    """The tokens that the block may take, marks included, beside the rest of `text`."""
    outside = outside_block(text).strip()
    return max(_MAX_TOKENS - (count_tokens(outside) + 2 if outside else 0), _MIN_TOKENS)


def marked(lines: list[str]) -> str:
    return "".join(line + "\n" for line in (BEGIN, *lines, END))


def with_block(text: str, block: str) -> str:
    end = line_end(text)
    block = block.replace("\n", end)
    if old := _BLOCK.search(text):
        return text[: old.start()] + block + outside_block(text[old.end() :])
    return text + end * bool(text and not text.endswith("\n")) + block
