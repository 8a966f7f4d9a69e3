"""The files around the notes, by path alone, and which of them git sees as changed."""

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import MAX_FILES
from memoryd.system.git import GitError
from memoryd.system.paths import work_tree
from memoryd.workspace.files import walk
from memoryd.workspace.git import Git
from memoryd.workspace.patterns import Patterns
from memoryd.workspace.selection import is_installed
from memoryd.workspace.workspace import Workspace

_RENAME_COMMITS = 1000


def project_files(workspace: Workspace) -> set[str]:
    """What git tracks or would track; without git, what a walk finds. Less `index.exclude`."""
    listed = workspace.git.ask(
        "ls-files", "-z", "-t", "--cached", "--deleted", "--others", "--exclude-standard"
    )
    entries = listed.split("\0")[:-1]
    files = {entry[2:] for entry in entries} - {entry[2:] for entry in entries if entry[0] == "R"}
    excluded = Patterns(workspace.config.index.exclude)
    return {
        path
        for path in files or files_on_disk(workspace.root)
        if path.isprintable() and "node_modules/" not in path and not excluded.match(path)
    }


def files_on_disk(root: str) -> set[str]:
    """Every file but those in hidden folders and installed packages. No symlink is followed."""
    found: set[str] = set()
    for folder, folders, names in walk(root):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and not is_installed(f"{folder}/{name}")
        )
        prefix = (folder + "/")[len(root) :].lstrip("/")
        found.update(prefix + name for name in names)
        if len(found) > MAX_FILES:
            break
    return found


def changed_files(git: Git, ref: str) -> list[str]:
    """What differs from where this branch left `ref`, untracked files included; or within a range."""
    if not work_tree(git.root):
        raise MemorydError(f"{git.root} is not in a git repository, so it has no changes. Name the paths.")
    untracked = git.run("ls-files", "-z", "--others", "--exclude-standard")
    diff = ("diff", "-z", "--name-only", "--relative", "--no-renames", "--ignore-submodules=dirty")
    try:
        if ".." in ref:
            listed = git.run(*diff, ref, "--")
        elif ref == "HEAD" and not git.head():
            listed = git.run("ls-files", "-z") + untracked
        else:
            listed = git.run(*diff, git.ask("merge-base", ref, "HEAD") or ref, "--") + untracked
    except GitError as error:
        raise UsageError(f"changed: {error}. Name a commit, a branch or a range, such as main.") from None
    return sorted(set(listed.split("\0")[:-1]))


def renames(git: Git) -> dict[str, str]:
    """The path that each renamed file has now, from what is staged and from recent history."""
    options = ("-z", "--name-status", "--relative", "--find-renames", "--diff-filter=R", "--no-ext-diff")
    history = git.ask("log", f"-{_RENAME_COMMITS}", "--format=", "--no-show-signature", *options)
    words = [word for word in (git.ask("diff", "--cached", *options) + history).split("\0") if word.strip()]
    moved: dict[str, str] = {}
    for old, new in zip(words[1::3], words[2::3], strict=False):  # newest first
        moved.setdefault(old, moved.get(new, new))
    return moved
