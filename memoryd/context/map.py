"""`map`: draw the tree of notes, with as many entries as fit a budget."""

import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from memoryd.api.context import MapEntry, MapRequest, NoteMap
from memoryd.api.errors import MemorydError
from memoryd.api.validate import did_you_mean
from memoryd.api.wording import counted
from memoryd.context.descriptions import describe_folder, shortened
from memoryd.index.snapshot import Snapshot
from memoryd.links.graph import superseded
from memoryd.links.resolver import folders_above
from memoryd.links.visible import shown_notes, shown_title
from memoryd.system.paths import from_root
from memoryd.text.terms import count_tokens, name_key
from memoryd.workspace.patterns import to_nfc
from memoryd.workspace.workspace import Workspace

_MIN_LINE_TOKENS = 2


@dataclass(eq=False)
class _Node:
    """A folder or a note in the tree."""

    path: str  # A folder's path ends in a slash, and the root's is empty.
    notes: list[str]
    parent: "_Node | None" = None
    children: list["_Node"] = field(default_factory=list)
    entry: MapEntry | None = None  # This is filled in when the node is first drawn.

    @property
    def is_folder(self) -> bool:
        return not self.path or self.path.endswith("/")


def shallow_map(snapshot: Snapshot, workspace: Workspace, budget: int, today: date) -> str:
    """Draw the folders of the two top levels in at most `budget` tokens. The text is empty if none fits."""
    text, _ = _Tree(snapshot, workspace, today, folders_only=True).draw_within("", 2, budget)
    return text


def map_notes(request: MapRequest, snapshot: Snapshot, workspace: Workspace, today: date) -> NoteMap:
    """Draw the folders and notes below the requested folder."""
    tree = _Tree(snapshot, workspace, today)
    folder = tree.find_folder(from_root(request.path, workspace.root))
    text, entries = tree.draw_within(folder, request.depth, request.budget)
    return {"text": text, "tokens": count_tokens(text), "entries": entries}


