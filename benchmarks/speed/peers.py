"""Compare the speed of memoryd with that of qmd and ripgrep."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import astuple
from statistics import median

from benchmarks.speed.install import Peers
from benchmarks.speed.job import Job, Notes
from benchmarks.speed.processes import anonymous_bytes, cpu_share
from benchmarks.speed.report import Unit, cell, duration, p99, ratio, say, share, size, table
from benchmarks.speed.tools import BenchError, FirstIndex, Memoryd, Program, Qmd, Ripgrep, timed, timed_save

Row = tuple[str, str, str, str]
Search = Callable[[str], list[str]]
# The pause between the searches for a p99. Without it, they would starve the rebuild that runs with them.
_PAUSE_SECONDS = 0.01
# The daemon collects its garbage once, ten seconds after its last request. Wait until that is over.
_GARBAGE_COLLECTION_SECONDS = 15


def _row(what: str, unit: Unit, ours: float | None, theirs: float | None = None, peer: str = "qmd") -> Row:
    peer_cell = ""
    if theirs:
        peer_cell = f"{peer} {unit(theirs)}"
    return what, peer_cell, cell(ours, unit), ratio(theirs, ours)


def _median_of_each(runs: list[FirstIndex]) -> list[float | None]:
    """Return the median of each field of the runs, or None for a field that could not be measured."""
    medians: list[float | None] = []
    for values in zip(*map(astuple, runs), strict=True):
        if None in values:
            medians.append(None)
        else:
            medians.append(median(values))
    return medians


class _Comparison:
    """Each public method measures one kind of work, and yields its rows of the table."""

    def __init__(
        self, job: Job, notes: Notes, memoryd: Memoryd, qmd: Qmd | None, ripgrep: Ripgrep | None
    ) -> None:
        self._job = job
        self._notes = notes
        self._memoryd = memoryd
        self._usual, self._others = job.queries_for(notes, 2 * job.samples)
        self._qmd = qmd
        self._ripgrep = ripgrep
        versions = [tool.version() for tool in (memoryd, qmd, ripgrep) if tool]
        self.remarks = [f"{notes}. {', '.join(versions)}"]

    def first_index(self) -> Iterator[Row]:
        say("First index")
        our_runs = []
        their_runs = []
        for _ in range(min(3, self._job.saves)):
            our_runs.append(self._memoryd.first_index())
            if self._qmd:
                their_runs.append(self._qmd.first_index())
        ours = _median_of_each(our_runs)
        theirs = _median_of_each(their_runs) or [None, None, None]
        names = ("first index", "first index, peak memory of all processes", "index on disk")
        yield from map(_row, names, (duration, size, size), ours, theirs)

    def socket(self) -> Iterator[Row]:
        say("Searches over the socket")
        with closing(self._memoryd.connect()) as connection:
            searches: dict[str, Search] = {"memoryd": connection.search}
            if self._ripgrep:
                searches["rg"] = self._ripgrep.search
            for label, times in self._in_turn(searches):
                what = f"a search over the socket, median, {label}"
                yield _row(what, duration, times["memoryd"], times.get("rg"), "`rg -l`")

    def whole_process(self) -> Iterator[Row]:
        say("Searches as whole processes")
        self._memoryd.restart("start")  # so that the queries are new to it again
        python = Program(self._memoryd.command.with_name("python"), self._notes.root)
        searches: dict[str, Search] = {
            "memoryd": self._memoryd.search,
            "python": lambda _: [python.run("-c", "pass")],
        }
        if self._qmd:
            searches["qmd"] = self._qmd.search
        for label, times in self._in_turn(searches):
            yield _row(f"`search`, whole process, {label}", duration, times["memoryd"], times.get("qmd"))
        yield "starting Python alone, for comparison", duration(times["python"]), "", ""

    def _in_turn(self, searches: Mapping[str, Search]) -> Iterator[tuple[str, dict[str, float]]]:
        """Yield each tool's median time, first for new queries and then for repeated ones.

        The tools run each query in a shuffled order, so a busy period on the machine slows them equally.
        """
        rng = random.Random(self._job.seed)
        for label in ("new query", "repeated"):
            times: dict[str, list[float]] = {name: [] for name in searches}
            answered = dict.fromkeys(searches, 0)
            for query in self._usual:
                for name in rng.sample(list(searches), len(searches)):
                    started = time.perf_counter()
                    answered[name] += bool(searches[name](query))
                    times[name].append(time.perf_counter() - started)
            if silent := [name for name, count in answered.items() if not count]:
                raise BenchError(f"{silent[0]} found nothing for any query. Are they about these notes?")
            yield label, {name: median(seconds) for name, seconds in times.items()}
        found = ", ".join(f"{name} for {count}" for name, count in answered.items() if name != "python")
        self.remarks.append(f"Of {len(self._usual)} queries, found something: {found}")

    def tail_latency(self) -> Iterator[Row]:
        """Measure the median and the p99 of searches, on an idle daemon and during a rebuild."""
        say("Searches with and without a rebuild")
        quiet: list[float] = []
        busy: list[float] = []
        waiting = self._others[1::2]
        with (
            closing(self._memoryd.connect()) as connection,
            closing(self._memoryd.connect()) as second,
            ThreadPoolExecutor() as pool,
        ):
            for query in self._others[::2]:
                time.sleep(_PAUSE_SECONDS)
                quiet.append(timed(connection.search, query))
            while waiting:
                rebuild = pool.submit(second.call, "index", force=True)
                while waiting and not rebuild.done():
                    busy.append(timed(connection.search, waiting.pop()))
                    time.sleep(_PAUSE_SECONDS)
                rebuild.result()
        self.remarks.append(f"The p99s are of {len(quiet):,} and {len(busy):,} queries, each asked once")
        for name, measure in (("median", median), ("p99", p99)):
            idle = measure(quiet)
            rebuilding = measure(busy)
            yield _row(f"queries from the notes, {name}, idle", duration, idle)
            yield "the same, during a rebuild", "", duration(rebuilding), f"{ratio(rebuilding, idle)} idle"

    def save(self) -> Iterator[Row]:
        say("Saves")
        pages = random.Random(self._job.seed).choices(self._notes.pages, k=self._job.saves * 5)
        with closing(self._memoryd.connect()) as connection:
            pages = [page for page in pages if connection.call("inspect", path=page)["indexed"]]
        if not pages:
            raise BenchError("memoryd indexes hardly any of these notes. Does git ignore them?")
        our_times = []
        their_times = []
        for page in pages[: self._job.saves]:
            our_times.append(timed_save(self._memoryd, page))
            if self._qmd:
                their_times.append(timed_save(self._qmd, page))
        theirs = median(their_times) if their_times else None
        yield _row("save after one edit, whole process", duration, median(our_times), theirs)

    def idle(self) -> Iterator[Row]:
        say("The idle daemon")
        pid = self._memoryd.settled_pid()
        time.sleep(min(_GARBAGE_COLLECTION_SECONDS, self._job.idle_seconds))
        yield _row("idle daemon, share of a core", share, cpu_share(pid, self._job.idle_seconds))
        yield _row("idle daemon, anonymous memory, after all the steps above", size, anonymous_bytes(pid))


def measure(job: Job, pages: int, peers: Peers | None) -> str:
    """Return the table of the comparison. Without `peers`, their column is empty."""
    notes = job.lay_out("memoryd", pages)
    qmd = ripgrep = None
    if peers:
        # The peers get their own copy. In a shared one, memoryd's watcher would work while qmd is timed.
        root = job.lay_out("peers", pages).root
        qmd = Qmd(peers.qmd, root, PATH=peers.path)
        ripgrep = Ripgrep(peers.ripgrep, root)
    with Memoryd(job.memoryd, notes.root) as memoryd:
        comparison = _Comparison(job, notes, memoryd, qmd, ripgrep)
        first = list(comparison.first_index())
        fresh = _row("the same, after the first index", size, anonymous_bytes(memoryd.settled_pid()))
        socket = list(comparison.socket())
        whole = list(comparison.whole_process())
        tail = list(comparison.tail_latency())
        save = list(comparison.save())
        idle = list(comparison.idle())
    rows = [*whole, *socket, *tail, *save, *first, *idle, fresh]
    remarks = [f"{line}." for line in comparison.remarks]
    return "\n".join([table(("", "peer", "memoryd", "ratio"), rows), *remarks])
