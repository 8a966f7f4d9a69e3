"""Carry out the git steps of `save --commit` and `save --push`.

They run in the command's process and not in the daemon, so that git has the user's keys and terminal.
"""

import subprocess
import sys
from typing import TypedDict

from memoryd.api.errors import MemorydError
from memoryd.config.load import load_config
from memoryd.integrations.git import outgoing
from memoryd.integrations.git.exposed import exposed_files
from memoryd.redaction.secrets import ALLOW_MARK
from memoryd.system.git import GitError
from memoryd.system.paths import CONFIG_NAME, is_within, work_tree
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.git import Git
from memoryd.workspace.workspace import Workspace
from memoryd.writing.digest import INSIGHTS_FOLDER

_PUSH_TIMEOUT_SECONDS = 600
_MAX_FILES_IN_MESSAGE = 3
_MAX_SECRETS_SHOWN = 10


class PublishResult(TypedDict):
    """`save --commit` and `save --push` add these fields to the result of `save`."""

    commit: str | None  # None if there was nothing to commit
    committed: list[str]
    pushed: str | None  # REMOTE/BRANCH
    warnings: list[str]


def publish(root: str, message: str | None, push: bool) -> PublishResult:
    """Run the commands in `save.before`, commit the changed notes and no other file, and push if asked."""
    workspace = Workspace(root, load_config(root)[0])
    git = workspace.git
    if not work_tree(root):
        raise MemorydError(
            f"The notes are indexed, but {root} is not in a git repository. Run `git init` there."
        )
    git.require_no_operation("nothing was committed")
    _run_before_commands(workspace)

    paths, warnings = _paths_to_commit(workspace)
    if workspace.main_checkout:
        warnings.append(f"The memory is in {workspace.main_checkout}. Run `memoryd save --commit` there too.")
    secrets = outgoing.uncommitted_secrets(git, paths)
    if push:
        if remote := _choose_remote(git):
            _require_nothing_exposed(workspace, remote)
            secrets += outgoing.unpushed_secrets(git, remote, lambda path: _is_memory_file(workspace, path))
        # Refuse before the commit, so that a secret which is only in the notes stays out of the history.
        _require_secrets_allowed(workspace, secrets)
    if secrets:
        warnings.insert(0, _secrets_warning(secrets, push))

    result: PublishResult = {"commit": None, "committed": paths, "pushed": None, "warnings": warnings}
    if paths:
        git.commit_only(paths, message or f"Update memory: {_short_list(paths, _MAX_FILES_IN_MESSAGE)}")
        if git.is_detached():
            warnings.append(
                "HEAD is on no branch, so a checkout would leave this commit behind. "
                "Run `git switch -c NAME`."
            )
    if push:
        result["pushed"] = _push(git)
    if paths:
        result["commit"] = git.head()
    return result


def _run_before_commands(workspace: Workspace) -> None:
    """Run each command in `save.before`, and raise at the first that fails."""
    for command in workspace.config.save.before:
        # Its output is not a part of our result, so it goes to standard error.
        done = subprocess.run(
            command, shell=True, cwd=workspace.root, stdin=subprocess.DEVNULL, stdout=sys.stderr
        )
        if done.returncode:
            raise MemorydError(
                f"`{command}` in save.before failed with status {done.returncode}. "
                "The notes are indexed, and nothing was committed."
            )


def _is_memory_file(workspace: Workspace, path: str) -> bool:
    """Return whether `save` may commit the file: a note, an archive entry or memoryd.toml."""
    return path == CONFIG_NAME or is_archive_entry(path) or workspace.scope.selection.admits(path)


def _paths_to_commit(workspace: Workspace) -> tuple[list[str], list[str]]:
    """Return the changed files to commit, and a warning for each that is held back for its private text."""
    changed = sorted(
        path
        for path in workspace.git.changed(committing=True)
        if _is_memory_file(workspace, workspace.scope.standard(path))
    )
    exposed = exposed_files(workspace, changed)
    warnings = []
    for path, source in exposed.items():
        remedy = "Run `memoryd janitor`."
        if is_within(path, INSIGHTS_FOLDER):
            remedy = "Run `memoryd digest` for that period, or take those lines out."
        warnings.append(
            f"{path} was not committed, since it has text of {source}, which git ignores. {remedy}"
        )
    return [path for path in changed if path not in exposed], warnings