class _Tree:
    """The notes of one snapshot, to be drawn as a tree."""

    def __init__(
        self, snapshot: Snapshot, workspace: Workspace, today: date, folders_only: bool = False
    ) -> None:
        self._snapshot = snapshot
        self._areas = workspace.areas
        self._today = today
        self._folders_only = folders_only
        self._notes = shown_notes(snapshot, workspace, today)
        self._superseded = superseded(snapshot, workspace.root)

    def find_folder(self, path: str) -> str:
        """Return the folder's path as the index spells it, with a final slash. The root's path is empty."""
        if not path:
            return ""
        folders = {to_nfc(folder): folder for note in self._notes for folder in folders_above(note)}
        if to_nfc(path) not in folders:
            hint = did_you_mean(path, folders) or " Paths start at the workspace root."
            raise MemorydError(f"{path} is not a folder with notes in it.{hint}")
        return folders[to_nfc(path)] + "/"

    def draw_within(self, folder: str, depth: int, budget: int) -> tuple[str, list[MapEntry]]:
        """Draw as many nodes as fit the budget. Return the text, and the entries that it shows."""
        top = _Node(folder, [path for path in self._notes if path.startswith(folder)])
        nodes = self._nodes_by_priority(top, depth, budget)

        def overflows(count: int) -> bool:
            text, _ = self._draw(top, set(nodes[:count]))
            return count_tokens(text) > budget

        # Find an upper bound by doubling, so that few folders are described and then not shown.
        bound = 1
        while bound < len(nodes) and not overflows(bound):
            bound *= 2
        counts = range(1, min(bound, len(nodes)) + 1)
        count = bisect.bisect_left(counts, True, key=overflows)
        if not count:
            return "", []
        return self._draw(top, set(nodes[:count]))

    def _nodes_by_priority(self, top: _Node, depth: int, budget: int) -> list[_Node]:
        """List the nodes level by level. Within a level, the folders take turns to add their next child."""
        nodes = [top]
        folders = [top]
        for _ in range(depth):
            if len(nodes) * _MIN_LINE_TOKENS > budget:
                break
            turns: list[tuple[int, _Node]] = []
            for folder in folders:
                turns += enumerate(self._expand(folder))
            turns.sort(key=lambda turn: turn[0])
            children = [child for _, child in turns]
            nodes += children
            folders = [child for child in children if child.is_folder]
        return nodes

    def _expand(self, folder: _Node) -> list[_Node]:
        """Create a folder's children, and return them with the most important first."""
        notes_by_child = defaultdict(list)
        for path in folder.notes:
            name, slash, _ = path.removeprefix(folder.path).partition("/")
            notes_by_child[folder.path + name + slash].append(path)
        for path, notes in notes_by_child.items():
            if path.endswith("/"):
                # A chain of folders that hold nothing but the next one is drawn as one line.
                folder.children.append(_Node(_deepest_common_folder(notes), notes, folder))
            elif not self._folders_only:
                folder.children.append(_Node(path, notes, folder))
        return sorted(folder.children, key=self._importance)

    def _importance(self, node: _Node) -> tuple[bool, bool, bool, int, int, str]:
        """Return a sort key that puts core files first, then folders, then notes.

        Within each group, fresh comes before stale, then the higher priority, and then the larger folder
        or the newer note.
        """
        weight = len(node.notes)
        if node.is_folder:
            area = self._areas.of(node.path + "x.md")  # A folder has the area that a note in it would have.
        else:
            area = self._areas.of(node.path)
            if day := self._notes[node.path].day:
                weight = day.toordinal()
        is_stale = area.freshness == "stale" or node.path in self._superseded
        return area.role != "core", not node.is_folder, is_stale, -area.priority, -weight, node.path

    def _draw(self, top: _Node, shown: set[_Node]) -> tuple[str, list[MapEntry]]:
        lines = []
        entries = []

        def draw(node: _Node, indent: str) -> None:
            if node.entry is None:
                node.entry = self._describe(node)
            entries.append(node.entry)
            lines.append(indent + _line(node, node.entry))
            visible = [child for child in node.children if child in shown]
            for child in sorted(visible, key=lambda child: (child.is_folder, child.path)):
                draw(child, indent + "  ")
            if visible and len(visible) < len(node.children):
                hidden = [child for child in node.children if child not in shown]
                lines.append(f"{indent}  … {_count_hidden(hidden)}")

        draw(top, "")
        return "\n".join(lines), entries

    def _describe(self, node: _Node) -> MapEntry:
        """Build a node's entry. A folder has the role of most of its live notes, and is stale if all are."""
        areas = [self._areas.of(path) for path in node.notes]
        roles = Counter(area.role for area in areas)
        if len(roles) > 1:  # An archive inside a folder outgrows the rest, but is not what the folder is for.
            del roles["archive"]
        freshness = "fresh"
        if node.path in self._superseded or {area.freshness for area in areas} == {"stale"}:
            freshness = "stale"
        return {
            "path": node.path or "./",
            "role": min(roles, key=lambda role: (-roles[role], role), default="note"),
            "freshness": freshness,
            "notes": len(node.notes),
            "about": shortened(self._about(node)),
        }

    def _about(self, node: _Node) -> str:
        """Describe a folder, or give a note's title unless its file name says the same."""
        if node.is_folder:
            return describe_folder(node.path, self._snapshot, self._today)
        title = shown_title(self._notes[node.path])
        file_name = node.path.rpartition("/")[2]
        if name_key(title) in name_key(file_name):
            return ""
        return title


def _deepest_common_folder(paths: list[str]) -> str:
    """Return the deepest folder that holds all of `paths`. The first and last in sort order decide it."""
    last = max(paths)
    return next(folder + "/" for folder in folders_above(min(paths)) if last.startswith(folder + "/"))


def _line(node: _Node, entry: MapEntry) -> str:
    """Format one line of the map, such as `docs/adr/ (2 notes, decision) — Why we chose what we did.`"""
    name = node.path
    if node.parent:
        name = name.removeprefix(node.parent.path)
    line = name or "./"

    labels = []
    if node.is_folder:
        labels.append(counted(len(node.notes), "note"))
    if _role_is_worth_showing(node, entry):
        labels.append(entry["role"])
    if entry["freshness"] == "stale":
        labels.append("stale")
    if labels:
        line += f" ({', '.join(labels)})"
    if entry["about"]:
        line += f" — {entry['about']}"
    return line.replace("\n", " ")


def _role_is_worth_showing(node: _Node, entry: MapEntry) -> bool:
    """Whether a folder's role is not the default one, or a note's role differs from its folder's."""
    if node.parent is None or node.parent.entry is None:
        return False
    if node.is_folder:
        return entry["role"] != "note"
    return entry["role"] != node.parent.entry["role"]


def _count_hidden(hidden: list[_Node]) -> str:
    text = counted(sum(len(node.notes) for node in hidden), "more note")
    if folders := sum(node.is_folder for node in hidden):
        text += f", {counted(folders, 'folder')}"
    return text
