"""Run the detectors over a workspace, as it is on the disk. Only what has changed is read again."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from memoryd.api.errors import UsageError
from memoryd.api.review import ReviewRequest, ReviewResult
from memoryd.janitor.archive import read_entry
from memoryd.janitor.matching import match_key
from memoryd.janitor.plan import SOON
from memoryd.janitor.targets import Targets
from memoryd.lint.review.dismissals import Dismissals
from memoryd.lint.review.findings import Finding, distinct, not_dismissed, ranked
from memoryd.lint.review.history import History
from memoryd.lint.review.kept import KeptNotes, kept_paths, masked, open_note
from memoryd.lint.review.outdated import Facts, Mention
from memoryd.lint.review.pairs import find_conflicts
from memoryd.lint.review.paths import RemovedPaths
from memoryd.lint.review.single_notes import find_expiring, find_secrets
from memoryd.lint.review.worklist import work_list
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.formats.replaces import read_marks
from memoryd.notes.items import has_expired
from memoryd.notes.tags import find_tags
from memoryd.system.paths import CORE_FILES
from memoryd.text.dates import find_date
from memoryd.workspace.areas import is_abstract, is_conversation
from memoryd.workspace.files import Fingerprint
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_MAX_LOG_BYTES = 1_000_000  # Only the newest logs are compared with the core files.
# Each daemon counts when it starts, without being asked. So a count reads only this much of the newest notes.
MAX_COUNTED_BYTES = 4_000_000


@dataclass
class _NoteReview:
    """What was found in one version of a note."""

    secrets: list[Finding] = field(default_factory=list)
    expiring: list[Finding] = field(default_factory=list)
    replaced: set[tuple[str, int]] = field(default_factory=set)  # the log lines that its marks name
    correction: tuple[date, str] | None = None  # in the archive: when a core item was replaced, and by what


class Reviewer:
    """Finds what needs a decision, and caches its work in memory. One thread at a time may use it."""

    def __init__(self, dismissals: Dismissals, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called between the steps of the work. It may sleep, so that other threads can run."""
        self._dismissals = dismissals
        self._pause = pause
        self._basis: tuple[Workspace, date] | None = None
        # Most notes have nothing to keep, so a hash of the path and the fingerprint stands for each version.
        self._reviewed: set[int] = set()
        self._notes: dict[str, _NoteReview] = {}  # only those in which something was found
        self._kept: KeptNotes | None = None
        self._facts = Facts([])
        self._mentions: dict[str, tuple[Fingerprint, list[Mention]]] = {}
        self._history: History | None = None
        self._conflicts: list[Finding] | None = None

    def review(self, request: ReviewRequest, workspace: Workspace, today: date) -> ReviewResult:
        """Dismiss the finding that the request names, if any, and return the work list."""
        found = self._find(workspace, today)
        dismissed = None
        if request.dismiss is not None:
            dismissed = self._dismiss(request.dismiss, found)
        findings = self._open(found)
        shown = work_list(findings[: request.max_results], Targets(workspace, Team(workspace)))
        result: ReviewResult = {"findings": shown, "total": len(findings)}
        if dismissed:
            result["dismissed"] = dismissed
        return result

    def count(self, workspace: Workspace, today: date) -> int:
        """Return how many findings a review would have. Older notes count only after a review."""
        return len(self._open(self._find(workspace, today, newest_only=True)))

    def _open(self, found: list[Finding]) -> list[Finding]:
        return ranked(not_dismissed(found, set(self._dismissals.ids())))

    def _dismiss(self, written: str, found: list[Finding]) -> str:
        finding_id = written.strip().lower()
        if finding_id in self._dismissals.ids():
            return finding_id
        if all(finding.id != finding_id for finding in found):
            raise UsageError(
                f"No finding has the id {written[:40]!r}, so nothing was dismissed. An id changes with its "
                "text: `memoryd review` lists the present ones."
            )
        self._dismissals.add(finding_id)
        return finding_id

    def _find(self, workspace: Workspace, today: date, newest_only: bool = False) -> list[Finding]:
        workspace.scope.presence.require()
        if self._basis != (workspace, today):  # The config and the day decide what has expired.
            self._basis = (workspace, today)
            self._reviewed = set()
            self._kept = None
        files = {
            path: seen for path, seen in workspace.scope.scan().files.items() if not is_conversation(path)
        }
        team = Team(workspace)
        to_review = files
        if newest_only:
            known = {path: seen for path, seen in files.items() if hash((path, seen)) in self._reviewed}
            to_review = known | dict(_newest_notes(files))
        self._review_notes(workspace, to_review, today)
        replaced = {line for note in self._notes.values() for line in note.replaced}
        findings = []
        for note in self._notes.values():
            findings += note.secrets
            findings += [finding for finding in note.expiring if finding.subject[:2] not in replaced]

        kept = self._read_kept(
            workspace, {path: files[path] for path in kept_paths(workspace, files, team)}, today
        )
        head = workspace.git.head()
        if self._history is None or self._history.head != head:
            self._history = History(workspace.git, head)
            self._conflicts = None
        if self._conflicts is None:
            self._pause()
            self._conflicts = list(find_conflicts(kept.claims, kept.vocabulary, self._history))
        findings += kept.findings + self._conflicts
        findings += RemovedPaths(workspace, self._history).findings(kept.claims, kept.sections)

        mentions = [
            mention
            for mention in self._read_logs(workspace, files, today)
            if mention.place[:2] not in replaced
        ]
        corrections = sorted(note.correction for note in self._notes.values() if note.correction)
        corrected = {key: day for day, key in corrections}
        findings += self._facts.findings(mentions, self._history, corrected, Privacy(workspace))
        return distinct(finding for finding in findings if team.may_change(finding.subject.path))

    def _review_notes(self, workspace: Workspace, files: Mapping[str, Fingerprint], today: date) -> None:
        """Review the notes that are new or have changed, and forget those that are gone."""
        notes = {}
        nothing = _NoteReview()
        for path, fingerprint in files.items():
            if hash((path, fingerprint)) in self._reviewed:
                review = self._notes.get(path, nothing)
            else:
                review = self._review_note(workspace, path, today)
            if review != nothing:
                notes[path] = review
        self._notes = notes
        self._reviewed = set(map(hash, files.items()))

    def _review_note(self, workspace: Workspace, path: str, today: date) -> _NoteReview:
        self._pause()
        review = _NoteReview()
        note = open_note(workspace, path)
        if note is None or is_abstract(path):
            return review
        review.secrets += find_secrets(note)
        review.replaced = {(mark.old_path, mark.old_line) for mark in read_marks(note.text)}
        review.correction = _correction(workspace, path)
        may_have_tags = is_jsonl(path) or any(find_tags(note.text))  # Most notes need not be parsed.
        if (
            note.policy
            and may_have_tags
            and any(has_expired(item.expires, today + SOON) for item in note.items)
        ):
            is_log = workspace.areas.of(path).role == "log"
            review.expiring += find_expiring(masked(workspace, note), note.policy, is_log, today)
        return review

    def _read_kept(self, workspace: Workspace, files: dict[str, Fingerprint], today: date) -> KeptNotes:
        """Read the kept notes if one has changed, and drop what was worked out from their old text."""
        if self._kept and self._kept.files == files:
            return self._kept
        kept = KeptNotes(workspace, files, today, self._pause)
        if self._kept is None or self._kept.core_texts != kept.core_texts:
            self._facts = Facts([claim for claim in kept.claims if claim.path in CORE_FILES])
            self._mentions = {}
        self._conflicts = None
        self._kept = kept
        return kept

    def _read_logs(
        self, workspace: Workspace, files: Mapping[str, Fingerprint], today: date
    ) -> list[Mention]:
        """Return what the newest logs say on the subjects of the core files."""
        by_log = {}
        for day, path in _newest_logs(workspace, files):
            if path in self._mentions and self._mentions[path][0] == files[path]:
                by_log[path] = self._mentions[path]
            elif self._facts and (log := open_note(workspace, path)):
                self._pause()
                by_log[path] = (files[path], list(self._facts.mentions_in(log, day, today, self._pause)))
        self._mentions = by_log
        return [mention for _, found in by_log.values() for mention in found]


def _correction(workspace: Workspace, path: str) -> tuple[date, str] | None:
    """If this is the archive entry of a replaced core item, return its day and the key of its successor."""
    try:
        entry = read_entry(workspace, path)
    except ValueError:
        return None
    if entry.replaced_by and entry.source in CORE_FILES:
        return entry.expired, match_key(entry.replaced_by)
    return None


def _newest_notes(files: Mapping[str, Fingerprint]) -> Iterator[tuple[str, Fingerprint]]:
    """Yield the core files, and then the notes that were changed last, up to `MAX_COUNTED_BYTES`."""
    room = MAX_COUNTED_BYTES
    for path in sorted(files, key=lambda path: (path in CORE_FILES, files[path][1]), reverse=True):
        if room <= 0:
            return
        room -= files[path][0]
        yield path, files[path]


def _newest_logs(workspace: Workspace, files: Mapping[str, Fingerprint]) -> Iterator[tuple[date, str]]:
    paths = [path for path in files if workspace.areas.of(path).role == "log"]
    logs = [(day, path) for path in paths if (day := find_date(path))]
    room = _MAX_LOG_BYTES
    for day, path in sorted(logs, reverse=True):
        if room <= 0:
            return
        room -= files[path][0]
        yield day, path
