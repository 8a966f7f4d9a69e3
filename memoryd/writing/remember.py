"""Write something down: in today's log, the core file, the lessons or the session state."""

import json
import os
import posixpath
import re
from datetime import date, datetime

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import REASONS, Json
from memoryd.api.writing import RememberRequest, RememberResult, SimilarItem
from memoryd.janitor.archive import Archive
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.conflicts import defuse_conflict_markers
from memoryd.notes.formats.jsonl import read_records
from memoryd.notes.formats.log_fields import labelled
from memoryd.notes.items import Item, has_expired
from memoryd.notes.tags import REMEMBERED_HEADINGS, class_of_heading, spell, without_tags
from memoryd.redaction.secrets import mask_secrets, reportable_secrets
from memoryd.system.paths import CORE_FILES, MEMORY_FOLDER, SESSION_STATE
from memoryd.text.stopwords import ENGLISH
from memoryd.text.terms import is_cjk, terms
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing import daily_log

_TITLE_CHARS = 40
_SIMILAR_SHARE = 0.6


def _fields_of(request: RememberRequest) -> dict[str, str]:
    """Return the labelled fields that were given, in the order in which an entry has them."""
    fields = {
        "outcome": request.outcome,
        "cause": request.cause,
        "fix": request.fix,
        "files": ", ".join(f"`{daily_log.one_line(file)}`" for file in request.files),
        "rule": request.rule,
        "next": request.next,
    }
    return {name: value for name, value in fields.items() if value}


def remember(
    request: RememberRequest, workspace: Workspace, journal: Journal, now: datetime
) -> RememberResult:
    if sum(map(bool, (request.priority, request.lesson, request.state))) > 1:
        raise UsageError("Give one of priority, lesson and state: each is a different place to write.")
    if request.because and not request.priority:
        raise UsageError("because gives the reasons for a priority. Add the priority, or leave it out.")
    writer = _Writer(request, workspace, journal, now)
    if request.priority:
        write = writer.to_core
    elif request.lesson:
        write = writer.to_lessons
    elif request.state:
        write = writer.to_state
    else:
        write = writer.to_log
    result = journal.retrying(write)
    said = "\n".join([request.title or "", request.text, *_fields_of(request).values()])
    warnings = _secret_warnings(said, f"{result['path']}:{result['line']}")
    return result | {"warnings": warnings + result["warnings"]}


def _secret_warnings(said: str, place: str) -> list[str]:
    return [
        f"{place} now holds a likely secret ({name}). Notes reach agents and git, "
        "so take it out, and write down where it is kept instead."
        for name in dict.fromkeys(secret.name_in(said) for secret in reportable_secrets(said))
    ]


def _result(path: str, line: int, text: str, written: bool) -> RememberResult:
    """`text` is what stands at `line`."""
    last = line + text.rstrip().count("\n")
    return {
        "path": path,
        "line": line,
        "endLine": last,
        "written": written,
        "changedPaths": [path],
        "warnings": [],
    }


