"""Find the paths that a note names in plain text, with no link or backticks around them."""

import re
from collections.abc import Iterable, Iterator

from memoryd.text.terms import CJK

_MAX_PATH_CHARS = 200
# The end of a file name, such as ".py". That is much quicker to search for than a whole path.
_SUFFIX = re.compile(r"\.(?<=\w\.)[a-z][a-z0-9]{0,5}+(?![A-Za-z0-9_/(\]-]|\.[A-Za-z0-9])")
# What comes before it, read backwards. A path within a URL, or below "~", is not in the workspace.
_REVERSED_STEM = re.compile(r"[\w./@+-]{2,200}+(?!~|(?<=//):)")
# Chinese has no spaces, so the words before a path seem to be a part of it: "修改了scripts/ship.py".
_WORDS_BEFORE = re.compile(rf"[^/]{{0,200}}[{CJK}](?=[A-Za-z])")


def mentioned_paths(prose: str, inline: Iterable[re.Match[str]]) -> Iterator[str]:
    """Yield what looks like a file's path in text that has no code blocks. Only some of these files exist.

    `inline` are the matches of `link_patterns.INLINE` in that text.
    """
    if not _SUFFIX.search(prose):
        return
    pieces = []
    copied_to = 0
    for match in inline:
        pieces += [prose[copied_to : match.start()], _without_link(match)]
        copied_to = match.end()
    text = "".join(pieces) + prose[copied_to:]
    for suffix in _SUFFIX.finditer(text):
        before = text[max(suffix.start() - _MAX_PATH_CHARS, 0) : suffix.start()]
        if stem := _REVERSED_STEM.match(before[::-1]):
            path = stem[0][::-1] + suffix[0]
            yield path
            if words := _WORDS_BEFORE.match(path):
                yield path[words.end() :]


def _without_link(match: re.Match[str]) -> str:
    """Drop a comment, a link's target or a path in backticks. A command in backticks may name paths."""
    code = match["code"] or ""
    if " " in code and not code.endswith(".md"):
        return f" {code} "
    if match[0].startswith("]"):  # The bracket marks the text before it as a label.
        return "] "
    return " "
