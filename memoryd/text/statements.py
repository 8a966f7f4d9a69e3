"""Compare two short statements: do they say the same, and does the later one change the earlier?

Search, `remember` and `review` all decide that here. No model is used. A statement is reduced to its
words, its quantities and a few signal words, in English and Chinese. The caller must already know that
both statements are about one subject, or check that with `overlap`.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from memoryd.text import statement_patterns as patterns
from memoryd.text.hanzi import simplified
from memoryd.text.stopwords import ENGLISH, PARTICLES
from memoryd.text.terms import is_cjk, stem, terms

Difference = Literal["retired", "state", "negation", "quantity", "value", "change"]
STATE = "<state>"  # the measure of a value that is "open" or "settled"

_STOP_TERMS = frozenset(map(stem, ENGLISH))
_MIN_NEGATION_OVERLAP = 0.6  # "not" is common, so it only counts between otherwise similar statements
_MAX_VALUE_TERMS = 6
_MAX_LOOK_BACK = 24  # how many characters before a number can say what it is


def content_terms(text: str) -> frozenset[str]:
    """Return the terms that say what a text is about. Stop words and single CJK characters are left out."""
    found = set(terms(text)) - _STOP_TERMS
    return frozenset(term for term in found if not is_cjk(term) or _is_content_pair(term))


def _is_content_pair(term: str) -> bool:
    return len(term) == 2 and PARTICLES.isdisjoint(term)


class Value(NamedTuple):
    """A quantity or a state in a statement, with its offsets in the statement's `text`."""

    measure: str  # the word that a number goes with, such as "test" or "port", or a kind such as "<date>"
    value: str
    start: int
    end: int


class Statement:
    """A sentence or an item. Each of its properties is worked out when it is first used."""

    def __init__(self, text: str) -> None:
        self._original = text
        self.text = simplified(unicodedata.normalize("NFKC", text)).lower()

    @cached_property
    def terms(self) -> frozenset[str]:
        return content_terms(self._original)

    @cached_property
    def words(self) -> frozenset[str]:
        """Its terms without the numbers. Status lines that differ only in a count have the same words."""
        return frozenset(term for term in self.terms if not term.isdigit())

    @cached_property
    def phrases(self) -> list[frozenset[str]]:
        """The terms of each run of content words. "Moved api docs to #7" has "api docs" and "7"."""
        text = self.text
        for pattern in (
            patterns.CHANGE,
            patterns.WEAK_CHANGE,
            patterns.PERMISSION,
            patterns.STATE,
            patterns.PHRASE_BREAK,
        ):
            text = pattern.sub("\n", text)
        phrases = text.split("\n") + patterns.TICKET_NUMBER.findall(self.text)
        return list(filter(None, map(content_terms, phrases)))

    @cached_property
    def implied_terms(self) -> frozenset[str]:
        """The terms that its words of change imply, such as `live` for "moved"."""
        implied = [words for change, words in patterns.IMPLIED_TERMS.items() if change.search(self.text)]
        return frozenset(terms(" ".join(implied)))

    @cached_property
    def announces_change(self) -> bool:
        """Whether it has a word such as "switched", "no longer" or 改为."""
        return patterns.CHANGE.search(self.text) is not None

    @property
    def hints_at_change(self) -> bool:
        """Whether it announces a change, or has a weaker word such as "new"."""
        return self.announces_change or patterns.WEAK_CHANGE.search(self.text) is not None

    @cached_property
    def permits(self) -> bool:
        """Whether it has a word such as "allowed" or 可以."""
        return patterns.PERMISSION.search(self.text) is not None

    @cached_property
    def is_negative(self) -> bool:
        return patterns.NEGATION.search(self.text) is not None

    @cached_property
    def states(self) -> list[Value]:
        """Its words that call something open (pending, broken) or settled (closed, fixed), in order."""
        return [
            Value(STATE, str(match.lastgroup), *match.span()) for match in patterns.STATE.finditer(self.text)
        ]

    @property
    def state(self) -> str | None:
        """Its last state, which is "open" or "settled"."""
        if not self.states:
            return None
        return self.states[-1].value

    @cached_property
    def retired(self) -> frozenset[str]:
        """The terms of what it puts out of use, such as `postgres` in "moved from Postgres to SQLite"."""
        names = [name for match in patterns.RETIRES.finditer(self.text) for name in match.groups() if name]
        return content_terms(" ".join(names))

    @cached_property
    def numbers(self) -> list[Value]:
        """Its quantities, in order. A former value, such as the 3 of "from 3 to 5" or "3→5", is left out."""
        found = []
        for match in patterns.QUANTITY.finditer(self.text):
            value = patterns.NOT_PART_OF_VALUE.sub("", match[0])
            value = patterns.NUMBER_WORDS.get(value, value)
            if not self._is_former(match) and not self._is_timestamp(match):
                found += [Value(measure, value, *match.span()) for measure in self._measures_of(match)]
        return found

    @cached_property
    def quantities(self) -> Mapping[str, frozenset[str]]:
        """Its numbers by what they measure: "9 tests on port 80" gives {"test": {"9"}, "port": {"80"}}."""
        found: dict[str, frozenset[str]] = {}
        for measure, value, _, _ in self.numbers:
            found[measure] = found.get(measure, frozenset()) | {value}
        return found

    def _is_timestamp(self, match: re.Match[str]) -> bool:
        if match.lastgroup not in ("date", "time"):
            return False
        line_start = self.text.rfind("\n", 0, match.start()) + 1
        return patterns.BEFORE_TIMESTAMP.match(self.text, line_start, match.start()) is not None

    def _is_former(self, match: re.Match[str]) -> bool:
        start = match.start()
        if patterns.BEFORE_FORMER.search(self.text, max(start - _MAX_LOOK_BACK, 0), start):
            return True
        return patterns.AFTER_FORMER.match(self.text, match.end()) is not None

    def _measures_of(self, match: re.Match[str]) -> list[str]:
        """Name what a quantity measures: its kind, or else the words on either side of it."""
        if match.lastgroup != "number":
            return [f"<{match.lastgroup}>"]
        before = patterns.WORD_BEFORE.search(self.text, max(match.start() - _MAX_LOOK_BACK, 0), match.start())
        after = patterns.UNIT_AFTER.match(self.text, match.end())
        words = [stem(word[1]) for word in (before, after) if word]
        return [word for word in words if word not in _STOP_TERMS]

    @cached_property
    def assignments(self) -> list[tuple[frozenset[str], frozenset[str]]]:
        """The terms of each subject that it gives a short value, with the terms of that value."""
        found = []
        for match in patterns.ASSIGNMENT.finditer(self.text):
            subject = content_terms(match[1])
            value = content_terms(match[2])
            if subject and 0 < len(value) <= _MAX_VALUE_TERMS:
                found.append((subject, value))
        return found


