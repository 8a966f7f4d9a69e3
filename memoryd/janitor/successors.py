"""Put one text in the place of another, and find it again later.

A replaced item's archive entry records the words of its successor. That is enough to undo the replacement,
and to notice that a call is a repeat.
"""

from memoryd.janitor.archive import ArchiveEntry
from memoryd.janitor.matching import LINE_START, match_key
from memoryd.janitor.targets import Target
from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import read_blocks
from memoryd.notes.formats.jsonl import is_jsonl, read_records
from memoryd.notes.formats.replaces import without_marks
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import MASK, mask_secrets
from memoryd.text.line_ends import line_end


def words_of(path: str, text: str) -> str:
    """Return what an item of the note `path` says, without its first bullet, its tags, marks and indents."""
    if is_jsonl(path):
        lessons = [record.field("lesson") or text[record.start : record.end] for record in read_records(text)]
        return without_marks("\n".join(lessons)).strip()
    text = without_marks(without_tags(LINE_START.sub("", text, count=1)))
    return "\n".join(" ".join(line.split()) for line in text.strip().split("\n"))


def recorded_words(path: str, text: str) -> str:
    """Return the words by which an archive entry names the item that replaced it."""
    return mask_secrets(words_of(path, text))


def find_successor(note: OpenNote, entry: ArchiveEntry) -> Target | None:
    """Return the text that replaced the entry, if it still stands. Its tags and wrapping may have changed."""
    wanted = match_key(entry.replaced_by)
    if not wanted:
        return None
    read_words = words_of
    if MASK in entry.replaced_by:
        read_words = recorded_words
    # Some lines of a code block are no block of their own, so they are found only where they were put.
    last_line = entry.line + entry.replaced_by.count("\n")
    if entry.line > 0 and last_line <= len(note.lines):
        unmoved = Target(note, note.lines.span(entry.line - 1)[0], note.lines.span(last_line - 1)[1])
        is_in_code = (node := note.lines.node_at(unmoved.start)) and node.kind == "code"
        if is_in_code and match_key(read_words(note.path, unmoved.text)) == wanted:
            return unmoved

    blocks = list(read_blocks(note))
    found = []
    for index, first in enumerate(blocks):
        for last in range(index, len(blocks)):
            candidate = Target(note, first.start, blocks[last].own_end)
            key = match_key(read_words(note.path, candidate.text))
            if key == wanted:
                found.append(candidate)
            if not key or key == wanted or not wanted.startswith(key):
                break

    def distance(candidate: Target) -> tuple[bool, int]:
        return note.headings_at(candidate.start) != entry.headings, abs(candidate.line - entry.line)

    return min(found, key=distance, default=None)


def fitted(target: Target, text: str) -> str:
    """Give a text the line ends of the target whose place it takes, and its blank lines at the end."""
    newline = line_end(target.note.text)
    body = text.replace("\r\n", "\n").rstrip("\n").replace("\n", newline)
    return body + target.text[len(target.text.rstrip("\r\n")) :]
