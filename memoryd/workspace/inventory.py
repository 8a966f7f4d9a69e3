"""List the paths of all the project's files, notes or not, and those that git sees as changed or renamed."""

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
    """Return the files that git tracks or would track, or else those on disk, without `index.exclude`."""
    listed = workspace.git.ask(
        "ls-files", "-z", "-t", "--cached", "--deleted", "--others", "--exclude-standard"
    )
    entries = listed.split("\0")[:-1]
    # Each entry is a status letter, a space and a path. R marks a file that was removed from the disk.
    removed = {entry[2:] for entry in entries if entry[0] == "R"}
    files = {entry[2:] for entry in entries} - removed
    excluded = Patterns(workspace.config.index.exclude, workspace.scope.ignores_case)
    return {
        workspace.scope.standard(path)
        for path in files or files_on_disk(workspace.root)
        if path.isprintable() and "node_modules/" not in path and not excluded.match(path)
    }


def files_on_disk(root: str) -> set[str]:
    """Return every file but those in hidden folders and installed packages. No symlink is followed."""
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


def changed_files(workspace: Workspace, ref: str) -> list[str]:
    """Return the files that have changed since this branch left `ref`, untracked files included.

    If `ref` is a range such as `a..b`, return the files that differ within it.
    """
    git = workspace.git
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
            base = git.ask("merge-base", ref, "HEAD") or ref
            listed = git.run(*diff, base, "--") + untracked
    except GitError as error:
        raise UsageError(
            f"changed: {error}. Name a commit, a branch or a range, such as main.", param="changed"
        ) from None
    return sorted({workspace.scope.spelling(path) for path in listed.split("\0")[:-1]})


def removals(git: Git) -> set[str]:
    """Return the paths that were deleted or renamed, in recent commits."""
    options = ("-z", "--name-only", "--relative", "--no-renames", "--diff-filter=D", "--no-ext-diff")
    history = git.ask("log", f"-{_RENAME_COMMITS}", "--format=", "--no-show-signature", *options)
    return {path.strip("\n") for path in history.split("\0")} - {""}


def renames(git: Git) -> dict[str, str]:
    """Map the old path of each renamed file to its path now, from what is staged and from recent history."""
    options = ("-z", "--name-status", "--relative", "--find-renames", "--diff-filter=R", "--no-ext-diff")
    history = git.ask("log", f"-{_RENAME_COMMITS}", "--format=", "--no-show-signature", *options)
    staged = git.ask("diff", "--cached", *options)
    fields = [field for field in (staged + history).split("\0") if field.strip()]
    moved: dict[str, str] = {}
    # Each rename is a status, the old path and the new path. The newest comes first.
    for old, new in zip(fields[1::3], fields[2::3], strict=False):
        moved.setdefault(old, moved.get(new, new))
    return moved
