"""Write something down: in today's log, the core file, the lessons or the session state."""

import json
import os
import posixpath
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from memoryd.errors import MemorydError, UsageError
from memoryd.notes.fields import labelled
from memoryd.notes.jsonl import read_records
from memoryd.notes.secrets import mask_secrets
from memoryd.notes.stopwords import ENGLISH
from memoryd.notes.tags import class_of_heading, spell, without_tags
from memoryd.notes.terms import is_cjk, terms
from memoryd.paths import CORE_FILES, MEMORY_FOLDER, SESSION_STATE
from memoryd.protocol import REASONS, Json
from memoryd.upkeep import diary
from memoryd.validate import one_of
from memoryd.workspace.journal import Journal
from memoryd.workspace.source import Source
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_MAX_CHARS = 100_000
_TITLE_CHARS = 40
_SIMILAR_SHARE = 0.6
_CORE_HEADINGS = ("Remembered", "记住的事")


def _writable(text: str) -> None:
    if not text.strip() or len(text) > _MAX_CHARS:
        raise ValueError(f"must be 1 to {_MAX_CHARS:,} characters")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise ValueError("must be text, in UTF-8")


Text = Annotated[str, _writable]


@dataclass(frozen=True)
class RememberRequest:
    text: Text
    title: Text | None = None
    outcome: Literal["ok", "failed"] | None = None
    cause: Text | None = None
    fix: Text | None = None
    files: tuple[Text, ...] = ()
    rule: Text | None = None
    next: Text | None = None
    priority: Literal["P0", "P1", "P2"] | None = None
    because: tuple[Annotated[str, one_of(REASONS)], ...] = ()
    lesson: bool = False
    state: bool = False

    @property
    def fields(self) -> dict[str, str]:
        files = ", ".join(f"`{diary.one_line(file)}`" for file in self.files)
        given = {"outcome": self.outcome, "cause": self.cause, "fix": self.fix, "files": files}
        return {
            name: value for name, value in (given | {"rule": self.rule, "next": self.next}).items() if value
        }


def remember(request: RememberRequest, workspace: Workspace, journal: Journal, now: datetime) -> Json:
    if sum(map(bool, (request.priority, request.lesson, request.state))) > 1:
        raise UsageError("Give one of priority, lesson and state: each is a different place to write.")
    if request.because and not request.priority:
        raise UsageError("because gives the reasons for a priority. Add the priority, or leave it out.")
    writer = _Writer(request, workspace, journal, now)
    if request.priority:
        return writer.to_core(int(request.priority[1]))
    return writer.to_lessons() if request.lesson else writer.to_state() if request.state else writer.to_log()


def _result(path: str, line: int, written: bool) -> Json:
    return {"path": path, "line": line, "written": written, "changedPaths": [path]}


