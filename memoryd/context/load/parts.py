"""Share a budget among sources, cutting only between pieces.

A text never has more tokens than the sum of its lines, so counting line by line keeps it within budget.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens

LIST_ITEM = re.compile(r"\s*+(?:[-+*]|\d++[.)])(?:\s|$)")
_MAX_RANGES_PER_FILE = 3
_HUGE_TOKENS = 300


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
    leads: dict[Piece, Piece] = field(default_factory=dict)  # what must be shown before a piece
    order: list[Piece] | None = None  # in which the pieces are shown, if it is not that of the file
    unbroken: bool = False  # whether to stop at a piece that does not fit, and not look for smaller ones
    taken: set[Piece] = field(default_factory=set)
    workspace: str | None = None  # the name of the link that it comes from

    @property
    def header(self) -> str:
        return f"\n=== {self.label} ==="

    @property
    def full_tokens(self) -> int:
        """The tokens that this part needs to show all of its pieces."""
        return line_tokens(self.header) + _tokens(self.pieces, set())

    def fill(self, room: int) -> int:
        """Take the pieces that fit in `room` tokens, and return the room that is left."""
        places = set(map(_place, self.taken))
        leads = {self.leads.get(piece) for piece in self.pieces}
        for piece in self.pieces:
            if piece in self.taken or piece in leads:
                continue
            group = self._with_leads(piece)
            tokens = _tokens(group, places)
            if not self.taken:
                tokens += line_tokens(self.header)
            if tokens <= room:
                room -= tokens
                self.taken.update(group)
                places.update(map(_place, group))
            elif self.unbroken and self.taken and tokens <= _HUGE_TOKENS:
                break
        return room

    def _with_leads(self, piece: Piece) -> list[Piece]:
        """Return a piece and those of its leads that have not been taken."""
        group = [piece]
        while (lead := self.leads.get(group[-1])) and lead not in self.taken:
            group.append(lead)
        return group

    def lines(self) -> Iterator[str]:
        """Yield the header and then the taken pieces, grouped under their headings."""
        texts_by_place: dict[tuple[int, str], list[str]] = {}
        for piece in self.order or sorted(self.taken, key=lambda piece: piece.first):
            if piece in self.taken:
                texts_by_place.setdefault(_place(piece), []).append(piece.text)
        if texts_by_place:
            yield self.header
        for (_, heading), texts in texts_by_place.items():
            yield from filter(None, [heading, *texts])


def _place(piece: Piece) -> tuple[int, str]:
    """Return what the pieces under one heading have in common. Two sections may have the same title."""
    return piece.section, piece.heading


def _tokens(pieces: list[Piece], shown_places: set[tuple[int, str]]) -> int:
    """Count the tokens of some pieces, and of those of their headings that are not shown yet."""
    headings = [heading for _, heading in set(map(_place, pieces)) - shown_places]
    return sum(map(line_tokens, [*headings, *(piece.text for piece in pieces)]))


def find_leads(pieces: list[Piece]) -> dict[Piece, Piece]:
    """Map each row to the head of its table, and each block or list item to the line that introduces it."""
    leads: dict[Piece, Piece] = {}
    for before, piece in itertools.pairwise(pieces):
        if before.section != piece.section:
            continue
        if before.text.startswith("|") and piece.text.startswith("|") and piece.first == before.last + 1:
            is_head = "\n" in before.text  # It has the line of dashes too.
            if is_head:
                leads[piece] = before
            elif before in leads:
                leads[piece] = leads[before]
        elif LIST_ITEM.match(before.text):
            if before in leads and LIST_ITEM.match(piece.text):
                leads[piece] = leads[before]
        elif before.text.rstrip("*_ ").endswith((":", "：")):
            leads[piece] = before
    return leads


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
