"""Choose the command by which a host runs memoryd."""

import os
import shutil
import sys

from memoryd.system.paths import guess_root, own_command


def memoryd_command(root: str | None) -> list[str]:
    """Return the words that run this installation of memoryd for the workspace.

    A host's files are shared through git, so the command names a path of this machine only if it must.
    With a `root` of None, it serves the workspace around the folder in which the host runs it.
    """
    program = ["memoryd"]
    if not _is_on_path():
        program = own_command("")[:-2]  # without its `-C ROOT`
    if not root or guess_root(root) == root:
        return program
    return [*program, "-C", root]


def _is_on_path() -> bool:
    """Return whether the `memoryd` on the PATH belongs to this installation."""
    found = shutil.which("memoryd")
    if not found:
        return False
    return os.path.dirname(os.path.realpath(found)) == os.path.realpath(os.path.dirname(sys.executable))


def with_sharing_warning(note: str, root: str | None, variables: dict[str, str]) -> str:
    """Add a warning to the note of a project's file if the command or variables won't work for others."""
    if not root:
        return note
    personal = [word for word in memoryd_command(root) if os.path.isabs(word)]
    personal += [f"{name}={value}" for name, value in variables.items()]
    if not personal:
        return note
    return f"{note}; keep it out of git, since it names your own {' and '.join(personal)}"
