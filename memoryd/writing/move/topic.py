"""Choose the topic file, and check that the text may go there."""

import os
import re
import unicodedata
from functools import partial

from memoryd.api.errors import MemorydError, UsageError
from memoryd.journal.open_note import OpenNote
from memoryd.links.resolver import Resolver, fold_case, folder_of, folders_above
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.system import writes
from memoryd.system.paths import CORE_FILES, CORE_TOPICS, IGNORED_TOPICS, MEMORY_FOLDER, from_root, is_within
from memoryd.text.dates import MONTH_NAME_PATTERN, find_date
from memoryd.text.terms import count_tokens
from memoryd.workspace.areas import PRIORITIES
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.team import Team, is_personal
from memoryd.workspace.workspace import Workspace
from memoryd.writing.move.part import MovedPart

_ASIDE = re.compile(r"[(（][^()（）]*+[)）]")
# "2026-05-01", "2026年5月1日", "5月1日", "20260501", "May 1, 2026" or "1 May".
_DATE = re.compile(
    r"(?<!\d)(?:\d{4}[-/._]\d\d?[-/._]\d\d?|(?:\d{4} ?年 ?)?\d\d? ?月 ?\d\d? ?[日号]?|\d{8})(?!\d)"
    rf"|\b(?:(?:{MONTH_NAME_PATTERN})\.? \d\d?(?:st|nd|rd|th)?|\d\d? (?:{MONTH_NAME_PATTERN}))\b"
    r"(?:,? \d{4})?",
    re.IGNORECASE,
)
_NAME_TOKENS = 7
_NAME_CHARS = 40
_PLAIN_NAME = "notes"
# Files with these names mean something to memoryd, to an agent's host or to Windows.
_SPECIAL_NAMES = """
memory readme index agents claude gemini soul user skill session-state abstract archive con prn aux nul
"""


