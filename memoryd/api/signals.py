"""The operations that tell the daemon what happened: the signals, `index` and `hook`."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict, cast

from memoryd.api.operation import Operation
from memoryd.api.protocol import SIGNALS
from memoryd.api.status import GateState, SemanticStatus
from memoryd.api.validate import one_of

MAX_ID_CHARS = 200


def _is_short(name: str) -> None:
    if not 0 < len(name) <= MAX_ID_CHARS:
        raise ValueError(f"must be 1 to {MAX_ID_CHARS} characters")


ConversationId = Annotated[str, _is_short]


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


class ConversationResult(TypedDict):
    """The gate, and the conversations that are still running."""

    gate: GateState
    conversations: list[str]


@dataclass(frozen=True)
class HookRequest:
    """An event of an agent host, in words that fit every host."""

    event: Literal["start", "prompt", "reply", "compacting", "compacted", "end"]
    id: str = "default"
    text: str = ""
    turn: str = ""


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
