"""Rewrite the links out of a moved part and into it. Moving the part back restores their spelling."""

import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from memoryd.journal.open_note import OpenNote, spliced
from memoryd.links.incoming import IncomingLinks, links_of
from memoryd.links.places import REPEAT_NUMBER, Place, Places
from memoryd.links.resolver import folder_of, join_path
from memoryd.notes.links import Link, WrittenLink
from memoryd.notes.outline import read_outline
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing.move.part import MovedPart

Edit = tuple[int, int, str]  # the span to replace, and its new text

_UNSAFE_IN_DESTINATION = re.compile(r"""[ %()<>#?&"'\\]""")


def destination(path: str, note: str) -> str:
    """Return a path as a Markdown link in `note` writes it."""
    return _encoded(posixpath.relpath(f"/{path}", f"/{folder_of(note)}"))


def _encoded(path: str) -> str:
    """Escape only what would end or change a destination, so that Chinese stays readable."""
    return _UNSAFE_IN_DESTINATION.sub(lambda match: f"%{ord(match[0]):02X}", path)


@dataclass
class OtherNotes:
    """The edits for the notes that link into the part, and the links in notes that must be left alone."""

    edits: list[tuple[OpenNote, list[Edit]]] = field(default_factory=list)
    fixed: dict[str, list[Link]] = field(default_factory=dict)


class Relinker:
    """Works out the links for one move. `head` is the text that will stand before the part in `target`."""

    def __init__(
        self, workspace: Workspace, incoming: IncomingLinks, part: MovedPart, target: str, head: str
    ) -> None:
        self._workspace = workspace
        self._incoming = incoming
        self._part = part
        self._source = part.note.path
        self._target = target
        self._places = Places(part.note.text, part.note.outline)
        self._head_places = Places(head, read_outline(head))
        self._head_end = len(head)
        self.source_is_removed = False  # if so, every link to it must follow the part

    def carried(self, start: int, end: int) -> list[Edit]:
        """Return the edits, with offsets from `start`, that let a span of the source work in the target."""
        edits = []
        for written in links_of(self._part.note):
            if start <= written.start < end:
                old = self._part.note.text[written.start : written.end]
                new = self._outgoing(written.link, old)
                if new != old:
                    edits.append((written.start - start, written.end - start, new))
        return edits

    def carried_text(self, start: int, end: int) -> str:
        """Return a span of the source as it must read in the target."""
        return spliced(self._part.note.text[start:end], self.carried(start, end))

    def into_part(self, note: OpenNote, skipped: Iterable[tuple[int, int]] = ()) -> list[Edit]:
        """Return the edits that turn a note's links into the part, but for those in the `skipped` spans."""
        spans = list(skipped)
        edits = []
        for written in self._links_into_part(note):
            if not any(start <= written.start < end for start, end in spans):
                old = note.text[written.start : written.end]
                edits.append((written.start, written.end, self._followed(written.link, old, note.path)))
        return edits

    def other_notes(self) -> OtherNotes:
        """Find the links into the part from all notes but the source and the target."""
        others = OtherNotes()
        team = Team(self._workspace)
        seen = {self._workspace.scope.real_file(path) for path in (self._source, self._target)}
        for note in self._incoming.notes_linking_to(self._source, not self.source_is_removed):
            file = self._workspace.scope.real_file(note.path)
            links = self._links_into_part(note)
            if file in seen or not links:
                continue
            seen.add(file)  # a symlink gives one file two paths
            if team.may_change(note.path) and not note.why_unchangeable:
                others.edits.append((note, self.into_part(note)))
            else:
                others.fixed[note.path] = [written.link for written in links]
        return others

    def place_in_part(self, link: Link) -> Place | None:
        """Return the place that a link to the source names, if it is in the part."""
        place = self._places.find(link.heading)
        if place and self._part.start <= place.offset < self._part.end:
            return place
        return None

    def _links_into_part(self, note: OpenNote) -> list[WrittenLink]:
        links = self._incoming.links_to(self._source, note)
        return [written for written in links if self.source_is_removed or self.place_in_part(written.link)]

    def _followed(self, link: Link, old: str, note: str) -> str:
        """Return the destination, in `note`, of a link that follows the part to the target."""
        fragment = self._fragment(link, old)
        if note == self._target and fragment and link.kind != "path":
            return fragment
        return self._path_to(self._target, link, old, note) + fragment

    def _fragment(self, link: Link, old: str) -> str:
        """Return the link's `#heading`. The number of a repeated heading is counted again in the target."""
        _, sign, fragment = old.partition("#")
        place = self.place_in_part(link)
        if not place or link.wiki or link.kind == "path":
            return sign + fragment
        if place.repeat:
            fragment = REPEAT_NUMBER.sub("", fragment)
        repeat = self._head_places.count(place.key, 0, self._head_end)
        repeat += self._places.count(place.key, self._part.start, place.offset)
        if repeat:
            return f"#{fragment}-{repeat}"
        return f"#{fragment}"

    def _outgoing(self, link: Link, old: str) -> str:
        """Return the destination, in the target, of a link that moves with the part."""
        resolver = self._incoming.resolver
        file = next(iter(resolver.resolve(link, self._source)), None)
        path, sign, fragment = old.partition("#")
        if file == self._source and self.place_in_part(link):
            if not path:
                return self._fragment(link, old)
            return self._path_to(self._target, link, old, self._target) + self._fragment(link, old)
        if not path:
            if not fragment:
                return old
            return self._path_to(self._source, link, old, self._target) + sign + fragment
        if file == self._target and fragment and link.kind != "path":
            return sign + fragment
        if self._is_relative(link, file):
            return self._rebased(path) + sign + fragment
        if file and resolver.resolve(link, self._target) != [file]:
            return self._path_to(file, link, old, self._target) + sign + fragment
        return old

    def _is_relative(self, link: Link, file: str | None) -> bool:
        """Tell whether a link starts from its note's folder, and not from the root or from a file's name."""
        if link.wiki or link.kind == "path" or link.target.startswith("/"):
            return False
        beside = join_path(folder_of(self._source), link.target)
        if os.path.lexists(self._workspace.file(beside)):
            return True
        if file:
            return file.startswith(posixpath.splitext(beside)[0])
        # A broken link stays broken in the same way. Text such as `f[i](x)` was never a link.
        return link.target.startswith(".") or link.target.endswith("/") or _has_suffix(link.target)

    def _rebased(self, path: str) -> str:
        """Return a relative path, as it was written, from the target's folder."""
        if folder_of(self._source) == folder_of(self._target):
            return path
        # Folders above the root stand in for those that a link may climb to.
        top = "/." + "/_" * (path.count("../") + 1)
        old = posixpath.join(top, _encoded(folder_of(self._source)), path)
        new = posixpath.relpath(old, posixpath.join(top, _encoded(folder_of(self._target))))
        if path.endswith("/"):
            new += "/"
        if path.startswith("./"):
            new = "./" + new
        return new

    def _path_to(self, file: str, link: Link, old: str, note: str) -> str:
        """Write the path of a file in the style of an existing link."""
        if link.kind == "path":
            return file
        if link.wiki:
            if not link.target.endswith(".md"):
                name = file.removesuffix(".md")
            else:
                name = file
            short = posixpath.basename(name)
            if self._incoming.resolver.resolve(link._replace(target=short), note) == [file]:
                return short
            return name
        if old.startswith("/"):
            return "/" + _encoded(file)
        if old.startswith("./"):
            return "./" + destination(file, note)
        return destination(file, note)


def _has_suffix(target: str) -> bool:
    return posixpath.splitext(target)[1][1:2].isalpha()
