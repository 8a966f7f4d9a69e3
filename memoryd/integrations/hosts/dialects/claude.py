"""The hooks of Claude Code."""

from memoryd.integrations.hosts.dialects.dialect import Dialect, additional_context_reply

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
    wrappers=(
        "task-notification",
        "persisted-output",
        "system-reminder",
        "teammate-message",
        "command-message",
        "local-command-caveat",
        "local-command-stdout",
        "local-command-stderr",
        "bash-stdout",
        "bash-stderr",
        "ide_opened_file",
        "ide_selection",
    ),
)
