"""The operations that give an agent context: `get`, `load`, `map`, `related` and `graph`."""

from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict

from memoryd.api.operation import Freshness, Operation
from memoryd.api.protocol import MAX_FILES, MAX_RESULTS
from memoryd.api.search import within_query_limit
from memoryd.api.validate import between


def _is_path(path: str) -> None:
    has_bad_character = any(char == "\0" or "\ud800" <= char <= "\udfff" for char in path)
    if not path.strip() or len(path) > 4096 or has_bad_character:
        raise ValueError("must be a path in the workspace, such as src/lock.py")


def _is_git_ref(ref: str) -> None:
    if not ref or ref.startswith("-") or not ref.isprintable() or len(ref) > 300:
        raise ValueError("must be a commit, a branch or a range, such as HEAD or main")


Path = Annotated[str, _is_path]
LineNumber = Annotated[int, between(1, 100_000_000)]


@dataclass(frozen=True)
class GetRequest:
    """A part of a note. `path` may end in `:FROM-TO` or `#heading`."""

    path: str
    from_: LineNumber | None = None
    lines: LineNumber | None = None
    workspace: str | None = None


# `from` is a keyword, so this type can't be written as a class.
GetResult = TypedDict(
    "GetResult",
    {
        "status": Literal["ok", "not_found", "error"],
        "path": str,
        "text": str,
        "from": int,
        "lines": int,
        "truncated": NotRequired[bool],
        "nextFrom": NotRequired[int],
        "workspace": NotRequired[str],
        "error": NotRequired[str],
    },
)


@dataclass(frozen=True)
class LoadRequest:
    """What an agent should read first, in at most `budget` tokens."""

    question: Annotated[str, within_query_limit] | None = None
    budget: Annotated[int, between(50, 1_000_000)] = 2000
    shared: bool = False
    workspace: str | None = None


class IncludedPart(TypedDict):
    """One source that the text of a `load` draws on."""

    kind: str
    path: str | None
    workspace: NotRequired[str]


class LoadedText(TypedDict):
    """The text to read, and the addresses of what did not fit."""

    text: str
    tokens: int
    budget: int
    included: list[IncludedPart]
    omitted: list[str]


class LoadResult(LoadedText, Freshness):
    """The result of `load`."""


@dataclass(frozen=True)
class MapRequest:
    """The tree of notes below `path`, in at most `budget` tokens."""

    path: Path = "."
    depth: Annotated[int, between(1, 20)] = 3
    budget: Annotated[int, between(50, 100_000)] = 1500


class MapEntry(TypedDict):
    """One line of the map: a folder or a note."""

    path: str
    role: str
    freshness: str
    notes: int
    about: str


class NoteMap(TypedDict):
    """The map, as text and as data."""

    text: str
    tokens: int
    entries: list[MapEntry]


class MapResult(NoteMap, Freshness):
    """The result of `map`."""


@dataclass(frozen=True)
class RelatedRequest:
    """The files to start from: `paths`, and those that differ from the git ref `changed`."""

    paths: tuple[Path, ...] = ()
    changed: Annotated[str, _is_git_ref] | None = None
    max_results: Annotated[int, between(1, MAX_RESULTS)] = 10
    workspace: str | None = None


class GraphNode(TypedDict):
    """A note, or another file that a note links to."""

    path: str
    title: str
    role: str
    freshness: str


GraphEdge = TypedDict("GraphEdge", {"from": str, "kind": str, "to": str})
ChainStep = TypedDict("ChainStep", {"from": str, "kind": str, "backwards": bool, "to": str})


class RelatedFile(GraphNode):
    """A file to review, with the chain of links that leads to it."""

    score: float
    reason: str
    chain: list[ChainStep]
    workspace: NotRequired[str]


class RelatedFiles(TypedDict):
    """The files that the search started from, and those that it reached."""

    paths: list[str]
    results: list[RelatedFile]
    text: str


class RelatedResult(RelatedFiles, Freshness):
    """The result of `related`."""


@dataclass(frozen=True)
class GraphRequest:
    """The links in a folder, or around a file."""

    path: Path = "."
    format: Literal["html", "mermaid", "dot", "json"] = "json"
    max_nodes: Annotated[int, between(1, MAX_FILES)] | None = None


class GraphExport(TypedDict):
    """The `json` format gives nodes and edges. The other formats give text."""

    nodes: NotRequired[list[GraphNode]]
    edges: NotRequired[list[GraphEdge]]
    text: NotRequired[str]
    omittedNodes: int
    omittedEdges: int


class GraphResult(GraphExport, Freshness):
    """The result of `graph`."""


GET = Operation("get", GetRequest, GetResult)
LOAD = Operation("load", LoadRequest, LoadResult)
MAP = Operation("map", MapRequest, MapResult)
RELATED = Operation("related", RelatedRequest, RelatedResult)
GRAPH = Operation("graph", GraphRequest, GraphResult)
