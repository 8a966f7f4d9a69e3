"""Read and compare the notes that say what holds: the core files, the lessons and the topic files."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date

from memoryd.journal.open_note import OpenNote
from memoryd.lint.review.claims import Claim, read_claims
from memoryd.lint.review.pairs import find_duplicates
from memoryd.lint.review.sections import (
    Section,
    find_oversized_sections,
    find_repeated_sections,
    leaf_sections,
)
from memoryd.lint.review.subjects import Vocabulary
from memoryd.notes.formats.conflicts import find_conflicts as find_conflict_markers
from memoryd.redaction.secrets import MASK, mask_secrets
from memoryd.system.paths import CORE_FILES, SESSION_STATE
from memoryd.workspace.files import Fingerprint, UnreadableNoteError
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace

_KEPT_ROLES = ("lesson", "rule", "note")
# These limits bound the time of a review.
_MAX_KEPT_BYTES = 500_000
_MAX_TOPIC_FILE_BYTES = 100_000


class KeptNotes:
    """Holds one version of these notes, and what can be found in them without git or the logs."""

    def __init__(
        self, workspace: Workspace, files: dict[str, Fingerprint], today: date, pause: Callable[[], None]
    ) -> None:
        self.files = files
        opened = filter(None, (open_note(workspace, path) for path in files))
        # Both sides of a merge conflict would look like duplicates, and no command changes such a note.
        notes = [masked(workspace, note) for note in opened if not find_conflict_markers(note.text)]
        self.claims: list[Claim] = []
        for note in notes:
            pause()
            # A claim with a masked value can't be compared, or be written again by a command.
            self.claims += [claim for claim in read_claims(note, today) if MASK not in claim.text]
        self.vocabulary = Vocabulary([claim.words for claim in self.claims])
        self.findings = list(find_duplicates(self.claims, self.vocabulary))

        pause()
        cores = [note for note in notes if note.path in CORE_FILES]
        self.core_texts = {note.path: note.text for note in cores}
        self.sections: list[Section] = [section for note in cores for section in leaf_sections(note, today)]
        self.findings += find_repeated_sections(self.sections, self.vocabulary)
        self.findings += find_oversized_sections(cores, workspace, today)


def open_note(workspace: Workspace, path: str) -> OpenNote | None:
    """Open a note, or return None if it can't be read. `status` and `check` report that."""
    try:
        return OpenNote(workspace, path)
    except (OSError, UnreadableNoteError):
        return None


def masked(workspace: Workspace, note: OpenNote) -> OpenNote:
    return OpenNote(workspace, note.path, opening=mask_secrets(note.text))


def kept_paths(workspace: Workspace, files: Mapping[str, Fingerprint], team: Team) -> Iterator[str]:
    """Yield the core files, and then the lessons and topic files, newest first. A file comes only once."""
    others = []
    for path, (size, modified, *_) in files.items():
        is_kept = workspace.areas.of(path).role in _KEPT_ROLES and workspace.areas.policy(path) is not None
        if is_kept and path != SESSION_STATE and size <= _MAX_TOPIC_FILE_BYTES and team.may_change(path):
            others.append((-modified, path))
    seen = set()
    room = _MAX_KEPT_BYTES
    for path in [*filter(files.__contains__, CORE_FILES), *(path for _, path in sorted(others))]:
        real_path = workspace.scope.real_file(path)
        if real_path not in seen and room > 0:
            seen.add(real_path)
            room -= files[path][0]
            yield path
