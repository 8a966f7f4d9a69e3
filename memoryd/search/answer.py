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
    closeness: list[float]  # for each hit, the share of the query's terms that are in it or near it


def with_conversations(request: SearchRequest, written: Answer, spoken: Answer) -> Answer:
    """Join the two answers to one request. Of two equal hits, the written one comes first."""
    hits = written.results + spoken.results
    places = sorted(range(len(hits)), key=lambda place: -hits[place]["score"])
    if request.sort == "date" and hits:
        least = weights.GOOD_DATED_SCORE * hits[places[0]]["score"]
        places = [place for place in places if place < len(written.results) or hits[place]["score"] >= least]
        places.sort(key=lambda place: hits[place]["date"] or "", reverse=True)
    else:
        _promote(request.query, written, spoken, places)
    places = places[: request.max_results]
    facts = written.facts + spoken.facts
    closeness = written.closeness + spoken.closeness
    return replace(
        written,
        results=[hits[place] for place in places],
        changed=written.changed | spoken.changed,
        facts=facts and [facts[place] for place in places],
        closeness=[closeness[place] for place in places],
    )


def _promote(query: str, written: Answer, spoken: Answer, places: list[int]) -> None:
    """Move the first conversation that matches clearly better than the notes up to `PROMOTED_PLACE`.

    It has a long query word for word, or else nearly all of its terms and more than the first notes have.
    """
    is_long = len(query.split()) >= weights.QUOTED_WORDS or count_tokens(query) >= 2 * weights.QUOTED_WORDS
    phrase = Phrases([query])
    to_beat = max([weights.PROMOTED_CLOSENESS, *written.closeness[: weights.PROMOTED_PLACE + 1]])
    quoted = [n for n, hit in enumerate(spoken.results) if is_long and phrase.in_text(hit["snippet"])]
    closer = [n for n, closeness in enumerate(spoken.closeness) if round(closeness - to_beat, 3) > 0]
    if not (better := quoted or closer):
        return
    rank = places.index(len(written.results) + better[0])
    if rank > weights.PROMOTED_PLACE:
        displaced = (written.results + spoken.results)[places[weights.PROMOTED_PLACE]]
        spoken.results[better[0]]["score"] = displaced["score"]
        places.insert(weights.PROMOTED_PLACE, places.pop(rank))
