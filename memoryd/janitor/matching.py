"""Find the blocks of a note that hold a piece of text, as a person or an agent would quote it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import Block, read_blocks
from memoryd.notes.formats.jsonl import is_jsonl, unescape
from memoryd.notes.formats.replaces import without_marks
from memoryd.notes.tags import without_tags
from memoryd.text.terms import CJK

# What stands before the words of a line: its indent, quote marks, bullet and checkbox, each of them optional.
LINE_START = re.compile(
    r"^(?P<bullet>[ \t\u3000>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++|(?:[•·●○◦▪■‣・]|\d{1,9}[、）])[ \t]*+)?)"
    r"(?P<checkbox>\[[ xX/]\][ \t]++)?",
    re.MULTILINE,
)
_HEADING_START = re.compile(r"^#{1,6}[ \t]", re.MULTILINE)
_MARKUP = str.maketrans({**dict.fromkeys("*_~`\\[]'‘’"), **dict.fromkeys('"“”', " ")})
_LINK_DESTINATION = re.compile(r"\]\([^()\n]{0,2000}+\)")
# A space counts only between two words. Chinese has none, so there a line may be wrapped anywhere.
_LOOSE_SPACE = re.compile(rf" (?:(?![^\W{CJK}])|(?<![^\W{CJK}] ))")


def match_key(text: str) -> str:
    """Return a text without what quoting may change: case, width, spacing, bullets, emphasis and tags."""
    text = LINE_START.sub("", without_marks(without_tags(text)))
    text = unicodedata.normalize("NFKC", _HEADING_START.sub("", text)).casefold()
    words = text.translate(_MARKUP).split()
    return _LOOSE_SPACE.sub("", " ".join(words))


class Quote:
    """A piece of text to look for. Its `key` is empty if it has nothing but markup."""

    def __init__(self, text: str) -> None:
        self.text = text
        # A quote often gains a full stop, or the dots of a snippet that was cut.
        self.key = match_key(text).removeprefix("...").rstrip(".。")
        pattern = re.escape(self.key)
        # "PR 12" is no piece of "PR 123".
        if self.key[:1].isdigit():
            pattern = rf"(?<!\d){pattern}"
        if self.key[-1:].isdigit():
            pattern += r"(?!\d)"
        self._pattern = re.compile(pattern)

    def is_in(self, keys: list[str]) -> bool:
        return any(self._pattern.search(key) for key in keys)


def keys_of(path: str, text: str) -> list[str]:
    """Return the keys under which a text of the note `path` is found: as it is written, and as it reads."""
    keys = [match_key(text)]
    if is_jsonl(path) and "\\" in text:
        keys.append(match_key("\n".join(map(unescape, text.split("\n")))))
    if "](" in text:
        keys.append(match_key(_LINK_DESTINATION.sub("]", text)))
    return keys


class NoteMatcher:
    """Looks for quotes in one note. The note is parsed only if it holds one."""

    def __init__(self, note: OpenNote) -> None:
        self.note = note
        self._keys: dict[tuple[int, int], list[str]] = {}

    @cached_property
    def blocks(self) -> list[Block]:
        return list(read_blocks(self.note))

    def find(self, quote: Quote) -> list[Block]:
        """Return the innermost blocks that hold the quote, in order."""
        if not self._holds(0, len(self.note.text), quote):
            return []
        found = [block for block in self.blocks if self._holds(block.start, block.own_end, quote)]
        if found:
            return found
        wide = [block for block in self._wide_blocks(quote) if self._holds(block.start, block.end, quote)]
        return [block for block in wide if not any(_is_inside(other, block) for other in wide)]

    def _wide_blocks(self, quote: Quote) -> Iterator[Block]:
        """Yield what a quote may run through: an item with its children, a section, or a whole paragraph."""
        has_lines = "\n" in quote.text.strip()
        for block in self.blocks:
            if block.end > block.own_end and (block.kind != "heading" or has_lines):
                yield block
        # Short lines of a paragraph count as items of their own, though they may be one wrapped sentence.
        for node in self.note.outline.nodes:
            if node.kind == "paragraph" and not node.depth:
                yield Block("paragraph", node.start, node.end, node.end)

    def _holds(self, start: int, end: int, quote: Quote) -> bool:
        if (start, end) not in self._keys:
            self._keys[start, end] = keys_of(self.note.path, self.note.text[start:end])
        return quote.is_in(self._keys[start, end])


def _is_inside(inner: Block, outer: Block) -> bool:
    return inner != outer and outer.start <= inner.start and inner.end <= outer.end
