"""The hooks of Claude Code."""

from memoryd.integrations.hosts.dialects.dialect import Dialect, additional_context_reply
from memoryd.text.wrappers import CLAUDE_WRAPPERS

CLAUDE = Dialect(
    events={
        "SessionStart": "start",
        "SessionStart/resume": "resumed",
        "SessionStart/fork": "resumed",
        "SessionStart/compact": "compacted",
        "SubagentStart": "subagent",
        "SubagentStart/fork": "resumed",  # it inherits its parent's context, and with it the memory
        "UserPromptSubmit": "prompt",
        "Stop": "reply",
        "PreCompact": "compacting",
        "SessionEnd": "end",
    },
    reply=additional_context_reply,
    cause_fields=("source", "trigger", "agent_type"),
    turn_fields=("prompt_id", "turn_id"),
    wrappers=CLAUDE_WRAPPERS,
)
