"""The findings of a review: what one holds, its id, and the order in which they are listed."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

from memoryd.api.review import Kind
from memoryd.lint.review.claims import Claim

_ID_DIGITS = 8
# A finding counts for this much of the one before it of the same kind, so that no kind fills the list.
_DECAY = 0.8


class Excerpt(NamedTuple):
    """Lines of a note, counted from 1. `text` is on one line, and its secrets are masked."""

    path: str
    line: int
    end_line: int
    text: str
    is_permanent: bool = False
    focus: str = ""  # the piece of the text that matters

    @classmethod
    def of(cls, claim: Claim, focus: str = "") -> "Excerpt":
        return cls(claim.path, claim.line, claim.end_line, claim.text, claim.is_permanent, focus)


@dataclass(frozen=True)
class Finding:
    """Something that needs a decision. `action` settles it by changing `subject`, and `other` shows why."""

    kind: Kind
    score: float  # from 0 to 1: how sure it is, and how much it matters
    why: str
    action: Literal["expire", "replace", "move", "forget"]
    subject: Excerpt
    other: Excerpt | None = None
    new_text: str = ""  # for `replace`
    until: date | None = None  # for `replace`
    address: str = ""  # how the command names its subject, if not by a piece of its text
    salt: str = ""  # what else tells it from other findings

    @property
    def drops_text(self) -> bool:
        """Whether it takes its subject out of the note as needless or wrong, and not just as large."""
        return self.action in ("expire", "move") and self.kind != "oversized"

    @cached_property
    def id(self) -> str:
        """A hash of its texts and their notes. It has no line numbers, so it stays when lines move."""
        excerpts = sorted(
            f"{excerpt.path}\0{excerpt.text}" for excerpt in (self.subject, self.other) if excerpt
        )
        identity = "\0".join([self.kind, self.salt, *excerpts])
        return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:_ID_DIGITS]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Keep the last of the findings that have one id. Its id then counts them, so it changes as they go."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.id].append(finding)
    kept = []
    for group in groups.values():
        last = group[-1]
        if len(group) > 1:
            last = replace(last, salt=f"{last.salt} {len(group)}")
        kept.append(last)
    return kept


def not_dismissed(findings: list[Finding], ids: set[str]) -> list[Finding]:
    """Leave out the dismissed findings. One for a whole section also stands for those of its items."""
    covered: dict[Kind, set[tuple[str, int]]] = defaultdict(set)
    for finding in findings:
        if finding.id in ids and finding.drops_text and finding.address:
            covered[finding.kind] |= _lines_of(finding.subject)
    return [
        finding
        for finding in findings
        if finding.id not in ids and finding.subject[:2] not in covered[finding.kind]
    ]


def ranked(findings: list[Finding]) -> list[Finding]:
    """Put the best findings first, and leave out each whose text a better one changes or takes away."""
    dropped_starts = {finding.subject[:2] for finding in findings if finding.drops_text}
    taken: set[tuple[str, int]] = set()
    relied_on: set[tuple[str, int]] = set()
    counts: Counter[str] = Counter()
    scored = []
    for finding in sorted(findings, key=lambda finding: (-finding.score, finding.subject[:2])):
        # Text that is moved stays what it is, so it may have findings of its own.
        if finding.kind == "oversized":
            if finding.subject[:2] in dropped_starts:
                continue
        else:
            lines = _lines_of(finding.subject)
            evidence = set()
            if finding.other and finding.drops_text:
                evidence = _lines_of(finding.other)
            if not taken.isdisjoint(lines | evidence) or (finding.drops_text and lines <= relied_on):
                continue
            taken |= lines
            relied_on |= evidence
        scored.append((finding.score * _DECAY ** counts[finding.kind], finding))
        counts[finding.kind] += 1
    scored.sort(key=lambda pair: -pair[0])
    return [finding for _, finding in scored]


def _lines_of(excerpt: Excerpt) -> set[tuple[str, int]]:
    return {(excerpt.path, line) for line in range(excerpt.line, excerpt.end_line + 1)}
