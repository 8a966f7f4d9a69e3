"""What a query is about, and how much of that a block has. Also when each block was written."""

import re
from collections.abc import Iterable
from datetime import date

from memoryd.index.snapshot import Snapshot
from memoryd.search.blocks import Block
from memoryd.search.keyword_match import Counts, KeywordMatcher
from memoryd.search.query import Query
from memoryd.text.statement_patterns import IMPLIED_TERMS
from memoryd.text.statements import Statement, content_terms
from memoryd.text.terms import term_line

# Lines of one log that are closer than this belong to one entry, and don't update each other.
_MIN_LINES_APART = 4
_IMPLIABLE_TERMS = frozenset(term_line(" ".join(IMPLIED_TERMS.values())).split())
_ASKS_AMOUNT = re.compile(r"\bhow (?:many|much|long)\b|\bnumber of\b|多少|几[个次条]")
_CLAUSE_END = re.compile(r"[.,;!?]\s|[。，；！？]|^#.*\n", re.MULTILINE)


def clauses_of(block: Block) -> list[str]:
    return _CLAUSE_END.split(block.searched)


class Subject:
    """The subject of one query: its terms, without the words that only name a state.

    "Is PR 512 still open?" is about PR 512, and the note that answers it may say "closed".
    """

    def __init__(self, query: Query, matcher: KeywordMatcher, snapshot: Snapshot, today: date) -> None:
        self._matcher = matcher
        self._snapshot = snapshot
        self._today = today
        self._statements: dict[Block, Statement] = {}
        self._clauses: dict[Block, Statement] = {}
        self._shares: dict[Block, float] = {}
        asked = Statement(query.text)
        state_words = " ".join(asked.text[state.start : state.end] for state in asked.states)
        needed = frozenset(matcher.terms.needed).intersection(query.terms.needed) - query.time_terms
        self.terms = needed - content_terms(state_words) or needed
        self.forms = {form: term for form, term in matcher.forms.items() if term in self.terms}
        self._weights = {term: matcher.statistics.smoothed_idf(term) for term in self.terms}
        self._total_weight = sum(sorted(self._weights.values())) or 1
        self._can_be_implied = not self.terms.isdisjoint(_IMPLIABLE_TERMS)
        self.text = asked.text
        self.asks_amount = _ASKS_AMOUNT.search(asked.text) is not None
        self.names_state = bool(asked.states)
        self.asks_state = self.names_state or query.asks_status
        self.numbers = {number.value for number in asked.numbers}
        # The terms that are numbers, as in "PR 512". A block without them is about another thing.
        self._identifiers = frozenset(term for term in self.terms if term.isdigit() and len(term) > 1)

    def statement(self, block: Block) -> Statement:
        if block not in self._statements:
            self._statements[block] = Statement(block.searched)
        return self._statements[block]

    def terms_in(self, block: Block) -> frozenset[str]:
        """Return the subject's terms that the block or its headings have, or that its words imply."""
        terms = self._with_headings(self._matcher.found[block], block)
        if self._can_be_implied:
            terms |= self.terms & self.statement(block).implied_terms
        return terms

    def share_of(self, terms: Iterable[str]) -> float:
        """Return how much of the subject these of its terms make up."""
        return sum(self._weights[term] for term in sorted(terms)) / self._total_weight

    def named_share(self, statement: Statement) -> float:
        """Return the share of the subject that whole phrases of the statement make up.

        For "upload limit", "the limit is 5" has half, and "the download limit is 5" has nothing.
        """
        names = [phrase for phrase in statement.phrases if phrase <= self.terms]
        return self.share_of((self.terms & statement.implied_terms).union(*names))

    def clause(self, block: Block) -> Statement:
        """Return the clause of the block that has the most of the subject."""
        if block not in self._clauses:
            clauses = clauses_of(block)
            self._clauses[block] = Statement(max(clauses, key=lambda text: self.share_in(text, block)))
        return self._clauses[block]

    def share(self, block: Block) -> float:
        """Return how much of the subject the block has. It is 0 if only its headings match."""
        if block not in self._shares:
            self._shares[block] = 0
            if not self.terms.isdisjoint(self._matcher.found[block]):
                terms = self.terms_in(block)
                if self._identifiers <= terms:
                    self._shares[block] = self.share_of(terms)
        return self._shares[block]

    def share_in(self, text: str, block: Block) -> float:
        """Return the same share for a piece of the block."""
        return self.share_of(self._with_headings(self._matcher.count(text), block))

    def _with_headings(self, counts: Counts, block: Block) -> frozenset[str]:
        return self.terms.intersection([*counts, *self._matcher.context(block.stored)])

    def written_on(self, block: Block) -> date | None:
        """Return the day that the block's heading or note states, unless that is in the future."""
        day = block.stored.passage.day or block.stored.record.day
        if day and day <= self._today:
            return day
        return None

    def written_by(self, block: Block) -> date:
        """Return the last day on which the block can have been written."""
        return self.written_on(block) or self._snapshot.last_change_of(block.stored.record)

    def time_of(self, block: Block) -> tuple[date, int]:
        """Return a key that sorts dated blocks by time. A log grows at its end, so its lines are in order."""
        day = self.written_on(block) or date.min
        if day == block.stored.record.day:
            return day, block.line
        return day, 0

    def is_later(self, new: Block, old: Block) -> bool:
        """Whether `new` was surely written after `old`.

        Only a stated date can show that. A commit's date says nothing about the age of one line.
        """
        day, line = self.time_of(new)
        if day != self.written_by(old):
            return day > self.written_by(old)
        return new.stored.record is old.stored.record and line >= old.line + _MIN_LINES_APART
