"""Write something down: in today's log, the core file, the lessons or the session state.

Each step has a module of its own. `placement` finds the note and the place in it, `wording` makes the text,
`repeats` tells whether the note has that text already, and `note_writes` writes it. This module joins them.
"""

from dataclasses import dataclass
from datetime import date, datetime
from functools import partial

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import REASONS
from memoryd.api.writing import RememberRequest, RememberResult
from memoryd.janitor.archive import Archive
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.redaction.secrets import reportable_secrets
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing import note_writes, placement, repeats
from memoryd.writing.daily_log import add_to_log, quoted
from memoryd.writing.language import writes_chinese
from memoryd.writing.wording import Wording


def remember(
    request: RememberRequest, workspace: Workspace, journal: Journal, now: datetime
) -> RememberResult:
    """Write the request's text where it belongs, unless it is there already, and return its place."""
    check_request(request)
    team = Team(workspace)  # made once, because it may ask git
    wording = Wording(request, partial(writes_chinese, workspace, team, now.date()))
    writer = Writer(wording, workspace, team, journal, now)
    if request.priority:
        priority = int(request.priority.removeprefix("P"))
        result = journal.retrying(lambda: writer.to_core(priority))
    elif request.lesson:
        result = journal.retrying(writer.to_lessons)
    elif request.state:
        result = journal.retrying(writer.to_state)
    else:
        result = journal.retrying(writer.to_log)
    warnings = _secret_warnings(wording.all_input(), f"{result['path']}:{result['line']}")
    result["warnings"] = warnings + result["warnings"]
    return result


def check_request(request: RememberRequest) -> None:
    """Raise if the options conflict, or if an item for the core file has too few reasons."""
    places = [place for place in (request.priority, request.lesson, request.state) if place]
    if len(places) > 1:
        raise UsageError("Give one of priority, lesson and state: each is a different place to write.")
    if request.because and not request.priority:
        raise UsageError("`because` gives the reasons for a priority. Add the priority, or leave it out.")
    if request.priority and len(set(request.because)) < 2:
        reasons = "".join(f"\n  {name}: {meaning}" for name, meaning in REASONS.items())
        raise MemorydError(
            "The core file is read into every conversation, so an item needs two or more of these "
            f"in `because`:{reasons}\n"
            "With fewer, leave out the priority: it then goes to today's log, where a search finds it."
        )


@dataclass(frozen=True)
class Writer:
    """Writes one request's text. Each `to_` method reads its note anew, so the journal can retry it."""

    wording: Wording
    workspace: Workspace
    team: Team
    journal: Journal
    now: datetime

    def to_log(self) -> RememberResult:
        """Add the text to today's log, unless the log ends with it."""
        body = self.wording.log_body()
        title = self.wording.log_title()
        log = placement.open_log(self.workspace, self.team, self.now.date(), title + body)
        if line := repeats.repeat_in_log(log, body, title):
            return _result(log.path, line, body, written=False)
        line = add_to_log(self.workspace, self.journal, log, self.now, body, title)
        return _result(log.path, line, body, written=True)

    def to_core(self, priority: int) -> RememberResult:
        """Add the text to the core file as a tagged item, unless an equal item makes that needless."""
        today = self.now.date()
        core = placement.open_core(self.workspace)
        item = self.wording.core_item(priority)
        expires = _default_expiry(core, priority, today)
        similar = repeats.similar_items(core, item, today)
        earlier = repeats.earlier_copy(core, item)
        if earlier:
            if repeats.is_current(core, earlier, priority, expires):
                line = core.lines.number_at(earlier.start) + 1
                text = core.text[earlier.start : earlier.end]
                return _result(core.path, line, text, written=False) | {"similar": similar}
            # The item moves to the end, because what was written since may have contradicted it.
            if not repeats.expires_before(earlier, expires):
                expires = earlier.expires
            core = core.without(earlier.start, earlier.end)
            similar = repeats.similar_items(core, item, today)
        elif filed := repeats.filed_copy(core, similar, priority, expires):
            return _result(core.path, filed["line"], filed["text"], written=False) | {"similar": similar}

        text = item.markdown(expires)
        line = self.add_to_core(core, priority, text)
        result = _result(core.path, line, text, written=True) | {"expires": None, "similar": similar}
        if expires:
            result["expires"] = expires.isoformat()
        return result

    def add_to_core(self, core: OpenNote, priority: int, text: str) -> int:
        """Put `text` at the end of its priority's section, or in a new section. Return its first line."""
        if section := placement.core_section(core, priority):
            return note_writes.add(self.workspace, self.journal, core, text, section.end)
        heading = self.wording.core_heading()
        return note_writes.add_section(self.workspace, self.journal, core, heading, text)

    def to_lessons(self) -> RememberResult:
        """Add the text to the lessons as one line of JSON, unless the last lesson is the same."""
        text = self.wording.lesson_line(self.now.date())
        lessons = placement.open_lessons(self.workspace, self.team, text)
        if line := repeats.repeat_in_lessons(lessons, text):
            return _result(lessons.path, line, text, written=False)
        line = note_writes.add(self.workspace, self.journal, lessons, text)
        return _result(lessons.path, line, text, written=True)

    def to_state(self) -> RememberResult:
        """Replace the session state, and keep the old one in today's log.

        If that would put private text into git, the old state goes to the archive instead.
        """
        today = self.now.date()
        state = placement.open_state(self.workspace)
        text = self.wording.state_text()
        if state.decoded.plain == text:
            return _result(state.path, 1, text, written=False)
        result = _result(state.path, 1, text, written=True)
        copies = []
        if state.text.strip():  # keep even what looks like a template
            quote = quoted(state.text)
            log = placement.open_log(self.workspace, self.team, today, quote)
            if Privacy(self.workspace).would_leak(state.path, log.path):
                _, copy = Archive(self.workspace).admit(state, state.text, today, 0)
                copies.append(copy)
                result["changedPaths"].append(copy.path)
            else:
                self._log_old_state(log, quote)
                result["changedPaths"].append(log.path)
                result["warnings"] = _secret_warnings(state.text, f"{log.path}, which quotes the old state,")
        note_writes.write(self.workspace, self.journal, state, text, *copies)
        return result

    def _log_old_state(self, log: OpenNote, quote: str) -> None:
        title = self.wording.old_state_title()
        if not repeats.repeat_in_log(log, quote, title):  # an earlier try may have failed after this step
            add_to_log(self.workspace, self.journal, log, self.now, quote, title)


def _default_expiry(core: OpenNote, priority: int, today: date) -> date | None:
    """Return the last day of an item that is written today. A P0 item has none."""
    if priority == 0:
        return None
    assert core.policy
    return today + core.policy.lifetime(priority)


def _secret_warnings(text: str, place: str) -> list[str]:
    """Return one warning for each kind of secret in `text`, which now stands at `place`."""
    names = dict.fromkeys(secret.name_in(text) for secret in reportable_secrets(text))
    return [
        f"{place} now holds a likely secret ({name}). Notes reach agents and git, "
        "so take it out, and write down where it is kept instead."
        for name in names
    ]


def _result(path: str, line: int, text: str, written: bool) -> RememberResult:
    """Return the result which says that `text` starts at `line` of the note."""
    return {
        "path": path,
        "line": line,
        "endLine": line + text.rstrip().count("\n"),
        "written": written,
        "changedPaths": [path],
        "warnings": [],
    }
