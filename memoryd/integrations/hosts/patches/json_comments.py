"""Let a patch for plain JSON edit a file that has `//` and `/* */` comments, and keep those comments.

The patch edits the text without them. Each comment is then put back after the token that it followed. Only
comments and white space are added, so a poor match can misplace a comment, but can't change a setting.
"""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from typing import NamedTuple

from memoryd.integrations.hosts.patches.patch import Patch

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(
    rf'(?P<comments>(?:\s*(?:{_COMMENT}))*+)(?P<space>\s*+)(?P<text>"(?:[^"\\]|\\.)*+"|[\w.+-]+|.|\Z)',
    re.DOTALL,
)


class _Token(NamedTuple):
    """A token, with the comments and then the white space that come before it. The last one has no text."""

    comments: str
    space: str
    text: str
    depth: int


def keeping_comments(patch: Patch) -> Patch:
    """Return a patch that does the same as this one, and also accepts comments."""

    def apply(text: str, connecting: bool) -> str:
        tokens = _tokens(text)
        if not any(token.comments for token in tokens):
            return patch.apply(text, connecting)
        # Line breaks stay, so that an error names the right line.
        plain = "".join("\n" * token.comments.count("\n") + token.space + token.text for token in tokens)
        edited = patch.apply(plain, connecting)
        if edited == plain:
            return text
        return _with_comments(_tokens(edited or "{\n}\n"), tokens)

    return patch._replace(apply=apply)


def _tokens(text: str) -> list[_Token]:
    tokens = []
    depth = 0
    for match in _TOKEN.finditer(text):
        if match["text"] in ("}", "]"):
            depth -= 1
        tokens.append(_Token(match["comments"], match["space"], match["text"], depth))
        if match["text"] in ("{", "["):
            depth += 1
        if not match["text"]:
            break
    return tokens


def _with_comments(new: list[_Token], old: list[_Token]) -> str:
    """Return the text of the `new` tokens, with the comments and as much of the layout of the `old` ones."""
    old_keys = [(token.text, token.depth) for token in old]
    new_keys = [(token.text, token.depth) for token in new]
    blocks = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_matching_blocks()
    new_index = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}

    comments: dict[int, str] = defaultdict(str)
    spaces = [token.space for token in new]
    position = 0  # just after the last old token that is still there
    for index, token in enumerate(old):
        if new_index.get(index) == position:
            spaces[position] = token.space
        elif new[position].text == ",":  # A comma that was added goes before the comment.
            position += 1
        if token.comments:
            comments[position] = _followed_by(comments[position], token.comments)
        if index in new_index:
            position = new_index[index] + 1
    return "".join(
        _followed_by(comments[index], spaces[index] + token.text) for index, token in enumerate(new)
    )


def _followed_by(comments: str, text: str) -> str:
    """Join the two, with a line break if `text` would otherwise become a part of a comment."""
    if "//" in comments.rpartition("\n")[2] and text.strip() and not text.lstrip(" \t").startswith("\n"):
        return f"{comments}\n{text}"
    return comments + text
