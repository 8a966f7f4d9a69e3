"""Measure how each cost grows with the number of pages, and with the size of a file or a query."""

import itertools
import random
import shutil
from collections.abc import Iterator
from contextlib import closing
from statistics import median

from benchmarks.speed.generate import PAGE_BYTES, Page
from benchmarks.speed.job import Job, Notes
from benchmarks.speed.processes import anonymous_bytes
from benchmarks.speed.queries import joined, words_of
from benchmarks.speed.report import Unit, cell, duration, p99, ratio, say, size, table
from benchmarks.speed.tools import BenchError, Connection, Memoryd, timed, timed_save

Figure = tuple[str, Unit, float | None]
_QUERY_WORDS = 6


def _times(factor: float) -> str:
    return ratio(factor, 1)


def _tenfold(labels: tuple[str, str, str], times: dict[int, list[float]]) -> Iterator[Figure]:
    """Yield the median time at the usual size, the median at ten times that size, and their ratio."""
    usual = median(times[1])
    large = median(times[10])
    yield labels[0], duration, usual
    yield labels[1], duration, large
    yield labels[2], _times, large / usual


def _searches(job: Job, notes: Notes, connection: Connection) -> Iterator[Figure]:
    queries = job.queries_for(notes, job.samples)[1]
    times = [timed(connection.search, query) for query in queries]
    if not any(map(connection.search, queries)):
        raise BenchError("No query found anything.")
    yield "a search over the socket, median", duration, median(times)
    yield "the same, p99", duration, p99(times)
    sized: dict[int, list[float]] = {1: [], 10: []}
    for page in random.Random(job.seed).choices(notes.pages, k=job.runs):
        words = words_of((notes.root / page).read_text(encoding="utf-8"))
        sized[1].append(timed(connection.search, joined(words[-_QUERY_WORDS:])))
        sized[10].append(timed(connection.search, joined(words[: 10 * _QUERY_WORDS])))
    labels = (
        f"a query of {_QUERY_WORDS} words",
        "a query ten times as long",
        "the long query's time, relative to the short one",
    )
    yield from _tenfold(labels, sized)


def _related(job: Job, notes: Notes, connection: Connection) -> Iterator[Figure]:
    found = []

    def related(page: str) -> None:
        found.extend(connection.call("related", paths=[page])["results"])

    times = [timed(related, page) for page in random.Random(job.seed).choices(notes.pages, k=job.runs + 1)]
    if not found:
        raise BenchError("`related` found nothing.")
    yield "the first `related`", duration, times[0]
    yield "a later `related`, median", duration, median(times[1:])


def _saves(job: Job, notes: Notes, memoryd: Memoryd) -> Iterator[Figure]:
    pages = random.Random(job.seed).choices(notes.pages, k=job.saves)
    yield "save after one edit, whole process", duration, median(timed_save(memoryd, page) for page in pages)
    sized: dict[int, list[float]] = {1: [], 10: []}
    for number, (_, factor) in enumerate(itertools.product(pages, sized)):
        # A page whose number is a multiple of ten is never a log.
        text = Page(10 * (len(notes.pages) + number), job.seed).text(factor * PAGE_BYTES)
        sized[factor].append(timed_save(memoryd, f"docs/topic0/new{number}.md", text))
    labels = (
        f"save of a new {PAGE_BYTES // 1000} KB page",
        "save of a page ten times as large",
        "the large page's time, relative to the small one",
    )
    yield from _tenfold(labels, sized)


def _figures(job: Job, notes: Notes, memoryd: Memoryd) -> Iterator[Figure]:
    """Yield every figure for one workspace, in the order of the table."""
    yield "the notes", size, notes.size
    first = memoryd.first_index()
    yield "first index", duration, first.seconds
    yield "its peak memory, all processes", size, first.peak_bytes
    yield "index on disk", size, first.disk_bytes
    yield "restart, to the first answer", duration, memoryd.restart("start")
    with closing(memoryd.connect()) as connection:
        yield from _searches(job, notes, connection)
        yield "anonymous memory after those searches", size, anonymous_bytes(memoryd.settled_pid())
        yield from _related(job, notes, connection)
    yield "`check`, whole process", duration, timed(lambda: memoryd.run("check", ok_statuses=(0, 1)))
    yield from _saves(job, notes, memoryd)
    yield "the janitor's first run", duration, timed(memoryd.run, "janitor")
    yield "items that it archived", "{:,}".format, len(memoryd.json("archive")["items"])
    yield "its next run, with nothing to do", duration, timed(memoryd.run, "janitor")
    yield "anonymous memory after all the steps above", size, anonymous_bytes(memoryd.json("status")["pid"])


def _row(figures: tuple[Figure, ...]) -> list[str]:
    """Return the row for one figure: its name, its value at each size, and its growth between sizes."""
    name, unit, _ = figures[0]
    values = [value for _, _, value in figures]
    row = [name, *(cell(value, unit) for value in values)]
    for earlier, later in itertools.pairwise(values):
        if unit is _times:  # the figure is a ratio already
            row.append("")
        else:
            row.append(ratio(later, earlier))
    return row


def measure(job: Job, sizes: list[int]) -> str:
    """Return a table with a column for each number of pages in `sizes`."""
    columns = []
    for number, pages in enumerate(sizes):
        notes = job.lay_out(f"size{number}", pages)
        say(f"Measuring {notes}")
        with Memoryd(job.memoryd, notes.root) as memoryd:
            columns.append(list(_figures(job, notes, memoryd)))
        for folder in (notes.root, memoryd.home):
            shutil.rmtree(folder)
    rows = [_row(figures) for figures in zip(*columns, strict=True)]
    steps = [f"growth to {pages:,}" for pages in sizes[1:]]
    return table(["pages", *(f"{pages:,}" for pages in sizes), *steps], rows)
