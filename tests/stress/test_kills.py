"""Kill the daemon at random moments. The next command must give right answers, and no note is damaged."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from memoryd.client.calls import is_running
from memoryd.client.connection import Connection

from stress.corpus import Corpus, found
from support import eventually


class KillScenarios:
    """Each public method kills a daemon during one kind of work, and checks what that work changes."""

    def __init__(self, space, rng):
        self.space = space
        self.rng = rng
        self.corpus = Corpus(space, rng, 80)
        self.interrupted = 0
        self.orphans = []  # the child processes of the daemon that was killed last
        self._span = 0.1  # about how long the work takes

    def _kill(self, pid, is_done):
        """Kill the process after a random delay, and return whether its work had already ended."""
        time.sleep(self.rng.uniform(0, self._span))
        done = is_done()
        self.orphans = []
        with contextlib.suppress(OSError):  # threads come and go
            for file in Path(f"/proc/{pid}/task").glob("*/children"):
                self.orphans += map(int, file.read_text().split())
        os.kill(pid, signal.SIGKILL)
        # Adjust the span, so that the kills spread over all of the work on a machine of any speed.
        if done:
            self._span *= 0.7
        else:
            self._span *= 1.1
            self.interrupted += 1
        return done

    def _kill_during(self, method, pid=None, is_done=None, **params):
        """Send a request and kill the daemon.

        Return the result if it came before the kill. If `is_done` is given, it says when the work has
        ended, and the result is not read.
        """
        pid = pid or self.space.status()["pid"]
        with eventually(lambda: Connection.open(self.space.state)) as connection:
            connection.send(method, params)
            done = self._kill(pid, is_done or (lambda: connection.answers_within(0.0001)))
            if done and is_done is None:
                return connection.receive()
            return None

    def start_up(self):
        self.space.close()
        daemon = self.space.serve(ready=False)
        # Until it has the lock, the daemon only imports modules, so an earlier kill would test nothing.
        eventually(lambda: Path(self.space.state.lock).read_text().strip() == str(daemon.pid))
        self._kill(daemon.pid, self.space.is_ready)

    def first_index(self):
        self.space.close()
        shutil.rmtree(self.space.state.folder)
        self._kill_during("index", self.space.serve(ready=False).pid)

    def rebuild(self):
        self._kill_during("index", force=True)

    def save(self):
        self._kill_during("save")

    def remember(self):
        phrase = self.corpus.phrase()
        place = self.rng.choice([{}, {"lesson": True}, {"priority": "P0", "because": ["reuse", "loss"]}])
        before = self._lines()
        acknowledged = self._kill_during("remember", text=phrase, **place)
        hits = found(self.space, phrase)
        after = self._lines()
        assert len(hits) == sum(phrase in line for line in after)
        assert len(hits) <= 1
        if acknowledged:
            assert len(hits) == 1
        assert set(before) <= set(after)

    def janitor(self):
        tags = ["[P0]", "[P2|expire:2020-01-01]"] * 2
        notes = {f"memory/{n}.md": [f"- {tag} {self.corpus.phrase()}" for tag in tags] for n in range(4)}
        self.space.write({path: "\n".join(items) + "\n" for path, items in notes.items()})

        def has_archived_all():  # the janitor replies a second after this, because it waits for late writes
            return "expire" not in self.space.read("memory/3.md")

        if self.rng.random() < 0.2:
            self._kill_during("janitor")
        else:
            self._kill_during("janitor", is_done=has_archived_all)
        for path, items in notes.items():
            for item in items:
                (hit,) = found(self.space, item.partition("] ")[2], includeArchive=True)
                assert hit["path"] == path or "expire" in item
        lines = self._lines()
        assert {lines.count(item) for items in notes.values() for item in items} == {1}

    def _lines(self):
        notes = (data for path, data in self.space.tree().items() if ".memoryd" not in path)
        return [line for data in notes for line in data.decode().splitlines()]


@pytest.mark.parametrize("work", ["start_up", "first_index", "rebuild", "save", "remember", "janitor"])
def test_the_next_command_is_right_after_a_kill(space, rng, size, report_counts, work):
    scenarios = KillScenarios(space, rng)
    wanted = size(2, 84)
    kills = 0
    corpus = scenarios.corpus
    if work in ("first_index", "rebuild"):  # enough text to be read by child processes
        space.write({f"long/{n}.md": f"{n} " + ("filler " * 100 + "\n\n") * 150 for n in range(20)})
    space.call("index")
    # A kill after the work has ended tests little. After each such kill, the next one comes earlier.
    while kills < wanted or scenarios.interrupted < wanted / 2:
        assert kills < wanted + 20, f"only {scenarios.interrupted} of {kills} kills interrupted the work"
        kills += 1
        written = corpus.churn(5)
        getattr(scenarios, work)()
        eventually(lambda: not any(map(is_running, scenarios.orphans)))
        corpus.check(space, written + rng.sample(sorted(corpus.phrases), 5), retired=6)
    corpus.check(space)
    assert space.call("save")["warnings"] == []
    assert list(space.root.rglob(".memoryd-*")) == []
    report_counts(kills=kills, interrupted=scenarios.interrupted)
