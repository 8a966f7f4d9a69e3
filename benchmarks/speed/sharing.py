"""Measure the memory of several daemons that all search by meaning."""

from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed.job import Job
from benchmarks.speed.processes import anonymous_bytes
from benchmarks.speed.report import cell, say, size, table
from benchmarks.speed.tools import Memoryd

_DAEMONS = 3
_SEARCHES = 5


def measure(job: Job, pages: int, cache: Path) -> str:
    """Return a table of the memory in use as each daemon is added. The model is pulled into `cache`."""
    rows = []
    pids = []
    home = None
    with ExitStack() as running:
        for count in range(1, _DAEMONS + 1):
            notes = job.lay_out(f"workspace-{count}", pages)
            memoryd = running.enter_context(Memoryd(job.memoryd, notes.root, cache, state_home=home))
            if home is None:
                home = memoryd.home
                say(f"Pulling the model into {cache}")
                memoryd.run("model", "pull")
            memoryd.run("index")
            for query in job.queries_for(notes)[0][:_SEARCHES]:
                memoryd.run("search", "--mode", "semantic", "--", query)
            pids.append(memoryd.json("status")["pid"])
            # A model's process is counted with the daemon that started it.
            total = sum(anonymous_bytes(pid) or 0 for pid in pids)
            rows.append((str(count), cell(total or None, size)))
    return f"{table(('daemons', 'anonymous memory, all processes'), rows)}\nEach has {notes}."
