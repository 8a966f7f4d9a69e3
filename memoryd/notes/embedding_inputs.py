"""Make the texts that the embedding model reads: each block, or a run of short ones, under its headings.

Nothing here comes from the note's path, so a renamed or copied note has the same inputs.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.notes.passages import Passage
from memoryd.text.terms import count_tokens

_MIN_TOKENS = 24
_MAX_HEADING_CHARS = 80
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


def embedding_inputs(passage: Passage) -> Iterator[EmbeddingInput]:
    """Yield the model's inputs for a passage. Each starts with the outermost and the innermost heading."""
    # A date or an hour says nothing of the subject, and would make all of a day's lines alike.
    named = [heading[:_MAX_HEADING_CHARS] for heading in passage.headings if _WORD.search(heading)]
    headings = list(dict.fromkeys(named[:1] + named[-1:]))
    first_block = 0
    start = 0
    for blocks_read, end in enumerate(passage.ends, 1):
        text = " ".join(_MARKUP.sub("", passage.text[start:end]).split())
        if count_tokens(text) < _MIN_TOKENS and end != len(passage.text):
            continue
        if _WORD.search(text):
            prefix = headings
            if start == 0:  # the text already holds the headings that open the passage
                prefix = [heading for heading in headings if heading not in passage.opens]
            yield EmbeddingInput(first_block, blocks_read - first_block, "\n".join([*prefix, text]))
        first_block = blocks_read
        start = end
