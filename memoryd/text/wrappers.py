"""Tell what a user typed from the text that an agent host puts into a prompt, between tags of its own."""

import re

CLAUDE_WRAPPERS = (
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
    "user-prompt-submit-hook",
)
CODEX_WRAPPERS = (
    "environment_context",
    "user_instructions",
    "user_shell_command",
    "turn_aborted",
    "subagent_notification",
    "hook_prompt",
)


def without_wrappers(text: str, wrappers: tuple[str, ...]) -> str:
    """Return the text without these tags and what they hold."""
    if not wrappers or "<" not in text:
        return text
    # A tag that is never closed is a wrapper only at the start of a line: the user may just mention it.
    opening = rf"<({'|'.join(wrappers)})(?:\s[^<>]*)?>"
    kept = []
    position = 0
    unclosed = set()
    for tag in re.finditer(opening, text):
        if tag.start() < position:
            continue
        closing = f"</{tag[1]}>"
        end = -1
        if closing not in unclosed:
            end = text.find(closing, tag.end())
        if end >= 0:
            kept.append(text[position : tag.start()])
            position = end + len(closing)
            continue
        unclosed.add(closing)
        if tag.start() == 0 or text[tag.start() - 1] == "\n":
            kept.append(text[position : tag.start()])
            position = len(text)
    return ("".join(kept) + text[position:]).strip()
