"""Decide which passages are worth injecting for a prompt.

A search always has a best hit, and its score does not say whether that hit is on the prompt's subject. So the
search only proposes. A passage is chosen if it holds enough of the prompt's keywords, close together.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from memoryd.api.linked import CountRequest
from memoryd.api.search import SearchHit
from memoryd.index.statistics import bm25_idf
from memoryd.search.prompt import EVERYDAY, IDENTIFIER, NAME, Clause, Keyword, clauses_of
from memoryd.search.statistics import CountAll
from memoryd.system.paths import MEMORY_FOLDER
from memoryd.text.terms import count_tokens, is_cjk, term_line

CANDIDATES = 6  # how many hits of each search are examined
_MAX_PASSAGES = 3
_MAX_QUERIES = 3
_MAX_CLAUSES = 8
_WINDOW_CHARS = 240  # Keywords that lie further apart than this are seldom in one statement.

_PRIOR_PASSAGES = 1000  # With these added, no word of a tiny workspace seems common.
_RARE_IDF = 5.0  # A word that one passage in 150 has, or fewer, keeps its full weight.
_RARE_PASSAGES = 3  # An identifier that so few passages have makes each of them worth reading.
_LEAST_NAME_RARITY = 0.7  # A name that fills the notes is still the subject.

# The amounts of evidence are in plain words: see the weights in `prompt`.
_MIN_EVIDENCE = 1.9  # two plain words
_TENFOLD_EVIDENCE = 0.5  # The more passages there are, the more of them have two words by chance.
_CLAUSE_EVIDENCE = 0.6  # The same goes for the clauses of a prompt.
_AMPLE_WEIGHT = 4.0  # This much is no chance, whatever else the prompt says.
_NOVELTY = 2  # A further hit needs so many times more weight in new keywords than in those already covered.
_USUAL_SHARE = 0.6  # The amounts above are meant for this `min_share`, and follow it when it differs.
_STRESS_BONUS = 0.7  # the share of its weight that a keyword gains in a label, or an identifier by repeating
_PHRASE_BONUS = 0.8  # the share of the lighter one's weight that two keywords gain side by side

_MISSING_PENALTY = 0.5  # the share of its weight that a keyword costs when it is missing
# What a line says that it is about: a heading, or the bold words that open it.
_LABEL = re.compile(r"^(?:#.*|[^\w*\n]{0,8}+(?:\* )?\*\*[^*\n]{1,80}+)", re.MULTILINE)

_RANK_FACTOR = 0.93  # for each place further down a search
_FULL_TOKENS = 60
_FULLNESS_POWER = 0.3
_LOG_FACTOR = 0.75  # A log mentions things, where another note explains them.
_DOCUMENT_FACTOR = 0.75  # A README or a skill was not written as memory, and shares more words by chance.


Search = Callable[[str, str | None], list[SearchHit]]  # takes a query, and a layer to keep to


class _Weights:
    """Weighs keywords by how few passages have them, in all the workspaces that are searched."""

    def __init__(self, keywords: list[Keyword], count_all: CountAll) -> None:
        terms = tuple({term for keyword in keywords for form in keyword.forms for term in form.split()})
        answers = count_all(CountRequest(terms))
        self.passages = sum(answer["passages"] for answer in answers) + _PRIOR_PASSAGES
        counts = {
            term: sum(answer["body"][column] or answer["context"][column] for answer in answers)
            for column, term in enumerate(terms)
        }
        self._weights: dict[Keyword, float] = {}
        self.known: set[Keyword] = set()  # the keywords that some note may hold
        self.rare_identifiers: list[Keyword] = []
        for keyword in dict.fromkeys(keywords):
            by_form = [min((counts[term] for term in form.split()), default=0) for form in keyword.forms]
            count = next(filter(None, by_form), 0)
            # A word that no note has keeps its full weight: it shows that the subject is something else.
            rarity = min(1, bm25_idf(count, self.passages) / _RARE_IDF)
            if keyword.weight >= NAME and not keyword.text.islower():
                rarity = max(rarity, _LEAST_NAME_RARITY)
            self._weights[keyword] = keyword.weight * rarity
            if count:
                self.known.add(keyword)
            if keyword.weight == IDENTIFIER and 0 < by_form[0] <= _RARE_PASSAGES:
                self.rare_identifiers.append(keyword)

    def of(self, keywords: Iterable[Keyword]) -> float:
        """Return the weight of these keywords. One that comes twice counts once."""
        return math.fsum(self._weights[keyword] for keyword in set(keywords))


class _Topic(NamedTuple):
    """The whole prompt or one of its clauses, and what a passage needs to be about it."""

    text: str
    keywords: list[Keyword]
    min_weight: float  # of the keywords that it holds
    min_evidence: float  # the same, with the bonuses for headings and phrases


class _Match(NamedTuple):
    """A hit that is about a topic, with the keywords that it holds."""

    evidence: float
    held: set[Keyword]
    hit: SearchHit


def recall(prompt: str, min_share: float, count_all: CountAll, search: Search) -> list[SearchHit]:
    """Return the best hit for each subject of `prompt`. For most prompts there are none.

    A hit must hold `min_share` of the weight of the prompt's keywords, or of those of one clause. A low
    share also needs less evidence, so that with 0 any hit that holds a keyword will do.
    """
    clauses = clauses_of(prompt)
    keywords = [keyword for clause in clauses for keyword in clause.keywords]
    if not _says_something(keywords):
        return []
    weights = _Weights(keywords, count_all)
    whole = Clause(" ".join(clause.text for clause in clauses), keywords)
    topics = _topics(whole, clauses, weights, min_share)
    matches = []
    for place, hit in _candidates(topics, search):
        if match := _match(hit, topics, weights):
            matches.append(match._replace(evidence=match.evidence * _RANK_FACTOR**place))
    return _one_for_each_subject(matches, weights, _NOVELTY * _strictness(min_share))


def _strictness(min_share: float) -> float:
    """Return a factor from 0 to 1 for what a hit needs besides its share. An exact quote must always pass."""
    return min(1, min_share / _USUAL_SHARE)


def _candidates(topics: list[_Topic], search: Search) -> Iterator[tuple[int, SearchHit]]:
    """Yield hits, each with its place in the search that found it."""
    queries = list(dict.fromkeys(topic.text for topic in topics))
    for query in queries[:_MAX_QUERIES]:
        # Logs can fill an answer with passing mentions, so the other notes get a search of their own.
        for layer in ("L1", None):
            hits = search(query, layer)
            # A conversation holds text from anywhere, and an abstract only lists what other notes say.
            yield from enumerate(
                hit for hit in hits if hit["role"] != "conversation" and hit["layer"] != "L0"
            )


def _says_something(keywords: Iterable[Keyword]) -> bool:
    return any(keyword.weight > EVERYDAY for keyword in keywords)


def _topics(whole: Clause, clauses: list[Clause], weights: _Weights, min_share: float) -> list[_Topic]:
    """Return the topics that some note could be about: the whole prompt, then its most promising parts."""
    least = _MIN_EVIDENCE + _TENFOLD_EVIDENCE * math.log10(weights.passages / _PRIOR_PASSAGES)

    def known_weight(part: Clause | _Topic) -> float:
        return weights.of(weights.known.intersection(part.keywords))

    def topic(clause: Clause, min_evidence: float) -> _Topic:
        min_weight = min_share * min(weights.of(clause.keywords), _AMPLE_WEIGHT / _USUAL_SHARE)
        return _Topic(*clause, min_weight, min_evidence * _strictness(min_share))

    topics = [topic(whole, least)]
    if len(clauses) > 1:
        promising = sorted(clauses, key=known_weight, reverse=True)[:_MAX_CLAUSES]
        topics += [topic(clause, least + _CLAUSE_EVIDENCE) for clause in promising]
    # A rare identifier is a subject in itself, whatever is said around it.
    for keyword in weights.rare_identifiers[:_MAX_CLAUSES]:
        topics.append(topic(Clause(keyword.text, [keyword]), _LOG_FACTOR * weights.of([keyword])))
    return [each for each in topics if known_weight(each) >= each.min_weight]


def _match(hit: SearchHit, topics: list[_Topic], weights: _Weights) -> _Match | None:
    """Return the strongest evidence that a hit is about one of the topics, if it is enough."""
    snippet = hit["snippet"]
    heading = _padded_terms(f"{hit['title']} {hit['heading'] or ''}")
    starts = range(0, len(snippet), _WINDOW_CHARS // 3)
    windows = [heading + _padded_terms(snippet[start : start + _WINDOW_CHARS]) for start in starts]
    labels = heading + "".join(map(_padded_terms, _LABEL.findall(snippet)))
    terms = _padded_terms(snippet)
    factor = 1.0
    if hit["layer"] == "L2":
        factor = _LOG_FACTOR
    trust = factor
    if hit["role"] == "note" and MEMORY_FOLDER not in hit["path"].split("/"):
        trust = _DOCUMENT_FACTOR  # It needs more evidence to pass, but then ranks like any other note.
    matches = []
    for topic in topics:
        present = _held(topic.keywords, heading + terms)  # A long paste has thousands of other keywords.
        identifiers = [keyword for keyword in present if keyword.weight == IDENTIFIER]
        stressed = _held(present, labels) | _held(identifiers, terms, times=2)
        for window in windows:
            held = _held(present, window)
            weight = weights.of(held)
            if weight < topic.min_weight or not _says_something(held):
                continue
            missing = weights.of(
                keyword for keyword in set(topic.keywords) - held if keyword.weight > EVERYDAY
            )
            evidence = weight - _MISSING_PENALTY * min(missing, weight)
            evidence += _STRESS_BONUS * weights.of(held & stressed)
            evidence += _phrase_bonus(topic, held, window, weights)
            if evidence * trust >= topic.min_evidence:
                matches.append(_Match(evidence * factor * _fullness(snippet), held, hit))
    return max(matches, key=lambda match: match.evidence, default=None)


def _fullness(snippet: str) -> float:
    """Return a factor of at most 1, so that a title with one line below it loses to a section."""
    return math.pow(min(1, count_tokens(snippet) / _FULL_TOKENS), _FULLNESS_POWER)


def _padded_terms(text: str) -> str:
    return f" {term_line(text)} "


def _held(keywords: Iterable[Keyword], terms: str, times: int = 1) -> set[Keyword]:
    return {
        keyword for keyword in keywords if any(terms.count(f" {form} ") >= times for form in keyword.forms)
    }


def _phrase_bonus(topic: _Topic, held: set[Keyword], terms: str, weights: _Weights) -> float:
    """Return the bonus for the keywords that follow each other in the text as they do in the prompt."""
    lighter = [
        min(weights.of([first]), weights.of([second]))
        for first, second in set(pairwise(topic.keywords))
        if first in held and f" {_phrase(first, second)} " in terms
    ]
    return _PHRASE_BONUS * math.fsum(lighter)


def _phrase(first: Keyword, second: Keyword) -> str:
    if is_cjk(first.text) and first.text[-2:] == second.text[:2]:  # they overlap
        return term_line(first.text + second.text[2:])
    return f"{first.forms[-1]} {second.forms[0]}"


def _one_for_each_subject(matches: list[_Match], weights: _Weights, novelty: float) -> list[SearchHit]:
    """Return the best hit, and each further one that is mostly about keywords that no better one holds."""
    hits: list[SearchHit] = []
    covered: set[Keyword] = set()
    for match in sorted(matches, key=lambda match: -match.evidence):
        is_new = weights.of(match.held - covered) >= novelty * weights.of(match.held & covered)
        if is_new and not any(_overlap(match.hit, hit) for hit in hits):
            hits.append(match.hit)
            covered |= match.held
    return hits[:_MAX_PASSAGES]


def _overlap(first: SearchHit, second: SearchHit) -> bool:
    """Tell whether two hits share a line. Each search gives a passage its own score and snippet."""
    is_same_note = first["path"] == second["path"]
    return (
        is_same_note and first["startLine"] <= second["endLine"] and second["startLine"] <= first["endLine"]
    )
