"""What the model reads of a passage: each block, or a run of short ones, under its headings.

Nothing here comes from the note's path, so a renamed or copied note has the same gists.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.notes.passages import Passage
from memoryd.text.terms import count_tokens

_MIN_TOKENS = 24
_MAX_HEADING_CHARS = 80
_MARKUP = re.compile(
    r"<[/a-zA-Z][^<>\n]{0,200}>|(?<=\])\([^()\s]{0,300}\)?|\\(?=\W)|[*`]+|-{4,}|^ *#+ ", re.M
)
_WORD = re.compile(r"[^\W\d_]{2}")


class EmbeddingInput(NamedTuple):
    first: int  # of the passage's blocks
    blocks: int
    text: str


def gists(passage: Passage) -> Iterator[EmbeddingInput]:
    # A date or an hour says nothing of the subject, and would make all of a day's lines alike.
    named = [heading[:_MAX_HEADING_CHARS] for heading in passage.headings if _WORD.search(heading)]
    labels = dict.fromkeys(named[:1] + named[-1:])
    first = start = 0
    for last, end in enumerate(passage.ends, 1):
        text = " ".join(_MARKUP.sub("", passage.text[start:end]).split())
        if count_tokens(text) >= _MIN_TOKENS or end == len(passage.text):
            if _WORD.search(text):
                lead = [label for label in labels if start or label not in passage.opens]
                yield EmbeddingInput(first, last - first, "\n".join([*lead, text]))
            first, start = last, end
