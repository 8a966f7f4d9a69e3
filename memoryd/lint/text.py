"""The checks that need only one note: conflict markers, secrets, tags, and the size of a core file."""

import re
from collections.abc import Iterator

from memoryd.lint.findings import LintFinding
from memoryd.notes.formats.conflicts import find_conflicts
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Policy, read_items, tags_in
from memoryd.notes.lines import Lines
from memoryd.redaction.secrets import reportable_secrets
from memoryd.text.terms import count_tokens

# The password that the documentation of a project gives to a test user.
_SAMPLE_PASSWORD = re.compile(r"(?:test[_-]?)?password\d{0,4}!?", re.IGNORECASE)


def check_text(path: str, lines: Lines, policy: Policy | None, core_tokens: int) -> Iterator[LintFinding]:
    """Run all checks that look at no other file than this note."""
    text = lines.text
    for offset in find_conflicts(text):
        message = "a merge left its markers here. Choose a side, and remove them."
        yield LintFinding(path, lines.number_at(offset) + 1, "conflict", message)
    for secret in reportable_secrets(text):
        if not policy and _SAMPLE_PASSWORD.fullmatch(text, secret.start, secret.end):
            continue
        message = f"{secret.name_in(text)} is in plain text. Move it out of the notes, and change it."
        yield LintFinding(path, lines.number_at(secret.start) + 1, "secret", message)
    if not policy:  # The janitor does not manage this note, so its tags mean nothing.
        return
    if _may_have_faulty_tag(path, lines, policy):
        yield from _check_tags(path, lines, policy)
    if policy.core:
        yield from _check_size(path, text, core_tokens)


def _may_have_faulty_tag(path: str, lines: Lines, policy: Policy) -> bool:
    """Return False for a note such as a log whose tags are all well formed. Reading its items is slow."""
    if policy.core or is_jsonl(path) or lines.outline.frontmatter.first("priority"):
        return True
    return any(tag.problem for tag in tags_in(lines))


def _check_tags(path: str, lines: Lines, policy: Policy) -> Iterator[LintFinding]:
    """Find the items that are tagged to expire, but never will."""
    for item in read_items(path, lines.text, policy, lines.outline):
        tag = item.tag
        line = lines.number_at(max(item.start, tag.start)) + 1
        if tag.problem and tag.priority:
            yield LintFinding(path, line, "bad-tag", f"this P{tag.priority} never expires: {tag.problem}.")
        # In a log, a bare [P1] usually gives the urgency of a task, so it is not reported.
        elif item.undated and (policy.core or item.kind in ("file", "record")):
            remedy = "Add an expiry"
            if policy.core:
                remedy += ", or run `memoryd janitor --stamp`"
            message = f"this P{tag.priority} has no date, so it never expires. {remedy}."
            yield LintFinding(path, line, "undated-tag", message)


def _check_size(path: str, text: str, budget: int) -> Iterator[LintFinding]:
    tokens = count_tokens(text)
    if tokens > budget:
        message = (
            f"it has {tokens:,} tokens, and check.core_tokens allows {budget:,}. "
            "Move details into notes, and leave anchors to them."
        )
        yield LintFinding(path, 1, "core-size", message)
