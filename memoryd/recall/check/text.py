"""What one note shows by itself: conflict markers, secrets, tags, and a core file's size."""

import re
from collections.abc import Iterator

from memoryd.notes.items import read_items
from memoryd.notes.lines import Lines
from memoryd.notes.secrets import reportable_secrets
from memoryd.notes.terms import count_tokens
from memoryd.recall.check.findings import Finding
from memoryd.workspace.workspace import Workspace

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.MULTILINE)


def check_text(path: str, lines: Lines, workspace: Workspace) -> Iterator[Finding]:
    text = lines.text
    yield from _conflicts(path, lines)
    for secret in reportable_secrets(text):
        message = f"{secret.name_in(text)} is in plain text. Move it out of the notes, and change it."
        yield Finding(path, lines.number_at(secret.start) + 1, "secret", message)
    if not (policy := workspace.areas.policy(path)):
        return
    for item in read_items(path, text, policy, lines.outline):
        number, tag = lines.number_at(max(item.start, item.tag.start)), item.tag
        if tag.problem and tag.priority:
            yield Finding(path, number + 1, "bad-tag", f"this P{tag.priority} never expires: {tag.problem}.")
        # In a log a bare [P1] is mostly a task's urgency.
        elif item.undated and (policy.core or item.kind in ("file", "record")):
            stamp = ", or run `memoryd janitor --stamp`" if policy.core else ""
            message = f"this P{tag.priority} has no date, so it never expires. Add an expiry{stamp}."
            yield Finding(path, number + 1, "undated-tag", message)
    budget = workspace.config.check.core_tokens
    if policy.core and (tokens := count_tokens(text)) > budget:
        message = (
            f"it has {tokens:,} tokens, and check.core_tokens allows {budget:,}. "
            "Move details into notes, and leave anchors to them."
        )
        yield Finding(path, 1, "core-size", message)


def _conflicts(path: str, lines: Lines) -> Iterator[Finding]:
    """Once for each conflict. One in a code block is taken for an example."""
    if "<<<<<<<" not in lines.text and ">>>>>>>" not in lines.text:
        return
    opened = False
    for marker in _CONFLICT.finditer(lines.text):
        node = lines.node_at(marker.start())
        opens = marker[0].startswith("<")
        if (opens or not opened) and not (node and node.kind == "code") and marker[0][8:]:
            message = "a merge left its markers here. Choose a side, and remove them."
            yield Finding(path, lines.number_at(marker.start()) + 1, "conflict", message)
        opened = opens
