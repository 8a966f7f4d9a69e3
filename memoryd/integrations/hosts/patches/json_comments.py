"""Let a patch for plain JSON edit a file with comments, trailing commas, bare keys or single quotes.

The patch edits the same settings as plain JSON. Each token that is still there then gets its old spelling,
and each comment is put back after the token that it followed. So a poor match can misplace a comment, but
can't change a setting.
"""

import json
import re
from collections import defaultdict
from difflib import SequenceMatcher
from typing import NamedTuple

from memoryd.integrations.hosts.patches.patch import Patch

_COMMENT = r"//[^\n]*+|/\*.*?\*/"
# A string or a comment that is never closed takes the rest of the text, so that it is scanned only once.
_TEXT = r""""(?:[^"\\]|\\.)*+"?|'[^'\\\n]*+'|/\*.*|[\w$.+-]+|.|\Z"""
_TOKEN = re.compile(rf"(?P<comments>(?:\s*+(?:{_COMMENT}))*+)(?P<space>\s*+)(?P<text>{_TEXT})", re.DOTALL)
_OPENERS = ("{", "[")
_CLOSERS = ("}", "]")


class _Token(NamedTuple):
    """A token, with the comments and then the white space that come before it. The last one has no text."""

    comments: str
    space: str
    text: str  # as it was written
    plain: str  # as plain JSON spells it
    depth: int
    follows_comma: bool = False  # whether it is a closing bracket after a trailing comma


def keeping_comments(patch: Patch) -> Patch:
    """Return a patch that does the same as this one, and also accepts those extensions of JSON."""

    def apply(text: str, connecting: bool) -> str:
        plain = plain_json(text)
        edited = patch.apply(plain, connecting)
        if plain == text:
            return edited
        if edited == plain:
            return text
        return _in_old_form(_tokens(edited or "{\n}\n"), _tokens(text))

    return patch._replace(apply=apply)


def plain_json(text: str) -> str:
    """Return the text as plain JSON. Line breaks stay, so that an error names the right line."""
    return "".join("\n" * token.comments.count("\n") + token.space + token.plain for token in _tokens(text))


def _tokens(source: str) -> list[_Token]:
    tokens: list[_Token] = []
    depth = 0
    for match in _TOKEN.finditer(source):
        comments, space, text = match.groups()
        plain = text
        if len(text) > 1 and text.startswith("'"):
            plain = json.dumps(text[1:-1], ensure_ascii=False)
        if text == ":" and tokens and tokens[-1].plain.replace("$", "_").isidentifier():
            tokens[-1] = tokens[-1]._replace(plain=f'"{tokens[-1].plain}"')
        follows_comma = text in _CLOSERS and len(tokens) > 1 and tokens[-1].text == ","
        if follows_comma:
            comments = _followed_by(tokens.pop().comments, comments)
        if text in _CLOSERS:
            depth -= 1
        tokens.append(_Token(comments, space, text, plain, depth, follows_comma))
        if text in _OPENERS:
            depth += 1
        if not text:
            break
    return tokens


def _in_old_form(new: list[_Token], old: list[_Token]) -> str:
    """Return the text of the `new` tokens, with the comments and as much of the layout of the `old` ones."""
    old_keys = [(token.plain, token.depth) for token in old]
    new_keys = [(token.plain, token.depth) for token in new]
    blocks = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_matching_blocks()
    new_index = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}

    comments: dict[int, str] = defaultdict(str)
    spaces = [token.space for token in new]
    texts = [token.text for token in new]
    position = 0  # just after the last old token that is still there
    for index, token in enumerate(old):
        if new_index.get(index) == position:
            spaces[position] = token.space
        elif new[position].text == ",":  # A comma that was added goes before the comment.
            position += 1
        if token.comments:
            comments[position] = _followed_by(comments[position], token.comments)
        if index in new_index:
            found = new_index[index]
            # A bare key may have been matched with a value, which needs its quotes.
            if token.text.startswith("'") or (token.text and new[found + 1].text == ":"):
                texts[found] = token.text
            if token.text in _CLOSERS and old[index - 1].text not in _OPENERS:
                spaces[found] = token.space  # so a list that ended on its line still does
            if token.follows_comma and new[found - 1].text not in _OPENERS:
                texts[found - 1] += ","
            position = found + 1
    return "".join(_followed_by(comments[index], spaces[index] + text) for index, text in enumerate(texts))


def _followed_by(comments: str, text: str) -> str:
    """Join the two, with a line break if `text` would otherwise become a part of a comment."""
    if "//" in comments.rpartition("\n")[2] and text.strip() and not text.lstrip(" \t").startswith("\n"):
        return f"{comments}\n{text}"
    return comments + text