def overlap(one: Statement, other: Statement) -> float:
    """Return how many words two statements share, from 0 to 1 (the Dice coefficient)."""
    total = len(one.words) + len(other.words)
    if not total:
        return 0
    return 2 * len(one.words & other.words) / total


def difference(old: Statement, new: Statement) -> Difference | None:
    """Say how `new` changes what `old` says on the same subject, or return None if it seems not to.

    The kinds are checked from the surest to the least sure.
    """
    if retires(new, old):
        return "retired"
    if patterns.PROHIBITION.search(old.text):
        return _difference_from_prohibition(old, new)
    if old.state and new.state and old.state != new.state:
        return "state"
    if old.is_negative != new.is_negative and overlap(old, new) >= _MIN_NEGATION_OVERLAP:
        return "negation"
    if changed_measures(old, new):
        return "quantity"
    if _assigns_another_value(old, new):
        return "value"
    if new.announces_change and not new.terms <= old.terms:
        return "change"
    return None


def _difference_from_prohibition(old: Statement, new: Statement) -> Difference | None:
    """A rule such as "never do X" stands until something allows X, or sets another limit."""
    if changed_measures(old, new):
        return "quantity"
    if new.is_negative:
        return None
    if new.permits or overlap(old, new) >= _MIN_NEGATION_OVERLAP:
        return "negation"
    return None


def retires(new: Statement, old: Statement) -> bool:
    """Whether `new` puts out of use something that `old` still names."""
    return bool(new.retired) and new.retired <= old.terms and new.retired.isdisjoint(old.retired)


def changed_measures(old: Statement, new: Statement) -> set[str]:
    """Return what both statements measure, where `new` has a value that `old` lacks."""
    shared = old.quantities.keys() & new.quantities.keys()
    return {measure for measure in shared if not new.quantities[measure] <= old.quantities[measure]}


def _assigns_another_value(old: Statement, new: Statement) -> bool:
    for old_subject, old_value in old.assignments:
        for new_subject, new_value in new.assignments:
            same_subject = old_subject <= new_subject or new_subject <= old_subject
            if same_subject and not (old_value <= new_value or new_value <= old_value):
                return True
    return False
