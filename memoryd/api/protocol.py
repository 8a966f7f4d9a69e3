"""What both ends of the socket agree on: JSON-RPC 2.0, one message a line."""

import json

MAX_REQUEST_BYTES = 1024 * 1024
MAX_QUERY_CHARS = 4000
MAX_RESULTS = 100
MAX_FILES = 200_000
MAX_SNIPPET_CHARS = 700

SIGNALS = ("save", "git-pull", "conversation-start", "conversation-end")
ROLES = ("core", "rule", "decision", "spec", "lesson", "insight", "log", "plan", "note", "archive")
LAYERS = ("L0", "L1", "L2")
MODES = ("auto", "keyword", "semantic")

# What earns an item a place in the core file.
REASONS = {
    "decision": "it shapes decisions beyond two weeks",
    "reuse": "it will be reused",
    "loss": "forgetting it is costly",
    "verifiable": "it can be acted on and checked",
}
CONTEXT_TAG = "memoryd-context"  # around what a hook injects
# What a terminal would obey: C0, DEL, C1, and the marks that reorder a line.
CONTROLS = (*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A))

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603

# Importing `typing` would cost every command several milliseconds.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict


def camel_case(name: str) -> str:
    """An option's name as a param's: `max_results` is `maxResults`, and `from_` is `from`."""
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def escaped(text: str) -> str:
    """With its control characters spelled out. JSON stays the same JSON."""
    return text if text.isprintable() else text.translate({code: f"\\u{code:04x}" for code in CONTROLS})


def encode(message: object) -> bytes:
    # A lone surrogate (from a name that isn't UTF-8) becomes its JSON escape.
    line = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    return line.encode(errors="backslashreplace") + b"\n"
