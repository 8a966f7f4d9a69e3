"""What to review when some files change: the strongest short chains of edges that start at them."""

import heapq
import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from memoryd.api.context import RelatedFile, RelatedFiles, RelatedRequest
from memoryd.api.errors import UsageError
from memoryd.api.protocol import MAX_RESULTS
from memoryd.api.wording import one_line
from memoryd.context.path_arguments import files_meant, no_such_file
from memoryd.links.graph import BY_PLACE, EDGES, Graph
from memoryd.notes.links import DECLARED
from memoryd.workspace.inventory import changed_files

_MAX_STEPS = 3
_STEP_FACTOR = 0.7  # for each step after the first
_BEAM = 40  # the files from which each further step is taken
_FLOOR = 0.02
_ORDINARY_DEGREE = 10  # with more edges than this, a file starts to count as a hub
_SUPPORT_GAIN = 0.25  # at most, for being reached in several ways
_STALE_FACTOR, _ASSET_FACTOR = 0.6, 0.3
_SIBLING_FACTOR = 0.55  # or a spec's other sources would push its decisions off the list
_LOG_FACTOR = 0.7  # for each log after the first, or a busy file would list nothing else
_PRIORITY_POINTS = 300  # that double a score, so an area only reorders near-equals
_TOP_FACTOR = (1 + _SUPPORT_GAIN) * math.exp2(50 / _PRIORITY_POINTS)


class Step(NamedTuple):
    start: str
    kind: str
    backwards: bool
    end: str

    @property
    def words(self) -> str:
        return EDGES[self.kind][2] if self.backwards else EDGES[self.kind][1]


class Reached(NamedTuple):
    score: float
    chain: tuple[Step, ...]


def related(request: RelatedRequest, graph: Graph) -> RelatedFiles:
    if not request.paths and not request.changed:
        raise UsageError("Name a path, or ask for what git reports as changed (--changed).")
    named = {path: written for written in request.paths for path in files_meant(written, graph)}
    seeds = {*named, *(changed_files(graph.workspace.git, request.changed) if request.changed else ())}
    walk = Walk(graph, seeds)
    for path, written in named.items():
        if path in walk.unknown and not os.path.lexists(graph.workspace.file(path)):
            raise no_such_file(written, path, graph)
    results: list[RelatedFile] = [
        {
            **graph.describe(path),
            "score": round(score, 3),
            "reason": f"{chain[0].start} " + ", which ".join(f"{step.words} {step.end}" for step in chain),
            "chain": [
                {"from": s.start, "kind": s.kind, "backwards": s.backwards, "to": s.end} for s in chain
            ],
        }
        for path, (score, chain) in walk.best(request.max_results)
    ]
    return {"paths": sorted(seeds), "results": results, "text": _text(results, bool(seeds))}


class Walk:
    def __init__(self, graph: Graph, seeds: Collection[str]) -> None:
        self._graph = graph
        self._seeds = seeds
        # What was deleted matters most of all to the notes that still name it.
        absent = {path for path in seeds if path not in graph.resolver.paths}
        self._incoming = graph.edges_to(absent) if absent else {}
        self.unknown = {path for path in absent if not self._incoming[path]}

    def best(self, count: int) -> list[tuple[str, Reached]]:
        best: dict[str, Reached] = {}
        total: dict[str, float] = defaultdict(float)
        frontier = [(seed, Reached(1, ())) for seed in sorted(self._seeds)]
        for _ in range(_MAX_STEPS):
            improved = {}
            for path, reached in frontier:
                for score, step in self._steps(path, reached):
                    total[step.end] += score
                    if step.end not in best or score > best[step.end].score:
                        best[step.end] = improved[step.end] = Reached(score, (*reached.chain, step))
            onward = {path: way for path, way in improved.items() if way.chain[-1].kind not in BY_PLACE}
            frontier = _strongest(self._with_fewer_logs(onward), _BEAM)
        final = {}
        for path, (score, chain) in _strongest(self._with_fewer_logs(best), MAX_RESULTS * 3):
            support = 1 + _SUPPORT_GAIN * (1 - best[path].score / total[path])
            final[path] = Reached(score * support * self._standing(path, len(chain)) / _TOP_FACTOR, chain)
        return _strongest(final, count)

    def _with_fewer_logs(self, best: dict[str, Reached]) -> dict[str, Reached]:
        """Among equals, the newest keeps its score."""
        notes = self._graph.notes
        logs = [path for path in best if path in notes and self._graph.role(path) == "log"]
        logs.sort(
            key=lambda path: (round(best[path].score, 1), notes[path].day or date.min, path), reverse=True
        )
        return best | {p: Reached(best[p].score * _LOG_FACTOR**n, best[p].chain) for n, p in enumerate(logs)}

    def _steps(self, path: str, reached: Reached) -> Iterator[tuple[float, Step]]:
        graph, (score, chain) = self._graph, reached
        if chain:
            # That two files are both linked from a hub says next to nothing.
            score *= _STEP_FACTOR * self._focus(path)
            if score < _FLOOR:
                return
        if path in self._incoming:
            sides = graph.edges_from(path, graph.resolver), self._incoming[path]
        else:
            sides = graph.outgoing.get(path, {}), graph.incoming.get(path, {})
        passed = {step.start for step in chain}
        for backwards, edges in enumerate(sides):
            for end, kind in edges.items():
                if end in self._seeds or end in passed or (chain and kind in BY_PLACE):
                    continue
                strength = score * EDGES[kind][0]
                if kind not in DECLARED:
                    strength *= self._focus(end) ** 0.3
                if strength >= _FLOOR or not chain:
                    yield strength, Step(path, kind, bool(backwards), end)

    def _focus(self, path: str) -> float:
        """1 for an ordinary file, and less for a hub."""
        return _ORDINARY_DEGREE / max(self._graph.degree(path), _ORDINARY_DEGREE)

    def _standing(self, path: str, steps: int) -> float:
        graph = self._graph
        if path not in graph.notes:
            role = graph.role(path)
            return _ASSET_FACTOR if role == "file" else _SIBLING_FACTOR if steps > 1 and role != "test" else 1
        area = math.exp2((graph.workspace.areas.of(path).priority - 50) / _PRIORITY_POINTS)
        return area * (_STALE_FACTOR if graph.is_stale(path) else 1)


def _strongest(reached: dict[str, Reached], count: int) -> list[tuple[str, Reached]]:
    return heapq.nsmallest(count, reached.items(), key=lambda pair: (-pair[1].score, pair[0]))


def _text(results: list[RelatedFile], any_seed: bool) -> str:
    lines = []
    for result in results:
        stale = " · stale" if result["freshness"] == "stale" else ""
        lines += [
            f"{result['path']}  {result['role']}{stale} · {result['score']:.2f}",
            f"  {result['reason']}",
        ]
    return "\n".join(map(one_line, lines)) or (
        "Nothing is related." if any_seed else "Git reports no changes."
    )
