"""Add the parts of linked workspaces to a `load`. They are read from the disk, and need no daemon."""

import os
from collections.abc import Mapping
from dataclasses import replace

from memoryd.config.links import Link
from memoryd.context.load.parts import Part
from memoryd.context.load.sources import Sources

_ORDER = ("p0", "passage", "state", "core", "abstract", "log", "entry")
_CORE_KINDS = ("p0", "core")
_SIDE_WEIGHT = 0.5  # another workspace's recent work matters less here than this one's
_STATE_WEIGHT = 6


class LinkedSources:
    """The sources of the linked workspaces of one `load`."""

    def __init__(self, sources: Mapping[Link, Sources]) -> None:
        self._sources = sources

    def join(self, own: list[Part]) -> list[Part]:
        """Return all parts in the order in which they are shown. Of one kind, this workspace's come first."""
        if not self._sources:
            return own
        groups = [own, *(_parts_of(link, sources) for link, sources in self._sources.items())]
        parts = [part for group in _with_equal_cores(groups) for part in group]
        return sorted(parts, key=lambda part: _ORDER.index(part.kind))

    def divide(self, core: Part) -> list[Part]:
        """Divide the part of a linked core file that does not fit."""
        link = next(link for link in self._sources if link.name == core.workspace)
        return self._sources[link].divide(core, os.path.relpath(core.path, link.root))


def _parts_of(link: Link, sources: Sources) -> list[Part]:
    permanent, core = sources.core()
    recent = [sources.session_state(_STATE_WEIGHT), sources.abstract(), *sources.logs()]
    if not link.memory_only:  # in that case it is this workspace's own memory
        recent = [replace(part, weight=part.weight * _SIDE_WEIGHT) for part in recent]
    return [_as_linked(part, link) for part in [*permanent, *core, *recent] if part.pieces]


def _as_linked(part: Part, link: Link) -> Part:
    """Give a part its workspace's name, and an address that `get` accepts. Its label starts with its path."""
    path = part.path and os.path.join(link.root, part.path)
    return replace(part, path=path, label=f"[{link.name}] {link.root}/{part.label}", workspace=link.name)


def _with_equal_cores(groups: list[list[Part]]) -> list[list[Part]]:
    """Give every workspace's core memory the same weight, however many files and P0 items it has."""
    totals = [sum(part.weight for part in group if part.kind in _CORE_KINDS) for group in groups]
    for group, total in zip(groups, totals, strict=True):
        for part in group:
            if part.kind in _CORE_KINDS:
                part.weight *= max(totals) / total
    return groups
