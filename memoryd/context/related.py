"""`related`: find what to review when some files change, by following the strongest short chains of links."""

import heapq
import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from typing import NamedTuple

from memoryd.api.context import ChainStep, GraphNode, RelatedFile, RelatedFiles, RelatedRequest
from memoryd.api.errors import UsageError
from memoryd.api.protocol import MAX_RESULTS
from memoryd.api.wording import one_line
from memoryd.context.path_arguments import files_meant, no_such_file
from memoryd.links.graph import EDGES, IMPLIED_KINDS, Edges, Graph
from memoryd.notes.links import DECLARED_KINDS
from memoryd.workspace.inventory import changed_files

_MAX_STEPS = 3
_STEP_FACTOR = 0.7  # This applies to each step after the first.
_BEAM_WIDTH = 40  # Each further step is taken from this many of the best files.
_MIN_SCORE = 0.02  # A weaker chain is not followed.
_MIN_SHOWN_SCORE = 0.105  # A file that scores 0.10 or less would only pad the answer.
_ORDINARY_DEGREE = 10  # With more edges than this, a file starts to count as a hub.
_MAX_SUPPORT_GAIN = 0.25  # A file gains up to this share for being reached in several ways.
_STALE_FACTOR = 0.6
_ASSET_FACTOR = 0.3
_SIBLING_FACTOR = 0.55  # Without it, a spec's other source files would push its decisions off the list.
# Each log scores lower than the one before, or a busy file would list nothing but logs. The factor halves its
# distance to this limit each time, so a log that names the file itself is never too weak to be shown.
_LEAST_LOG_FACTOR = 0.35
_DIGEST_FACTOR = 0.9  # A digest scores at most this share of the logs that it repeats.
_PRIORITY_TO_DOUBLE = 300  # So many points double a score. Priority thus only reorders near-equals.
_MAX_BOOST = (1 + _MAX_SUPPORT_GAIN) * math.exp2(50 / _PRIORITY_TO_DOUBLE)


class Step(NamedTuple):
    """One edge of a chain. If `backwards` is true, the link itself points from `end` to `start`."""

    start: str
    kind: str
    backwards: bool
    end: str


class Reached(NamedTuple):
    """A file's score, and the chain of steps that leads to it from a seed."""

    score: float
    chain: tuple[Step, ...]


def related(request: RelatedRequest, graph: Graph) -> RelatedFiles:
    """Rank the files that are related to the named files, and to those that git reports as changed."""
    require_start(request)
    named = {path: written for written in request.paths for path in files_meant(written, graph)}
    seeds = set(named)
    if request.changed:
        seeds.update(changed_files(graph.workspace, request.changed))
    walk = Walk(graph, seeds)
    for path, written in named.items():
        if path in walk.unknown and not os.path.lexists(graph.workspace.file(path)):
            raise no_such_file(written, path, graph)

    results = [_result(graph, path, reached) for path, reached in walk.best(request.max_results)]
    return {"paths": sorted(seeds), "results": results, "text": as_text(results, bool(seeds))}


def require_start(request: RelatedRequest) -> None:
    """Raise unless the request says which files to start from."""
    if not request.paths and not request.changed:
        raise UsageError("Name a path, or ask for what git reports as changed (--changed).")


