"""The findings that need only one note: secrets, and items that expire soon."""

import hashlib
from collections.abc import Iterator
from datetime import date

from memoryd.janitor.plan import SOON
from memoryd.journal.open_note import OpenNote
from memoryd.lint.review.claims import plain_text, read_claims
from memoryd.lint.review.findings import Excerpt, Finding
from memoryd.notes.items import Policy
from memoryd.redaction.secrets import MASK, mask_secrets, reportable_secrets

_CHARS_BEFORE_SECRET = 80


def find_secrets(note: OpenNote) -> Iterator[Finding]:
    """Yield a finding for each line in which `check` reports a secret."""
    secrets = reportable_secrets(note.text)
    if not secrets:
        return
    masked_lines = mask_secrets(note.text).split("\n")
    by_line = {note.lines.number_at(secret.start): secret for secret in reversed(secrets)}
    for number, secret in sorted(by_line.items()):
        line = masked_lines[number]
        text = plain_text(line[max(line.find(MASK) - _CHARS_BEFORE_SECRET, 0) :]).lstrip("-+ ")
        excerpt = Excerpt(note.path, number + 1, note.lines.number_at(secret.end - 1) + 1, text)
        # The id must change with the secret. So few digits of its hash are used that no id gives it away.
        salt = hashlib.sha256(note.text[secret.start : secret.end].encode()).hexdigest()[:3]
        why = f"a {secret.kind} in plain text; change it too"
        yield Finding("secret", 1, why, "forget", excerpt, address=f"{note.path}:{number + 1}", salt=salt)


def find_expiring(note: OpenNote, policy: Policy, is_log: bool, today: date) -> Iterator[Finding]:
    """Yield a finding for each item or section that expires within a week, and that a command can renew."""
    claims = {claim.line: claim for claim in read_claims(note, today)}
    for item in note.items:
        if not item.expires or not today <= item.expires < today + SOON:
            continue
        line = note.lines.number_at(item.start) + 1
        node = note.lines.node_at(item.start)
        if item.kind == "section" and node and not is_log:
            title = plain_text(node.title)
            subject = Excerpt(note.path, line, note.lines.number_at(item.end - 1) + 1, title)
            new_text, address = title, f"{note.path}:{line}-{note.lines.number_at(node.end - 1) + 1}"
        elif item.kind != "file" and (claim := claims.get(line)):
            subject = Excerpt.of(claim)
            new_text, address = claim.reworded(), claim.own_lines
        else:
            continue
        if MASK in new_text:
            continue
        yield Finding(
            "expiring",
            0.5 - (item.expires - today).days / 100,
            f"its last day is {item.expires}; renew it if it is still needed",
            "replace",
            subject,
            new_text=new_text,
            until=max(today + policy.lifetime(item.tag.priority), item.expires + SOON + SOON),
            address=address,
            salt=item.expires.isoformat(),
        )
