"""What the optional model costs, on top of keyword search."""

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
    embedding = (costs[0] or 0) - (without[0] or 0)
    rate = f"{notes.size / embedding / 1000:,.1f} KB, or {len(notes.pages) / embedding:,.2f} pages, a second"
    rows += [
        ("embedding", "", rate),
        ("restart, to the first answer by meaning", "", duration(cold)),
        ("the model on disk", "", size(disk_bytes(Path(pulled["folder"])))),
    ]
    return f"{table(('', 'keyword alone', 'with the model'), rows)}\n{notes}. {pulled['model']}."
