"""The hooks of Gemini CLI."""

from memoryd.integrations.hosts.dialects.dialect import Dialect, additional_context_reply

GEMINI = Dialect(
    events={
        "SessionStart": "start",
        "SessionStart/resume": "resumed",
        "BeforeAgent": "prompt",
        "AfterAgent": "reply",
        # With the trigger "auto" it fires before every request, whether or not anything is compressed.
        "PreCompress/manual": "compacting",
        "SessionEnd": "end",
    },
    reply=additional_context_reply,
    answer_fields=("prompt_response",),
    unit="html",
    wrappers=("hook_context", "session_context"),
)
