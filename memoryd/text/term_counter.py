"""Count a query's terms in a text, without making all the terms of that text.

Chinese gives two terms for each character, and making them would take most of a search's time. In usual
text a Chinese term is simply a substring, so it is looked for as one. An English word is stemmed only if
it has the start of one of the terms. Any other text is analysed in full.
"""

import re
from collections.abc import Iterable, Mapping

from memoryd.text.hanzi import simplified
from memoryd.text.terms import PUNCTUATION_TO_SPACE, is_cjk, term_line, terms_of_chunks

# A character that needs the full analysis, such as "é", "の" or "Ａ". The usual characters are ASCII, the
# common Chinese characters, and the punctuation, symbols and emoji that are never part of a word.
_UNUSUAL = re.compile(
    "[^\x00-\x7f\u4e00-\u9fff\xa0-\xa9\xab\xae\xb0\xb7\xbb\xd7\u2000-\u206f\u2190-\u245f\u2500-\u266e"
    "\u2670-\u2775\u3000-\u3004\u3008-\u3020\ufe00-\ufe0f\uff01\uff02\uff04-\uff0a\uff0c-\uff0f"
    "\uff1a-\uff20\uff5b-\uff65\U0001f300-\U0001faff]"
)
# The end of a stem that its word may lack: "hoping" gives `hope`, "city" `citi`, "dying" `die`, "skies"
# `sky` and "possibility" `possibl`. The rest of a stem is always the start of its word.
_REWRITTEN_END = re.compile(r"(?<=.)(?:(?<=b)le?|ie|[eiy])$")
_TO_LOWER_CASE_CHUNKS = PUNCTUATION_TO_SPACE.lower()  # the same table, but it also lowers the case


def _usual_form(text: str) -> str | None:
    """Return `text` in Simplified characters if its Chinese terms are then its substrings, or else None."""
    text = simplified(text)
    if _UNUSUAL.search(text):
        return None
    return text


class _NamesByChunk(dict[bytes, list[str]]):
    """Maps a chunk of ASCII to the names of the counted terms that it gives. It is filled on first use."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def __missing__(self, chunk: bytes) -> list[str]:
        terms = terms_of_chunks([chunk.decode()]).split()
        names = self[chunk] = [self._names[term] for term in terms if term in self._names]
        return names


class TermCounter:
    """Counts how often each of some terms occurs in a text. Call it with the text."""

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` gives the terms to count, each with the name that it is counted under."""
        self._names = names
        self._names_by_chunk = _NamesByChunk(names)
        # A doubled character can overlap itself: in 哈哈哈, `str.count` would miss the second 哈哈.
        self._chinese = [(term, term[0] == term[1:]) for term in names if is_cjk(term)]
        self._word_starts = [_REWRITTEN_END.sub("", term).encode() for term in names if term.isascii()]

    def __call__(self, text: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        if not text.isascii():
            usual = _usual_form(text)
            if usual is None:
                return self._count_all(text)
            counts = self._count_chinese(usual)
        if self._word_starts:
            for chunk in self._likely_chunks(text):
                for name in self._names_by_chunk[chunk]:
                    counts[name] = counts.get(name, 0) + 1
        return counts

    def _count_all(self, text: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        for name in filter(None, map(self._names.get, term_line(text).split())):
            counts[name] = counts.get(name, 0) + 1
        return counts

    def _count_chinese(self, usual: str) -> dict[str, int]:
        counts = {}
        for term, is_doubled in self._chinese:
            if term not in usual:
                continue
            if is_doubled:
                counts[term] = len(re.findall(f"(?={term})", usual))
            else:
                counts[term] = usual.count(term)
        return counts

    def _likely_chunks(self, text: str) -> Iterable[bytes]:
        """Return the ASCII chunks of `text` that have the start of a term. No others can give one."""
        data = text.encode("ascii", "replace")
        # Without its joiners, `max_results` has the start of `maxresult` too.
        marked = data.translate(_TO_LOWER_CASE_CHUNKS, b"-_")
        for start in self._word_starts:
            marked = marked.replace(start, b"*")
        before_marks = marked.split(b"*")[:-1]
        if not before_marks:
            return ()
        chunks = data.translate(PUNCTUATION_TO_SPACE).split(b" ")
        likely = {}
        place = 0
        for before_mark in before_marks:
            place += before_mark.count(b" ")
            likely[place] = chunks[place]
        return likely.values()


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
        if following and self.terms[0] in line.split()[1 - len(self.terms) :]:
            # The line is extended only so far that no match can start in the following text.
            last_start = len(line) - 2
            line = f"{line}{term_line(following)} "[: last_start + len(self._needle) - 1]
        return line.count(self._needle)
