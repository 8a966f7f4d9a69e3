"""Work out all that a `forget` changes in the notes, before anything changes.

If one of the notes can't be changed, there is no plan. A part of an erasure would be taken for the whole.
"""

import functools
import os
from dataclasses import dataclass, field

from memoryd.api.errors import MemorydError, describe
from memoryd.api.forget import ForgottenItem
from memoryd.journal.rewrite import Rewrite, why_unchangeable
from memoryd.journal.set_aside import lines_of
from memoryd.notes.formats.jsonl import is_jsonl, unescape
from memoryd.system.paths import ARCHIVE_FOLDER, is_within
from memoryd.text.decode import Decoded
from memoryd.text.phrases import Phrases, comparable, possible_texts
from memoryd.workspace.areas import ARCHIVE_ENTRY, is_abstract, is_archive_entry
from memoryd.workspace.files import MAX_FILE_BYTES, UnreadableNoteError, archive_files, read_file
from memoryd.workspace.locate import Address
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace
from memoryd.writing.digest import INSIGHTS_FOLDER
from memoryd.writing.forget import copies, marks, names
from memoryd.writing.forget.document import Cut, Document
from memoryd.writing.forget.innermost import innermost_cut
from memoryd.writing.forget.listing import list_items
from memoryd.writing.forget.target import MIN_PHRASE_BYTES, addressed_cut, phrases_of, read_address

HIDDEN = "[…]"  # what an error shows in the place of the text; it has no word that could be the text
_MAX_REASONS = 5
_MAX_RECORDED_LINES = 20  # Each makes every later search for forgotten text slower.


@dataclass
class Plan:
    """What an erasure takes, and the rewrites that do it."""

    by_address: bool
    phrases: Phrases  # the target, or the lines that it names
    traces: Phrases  # those, and the other lines that go with them
    recorded: list[str] = field(default_factory=list)  # what must not be captured or imported again
    items: list[ForgottenItem] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)


def make_plan(workspace: Workspace, target: str) -> Plan:
    """Return the plan for a target, or raise an error that says why it can't be erased."""
    return _Planner(workspace).plan(target)


def note_paths(workspace: Workspace) -> list[str]:
    """Return the paths of the notes, and of the archive entries that index.exclude hides."""
    paths = set(workspace.scope.scan().files)
    if workspace.scope.trusts(ARCHIVE_FOLDER):
        entries = filter(is_archive_entry, archive_files(workspace.root))
        paths.update(filter(workspace.scope.trusts, entries))
    return sorted(paths)


def _is_derived(path: str) -> bool:
    return is_abstract(path) or is_within(path, INSIGHTS_FOLDER)


