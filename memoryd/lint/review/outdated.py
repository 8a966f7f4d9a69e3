"""Find the core items that a later log contradicts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import NamedTuple

from memoryd.janitor.matching import match_key
from memoryd.journal.open_note import OpenNote
from memoryd.lint.review.claims import Claim, read_claims
from memoryd.lint.review.clauses import Clause, Words, is_terse, may_report_change, paraphrased_terms
from memoryd.lint.review.findings import Excerpt, Finding
from memoryd.lint.review.history import History
from memoryd.lint.review.pairs import DIFFERENCES
from memoryd.lint.review.subjects import Verdict, Vocabulary, compare, names_attribute
from memoryd.redaction.secrets import mask_secrets
from memoryd.workspace.privacy import Privacy

_MAX_POSTINGS = 20
_MAX_VALUES = 3  # A subject to which the logs give more values is a part of their layout, such as "Next:".
_SCORES = {"change": 0.9, "state": 0.8, "negation": 0.7, "quantity": 0.65, "value": 0.65}


class Mention(NamedTuple):
    """A clause of a log that has the subject of a core clause."""

    fact: int  # the number of the core clause
    day: date
    place: Excerpt
    verdict: Verdict


class Facts:
    """Holds the clauses of the core files that say how things are, and looks for their subjects in logs."""

    def __init__(self, claims: list[Claim]) -> None:
        self._vocabulary = Vocabulary([claim.words for claim in claims])
        self._facts = [
            (claim, clause) for claim in claims if not claim.is_history for clause in claim.clauses
        ]
        postings: dict[str, list[int]] = defaultdict(list)
        for number, (_, clause) in enumerate(self._facts):
            for word in clause.topic | clause.identifiers:
                postings[word].append(number)
        self._postings = {word: numbers[-_MAX_POSTINGS:] for word, numbers in postings.items()}

    def __len__(self) -> int:
        return len(self._facts)

    def mentions_in(
        self, log: OpenNote, day: date, today: date, pause: Callable[[], None]
    ) -> Iterator[Mention]:
        """Yield what a log says on the subjects of these facts. `pause` is called between its entries."""
        for entry in read_claims(log, today, self._may_mention):
            pause()
            if entry.checkbox == " ":
                continue
            for clause in entry.clauses:
                for number in self._candidates(clause):
                    verdict = self._compare(number, entry, clause)
                    if verdict == "agrees" or (verdict and not _has_secret(log, entry)):
                        yield Mention(number, day, Excerpt.of(entry, clause.written), verdict)

    def _may_mention(self, text: str) -> bool:
        may_be_terse = is_terse(text[: len(text) * 2 // 3])  # A third of it may be tags and asides.
        if not may_be_terse and not may_report_change(text):
            return False
        return not self._postings.keys().isdisjoint(paraphrased_terms(text))

    def _candidates(self, clause: Clause) -> list[int]:
        """Return the facts that share enough words with a clause to be worth comparing."""
        words = clause.topic | clause.identifiers
        counts = Counter(number for word in words for number in self._postings.get(word, ()))
        if not counts:
            return []
        if clause.change:
            named = clause.change.subject | clause.change.old | clause.change.new
            if clause.assignment:
                named |= clause.assignment.verb
            return list({number for word in named for number in self._postings.get(word, ())})
        if clause.names_ticket:
            return list(counts)
        return [number for number, count in counts.items() if 2 * count >= len(words) or count > 1]

    def _compare(self, number: int, entry: Claim, new: Clause) -> Verdict | None:
        claim, old = self._facts[number]
        verdict = compare(old, new, claim.scope | claim.label, self._vocabulary)
        if verdict is None or (old.names_ticket and verdict == "state"):
            return verdict
        if verdict in ("quantity", "value") and not _stands_alone(new, entry):
            return None
        if verdict == "quantity" and claim.is_in_diary and not old.is_sentence:
            return None
        if verdict == "value" and not new.is_sentence and not names_attribute(new):
            return None  # In a log, "Billing: …" starts a report on billing.
        around = entry.words | entry.scope
        # "Port: 80" under "## Billing" is only about billing, so the log has to speak of that.
        needed: Words = frozenset()
        if old is not claim.clauses[0]:
            needed = claim.label
        if claim.parent or (verdict != "change" and len(old.topic) < 3):
            needed |= claim.scope
        if needed and 2 * len(needed & around) < len(needed):
            return None
        return verdict

    def findings(
        self, mentions: Iterable[Mention], history: History, corrected: Mapping[str, date], privacy: Privacy
    ) -> Iterator[Finding]:
        """Yield a finding for each fact whose last mention differs from it, and is newer.

        `corrected` has the day on which an item took the place of another, by the `match_key` of its text.
        """
        latest = {}
        values: dict[int, set[str]] = defaultdict(set)
        for mention in sorted(mentions, key=lambda mention: (mention.day, mention.place[:2])):
            latest[mention.fact] = mention
            if mention.verdict == "value":
                values[mention.fact].add(mention.place.focus)
        for mention in latest.values():
            claim, clause = self._facts[mention.fact]
            is_field_of_logs = mention.verdict == "value" and len(values[mention.fact]) > _MAX_VALUES
            if mention.verdict == "agrees" or is_field_of_logs:
                continue
            written = corrected.get(match_key(claim.text)) or history.day_of(
                claim, against=mention.place.path
            )
            if written and (
                written > mention.day or (written == mention.day and mention.verdict != "change")
            ):
                continue
            yield _finding(claim, clause, mention, privacy)


def _stands_alone(clause: Clause, entry: Claim) -> bool:
    """Whether a clause can be read without what is before it: it comes first, or is a whole sentence."""
    if clause is entry.clauses[0] and not entry.parent:
        return True
    return clause.is_sentence


def _has_secret(log: OpenNote, entry: Claim) -> bool:
    start, _ = log.lines.span(entry.line - 1)
    _, end = log.lines.span(entry.end_line - 1)
    return mask_secrets(log.text, start, end) != log.text[start:end]


def _finding(claim: Claim, clause: Clause, mention: Mention, privacy: Privacy) -> Finding:
    why = f"the log of {mention.day} {DIFFERENCES[mention.verdict]}"
    score = _SCORES[mention.verdict]
    subject = Excerpt.of(claim, clause.written)
    if claim.is_row or privacy.would_leak(mention.place.path, claim.path):
        return Finding("outdated", score, why, "expire", subject, mention.place)
    new_text = claim.reworded(clause.written, clause.updated_by(Clause(mention.place.focus)))
    return Finding(
        "outdated", score, why, "replace", subject, mention.place, new_text, address=claim.own_lines
    )