class _Writer:
    def __init__(
        self, request: RememberRequest, workspace: Workspace, journal: Journal, now: datetime
    ) -> None:
        self._request = request
        self._workspace = workspace
        self._team = Team(workspace)  # once, since it may ask git
        self._journal = journal
        self._now = now
        self._title = diary.one_line(request.title or "")

    @property
    def _chinese(self) -> bool:
        return diary.writes_chinese(
            self._workspace, self._team, self._now.date(), f"{self._title} {self._request.text}"
        )

    def _field_lines(self) -> str:
        chinese = bool(self._request.fields) and self._chinese
        return "".join(diary.bullet(labelled(*field, chinese)) for field in self._request.fields.items())

    def to_log(self) -> Json:
        log = diary.open_log(self._workspace, self._team, self._now.date())
        body, text = diary.bullet(self._request.text) + self._field_lines(), f"\n{log.decoded.plain}\n"
        entry = f" {self._title}\n\n{body}" if self._title else f"\n{body}"
        if repeat := re.search(re.escape(entry) + r"(?!\n*  )", text):  # and not just the start of an item
            return _result(log.path, text.count("\n", 0, repeat.start() + 1), written=False)
        title = self._title or (_opening(self._request.text) if self._request.fields else "")
        return _result(
            log.path, diary.add_to_log(self._workspace, self._journal, log, self._now, body, title), True
        )

    def to_core(self, priority: int) -> Json:
        request, workspace, today = self._request, self._workspace, self._now.date()
        if len(set(request.because)) < 2:
            reasons = "".join(f"\n  {name}: {meaning}" for name, meaning in REASONS.items())
            raise MemorydError(
                f"The core file is read into every conversation, so an item needs two or more of these "
                f"in `because`:{reasons}\n"
                "With fewer, leave out the priority: it then goes to today's log, where a search finds it."
            )
        path = next((p for p in CORE_FILES if os.path.lexists(workspace.file(p))), CORE_FILES[0])
        core = diary.open_note(workspace, path, "# Memory\n")
        text = f"{self._title}: {request.text}" if self._title else request.text
        children = "".join(f"  {line}\n" for line in self._field_lines().splitlines())
        similar = _similar(core, text, children, self._now)
        if same := next((item for item in similar if item["same"] and f"[P{priority}" in item["text"]), None):
            return _result(path, same["line"], written=False) | {"similar": similar}
        assert core.policy
        expires = today + core.policy.lifetime(priority) if priority else None
        item = diary.bullet(f"{spell(priority, expires)} {text.strip()}") + children
        place = _place_in_core(core, priority)
        item = item if place is not None else f"## {_CORE_HEADINGS[self._chinese]}\n\n{item}"
        line = diary.add(workspace, self._journal, core, item, place) + 2 * (place is None)
        return _result(path, line, True) | {"expires": expires and expires.isoformat(), "similar": similar}

    def to_lessons(self) -> Json:
        request, team = self._request, self._team
        # A file for each member, so that two clones never append to one.
        name = team.user if team.log_folder != MEMORY_FOLDER else "lessons"
        lessons = diary.open_note(self._workspace, f"{MEMORY_FOLDER}/lessons/{name}.jsonl", "")
        lesson: Json = {
            "title": self._title,
            "lesson": request.text.strip(),
            **request.fields,
            "files": list(request.files),
        }
        lesson = {name: value for name, value in lesson.items() if value}
        for record in read_records(lessons.text):
            if isinstance(record.value, dict) and all(record.value.get(k) == v for k, v in lesson.items()):
                return _result(lessons.path, record.line, written=False)
        line = json.dumps({"date": self._now.date().isoformat()} | lesson, ensure_ascii=False)
        return _result(lessons.path, diary.add(self._workspace, self._journal, lessons, line), True)

    def to_state(self) -> Json:
        workspace, today = self._workspace, self._now.date()
        places = (SESSION_STATE, posixpath.basename(SESSION_STATE))  # some agents keep it at the root
        path = next((place for place in places if Source.if_there(workspace, place)), SESSION_STATE)
        state = diary.open_note(workspace, path, "")
        parts = (
            f"# {self._title}" if self._title else "",
            self._request.text.strip(),
            self._field_lines().strip(),
        )
        text = "\n\n".join(filter(None, parts)) + "\n"
        result = _result(state.path, 1, written=state.decoded.plain != text)
        if not result["written"]:
            return result
        if state.text.strip():  # even what looks like a template
            log = diary.open_log(workspace, self._team, today)
            title = "此前的会话状态" if self._chinese else "Earlier session state"
            diary.add_to_log(workspace, self._journal, log, self._now, diary.quoted(state.text), title)
            result["changedPaths"].append(log.path)
        self._journal.apply(workspace, state.rewritten(text))
        return result


def _opening(text: str) -> str:
    """A title for an entry that has none, cut between words. A tag in it would govern the section."""
    line = diary.one_line(mask_secrets(without_tags(text)))
    return line if len(line) <= _TITLE_CHARS else re.sub(r" [!-~]*$", "", line[: _TITLE_CHARS + 1])


def _place_in_core(core: Source, priority: int) -> int | None:
    """The end of the text under the heading for this priority, or else under our own."""
    headings = [node for node in core.outline.nodes if node.opens_section]
    fitting = [h for h in headings if class_of_heading(h.title) == priority]
    fitting += [h for h in headings if h.title in _CORE_HEADINGS]
    return (
        next((h.start for h in headings if h.start > fitting[0].start), len(core.text)) if fitting else None
    )


def _words(text: str) -> set[str]:
    found = terms(without_tags(text))
    return {term for term in found if term not in ENGLISH and (len(term) > 1 or not is_cjk(term))}


def _bare(item: str) -> str:
    return diary.one_line(without_tags(item)).lstrip("-* ")


def _similar(core: Source, text: str, children: str, now: datetime) -> list[Json]:
    """The live items that share most of their words with `text`, the closest first."""
    words, scored = _words(text), []
    for piece in core.pieces(now.date()):
        theirs = _words(piece.text)
        share = len(words & theirs) / max((len(words) * len(theirs)) ** 0.5, 1)
        same = _bare(piece.text) == _bare(f"{text}\n{children}")
        if same or share >= _SIMILAR_SHARE:
            scored.append(
                (
                    -share,
                    piece.first,
                    {"path": core.path, "line": piece.first, "text": piece.text, "same": same},
                )
            )
    return [item for _, _, item in sorted(scored, key=lambda entry: entry[:2])[:3]]