class _Planner:
    """Reads the notes, and collects the cuts in them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._team = Team(workspace)
        self._paths = note_paths(workspace)
        self._documents: dict[str, Document] = {}  # by real file, since symlinks may give a note two paths
        self._wanted = Phrases([])  # no note may hold these afterwards
        self._reasons: list[str] = []  # why the erasure is refused
        self._remaining = functools.cache(self._remaining_texts)

    def plan(self, target: str) -> Plan:
        address = read_address(self._workspace, target)
        if address:
            phrases = self._cut_address(address)
        else:
            phrases = self._wanted = Phrases([target, *self._slugs_of(target)])
            self._cut_items()
        lines = [line for note in self._cut_notes() for cut in note.cuts for line in phrases_of(note, cut)]
        plan = Plan(address is not None, phrases, Phrases([*phrases.texts, *lines]))
        plan.recorded = self._to_record(plan)
        plan.renamed = self._new_names()
        self._cut_copies(plan)
        self._follow_marks()
        for document in self._cut_notes():
            copies.renew_checksums(document)
        for document in sorted(self._documents.values(), key=lambda document: document.path):
            if document.cuts or document.path in plan.renamed:
                self._add_rewrites(plan, document)
        if self._reasons:
            reasons = [phrases.replaced(reason, HIDDEN) for reason in self._reasons[:_MAX_REASONS]]
            advice = "Put that right and try again, or erase the other items by their addresses."
            raise MemorydError("\n".join(["Nothing was erased.", *reasons, advice]))
        return plan

    def _slugs_of(self, text: str) -> list[str]:
        """Return the names of the notes that hold the text and are named for it, as `move` names them."""
        slugs = {path: slug for path in self._paths if (slug := names.slug_in(path, text))}
        return [slug for path, slug in slugs.items() if Phrases([text]).in_bytes(self._read(path))]

    def _to_record(self, plan: Plan) -> list[str]:
        """Return the text, or else the longest addressed lines that the user keeps in no other note."""
        if not plan.by_address:
            return plan.phrases.texts
        longest = sorted(plan.phrases.texts, key=len)[-_MAX_RECORDED_LINES:]
        lines = [line for line in longest if len(line.encode()) >= MIN_PHRASE_BYTES]
        return [line for line in lines if not any(line in note for note in self._remaining(""))]

    def _cut_notes(self) -> list[Document]:
        return [document for document in self._documents.values() if document.cuts]

    def _read(self, path: str) -> bytes:
        """Return a note's bytes. One that can't be read may hold the text, so that is a reason to refuse."""
        try:
            return read_file(self._workspace.file(path), limit=None).data
        except (FileNotFoundError, UnreadableNoteError):
            return b""
        except OSError as error:
            reason = f"{describe(error)}. Make it readable."
            if self._wanted.texts and reason not in self._reasons:
                self._reasons.append(reason)
            return b""

    def _open(self, path: str, needed: bool = False) -> Document | None:
        """Return a note's document, or None if it is not text. If it is `needed`, that is a reason."""
        file = self._workspace.scope.real_file(path)
        if file not in self._documents:
            try:
                self._documents[file] = Document(path, self._read(path))
            except UnreadableNoteError as error:
                if needed:
                    self._reasons.append(f"{path} can't be changed: {error}")
        return self._documents.get(file)

    def _cut_items(self) -> None:
        """Cut each item that holds the text, except in what memoryd has derived."""
        for path in self._paths:
            if not self._wanted.in_bytes(self._read(path)):
                continue
            document = self._open(path, needed=True)
            if document and not _is_derived(path):
                self._cut_matches(document)

    def _cut_matches(self, document: Document) -> None:
        has_header = is_archive_entry(document.path) and copies.read_header(document) is not None
        replaced = {cut.start: cut.replacement for cut in document.cuts}
        for number in document.lines_holding(self._wanted):
            if has_header and number == 0:
                continue
            if not document.is_cut(number):
                document.add(innermost_cut(document, number, self._wanted))
            elif self._wanted.in_text(replaced.get(number, "")):
                document.add(Cut(number, number + 1, kind="copy"))

    def _cut_address(self, address: Address) -> Phrases:
        """Cut the lines that an address names, also from the entries that were archived from there."""
        document = self._open(address.path, needed=True)
        if document is None:
            raise MemorydError(self._reasons[0])
        cut = addressed_cut(self._workspace, document, address)
        document.add(cut)
        erased = lines_of(document.text_of(cut)).keys()
        for entry in filter(None, map(self._open, filter(is_archive_entry, self._paths))):
            if entry is document or _source_of(entry) != _source_of(document):
                continue
            first = int(copies.read_header(entry) is not None)
            archived = lines_of("".join(entry.texts[first:])).keys()
            if archived <= erased or erased <= archived:
                for number, text in enumerate(entry.texts):
                    if number >= first and lines_of(text).keys() & erased:
                        entry.add(Cut(number, number + 1, kind="copy"))
        return Phrases(phrases_of(document, cut))

    def _cut_copies(self, plan: Plan) -> None:
        erased = []
        for note in self._cut_notes():
            for cut in note.cuts:
                text = note.text_of(cut)
                if is_jsonl(note.path):
                    text = unescape(text)
                erased.append((_source_of(note), text))
        # The user may have deleted the line by hand, so the text may have been in any note.
        erased += [("", phrase) for phrase in self._wanted.texts]
        derived = copies.Copies(self._wanted, erased, self._remaining)
        for path in self._paths:
            is_wanted = _is_derived(path) or is_archive_entry(path)
            if not is_wanted or not (document := self._open(path)):
                continue
            header = copies.read_header(document)
            if is_archive_entry(path):
                if header:
                    source = header["source"]
                    source = plan.renamed.get(source) or names.without_text(source, self._wanted)
                    copies.cut_header(document, header, derived, source)
                continue
            if is_abstract(path):
                copies.cut_abstract(document, derived)
            else:
                copies.cut_digest(document, derived)
            self._cut_matches(document)

    def _remaining_texts(self, top: str) -> list[str]:
        """Return the comparable texts that the notes at or below `top` will have."""
        texts = []
        for path in self._paths:
            if is_within(path, top) and not _is_derived(path) and not is_within(path, ARCHIVE_FOLDER):
                if document := self._documents.get(self._workspace.scope.real_file(path)):
                    text = "".join(document.remaining().values())
                else:
                    text = next(possible_texts(self._read(path)))
                texts.append(comparable(text))
        return texts

    def _follow_marks(self) -> None:
        changed = self._cut_notes()
        if changed:
            paths = [path for path in self._paths if self._team.may_change(path)]
            marked = [self._open(path) for path in paths if marks.may_have_any(self._read(path))]
            marks.follow(changed, filter(None, marked))

    def _new_names(self) -> dict[str, str]:
        """Choose an unused path for each note whose path holds the text."""
        renamed: dict[str, str] = {}
        for path in self._paths:
            if not names.holds_text(path, self._wanted):
                continue
            new_path = names.new_path(self._workspace, path, self._wanted, renamed.values())
            if new_path is None:
                self._reasons.append(f"{path} has the text in its name, and can't be renamed safely.")
            elif self._open(path, needed=True):
                renamed[path] = new_path
        return renamed

    def _add_rewrites(self, plan: Plan, document: Document) -> None:
        path = document.path
        if reason := self._why_refused(document):
            self._reasons.append(reason)
        plan.items += list_items(document, plan.by_address, is_renamed=path in plan.renamed)
        after: bytes | None = document.after()
        if is_archive_entry(path) and _is_empty_entry(document):
            plan.renamed.pop(path, None)
            after = None
        if new_path := plan.renamed.get(path):
            plan.rewrites.append(Rewrite(new_path, None, after, like=path))
            after = None
        plan.rewrites.append(Rewrite(path, document.data, after))

    def _why_refused(self, document: Document) -> str | None:
        path = document.path
        real_path = os.path.relpath(self._workspace.scope.writable(path), self._workspace.root)
        for owned in (path, real_path, _source_of(document)):
            if not self._team.may_change(owned):
                owner = self._team.owner(owned)
                return f"{path} belongs to {owner}'s folder. Ask them to run `memoryd forget`."
        if len(document.data) > MAX_FILE_BYTES:
            return f"{path} can't be changed: it is larger than 8 MB. Split it."
        # No doubt about the encoding matters here, since the lines that stay keep their bytes.
        if why := why_unchangeable(self._workspace, path, Decoded("".join(document.texts))):
            return f"{path} can't be changed: {why}."
        return None


def _source_of(document: Document) -> str:
    """Return the path of the note that an archive entry came from, or else the document's own."""
    entry = ARCHIVE_ENTRY.fullmatch(document.path)
    if not entry:
        return document.path
    header = copies.read_header(document) or {}
    return entry["source"] or header.get("source") or document.path


def _is_empty_entry(document: Document) -> bool:
    lines = document.remaining()
    if copies.read_header(document):
        lines.pop(0, None)
    return not "".join(lines.values()).strip()
