"""Make the texts that the embedding model reads: each block, or a run of short ones.

The model reads each byte once: a heading is part of the block below it, and of no other. So a text stays the
same when its note is renamed or copied, or when it is moved to another section.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.notes.passages import Passage
from memoryd.text.terms import count_tokens

_MIN_TOKENS = 24
# Markup that has no meaning for the model: "<br>", the "(a.md)" of a link, the backslash of an escape,
# "**", backticks, "----", and the "## " of a heading.
_MARKUP = re.compile(
    r"<[/a-zA-Z][^<>\n]{0,200}>|(?<=\])\([^()\s]{0,300}\)?|\\(?=\W)|[*`]+|-{4,}|^ *#+ ", re.M
)
_WORD = re.compile(r"[^\W\d_]{2}")  # two letters in a row


class EmbeddingInput(NamedTuple):
    """One text for the model, and the run of a passage's blocks that it stands for."""

    first: int  # the index of the first block
    blocks: int  # the number of blocks
    text: str


def embedding_inputs(passage: Passage, shown: str) -> Iterator[EmbeddingInput]:
    """Yield the model's inputs for a passage. They are cut from `shown`: its text, perhaps with blanks."""
    first_block = 0
    start = 0
    for blocks_read, end in enumerate(passage.ends, 1):
        text = _plain(passage.text[start:end])
        if count_tokens(text) < _MIN_TOKENS and end != len(passage.text):
            continue
        if _WORD.search(text):
            if shown != passage.text:
                text = _plain(shown[start:end])
            yield EmbeddingInput(first_block, blocks_read - first_block, text)
        first_block = blocks_read
        start = end


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())
