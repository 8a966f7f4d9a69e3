"""`related` over several workspaces. Each follows its own links, also from files that lie in the others.

So a notes repository can say which of its notes are about a file of the code repository beside it.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping

from memoryd.api.context import ChainStep, RelatedFile, RelatedFiles, RelatedRequest
from memoryd.api.linked import LinkedRelatedRequest, RelatedPart, Seed
from memoryd.api.protocol import MAX_RESULTS
from memoryd.config.links import Link
from memoryd.context.path_arguments import files_meant, link_holding, no_such_file
from memoryd.context.related import Reached, Walk, as_text, describe_chain, related_file, require_start
from memoryd.links.graph import IMPLIED_KINDS, Graph
from memoryd.system.paths import from_root, is_memory, is_within
from memoryd.workspace.inventory import changed_files

MAX_SENT_SEEDS = 3000  # more might not fit in a request


def find_seeds(request: RelatedRequest, graph: Graph, links: list[Link]) -> dict[Seed, str | None]:
    """Return the files to start from, each with the path as the request wrote it, if it did."""
    require_start(request)
    root = graph.workspace.root
    seeds: dict[Seed, str | None] = {}
    for written in request.paths:
        if link := link_holding(written, root, links):
            seeds[Seed(link.root, from_root(written, link.root) or ".")] = written
            continue
        for path in files_meant(written, graph):
            exists = path in graph.resolver.paths or os.path.lexists(graph.workspace.file(path))
            seeds[Seed(root, path, is_name=not exists)] = written
    if request.changed:
        for path in changed_files(graph.workspace, request.changed):
            seeds.setdefault(Seed(root, path), None)
    return seeds


def file_of(seed: Seed) -> str:
    return os.path.normpath(os.path.join(seed.root, seed.path))


def related_part(request: LinkedRelatedRequest, graph: Graph) -> RelatedPart:
    """Return this workspace's files that are related to the seeds, wherever those lie."""
    known = set()
    best: dict[str, RelatedFile] = {}
    for starts, are_outside in _starting_points(request, graph):
        walk = Walk(graph, starts.keys())
        known |= {file_of(seed) for path, seed in starts.items() if path not in walk.unknown}
        files = {}
        if are_outside:
            files = {path: file_of(seed) for path, seed in starts.items()}
        for path, reached in walk.best(MAX_RESULTS):
            # A README here says nothing about a file that only seems to lie beside it.
            if are_outside and reached.chain[0].kind in IMPLIED_KINDS:
                continue
            if request.memory_only and not is_memory(path):
                continue
            if path not in best or round(reached.score, 3) > best[path]["score"]:
                best[path] = _with_absolute_paths(graph, path, reached, files)
    results = sorted(best.values(), key=lambda file: -file["score"])
    seed_files = set(map(file_of, request.seeds))
    results = [file for file in results if file["path"] not in seed_files]
    return {"results": results[: request.max_results], "known": sorted(known)}


def _starting_points(request: LinkedRelatedRequest, graph: Graph) -> Iterator[tuple[dict[str, Seed], bool]]:
    """Yield groups of seeds by their paths in this graph, and whether the group lies outside the workspace.

    A note can name an outside file from that file's own root (`src/a.py`), or from here (`../app/src/a.py`).
    """
    root = graph.workspace.root
    paths = graph.resolver.paths
    inside: dict[str, Seed] = {}
    from_their_root: dict[str, Seed] = {}
    from_here: dict[str, Seed] = {}
    for seed in request.seeds:
        meant = []
        if seed.root == root or seed.is_name:
            meant = files_meant(seed.path, graph)
        if seed.root == root or (meant and meant[0] in paths):
            inside |= dict.fromkeys(meant, seed)
            continue
        from_here[os.path.relpath(file_of(seed), root)] = seed
        # A file here with the same path is another file, except in another checkout of one repository.
        if seed.path not in paths or request.memory_only:
            from_their_root[seed.path] = seed
    for group in (inside, from_their_root, from_here):
        if group:
            yield group, group is not inside


def _with_absolute_paths(graph: Graph, path: str, reached: Reached, files: Mapping[str, str]) -> RelatedFile:
    def absolute(name: str) -> str:
        return files.get(name) or os.path.join(graph.workspace.root, name)

    chain: list[ChainStep] = [
        {
            "from": absolute(step.start),
            "kind": step.kind,
            "backwards": step.backwards,
            "to": absolute(step.end),
        }
        for step in reached.chain
    ]
    return related_file({**graph.describe(path), "path": absolute(path)}, reached.score, chain)


def require_known(seeds: Mapping[Seed, str | None], parts: Iterable[RelatedPart], graph: Graph) -> None:
    """Raise if the request names a file that does not exist, and that no workspace knows of."""
    known = {file for part in parts for file in part["known"]}
    for seed, written in seeds.items():
        if written and file_of(seed) not in known and not os.path.lexists(file_of(seed)):
            raise no_such_file(written, seed.path, graph)


def merge_related(
    request: RelatedRequest, root: str, seeds: Collection[Seed], parts: Mapping[Link | None, RelatedPart]
) -> RelatedFiles:
    """Rank the files of all parts. The key None stands for this workspace, whose paths become relative."""
    inner_roots = [link.root for link in parts if link and is_within(link.root, root)]

    def shown(file: str) -> str:
        if is_within(file, root) and not any(is_within(file, inner) for inner in inner_roots):
            return os.path.relpath(file, root)
        return file

    results = []
    for link, part in parts.items():
        for file in part["results"]:
            for step in file["chain"]:
                step["from"] = shown(step["from"])
                step["to"] = shown(step["to"])
            file["path"] = shown(file["path"])
            file["reason"] = describe_chain(file["chain"])
            if link:
                file["workspace"] = link.name
            results.append(file)
    results.sort(key=lambda file: -file["score"])
    results = results[: request.max_results]
    paths = sorted({shown(file_of(seed)) for seed in seeds})
    return {"paths": paths, "results": results, "text": as_text(results, bool(seeds))}
