"""Leave out of a `load` what says nothing: conflict markers, blanks to fill in and bare headings."""

import re

from memoryd.context.load.logs import CLOCK_TIME
from memoryd.context.load.parts import LIST_ITEM
from memoryd.context.load.rules import is_worded_as_rule
from memoryd.notes.formats.conflicts import find_conflicts
from memoryd.notes.pieces import Piece

_MARKER = re.compile(r"([<>|])\1{6}(?: .*)?|={7}")
# A line of a template. It is stricter than the test for a whole file, since "Allergies: none" is an answer.
_BLANK = re.compile(
    r"(?:[-+*>\s]|\d++[.)])*+(?:\[ \]\s*+)?(?P<label>[^:：]{1,30}[:：])?[*_\s]*+"
    r"(?P<value>\[[^\[\]\d]*+\]|\{\{[\w ]*+\}\}|<(?:your|name|fill|add)[\w ]*+>|\.\.\.|…|tbd|待填写?|待补充"
    r"|(?<=[*_])[(（][^()（）]*+[)）]"
    r"|[(（](?:optional|empty|none(?: yet)?|nothing yet|(?:add|fill|to be) [^()]*+|暂无|空|待\w{1,3})[)）])?"
    r"[*_.。\s]*+",
    re.IGNORECASE,
)
# What the template of USER.md tells the agent that fills it in.
_TEMPLATE_ADVICE = re.compile(r"update this as you (?:go|learn)|not building a dossier", re.IGNORECASE)
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\d]+")
_MIN_STATEMENT_WORDS = 5


def without_conflict_markers(text: str) -> str:
    """Blank the marker lines of each conflict, and the old text of a three-way one. Both sides stay."""
    starts = set(find_conflicts(text))
    if not starts:
        return text
    lines = []
    offset = 0
    last_marker = ">"
    for line in text.split("\n"):
        is_marker = (offset in starts or last_marker != ">") and _MARKER.fullmatch(line.rstrip("\r"))
        offset += len(line) + 1
        if is_marker:
            last_marker = line[0]
        if is_marker or last_marker == "|":
            line = ""
        lines.append(line)
    return "\n".join(lines)


def without_noise(pieces: list[Piece]) -> list[Piece]:
    """Return the pieces that say something. A label stays if it introduces a piece that stays."""
    kept: list[Piece] = []
    for piece in reversed(pieces):
        has_sequel = bool(kept) and kept[-1].section == piece.section
        if piece.permanent or _says_something(piece, has_sequel):
            kept.append(piece)
    return kept[::-1]


def _says_something(piece: Piece, has_sequel: bool) -> bool:
    if not piece.text:
        return _is_statement(piece.titles[-1])
    if "\n" not in piece.text and _TEMPLATE_ADVICE.search(piece.text):
        return False
    blanks = [_BLANK.fullmatch(line) for line in piece.text.split("\n")]
    if not all(blanks):
        return True
    last = blanks[-1]
    if last and last["label"] and not last["value"]:
        return has_sequel and not LIST_ITEM.match(piece.text)
    return False


def _is_statement(title: str) -> bool:
    """Whether a heading with nothing under it is worth reading, as "15:00 Shipped" is and "Notes" is not."""
    words = _WORD.findall(title)
    if not words or _BLANK.fullmatch(title):
        return False
    if CLOCK_TIME.search(title) or ":" in title or "：" in title:
        return True
    return len(words) >= _MIN_STATEMENT_WORDS or is_worded_as_rule(title)
