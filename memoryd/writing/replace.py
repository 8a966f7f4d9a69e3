"""Put new text in the place of an old item, and the old item into the archive, in one rewrite."""

import re
from dataclasses import dataclass
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.api.writing import RememberResult
from memoryd.janitor.archive import Archive
from memoryd.janitor.exposure import unshared_warning
from memoryd.janitor.matching import Quote, keys_of, match_key
from memoryd.janitor.successors import fitted, recorded_words, words_of
from memoryd.janitor.targets import Target
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import spliced
from memoryd.journal.spans import Block, read_blocks
from memoryd.notes.formats.entries import as_one_entry
from memoryd.notes.formats.replaces import format_mark, read_marks
from memoryd.notes.items import Item, Policy
from memoryd.notes.tags import REMEMBERED_HEADINGS, Tag
from memoryd.redaction.secrets import mask_secrets
from memoryd.text.statements import content_terms
from memoryd.workspace.workspace import Workspace
from memoryd.writing import note_writes, placement
from memoryd.writing.forms import Form, leading_tag, line_start, starts_with_heading
from memoryd.writing.wording import DATED_PRIORITY, Wording

_CLAUSE_END = re.compile(r"[.,;!?](?:\s|$)|[。，；！？]")


@dataclass(frozen=True)
class Replacer:
    """Replaces a target in any note but a log."""

    wording: Wording
    workspace: Workspace
    journal: Journal
    today: date

    def replace(self, target: Target, written: str) -> RememberResult:
        """Replace the target that `written` names, unless it says the new text already."""
        target, form = self._place(target)
        if self._stands(target, form):
            return note_writes.result(target.note.path, target.line, target.text, written=False)
        note = target.note
        children = _tagged_children(target, form)
        old_text = _without(target, children)
        copy = _earlier_copy(target, form.write(self.wording, None, "", self.today))
        tag = self._new_tag(target, form, copy)
        new_text = form.write(self.wording, tag, _marks_in(old_text, copy), self.today)
        if note.has_entries:
            new_text = as_one_entry(new_text)

        staying = "".join(note.text[child.start : child.end] for child in children)
        edits = [(target.start, target.end, fitted(target, new_text + staying))]
        start = target.start
        if copy:
            cut_start, cut_end = _with_emptied_heading(copy)
            edits.append((cut_start, cut_end, ""))
            if cut_start < start:
                start -= cut_end - cut_start
        whole = spliced(note.text, edits)
        line = whole.count("\n", 0, start) + 1
        if self.wording.until:
            note_writes.require_expiry(note, whole, line)

        archive = Archive(self.workspace)
        successor = recorded_words(note.path, new_text)
        entry, entry_file = archive.admit(
            note, old_text, self.today, target.start, reuse=False, replaced_by=successor, line=target.line
        )
        note_writes.write(self.workspace, self.journal, note, whole, entry_file)

        result = note_writes.result(note.path, line, new_text, written=True)
        result["replaced"] = target.taken(entry.id)
        result["expires"] = None
        if tag and tag.expires:
            result["expires"] = tag.expires.isoformat()
        result["changedPaths"].append(entry.path)
        if children:
            result["replaced"]["text"] = mask_secrets(old_text).replace("\r\n", "\n").rstrip()
        if form.kind == "item" and _has_children(form, old_text):
            result["warnings"].append(
                "The items nested in the old one went to the archive with it. To keep them, run "
                f"`memoryd restore {entry.id}`, and replace only its own lines, as PATH:FROM-TO."
            )
        if dropped := _dropped_clauses(words_of(note.path, mask_secrets(form.model)), written, new_text):
            result["warnings"].append(
                f"The whole item was replaced, and it also said: {'; '.join(dropped)}. "
                "If that is still true, replace the new item with a text that has it too."
            )
        if warning := unshared_warning(archive.privacy, note.path, entry.path):
            result["warnings"].append(warning)
        return result

    def says_new_text(self, target: Target) -> bool:
        """Tell whether the target has the words of the new text, whatever its tag."""
        return self._has_new_words(*self._place(target))

    def stands_in_log(self, target: Target) -> bool:
        """Tell whether a log's item is the new text, with the last day that was asked for."""
        last_days = [item.expires for item in target.note.items if item.start <= target.start < item.end]
        says_it = self.wording.says(words_of(target.note.path, target.text))
        return says_it and self.wording.until in (None, *last_days)

    def _has_new_words(self, target: Target, form: Form) -> bool:
        path = target.note.path
        new_text = form.write(self.wording, None, "", self.today)
        if _checkbox(new_text) != _checkbox(target.text):
            return False
        return words_of(path, new_text) == words_of(path, _without(target, _tagged_children(target, form)))

    def _stands(self, target: Target, form: Form) -> bool:
        """Tell whether replacing the target would change nothing."""
        if not self._has_new_words(target, form):
            return False
        priority, until = self._given_tag()
        old = _strongest_tag(target, form) or Tag(-1)
        return priority in (None, old.priority) and until in (None, old.expires)

    def _place(self, target: Target) -> tuple[Target, Form]:
        """Return the lines that the new text takes, and its form.

        A heading stays, so that links to it keep working, unless the new text brings its own.
        """
        note = target.note
        blocks = [
            block for block in read_blocks(note) if block.own_end > target.start and block.start < target.end
        ]
        first = blocks[0]
        has_heading = starts_with_heading(self.wording.statement())
        if first.kind == "heading" and not has_heading:
            if len(blocks) == 1:  # the heading is all that there is to replace
                level = next(node.level for node in note.outline.nodes if node.start == first.start)
                return target, Form("title", "#" * level)
            first = blocks[1]
            target = Target(note, first.start, target.end)
            if first.kind != "item":
                return target, Form("body", "")
        model = note.text[max(first.start, target.start) : min(first.own_end, target.end)]
        if first.kind == "code" and target.text.rstrip() != note.text[first.start : first.end].rstrip():
            return target, Form("lines", model)
        return target, Form(first.kind, model)

    def _given_tag(self) -> tuple[int | None, date | None]:
        """Return the priority and the last day that the request gives, as options or as a tag in its text."""
        priority = self.wording.priority
        until = self.wording.until
        if typed := leading_tag(self.wording.statement()):
            if priority is None:
                priority = typed.priority
            until = until or typed.expires
        return priority, until

    def _new_tag(self, target: Target, form: Form, copy: Target | None) -> Tag | None:
        """Choose the new item's tag. A correction never makes a fact expire sooner, unless it is told to."""
        priority, until = self._given_tag()
        if not form.takes_tag:
            if priority is not None or until:
                raise MemorydError(
                    f"{target.address} is in a table or in code, where a tag does not count. "
                    "Leave out the priority and the last day."
                )
            return None
        tags = [_strongest_tag(target, form)]
        if copy:
            tags.append(_strongest_tag(copy, form))
        old = min(filter(None, tags), key=lambda tag: tag.priority, default=None)
        if until:
            if priority is None and old:
                priority = max(old.priority, 1)
            return Tag(priority or DATED_PRIORITY, until)
        if priority is None:
            if old is None:
                return None
            priority = old.priority
            if not old.expires and not old.created:
                return Tag(priority)
        if priority == 0:
            return Tag(0)
        expires = self.today + (target.note.policy or Policy()).lifetime(priority)
        if old and old.priority == priority and old.expires:
            expires = max(expires, old.expires)
        return Tag(priority, expires)


