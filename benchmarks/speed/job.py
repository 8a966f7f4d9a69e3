"""The options of a benchmark run, and the notes and queries that it uses."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.generate import generate
from benchmarks.speed.queries import derive
from benchmarks.speed.report import say
from benchmarks.speed.tools import BenchError


@dataclass(frozen=True)
class Notes:
    """A folder of notes to measure. `size` is the total size of its pages, in bytes."""

    root: Path
    pages: list[str]
    size: int

    def __str__(self) -> str:
        return f"{len(self.pages):,} pages, {self.size / 1e6:,.1f} MB"


@dataclass(frozen=True)
class Job:
    """The options of one run. `--help` says what each one means."""

    memoryd: Path
    scratch: Path
    notes: Path | None
    queries: list[str]
    runs: int
    samples: int
    idle_seconds: float
    seed: int

    @property
    def saves(self) -> int:
        return max(1, self.runs // 5)

    def lay_out(self, name: str, pages: int) -> Notes:
        """Copy or generate a folder of notes that the benchmark may edit.

        On return, the notes are in the page cache, and the kernel has nothing left to write back.
        """
        root = self.scratch / name
        say(f"Laying out the notes for {name}")
        if self.notes:
            shutil.copytree(self.notes, root, symlinks=True)
        else:
            generate(root, pages, self.seed)
        found = sorted(
            str(file.relative_to(root))
            for file in root.rglob("*.md")
            if file.is_file() and file.resolve() == file  # an edit must not follow a link out of the copy
        )
        found = [page for page in found if "/." not in f"/{page}" and "node_modules/" not in page]
        if not found:
            raise BenchError(f"{self.notes} holds no Markdown file.")
        size = sum(len((root / page).read_bytes()) for page in found)
        os.sync()
        return Notes(root, found, size)

    def queries_for(self, notes: Notes, more: int = 0) -> tuple[list[str], list[str]]:
        """Return the queries for the medians, and a list of up to `more` others. All are distinct."""
        derived = derive(notes.root, notes.pages, self.runs + more, self.seed)
        usual = self.queries or derived
        if more and not self.queries:
            # Leave at least two thirds of the derived queries for the second list.
            usual = derived[: min(self.runs, len(derived) // 3)]
        others = [query for query in derived if query not in usual][:more]
        if not usual or len(others) < min(more, 2):
            raise BenchError("The notes are too short to take queries from.")
        return usual, others
