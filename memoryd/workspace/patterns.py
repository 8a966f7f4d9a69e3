"""Gitignore-style patterns, for settings, filters and ignore files alike."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

_MAX_CHARS = 4096  # no path is longer
# In the regular expressions that pathspec writes: what `*` and `**` become, up to the next of their kind.
_STAR = re.compile(r"\[\^/]\*((?:\[\^/](?!\*)|(?!\[\^/])[^/]){0,9000}+)(?=\[\^/]\*)")
_CLASS = re.compile(r"\\.|\[\^/]|(\[\^?+]?+[^]]{0,9000}+])")
_LEADING, _INNER = "^(?:.+/)?", "(?:/.+)?"


def composed(path: str) -> str:
    """macOS hands out decomposed names, and people type composed ones."""
    return path if path.isascii() else unicodedata.normalize("NFC", path)


def _within_a_name(found: re.Match[str]) -> str:
    """As in git, `[!a]` matches no slash. Python would warn of a bare `[` in a class."""
    return "[" + found[1][1:].replace("[", r"\[") + r"(?<!\x2f)" if found[1] else found[0]


def _without_backtracking(regex: str) -> str:
    """Each wildcard but the last takes the least that will do, for good, as in `fnmatch`.

    Otherwise `*a*a*a*a*a*a*b` in a stranger's .gitignore tries every way to share out a long name.
    """
    first, *rest = _STAR.sub(r"(?>[^/]*?\1)", _CLASS.sub(_within_a_name, regex)).split(_INNER)
    if not rest:
        return first
    if first.startswith(_LEADING):
        first = f"^(?>(?:.+?/)??{first.removeprefix(_LEADING)}(?=/))"
    return first + "".join(f"(?>(?:/.+?)??{part}(?=/))" for part in rest[:-1]) + _INNER + rest[-1]


def _compiled(lines: Iterable[str]) -> Iterator[GitIgnoreSpecPattern]:
    for line in lines:
        try:
            regex, include = GitIgnoreSpecPattern.pattern_to_regex(
                composed(re.sub(r"^(!?)\./", r"\1/", line))
            )
            if regex:
                yield GitIgnoreSpecPattern(re.compile(_without_backtracking(regex)), include)
        except (ValueError, re.error):
            continue


class Patterns:
    """As in git, a malformed pattern matches nothing. A folder's path ends in a slash."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = tuple(lines)
        usable = list(_compiled(line for line in self.lines if len(line) <= _MAX_CHARS))
        self._spec = GitIgnoreSpec(usable, backend="simple")  # the others lack atomic groups

    def verdict(self, path: str) -> bool | None:
        """True if a pattern matches, False if a `!` pattern has the last word, else None."""
        return self._spec.check_file(composed(path)).include if self.lines else None

    def match(self, path: str) -> bool:
        return bool(self.verdict(path))
