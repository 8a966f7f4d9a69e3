"""Take distinct queries from the notes, so that no cache can make a search look faster than it is."""

import random
import re
from pathlib import Path

_LINK_TARGET = re.compile(r"\]\([^)]*\)|<[^>]*>")
_WORD = re.compile(r"[\u4e00-\u9fff]{1,4}|[A-Za-z]\w*", re.ASCII)


def words_of(text: str) -> list[str]:
    """Split text into words. Chinese has no spaces, so up to four characters count as a word."""
    return _WORD.findall(_LINK_TARGET.sub(" ", text))


def joined(words: list[str]) -> str:
    """Join words with spaces, except between two Chinese characters."""
    return re.sub(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])", "", " ".join(words))


def derive(root: Path, pages: list[str], count: int, seed: int) -> list[str]:
    """Return `count` distinct queries, or fewer if the notes are small.

    A third of them are headings. The others are 1 to 10 consecutive words of a line.
    """
    rng = random.Random(seed)
    queries: dict[str, None] = {}
    for _ in range(count * 10):
        lines = (root / rng.choice(pages)).read_text(encoding="utf-8", errors="replace").split("\n")
        headings = [line for line in lines if line.startswith("#")]
        if headings and rng.random() < 1 / 3:
            words = words_of(rng.choice(headings))[:10]
        else:
            words = words_of(rng.choice(lines))
            length = rng.randint(1, 10)
            start = rng.randint(0, max(0, len(words) - length))
            words = words[start : start + length]
        query = joined(words)
        if 2 <= len(query) <= 200:
            queries[query] = None
        if len(queries) == count:
            break
    return list(queries)
