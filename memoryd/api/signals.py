"""The operations that tell the daemon what happened: the signals, `index` and `hook`."""

from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict, cast

from memoryd.api.operation import Operation
from memoryd.api.protocol import SIGNALS
from memoryd.api.status import GateState, SemanticStatus
from memoryd.api.validate import between, one_of

MAX_ID_CHARS = 200


def _is_short(name: str) -> None:
    if not 0 < len(name) <= MAX_ID_CHARS:
        raise ValueError(f"must be 1 to {MAX_ID_CHARS} characters")


ConversationId = Annotated[str, _is_short]
SizeUnit = Literal["chars", "bytes", "html"]  # "html" counts characters after HTML escaping


@dataclass(frozen=True)
class ConversationRequest:
    """The conversation that a signal is about. `save` and `git-pull` accept it too, and ignore it."""

    id: ConversationId = "default"


@dataclass(frozen=True)
class SignalRequest:
    """Any signal, by its name."""

    name: Annotated[str, one_of(SIGNALS)]
    id: ConversationId = "default"


@dataclass(frozen=True)
class IndexRequest:
    """A refresh that leaves the gate as it is. With `force`, the index is rebuilt."""

    force: bool = False


class LinkedRefresh(TypedDict):
    """What a `save` did in a linked workspace."""

    workspace: str
    added: int
    changed: int
    removed: int
    files: int


class RefreshResult(TypedDict):
    """How many notes a refresh added, changed and removed, and the state after it."""

    added: int
    changed: int
    removed: int
    files: int
    generation: int
    gate: GateState
    semantic: SemanticStatus
    warnings: list[str]
    linked: NotRequired[list[LinkedRefresh]]  # the counts above are for this workspace alone


class ConversationResult(TypedDict):
    """The gate, and the conversations that are still running."""

    gate: GateState
    conversations: list[str]


@dataclass(frozen=True)
class HookRequest:
    """An event of an agent host, in words that fit every host.

    A prompt can name an earlier event as `missed`, to get the injection that never reached the agent.
    The context is never longer than `limit`. Without `recall` it has no passages, whatever the config says.
    """

    event: Literal["start", "resumed", "subagent", "prompt", "reply", "compacting", "compacted", "end"]
    id: str = "default"
    text: str = ""
    turn: str = ""
    missed: Literal["start", "compacting", "compacted"] | None = None
    limit: Annotated[int, between(500, 1_000_000)] = 10_000
    unit: SizeUnit = "chars"
    recall: bool = True


class HookResult(TypedDict):
    """The text for the host to inject. It is empty if there is none."""

    context: str


SignalResult = RefreshResult | ConversationResult

SAVE = Operation("save", ConversationRequest, RefreshResult)
GIT_PULL = Operation("git-pull", ConversationRequest, RefreshResult)
CONVERSATION_START = Operation("conversation-start", ConversationRequest, ConversationResult)
CONVERSATION_END = Operation("conversation-end", ConversationRequest, ConversationResult)
SIGNAL = Operation("signal", SignalRequest, cast(type[SignalResult], SignalResult))
INDEX = Operation("index", IndexRequest, RefreshResult)
HOOK = Operation("hook", HookRequest, HookResult)
