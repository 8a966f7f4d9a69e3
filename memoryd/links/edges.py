"""Find the edges that start at one file: those that a note writes, and those that its location implies."""

import posixpath
from collections.abc import Container, Iterator

from memoryd.index.schema import IndexRecord
from memoryd.links.file_roles import PACKAGE_MANIFESTS, file_role, likeliest_source, source_names
from memoryd.links.resolver import Resolver, folder_of, folders_above
from memoryd.notes.links import unpack_links


def written_edges(note: IndexRecord, resolver: Resolver, notes: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield the target and the kind of edge for each anchor and link in a note.

    A link from a README to one of the `notes` in or below its folder has the kind "route".
    """
    anchor_targets = [anchor.target.partition("#")[0] for anchor in note.anchors if anchor.target]
    for written in anchor_targets:
        for target in resolver.resolve_anchor(written, note.path):
            yield target, "anchor"

    folder = folder_of(note.path)
    is_readme = resolver.readme(folder) == note.path
    for link in unpack_links(note.links):
        if link.kind == "mention":
            link = link._replace(kind="path")
        if link.kind == "path" and link.target in anchor_targets:
            continue
        may_route = is_readme and link.kind in ("link", "path")
        for target in resolver.resolve(link, note.path):
            if may_route and target in notes and folder in folders_above(target):
                yield target, "route"
            else:
                yield target, link.kind


def implied_edges(path: str, resolver: Resolver, *, is_note: bool) -> Iterator[tuple[str, str]]:
    """Yield the target and the kind of edge for the source that a file tests, its README and its package."""
    role = "note"
    if not is_note:
        role = file_role(path)
    if role == "file":
        return
    if role == "test" and (source := _tested_source(path, resolver)):
        yield source, "tests"
    if readme := _readme_of(path, resolver):
        yield readme, "readme"
    if role not in ("note", "package") and (manifest := _nearest_manifest(path, resolver)):
        yield manifest, "package"


def _tested_source(test: str, resolver: Resolver) -> str | None:
    sources = []
    for name in source_names(test):
        sources += [path for path in resolver.named(name) if file_role(path) == "source"]
    return likeliest_source(test, sources)


def _readme_of(path: str, resolver: Resolver) -> str | None:
    """Return the README of the file's folder. For that README itself, return the one of the folder above."""
    for folder in folders_above(path)[:2]:
        readme = resolver.readme(folder)
        if readme != path:
            return readme
    return None


def _nearest_manifest(path: str, resolver: Resolver) -> str | None:
    for folder in folders_above(path):
        prefix = posixpath.join(folder, "")
        for name in PACKAGE_MANIFESTS:
            if prefix + name in resolver.paths:
                return prefix + name
    return None
