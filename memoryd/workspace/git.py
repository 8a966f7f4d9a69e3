"""Ask git about the workspace. Without git, or outside a repository, each question has an empty answer.

A folder may come with a stranger's git settings, so only a commit or a push runs the commands that they name.
"""

import io
import os
from collections.abc import Collection, Iterable
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.system.git import TIMEOUT_SECONDS, GitError, run_git
from memoryd.system.paths import plain_git_folder, work_tree
from memoryd.system.spelling import spelling_on_disk
from memoryd.workspace.patterns import to_nfc

# Each of these files in the git folder shows that an operation is under way. REBASE_HEAD and AUTO_MERGE are
# not listed, because they stay after the operation has ended.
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
        """`so` is the clause of the message that says what was not done."""
        super().__init__(
            f"A git {operation} is under way, so {so}. Finish or abort it, or wait for it, then try again."
        )


class Git:
    """Runs git in one folder. Paths in questions and answers are relative to that folder."""

    def __init__(self, root: str) -> None:
        self.root = root

    def run(self, *arguments: str, stdin: Iterable[str] | bytes = ()) -> str:
        """Return git's output, or raise GitError. The repository's hooks, filters and remotes are not used.

        Paths in `stdin` are sent with a NUL after each.
        """
        guards = ["-c", f"core.hooksPath={os.devnull}", f"--work-tree={work_tree(self.root) or self.root}"]
        if arguments[0] in ("diff", "status"):  # they pass files through their filters
            guards += [f"--config-env={key}=GIT_ALLOW_PROTOCOL" for key in self._local_filter_keys()]
        # With no protocol allowed, a partial clone fetches nothing. The options above set each filter to the
        # value of the same empty variable, which turns the filter off.
        return self.run_with_hooks(*guards, *arguments, stdin=stdin, GIT_ALLOW_PROTOCOL="")

    def _local_filter_keys(self) -> list[str]:
        """Return the `filter.*` keys that the repository's own config sets."""
        output = self.ask("config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
        fields = output.split("\0")
        pairs = zip(fields[::2], fields[1::2], strict=False)
        return [key for scope, key in pairs if scope in ("local", "worktree")]

    def run_with_hooks(
        self,
        *arguments: str,
        stdin: Iterable[str] | bytes = (),
        timeout: float = TIMEOUT_SECONDS,
        **variables: str,
    ) -> str:
        """Run git with the repository's hooks, filters and remotes, and `variables` in its environment."""
        if not isinstance(stdin, bytes):
            stdin = b"".join(os.fsencode(path) + b"\0" for path in stdin)
        return os.fsdecode(run_git(self.root, *arguments, stdin=stdin, timeout=timeout, variables=variables))

    def ask(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        """Return the output of `run` without its last line break, or "" on any failure."""
        try:
            if not work_tree(self.root):
                return ""
            return self.run(*arguments, stdin=stdin).rstrip("\n")
        except GitError:
            return ""

    def setting(self, key: str) -> str:
        """Return a value from git's config, or "". It works outside a repository too."""
        try:
            return self.run("config", key).strip()
        except GitError:
            return ""

    def commit_only(self, paths: Collection[str], message: str) -> None:
        """Commit these paths as they are on disk. Whatever else is staged stays staged."""
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        paths = list(self._names_in_git(paths).values())
        literal = {path: f":(literal){path}" for path in paths}
        # `commit --only` takes only files that git knows. `--intent-to-add` makes one known but not staged.
        known = set(self.run("ls-files", "-z").split("\0"))
        unknown = [path for path in paths if path not in known]
        new = [literal[path] for path in unknown if os.path.lexists(f"{self.root}/{path}")]
        if new:
            self.run_with_hooks("add", "--intent-to-add", *listed, stdin=new)
        try:
            options = ("--only", "--quiet", "--message", message)
            self.run_with_hooks("commit", *options, *listed, stdin=literal.values(), timeout=_HOOK_SECONDS)
        except GitError:
            if new:
                self.run_with_hooks("rm", "--cached", "--quiet", *listed, stdin=new)
            raise

    def head(self) -> str:
        """Return the id of the commit at HEAD, or "" if there is none yet."""
        return self.ask("rev-parse", "--verify", "--quiet", "HEAD")

    def git_paths(self, *names: str) -> list[str]:
        """Return where git keeps these files of its own. Worktrees and submodules have them elsewhere."""
        options = []
        for name in names:
            options += ["--git-path", name]
        output = self.ask("rev-parse", *options)
        return [os.path.join(self.root, path) for path in output.splitlines()]

    def operation(self, or_command: bool = False) -> str | None:
        """Return the name of the operation that git is in the middle of, such as a merge, or None.

        With `or_command`, any git command that has locked git's index counts too.
        """
        markers = _OPERATIONS
        if or_command:
            markers = _OPERATIONS | _INDEX_LOCK
        # Every write asks this, so avoid starting a process where the git folder is in its usual place.
        if folder := plain_git_folder(self.root):
            files = [os.path.join(folder, name) for name in markers]
        else:
            files = self.git_paths(*markers)
        for file, operation in zip(files, markers.values(), strict=False):
            if os.path.exists(file):
                return operation
        return None

    def require_no_operation(self, so: str = "no note was changed") -> None:
        """Raise GitBusyError if a git operation or command is under way. `so` says what was not done."""
        if operation := self.operation(or_command=True):
            raise GitBusyError(operation, so)

    def is_detached(self) -> bool:
        """Tell whether HEAD is on no branch."""
        return self.ask("rev-parse", "--abbrev-ref", "HEAD") == "HEAD"

    def changed(self, tops: Iterable[str] = (".",), committing: bool = False) -> set[str]:
        """Return the paths below `tops` that differ from HEAD, or are untracked and not ignored.

        With `committing`, the repository's filters run, so that the answer is what a commit would see.
        """
        prefix = self.ask("rev-parse", "--show-prefix")
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
        pathspecs = [f":(literal){top}" for top in tops]
        try:
            if committing:
                status = self.run_with_hooks("status", *options, "--", *pathspecs)
            else:
                status = self.run("status", *options, "--", *pathspecs)
        except GitError:
            return set()
        return {entry[3:].removeprefix(prefix) for entry in status.split("\0") if entry}

    def uncommitted(self, paths: Collection[str], committing: bool = False) -> list[str]:
        """Return those of `paths` that `changed` reports, sorted."""
        if not paths:
            return []
        on_disk = {path: spelling_on_disk(self.root, path) for path in paths}  # git matches the exact case
        in_git = self._names_in_git(on_disk.values())
        tops = {path.partition("/")[0] for path in in_git.values()}  # a command line can't hold every path
        changed = self.changed(tops, committing)
        return sorted(path for path in on_disk if path in changed or in_git[on_disk[path]] in changed)

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Return those of `paths` that are ignored and not tracked. Raise GitError if git can't tell."""
        # The `./` keeps git from reading a leading colon as pathspec syntax.
        asked = {path: f"./{name}" for path, name in self._names_in_git(paths).items()}
        try:
            listed = set(self.run("check-ignore", "-z", "--stdin", stdin=asked.values()).split("\0"))
        except GitError as error:
            if error.status == 1:  # no path is ignored
                return set()
            raise
        return {path for path, name in asked.items() if name in listed}

    def _names_in_git(self, paths: Collection[str]) -> dict[str, str]:
        """Map each path to git's name for it. On a Mac, git composes the names that the disk has in NFD."""
        composed = {path: to_nfc(path) for path in paths}
        if all(path == name for path, name in composed.items()):
            return composed
        if self.ask("config", "--bool", "core.precomposeUnicode") == "true":
            return composed
        return {path: path for path in paths}

    def read_objects(self, names: list[str]) -> dict[str, bytes]:
        """Return the contents of the named git objects. Those that do not exist are left out."""
        asked = b"".join(os.fsencode(name) + b"\n" for name in names)
        output = self.run("cat-file", "--batch=%(objectsize)", stdin=asked)
        answer = io.BytesIO(os.fsencode(output))
        found = {}
        for name in names:
            size = answer.readline().strip()
            if size.isdigit():
                found[name] = answer.read(int(size))
                answer.read(1)  # a line break follows each object
        return found

    def descends_from(self, commit: str) -> bool:
        """Tell whether HEAD is this commit, given by its full id, or a descendant of it."""
        return self.ask("merge-base", commit, "HEAD") == commit

    def commit_dates(self, revisions: str, suffixes: Iterable[str]) -> dict[str, date]:
        """Return the day on which each file with one of these suffixes was last changed in `revisions`."""
        options = ("-z", "--format=/%as", "--name-only", "--relative", "--no-renames", "--no-show-signature")
        pathspecs = [f":(icase)*{suffix}" for suffix in suffixes]
        log = self.ask("log", *options, revisions, "--", *pathspecs)
        dates: dict[str, date] = {}
        day = None
        for field in log.split("\0"):
            if field.startswith("/"):  # this is a commit's date, since no path starts with a slash
                day = None
                if len(field) == len("/YYYY-MM-DD"):
                    day = date.fromisoformat(field[1:])
            elif field and day:
                dates.setdefault(field.lstrip("\n"), day)
        return dates
