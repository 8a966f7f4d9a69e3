"""What both ends of the socket agree on: JSON-RPC 2.0, with one message on each line."""

import json

MAX_REQUEST_BYTES = 1024 * 1024
MAX_QUERY_CHARS = 4000
MAX_RESULTS = 100
MAX_FILES = 200_000
MAX_SNIPPET_CHARS = 700

SIGNALS = ("save", "git-pull", "conversation-start", "conversation-end")
ROLES = (
    "core",
    "rule",
    "decision",
    "spec",
    "lesson",
    "insight",
    "log",
    "plan",
    "note",
    "archive",
    "conversation",
)
IMPORT_HOSTS = ("claude", "codex", "opencode", "hermes")  # whose past conversations can be imported
LAYERS = ("L0", "L1", "L2")
MODES = ("auto", "keyword", "semantic")

# The reasons for which an item may be written to the core file.
REASONS = {
    "decision": "it shapes decisions beyond two weeks",
    "reuse": "it will be reused",
    "loss": "forgetting it is costly",
    "verifiable": "it can be acted on and checked",
}
CONTEXT_TAG = "memoryd-context"  # the XML tag around the text that a hook injects

# The code points that a terminal would act on instead of showing them.
CONTROLS = (
    *range(0x09),  # the C0 controls, except tab and line feed
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),  # DEL and the C1 controls
    *range(0x202A, 0x202F),  # the marks that change the direction of text
    *range(0x2066, 0x206A),
)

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
    """Return a Python name as the socket spells it: `max_results` is `maxResults`, and `from_` is `from`."""
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def escaped(text: str) -> str:
    """Write control characters as JSON escapes. If the text is JSON, its meaning does not change."""
    if text.isprintable():
        return text
    return text.translate({code: f"\\u{code:04x}" for code in CONTROLS})


def encode(message: object) -> bytes:
    """Return a message as one line of JSON, ready to send."""
    line = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    # A lone surrogate, which comes from a file name that isn't UTF-8, becomes its JSON escape.
    return line.encode(errors="backslashreplace") + b"\n"
