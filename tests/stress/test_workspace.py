"""The workspace changes faster than events can tell, or goes away for a while."""

import os
import signal
import sys
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.daemon.watch import follower

from stress.corpus import Corpus
from support import eventually, patched


def pending(space, count):
    eventually(lambda: space.status()["pending"] == count, 120)


def test_a_root_that_is_renamed_and_put_back_loses_nothing(space, rng, size, tally):
    corpus, away, rounds = Corpus(space, rng, 30), space.root.with_name("away"), size(3, 50)
    space.write({"memoryd.toml": 'index.exclude = ["private.md"]', "private.md": "quince"}).serve()
    requests = [
        ("save", {}),
        ("search", {"query": "deploy"}),
        ("index", {"force": True}),
        ("remember", {"text": "kiwi"}),
        ("janitor", {}),
    ]
    for _ in range(rounds):
        space.root.rename(away)
        (away / "unseen.md").write_text(corpus.phrase())
        for method, params in rng.sample(requests, rng.randrange(len(requests) + 1)):
            with pytest.raises(MemorydError, match="Put the folder back"):
                space.call(method, **params)
        assert not space.root.exists()
        away.rename(space.root)
        corpus.check(space, retired=2)
        eventually(lambda: space.status()["pending"] != 0 or space.paths(space.read("unseen.md")))
        written = corpus.churn(1)
        assert space.call("index")["removed"] == 1
        corpus.check(space, written, retired=2)
        assert space.paths("quince") == []
        corpus.add()
        pending(space, 1)
        space.call("index")
    tally(renames=rounds)


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify tells of lost events")
def test_changes_whose_events_overflowed_are_still_counted(space, rng, tally):
    corpus = Corpus(space, rng, 30)
    # With no sweep to fall back on, the count can come from the notice of the overflow alone.
    daemon = space.serve(patched(follower, SWEEP_SECONDS=1e9))
    events = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1000
    daemon.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.pid, os.WUNTRACED)
    with open(space.root / "a.bin", "wb", 0) as one, open(space.root / "b.bin", "wb", 0) as other:
        for n in range(events):
            (one, other)[n % 2].write(b"x")  # the kernel merges an event with an equal one before it
    corpus.churn(5)
    space.write({"born/unseen.md": "kiwi"})
    daemon.send_signal(signal.SIGCONT)
    pending(space, 8)
    space.call("index")
    corpus.check(space)
    space.write({"born/later.md": "mango"})  # in a folder whose birth was among the lost events
    pending(space, 1)
    tally(events=events)


def test_one_checkout_changes_every_file(space, rng, size, tally):
    count = size(1200, 10_000)
    corpus = Corpus(space, rng, count)
    space.commit().git("switch", "--create", "other")
    on_main = dict(corpus.phrases)
    for path in on_main:
        corpus.edit(path)
    space.commit().call("index")
    space.git("switch", "main")
    pending(space, count)
    assert space.call("search", query="deploy")["results"][0]["stale"]
    assert space.call("git-pull")["changed"] == count
    corpus.phrases, corpus.retired = on_main, list(corpus.phrases.values())
    corpus.check(space, rng.sample(sorted(on_main), 100), retired=100)
    assert (space.status()["pending"], space.status()["warnings"]) == (0, [])
    tally(files=count)
