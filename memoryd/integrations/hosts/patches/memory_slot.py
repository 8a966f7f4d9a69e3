"""Some hosts have one slot for a memory, in the user's settings. The last `connect` decides what fills it."""

import os

from memoryd.integrations.hosts.patches.patch import Patch


def unless_taken(patches: list[Patch], root: str | None, served_root: str | None) -> list[Patch]:
    """Keep a disconnect of `root` from emptying a slot that serves something else. None stands for --user.

    The slot of a workspace that is gone can be emptied from anywhere.
    """
    if served_root == root or (served_root and not os.path.isdir(served_root)):
        return patches
    return [_only_when_connecting(patch) for patch in patches]


def _only_when_connecting(patch: Patch) -> Patch:
    def apply(text: str, connecting: bool) -> str:
        if connecting:
            return patch.apply(text, connecting)
        return text

    return patch._replace(apply=apply)
