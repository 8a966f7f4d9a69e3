"""Run every kind of client at once, for a while.

There must be no error, every save must be found, and the daemon's use of resources must not grow.
"""

import os
import random
import statistics
import threading
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from stress.corpus import WORDS, Corpus, ask
from support import Folder, eventually

SEARCHERS = 32


class Soak:
    """Each public method is one round of one kind of user."""

    def __init__(self, space, upstream, rng):
        self.space = space
        self.upstream = upstream
        self.theirs = Corpus(upstream, random.Random(rng.random()), 100, "team")
        upstream.commit().git("clone", ".", space.root)
        self.ours = [Corpus(space, random.Random(rng.random()), 100, f"writer{n}") for n in range(2)]
        self.finished = threading.Event()
        self._git = threading.Lock()  # the janitor rightly refuses to run in the middle of a merge

    def _finds(self, phrase, **params):
        return [hit["path"] for hit in ask(self.space, "search", query=f'"{phrase}"', **params)["results"]]

    def _check(self, corpus, written):
        assert [self._finds(corpus.phrases[path]) for path in written] == [[path] for path in written]
        assert self._finds(corpus.retired[-1]) == []

    def search(self, rng):
        assert ask(self.space, "search", query=" ".join(rng.sample(WORDS, 3)))["results"]

    def save(self, corpus):
        written = corpus.churn(2)
        ask(self.space, "save")
        self._check(corpus, written)

    def pull(self, _):
        written = self.theirs.churn(4)
        self.upstream.commit()
        with self._git:
            self.space.git("pull", "--ff-only")
        ask(self.space, "git-pull")
        self._check(self.theirs, written)

    def remember(self, rng):
        phrase = f"fact{rng.getrandbits(48):x} learnt"
        assert [ask(self.space, "remember", text=phrase)["path"]] == self._finds(phrase)

    def janitor(self, rng):
        phrase = f"item{rng.getrandbits(48):x} lapsed"
        self.space.write({"MEMORY.md": f"- [P0] kiwi\n- [P2|expire:2020-01-01] {phrase}\n"})
        with self._git:
            assert ask(self.space, "janitor")["errors"] == []
        assert self._finds(phrase, includeArchive=True)[0].startswith("memory/archive/")

    def rebuild(self, _):
        ask(self.space, "index", force=True)
        # Rebuild rarely. Frequent rebuilds would hide anything that accumulates in an old index.
        self.finished.wait(60)


def usage(pid):
    """Return the anonymous memory, the threads and the file descriptors that a process uses."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "MB": int(status["RssAnon"].split()[0]) // 1024,
        "threads": int(status["Threads"]),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
    }


def test_searches_beside_every_kind_of_writer(space, tmp_path, rng, size, report_counts):
    soak = Soak(space, Folder(tmp_path / "upstream"), rng)
    daemon = space.serve()
    measurable = os.path.isdir("/proc/self")
    idle = usage(daemon.pid) if measurable else None
    samples = []

    def repeat(work, argument):
        rounds = 0
        while not rounds or not soak.finished.is_set():
            work(argument)
            rounds += 1
        return Counter({work.__name__: rounds})

    users = [*[soak.search] * SEARCHERS, soak.pull, soak.remember, soak.janitor, soak.rebuild]
    users = [(work, random.Random(rng.random())) for work in users] + [(soak.save, c) for c in soak.ours]
    with ThreadPoolExecutor(len(users)) as pool:
        running = [pool.submit(repeat, *user) for user in users]
        try:
            for _ in range(size(6, 300)):
                if wait(running, 1, FIRST_EXCEPTION).done:
                    break
                if measurable:
                    samples.append(usage(daemon.pid)["MB"])
        finally:
            soak.finished.set()
        report_counts(**sum((user.result() for user in running), Counter()))

    for corpus in (soak.theirs, *soak.ours):
        corpus.check(space)
    assert [line for line in space.log() if line["level"] != "info"] == []
    if measurable:
        # Allow for an index writer and its threads, which may have been opened since the first measurement.
        eventually(lambda: all(usage(daemon.pid)[n] <= idle[n] + 10 for n in ("threads", "descriptors")))
        third = len(samples) // 3  # the first third is for warming up
        middle = statistics.median(samples[third:-third])
        last = statistics.median(samples[-third:])
        report_counts(before=idle, after=usage(daemon.pid), MB=f"{middle} then {last}")
        assert last < middle * size(1.5, 1.15)