def _require_nothing_exposed(workspace: Workspace, remote: str) -> None:
    """Raise if an unpushed commit has text of a note that git ignores.

    Such a commit can date from before git ignored the note, or from version 0.1.
    """
    exposed = exposed_files(workspace, outgoing.unpushed_paths(workspace.git, remote))
    if exposed:
        path, source = next(iter(exposed.items()))
        raise MemorydError(
            f"Nothing was committed or pushed: an unpushed commit holds {path}, with text of {source}, which "
            "git ignores. Undo that commit with `git reset`, or publish it all the same with `git push`."
        )


def _require_secrets_allowed(workspace: Workspace, secrets: list[str]) -> None:
    """Raise if there are secrets and `save.refuse_secrets` is set.

    A repository's config can switch that setting on, but can't switch it off against the user's own config.
    """
    if not secrets:
        return
    user_config = load_config(workspace.root, shared=False)[0]
    if workspace.config.save.refuse_secrets or user_config.save.refuse_secrets:
        locations = _short_list(secrets, _MAX_SECRETS_SHOWN, "\n")
        raise MemorydError(
            "Nothing was committed or pushed: save.refuse_secrets is set, and these look like secrets.\n"
            f"{locations}\n"
            "Take each out of its note, and out of the commit if one is named. If it is no secret, put "
            f"{ALLOW_MARK} on its line (in a comment, or inside a JSON string), "
            "or publish it with `git push`."
        )


def _secrets_warning(secrets: list[str], pushed: bool) -> str:
    locations = _short_list(secrets, _MAX_SECRETS_SHOWN)
    if pushed:
        return f"Likely secrets were pushed: {locations}. Change each, since others can now read it."
    return f"Likely secrets were committed: {locations}. Take each out of the commit before you push."


def _short_list(names: list[str], limit: int, separator: str = ", ") -> str:
    """Join the first `limit` names, and say how many more there are."""
    text = separator.join(names[:limit])
    if len(names) > limit:
        text += f" and {len(names) - limit} more"
    return text


def _current_branch(git: Git) -> str:
    """Return the name of the current branch, or "" if HEAD is detached."""
    return git.ask("symbolic-ref", "--quiet", "--short", "HEAD")


def _choose_remote(git: Git) -> str | None:
    """Return the remote that this branch tracks, or else origin, or else the first remote."""
    remotes = git.ask("remote").split()
    tracked = git.setting(f"branch.{_current_branch(git)}.remote")
    for name in (tracked, "origin", *remotes):
        if name in remotes:
            return name
    return None


def _push(git: Git) -> str:
    """Push the current branch and no other, and return REMOTE/BRANCH."""
    nowhere_to_push = "The notes are committed, but there is nowhere to push."
    branch = _current_branch(git)
    if not branch:
        raise MemorydError(f"{nowhere_to_push} Switch to a branch, and run it again.")
    remote = _choose_remote(git)
    if not remote:
        raise MemorydError(f"{nowhere_to_push} Add a remote with `git remote add`, and run it again.")
    options = []
    if not git.setting(f"branch.{branch}.remote"):
        options.append("--set-upstream")
    # The refspec is explicit, so that no setting can make the push a forced one. It names the same branch
    # on both sides, because a branch that was started from origin/main tracks main, and must not land there.
    refspec = f"refs/heads/{branch}:refs/heads/{branch}"
    try:
        git.run_with_hooks(
            "push", "--porcelain", *options, "--", remote, refspec, timeout=_PUSH_TIMEOUT_SECONDS
        )
    except GitError as error:
        if b"\t[rejected]" in error.output:
            advice = f"{remote} has commits that you lack. Run `git pull --rebase`, then"
        else:
            advice = f"{error} Fix that, then run"
        raise MemorydError(
            f"The notes are committed, but not pushed: {advice} `memoryd save --push` again."
        ) from None
    return f"{remote}/{branch}"
