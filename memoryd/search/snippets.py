"""Grow a block into a snippet: a verbatim piece of its note that shares no line with another snippet."""

import re
from collections import deque
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import NamedTuple

from memoryd.api.protocol import MAX_SNIPPET_CHARS
from memoryd.notes.passages import SENTENCE_END
from memoryd.search import weights
from memoryd.search.blocks import Block, Blocks
from memoryd.text.terms import count_tokens, located_terms
from memoryd.workspace.areas import STANDING_FILES

_BEFORE = -1
_AFTER = 1
_MIN_COPY_TOKENS = 16  # a shorter block, such as "tests pass", can mean something new in another note
_MIN_FILL = MAX_SNIPPET_CHARS // 2  # a snippet shorter than this may take part of a further line
_MIN_SECTION_CHARS = 80  # with less room than this, a further section is not fetched
_ONLY_HEADINGS = re.compile(r"(?:#.*+\s*+)++")
_LINE = re.compile(r"[^\n]*+\n(?:\s*\n)?|[^\n]++")  # with the blank lines after it
_SEQUEL = re.compile(
    r"\W*+(?:(?:the |root )?(?:solution|fix|workaround|resolution|answer|cause|result|outcome)"
    r"|解[决決](?:方案|方法|[办辦]法)?|修[复復]|原因|根因|[结結][果论論])\W*+",
    re.IGNORECASE,
)

Relevance = Callable[[Block], float]  # from 0 to 1: how well a block matches, compared with the best one


class Snippet(NamedTuple):
    """A verbatim piece of a note, and the numbers of its first and last lines."""

    text: str
    start_line: int
    end_line: int

    def overlaps(self, other: "Snippet") -> bool:
        return self.start_line <= other.end_line and other.start_line <= self.end_line


class ShownText:
    """The text that an answer shows so far. It keeps copies out of the answer."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def add(self, snippet: Snippet) -> None:
        self._texts.append(_collapse_spaces(snippet.text))

    def repeats(self, block: Block, snippet: Snippet) -> bool:
        """Whether the whole snippet, or the block that it grew from, is already shown."""
        if _collapse_spaces(snippet.text) in self._texts:
            return True
        block_text = _collapse_spaces(block.text)
        return (
            any(block_text in text for text in self._texts) and count_tokens(block_text) >= _MIN_COPY_TOKENS
        )


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


class _Piece(NamedTuple):
    """A sentence or a line that a snippet can grow by, and the blocks that it is from."""

    text: str
    blocks: list[Block]


def grow(block: Block, blocks: Blocks, taken: Collection[Snippet], relevance: Relevance) -> Snippet | None:
    """Widen `block` toward the more relevant side while it fits. Return None if its lines are `taken`.

    It grows by sentences to the ends of its own lines, and then by whole lines. Snippets never share a
    line, so if it took part of a line, no other hit could show the rest.
    """
    draft = _Draft(block, taken, relevance)
    if not draft.snippet:
        return None
    lines = {side: _lines_outward(block, side) for side in (_BEFORE, _AFTER)}
    own_line = {side: _by_sentence(lines[side][0], side) for side in lines}
    draft.extend(own_line)

    open_sides = [side for side in lines if not own_line[side]]  # these reached the end of the line
    whole_lines = {side: deque(_joined(line, side) for line in lines[side][1:]) for side in open_sides}
    draft.extend(whole_lines)

    if len(draft.snippet.text) < _MIN_FILL:
        # The next line is too long, so take some of its sentences.
        next_line = {side: lines[side][-len(left)] for side, left in whole_lines.items() if left}
        draft.extend({side: _by_sentence(line, side) for side, line in next_line.items()})

    # A problem's solution often has a heading of its own, so any room that is left goes to further sections.
    for side in (_AFTER, _BEFORE):
        if side in whole_lines and not whole_lines[side]:
            _grow_across_headings(draft, block, blocks, side, relevance)
    return draft.snippet


def _grow_across_headings(
    draft: "_Draft", block: Block, blocks: Blocks, side: int, relevance: Relevance
) -> None:
    """Add the sections on one side of the block's own, while they fit and belong with it."""
    edge = block
    while draft.room > _MIN_SECTION_CHARS:
        while neighbour := _neighbour(edge, side):
            edge = neighbour
        section = blocks.across_heading(edge, side)
        if not section:
            return
        _, later = [edge, section[0]][::side]
        if not (_share_subject(block, section[0]) or _is_sequel(later) or any(map(relevance, section))):
            return
        edge = section[::side][0]
        if _ONLY_HEADINGS.fullmatch(edge.text):  # what stood below it is hidden or has an expiry of its own
            return
        rest_of_line, *lines = _lines_outward(edge, side, draft.room)
        rest_of_line.appendleft(_Piece(edge.text, [edge]))
        pieces = deque(_joined(line, side) for line in [rest_of_line, *lines])
        draft.extend({side: pieces})
        if pieces:
            return