class _Writer:
    def __init__(
        self, request: RememberRequest, workspace: Workspace, journal: Journal, now: datetime
    ) -> None:
        self._request = request
        self._fields = _fields_of(request)
        self._workspace = workspace
        self._team = Team(workspace)  # once, since it may ask git
        self._journal = journal
        self._now = now
        self._title = daily_log.one_line(request.title or "")

    @property
    def _chinese(self) -> bool:
        return daily_log.writes_chinese(
            self._workspace, self._team, self._now.date(), f"{self._title} {self._request.text}"
        )

    def _field_lines(self) -> str:
        chinese = bool(self._fields) and self._chinese
        return "".join(daily_log.bullet(labelled(*field, chinese)) for field in self._fields.items())

    def to_log(self) -> RememberResult:
        body = daily_log.bullet(self._request.text) + self._field_lines()
        title = self._title or (_opening(self._request.text) if self._fields else "")
        log = daily_log.open_log(self._workspace, self._team, self._now.date(), title + body)
        if line := daily_log.repeat_in_log(log, body, title):
            return _result(log.path, line, body, written=False)
        line = daily_log.add_to_log(self._workspace, self._journal, log, self._now, body, title)
        return _result(log.path, line, body, written=True)

    def to_core(self) -> RememberResult:
        request, workspace, today = self._request, self._workspace, self._now.date()
        assert request.priority
        priority = int(request.priority[1])
        if len(set(request.because)) < 2:
            reasons = "".join(f"\n  {name}: {meaning}" for name, meaning in REASONS.items())
            raise MemorydError(
                f"The core file is read into every conversation, so an item needs two or more of these "
                f"in `because`:{reasons}\n"
                "With fewer, leave out the priority: it then goes to today's log, where a search finds it."
            )
        path = next((p for p in CORE_FILES if os.path.lexists(workspace.file(p))), CORE_FILES[0])
        core = daily_log.open_note(workspace, path, "# Memory\n")
        text = f"{self._title}: {request.text}" if self._title else request.text
        children = "".join(f"  {line}\n" for line in self._field_lines().splitlines())
        similar = _similar(core, text, children, self._now)
        assert core.policy
        expires = today + core.policy.lifetime(priority) if priority else None
        section = _section_in_core(core, priority)
        twin = _twin(
            core, section, priority, daily_log.bullet(f"{spell(priority, None)} {text.strip()}") + children
        )
        ends_sooner = twin and _ends_before(twin, expires)
        if twin and section and not ends_sooner and not core.text[twin.end : section[1]].strip():
            line = core.lines.number_at(twin.start) + 1
            return _result(path, line, core.text[twin.start : twin.end], written=False) | {"similar": similar}
        if not twin and (same := _same_elsewhere(core, section, similar, priority, expires)):
            return _result(path, same["line"], same["text"], written=False) | {"similar": similar}
        if twin:  # it moves to the end: what was said since may have contradicted it
            expires = expires if ends_sooner else twin.expires
            core = core.without(twin.start, twin.end)
            section = _section_in_core(core, priority)
            similar = _similar(core, text, children, self._now)
        item = daily_log.bullet(f"{spell(priority, expires)} {text.strip()}") + children
        if section:
            line = daily_log.add(workspace, self._journal, core, item, section[1])
        else:
            line = (
                daily_log.add(
                    workspace, self._journal, core, f"## {REMEMBERED_HEADINGS[self._chinese]}\n\n{item}"
                )
                + 2
            )
        return _result(path, line, item, True) | {
            "expires": expires.isoformat() if expires else None,
            "similar": similar,
        }

    def to_lessons(self) -> RememberResult:
        request, team = self._request, self._team
        lesson: Json = {
            "title": self._title,
            "lesson": request.text.strip(),
            **self._fields,
            "files": list(request.files),
        }
        lesson = {name: value for name, value in lesson.items() if value}
        text = json.dumps({"date": self._now.date().isoformat()} | lesson, ensure_ascii=False)
        # A file for each member, so that two clones never append to one.
        name = team.user if team.log_folder != MEMORY_FOLDER else "lessons"
        lessons = daily_log.open_with_room(self._workspace, f"{MEMORY_FOLDER}/lessons/{name}.jsonl", "", text)
        for last in list(read_records(lessons.text))[-1:]:
            if isinstance(last.value, dict) and last.value | {"date": None} == lesson | {"date": None}:
                return _result(lessons.path, last.line, text, written=False)
        return _result(lessons.path, daily_log.add(self._workspace, self._journal, lessons, text), text, True)

    def to_state(self) -> RememberResult:
        workspace = self._workspace
        places = (SESSION_STATE, posixpath.basename(SESSION_STATE))  # some agents keep it at the root
        path = next((place for place in places if OpenNote.if_there(workspace, place)), SESSION_STATE)
        state = daily_log.open_note(workspace, path, "", replacing=True)
        parts = (
            f"# {self._title}" if self._title else "",
            self._request.text.strip(),
            self._field_lines().strip(),
        )
        text = defuse_conflict_markers("\n\n".join(filter(None, parts)) + "\n")
        result = _result(state.path, 1, text, written=state.decoded.plain != text)
        if not result["written"]:
            return result
        copies = []
        if state.text.strip():  # even what looks like a template
            old = daily_log.quoted(state.text)
            log = daily_log.open_log(workspace, self._team, self._now.date(), old)
            if Privacy(workspace).would_leak(state.path, log.path):
                copies.append(Archive(workspace).admit(state, state.text, self._now.date(), 0)[1])
                result["changedPaths"].append(copies[0].path)
            else:
                title = "此前的会话状态" if self._chinese else "Earlier session state"
                if not daily_log.repeat_in_log(log, old, title):  # from a try that failed after this step
                    daily_log.add_to_log(workspace, self._journal, log, self._now, old, title)
                result["changedPaths"].append(log.path)
                result["warnings"] = _secret_warnings(state.text, f"{log.path}, which quotes the old state,")
        daily_log.write(workspace, self._journal, state, text, *copies)
        return result


