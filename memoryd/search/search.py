"""Answer a search: the tiers in order, until the list is full."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import TYPE_CHECKING

from memoryd.api.search import SearchHit, SearchRequest, SemanticGap
from memoryd.index.queries import Terms
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.notes.items import has_expired
from memoryd.search.blocks import Block, Blocks
from memoryd.search.filters import filter_for
from memoryd.search.fuzzy import with_fuzzy_terms
from memoryd.search.name_match import NameMatcher
from memoryd.search.query import parse_query
from memoryd.search.rank import Ranker, ScoredBlock
from memoryd.search.snippets import Shown, Snippet, grow, highlights
from memoryd.search.static_boosts import StaticBoosts
from memoryd.search.synonyms import synonyms_for
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.files import fingerprint_of
from memoryd.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memoryd.embedding.similarity import Similarity

_KEYWORD_CEILING = 0.92  # below every title hit
_SHARPNESS = 4  # scores lie close together, and a snippet should still grow toward the better block
_WIDER = (20, 80, 320, 1280)  # results to rank for, when the first candidates don't fill the answer


@dataclass(frozen=True)
class Answer:
    results: list[SearchHit]
    hidden: int  # hits left out as archived or expired
    changed: set[str]  # files found to differ from the index on the way
    semantic: SemanticGap | None  # why that tier is missing from it, in whole or in part


# Gives a query's likeness to the notes, and what the answer should say if there is none or it is partial.
# With True it waits for the model, and raises if there is none.
Compare = Callable[[str, bool], tuple["Similarity | None", SemanticGap | None]]


def search(
    request: SearchRequest,
    snapshot: Snapshot,
    workspace: Workspace,
    today: date,
    compare: Compare | None = None,
) -> Answer:
    return _Search(request, snapshot, workspace, today, compare).answer()


def _promise(ranker: Ranker, best: float, block: Block) -> float:
    return min(ranker.score(block) / best, 1) ** _SHARPNESS


class _Search:
    def __init__(
        self,
        request: SearchRequest,
        snapshot: Snapshot,
        workspace: Workspace,
        today: date,
        compare: Compare | None,
    ) -> None:
        self._compare = compare
        self._shortfall: SemanticGap | None = None
        self._request = request
        self._snapshot = snapshot
        self._workspace = workspace
        self._today = today
        self._filter = filter_for(request, snapshot, workspace, today)
        query = parse_query(request.query.encode(errors="replace").decode(), today)
        terms, self._fuzzy_terms = with_fuzzy_terms(query, snapshot)
        self._terms = replace(terms, synonyms=synonyms_for(query, snapshot, self._filter))
        self._query = query
        self._boosts = StaticBoosts(snapshot, workspace, today)
        self._promise: Callable[[Block], float] = lambda _: 0  # its score, beside the best one's
        self._on_disk: dict[str, str] = {}

    def answer(self) -> Answer:
        chosen, hidden = self._choose(self._filter), 0
        if self._filter.today and self._snapshot.hides_any(self._terms, self._today):
            hidden = sum(self._is_hidden(hit) for hit, _ in self._choose(replace(self._filter, today=None)))
        changed = {path for path, state in self._on_disk.items() if state != "same"}
        return Answer(
            [self._result(hit, snippet) for hit, snippet in chosen], hidden, changed, self._shortfall
        )

    @cached_property
    def _similarity(self) -> "Similarity | None":
        """Asked for only when anchors and titles haven't filled the answer."""
        mode, query = self._request.mode, self._query
        # A phrase in quotes is about words, and a date alone is about nothing.
        literal = query.terms.exact or query.time_alone or query.time_terms.issuperset(query.terms.needed)
        if not self._compare or mode == "keyword" or (mode == "auto" and literal):
            return None
        text = self._request.query.encode(errors="replace").decode().strip()
        similarity, self._shortfall = self._compare(text, mode == "semantic")
        return similarity

    def _hits(self, passage_filter: PassageFilter) -> Iterator[ScoredBlock]:
        snapshot, boosts, query = self._snapshot, self._boosts, self._query
        blocks = Blocks(snapshot, passage_filter)
        names = NameMatcher(snapshot, boosts, passage_filter, blocks, query)
        by_words = self._request.mode != "semantic"
        if by_words and not query.terms.exact:
            yield from names.anchor_hits()
            yield from names.title_hits()
        ranker = Ranker(
            snapshot,
            boosts,
            blocks,
            replace(query, terms=self._terms if by_words else Terms({}, ())),
            names.listed,
            self._similarity,
        )
        found = 0
        # Copies and deleted files can use up the candidates, so look further while that finds more.
        wanted = self._request.max_results
        for width in (wanted, *(width for width in _WIDER if width > 2 * wanted)):
            hits = ranker.rank(passage_filter, width)
            if len(hits) <= found:
                return
            found = len(hits)
            self._promise = partial(_promise, ranker, hits[0].score)
            yield from (
                hit._replace(score=hit.score * _KEYWORD_CEILING, tier=self._tier(hit)) for hit in hits
            )

    def _tier(self, hit: ScoredBlock) -> str:
        guessed = hit.matched & self._fuzzy_terms
        by_guess = guessed and (hit.matched - guessed).isdisjoint(self._terms.needed)
        return "fulltext" if by_guess and hit.tier == "keyword" else hit.tier

    def _choose(self, passage_filter: PassageFilter) -> list[tuple[ScoredBlock, Snippet]]:
        chosen: list[tuple[ScoredBlock, Snippet]] = []
        shown = Shown()
        for hit in self._hits(passage_filter):
            record = hit.block.stored.record
            if hit.score < self._request.min_score:
                break
            taken = [snippet for other, snippet in chosen if other.block.stored.record is record]
            snippet = grow(hit.block, taken, self._promise)
            if not snippet or shown.repeats(hit.block, snippet) or self._state(record) == "gone":
                continue
            shown.add(snippet)
            chosen.append((hit._replace(score=min(hit.score, chosen[-1][0].score if chosen else 1)), snippet))
            if len(chosen) == self._request.max_results:
                break
        return chosen

    def _state(self, record: IndexRecord) -> str:
        if record.path not in self._on_disk:
            try:
                same = fingerprint_of(os.stat(self._workspace.file(record.path))) == record.fingerprint
                self._on_disk[record.path] = "same" if same else "changed"
            except (FileNotFoundError, NotADirectoryError):
                self._on_disk[record.path] = "gone"
            except OSError:
                self._on_disk[record.path] = "changed"
        return self._on_disk[record.path]

    @cached_property
    def _marked(self) -> set[str]:
        return {*self._terms.needed, *self._query.forms, *" ".join(self._terms.synonyms).split()}

    def _is_hidden(self, hit: ScoredBlock) -> bool:
        _, record, passage = hit.block.stored
        return is_archive_entry(record.path) or has_expired(passage.expires, self._today)

    def _result(self, hit: ScoredBlock, snippet: Snippet) -> SearchHit:
        _, record, passage = hit.block.stored
        area = self._workspace.areas.of(record.path)
        day = self._snapshot.date_of(record, passage)
        result: SearchHit = {
            "path": record.path,
            "startLine": snippet.start_line,
            "endLine": snippet.end_line,
            "score": round(hit.score, 4),
            "snippet": snippet.text,
            "source": "memory",
            "tier": hit.tier,
            "title": record.title,
            "heading": passage.headings[-1] if passage.headings else None,
            "role": area.role,
            "freshness": "stale" if self._is_hidden(hit) or self._boosts.is_stale(record.path) else "fresh",
            "layer": area.layer,
            "date": day.isoformat() if day else None,
        }
        if self._state(record) == "changed":
            result["stale"] = True
        if self._request.highlights:
            result["highlights"] = highlights(snippet.text, self._marked)
        if self._request.explain:
            result["explain"] = {"terms": sorted(hit.matched), "factors": hit.explain()}
        return result
