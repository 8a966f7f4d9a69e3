"""Share a budget among sources, cutting only between pieces.

A text never has more tokens than the sum of its lines, so counting line by line keeps it within budget.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens

_MAX_RANGES_PER_FILE = 3


def line_tokens(text: str) -> int:
    """Count the tokens of a text with its line end. An empty text is not shown, so it counts as 0."""
    if not text:
        return 0
    return count_tokens(text + "\n")


@dataclass
class Part:
    """One source's share of the answer: the pieces that it offers, and those that have been taken."""

    kind: str
    path: str  # This is empty if the pieces are not lines of a note, and so have no address.
    label: str
    weight: float
    pieces: list[Piece]  # The most wanted piece comes first.
    newest_first: bool = False
    taken: set[Piece] = field(default_factory=set)
    workspace: str | None = None  # the name of the link that it comes from

    @property
    def header(self) -> str:
        return f"\n=== {self.label} ==="

    @property
    def full_tokens(self) -> int:
        """The tokens that this part needs to show all of its pieces."""
        headings = {piece.heading for piece in self.pieces}
        texts = [piece.text for piece in self.pieces]
        return sum(map(line_tokens, [self.header, *headings, *texts]))

    def fill(self, room: int) -> int:
        """Take the pieces that fit in `room` tokens, and return the room that is left."""
        headings = {piece.heading for piece in self.taken}
        for piece in self.pieces:
            if piece in self.taken:
                continue
            tokens = line_tokens(piece.text)
            if piece.heading not in headings:
                tokens += line_tokens(piece.heading)
            if not self.taken:
                tokens += line_tokens(self.header)
            if tokens <= room:
                room -= tokens
                self.taken.add(piece)
                headings.add(piece.heading)
        return room

    def lines(self) -> Iterator[str]:
        """Yield the header and then the taken pieces, grouped under their headings."""
        texts_by_heading: dict[str, list[str]] = {}
        for piece in sorted(self.taken, key=lambda piece: piece.first, reverse=self.newest_first):
            texts_by_heading.setdefault(piece.heading, []).append(piece.text)
        if texts_by_heading:
            yield self.header
        for heading, texts in texts_by_heading.items():
            yield from filter(None, [heading, *texts])


def allowances(parts: list[Part], room: int) -> list[int]:
    """Share `room` tokens among the parts by weight. What one part does not need passes to the others."""
    needs = [part.full_tokens for part in parts]
    shares = [0] * len(parts)
    remaining_weight = sum(part.weight for part in parts)
    smallest_need_first = sorted(range(len(parts)), key=lambda index: needs[index] / parts[index].weight)
    for index in smallest_need_first:
        weight = parts[index].weight
        shares[index] = min(needs[index], round(room * weight / remaining_weight), room)
        room -= shares[index]
        remaining_weight -= weight
    return shares


def fill_all(parts: list[Part], room: int) -> int:
    """Fill each part from its allowance, and then from what the others left. Return the unused room."""
    shares = allowances(parts, room)
    spare = room - sum(shares)
    for part, share in zip(parts, shares, strict=True):
        spare = part.fill(share + spare)
    for part in parts:
        spare = part.fill(spare)
    return spare


def left_out(parts: Iterable[Part]) -> list[str]:
    """Return addresses that cover every piece that was not taken."""
    pieces_by_path: dict[str, list[tuple[Piece, bool]]] = {}
    for part in parts:
        if part.path:
            pieces = pieces_by_path.setdefault(part.path, [])
            pieces += [(piece, piece in part.taken) for piece in part.pieces]
    addresses = []
    for path, pieces in pieces_by_path.items():
        addresses += [f"{path}:{first}-{last}" for first, last in _missing_ranges(pieces)]
    return addresses


def _missing_ranges(pieces: list[tuple[Piece, bool]]) -> list[tuple[int, int]]:
    """Return the line ranges that were not taken. Each piece of the file comes with whether it was taken.

    If there would be many ranges, one range covers them all.
    """
    in_order = sorted(pieces, key=lambda pair: pair[0].first)
    ranges = []
    for is_taken, group in itertools.groupby(in_order, key=lambda pair: pair[1]):
        if not is_taken:
            run = [piece for piece, _ in group]
            ranges.append((run[0].first, max(piece.last for piece in run)))
    if len(ranges) > _MAX_RANGES_PER_FILE:
        return [(ranges[0][0], ranges[-1][1])]
    return ranges
