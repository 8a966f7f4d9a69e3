"""The git steps of `save --commit` and `save --push`. They run here, with the caller's keys and terminal."""

import subprocess
import sys

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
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

_PUSH_SECONDS = 600
_NAMED = 3  # files, in a commit's message
_LISTED = 10  # secrets, in a warning


def publish(root: str, message: str | None, push: bool) -> Json:
    workspace = Workspace(root, load_config(root)[0])
    git = workspace.git
    if not work_tree(root):
        raise MemorydError(
            f"The notes are indexed, but {root} is not in a git repository. Run `git init` there."
        )
    git.require_no_operation("nothing was committed")
    for command in workspace.config.save.before:
        # Its output is not our result, so it goes to standard error.
        if status := subprocess.run(
            command, shell=True, cwd=root, stdin=subprocess.DEVNULL, stdout=sys.stderr
        ).returncode:
            raise MemorydError(
                f"`{command}` in save.before failed with status {status}. "
                "The notes are indexed, and nothing was committed."
            )
    notes, warnings = _to_commit(workspace)
    secrets = outgoing.in_uncommitted(git, notes)
    if push and (remote := _remote(git)):
        _require_nothing_exposed(workspace, remote)
        secrets += outgoing.in_unpushed(git, remote, lambda path: _is_ours(workspace, path))
    # A repository's config can ask for the refusal, and can't switch off the user's own.
    refuses = workspace.config.save.refuse_secrets or load_config(root, shared=False)[0].save.refuse_secrets
    if secrets and push and refuses:
        # Before the commit, so that a secret which is only in the notes stays out of the history.
        raise MemorydError(
            "Nothing was committed or pushed: save.refuse_secrets is set, and these look like secrets.\n"
            + _some(secrets, _LISTED, "\n")
            + "\nTake each out of its note, and out of the commit if one is named. If it is no secret, put "
            f"{ALLOW_MARK} on its line (in a comment, or inside a JSON string), "
            "or publish it with `git push`."
        )
    if notes:
        git.commit_only(notes, message or f"Update memory: {_some(notes, _NAMED)}")
    if notes and git.is_detached():
        warnings.append(
            "HEAD is on no branch, so a checkout would leave this commit behind. Run `git switch -c NAME`."
        )
    pushed = _push(git) if push else None
    if secrets:
        remedy = (
            "Change each, since others can now read it"
            if push
            else "Take each out of the commit before you push"
        )
        warnings.insert(
            0,
            f"Likely secrets were {'pushed' if push else 'committed'}: {_some(secrets, _LISTED)}. {remedy}.",
        )
    return {
        "commit": git.head() if notes else None,
        "committed": notes,
        "pushed": pushed,
        "warnings": warnings,
    }


def _some(names: list[str], most: int, separator: str = ", ") -> str:
    listed = separator.join(names[:most])
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed


def _is_ours(workspace: Workspace, path: str) -> bool:
    return path == CONFIG_NAME or is_archive_entry(path) or workspace.scope.selection.admits(path)


def _to_commit(workspace: Workspace) -> tuple[list[str], list[str]]:
    """The changed files to commit, and a warning for each that is held back."""
    changed = sorted(path for path in workspace.git.changed(committing=True) if _is_ours(workspace, path))
    exposed = exposed_files(workspace, changed)
    warnings = [
        f"{path} was not committed, since it has text of {source}, which git ignores. {_remedy(path)}"
        for path, source in exposed.items()
    ]
    return [path for path in changed if path not in exposed], warnings


def _remedy(exposed: str) -> str:
    if is_within(exposed, INSIGHTS_FOLDER):
        return "Run `memoryd digest` for that period, or take those lines out."
    return "Run `memoryd janitor`."


def _require_nothing_exposed(workspace: Workspace, remote: str) -> None:
    """A commit may be from before git ignored a note, or from version 0.1."""
    unpushed = outgoing.unpushed_paths(workspace.git, remote)
    for path, source in exposed_files(workspace, unpushed).items():
        raise MemorydError(
            f"Nothing was committed or pushed: an unpushed commit holds {path}, with text of {source}, which "
            "git ignores. Undo that commit with `git reset`, or publish it all the same with `git push`."
        )


def _remote(git: Git) -> str | None:
    """The remote that this branch tracks, else origin, else the first."""
    branch = git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    remotes = git.ask("remote").split()
    return next(
        (name for name in (git.setting(f"branch.{branch}.remote"), "origin", *remotes) if name in remotes),
        None,
    )


def _push(git: Git) -> str:
    """Push this branch alone. The refspec is spelled out, so that no setting can make it a forced one."""
    branch, remote = git.ask("symbolic-ref", "--quiet", "--short", "HEAD"), _remote(git)
    if not branch or not remote:
        remedy = "Add a remote with `git remote add`" if branch else "Switch to a branch"
        raise MemorydError(
            f"The notes are committed, but there is nowhere to push. {remedy}, and run it again."
        )
    tracked = git.setting(f"branch.{branch}.remote")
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
