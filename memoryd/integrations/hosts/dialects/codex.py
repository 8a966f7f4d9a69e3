"""The hooks of Codex. They follow Claude Code's, but the limit is in bytes."""

from memoryd.integrations.hosts.dialects.dialect import Dialect, additional_context_reply
from memoryd.text.wrappers import CODEX_WRAPPERS

CODEX = Dialect(
    events={
        "SessionStart": "start",
        "SessionStart/resume": "resumed",
        "SessionStart/fork": "resumed",
        "SessionStart/compact": "compacted",
        "SubagentStart": "subagent",
        "UserPromptSubmit": "prompt",
        "Stop": "reply",
        "PreCompact": "compacting",
        "SessionEnd": "end",
    },
    reply=additional_context_reply,
    limit=9_900,  # Codex cuts at about 10,000
    unit="bytes",
    wrappers=CODEX_WRAPPERS,
)
