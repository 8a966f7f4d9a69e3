"""Find the pairs of items that say the same, or that seem to conflict."""

from collections import Counter
from collections.abc import Iterator

from memoryd.lint.review.claims import Claim
from memoryd.lint.review.clauses import Clause, Words
from memoryd.lint.review.findings import Excerpt, Finding
from memoryd.lint.review.history import History
from memoryd.lint.review.subjects import Vocabulary, compare
from memoryd.system.paths import CORE_FILES
from memoryd.text.statements import changed_measures

_LONG_ITEM_WORDS = 8
_MIN_REPEATED = 0.8
_MIN_REPEATED_UNDER_ONE_LABEL = 0.6
_MAX_PARALLEL_WORDS = 3
_MAX_USES_OF_A_SUBJECT = 3  # A subject with more values is a field of many records, such as "Status:".

DIFFERENCES = {
    "change": "reports a change",
    "state": "gives another status",
    "negation": "says the opposite",
    "quantity": "gives another number",
    "value": "gives another value",
}


def find_duplicates(claims: list[Claim], vocabulary: Vocabulary) -> Iterator[Finding]:
    """Yield a finding for each item that another item makes needless."""
    label_uses = Counter(claim.label for claim in claims)
    for number, claim in enumerate(claims):
        is_name = bool(claim.label) and label_uses[claim.label] <= _MAX_USES_OF_A_SUBJECT
        for earlier in vocabulary.meet(number, claim.words):
            has_one_name = (
                is_name and claims[earlier].label == claim.label and claims[earlier].path == claim.path
            )
            if finding := _duplicate(claims[earlier], claim, has_one_name, vocabulary):
                yield finding
                break


def _are_comparable(one: Claim, other: Claim) -> bool:
    """Two topic files may well overlap, since they are read one at a time. A core file is always read."""
    return one.path in CORE_FILES or other.path in CORE_FILES or (one.path == other.path and one.is_lesson)


def _have_one_scope(one: Claim, other: Claim) -> bool:
    """Whether two claims may be about one thing, unlike those under "Staging" and "Production"."""
    if one.parent or other.parent:
        return one.parent == other.parent and one.headings == other.headings
    if one.scope and other.scope and one.headings[-1] != other.headings[-1]:
        return one.scope <= other.words or other.scope <= one.words
    return True


def _duplicate(first: Claim, second: Claim, has_one_name: bool, vocabulary: Vocabulary) -> Finding | None:
    if not _are_comparable(first, second):
        return None
    # What is dropped should be the one that says less, lives less long, and comes later.
    dropped, kept = sorted(
        (second, first), key=lambda claim: (len(claim.words), claim.is_permanent, claim.last_day)
    )
    repeated = vocabulary.share(dropped.words, kept.words)
    if repeated < _MIN_REPEATED_UNDER_ONE_LABEL or dropped.own_lines or dropped.is_row:
        return None
    if not _says_no_more(dropped, kept, repeated, has_one_name) or _differ(dropped, kept):
        return None
    is_long = len(dropped.words) >= _LONG_ITEM_WORDS
    if (
        not is_long
        and not _have_one_scope(first, second)
        and (first.text != second.text or len(dropped.words) < 4)
    ):
        return None
    is_event = any(claim.is_history or claim.is_in_diary for claim in (first, second))
    if is_event and (first.headings, first.parent) != (second.headings, second.parent):
        return None
    if dropped.last_day > kept.last_day and len(dropped.words) < len(kept.words):
        return None  # The fuller one will expire, and then the other is needed.
    why = "the second says the same"
    score = 0.4 + 0.15 * repeated + min(len(dropped.text), 200) / 4000
    return Finding("duplicate", score, why, "expire", Excerpt.of(dropped), Excerpt.of(kept))