def _opening(text: str) -> str:
    """A title for an entry that has none, cut between words. A tag in it would govern the section."""
    line = daily_log.one_line(mask_secrets(without_tags(text)))
    return line if len(line) <= _TITLE_CHARS else re.sub(r" [!-~]*$", "", line[: _TITLE_CHARS + 1])


def _section_in_core(core: OpenNote, priority: int) -> tuple[int, int] | None:
    """The span of the text under the heading for this priority, or else under our own."""
    headings = [node for node in core.outline.nodes if node.opens_section]
    fitting = [h for h in headings if class_of_heading(h.title) == priority]
    fitting += [h for h in headings if h.title in REMEMBERED_HEADINGS]
    if not fitting:
        return None
    start = fitting[0].start
    return start, next((h.start for h in headings if h.start > start), len(core.text))


def _twin(core: OpenNote, section: tuple[int, int] | None, priority: int, item: str) -> Item | None:
    """The item in `section` that has this priority and, but for its dates, the text of `item`."""
    start, end = section or (0, 0)
    for other in reversed(core.items):
        if other.kind == "item" and start <= other.start < end and other.tag.priority == priority:
            undated = (
                core.text[other.start : other.tag.start]
                + spell(priority, None)
                + core.text[other.tag.end : other.end]
            )
            as_we_write = core.text[other.tag.start : other.tag.end] == spell(priority, other.expires)
            if as_we_write and undated.replace("\r\n", "\n").rstrip() == item.rstrip():
                return other
    return None


def _same_elsewhere(
    core: OpenNote,
    section: tuple[int, int] | None,
    similar: list[SimilarItem],
    priority: int,
    expires: date | None,
) -> SimilarItem | None:
    """An equal item that the user has filed under another heading, if it makes a new one needless.

    It doesn't if it expires sooner, or if something on its subject stands below it or was remembered since.
    """
    start, end = section or (0, 0)
    remembered = _words(core.text[start:end].partition("\n")[2])
    items = {core.lines.number_at(item.start) + 1: item for item in core.items}
    for found in similar:
        item = items.get(found["line"])
        serves = found["same"] and item and item.tag.priority == priority and not _ends_before(item, expires)
        if item and serves:
            headings = (n.start for n in core.outline.nodes if n.opens_section and n.start >= item.end)
            below = _words(core.text[item.end : next(headings, len(core.text))])
            if not (remembered | below) & _words(found["text"]):
                return found
    return None


def _ends_before(item: Item, day: date | None) -> bool:
    return day is not None and has_expired(item.expires, day)


def _words(text: str) -> set[str]:
    found = terms(without_tags(text))
    return {term for term in found if term not in ENGLISH and (len(term) > 1 or not is_cjk(term))}


def _bare(item: str) -> str:
    return re.sub(r"^(?:[-*] )+", "", daily_log.one_line(without_tags(item)))


def _similar(core: OpenNote, text: str, children: str, now: datetime) -> list[SimilarItem]:
    """The live items that share most of their words with `text`, the closest first."""
    words = _words(text)
    scored: list[tuple[float, int, SimilarItem]] = []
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
