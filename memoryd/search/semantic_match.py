"""Measure how well a block's meaning matches a query. This is the semantic tier's evidence."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from memoryd.search import weights
from memoryd.search.blocks import Block

if TYPE_CHECKING:  # it needs NumPy, which is only installed with the model
    from memoryd.embedding.similarity import Similarity


class SemanticMatcher:
    """Measures blocks against the vector of one query."""

    def __init__(self, similarity: Similarity, summed_idf: float) -> None:
        """A query with many rare words, and so a high `summed_idf`, relies less on its vector."""
        self._similarity = similarity
        self._weight = math.sqrt(weights.SHORT_QUERY_IDF / max(summed_idf, weights.SHORT_QUERY_IDF))

    def matches(self, block: Block) -> bool:
        """Whether the block is similar enough to be a hit without any of the query's words."""
        return self._similarity_of(block) >= self._similarity.floor

    def evidence(self, block: Block) -> float:
        """Return the evidence of the block alone, without its neighbours."""
        return self._as_evidence(self._similarity_of(block))

    def measures(self, block: Block) -> dict[str, float]:
        """Return the semantic measures. `weights.EVIDENCE` says what each one means."""
        near = [block, *(neighbour for _, neighbour in block.around(weights.SEMANTIC_REACH))]
        mean = sum(map(self._similarity_of, near)) / len(near)
        return {"meaning": self.evidence(block), "nearby": self._as_evidence(mean)}

    def _as_evidence(self, similarity: float) -> float:
        return self._weight * max(similarity - weights.UNRELATED_SIMILARITY, 0)

    def _similarity_of(self, block: Block) -> float:
        return self._similarity.of(block.stored).get(block.start, 0)
