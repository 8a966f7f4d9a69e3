"""kill -9 at random moments: the next command gives right answers, and the notes are whole."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from memoryd.client.calls import _is_running, call_if_running
from memoryd.client.connection import Connection

from stress.corpus import Corpus, found
from support import eventually


class Victim:
    """Each public method has a daemon killed in one kind of work, and checks what that work touches."""

    def __init__(self, space, rng):
        self.space, self.rng = space, rng
        self.corpus = Corpus(space, rng, 80)
        self.interrupted = 0
        self.orphans = []  # of the last kill
        self._span = 0.1  # about how long the work takes

    def _kill(self, pid, is_done):
        time.sleep(self.rng.uniform(0, self._span))
        done, self.orphans = is_done(), []
        with contextlib.suppress(OSError):  # threads come and go
            for file in Path(f"/proc/{pid}/task").glob("*/children"):
                self.orphans += map(int, file.read_text().split())
        os.kill(pid, signal.SIGKILL)
        # So the moments spread over the whole of the work, however fast the machine is.
        self._span *= 0.7 if done else 1.1
        self.interrupted += not done
        return done

    def _kill_during(self, method, pid=None, is_done=None, **params):
        pid = pid or self.space.status()["pid"]
        with eventually(lambda: Connection.open(self.space.state)) as connection:
            connection.send(method, params)
            done = self._kill(pid, is_done or (lambda: connection.answers_within(0.0001)))
            return done and not is_done and connection.receive()

    def start_up(self):
        self.space.close()
        daemon = self.space.serve(ready=False)
        # Until it has the lock it only imports.
        eventually(lambda: Path(self.space.state.lock).read_text().strip() == str(daemon.pid))
        self._kill(daemon.pid, lambda: (call_if_running(self.space.state, "status", {}) or {}).get("ready"))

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
        hits, after = found(self.space, phrase), self._lines()
        assert len(hits) == sum(phrase in line for line in after)
        assert len(hits) in ((1,) if acknowledged else (0, 1))
        assert set(before) <= set(after)

    def janitor(self):
        tags = ["[P0]", "[P2|expire:2020-01-01]"] * 2
        notes = {f"memory/{n}.md": [f"- {tag} {self.corpus.phrase()}" for tag in tags] for n in range(4)}
        self.space.write({path: "\n".join(items) + "\n" for path, items in notes.items()})

        def tidied():  # its reply comes a second later, after a wait for late writes
            return "expire" not in self.space.read("memory/3.md")

        self._kill_during("janitor", is_done=None if self.rng.random() < 0.2 else tidied)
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
def test_the_next_command_is_right_after_a_kill(space, rng, size, tally, work):
    victim, wanted, kills = Victim(space, rng), size(2, 84), 0
    corpus = victim.corpus
    if work in ("first_index", "rebuild"):  # enough text to be read by child processes
        space.write({f"long/{n}.md": f"{n} " + ("filler " * 100 + "\n\n") * 150 for n in range(20)})
    space.call("index")
    # A kill after the work's end tests little. Each such one brings the next forward.
    while kills < wanted or victim.interrupted < wanted / 2:
        assert kills < wanted + 20, f"only {victim.interrupted} of {kills} kills interrupted the work"
        kills += 1
        written = corpus.churn(5)
        getattr(victim, work)()
        eventually(lambda: not any(map(_is_running, victim.orphans)))
        corpus.check(space, written + rng.sample(sorted(corpus.phrases), 5), retired=6)
    corpus.check(space)
    assert space.call("save")["warnings"] == []
    assert list(space.root.rglob(".memoryd-*")) == []
    tally(kills=kills, interrupted=victim.interrupted)
