"""Match paths against gitignore-style patterns, for settings and filters."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

MAX_PATTERN_CHARS = 4096  # no path is longer
# The next four find parts of the regular expressions that pathspec makes from patterns.
# This one matches what a `*` becomes, and the text from there to the next `*` in the same name.
_STAR = re.compile(r"\[\^/]\*((?:\[\^/](?!\*)|(?!\[\^/])[^/]){0,9000}+)(?=\[\^/]\*)")
# This one captures a character class. It also matches escapes and `[^/]`, only to step over them.
_CLASS = re.compile(r"\\.|\[\^/]|(\[\^?+]?+[^]]{0,9000}+])")
_LEADING_GLOBSTAR = "^(?:.+/)?"  # what `**/` at the start becomes
_INNER_GLOBSTAR = "(?:/.+)?"  # what `/**` in the middle becomes


def to_nfc(path: str) -> str:
    """Return the path in Unicode's NFC form. macOS gives decomposed names, but people type composed ones."""
    if path.isascii():
        return path
    return unicodedata.normalize("NFC", path)


def _class_without_slash(match: re.Match[str]) -> str:
    """Rewrite a character class such as `[!a]` so that it matches no slash, as in git."""
    character_class = match[1]
    if not character_class:
        return match[0]
    escaped = character_class[1:].replace("[", r"\[")  # Python warns about a bare `[` in a class
    return "[" + escaped + r"(?<!\x2f)"


def _without_backtracking(regex: str) -> str:
    """Make each wildcard but the last keep the shortest match that works, as `fnmatch` does.

    Otherwise `*a*a*a*a*a*a*b` in a stranger's memoryd.toml would try every way to split a long name.
    """
    regex = _CLASS.sub(_class_without_slash, regex)
    regex = _STAR.sub(r"(?>[^/]*?\1)", regex)
    if _INNER_GLOBSTAR not in regex:
        return regex
    first, *middle, last = regex.split(_INNER_GLOBSTAR)
    if first.startswith(_LEADING_GLOBSTAR):
        first = f"^(?>(?:.+?/)??{first.removeprefix(_LEADING_GLOBSTAR)}(?=/))"
    atomic_middle = "".join(f"(?>(?:/.+?)??{part}(?=/))" for part in middle)
    return first + atomic_middle + _INNER_GLOBSTAR + last


def _compiled(lines: Iterable[str], flags: re.RegexFlag) -> Iterator[GitIgnoreSpecPattern]:
    """Compile each line that is a valid pattern. A leading `./` is read as `/`, which means the root."""
    for line in lines:
        pattern = to_nfc(re.sub(r"^(!?)\./", r"\1/", line))
        try:
            regex, include = GitIgnoreSpecPattern.pattern_to_regex(pattern)
            if regex:
                yield GitIgnoreSpecPattern(re.compile(_without_backtracking(regex), flags), include)
        except (ValueError, re.error):
            continue


class Patterns:
    """Matches paths, where a folder's ends in a slash. As in git, a malformed pattern matches nothing."""

    def __init__(self, lines: Iterable[str], ignore_case: bool = False) -> None:
        self.lines = tuple(lines)
        flags = re.NOFLAG
        if ignore_case:
            flags = re.IGNORECASE
        usable = list(_compiled((line for line in self.lines if len(line) <= MAX_PATTERN_CHARS), flags))
        self._spec = GitIgnoreSpec(usable, backend="simple")  # the other backends lack atomic groups

    def verdict(self, path: str) -> bool | None:
        """Return True if a pattern selects the path, False if a `!` pattern rejects it, and else None."""
        if not self.lines:
            return None
        return self._spec.check_file(to_nfc(path)).include

    def match(self, path: str) -> bool:
        return bool(self.verdict(path))
