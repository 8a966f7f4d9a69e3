"""What memoryd asks of git. Without git, or outside a repository, each question has an empty answer.

A folder may come with a stranger's git settings, so only a commit or a push runs the commands that they name.
"""

import io
import os
from collections.abc import Collection, Iterable
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.system.git import TIMEOUT_SECONDS, GitError, run_git
from memoryd.system.paths import usual_git_folder, work_tree

# Not REBASE_HEAD or AUTO_MERGE: they linger after the operation has ended.
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or am",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",  # between two commits of a series
    "BISECT_LOG": "bisect",
}
_INDEX_LOCK = {"index.lock": "command (or a stale .git/index.lock)"}
_HOOK_SECONDS = 600


class GitBusyError(MemorydError):
    """Git is in the middle of an operation, and aborting that would discard a change made now."""

    def __init__(self, operation: str, so: str = "no note was changed") -> None:
        super().__init__(
            f"A git {operation} is under way, so {so}. Finish or abort it, or wait for it, then try again."
        )


class Git:
    def __init__(self, root: str) -> None:
        self.root = root

    def run(self, *arguments: str, stdin: Iterable[str] | bytes = ()) -> str:
        """Git's answer to a question. Paths in `stdin` are sent with a NUL after each."""
        guards = ["-c", f"core.hooksPath={os.devnull}", f"--work-tree={work_tree(self.root) or self.root}"]
        if arguments[0] in ("diff", "status"):  # they pass files through their filters
            guards += [f"--config-env={key}=GIT_ALLOW_PROTOCOL" for key in self._own_filters()]
        # With no protocol allowed, a partial clone fetches nothing. The empty value blanks the filters too.
        return self.act(*guards, *arguments, stdin=stdin, GIT_ALLOW_PROTOCOL="")

    def _own_filters(self) -> list[str]:
        words = self.ask("config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.").split(
            "\0"
        )
        scoped = zip(words[::2], words[1::2], strict=False)
        return [key for scope, key in scoped if scope in ("local", "worktree")]

    def act(
        self,
        *arguments: str,
        stdin: Iterable[str] | bytes = (),
        timeout: float = TIMEOUT_SECONDS,
        **variables: str,
    ) -> str:
        """Like `run`, but with the repository's hooks, filters and remotes."""
        if not isinstance(stdin, bytes):
            stdin = b"".join(os.fsencode(path) + b"\0" for path in stdin)
        return os.fsdecode(run_git(self.root, *arguments, stdin=stdin, timeout=timeout, variables=variables))

    def ask(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        """Like `run`, but empty on any failure."""
        try:
            return self.run(*arguments, stdin=stdin).rstrip("\n") if work_tree(self.root) else ""
        except GitError:
            return ""

    def setting(self, key: str) -> str:
        """A value from git's config, which a user has outside a repository too."""
        try:
            return self.run("config", key).strip()
        except GitError:
            return ""

    def commit_only(self, paths: Collection[str], message: str) -> None:
        """Commit these paths as they are on disk. Whatever else is staged stays staged."""
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        literal = {path: f":(literal){path}" for path in paths}
        # `commit --only` takes what git knows of. A note that it doesn't is announced, and not staged.
        known = {*self.run("ls-files", "-z").split("\0")}
        new = [literal[p] for p in paths if p not in known and os.path.lexists(f"{self.root}/{p}")]
        if new:
            self.act("add", "--intent-to-add", *listed, stdin=new)
        try:
            options = ("--only", "--quiet", "--message", message)
            self.act("commit", *options, *listed, stdin=literal.values(), timeout=_HOOK_SECONDS)
        except GitError:
            if new:
                self.act("rm", "--cached", "--quiet", *listed, stdin=new)
            raise

    def head(self) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", "HEAD")

    def own_files(self, *names: str) -> list[str]:
        """Where git keeps each of its files: worktrees and submodules move them."""
        found = self.ask("rev-parse", *(word for name in names for word in ("--git-path", name)))
        return [os.path.join(self.root, path) for path in found.splitlines()]

    def exclude_files(self) -> list[str]:
        """The ignore files that aren't in the work tree, weakest first."""
        config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        users = self.ask("config", "--path", "core.excludesFile") or os.path.join(config_home, "git/ignore")
        return [users, *self.own_files("info/exclude")]

    def operation(self, or_command: bool = False) -> str | None:
        """The operation that git is in the middle of. `or_command` counts any that holds git's index."""
        marks = _OPERATIONS | _INDEX_LOCK if or_command else _OPERATIONS
        folder = usual_git_folder(self.root)  # every write asks, so spare it a process where we can
        files = [os.path.join(folder, name) for name in marks] if folder else self.own_files(*marks)
        found = zip(files, marks.values(), strict=False)
        return next((name for file, name in found if os.path.exists(file)), None)

    def require_no_operation(self, so: str = "no note was changed") -> None:
        if operation := self.operation(or_command=True):
            raise GitBusyError(operation, so)

    def is_detached(self) -> bool:
        """Whether HEAD is on no branch."""
        return self.ask("rev-parse", "--abbrev-ref", "HEAD") == "HEAD"

    def changed(self, tops: Iterable[str] = (".",), committing: bool = False) -> set[str]:
        """The paths below `tops` that differ from HEAD, or are untracked and not ignored."""
        prefix = self.ask("rev-parse", "--show-prefix")
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
        run = self.act if committing else self.run
        try:
            status = run("status", *options, "--", *(f":(literal){top}" for top in tops))
        except GitError:
            return set()
        return {entry[3:].removeprefix(prefix) for entry in status.split("\0") if entry}

    def uncommitted(self, paths: Collection[str], committing: bool = False) -> list[str]:
        tops = {path.partition("/")[0] for path in paths}  # the paths may be too many for a command line
        return sorted(self.changed(tops, committing).intersection(paths)) if paths else []

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that are ignored and not tracked. GitError if git can't tell."""
        try:
            # With `./`, a name that starts with a colon is still a name.
            listed = self.run("check-ignore", "-z", "--stdin", stdin=(f"./{path}" for path in paths))
        except GitError as error:
            if error.status == 1:  # none is
                return set()
            raise
        return {path.removeprefix("./") for path in listed.split("\0") if path}

    def read_objects(self, names: list[str]) -> dict[str, bytes]:
        """The contents of those of these objects that exist."""
        asked = b"".join(os.fsencode(name) + b"\n" for name in names)
        answer = io.BytesIO(os.fsencode(self.run("cat-file", "--batch=%(objectsize)", stdin=asked)))
        found = {}
        for name in names:
            if (size := answer.readline().strip()).isdigit():
                found[name] = answer.read(int(size) + 1)[:-1]
        return found

    def descends_from(self, commit: str) -> bool:
        return self.ask("merge-base", commit, "HEAD") == commit

    def commit_dates(self, revisions: str, suffixes: Iterable[str]) -> dict[str, date]:
        """The day on which each file with one of these suffixes was last changed in `revisions`."""
        log = self.ask(
            *(
                "log",
                "-z",
                "--format=/%as",
                "--name-only",
                "--relative",
                "--no-renames",
                "--no-show-signature",
            ),
            *(revisions, "--", *(f":(icase)*{suffix}" for suffix in suffixes)),
        )
        dates: dict[str, date] = {}
        day = None
        for word in log.split("\0"):
            if word.startswith("/"):  # no path does
                day = date.fromisoformat(word[1:]) if len(word) == 11 else None
            elif word and day:
                dates.setdefault(word.lstrip("\n"), day)
        return dates
