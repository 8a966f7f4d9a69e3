"""The answer to a search, and how the hits in imported conversations join those in written notes."""

from dataclasses import dataclass, replace

from memoryd.api.linked import MergeFacts
from memoryd.api.search import SearchHit, SearchRequest, SemanticGap
from memoryd.search import weights
from memoryd.text.phrases import Phrases
from memoryd.text.terms import count_tokens


@dataclass(frozen=True)
class Answer:
    """The hits of a search, and what it noticed on the way."""

    results: list[SearchHit]
    hidden: int  # how many hits were left out because they are archived or expired
    changed: set[str]  # the files that were found to differ from the index
    semantic: SemanticGap | None
    # These two serve to merge it with the answers of other workspaces.
    facts: list[MergeFacts]
    best_note: float


def with_conversations(request: SearchRequest, written: Answer, spoken: Answer) -> Answer:
    """Join the two answers to one request. Of two equal hits, the written one comes first."""
    hits = written.results + spoken.results
    places = sorted(range(len(hits)), key=lambda place: -hits[place]["score"])
    if request.sort == "date" and hits:
        least = weights.GOOD_DATED_SCORE * hits[places[0]]["score"]
        places = [place for place in places if place < len(written.results) or hits[place]["score"] >= least]
        places.sort(key=lambda place: hits[place]["date"] or "", reverse=True)
    else:
        _promote_quoted(request.query, hits, places, len(written.results))
    places = places[: request.max_results]
    facts = written.facts + spoken.facts
    return replace(
        written,
        results=[hits[place] for place in places],
        changed=written.changed | spoken.changed,
        facts=facts and [facts[place] for place in places],
    )


def _promote_quoted(query: str, hits: list[SearchHit], places: list[int], first_spoken: int) -> None:
    """Move the best conversation that has a long query word for word up to `QUOTED_PLACE`."""
    if len(query.split()) < weights.QUOTED_WORDS and count_tokens(query) < 2 * weights.QUOTED_WORDS:
        return
    phrase = Phrases([query])
    for rank, place in enumerate(places):
        if place >= first_spoken and phrase.in_text(hits[place]["snippet"]):
            if rank > weights.QUOTED_PLACE:
                hits[place]["score"] = hits[places[weights.QUOTED_PLACE]]["score"]
                places.insert(weights.QUOTED_PLACE, places.pop(rank))
            return
