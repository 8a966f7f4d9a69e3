"""Write something down: in today's log, the core file, the lessons or the session state.

Each step has a module of its own. `placement` finds the note and the place in it, `wording` makes the text,
`repeats` tells whether the note has that text already, and `note_writes` writes it. `replace` puts it in the
place of an old item, and `similar` finds the core items that it may correct. This module joins them.
"""

import dataclasses
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import REASONS
from memoryd.api.writing import RememberRequest, RememberResult
from memoryd.janitor.archive import Archive
from memoryd.janitor.successors import words_of
from memoryd.janitor.targets import Targets
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.replaces import format_mark
from memoryd.notes.items import Item
from memoryd.redaction.secrets import reportable_secrets
from memoryd.text.periods import read_day
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing import note_writes, placement, repeats
from memoryd.writing.daily_log import add_to_log, quoted
from memoryd.writing.forms import starts_with_heading
from memoryd.writing.language import writes_chinese
from memoryd.writing.replace import Replacer
from memoryd.writing.replaced_target import ReplacedTarget
from memoryd.writing.similar import SimilarItems
from memoryd.writing.wording import Wording

_MAX_STATE_LINES = 50


def remember(
    request: RememberRequest, workspace: Workspace, journal: Journal, now: datetime
) -> RememberResult:
    """Write the request's text where it belongs, unless it is there already, and return its place."""
    check_request(request)
    today = now.date()
    team = Team(workspace)  # made once, because it may ask git
    wording = Wording(request, partial(writes_chinese, workspace, team, today), _read_until(request, today))
    writer = Writer(wording, workspace, team, journal, now)
    if not request.replaces:
        result = journal.retrying(partial(writer.add, request))
    elif Targets(workspace, team).is_address(request.replaces):
        # This is never retried, because in a changed note the address could mean other text.
        with journal.lock:
            result = writer.replace(request, request.replaces)
    else:
        result = journal.retrying(partial(writer.replace, request, request.replaces))
    if wording.until:
        result["expires"] = wording.until.isoformat()
    written = (result["path"], result["line"], result["endLine"])
    result["similar"] = SimilarItems(workspace, team, today).to(_statements(request), written)
    warnings = _secret_warnings(wording.all_input(), f"{result['path']}:{result['line']}")
    result["warnings"] = warnings + result["warnings"]
    return result


def check_request(request: RememberRequest) -> None:
    """Raise if the options conflict, or if a new item for the core file has too few reasons."""
    places = [place for place in (request.priority, request.lesson, request.state) if place]
    if len(places) > 1:
        raise UsageError("Give one of priority, lesson and state: each is a different place to write.")
    if request.replaces and request.state:
        raise UsageError("state replaces the whole session state. Give one of state and replaces.")
    if request.until is not None and request.priority == "P0":
        raise UsageError("until gives a last day, but P0 is kept for ever. Use P1 or P2, or give no day.")
    if request.replaces:
        return  # an item that takes another's place has that one's reasons
    if request.because and not request.priority:
        raise UsageError("`because` gives the reasons for a priority. Add the priority, or leave it out.")
    _require_reasons(request)


def _require_reasons(request: RememberRequest) -> None:
    if request.priority and len(set(request.because)) < 2:
        reasons = "".join(f"\n  {name}: {meaning}" for name, meaning in REASONS.items())
        raise MemorydError(
            "The core file is read into every conversation, so an item needs two or more of these "
            f"in `because`:{reasons}\n"
            "With fewer, leave out the priority: it then goes to today's log, where a search finds it."
        )


def _read_until(request: RememberRequest, today: date) -> date | None:
    if request.until is None:
        return None
    until = read_day("until", request.until)
    if until < today:
        raise UsageError(
            f"until is {until}, in the past: the text would be hidden at once. Give a later day."
        )
    return until


def _statements(request: RememberRequest) -> list[RememberRequest]:
    """Return a request for each thing that this one states. A session state has one on each line."""
    if not request.state:
        return [request]
    lines = (words_of("", line) for line in request.text.splitlines()[:_MAX_STATE_LINES])
    return [RememberRequest(line) for line in lines if line and not starts_with_heading(line)]