def _items_in(target: Target) -> list[Item]:
    """Return the items in the target that have a tag of their own, and not only a heading's priority."""
    inside = (item for item in target.note.items if target.start <= item.start < target.end)
    return [item for item in inside if item.kind == "record" or item.tag.end > item.tag.start]


def _tagged_children(target: Target, form: Form) -> list[Item]:
    """Return the nested items with a tag. They have lifetimes of their own, so they stay."""
    first = _first_block(target)
    if form.kind != "item" or not first or first.end != target.end:
        return []
    children: list[Item] = []
    for item in _items_in(target):
        is_outermost = not children or item.start >= children[-1].end
        if item.start >= first.own_end and is_outermost:
            children.append(item)
    return children


def _first_block(target: Target) -> Block | None:
    return next((block for block in read_blocks(target.note) if block.start == target.start), None)


def _strongest_tag(target: Target, form: Form) -> Tag | None:
    """Return the tag with the highest priority in the text that is replaced."""
    children = _tagged_children(target, form)
    items = [
        item
        for item in _items_in(target)
        if not any(child.start <= item.start < child.end for child in children)
    ]
    return min((item.tag for item in items), key=lambda tag: tag.priority, default=None)


def _dropped_clauses(old_words: str, written: str, new_text: str) -> list[str]:
    """Return the old item's clauses that neither the target nor the new text speaks of.

    Someone who quotes one clause may expect the others to stay. An address means all of them.
    """
    quote = Quote(written)
    if not quote.is_in(keys_of("", old_words)):
        return []
    mentioned = content_terms(f"{written}\n{new_text}")
    dropped = []
    for clause in _CLAUSE_END.split(old_words):
        terms = content_terms(clause)
        is_mentioned = 2 * len(terms & mentioned) >= len(terms) or quote.is_in(keys_of("", clause))
        if len(terms) > 1 and not is_mentioned:
            dropped.append(" ".join(clause.split()))
    return dropped


