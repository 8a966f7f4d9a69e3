"""Grow a block into a snippet: a verbatim piece of its note that shares no line with another."""

from collections import deque
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import NamedTuple

from memoryd.api.protocol import MAX_SNIPPET_CHARS
from memoryd.notes.passages import SENTENCE_END
from memoryd.search.blocks import Block
from memoryd.text.terms import count_tokens, located_terms

_TELLING_TOKENS = 16
_MIN_FILL = MAX_SNIPPET_CHARS // 2  # a snippet shorter than this may cut a line after all
_ANY_PROMISE = 0.05  # of a block that matches nothing
_LEANING = {-1: 1, 1: 1.3}  # an answer follows the words that were asked for more often than it precedes them
_NEAR_CHARS = 300  # a side that has grown this far is half as promising


class Snippet(NamedTuple):
    text: str
    start_line: int
    end_line: int

    def overlaps(self, other: "Snippet") -> bool:
        return self.start_line <= other.end_line and other.start_line <= self.end_line


class Shown:
    """What an answer has said so far."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def add(self, snippet: Snippet) -> None:
        self._texts.append(_flat(snippet.text))

    def repeats(self, block: Block, snippet: Snippet) -> bool:
        """Whether it is a copy. A short line, such as "tests pass", may be news in another setting."""
        whole, core = _flat(snippet.text), _flat(block.text)
        seen = any(core in text for text in self._texts)
        return whole in self._texts or (seen and count_tokens(core) >= _TELLING_TOKENS)


def _flat(text: str) -> str:
    return " ".join(text.split())


class _Piece(NamedTuple):
    text: str
    blocks: list[Block]  # that it is from


def grow(block: Block, taken: Collection[Snippet], promise: Callable[[Block], float]) -> Snippet | None:
    """Widen `block` toward the more promising side, for as long as it fits. None if its lines are taken.

    It grows by sentences to the ends of its own lines, and then by whole lines: results never share a
    line, so the rest of one that it cut could not be shown at all.
    """
    draft = _Draft(block, taken, promise)
    if not draft.snippet:
        return None
    sides = {side: _outward(block, side) for side in (-1, 1)}
    draft.extend({side: lines[0] for side, lines in sides.items()})
    whole = {side: deque(_joined(line, side) for line in lines[1:]) for side, lines in sides.items()}
    draft.extend({side: whole[side] for side, lines in sides.items() if not lines[0]})
    if len(draft.snippet.text) < _MIN_FILL:
        draft.extend(
            {side: lines[-len(whole[side])] for side, lines in sides.items() if whole[side] and not lines[0]}
        )
    return draft.snippet


class _Draft:
    def __init__(self, block: Block, taken: Collection[Snippet], promise: Callable[[Block], float]) -> None:
        self._taken = taken
        self._promise = promise
        self._text, self._line = block.text, block.line
        self._grown = {-1: 0, 1: 0}  # characters
        self.snippet = self._fitting(self._text, self._line)

    def extend(self, sides: dict[int, deque[_Piece]]) -> None:
        """Take pieces from the front of either side, until neither's next one fits."""

        def appeal(side: int) -> float:
            promise = max(map(self._promise, sides[side][0].blocks))
            return (promise + _ANY_PROMISE) * _LEANING[side] / (_NEAR_CHARS + self._grown[side])

        while sides := {side: pieces for side, pieces in sides.items() if pieces}:
            side = max(sides, key=appeal) if len(sides) > 1 else next(iter(sides))
            piece = sides[side][0].text
            text = self._text + piece if side > 0 else piece + self._text
            line = self._line - (piece.count("\n") if side < 0 else 0)
            if snippet := self._fitting(text, line):
                self._text, self._line, self.snippet = text, line, snippet
                self._grown[side] += len(sides[side].popleft().text)
            else:
                del sides[side]

    def _fitting(self, text: str, line: int) -> Snippet | None:
        if text[:1].isspace():
            lead = text[: len(text) - len(text.lstrip())]
            line += lead.count("\n")
            text = text[lead.rfind("\n") + 1 :]  # the first line keeps its indentation
        text = text.rstrip()
        snippet = Snippet(text, line, line + text.count("\n"))
        fits = 0 < len(text) <= MAX_SNIPPET_CHARS and not any(map(snippet.overlaps, self._taken))
        return snippet if fits else None


def _outward(block: Block, side: int) -> list[deque[_Piece]]:
    """The sentences on one side, nearest first, line by line. The rest of its own line comes first."""
    lines: list[deque[_Piece]] = [deque()]
    last, length = block.text, len(block.text.strip())
    while length <= MAX_SNIPPET_CHARS and (near := block.after if side > 0 else block.before):
        for sentence in _sentences(near.text)[::side]:
            if (last if side > 0 else sentence).rstrip(" \t").endswith("\n"):
                lines.append(deque())
            lines[-1].append(_Piece(last := sentence, [near]))
        block, length = near, length + len(near.text)
    return lines


def _joined(line: deque[_Piece], side: int) -> _Piece:
    if len(line) == 1:
        return line[0]
    return _Piece("".join([piece.text for piece in line][::side]), [piece.blocks[0] for piece in line])


def _sentences(text: str) -> list[str]:
    # Indentation goes with the line that it starts.
    ends = [
        m.start() + m[0].rfind("\n") + 1 if "\n" in m[0] else m.end() for m in SENTENCE_END.finditer(text)
    ]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]


def highlights(text: str, terms: Collection[str]) -> list[list[int]]:
    """The spans of `text` that hold these terms, merged, as [start, end) in characters."""
    spans: list[list[int]] = []
    for term, start, end in located_terms(text):
        if term in terms:
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
    return spans
