"""Judge the target of a link or an anchor that did not resolve: is it really a missing file?"""

import os
import re

from memoryd.links.file_roles import file_role
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.workspace import Workspace

_PLACEHOLDER = re.compile(r"[{}<>$…]|\.\.\.|YYYY|[Xx]{3}|(?:^|/)path/to/")
_SUFFIX = re.compile(r"[^/.]\.[A-Za-z][A-Za-z0-9]{0,7}$")
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|pdf|txt|csv|jsonl|zip|mp[34]|(?:doc|xls|ppt)x?)$", re.I
)
_LIBRARY = re.compile(r"(?:node|vue|next|nuxt|react|express|three|d3|chart|nest|angular)\.js", re.I)
_OUTSIDE = re.compile(r"\.\.(?:/|$)")
_MACHINE_PATH = re.compile(r"/(?:home|Users|root|tmp|var|etc|opt|usr|mnt|Volumes|private)/|[A-Za-z]:[/\\]")


def is_placeholder(target: str) -> bool:
    """Return whether the target is an example or a template, such as `memory/YYYY-MM-DD.md`."""
    return bool(_PLACEHOLDER.search(target))


def has_suffix(target: str) -> bool:
    return bool(_SUFFIX.search(target))


def names_a_file(target: str) -> bool:
    """Return whether the target looks like the name or the path of a file.

    A bare name needs a known suffix, since `Node.js`, `j.smith` and the `x.y` of `f[i](x.y)` have a dot too.
    """
    if not has_suffix(target):
        return False
    if "/" in target:
        return True
    if _LIBRARY.fullmatch(target):
        return False
    return target.endswith(MARKDOWN) or bool(_ATTACHMENT.search(target)) or file_role(target) != "file"


def may_exist(workspace: Workspace, target: str, candidates: list[str]) -> bool:
    """Return whether one of the target's candidate paths exists, even as a hidden or ignored file.

    A target outside the workspace is not looked at, and is assumed to exist.
    """
    if _MACHINE_PATH.match(target) or target.startswith("~") or _OUTSIDE.match(candidates[0]):
        return True
    inside = [path for path in candidates if not _OUTSIDE.match(path)]
    return any(os.path.lexists(workspace.file(path)) for path in inside)
