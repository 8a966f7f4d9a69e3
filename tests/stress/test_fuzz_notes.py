"""Fuzz notes and JSONL, with their frontmatter, tags, dates, anchors and links.

No reader may crash, and each must take linear time.
"""

import contextlib
from datetime import date

from memoryd.api.context import LoadRequest
from memoryd.api.errors import MemorydError
from memoryd.api.janitor import JanitorRequest
from memoryd.api.writing import DigestRequest
from memoryd.context.load.load import load
from memoryd.janitor.abstracts.subjects import read_subjects
from memoryd.janitor.archive import Archive
from memoryd.janitor.log_lines import LogLines
from memoryd.janitor.plan import plan_note
from memoryd.janitor.suggest import suggest
from memoryd.journal.open_note import OpenNote
from memoryd.lint.check import run_checks
from memoryd.notes.formats.abstract import with_block
from memoryd.notes.items import Policy
from memoryd.notes.note import read_note
from memoryd.redaction.secrets import mask_secrets
from memoryd.text.decode import NotTextError, decode
from memoryd.text.terms import located_terms, term_line
from memoryd.workspace.files import UnreadableNoteError
from memoryd.writing.capture import as_text
from memoryd.writing.digest import digest
from memoryd.writing.log_findings import read_findings

from stress import fuzzing
from support import TODAY

PATHS = ["MEMORY.md", "memory/2026-06-30.md", "memory/lessons/a.jsonl", "b.md", "memory/.abstract"]
# The text before and after a piece that is repeated.
CONTEXTS = [
    ("", ""),
    ("- [P1|expire:2020-01-01] ", "\n"),
    ("## a (P1 - 90天)\n- a\n", ""),
    ("| a | b |\n|---|---|\n", ""),
    ("---\ntitle: a\nrelated: ", "\n---\n"),
    ("- Cause: ", ""),
]


def note(rng):
    text = fuzzing.text(rng)
    if rng.random() < 0.3:
        return f"---\ntitle: {fuzzing.text(rng, 12)}\n---\n{text}"
    return text


def readers(folder):
    """Return every function that reads a note, except Tantivy.

    Each takes a text, which the caller must also have written to the core file.
    """
    workspace = folder.workspace

    def source():
        return OpenNote(workspace, "MEMORY.md")

    return {
        "index": lambda text: (read_note("MEMORY.md", text, Policy(core=True)), term_line(text)),
        "jsonl": lambda text: read_note("a.jsonl", text, Policy()),
        "janitor": lambda _: plan_note(
            workspace, source(), Archive(workspace), LogLines(workspace), TODAY, stamp=True
        ),
        "suggest": lambda _: suggest(JanitorRequest(suggest=True), workspace, TODAY),
        "abstract": lambda text: (read_subjects("a.md", text, lambda _: []), with_block(text, "")),
        "digest": lambda _: list(read_findings(source(), TODAY, TODAY)),
        "load": lambda _: load(LoadRequest(), workspace, TODAY, [], lambda _: "", masked=True),
        "check": lambda _: run_checks(workspace, [], []),
        "capture": as_text,
    }


def test_any_text_is_read_and_its_passages_cover_it_exactly(rng, size, report_counts):
    count = size(1000, 20_000)
    for _ in range(count):
        text = note(rng).replace("\r\n", "\n")
        path = rng.choice(PATHS)
        with fuzzing.reporting_input(text):
            passages = read_note(path, text, Policy(core=True, created_dates=True)).passages
            assert "".join(passage.text for passage in passages) == (text if text.strip() else "")
            assert all(0 <= start < end <= len(text) for _, start, end in located_terms(text))
            assert mask_secrets(text).count("\n") == text.count("\n")
    report_counts(texts=count)


def test_any_bytes_are_refused_or_flagged_or_decode_without_loss(rng, size, report_counts):
    count = size(1000, 20_000)
    for _ in range(count):
        encoding = rng.choice("utf-8 utf-8-sig utf-16 utf-16-be utf-32 gb18030 big5 cp932 cp1252".split())
        data = bytearray(fuzzing.text(rng).encode(encoding, "replace"))
        place = rng.randint(0, len(data))
        data[place : place + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 3))
        with fuzzing.reporting_input(data), contextlib.suppress(NotTextError):
            decoded = decode(bytes(data))
            assert decoded.doubt or decoded.encode(decoded.text) == data
    report_counts(files=count)


def test_every_operation_takes_any_notes(notes, rng, size, report_counts):
    count = size(12, 250)
    for _ in range(count):
        files = {path: note(rng) + note(rng) for path in PATHS}
        with fuzzing.reporting_input(files):
            notes.index(files)
            assert [w for w in notes.warnings if "failed to parse" in w] == []
            for reader in readers(notes).values():
                with contextlib.suppress(UnreadableNoteError):
                    reader(files["MEMORY.md"])
            for query in filter(str.strip, (fuzzing.text(rng, 5) for _ in range(8))):
                with fuzzing.reporting_input(query):
                    notes.search(query, highlights=True, today=rng.choice([TODAY, date(2020, 2, 29)]))
            with contextlib.suppress(MemorydError):
                digest(DigestRequest(), notes.workspace, notes.journal, TODAY)
    report_counts(workspaces=count)


def slow_readers(folder, make):
    """Return the names of the readers that take more than linear time on the texts of `make(length)`."""

    def written(length):
        text = make(length)
        folder.write({"MEMORY.md": text})
        return text

    slow = []
    for name, reader in readers(folder).items():
        with contextlib.suppress(UnreadableNoteError), fuzzing.reporting_input(make(100)):
            # A limit, such as that on frontmatter, can make one step costly. Then the next step is not.
            if all(fuzzing.is_superlinear(reader, written, n, floor=0.015) for n in (12_000, 96_000)):
                slow.append(name)
    return slow


def test_the_time_to_read_a_note_is_linear_in_its_size(folder, rng, size, report_counts):
    alone = [(piece, context) for piece in fuzzing.PIECES for context in CONTEXTS]
    mixed = [("".join(rng.choices(fuzzing.PIECES, k=3)), rng.choice(CONTEXTS)) for _ in alone]
    faults = []
    cases = rng.sample(alone + mixed, size(4, 100))
    for piece, (start, end) in cases:
        if slow := slow_readers(folder, lambda n: start + piece * (n // len(piece)) + end):  # noqa: B023
            faults.append(f"{slow} on {start!r} + {piece!r} * n")
    report_counts(shapes=len(cases))
    assert not faults, "\n".join(faults)
