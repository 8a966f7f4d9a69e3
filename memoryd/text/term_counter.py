"""Count a query's terms in a text, without making all the terms of that text.

Chinese gives two terms for each character, and making them would take most of a search's time. In usual
text a Chinese term is simply a substring, so it is looked for as one. Any other text is analysed in full.
"""

import re
from collections.abc import Mapping

from memoryd.text.hanzi import simplified
from memoryd.text.terms import chunks_of, is_cjk, term_line, terms_of_chunks

# A character that needs the full analysis, such as "é", "の" or "Ａ". The usual characters are ASCII, the
# common Chinese characters, and the punctuation, symbols and emoji that are never part of a word.
_UNUSUAL = re.compile(
    "[^\x00-\x7f\u4e00-\u9fff\xa0-\xa9\xab\xae\xb0\xb7\xbb\xd7\u2000-\u206f\u2190-\u245f\u2500-\u266e"
    "\u2670-\u2775\u3000-\u3004\u3008-\u3020\ufe00-\ufe0f\uff01\uff02\uff04-\uff0a\uff0c-\uff0f"
    "\uff1a-\uff20\uff5b-\uff65\U0001f300-\U0001faff]"
)


def _usual_form(text: str) -> str | None:
    """Return `text` in Simplified characters if its Chinese terms are then its substrings, or else None."""
    text = simplified(text)
    if _UNUSUAL.search(text):
        return None
    return text


class TermCounter:
    """Counts how often each of some terms occurs in a text. Call it with the text."""

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` gives the terms to count, each with the name that it is counted under."""
        self._names = names
        # A doubled character can overlap itself: in 哈哈哈, `str.count` would miss the second 哈哈.
        self._chinese = [(term, term[0] == term[1:]) for term in names if is_cjk(term)]
        self._only_chinese = len(self._chinese) == len(names)

    def __call__(self, text: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        if text.isascii():
            encoding = "ascii"
        elif usual := _usual_form(text):
            encoding = "ascii"  # the Chinese terms are counted here, so only the ASCII words remain
            for term, is_doubled in self._chinese:
                if term not in usual:
                    continue
                if is_doubled:
                    counts[term] = len(re.findall(f"(?={term})", usual))
                else:
                    counts[term] = usual.count(term)
        else:
            encoding = "utf-8"
        if self._only_chinese and encoding == "ascii":
            return counts
        terms = terms_of_chunks(chunks_of(text, encoding)).split()
        for name in filter(None, map(self._names.get, terms)):
            counts[name] = counts.get(name, 0) + 1
        return counts


class Phrase:
    """Finds terms that stand in a row. It is made from their `term_line`."""

    def __init__(self, line: str) -> None:
        self.terms = line.split()
        self._needle = f" {line} "
        self._pattern = None
        if all(map(is_cjk, self.terms)):
            # Removing the pairs gives the runs of characters back: "倒 倒计 计 备" becomes "倒计 备".
            runs = re.sub(r" \S\S ", "", line).split()
            self._pattern = re.compile(r"[\W_]++".join(runs))

    def count(self, text: str, following: str = "") -> int:
        """Return how often the phrase starts in `text`. It may end in the `following` text."""
        if self._pattern and (usual := _usual_form(f"{text} {following}")):
            return sum(match.start() < len(text) for match in self._pattern.finditer(usual))
        line = f" {term_line(text)} "
        if following and f" {self.terms[0]} " in line:
            # The line is extended only so far that no match can start in the following text.
            last_start = len(line) - 2
            line = f"{line}{term_line(following)} "[: last_start + len(self._needle) - 1]
        return line.count(self._needle)
