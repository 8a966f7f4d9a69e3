"""The git steps of `save --commit` and `save --push`. They run here, with the caller's keys and terminal."""

import subprocess
import sys

from memoryd.config.load import load_config
from memoryd.errors import MemorydError
from memoryd.paths import work_tree
from memoryd.protocol import Json
from memoryd.upkeep.janitor import require_quiet_git
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.git import Git, GitError
from memoryd.workspace.workspace import Workspace

_PUSH_SECONDS = 600
_NAMED = 3


def publish(root: str, message: str | None, push: bool) -> Json:
    workspace = Workspace(root, load_config(root)[0])
    git = workspace.git
    if not work_tree(root):
        raise MemorydError(
            f"The notes are indexed, but {root} is not in a git repository. Run `git init` there."
        )
    require_quiet_git(workspace, "nothing was committed")
    for command in workspace.config.save.before:
        # Its output is not our result, so it goes to standard error.
        if status := subprocess.run(
            command, shell=True, cwd=root, stdin=subprocess.DEVNULL, stdout=sys.stderr
        ).returncode:
            raise MemorydError(
                f"`{command}` in save.before failed with status {status}. "
                "The notes are indexed, and nothing was committed."
            )
    notes = sorted(
        path
        for path in git.changed(committing=True)
        if workspace.scope.selection.admits(path) or is_archive_entry(path)
    )
    if notes:
        named = ", ".join(notes[:_NAMED]) + (f" and {len(notes) - _NAMED} more" if notes[_NAMED:] else "")
        git.commit_only(notes, message or f"Update memory: {named}")
    return {
        "commit": git.head() if notes else None,
        "committed": notes,
        "pushed": _push(git) if push else None,
    }


def _push(git: Git) -> str:
    """Push this branch alone. The refspec is spelled out, so that no setting can make it a forced one."""
    branch = git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    remotes = git.ask("remote").split()
    if not branch or not remotes:
        remedy = "Add a remote with `git remote add`" if branch else "Switch to a branch"
        raise MemorydError(
            f"The notes are committed, but there is nowhere to push. {remedy}, and run it again."
        )
    tracked = git.setting(f"branch.{branch}.remote")
    remote = tracked if tracked in remotes else "origin" if "origin" in remotes else remotes[0]
    # To its own name: a branch cut from origin/main tracks main, and must not land there.
    target = f"refs/heads/{branch}"
    try:
        git.act(
            "push",
            *([] if tracked else ["--set-upstream"]),
            "--",
            remote,
            f"{target}:{target}",
            timeout=_PUSH_SECONDS,
        )
    except GitError as error:
        behind = "[rejected]" in str(error)
        why = (
            f"{remote} has commits that you lack. Run `git pull --rebase`, then"
            if behind
            else f"{error} Mend that, then run"
        )
        raise MemorydError(
            f"The notes are committed, but not pushed: {why} `memoryd save --push` again."
        ) from None
    return f"{remote}/{branch}"
