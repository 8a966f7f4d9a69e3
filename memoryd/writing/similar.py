"""Find the core items that new text repeats or corrects, and say how to replace each."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import cached_property

from memoryd.api.writing import RememberRequest, SimilarItem
from memoryd.janitor.matching import NoteMatcher, Quote, match_key
from memoryd.janitor.successors import words_of
from memoryd.janitor.targets import Target, Targets
from memoryd.journal.spans import Block
from memoryd.notes.formats.log_fields import read_field
from memoryd.notes.items import has_expired
from memoryd.redaction.secrets import MASK
from memoryd.text.statements import Statement, content_terms, difference, overlap, retires
from memoryd.text.terms import count_tokens
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_MIN_OVERLAP = 0.6
_MIN_CHANGED_OVERLAP = 0.45  # enough, if the new text also seems to change the item
_MAX_SIMILAR = 3
_MAX_SUBJECT_CHARS = 60
_MAX_ITEMS_ON_SUBJECT = 2  # a subject of more items is a label, such as "Status"
_MAX_STATEMENT_TOKENS = 100  # a longer text is a report, and says more than one thing about its subject
_MAX_VALUE_TOKENS = 10
_TARGET_LENGTHS = (40, 80, 160, 400)
# Where a statement's subject ends: "Staging| runs in", "Owner|: Dana" or "默认模型|换成了".
_PREDICATE = re.compile(
    r" (?:is|are|was|were|has|have|now|no longer|runs?|uses?|lives?|listens?|prefers?|expires?|happens?|"
    r"moved|switched|changed|migrated|(?:up|down)graded|raised|lowered|increased|decreased|reduced)\b"
    r"|[:：=|](?!//)|现在|目前|已经?|不再|[改换变调][成为到用回至]|切换|迁移?[到至]|搬[到去]|[升降]级|使用|[是为用在从]",
    re.IGNORECASE,
)


class _Claim:
    """A statement, with the subject that it starts with."""

    def __init__(self, words: str) -> None:
        self.words = words
        self.statement = Statement(words)

    @cached_property
    def subject(self) -> frozenset[str]:
        """The terms before its verb or colon. It is empty for a labelled line such as `Fix: …`."""
        predicate = _PREDICATE.search(self.words, 1, _MAX_SUBJECT_CHARS)
        if not predicate or read_field(self.words):
            return frozenset()
        # "Owner: Dana" gives a value. "Mail: read five, answered two, and…" is a report under a label.
        is_label = predicate[0] in ":：|"
        if is_label and count_tokens(self.words[predicate.end() :]) > _MAX_VALUE_TOKENS:
            return frozenset()
        return content_terms(self.words[: predicate.start()])


class SimilarItems:
    """Compares new text with the items of the core files, as they are now."""

    def __init__(self, workspace: Workspace, team: Team, today: date) -> None:
        self._targets = Targets(workspace, team)
        self._matchers = list(self._targets.core_matchers())
        self._claims: list[tuple[_Claim, NoteMatcher, Block]] = []
        for matcher in self._matchers:
            note = matcher.note
            expired = [item for item in note.items if has_expired(item.expires, today)]
            for block in matcher.blocks:
                is_expired = any(item.start <= block.start < item.end for item in expired)
                if block.kind in ("item", "paragraph", "row") and not is_expired:
                    words = words_of(note.path, note.text[block.start : block.own_end])
                    self._claims.append((_Claim(words), matcher, block))
        self._subjects = Counter(claim.subject for claim, _, _ in self._claims)

    def to(self, requests: list[RememberRequest], written: tuple[str, int, int]) -> list[SimilarItem]:
        """Return the items close to any of these requests, the closest first.

        `written` is the path, the first and the last line of the new text, which is not similar to itself.
        """
        path, first, last = written
        scored = []
        for request in requests:
            new = _Claim(": ".join(filter(None, [request.title, request.text.strip()])))
            untitled = _Claim(request.text.strip())
            for old, matcher, block in self._claims:
                if score := max(self._closeness(old, new), self._closeness(old, untitled)):
                    target = Target(matcher.note, block.start, block.own_end)
                    same = match_key(old.words) == match_key(new.words)
                    if target.note.path != path or not first <= target.line <= last:
                        scored.append((score, same, target, request))
        scored.sort(key=lambda found: -found[0])
        items: dict[Target, SimilarItem] = {}
        for _, same, target, request in scored:
            if target not in items and len(items) < _MAX_SIMILAR:
                items[target] = self._describe(target, same, request)
        return list(items.values())

    def _closeness(self, old: _Claim, new: _Claim) -> float:
        """Return a score above 0 if the new claim repeats the old one, or seems to correct it."""
        shared = old.statement.words & new.statement.words
        if not shared:
            return 0
        score = overlap(old.statement, new.statement)
        if score == 1 or (score >= _MIN_OVERLAP and len(shared) > 1):
            return score
        if count_tokens(new.words) > _MAX_STATEMENT_TOKENS:
            return 0
        if self._share_subject(old, new):
            if difference(old.statement, new.statement):
                return _MIN_OVERLAP + score
        elif score >= _MIN_CHANGED_OVERLAP and len(shared) > 1:
            if difference(old.statement, new.statement):
                return score
        elif 2 * score >= _MIN_CHANGED_OVERLAP and retires(new.statement, old.statement):
            return score
        return 0

    def _share_subject(self, old: _Claim, new: _Claim) -> bool:
        if not old.subject or self._subjects[old.subject] > _MAX_ITEMS_ON_SUBJECT:
            return False
        smaller, larger = sorted((old.subject, new.subject), key=len)
        return smaller <= larger and 3 * len(smaller) >= 2 * len(larger)

    def _describe(self, target: Target, same: bool, request: RememberRequest) -> SimilarItem:
        item = SimilarItem(path=target.note.path, line=target.line, text=target.masked_text, same=same)
        if not same:
            replaces = self._unique_target(target, request.text)
            item["replaces"] = replaces
            item["command"] = _command(request, replaces)
            item["hint"] = (
                "If the new text corrects this item, remember it again with "
                f"replaces={json.dumps(replaces, ensure_ascii=False)}. The core file then has it once."
            )
        return item

    def _unique_target(self, target: Target, new_text: str) -> str:
        """Return a short piece of the item that names it alone, or its address if no piece does."""
        new_key = match_key(new_text)
        for piece in _pieces(words_of(target.note.path, target.masked_text)):
            quote = Quote(piece)
            if not quote.key or self._targets.is_address(piece):
                continue
            matches = [
                (matcher.note, block.start)
                for matcher in self._matchers
                for block in matcher.find(quote)
                if match_key(matcher.note.text[block.start : block.own_end]) != new_key
            ]
            if matches == [(target.note, target.start)]:
                return piece
        return target.address


def _pieces(words: str) -> Iterator[str]:
    """Yield ever longer starts of an item's words, without emphasis. None holds a masked secret."""
    parts = [" ".join(re.sub(r"[*`]", "", part).split()).strip("-| ") for part in words.split(MASK)]
    for part in parts:
        for length in _TARGET_LENGTHS:
            rest_of_word = re.match(r"[!-~]*", part[length:])
            assert rest_of_word
            yield (part[:length] + rest_of_word[0]).strip()
            if len(part) <= length:
                break


def _command(request: RememberRequest, replaces: str) -> str:
    """Return the shell command that makes this request again, as a replacement."""
    options = {
        "title": request.title,
        "outcome": request.outcome,
        "cause": request.cause,
        "fix": request.fix,
        "rule": request.rule,
        "next": request.next,
        "until": request.until,
    }
    pairs = [("replaces", replaces), *options.items(), *(("file", file) for file in request.files)]
    flags = []
    for name, value in pairs:
        if value and value.startswith("-"):
            flags.append(f"--{name}={value}")
        elif value:
            flags += [f"--{name}", value]
    text = request.text.strip()
    if text.startswith("-"):
        return shlex.join(["memoryd", "remember", *flags, "--", text])
    return shlex.join(["memoryd", "remember", text, *flags])
