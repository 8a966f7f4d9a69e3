"""Measure how search by meaning grows with the workspace. The notes' vectors are synthetic."""

import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np

from benchmarks.speed.job import Job
from benchmarks.speed.processes import MEASURABLE, anonymous_bytes, cpu_clocks
from benchmarks.speed.report import cell, duration, say, size, table
from benchmarks.speed.tools import BenchError, Connection, Memoryd, timed
from memoryd.config.schema import DEFAULT_MODEL, Config
from memoryd.embedding.model.encoder import Encoder
from memoryd.embedding.model.files import find_model
from memoryd.embedding.note_inputs import note_inputs
from memoryd.embedding.vector_cache import VectorCache, key_of
from memoryd.embedding.vectors import quantize
from memoryd.index.indexer import Indexer
from memoryd.system.paths import State
from memoryd.workspace.workspace import Workspace


def _fill_cache(memoryd: Memoryd, cache: Path, queries: list[str], seed: int) -> int:
    """Give each text of the indexed notes a vector, and return how many there are.

    Each is noise that leans toward one of the queries, so that every search has many matches to rank.
    """
    with mock.patch.dict(os.environ, MEMORYD_HOME=str(memoryd.home), XDG_CACHE_HOME=str(cache)):
        state = State(str(memoryd.root))
        model = find_model(DEFAULT_MODEL)
        vectors = VectorCache(os.path.join(state.file("vectors"), f"{model.id}.sqlite"))
        indexer = Indexer(state, threading.Event())
        workspace = Workspace(state.root, Config())
    real = Encoder(model.folder, model.graph).encode(queries, "query")
    mean = real.mean(axis=0)
    random = np.random.default_rng(seed)
    count = 0
    with closing(indexer), closing(vectors):
        indexer.open_if_needed()
        indexer.refresh(workspace)
        snapshot = indexer.snapshot
        assert snapshot
        for record in snapshot.records.values():
            keys = [key_of(text) for text, _ in note_inputs(snapshot, record)]
            leanings = random.random((len(keys), 1)) * (random.choice(real, len(keys)) - mean)
            rows = mean + leanings + random.normal(0, (real - mean).std(), leanings.shape)
            vectors.put(dict(zip(keys, map(quantize, rows), strict=True)))
            count += len(keys)
    return count


def _search(connection: Connection, query: str) -> None:
    if lacking := connection.call("search", query=query).get("semantic"):
        raise BenchError(f"A search went without the model: {lacking}")


def _costs(job: Job, pages: int, cache: Path) -> dict[str, str]:
    notes = job.lay_out(f"scan-{pages}", pages)
    queries = job.queries_for(notes)[0]
    with Memoryd(job.memoryd, notes.root) as memoryd:
        memoryd.first_index()
        memoryd.restart(queries[0])
        with closing(memoryd.connect()) as connection:
            by_keyword = median(timed(connection.search, query) for query in queries)
        keyword_bytes = anonymous_bytes(memoryd.json("status")["pid"], alone=True)
    with Memoryd(job.memoryd, notes.root, cache) as memoryd, ExitStack() as stack:
        memoryd.run("model", "pull")
        say("Making up the vectors")
        count = _fill_cache(memoryd, cache, queries, job.seed)
        memoryd.run("index")
        pid = memoryd.settled_pid()
        connection = stack.enter_context(closing(memoryd.connect()))
        cpu_before = sum(cpu_clocks(pid).values()) if MEASURABLE else 0
        seconds = median(timed(_search, connection, query) for query in queries)
        cpu_seconds = added_bytes = None
        if keyword_bytes:
            cpu_seconds = (sum(cpu_clocks(pid).values()) - cpu_before) / len(queries)
            added_bytes = (anonymous_bytes(pid, alone=True) or 0) - keyword_bytes
    return {
        "vectors": f"{count:,}",
        "a search by keyword alone, median": duration(by_keyword),
        "a search with the model, median": duration(seconds),
        "its CPU time, mean, all processes": cell(cpu_seconds, duration),
        "anonymous memory that the vectors add to the daemon": cell(added_bytes, size),
    }


def measure(job: Job, sizes: list[int], cache: Path) -> str:
    """Return a table with a column for each size of workspace. The model is pulled into `cache`."""
    columns = [_costs(job, pages, cache) for pages in sizes]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    return table(("", *(f"{pages:,} pages" for pages in sizes)), rows)
