"""Answer a search. The tiers run in order (anchor, title, then keyword and semantic) until it is full."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cache, cached_property
from typing import TYPE_CHECKING

from memoryd.api.linked import MergeFacts, Statistics
from memoryd.api.search import SearchRequest, SemanticGap
from memoryd.index.queries import Terms
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.search import weights
from memoryd.search.answer import Answer, with_conversations
from memoryd.search.blocks import Block, Blocks
from memoryd.search.filters import filter_for
from memoryd.search.fuzzy import find_replacements, with_fuzzy_terms
from memoryd.search.hits import Choice, HitWriter
from memoryd.search.name_match import NameMatcher
from memoryd.search.order import TenseOrder, by_date
from memoryd.search.query import parse_query
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.snippets import ShownText, grow
from memoryd.search.static_boosts import StaticBoosts
from memoryd.search.statistics import SummedStatistics
from memoryd.search.synonyms import synonyms_for
from memoryd.search.updates import Updates
from memoryd.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memoryd.embedding.similarity import Similarity

# Compares a query with the notes' vectors, and says why if the comparison is missing or partial.
# When its second argument is true, it waits for the model and raises if there is none.
Compare = Callable[[str, bool], tuple["Similarity | None", SemanticGap | None]]


def search(
    request: SearchRequest,
    snapshot: Snapshot,
    workspace: Workspace,
    today: date,
    compare: Compare | None = None,
    sums: Statistics | None = None,
    memory_only: bool = False,
    conversations: bool = True,
) -> Answer:
    """Answer `request` from one snapshot. Without `compare`, the search goes by keyword alone.

    `sums` are the statistics of all workspaces, if this is one of several that are searched.
    `memory_only` limits it to the core files and the memory folder. Without `conversations`, imported
    conversations are left out.
    """
    passage_filter = filter_for(request, snapshot, workspace, today, memory_only)
    compare = compare and cache(compare)
    answer = _Search(request, snapshot, workspace, today, compare, passage_filter, sums).answer()
    if not (conversations and snapshot.has_conversations) or passage_filter.abstracts:
        return answer
    # Conversations are ranked apart, so that their bulk can't push written notes out of the candidates.
    passage_filter = replace(passage_filter, conversations=True)
    spoken = _Search(request, snapshot, workspace, today, compare, passage_filter, sums).answer()
    return with_conversations(request, answer, spoken)


def encodable(query: str) -> str:
    """JSON can carry half of a surrogate pair, which neither Tantivy nor the model accepts."""
    return query.encode(errors="replace").decode()


class _Search:
    """The state of one search."""

    def __init__(
        self,
        request: SearchRequest,
        snapshot: Snapshot,
        workspace: Workspace,
        today: date,
        compare: Compare | None,
        passage_filter: PassageFilter,
        sums: Statistics | None,
    ) -> None:
        self._request = request
        self._snapshot = snapshot
        self._today = today
        self._by_date = request.sort == "date"
        self._compare = compare
        self._semantic_gap: SemanticGap | None = None
        self._filter = passage_filter
        self._text = encodable(request.query)
        self._query = parse_query(self._text, today)
        self._summed: SummedStatistics | None = None
        note_boosts = {}
        if sums:
            self._summed = SummedStatistics(sums)
            note_boosts = self._summed.note_boosts(snapshot)
            replacements = sums.replacements
        else:
            replacements = find_replacements(self._query, snapshot)
        terms, self._fuzzy_terms = with_fuzzy_terms(self._query, replacements)
        synonyms = synonyms_for(self._query, snapshot, self._filter)
        self._terms = replace(terms, synonyms=synonyms, note_boosts=note_boosts)
        self._boosts = StaticBoosts(snapshot, workspace, today)
        self._writer = HitWriter(request, snapshot, workspace, self._boosts)
        # These two are set once the name tiers are used up.
        self._ranker: Ranker | None = None
        self._updates: Updates | None = None

    def answer(self) -> Answer:
        choices = self._choose(self._filter)
        highlighted = {*self._terms.needed, *self._query.forms, *" ".join(self._terms.synonyms).split()}
        if self._ranker:
            highlighted.update(self._ranker.matcher.forms)
        results = [self._writer.write(choice, self._newer(choice), highlighted) for choice in choices]
        facts = []
        best_note = 0.0
        if self._summed:
            facts = [self._merge_facts(choice.hit.block, place) for place, choice in enumerate(choices)]
        if self._ranker:
            best_note = self._ranker.best_note_score
        hidden = self._count_hidden()  # this ranks again, so it comes last
        changed = self._writer.changed_paths()
        closeness = [choice.hit.measures.get("closeness", 1) for choice in choices]  # A name matches fully.
        return Answer(results, hidden, changed, self._semantic_gap, facts, best_note, closeness)

    def _merge_facts(self, block: Block, place: int) -> MergeFacts:
        facts: MergeFacts = {"noteShare": 0, "subjectShare": 0, "writtenOn": None}
        if self._ranker and self._updates and not self._filter.conversations:
            subject = self._updates.subject
            facts["noteShare"] = self._ranker.note_share(block)
            facts["subjectShare"] = subject.share(block)
            if day := subject.written_on(block):
                facts["writtenOn"] = day.isoformat()
            if place < weights.LINKED_COMPARED_HITS and subject.share(block) >= weights.NAMED_SHARE:
                clause = subject.clause(block)
                facts["said"] = {
                    "clause": clause.text,
                    "namedShare": subject.named_share(clause),
                    "writtenBy": subject.written_by(block).isoformat(),
                    "place": self._writer.pointer_to(block),
                }
        return facts

    def _count_hidden(self) -> int:
        """Count the archived and expired hits that `include_archive` would add to the answer."""
        if self._filter.conversations:
            return 0
        limit = max(
            weights.KEYWORD_CANDIDATES, weights.KEYWORD_CANDIDATES_PER_RESULT * self._request.max_results
        )
        if not self._snapshot.hides_any(self._terms, self._filter, limit):
            return 0
        choices = self._choose(replace(self._filter, today=None))
        return sum(self._writer.is_hidden(choice.hit.block) for choice in choices)

    def _choose(self, passage_filter: PassageFilter) -> list[Choice]:
        """Take the best hits and give each a snippet. Copies and deleted files are left out."""
        choices: list[Choice] = []
        shown = ShownText()
        blocks = Blocks(self._snapshot, passage_filter)
        for hit in self._hits(passage_filter, blocks):
            if hit.score < self._request.min_score:
                if self._by_date:
                    continue
                break
            record = hit.block.stored.record
            taken = [choice.snippet for choice in choices if choice.hit.block.stored.record is record]
            snippet = grow(hit.block, blocks, taken, self._relevance)
            if not snippet or shown.repeats(hit.block, snippet) or self._writer.is_deleted(record):
                continue
            shown.add(snippet)
            if choices and not self._by_date:
                # A wider ranking can find a better hit late, and scores must not rise down the list.
                hit = hit._replace(score=min(hit.score, choices[-1].hit.score))
            choices.append(Choice(hit, snippet))
            if len(choices) == self._request.max_results:
                break
        return choices

    def _newer(self, choice: Choice) -> Block | None:
        """Return the block that updates a hit, unless its snippet shows that too or its file is gone."""
        if self._filter.conversations:
            return None
        block = choice.hit.block
        snippet = choice.snippet
        newer = self._updates and self._updates.newer(block)
        if not newer or self._writer.is_deleted(newer.stored.record):
            return None
        if (
            newer.stored.record is block.stored.record
            and snippet.start_line <= newer.line <= snippet.end_line
        ):
            return None
        return newer

    def _hits(self, passage_filter: PassageFilter, blocks: Blocks) -> Iterator[ScoredBlock]:
        """Yield the hits of each tier. A later tier costs nothing unless it is reached."""
        names = NameMatcher(self._snapshot, self._boosts, passage_filter, blocks, self._query)
        terms = self._terms
        if self._request.mode == "semantic":
            terms = Terms({}, ())
        elif not self._query.terms.exact and not self._by_date and not passage_filter.conversations:
            yield from names.anchor_hits()
            yield from names.title_hits()
        query = replace(self._query, terms=terms)
        effort = 1.0
        # With a filter or an order by date, the terms don't tell where the hits are.
        if self._summed and not (passage_filter.notes or passage_filter.days or self._by_date):
            effort = self._summed.effort(self._snapshot, terms)
        self._ranker = Ranker(
            self._snapshot,
            self._boosts,
            blocks,
            query,
            names.is_bare_anchor,
            self._similarity,
            self._summed,
            effort,
        )
        yield from self._ranked_hits(self._ranker, blocks, passage_filter)

    def _ranked_hits(
        self, ranker: Ranker, blocks: Blocks, passage_filter: PassageFilter
    ) -> Iterator[ScoredBlock]:
        """Yield the ranker's hits. If they don't fill the answer, rank more widely while that finds more."""
        wanted = self._request.max_results
        wider = [width for width in weights.WIDER_SEARCHES if width > 2 * wanted]
        query = replace(self._query, terms=self._terms)
        found = 0
        for width in [wanted, *wider]:
            hits = ranker.rank(passage_filter, width, copies=max(wanted, weights.MAX_COPIES))
            if ranker.examined <= found:
                return
            found = ranker.examined
            updates = Updates(self._snapshot, passage_filter, blocks, ranker, query, self._today)
            self._updates = updates
            if self._by_date:
                updates.read(hits, at_least_newest=wanted)
                yield from map(self._as_reported, by_date(hits, ranker, updates, self._snapshot))
                return  # a wider ranking would add only weaker matches
            if passage_filter.conversations:  # What was said in passing does not tell what is true now.
                yield from map(self._as_reported, hits)
                continue
            updates.read(hits)
            yield from map(
                self._as_reported, TenseOrder(ranker, updates, self._boosts, query.tense).apply(hits)
            )

    def _as_reported(self, hit: ScoredBlock) -> ScoredBlock:
        return hit._replace(score=hit.score * weights.KEYWORD_CEILING, tier=self._tier(hit))

    def _tier(self, hit: ScoredBlock) -> str:
        """A keyword hit belongs to the `fulltext` tier when only a near spelling made it match."""
        fuzzy = hit.matched & self._fuzzy_terms
        if hit.tier == "keyword" and fuzzy and (hit.matched - fuzzy).isdisjoint(self._terms.needed):
            return "fulltext"
        return hit.tier

    def _relevance(self, block: Block) -> float:
        if self._ranker is None:
            return 0
        return self._ranker.relative_score(block) ** weights.SNIPPET_SHARPNESS

    @cached_property
    def _similarity(self) -> "Similarity | None":
        """The query's similarity to the notes, or None when the model is not used."""
        mode = self._request.mode
        if not self._compare or mode == "keyword":
            return None
        if mode == "auto" and self._query.is_literal:
            return None
        similarity, self._semantic_gap = self._compare(self._text.strip(), mode == "semantic")
        return similarity
