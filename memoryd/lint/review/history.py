"""Ask git when a line was written, and which files it has removed. Without git, nothing is known."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from functools import cached_property

from memoryd.lint.review.claims import Claim
from memoryd.workspace.git import Git
from memoryd.workspace.inventory import removals, renames


@dataclass
class _Blame:
    """Holds the day on which each committed line of a note was written, by the text of the line."""

    days: dict[str, date] = field(default_factory=dict)
    imported: dict[str, str] = field(default_factory=dict)  # the first commit, for each line that it brought


class History:
    """Answers for one commit. Git is run only for what is asked, and once."""

    def __init__(self, git: Git, head: str) -> None:
        self._git = git
        self.head = head
        self._blames: dict[str, _Blame] = {}
        self._trees: dict[str, set[str]] = {}

    @cached_property
    def removed(self) -> set[str]:
        return removals(self._git)

    @cached_property
    def renamed(self) -> dict[str, str]:
        return renames(self._git)

    def day_of(self, claim: Claim, against: str = "") -> date | None:
        """Return the day on which a claim was written, by its own word or else by git's.

        `against` is the note that it is compared with. A repository's first commit brings in what was
        written earlier, in any order, so its day says nothing if it brought that note too.
        """
        if claim.day or not self.head:
            return claim.day
        blame = self._blame(claim.path)
        commit = blame.imported.get(claim.first_line)
        if commit and against and against in self._tree(commit):
            return None
        if claim.first_line in blame.days:
            return blame.days[claim.first_line]
        # A line that is not committed is at least as new as every line that is.
        return max(blame.days.values(), default=None)

    def _tree(self, commit: str) -> set[str]:
        if commit not in self._trees:
            listed = self._git.ask("ls-tree", "-r", "-z", "--name-only", commit)
            self._trees[commit] = set(listed.split("\0"))
        return self._trees[commit]

    def _blame(self, path: str) -> _Blame:
        if path not in self._blames:
            # Blame the commit. For the file on disk, git would run the repository's filters.
            options = ("--line-porcelain", "--no-textconv", "--no-root", "-w")
            self._blames[path] = _read_blame(self._git.ask("blame", *options, self.head, "--", path))
        return self._blames[path]


def _read_blame(output: str) -> _Blame:
    """Read `git blame --line-porcelain`, which gives each line its commit, some fields and its text."""
    blame = _Blame()
    fields: dict[str, str] = {}
    for row in output.split("\n"):
        if not row.startswith("\t"):
            name, _, value = row.partition(" ")
            fields[name] = value
            continue
        text = row.strip().removeprefix("\ufeff")
        if day := _author_day(fields):
            blame.days[text] = day
        if "boundary" in fields:
            blame.imported[text] = next(iter(fields))
        fields = {}
    return blame


def _author_day(fields: dict[str, str]) -> date | None:
    try:
        offset = datetime.strptime(fields["author-tz"], "%z").utcoffset() or timedelta()
        return datetime.fromtimestamp(int(fields["author-time"]), timezone(offset)).date()
    except (KeyError, ValueError, OverflowError, OSError):
        return None
