"""Look in the index for later passages that the ranking's own candidates may have missed."""

from datetime import date

from memoryd.index.queries import Terms
from memoryd.index.snapshot import PassageFilter, Snapshot, StoredPassage
from memoryd.notes.formats.replaces import Replacement
from memoryd.search import weights
from memoryd.search.blocks import Block, Blocks
from memoryd.search.subject import Subject, clauses_of
from memoryd.text.statement_patterns import RETIRING_TERMS
from memoryd.text.statements import Statement, retires
from memoryd.text.terms import term_line

_MAX_FACT_TERMS = 16  # a longer block names too many things to tell which of them is its value
_MAX_NAMES = 3


def _retires_value(block: Block, old: Statement, names: list[str]) -> bool:
    """Whether a clause of the block retires one of these names, and is not about something else.

    "Moved the blog from Postgres to SQLite" is about the blog, which the old statement may not be.
    """
    if set(names).isdisjoint(
        term_line(block.searched).split()
    ):  # This is much cheaper than reading its clauses.
        return False
    for clause in map(Statement, clauses_of(block)):
        if retires(clause, old) and not clause.retired.isdisjoint(names):
            return bool(clause.phrases) and clause.phrases[0] <= old.terms
    return False


class LaterNotes:
    """Finds what was written after a block, within the filter of one search."""

    def __init__(
        self, snapshot: Snapshot, passage_filter: PassageFilter, blocks: Blocks, subject: Subject, today: date
    ) -> None:
        self._snapshot = snapshot
        self._filter = passage_filter
        self._blocks = blocks
        self._subject = subject
        self._today = today

    def on_subject(self, block: Block, limit: int) -> list[StoredPassage]:
        """Return the newest passages that have the rarest of the query's terms in this block.

        A status that was repeated for months fills all the ordinary candidates' places.
        """
        terms = sorted(
            self._subject.terms_in(block), key=lambda term: (-self._subject.share_of([term]), term)
        )
        enough = weights.SUBJECT_SHARE * self._subject.share_of(terms)
        while len(terms) > 1 and self._subject.share_of(terms[:-1]) >= enough:
            terms.pop()
        if not terms:
            return []
        days = (self._subject.written_on(block) or date.min, self._today)
        forms = {form: term for form, term in self._subject.forms.items() if term in terms}
        terms += forms
        wanted = Terms(dict.fromkeys(terms, 1), terms, forms=forms)
        return self._snapshot.newest_passages(wanted, self._filter, days, limit)

    def retiring(self, old: Block) -> Block | None:
        """Return a later block that puts the value of `old` out of use, though it may lack the query's words.

        "Moved from Postgres to SQLite" does that to "The database is Postgres".
        """
        statement = self._subject.statement(old)
        if len(statement.terms) > _MAX_FACT_TERMS:
            return None
        names = sorted(
            statement.words - self._subject.terms, key=lambda term: (-self._snapshot.idf(term), term)
        )
        names = names[:_MAX_NAMES]
        days = (self._subject.written_by(old), self._today)
        passages = self._snapshot.newest_with_one_of_each(
            [names, RETIRING_TERMS], self._filter, days, weights.LATER_CANDIDATES
        )
        for _, blocks in self._blocks.of(passages):
            for block in reversed(blocks):
                if self._subject.is_later(block, old) and _retires_value(block, statement, names):
                    return block
        return None

    def replacing(self, old: Block) -> Block | None:
        """Return the item that `remember --replaces` wrote for this line of a log, if there is one."""
        for record, mark in self._snapshot.replacements_of(old.stored.record.path):
            if old.has_line(mark.old_line):
                passages = self._snapshot.passages_of_note(record, self._filter, record.passages)
                if block := self._block_of(mark, passages):
                    return block
        return None

    def _block_of(self, mark: Replacement, passages: list[StoredPassage]) -> Block | None:
        """Return the first block of the mark's line. It is None if the filter hides that line."""
        for stored in passages:
            if stored.passage.line <= mark.line <= stored.passage.line + stored.passage.text.count("\n"):
                for block in self._blocks.within(stored):
                    if block.has_line(mark.line):
                        return block
        return None