class Topics:
    """Knows where the text of one note may go."""

    def __init__(self, workspace: Workspace, source: str) -> None:
        self._workspace = workspace
        self._source = source
        self._team = Team(workspace)
        self._privacy = Privacy(workspace)

    def default(self, part: MovedPart, resolver: Resolver) -> str:
        """Return a path, named for the heading, in the first folder that is as private as the source."""
        name = _file_name(part)
        for folder in self._folders():
            path = self._unreserved(folder, name, resolver)
            if self._team.owner(path) != self._team.owner(self._source) or self._is_more_shared(path):
                continue
            if not self._privacy.would_leak(self._source, path):
                return path
        return self._unreserved(IGNORED_TOPICS, name, resolver)

    def named(self, written: str) -> str:
        """Return the path that the user gave, in the spelling that it has on disk."""
        if not written.isprintable() or "#" in written or not written.lower().endswith(MARKDOWN):
            raise UsageError(
                "to must be the path of a Markdown file, such as memory/core/deploy.md.", param="to"
            )
        return from_root(written, self._workspace.root)

    def open(self, path: str) -> OpenNote:
        """Open the topic file, which need not exist. Raise if the text must not go there."""
        workspace = self._workspace
        self._team.require_may_change(path)
        if workspace.scope.writable(path) == workspace.scope.writable(self._source):
            raise UsageError(f"The text is in {path} already. Name another file.")
        if not workspace.scope.selection.admits(path):
            raise MemorydError(
                f"{path} is not in scope, so a search would not find the text. Name another file with --to."
            )
        if workspace.areas.of(path).role == "archive":
            raise MemorydError(f"{path} is in an archive. To archive text, use `memoryd expire`.")
        if self._privacy.would_leak(self._source, path) and not self._will_be_ignored(path):
            raise MemorydError(
                f"git would publish {path}, but does not have {self._source}. "
                "Name a file that git ignores, or leave out --to."
            )
        if workspace.areas.of(self._source).private and self._is_more_shared(path):
            raise MemorydError(
                f"{self._source} is private, and {path} is not. Name a private file, or leave out --to."
            )
        for folder in folders_above(path):
            if os.path.isfile(workspace.file(folder)):
                raise MemorydError(
                    f"{folder} is a file, so it can't hold {path}. Name another file with --to."
                )
        if os.path.lexists(workspace.file(path)):
            return OpenNote.to_change(workspace, path)
        return OpenNote(workspace, path, opening="")

    def prepare(self, path: str) -> None:
        """If the topic file must stay out of git, make git ignore its folder. Call this before writing it."""
        if self._will_be_ignored(path):
            writes.make_ignored_folder(self._workspace.file(IGNORED_TOPICS))

    def warnings(self, path: str) -> list[str]:
        """Say who can read the text in the topic file and could not before, or the other way round."""
        warnings = []
        if self._is_more_shared(path):
            warnings.append(
                f"`load --shared` hides {self._source}, but may show {path}. To hide it, move it to "
                f"{CORE_TOPICS}/, or give it an [[area]] with private = true."
            )
        if self._privacy.repository(self._source) and not self._privacy.repository(path):
            warnings.append(
                f"git has {self._source}, but ignores {path}, so other clones will lack the text. "
                "Add it with `git add --force`."
            )
        return warnings

    def _will_be_ignored(self, path: str) -> bool:
        """Tell whether the path is in the folder that ignores itself, and git does not track it there."""
        folder = self._workspace.file(IGNORED_TOPICS)
        if folder_of(path) != IGNORED_TOPICS or os.path.islink(folder):
            return False
        return not self._workspace.git.ask("ls-files", "--", f":(literal,icase){path}")

    def _folders(self) -> list[str]:
        """Return the folders to try. A note's own comes first, since its text keeps its role there."""
        if self._source in CORE_FILES:
            return [CORE_TOPICS]
        folders = [MEMORY_FOLDER, CORE_TOPICS]
        if owner := self._team.owner(self._source):
            folders.insert(0, f"{MEMORY_FOLDER}/{owner}")
        is_log = self._workspace.areas.of(self._source).role == "log"
        if is_within(self._source, MEMORY_FOLDER) and not is_log:
            folders.insert(0, folder_of(self._source))
        return folders

    def _unreserved(self, folder: str, name: str, resolver: Resolver) -> str:
        """Return the path for a name, with a suffix if the plain name would be taken for something else."""
        path = f"{folder}/{name}.md"
        area = self._workspace.areas.of(path)
        reserved = {*_SPECIAL_NAMES.split(), *map(fold_case, self._workspace.config.team.members)}
        # A second file of the same name could take over the wikilinks to the first.
        has_namesake = path not in resolver.paths and resolver.named(f"{name}.md")
        ranks_as_draft = area.priority < PRIORITIES[area.role] and name.endswith(("bak", "backup", "draft"))
        if name in reserved or has_namesake or ranks_as_draft or path == self._source:
            return f"{folder}/{name}-{_PLAIN_NAME}.md"
        return path

    def _is_more_shared(self, path: str) -> bool:
        personal = partial(is_personal, self._workspace, self._team)
        return personal(self._source) and not personal(path)


def _file_name(part: MovedPart) -> str:
    """Name the file for the nearest heading that is more than a date."""
    headings = [node for node in part.above if not part.is_title(node)]
    if part.heading:
        headings.append(part.heading)
    names = (_slug(node.title) for node in reversed(headings))
    return next(filter(None, names), _PLAIN_NAME)


def _slug(title: str) -> str:
    """Return a title's first words, in lower case and with hyphens. A date would make the file a log."""
    title = unicodedata.normalize("NFKC", without_tags(mask_secrets(title)))
    title = _DATE.sub(" ", _ASIDE.sub(" ", title)).lower().replace("'", "").replace("’", "")
    # Marks are kept because scripts such as Devanagari need them. An emoji's variation selector is not.
    letters = (
        char if unicodedata.category(char)[0] in "LNM" else " " for char in title.replace("\ufe0f", "")
    )
    words = [word for word in "".join(letters).split() if any(map(str.isalnum, word))]
    if find_date("-".join(words)):
        words = [word for word in words if not any(map(str.isdigit, word))]
    while len(words) > 1 and count_tokens("-".join(words)) > _NAME_TOKENS:
        words.pop()
    name = "-".join(words)[:_NAME_CHARS]
    if not any(map(str.isalpha, name)):
        return ""
    return name
