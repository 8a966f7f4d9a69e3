"""Choose the command by which a host runs memoryd."""

import os
import shutil
import sys

from memoryd.system.paths import guess_root, own_command


def memoryd_command(root: str) -> list[str]:
    """Return the words that run this installation of memoryd for the workspace.

    A host's files are shared through git, so the command names a path of this machine only if it must.
    """
    program = ["memoryd"]
    if not _is_on_path():
        program = own_command(root)[:-2]  # without its `-C ROOT`
    if guess_root(root) == root:
        return program
    return [*program, "-C", root]


def _is_on_path() -> bool:
    """Return whether the `memoryd` on the PATH belongs to this installation."""
    found = shutil.which("memoryd")
    if not found:
        return False
    return os.path.dirname(os.path.realpath(found)) == os.path.realpath(os.path.dirname(sys.executable))


def with_sharing_warning(note: str, command: list[str], variables: dict[str, str]) -> str:
    """Add a warning to a patch's note if the command or its variables won't work for other people."""
    personal = [word for word in command if os.path.isabs(word)]
    personal += [f"{name}={value}" for name, value in variables.items()]
    if not personal:
        return note
    return f"{note}; keep it out of git, since it names your own {' and '.join(personal)}"
