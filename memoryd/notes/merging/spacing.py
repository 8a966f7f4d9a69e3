"""Write a merged tree as text, with the blank lines that its versions had between such parts."""

import itertools
from collections import Counter, defaultdict

from memoryd.notes.merging.tree import Part

_TIGHT = ("item", "row", "record", "line")  # by default, these follow their own kind with no blank line


class Spacing:
    """Learns the blank lines between parts from the three versions of a note."""

    def __init__(self, base: Part, ours: Part, theirs: Part) -> None:
        self._between_parts: list[dict[tuple[str, str], str]] = []
        self._between_kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for tree in (base, ours, theirs):
            pairs = list(itertools.pairwise(tree.walk()))
            self._between_parts.append({(above.key, part.key): part.blank_before for above, part in pairs})
            for above, part in pairs:
                self._between_kinds[above.kind, part.kind][part.blank_before] += 1

    def text_of(self, tree: Part) -> str:
        neighbours = itertools.pairwise(tree.walk())
        return "".join(self._blank_lines(above, part) + part.text for above, part in neighbours)

    def _blank_lines(self, above: Part, part: Part) -> str:
        """Return the blank lines that were between these parts, or else the usual ones for their kinds."""
        in_base, in_ours, in_theirs = [blanks.get((above.key, part.key)) for blanks in self._between_parts]
        # Where the two were neighbours before, a side's change wins over the base.
        for in_side in (in_ours, in_theirs):
            if in_side is not None and in_side != in_base:
                return in_side
        if in_base is not None:
            return in_base
        if usual := self._between_kinds[above.kind, part.kind].most_common(1):
            return usual[0][0]
        if above.kind == "root" or (above.kind == part.kind and part.kind in _TIGHT):
            return ""
        return "\n"
