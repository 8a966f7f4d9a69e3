"""A dialect describes the hooks of one host, so that `memoryd hook` itself knows no host."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from memoryd.api.protocol import Json
from memoryd.text.wrappers import without_wrappers

Event = Literal["start", "resumed", "subagent", "prompt", "reply", "compacting", "compacted", "end"]


class Dialect(NamedTuple):
    """The events, fields, reply and limit of a host's hooks.

    It is not a dataclass, because importing that module would slow every hook.
    """

    # The keys are the host's names. A key `NAME/CAUSE` wins over `NAME`; see `cause_fields`.
    events: dict[str, Event]
    # This takes the host's name for the event and the text to inject. An empty reply is not printed.
    reply: Callable[[str, str], Json]

    # Of several fields, the first that holds a string counts.
    event_field: str = "hook_event_name"
    cause_fields: tuple[str, ...] = ("source", "trigger")
    id_fields: tuple[str, ...] = ("session_id",)
    turn_fields: tuple[str, ...] = ("turn_id",)
    subagent_fields: tuple[str, ...] = ("agent_id",)
    prompt_fields: tuple[str, ...] = ("prompt",)
    answer_fields: tuple[str, ...] = ("last_assistant_message",)

    # The host cuts injected text that is longer than this. "html" counts characters after HTML escaping.
    limit: int = 10_000
    unit: Literal["chars", "bytes", "html"] = "chars"

    # These are the tags around text that the host itself puts into a prompt.
    wrappers: tuple[str, ...] = ()

    def event(self, payload: Json) -> Event | None:
        """Return memoryd's name for the event, or None if memoryd has no use for it."""
        name = first_string(payload, (self.event_field,))
        cause = first_string(payload, self.cause_fields)
        return self.events.get(f"{name}/{cause}") or self.events.get(name)

    def typed_text(self, payload: Json) -> str:
        """Return the prompt without the host's wrappers and what they hold."""
        return without_wrappers(first_string(payload, self.prompt_fields), self.wrappers)


def first_string(payload: Json, fields: tuple[str, ...]) -> str:
    """Return the first of these fields that is a string, or ""."""
    for field in fields:
        value = payload.get(field)
        if isinstance(value, str):
            return value
    return ""


def additional_context_reply(host_event: str, context: str) -> Json:
    """Return a reply in Claude Code's form, which Codex and Gemini CLI share."""
    if not context:
        return {}
    return {"hookSpecificOutput": {"hookEventName": host_event, "additionalContext": context}}
