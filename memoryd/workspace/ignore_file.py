"""Match paths against the lines of one ignore file, as git does."""

import codecs
import os
import re
from typing import NamedTuple

from dulwich import wildmatch

from memoryd.workspace.patterns import MAX_PATTERN_CHARS, to_nfc

# These are what dulwich makes of `*`, of `**/` at the start, and of `**/` further on.
_STAR = b"[^/]*"
_LEADING_GLOBSTAR = b"(?:.*/)??"
_GLOBSTAR = b"(?:[^/]+/)*"


class _Pattern(NamedTuple):
    regex: re.Pattern[bytes]
    negated: bool
    folders_only: bool
    anchored: bool  # it is matched against the whole path, and not against the last name


class IgnoreFile:
    """Holds the patterns of one ignore file. Like git, it compares bytes and skips a malformed pattern."""

    def __init__(self, data: bytes, ignore_case: bool) -> None:
        text = os.fsdecode(data.removeprefix(codecs.BOM_UTF8))
        lines = os.fsencode(to_nfc(text)).split(b"\n")
        patterns = [_parse(line.removesuffix(b"\r"), ignore_case) for line in reversed(lines)]
        self._last_first = [pattern for pattern in patterns if pattern]

    def verdict(self, path: str) -> bool | None:
        """Return True if the last pattern that matches ignores the path, False if it has a `!`, else None.

        A folder's path ends in a slash. A pattern that matches only a folder above the path does not count.
        """
        is_folder = path.endswith("/")
        whole = os.fsencode(to_nfc(path.removesuffix("/")))
        name = whole.rpartition(b"/")[2]
        for regex, negated, folders_only, anchored in self._last_first:
            if folders_only and not is_folder:
                continue
            if regex.fullmatch(whole if anchored else name):
                return not negated
        return None


def _parse(line: bytes, ignore_case: bool) -> _Pattern | None:
    """Return the pattern on a line, or None if the line can match nothing."""
    if line.startswith(b"#") or len(line) > MAX_PATTERN_CHARS:
        return None
    glob = line.rstrip(b" ")
    backslashes = len(glob) - len(glob.rstrip(b"\\"))
    if backslashes % 2:  # the last one escapes a space, which stays, or else it is an error
        if glob == line:
            return None
        glob += b" "
    negated = glob.startswith(b"!")
    folders_only = glob.endswith(b"/")
    glob = glob.removeprefix(b"!").removesuffix(b"/")
    if not glob:
        return None
    anchored = b"/" in glob
    names = glob.removeprefix(b"/").split(b"/")
    # Git reads a name of three or more stars as `**`, and dulwich does not.
    names = [name if name.strip(b"*") else name[:2] for name in names]
    try:
        regex = wildmatch.translate(b"/".join(names))
    except wildmatch.MalformedPattern:
        return None
    flags = re.DOTALL
    if ignore_case:
        flags |= re.IGNORECASE
    return _Pattern(re.compile(_without_backtracking(regex), flags), negated, folders_only, anchored)


def _without_backtracking(regex: bytes) -> bytes:
    """Keep `*a*a*a*a*a*a*b` in a stranger's .gitignore from trying every way to split a long name."""
    parts = regex.replace(_LEADING_GLOBSTAR, _GLOBSTAR).split(_GLOBSTAR)
    return _join_lazily([_join_lazily(part.split(_STAR), _STAR) for part in parts], _GLOBSTAR)


def _join_lazily(parts: list[bytes], wildcard: bytes) -> bytes:
    """Join the parts with a wildcard. Each but the last keeps its shortest match, as in `fnmatch`."""
    if len(parts) == 1:
        return parts[0]
    first, *middle, last = parts
    atomic = b"".join(b"(?>" + wildcard + b"?" + part + b")" for part in middle)
    return first + atomic + wildcard + last