def _has_children(form: Form, old_text: str) -> bool:
    rest = old_text.removeprefix(form.model).lstrip("\r\n")
    return bool(rest.strip()) and _indent(rest) > _indent(old_text)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


def _checkbox(text: str) -> str:
    return (line_start(text)["checkbox"] or "").strip()


def _without(target: Target, children: list[Item]) -> str:
    cuts = [(child.start - target.start, child.end - target.start, "") for child in children]
    return spliced(target.text, cuts)


def _marks_in(old_text: str, copy: Target | None) -> str:
    """Return the marks that the new item takes over. Without them, an old log line would count again."""
    if copy:
        old_text += copy.text
    marks = dict.fromkeys(format_mark(mark.old_path, mark.old_line) for mark in read_marks(old_text))
    return " ".join(marks)


def _earlier_copy(target: Target, new_text: str) -> Target | None:
    """Find an item that says the new text already, beside the target or where `remember` files core items.

    That is the usual case after the hint in `similar`. Under any other heading, the same words may be about
    something else.
    """
    note = target.note
    wanted = match_key(words_of(note.path, new_text))
    filed = []
    if note.policy and note.policy.core:
        filed = list(filter(None, (placement.core_section(note, priority) for priority in range(3))))
    place = (note.headings_at(target.start), note.parent_at(target.start))
    for block in read_blocks(note):
        overlaps = block.start < target.end and target.start < block.end
        is_item = block.kind in ("item", "record") or note.has_entries
        if not is_item or overlaps:
            continue
        copy = Target(note, block.start, block.end)
        if match_key(words_of(note.path, copy.text)) != wanted:
            continue
        parent = note.parent_at(block.start)
        is_filed = not parent and any(section.start <= block.start < section.end for section in filed)
        if is_filed or (note.headings_at(block.start), parent) == place:
            return copy
    return None


def _with_emptied_heading(copy: Target) -> tuple[int, int]:
    """Return the span of a copy, with the "Remembered" heading above it if nothing else is under that.

    An entry takes the separator below it along.
    """
    note = copy.note
    if note.has_entries and (separator := note.lines.node_at(copy.end)):
        return copy.start, separator.end
    for heading, end in note.outline.sections(len(note.text)):
        if heading.title in REMEMBERED_HEADINGS and note.text[heading.end : end].strip() == copy.text.strip():
            if end < len(note.text):
                return heading.start, end
            last_text = note.lines.number_at(max(len(note.text[: heading.start].rstrip()) - 1, 0))
            return note.lines.span(last_text)[1], end
    return copy.start, copy.end
