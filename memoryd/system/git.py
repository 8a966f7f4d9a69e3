"""Run git. Every git process that memoryd starts is started here."""

import os
import subprocess
from collections.abc import Mapping

from memoryd.api.errors import MemorydError

# Git exports these to hooks, and a process that a hook started would inherit them for life.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# These options keep a stranger's repository from running code. Git would run the file monitor that a
# repository's config names, and a clone can contain a bare repository with a config of its own.
_COMMAND = ("git", "-c", "core.fsmonitor=", "-c", "safe.bareRepository=explicit", "--no-optional-locks")
TIMEOUT_SECONDS = 60


class GitError(MemorydError):
    """Git failed with this exit `status` and `output`. The status is None if git did not run to its end."""

    def __init__(self, message: str, status: int | None = None, output: bytes = b"") -> None:
        super().__init__(message)
        self.status = status
        self.output = output


def run_git(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    timeout: float = TIMEOUT_SECONDS,
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """Run git in `folder`, with `variables` added to its environment, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment.update(variables or {}, GIT_TERMINAL_PROMPT="0")
    command = [*_COMMAND, "-C", folder, *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git could not be run: {error}. Check that it is installed.") from error
    if done.returncode:
        output = (done.stderr or done.stdout).decode(errors="replace")
        one_line = " ".join(output.split())
        raise GitError(f"git failed: {one_line[:400]}", done.returncode, done.stdout)
    return done.stdout
