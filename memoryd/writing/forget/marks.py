"""Keep the marks right that name a log's line, when lines above it are erased.

Otherwise a mark would tell search that some other line is no longer true.
"""

from collections.abc import Iterable

from memoryd.notes.formats.replaces import format_mark, read_marks
from memoryd.writing.forget.document import Cut, Document


def may_have_any(data: bytes) -> bool:
    """Tell whether a note has a mark, without a guess at its encoding. A mark has no NUL in UTF-8."""
    return bool(read_marks(data.replace(b"\0", b"").decode(errors="replace")))


def follow(changed: Iterable[Document], marked: Iterable[Document]) -> None:
    """Give each mark the new number of its line in a `changed` note. A mark goes if its line does."""
    new_numbers = {
        document.path: {old + 1: new for new, old in enumerate(document.remaining(), 1)}
        for document in changed
    }
    for document in marked:
        for mark in read_marks("".join(document.texts)):
            number = mark.line - 1
            if mark.old_path not in new_numbers or document.is_cut(number):
                continue
            old_mark = format_mark(mark.old_path, mark.old_line)
            new_mark = ""
            if line := new_numbers[mark.old_path].get(mark.old_line):
                new_mark = format_mark(mark.old_path, line)
            if new_mark != old_mark:
                text = document.texts[number].replace(old_mark, new_mark).rstrip()
                document.add(Cut(number, number + 1, text, "upkeep"))
