"""What one note shows by itself: conflict markers, secrets, tags, and a core file's size."""

from collections.abc import Iterator

from memoryd.lint.findings import LintFinding
from memoryd.notes.formats.conflicts import find_conflicts
from memoryd.notes.items import read_items
from memoryd.notes.lines import Lines
from memoryd.redaction.secrets import reportable_secrets
from memoryd.text.terms import count_tokens
from memoryd.workspace.workspace import Workspace


def check_text(path: str, lines: Lines, workspace: Workspace) -> Iterator[LintFinding]:
    text = lines.text
    for offset in find_conflicts(text):
        message = "a merge left its markers here. Choose a side, and remove them."
        yield LintFinding(path, lines.number_at(offset) + 1, "conflict", message)
    for secret in reportable_secrets(text):
        message = f"{secret.name_in(text)} is in plain text. Move it out of the notes, and change it."
        yield LintFinding(path, lines.number_at(secret.start) + 1, "secret", message)
    if not (policy := workspace.areas.policy(path)):
        return
    for item in read_items(path, text, policy, lines.outline):
        number, tag = lines.number_at(max(item.start, item.tag.start)), item.tag
        if tag.problem and tag.priority:
            yield LintFinding(
                path, number + 1, "bad-tag", f"this P{tag.priority} never expires: {tag.problem}."
            )
        # In a log a bare [P1] is mostly a task's urgency.
        elif item.undated and (policy.core or item.kind in ("file", "record")):
            stamp = ", or run `memoryd janitor --stamp`" if policy.core else ""
            message = f"this P{tag.priority} has no date, so it never expires. Add an expiry{stamp}."
            yield LintFinding(path, number + 1, "undated-tag", message)
    budget = workspace.config.check.core_tokens
    if policy.core and (tokens := count_tokens(text)) > budget:
        message = (
            f"it has {tokens:,} tokens, and check.core_tokens allows {budget:,}. "
            "Move details into notes, and leave anchors to them."
        )
        yield LintFinding(path, 1, "core-size", message)