class Walk:
    """A beam search through the graph of links. It starts from the files in `seeds`."""

    def __init__(self, graph: Graph, seeds: Collection[str]) -> None:
        self._graph = graph
        self._seeds = seeds
        # A deleted file is not in the graph, but it matters most of all to the notes that still name it.
        absent = {path for path in seeds if path not in graph.resolver.paths}
        self._edges_to_absent: Mapping[str, Edges] = {}
        if absent:
            self._edges_to_absent = graph.edges_to(absent)
        # These seeds are not in the graph, and no note names them.
        self.unknown = {path for path in absent if not self._edges_to_absent[path]}

    def best(self, count: int) -> list[tuple[str, Reached]]:
        """Return the `count` most related files, best first."""
        best, totals = self._explore()
        final = {}
        for path, (score, chain) in _strongest(self._with_logs_demoted(best), MAX_RESULTS * 3):
            support = 1 + _MAX_SUPPORT_GAIN * (1 - best[path].score / totals[path])
            final[path] = Reached(score * support * self._static_boost(path, len(chain)) / _MAX_BOOST, chain)
        shown = {path: self._below_sources(path, final) for path in final}
        return [pair for pair in _strongest(shown, count) if pair[1].score >= _MIN_SHOWN_SCORE]

    def _below_sources(self, path: str, reached: Mapping[str, Reached]) -> Reached:
        """Return a file's score. That of a digest is lowered below those of its logs that are as near."""
        score, chain = reached[path]
        for log in self._summarised_logs(path):
            if log in reached and len(reached[log].chain) <= len(chain):
                score = min(score, _DIGEST_FACTOR * reached[log].score)
        return Reached(score, chain)

    def _summarised_logs(self, path: str) -> list[str]:
        """Return the logs that a digest links to. Any other file has none."""
        graph = self._graph
        if graph.role(path) != "insight":
            return []
        return [end for end in graph.outgoing(path) if graph.role(end) == "log"]

    def _explore(self) -> tuple[dict[str, Reached], dict[str, float]]:
        """Return the best chain to each file in reach, and the sum of the scores of all chains to it."""
        best: dict[str, Reached] = {}
        totals: dict[str, float] = defaultdict(float)
        frontier = [(seed, Reached(1, ())) for seed in sorted(self._seeds)]
        for _ in range(_MAX_STEPS):
            improved = {}
            for path, reached in frontier:
                for score, step in self._steps(path, reached):
                    totals[step.end] += score
                    if step.end not in best or score > best[step.end].score:
                        improved[step.end] = Reached(score, (*reached.chain, step))
                        best[step.end] = improved[step.end]
            # A chain ends at an edge that follows only from where a file lies.
            onward = {path: way for path, way in improved.items() if way.chain[-1].kind not in IMPLIED_KINDS}
            frontier = _strongest(self._with_logs_demoted(onward), _BEAM_WIDTH)
        return best, totals

    def _with_logs_demoted(self, reached: dict[str, Reached]) -> dict[str, Reached]:
        """Lower each log's score more than that of the log before it. Among equals, the newest is first."""
        notes = self._graph.notes.as_indexed

        def strength(path: str) -> tuple[float, date, str]:
            return round(reached[path].score, 1), notes[path].day or date.min, path

        logs = [path for path in reached if path in notes and self._graph.role(path) == "log"]
        demoted = dict(reached)
        for rank, path in enumerate(sorted(logs, key=strength, reverse=True)):
            score, chain = reached[path]
            factor = _LEAST_LOG_FACTOR + (1 - _LEAST_LOG_FACTOR) * 0.5**rank
            demoted[path] = Reached(score * factor, chain)
        return demoted

    def _steps(self, path: str, reached: Reached) -> Iterator[tuple[float, Step]]:
        """Yield each step that can extend the chain to `path`, with the score of the longer chain."""
        score, chain = reached
        if chain:
            if self._summarised_logs(path):  # The things in a digest have only their week in common.
                return
            # Two files have little in common just because one hub links to both.
            score *= _STEP_FACTOR * self._hub_factor(path)
            if score < _MIN_SCORE:
                return
        outgoing, incoming = self._edges(path)
        visited = {step.start for step in chain}
        for backwards, edges in ((False, outgoing), (True, incoming)):
            for end, kind in edges.items():
                if end in self._seeds or end in visited or (chain and kind in IMPLIED_KINDS):
                    continue
                strength = score * EDGES[kind][0]
                if chain and strength < _MIN_SCORE:  # This saves counting the edges of `end`, which is slow.
                    continue
                if kind not in DECLARED_KINDS:
                    strength *= self._hub_factor(end) ** 0.3
                if strength >= _MIN_SCORE or not chain:
                    yield strength, Step(path, kind, backwards, end)

    def _edges(self, path: str) -> tuple[Edges, Edges]:
        """Return a file's outgoing and incoming edges, even if the file has been deleted."""
        graph = self._graph
        if path in self._edges_to_absent:
            return graph.edges_from(path, graph.resolver), self._edges_to_absent[path]
        return graph.outgoing(path), graph.incoming(path)

    def _hub_factor(self, path: str) -> float:
        """Return 1 for an ordinary file, and less for a hub."""
        return _ORDINARY_DEGREE / max(self._graph.degree(path), _ORDINARY_DEGREE)

    def _static_boost(self, path: str, steps: int) -> float:
        """Return the factor for the kind of file: a note's priority and freshness, or another file's role."""
        graph = self._graph
        if path in graph.notes:
            boost = math.exp2((graph.workspace.areas.of(path).priority - 50) / _PRIORITY_TO_DOUBLE)
            if graph.is_stale(path):
                boost *= _STALE_FACTOR
            return boost
        role = graph.role(path)
        if role == "file":
            return _ASSET_FACTOR
        if steps > 1 and role != "test":
            return _SIBLING_FACTOR
        return 1


def _strongest(reached: dict[str, Reached], count: int) -> list[tuple[str, Reached]]:
    return heapq.nsmallest(count, reached.items(), key=lambda pair: (-pair[1].score, pair[0]))


def _result(graph: Graph, path: str, reached: Reached) -> RelatedFile:
    chain: list[ChainStep] = [
        {"from": step.start, "kind": step.kind, "backwards": step.backwards, "to": step.end}
        for step in reached.chain
    ]
    return related_file(graph.describe(path), reached.score, chain)


def related_file(node: GraphNode, score: float, chain: list[ChainStep]) -> RelatedFile:
    """Return the result for a file that `chain` leads to."""
    return {
        "path": node["path"],
        "title": node["title"],
        "role": node["role"],
        "freshness": node["freshness"],
        "score": round(score, 3),
        "reason": describe_chain(chain),
        "chain": chain,
    }


def describe_chain(chain: list[ChainStep]) -> str:
    """Return a chain as a sentence, such as "a.py is tested by test_a.py"."""
    clauses = []
    for step in chain:
        _, verb, backwards_verb = EDGES[step["kind"]]
        if step["backwards"]:
            verb = backwards_verb
        clauses.append(f"{verb} {step['to']}")
    return f"{chain[0]['from']} " + ", which ".join(clauses)


def as_text(results: list[RelatedFile], has_seeds: bool) -> str:
    """Return the results as lines to read, or a sentence that says why there are none."""
    if not has_seeds:
        return "Git reports no changes."
    if not results:
        return "Nothing is related."
    lines = []
    for result in results:
        label = result["role"]
        if "workspace" in result:
            label = f"{result['workspace']} · {label}"
        if result["freshness"] == "stale":
            label += " · stale"
        lines.append(f"{result['path']}  {label} · {result['score']:.2f}")
        lines.append(f"  {result['reason']}")
    return "\n".join(map(one_line, lines))
