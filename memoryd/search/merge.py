"""Merge the hits of several workspaces into one ranking. They were scored with summed statistics."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from memoryd.api.linked import LinkedSearchResult, MergeFacts
from memoryd.api.search import Pointer, SearchHit, SearchRequest
from memoryd.config.links import Link
from memoryd.search import weights
from memoryd.search.tense import Tense
from memoryd.text.statements import Statement, difference

_NAME_TIERS = ("anchor", "title")


class _Entry(NamedTuple):
    """A hit on its way into the merged answer."""

    hit: SearchHit
    facts: MergeFacts
    link: Link | None
    score: float
    newer: "_Entry | None" = None  # the hit of another workspace that updates it

    @property
    def raw_score(self) -> float:
        return _raw(self.score)

    @property
    def text(self) -> str:
        """The snippet in the form in which copies are equal."""
        return " ".join(self.hit["snippet"].split())

    @property
    def is_ranked(self) -> bool:
        return self.hit["tier"] not in _NAME_TIERS


def merge(
    request: SearchRequest, tense: Tense | None, answers: Mapping[Link | None, LinkedSearchResult]
) -> list[SearchHit]:
    """Return the best hits of all `answers`.

    The key None stands for this workspace, whose copy of a text wins.
    """
    best_note = max((answer["bestNote"] for answer in answers.values()), default=0)
    entries = []
    for link, answer in answers.items():
        entries += _entries(link, answer, best_note, keep_leader=request.sort != "date")
    own_texts = {entry.text for entry in entries if entry.link is None}
    entries = [entry for entry in entries if entry.link is None or entry.text not in own_texts]
    entries.sort(key=lambda entry: (-entry.score, entry.link is not None))
    entries = _with_updates(entries)
    if request.sort == "date":
        entries = _by_date(entries)
    else:
        entries = _with_leader(_with_update_first(entries, tense), tense)

    hits = []
    shown = set()
    for entry in entries:
        if entry.score >= request.min_score and entry.text not in shown:
            shown.add(entry.text)
            hits.append(_as_shown(entry))
    return hits[: request.max_results]


def _raw(score: float) -> float:
    bounded = min(score / weights.KEYWORD_CEILING, 0.9999)
    return weights.HALF_SCORE * bounded / (1 - bounded)


def _reported(raw_score: float) -> float:
    return weights.KEYWORD_CEILING * raw_score / (raw_score + weights.HALF_SCORE)


def _entries(
    link: Link | None, answer: LinkedSearchResult, best_note: float, keep_leader: bool
) -> list[_Entry]:
    """Each workspace measured its notes against its own best one. Measure them against the best of all."""
    excess = 0.0
    if best_note:
        excess = 1 - answer["bestNote"] / best_note
    entries = []
    for hit, facts in zip(answer["results"], answer["facts"], strict=True):
        entry = _Entry(hit, facts, link, hit["score"])
        if entry.is_ranked and excess:
            entry = entry._replace(score=_reported(entry.raw_score * (1 - excess * facts["noteShare"])))
        entries.append(entry)
    if entries and keep_leader:  # It may lead because it is what is true now, and not for its score.
        entries[0] = entries[0]._replace(score=max(entry.score for entry in entries))
    return entries


def _by_date(entries: list[_Entry]) -> list[_Entry]:
    """Return the good matches, newest first. What is good in one workspace may be poor beside the others."""
    if not entries:
        return []
    best = entries[0]
    good = [
        entry
        for entry in entries
        if entry.raw_score >= weights.GOOD_MATCH_SCORE * best.raw_score
        or 0 < best.facts["subjectShare"] <= entry.facts["subjectShare"]
    ]
    return sorted(good, key=lambda entry: entry.hit["date"] or "", reverse=True)


def _with_updates(entries: list[_Entry]) -> list[_Entry]:
    """Give each hit that is the latest in its own workspace the newest hit of another that updates it."""
    compared = [entry for entry in entries if "said" in entry.facts]
    compared.sort(key=lambda entry: entry.facts["writtenOn"] or "", reverse=True)
    statement = functools.cache(Statement)
    marked = []
    for old in entries:
        newer = None
        if "said" in old.facts and "newer" not in old.hit:
            newer = next((new for new in compared if _updates(new, old, statement)), None)
        marked.append(old._replace(newer=newer))
    return marked


def _updates(new: _Entry, old: _Entry, statement: Callable[[str], Statement]) -> bool:
    """Whether a later hit of another workspace says something else on the subject.

    Two workspaces may use the same words for different things, so a less sure difference needs more support.
    """
    if new.link == old.link or (new.facts["writtenOn"] or "") <= old.facts["said"]["writtenBy"]:
        return False
    if old.facts["subjectShare"] < weights.MIN_SUBJECT:
        return False
    clause = statement(new.facts["said"]["clause"])
    kind = difference(statement(old.facts["said"]["clause"]), clause)
    if kind == "retired":
        return True
    if kind is None or new.facts["said"]["namedShare"] < weights.NAMED_SHARE:
        return False
    if new.facts["subjectShare"] < weights.SUBJECT_SHARE * old.facts["subjectShare"]:
        return False
    if kind == "state" or (kind != "change" and clause.announces_change):
        return True
    return new.raw_score >= weights.RIVAL_SCORE * old.raw_score


def _with_update_first(entries: list[_Entry], tense: Tense | None) -> list[_Entry]:
    """If another workspace has updated the best hit, lead with that, unless the query asks about the past."""
    if not entries or tense not in (None, "present") or not entries[0].is_ranked:
        return entries
    newer = entries[0].newer
    if newer is None:
        return entries
    return _led_by(next(entry for entry in entries if entry.hit is newer.hit), entries)


def _with_leader(entries: list[_Entry], tense: Tense | None) -> list[_Entry]:
    """If the query asks for the present or the origin, put the newest or oldest on the subject first.

    Each workspace has done that among its own hits, so only their first hits are compared.
    """
    if not entries or tense not in ("present", "origin"):
        return entries
    best = entries[0]
    if not (best.is_ranked and best.facts["writtenOn"] and best.facts["subjectShare"] >= weights.MIN_SUBJECT):
        return entries
    first_hits = {entry.link: entry for entry in reversed(entries)}
    rivals = [
        entry
        for entry in first_hits.values()
        if entry.facts["writtenOn"]
        and entry.facts["subjectShare"] >= weights.SUBJECT_SHARE * best.facts["subjectShare"]
        and entry.raw_score >= weights.LINKED_RIVAL_SCORE * best.raw_score
    ]
    rivals.sort(key=lambda entry: -entry.score)  # of two from one day, the better one is chosen
    choose = max
    if tense == "origin":
        choose = min
    leader = choose(rivals, key=lambda entry: entry.facts["writtenOn"] or "")
    if leader is best:
        return entries
    return _led_by(leader, entries)


def _led_by(leader: _Entry, entries: list[_Entry]) -> list[_Entry]:
    promoted = leader._replace(score=_reported(weights.LEAD_MARGIN * entries[0].raw_score))
    return [promoted, *(entry for entry in entries if entry is not leader)]


def _as_shown(entry: _Entry) -> SearchHit:
    """Return the hit with its final score. One from a link gets that link's name, and absolute paths."""
    hit = entry.hit.copy()
    hit["score"] = round(entry.score, 4)
    if link := entry.link:
        hit["workspace"] = link.name
        hit["path"] = os.path.join(link.root, hit["path"])
    if entry.newer:
        hit["newer"] = _pointer_from_here(entry.newer.facts["said"]["place"], entry.newer.link)
    elif "newer" in hit:
        hit["newer"] = _pointer_from_here(hit["newer"], entry.link)
    return hit


def _pointer_from_here(pointer: Pointer, link: Link | None) -> Pointer:
    if link is None:
        return pointer
    return {**pointer, "path": os.path.join(link.root, pointer["path"]), "workspace": link.name}
