"""Work out which files a path in a request means."""

import contextlib
from collections.abc import Iterable

from memoryd.api.errors import MemorydError
from memoryd.api.validate import did_you_mean
from memoryd.config import links
from memoryd.links.graph import Graph
from memoryd.links.resolver import folder_of
from memoryd.notes.links import Link
from memoryd.system.paths import OutsideWorkspaceError, from_root


def link_holding(written: str, root: str, linked: Iterable[links.Link]) -> links.Link | None:
    """Return the link in whose folder an absolute path lies. If folders are nested, the inner one counts."""
    if not written.startswith(("/", "~/")) or "\0" in written:
        return None
    by_root = {root: None, **{link.root: link for link in linked}}
    for folder in sorted(by_root, key=len, reverse=True):
        with contextlib.suppress(OutsideWorkspaceError):
            from_root(written, folder)
            return by_root[folder]
    return None


def files_meant(written: str, graph: Graph) -> list[str]:
    """Resolve a path as a file, then as a folder's files, and then as the name or id of a note.

    If nothing matches, the path itself is returned, although the graph lacks it.
    """
    resolver = graph.resolver
    path = from_root(written, graph.workspace.root)
    if path in resolver.paths:
        return [path]
    return resolver.within(path) or resolver.resolve(Link("related", path), "") or [path]


def no_such_file(written: str, path: str, graph: Graph) -> MemorydError:
    """Build the error for a path that names no file, with a similar path as a hint if there is one."""
    resolver = graph.resolver
    similar = resolver.named(path.rpartition("/")[2]) or resolver.within(folder_of(path))[:2000]
    hint = did_you_mean(path, similar)
    if not hint:
        hint = " Paths start at the workspace root; a new note needs `memoryd save`."
    return MemorydError(f"There is no file {written}.{hint}")
