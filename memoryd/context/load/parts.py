"""Share a budget among sources, cutting only between pieces.

A text never counts more tokens than its lines do apart, so paying for each line keeps the whole in budget.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memoryd.notes.pieces import Piece
from memoryd.text.terms import count_tokens

_RANGES_A_FILE = 3


def cost(text: str) -> int:
    return count_tokens(text + "\n") if text else 0


@dataclass
class Part:
    """One source's share of the answer."""

    kind: str
    path: str  # empty where the pieces are no lines of a note, and so have no address
    label: str
    weight: float
    pieces: list[Piece]  # the most wanted first
    newest_first: bool = False
    taken: set[Piece] = field(default_factory=set)

    @property
    def header(self) -> str:
        return f"\n=== {self.label} ==="

    @property
    def need(self) -> int:
        headings = {piece.heading for piece in self.pieces}
        return cost(self.header) + sum(map(cost, [*headings, *(piece.text for piece in self.pieces)]))

    def fill(self, room: int) -> int:
        """Take the pieces that fit. Returns the room that is left."""
        headings = {piece.heading for piece in self.taken}
        for piece in self.pieces:
            price = cost(piece.text) + cost(piece.heading) * (piece.heading not in headings)
            price += cost(self.header) * (not self.taken)
            if piece not in self.taken and price <= room:
                room -= price
                self.taken.add(piece)
                headings.add(piece.heading)
        return room

    def lines(self) -> Iterator[str]:
        under: dict[str, list[str]] = {}
        for piece in sorted(self.taken, key=lambda piece: piece.first, reverse=self.newest_first):
            under.setdefault(piece.heading, []).append(piece.text)
        if under:
            yield self.header
        for heading, texts in under.items():
            yield from filter(None, [heading, *texts])


def allowances(parts: list[Part], room: int) -> list[int]:
    """Each part's share by weight. What one doesn't need passes to the others."""
    needs = [part.need for part in parts]
    given = [0] * len(parts)
    weight = sum(part.weight for part in parts)
    for n in sorted(range(len(parts)), key=lambda n: needs[n] / parts[n].weight):
        given[n] = min(needs[n], round(room * parts[n].weight / weight), room)
        room, weight = room - given[n], weight - parts[n].weight
    return given


def fill(parts: list[Part], room: int) -> int:
    """Fill every part. Returns the room that is left."""
    shares = allowances(parts, room)
    spare = room - sum(shares)
    for part, share in zip(parts, shares, strict=True):
        spare = part.fill(share + spare)
    for part in parts:
        spare = part.fill(spare)
    return spare


def left_out(parts: Iterable[Part]) -> list[str]:
    """Addresses that cover every piece not taken."""
    by_path: dict[str, list[tuple[Piece, bool]]] = {}
    for part in parts:
        if part.path:
            by_path.setdefault(part.path, []).extend((piece, piece in part.taken) for piece in part.pieces)
    addresses = []
    for path, pieces in by_path.items():
        runs: list[list[int]] = []
        open_run = False
        for piece, taken in sorted(pieces, key=lambda pair: pair[0].first):
            if not taken and open_run:
                runs[-1][1] = max(runs[-1][1], piece.last)
            elif not taken:
                runs.append([piece.first, piece.last])
            open_run = not taken
        runs = runs if len(runs) <= _RANGES_A_FILE else [[runs[0][0], runs[-1][1]]]
        addresses += [f"{path}:{first}-{last}" for first, last in runs]
    return addresses
