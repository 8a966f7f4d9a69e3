"""`map`: the tree of notes, folded to fit a budget."""

import bisect
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from memoryd.api.context import MapEntry, MapRequest, NoteMap
from memoryd.api.errors import MemorydError
from memoryd.api.validate import did_you_mean
from memoryd.api.wording import counted
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.links.graph import superseded
from memoryd.links.resolver import READMES, folders_above
from memoryd.links.visible import shown_notes, shown_title
from memoryd.notes.links import links_to_labels
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import ABSTRACT_NAME
from memoryd.text.terms import count_tokens, name_key
from memoryd.workspace.locate import from_root
from memoryd.workspace.patterns import composed
from memoryd.workspace.workspace import Workspace

_ABOUT_TOKENS = 20
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|^(`{3,}|~{3,}).*?(?:^\1|\Z)", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"<[^<>]*>|[*`\\]|\[(?!redacted])|(?<!\[redacted)\]|^[\s>+-]+")
_SUMMARY = re.compile(r"""^(?:summary|description): *["']?(\w.*?)["']?$""", re.MULTILINE)
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n(?=\s*[-*+#|])|^#.*", re.MULTILINE)
_NO_PROSE = re.compile(r"[|#]|[a-z_-]+: |Copyright")  # a table, frontmatter, a notice
_GENERATED = re.compile(r"^\d+ notes?(?:, newest \S+)?$", re.MULTILINE)


@dataclass(eq=False)
class _Entry:
    path: str  # a folder's ends in a slash, and the root's is empty
    notes: list[str]
    parent: "_Entry | None" = None
    children: list["_Entry"] = field(default_factory=list)
    facts: MapEntry | None = None

    @property
    def is_folder(self) -> bool:
        return self.path[-1:] in ("", "/")


def shallow_map(snapshot: Snapshot, workspace: Workspace, budget: int, today: date) -> str:
    """The folders of the two top levels, in `budget` tokens at most. Empty when there is no room."""
    return _Tree(snapshot, workspace, today, folders_only=True).fold("", 2, budget)[0]


def map_notes(request: MapRequest, snapshot: Snapshot, workspace: Workspace, today: date) -> NoteMap:
    tree = _Tree(snapshot, workspace, today)
    text, entries = tree.fold(
        tree.folder(from_root(request.path, workspace.root)), request.depth, request.budget
    )
    return {"text": text, "tokens": count_tokens(text), "entries": entries}


class _Tree:
    def __init__(
        self, snapshot: Snapshot, workspace: Workspace, today: date, folders_only: bool = False
    ) -> None:
        self._snapshot = snapshot
        self._areas = workspace.areas
        self._today = today
        self._folders_only = folders_only
        self._notes = shown_notes(snapshot, workspace, today)
        self._superseded = superseded(snapshot, workspace.root)

    def folder(self, path: str) -> str:
        if not path:
            return ""
        folders = {composed(f): f for note in self._notes for f in folders_above(note)}
        if composed(path) not in folders:
            hint = did_you_mean(path, folders) or " Paths start at the workspace root."
            raise MemorydError(f"{path} is not a folder with notes in it.{hint}")
        return folders[composed(path)] + "/"

    def fold(self, folder: str, depth: int, budget: int) -> tuple[str, list[MapEntry]]:
        """Level by level, each folder in turn shows its next entry, until the budget is spent."""
        top = _Entry(folder, [path for path in self._notes if path.startswith(folder)])
        wanted, level = [top], [top]
        for _ in range(depth):
            if len(wanted) * 2 > budget:  # no line is shorter
                break
            turns = [(turn, child) for entry in level for turn, child in enumerate(self._open(entry))]
            turns.sort(key=lambda pair: pair[0])
            wanted += [child for _, child in turns]
            level = [child for _, child in turns if child.is_folder]

        def overflows(count: int) -> bool:
            return count_tokens(self._draw(top, set(wanted[:count]))[0]) > budget

        most = 1
        while most < len(wanted) and not overflows(most):  # doubling, so few unseen folders are described
            most *= 2
        count = bisect.bisect_left(range(1, min(most, len(wanted)) + 1), True, key=overflows)
        return self._draw(top, set(wanted[:count])) if count else ("", [])

    def _open(self, entry: _Entry) -> list[_Entry]:
        groups = defaultdict(list)
        for path in entry.notes:
            groups[path[: path.find("/", len(entry.path)) + 1 or None]].append(path)
        for path, notes in groups.items():
            if path.endswith("/"):
                # Folders that hold only one another make one line.
                first, last = min(notes), max(notes)
                path = next(f for f in folders_above(first) if last.startswith(f + "/")) + "/"
            elif self._folders_only:
                continue
            entry.children.append(_Entry(path, notes, entry))
        return sorted(entry.children, key=self._importance)

    def _importance(self, entry: _Entry) -> tuple[bool, bool, bool, int, int, str]:
        area = self._areas.of(entry.path + "x.md" if entry.is_folder else entry.path)
        day = None if entry.is_folder else self._notes[entry.path].day
        stale = area.freshness == "stale" or entry.path in self._superseded
        weight = day.toordinal() if day else len(entry.notes)
        return area.role != "core", not entry.is_folder, stale, -area.priority, -weight, entry.path

    def _draw(self, top: _Entry, shown: set[_Entry]) -> tuple[str, list[MapEntry]]:
        lines, entries = [], []

        def draw(entry: _Entry, indent: str) -> None:
            facts = entry.facts = entry.facts or self._describe(entry)
            entries.append(facts)
            name = entry.path.removeprefix(entry.parent.path if entry.parent else "") or "./"
            around = entry.parent.facts if entry.parent else None
            news = around and facts["role"] != ("note" if entry.is_folder else around["role"])
            said = [
                counted(len(entry.notes), "note") if entry.is_folder else "",
                facts["role"] if news else "",
                "stale" if facts["freshness"] == "stale" else "",
            ]
            label = ", ".join(filter(None, said))
            line = " ".join(
                filter(None, [name, label and f"({label})", facts["about"] and f"— {facts['about']}"])
            )
            lines.append(indent + line.replace("\n", " "))
            inside = [child for child in entry.children if child in shown]
            for child in sorted(inside, key=lambda child: (child.is_folder, child.path)):
                draw(child, indent + "  ")
            if inside and (left := [child for child in entry.children if child not in shown]):
                notes = counted(sum(len(child.notes) for child in left), "more note")
                folders = sum(child.is_folder for child in left)
                lines.append(f"{indent}  … {notes}" + (f", {counted(folders, 'folder')}" if folders else ""))

        draw(top, "")
        return "\n".join(lines), entries

    def _describe(self, entry: _Entry) -> MapEntry:
        areas = [self._areas.of(path) for path in entry.notes]
        roles = Counter(area.role for area in areas)
        stale = entry.path in self._superseded or {area.freshness for area in areas} == {"stale"}
        if entry.is_folder:
            about = self._about(entry.path)
        else:
            title = shown_title(self._notes[entry.path])
            about = "" if name_key(title) in name_key(entry.path.rpartition("/")[2]) else title
        return {
            "path": entry.path or "./",
            "role": min(roles, key=lambda role: (-roles[role], role), default="note"),
            "freshness": "stale" if stale else "fresh",
            "notes": len(entry.notes),
            "about": _shortened(about),
        }

    def _about(self, folder: str) -> str:
        """What a person wrote in its abstract or its README, else the topics of its abstract."""
        abstract = self._opening(folder + ABSTRACT_NAME)
        own, *generated = _GENERATED.split(abstract, maxsplit=1)
        for text in (own, *(self._opening(folder + name) for name in READMES)):
            summary = _SUMMARY.search(text)
            for paragraph in [summary[1]] if summary else _PARAGRAPH_END.split(text):
                plain = links_to_labels(without_tags(paragraph), keep_alt_text=False)
                words = " ".join(_MARKUP.sub("", plain).split())
                if re.search(r"\w", words) and not _NO_PROSE.match(words):
                    return mask_secrets(re.split(r"(?<=[a-z)]{2}\.) |(?<=。)", words)[0])
        topics = re.findall(r"^- (.+?): |^Keywords: (.+)", "".join(generated), re.MULTILINE)
        return ", ".join(topic or keywords for topic, keywords in topics)

    def _opening(self, path: str) -> str:
        if not (record := self._snapshot.records.get(path)):
            return ""
        passage_filter = PassageFilter(self._today, abstracts=path.endswith(ABSTRACT_NAME))
        passages = self._snapshot.opening(record, passage_filter, 3)
        return mask_secrets(_COMMENT.sub("", "\n\n".join(stored.passage.text for stored in passages)[:4000]))


def _shortened(text: str) -> str:
    fits = bisect.bisect_right(range(len(text) + 1), _ABOUT_TOKENS, key=lambda n: count_tokens(text[:n])) - 1
    return text if fits == len(text) else re.sub(r",? [!-~]*$", "", text[:fits]) + "…"