def _share_subject(block: Block, other: Block) -> bool:
    """Whether two blocks stand under one heading. The title of a log or a standing file names no subject."""
    record = block.stored.record
    shared = set(block.stored.passage.headings).intersection(other.stored.passage.headings)
    if record.day or record.path in STANDING_FILES:
        shared.discard(record.title)
    return bool(shared)


def _is_sequel(block: Block) -> bool:
    """Whether the block's heading, such as "Solution", only makes sense after the section above it."""
    return any(_SEQUEL.fullmatch(heading) for heading in block.stored.passage.headings[-1:])


def _neighbour(block: Block, side: int) -> Block | None:
    if side == _AFTER:
        return block.after
    return block.before


class _Draft:
    """A snippet while it grows."""

    def __init__(self, block: Block, taken: Collection[Snippet], relevance: Relevance) -> None:
        self._taken = taken
        self._relevance = relevance
        self._text = block.text
        self._line = block.line
        self._grown_chars = {_BEFORE: 0, _AFTER: 0}
        self.snippet = self._if_it_fits(self._text, self._line)

    @property
    def room(self) -> int:
        """How many more characters fit."""
        return MAX_SNIPPET_CHARS - len(self._text.strip())

    def extend(self, pieces_by_side: dict[int, deque[_Piece]]) -> None:
        """Take pieces from the front of either side's queue, until neither side's next piece fits."""
        sides = {side: pieces for side, pieces in pieces_by_side.items() if pieces}
        while sides:
            if len(sides) == 1:
                [side] = sides
            else:
                side = max(sides, key=lambda side: self._attraction(side, sides[side][0]))
            pieces = sides[side]
            if self._take(side, pieces[0].text):
                pieces.popleft()
                if pieces:
                    continue
            del sides[side]

    def _attraction(self, side: int, piece: _Piece) -> float:
        relevance = max(map(self._relevance, piece.blocks)) + weights.SNIPPET_BASE_RELEVANCE
        return (
            relevance * weights.SNIPPET_SIDE[side] / (weights.SNIPPET_HALVING_CHARS + self._grown_chars[side])
        )

    def _take(self, side: int, piece: str) -> bool:
        """Add the piece on that side if the snippet still fits, and say whether it did."""
        if side == _AFTER:
            text = self._text + piece
            line = self._line
        else:
            text = piece + self._text
            line = self._line - piece.count("\n")
        snippet = self._if_it_fits(text, line)
        if not snippet:
            return False
        self._text = text
        self._line = line
        self._grown_chars[side] += len(piece)
        self.snippet = snippet
        return True

    def _if_it_fits(self, text: str, line: int) -> Snippet | None:
        """Return the text without its outer blank lines, unless it is too long or its lines are taken."""
        if text[:1].isspace():
            leading = text[: len(text) - len(text.lstrip())]
            line += leading.count("\n")
            text = text[leading.rfind("\n") + 1 :]  # the first line keeps its indentation
        text = text.rstrip()
        if not 0 < len(text) <= MAX_SNIPPET_CHARS:
            return None
        snippet = Snippet(text, line, line + text.count("\n"))
        if self._taken and any(map(snippet.overlaps, self._taken)):
            return None
        return snippet


def _lines_outward(block: Block, side: int, room: int = MAX_SNIPPET_CHARS) -> list[deque[_Piece]]:
    """Return the lines on one side of a block that may fit `room`, nearest first.

    Each is a queue with a piece from each of its blocks. The first is the rest of the block's own line,
    and may be empty.
    """
    lines: list[deque[_Piece]] = [deque()]
    previous = block.text
    length = len(block.text.strip())
    while length <= room:
        neighbour = _neighbour(block, side)
        if not neighbour:
            break
        for text in _LINE.findall(neighbour.text)[::side]:
            earlier = previous if side == _AFTER else text
            if earlier.rstrip(" \t").endswith("\n"):
                lines.append(deque())
            lines[-1].append(_Piece(text, [neighbour]))
            previous = text
        block = neighbour
        length += len(neighbour.text)
    return lines


def _by_sentence(line: deque[_Piece], side: int) -> deque[_Piece]:
    """Cut a line's pieces into sentences, in outward order."""
    return deque(_Piece(sentence, blocks) for text, blocks in line for sentence in _sentences(text)[::side])


def _joined(line: deque[_Piece], side: int) -> _Piece:
    """Join a line's pieces, which are in outward order, into one piece in reading order."""
    if len(line) == 1:
        return line[0]
    texts = [piece.text for piece in line][::side]
    return _Piece("".join(texts), [piece.blocks[0] for piece in line])


def _sentences(text: str) -> list[str]:
    ends = []
    for match in SENTENCE_END.finditer(text):
        if "\n" in match[0]:
            # Indentation belongs to the line that it starts.
            ends.append(match.start() + match[0].rfind("\n") + 1)
        else:
            ends.append(match.end())
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]


def highlights(text: str, terms: Collection[str]) -> list[list[int]]:
    """Return the spans of `text` that hold these terms, merged, as [start, end) in characters."""
    spans: list[list[int]] = []
    for term, start, end in located_terms(text):
        if term not in terms:
            continue
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    return spans
