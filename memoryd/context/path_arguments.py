"""Which files a path in a request means."""

from memoryd.api.errors import MemorydError
from memoryd.api.validate import did_you_mean
from memoryd.links.graph import Graph
from memoryd.links.resolver import folder_of
from memoryd.notes.links import Link
from memoryd.workspace.locate import from_root


def files_meant(written: str, graph: Graph) -> list[str]:
    """A file, a folder's files, or the note with this name or id; else a path that the graph lacks."""
    resolver, path = graph.resolver, from_root(written, graph.workspace.root)
    if path in resolver.paths:
        return [path]
    return resolver.within(path) or resolver.resolve(Link("related", path), "") or [path]


def no_such_file(written: str, path: str, graph: Graph) -> MemorydError:
    resolver = graph.resolver
    near = resolver.named(path.rpartition("/")[2]) or resolver.within(folder_of(path))[:2000]
    hint = did_you_mean(path, near) or " Paths start at the workspace root; a new note needs `memoryd save`."
    return MemorydError(f"There is no file {written}.{hint}")
