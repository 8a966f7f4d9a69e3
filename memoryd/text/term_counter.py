"""Find a query's terms in a text, without making all of the text's own.

Chinese gives two terms a character, and making them would be most of a search. In usual text a Chinese
term is simply a substring, so it is looked for as one. Any other text is analysed in full.
"""

import re
from collections.abc import Mapping

from memoryd.text.hanzi import simplified
from memoryd.text.terms import chunks_of, is_cjk, line_of, term_line

# Usual are ASCII, the common Chinese characters, and marks that no word takes in.
_UNUSUAL = re.compile(
    "[^\x00-\x7f\u4e00-\u9fff\xa0-\xa9\xab\xae\xb0\xb7\xbb\xd7\u2000-\u206f\u2190-\u245f\u2500-\u2775"
    "\u3000-\u3004\u3008-\u3020\ufe00-\ufe0f\uff01-\uff0f\uff1a-\uff20\uff5b-\uff65\U0001f300-\U0001faff]"
)


def _if_usual(text: str) -> str | None:
    """`text` in Simplified characters, if its Chinese terms are then its substrings."""
    text = simplified(text)
    return None if _UNUSUAL.search(text) else text


class TermCounter:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` gives the terms to count, each with the name that it is counted under."""
        self._names = names
        # In 哈哈哈, `count` would miss the second pair.
        self._chinese = [(term, term[0] == term[1:]) for term in names if is_cjk(term)]
        self._only_chinese = len(self._chinese) == len(names)

    def __call__(self, text: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        only_ascii_left = text.isascii()
        if not only_ascii_left and (usual := _if_usual(text)):
            only_ascii_left = True
            for term, doubled in self._chinese:
                if term in usual:
                    counts[term] = len(re.findall(f"(?={term})", usual)) if doubled else usual.count(term)
        if not (self._only_chinese and only_ascii_left):
            chunks = chunks_of(text, "ascii" if only_ascii_left else "utf-8")
            for name in filter(None, map(self._names.get, line_of(chunks).split())):
                counts[name] = counts.get(name, 0) + 1
        return counts


class Phrase:
    """Terms in a row."""

    def __init__(self, line: str) -> None:
        self.terms = line.split()
        self._needle = f" {line} "
        self._pattern = None
        if all(map(is_cjk, self.terms)):
            # A pair joins the characters on either side of it, and where there is none a run has ended.
            runs = re.sub(r" \S\S ", "", line).split()
            self._pattern = re.compile(r"[\W_]++".join(runs))

    def count(self, text: str, following: str = "") -> int:
        """How often it starts in `text`. It may end in what follows."""
        if self._pattern and (usual := _if_usual(f"{text} {following}")):
            return sum(match.start() < len(text) for match in self._pattern.finditer(usual))
        line = f" {term_line(text)} "
        if following and self._needle[: len(self.terms[0]) + 2] in line:
            line = f"{line}{term_line(following)} "[: len(line) - 2 + len(self._needle) - 1]
        return line.count(self._needle)
