"""Distinct queries taken from the notes, so that no cache can flatter a figure."""

import random
import re
from pathlib import Path

_LINK_TARGET = re.compile(r"\]\([^)]*\)|<[^>]*>")
_WORD = re.compile(r"[\u4e00-\u9fff]{1,4}|[A-Za-z]\w*", re.ASCII)


def words_of(text: str) -> list[str]:
    """Chinese has no spaces, so four characters stand for a word."""
    return _WORD.findall(_LINK_TARGET.sub(" ", text))


def joined(words: list[str]) -> str:
    return re.sub(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])", "", " ".join(words))


def derive(root: Path, pages: list[str], count: int, seed: int) -> list[str]:
    """A third are headings, and the rest 1 to 10 words of a line. Small notes may give fewer than `count`."""
    chance = random.Random(seed)
    queries: dict[str, None] = {}
    for _ in range(count * 10):
        lines = (root / chance.choice(pages)).read_text(encoding="utf-8", errors="replace").split("\n")
        headings = [line for line in lines if line.startswith("#")]
        if headings and chance.random() < 1 / 3:
            words = words_of(chance.choice(headings))[:10]
        else:
            words, length = words_of(chance.choice(lines)), chance.randint(1, 10)
            words = words[chance.randint(0, max(0, len(words) - length)) :][:length]
        if 2 <= len(query := joined(words)) <= 200:
            queries[query] = None
        if len(queries) == count:
            break
    return list(queries)
