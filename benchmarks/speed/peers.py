"""memoryd beside qmd and ripgrep."""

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
from benchmarks.speed.tools import BenchError, Memoryd, Program, Qmd, Ripgrep, timed, timed_save

Row = tuple[str, str, str, str]
Search = Callable[[str], list[str]]
# Between the searches for a p99. With none, they would starve the rebuild that they are to run beside.
_PAUSE_SECONDS = 0.01
_TIDY_SECONDS = 15  # once, ten seconds after its last request, the daemon collects its garbage


def _row(what: str, unit: Unit, ours: float | None, theirs: float | None = None, peer: str = "qmd") -> Row:
    return what, f"{peer} {unit(theirs)}" if theirs else "", cell(ours, unit), ratio(theirs, ours)


class _Race:
    def __init__(
        self, job: Job, notes: Notes, memoryd: Memoryd, qmd: Qmd | None, ripgrep: Ripgrep | None
    ) -> None:
        self._job = job
        self._notes = notes
        self._memoryd = memoryd
        self._usual, self._others = job.queries_for(notes, 2 * job.samples)
        self._qmd = qmd
        self._ripgrep = ripgrep
        self.remarks = [
            f"{notes}. " + ", ".join(t.version() for t in (memoryd, self._qmd, self._ripgrep) if t)
        ]

    def first_index(self) -> Iterator[Row]:
        say("First index")
        tools: list[Memoryd | Qmd] = [self._memoryd, *filter(None, [self._qmd])]
        rounds = [[astuple(tool.first_index()) for tool in tools] for _ in range(min(3, self._job.saves))]
        ours, *others = (
            [None if None in values else median(values) for values in zip(*runs, strict=True)]
            for runs in zip(*rounds, strict=True)
        )
        theirs = others[0] if others else [None] * 3
        names = ("first index", "first index, peak memory of all processes", "index on disk")
        yield from map(_row, names, (duration, size, size), ours, theirs)

    def socket(self) -> Iterator[Row]:
        say("Searches over the socket")
        with closing(self._memoryd.connect()) as connection:
            searches = {"memoryd": connection.search} | (
                {"rg": self._ripgrep.search} if self._ripgrep else {}
            )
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
        for label, times in self._in_turn(searches | ({"qmd": self._qmd.search} if self._qmd else {})):
            yield _row(f"`search`, whole process, {label}", duration, times["memoryd"], times.get("qmd"))
        yield "bare Python, for scale", duration(times["python"]), "", ""

    def _in_turn(self, searches: Mapping[str, Search]) -> Iterator[tuple[str, dict[str, float]]]:
        """Each tool's median. They take each query in a shuffled order, so a busy spell slows them alike."""
        chance = random.Random(self._job.seed)
        for label in ("new query", "repeated"):
            times: dict[str, list[float]] = {name: [] for name in searches}
            answered = dict.fromkeys(searches, 0)
            for query in self._usual:
                for name in chance.sample(list(searches), len(searches)):
                    started = time.perf_counter()
                    answered[name] += bool(searches[name](query))
                    times[name].append(time.perf_counter() - started)
            if silent := [name for name, count in answered.items() if not count]:
                raise BenchError(f"{silent[0]} found nothing for any query. Are they about these notes?")
            yield label, {name: median(seconds) for name, seconds in times.items()}
        found = ", ".join(f"{name} for {count}" for name, count in answered.items() if name != "python")
        self.remarks.append(f"Of {len(self._usual)} queries, found something: {found}")

    def tail(self) -> Iterator[Row]:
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
            idle, rebuilding = measure(quiet), measure(busy)
            yield _row(f"queries from the notes, {name}, idle", duration, idle)
            yield "the same, during a rebuild", "", duration(rebuilding), f"{ratio(rebuilding, idle)} idle"

    def save(self) -> Iterator[Row]:
        say("Saves")
        pages = random.Random(self._job.seed).choices(self._notes.pages, k=self._job.saves * 5)
        with closing(self._memoryd.connect()) as connection:
            pages = [page for page in pages if connection.call("inspect", path=page)["indexed"]]
        if not pages:
            raise BenchError("memoryd indexes hardly any of these notes. Does git ignore them?")
        tools: list[Memoryd | Qmd] = [self._memoryd, *filter(None, [self._qmd])]
        rounds = [[timed_save(tool, page) for tool in tools] for page in pages[: self._job.saves]]
        ours, *theirs = map(median, zip(*rounds, strict=True))
        yield _row("save after one edit, whole process", duration, ours, next(iter(theirs), None))

    def idle(self) -> Iterator[Row]:
        say("The idle daemon")
        pid = self._memoryd.settled_pid()
        time.sleep(min(_TIDY_SECONDS, self._job.idle_seconds))
        yield _row("idle daemon, share of a core", share, cpu_share(pid, self._job.idle_seconds))
        yield _row("idle daemon, anonymous memory, after all that", size, anonymous_bytes(pid))


def measure(job: Job, pages: int, peers: Peers | None) -> str:
    notes = job.lay_out("memoryd", pages)
    qmd = ripgrep = None
    if peers:
        # A copy of their own: in a shared one, memoryd's watcher would work while qmd is timed.
        root = job.lay_out("peers", pages).root
        qmd, ripgrep = Qmd(peers.qmd, root, PATH=peers.path), Ripgrep(peers.ripgrep, root)
    with Memoryd(job.memoryd, notes.root) as memoryd:
        race = _Race(job, notes, memoryd, qmd, ripgrep)
        first = list(race.first_index())
        fresh = _row("the same, after the first index", size, anonymous_bytes(memoryd.settled_pid()))
        socket, whole, tail, save, idle = (
            list(step()) for step in (race.socket, race.whole_process, race.tail, race.save, race.idle)
        )
    rows = [*whole, *socket, *tail, *save, *first, *idle, fresh]
    return "\n".join([table(("", "peer", "memoryd", "ratio"), rows), *(f"{line}." for line in race.remarks)])
