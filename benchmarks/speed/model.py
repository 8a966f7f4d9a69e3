"""Measure what the optional model costs, in addition to keyword search."""

from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.speed.job import Job
from benchmarks.speed.processes import anonymous_bytes
from benchmarks.speed.report import cell, duration, say, size, table
from benchmarks.speed.tools import BenchError, Memoryd, disk_bytes, timed

_ROWS = (
    ("first index, with every vector", duration),
    ("its peak memory, all processes", size),
    ("index on disk", size),
    ("a search over the socket, median, new query", duration),
    ("anonymous memory after the searches, all processes", size),
)


def _costs(memoryd: Memoryd, queries: list[str], state: str) -> list[float | None]:
    """Return a figure for each of `_ROWS`. The model must be in `state` after the first index."""
    first = memoryd.first_index()
    status = memoryd.json("status")
    if status["semantic"]["state"] != state:
        raise BenchError(f"The model should be {state}, and is {status['semantic']}.")
    with closing(memoryd.connect()) as connection:

        def search(query: str) -> None:
            if lacking := connection.call("search", query=query).get("semantic"):
                raise BenchError(f"A search went without the model: {lacking}")

        searching = median(timed(search, query) for query in queries)
    return [first.seconds, first.peak_bytes, first.disk_bytes, searching, anonymous_bytes(status["pid"])]


def measure(job: Job, pages: int, cache: Path) -> str:
    """Return a table of the costs without the model and with it. The model is pulled into `cache`."""
    notes = job.lay_out("keyword", pages)
    queries = job.queries_for(notes)[0]
    with Memoryd(job.memoryd, notes.root) as memoryd:
        without = _costs(memoryd, queries, "off")
    with Memoryd(job.memoryd, job.lay_out("model", pages).root, cache) as memoryd:
        say(f"Pulling the model into {cache}")
        pulled = memoryd.json("model", "pull")
        say("Making the vectors")
        costs = _costs(memoryd, queries, "ready")
        memoryd.run("stop")
        cold = timed(memoryd.run, "search", "--mode", "semantic", "--", queries[0])
    rows = [
        (name, cell(keyword, unit), cell(model, unit))
        for (name, unit), keyword, model in zip(_ROWS, without, costs, strict=True)
    ]
    embedding_seconds = (costs[0] or 0) - (without[0] or 0)
    kilobytes_a_second = notes.size / embedding_seconds / 1000
    pages_a_second = len(notes.pages) / embedding_seconds
    rate = f"{kilobytes_a_second:,.1f} KB, or {pages_a_second:,.2f} pages, a second"
    rows += [
        ("embedding", "", rate),
        ("restart, to the first answer by meaning", "", duration(cold)),
        ("the model on disk", "", size(disk_bytes(Path(pulled["folder"])))),
    ]
    return f"{table(('', 'keyword alone', 'with the model'), rows)}\n{notes}. {pulled['model']}."