def _says_no_more(dropped: Claim, kept: Claim, repeated: float, has_one_name: bool) -> bool:
    extra = dropped.words - kept.words
    missing = kept.words - dropped.words
    if not extra:
        is_most_of_it = len(dropped.words) >= 2 * len(missing) and (len(dropped.words) > 2 or not missing)
        return len(dropped.words) > 1 and (is_most_of_it or (has_one_name and len(dropped.words) > 5))
    if len(dropped.words) < _LONG_ITEM_WORDS:
        return False
    if has_one_name:  # A child is a part of its parent's account, so more of it has to be repeated.
        return not dropped.parent or repeated >= _MIN_REPEATED
    is_parallel = len(missing) <= _MAX_PARALLEL_WORDS or bool(dropped.label and kept.label)
    # Whoever wrote neighbours saw both, and meant them to differ.
    are_neighbours = dropped.path == kept.path and abs(dropped.line - kept.line) <= 2
    return repeated >= _MIN_REPEATED and dropped.path == kept.path and not is_parallel and not are_neighbours


def _differ(one: Claim, other: Claim) -> bool:
    """Whether two claims with the same words still differ: in a number, a status, a "not" or a preference."""
    first, second = Clause(one.text), Clause(other.text)
    numbers = {term for term in one.words if term[0].isdigit()}
    if not numbers <= other.words or changed_measures(second, first):
        return True
    if (
        first.is_negative != second.is_negative
        or first.state != second.state
        or one.checkbox != other.checkbox
    ):
        return True
    return first.rejected != second.rejected


def find_conflicts(claims: list[Claim], weights: Vocabulary, history: History) -> Iterator[Finding]:
    """Yield a finding for each pair of items that give one subject different values."""
    clauses = [(claim, clause) for claim in claims if not claim.is_history for clause in claim.clauses]
    topics = [clause.topic | clause.identifiers for _, clause in clauses]
    vocabulary = Vocabulary(topics)
    uses = Counter(clause.assignment.subject for _, clause in clauses if clause.assignment)
    for number, (second, new) in enumerate(clauses):
        is_field = (
            new.assignment
            and new.assignment.form == "label"
            and uses[new.assignment.subject] > _MAX_USES_OF_A_SUBJECT
        )
        for earlier in vocabulary.meet(number, topics[number]):
            first, old = clauses[earlier]
            if is_field or first is second:
                continue
            verdict = compare(old, new, first.scope, weights) or compare(new, old, second.scope, weights)
            is_count_of_a_day = verdict == "quantity" and first.is_in_diary and second.is_in_diary
            if not verdict or verdict == "agrees" or is_count_of_a_day:
                continue
            if _may_conflict(first, old, second, new):
                why = f"the second {DIFFERENCES[verdict]}, and seems newer"
                if _is_newer(first, second, history, otherwise=bool(old.change) and not new.change):
                    yield _conflict(second, new, first, old, why)
                else:
                    yield _conflict(first, old, second, new, why)


def _may_conflict(first: Claim, old: Clause, second: Claim, new: Clause) -> bool:
    if not _are_comparable(first, second) or not _have_one_scope(first, second):
        return False
    is_field = any(clause.assignment and clause.assignment.form == "label" for clause in (old, new))
    if is_field and not (
        first.scope <= second.words | second.scope and second.scope <= first.words | first.scope
    ):
        return False  # "Email: …" under a person's name is that person's.
    return _lead_in(first, old) == _lead_in(second, new)


def _lead_in(claim: Claim, clause: Clause) -> Words:
    """Return what stands before a clause and may limit it, such as "Billing:" or "On Windows,"."""
    if clause is claim.clauses[0] or clause.change:
        return frozenset()
    return claim.label or claim.clauses[0].topic


def _is_newer(first: Claim, second: Claim, history: History, otherwise: bool) -> bool:
    """Whether the first claim is the newer one. `otherwise` is the answer if their days don't tell."""
    first_day, second_day = history.day_of(first), history.day_of(second)
    if first_day and second_day and first_day != second_day:
        return first_day > second_day
    return otherwise


def _conflict(older: Claim, old: Clause, newer: Claim, new: Clause, why: str) -> Finding:
    subject, other = Excerpt.of(older, old.written), Excerpt.of(newer, new.written)
    is_all_wrong = len(older.clauses) == 1 and not older.own_lines
    if is_all_wrong or older.is_row or older.path != newer.path:  # Another note may be more private.
        return Finding("conflict", 0.85, why, "expire", subject, other)
    # The rest of the item may still be true, so only the clause is corrected.
    new_text = older.reworded(old.written, old.updated_by(new))
    return Finding("conflict", 0.85, why, "replace", subject, other, new_text, address=older.own_lines)
