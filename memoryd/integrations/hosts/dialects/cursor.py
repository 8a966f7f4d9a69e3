"""The hooks of Cursor, from its documentation."""

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.dialects.dialect import Dialect


def _reply(host_event: str, context: str) -> Json:
    reply: Json = {}
    if host_event == "beforeSubmitPrompt":
        reply["continue"] = True
    if context:
        reply["additional_context"] = context
    return reply


CURSOR = Dialect(
    events={
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "afterAgentResponse": "reply",
        "stop": "reply",
        "preCompact": "compacting",
        "sessionEnd": "end",
    },
    reply=_reply,
    id_fields=("conversation_id", "session_id"),
    turn_fields=("generation_id",),
    answer_fields=("text",),
)
