"""How well a block's meaning matches a query's: the semantic tier's share of the evidence."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from memoryd.search.blocks import Block

if TYPE_CHECKING:  # it needs NumPy, which comes with the model
    from memoryd.embedding.similarity import Similarity

_UNRELATED = 0.1  # a likeness that is no evidence
_REACH = 2
_SHORT_QUERY = 15  # in summed rarity: about three telling words


class SemanticMatcher:
    def __init__(self, similarity: Similarity, information: float) -> None:
        """The more `information` the query's words carry in these notes, the less its vector counts."""
        self._similarity = similarity
        self._trust = math.sqrt(_SHORT_QUERY / max(information, _SHORT_QUERY))
        self._known: dict[int, dict[int, float]] = {}

    def matches(self, block: Block) -> bool:
        return self._like(block) >= self._similarity.floor

    def own(self, block: Block) -> float:
        return self._evidence(self._like(block))

    def measures(self, block: Block) -> dict[str, float]:
        near = [self._like(block), *(self._like(neighbour) for _, neighbour in block.around(_REACH))]
        return {"meaning": self.own(block), "nearby": self._evidence(sum(near) / len(near))}

    def _evidence(self, similarity: float) -> float:
        return self._trust * max(similarity - _UNRELATED, 0)

    def _like(self, block: Block) -> float:
        stored = block.stored
        if stored.id not in self._known:
            self._known[stored.id] = self._similarity.of(stored)
        return self._known[stored.id].get(block.start, 0)