@dataclass(frozen=True)
class Writer:
    """Writes one request's text. Each `to_` method reads its note anew, so the journal can retry it."""

    wording: Wording
    workspace: Workspace
    team: Team
    journal: Journal
    now: datetime

    def add(self, request: RememberRequest) -> RememberResult:
        """Write the text to the place that the request names."""
        if self.wording.priority is not None:
            return self.to_core(self.wording.priority)
        if request.lesson:
            return self.to_lessons()
        if request.state:
            return self.to_state()
        return self.to_log()

    def replace(self, request: RememberRequest, written: str) -> RememberResult:
        """Put the text in the target's place. A log is history, so there the text only names the old line."""
        replacer = Replacer(self.wording, self.workspace, self.journal, self.now.date())
        finder = ReplacedTarget(self.workspace, self.team, replacer.says_new_text)
        target = finder.find(written)
        if not finder.is_in_log(target):
            return replacer.replace(target, written)
        goes_to_log = not request.priority and not request.lesson
        if goes_to_log and replacer.stands_in_log(target):
            return note_writes.result(target.note.path, target.line, target.text, written=False)
        _require_reasons(request)
        wording = self.wording.marked(format_mark(target.note.path, target.line))
        result = dataclasses.replace(self, wording=wording).add(request)
        result["replaced"] = target.taken(None)
        return result

    @property
    def _must_expire(self) -> bool:
        return self.wording.until is not None

    def to_log(self) -> RememberResult:
        """Add the text to today's log, unless the log ends with it."""
        body = self.wording.log_body()
        title = self.wording.log_title()
        log = placement.open_log(self.workspace, self.team, self.now.date(), title + body)
        if line := repeats.repeat_in_log(log, body, title):
            return note_writes.result(log.path, line, body, written=False)
        line = add_to_log(self.workspace, self.journal, log, self.now, body, title, self._must_expire)
        return note_writes.result(log.path, line, body, written=True)

    def to_core(self, priority: int) -> RememberResult:
        """Add the text to the core file as a tagged item, unless an equal item makes that needless."""
        core = placement.open_core(self.workspace)
        item = self.wording.core_item(priority, core.has_entries)
        until = self.wording.until
        expires = until or _default_expiry(core, priority, self.now.date())
        if earlier := repeats.earlier_copy(core, item):
            if until in (None, earlier.expires) and repeats.is_current(core, earlier, priority, expires):
                return _already_in(core, earlier)
            # The item moves to the end, because what was written since may have contradicted it.
            if not until and not repeats.expires_before(earlier, expires):
                expires = earlier.expires
            core = core.without(earlier.start, earlier.end)
        elif (filed := repeats.filed_copy(core, item, expires)) and until in (None, filed.expires):
            return _already_in(core, filed)

        text = item.markdown(expires)
        line = self.add_to_core(core, priority, text)
        result = note_writes.result(core.path, line, text, written=True)
        result["expires"] = None
        if expires:
            result["expires"] = expires.isoformat()
        return result

    def add_to_core(self, core: OpenNote, priority: int, text: str) -> int:
        """Put `text` at the end of its priority's section, or in a new section. Return its first line."""
        if section := placement.core_section(core, priority):
            return note_writes.add(self.workspace, self.journal, core, text, section.end, self._must_expire)
        heading = self.wording.core_heading()
        return note_writes.add_section(self.workspace, self.journal, core, heading, text, self._must_expire)

    def to_lessons(self) -> RememberResult:
        """Add the text to the lessons as one line of JSON, unless the last lesson is the same."""
        text = self.wording.lesson_line(self.now.date())
        lessons = placement.open_lessons(self.workspace, self.team, text)
        if line := repeats.repeat_in_lessons(lessons, text):
            return note_writes.result(lessons.path, line, text, written=False)
        line = note_writes.add(self.workspace, self.journal, lessons, text, must_expire=self._must_expire)
        return note_writes.result(lessons.path, line, text, written=True)

    def to_state(self) -> RememberResult:
        """Replace the session state, and keep the old one in today's log.

        If that would put private text into git, the old state goes to the archive instead.
        """
        today = self.now.date()
        state = placement.open_state(self.workspace)
        text = self.wording.state_text()
        if state.decoded.plain == text:
            return note_writes.result(state.path, 1, text, written=False)
        if self._must_expire:
            note_writes.require_expiry(state, text, 1)
        result = note_writes.result(state.path, 1, text, written=True)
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


def _already_in(core: OpenNote, item: Item) -> RememberResult:
    line = core.lines.number_at(item.start) + 1
    return note_writes.result(core.path, line, core.text[item.start : item.end], written=False)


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
