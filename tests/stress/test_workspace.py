"""The workspace changes faster than file events can report, or it disappears for a while."""

import signal
import sys
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError
from memoryd.daemon.watch import follower

from stress.corpus import Corpus
from support import eventually, freeze, patched


def wait_for_pending(space, count):
    eventually(lambda: space.status()["pending"] == count, 120)


def test_a_root_that_is_renamed_and_put_back_loses_nothing(space, rng, size, report_counts):
    corpus = Corpus(space, rng, 30)
    away = space.root.with_name("away")
    rounds = size(3, 50)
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
        wait_for_pending(space, 1)
        space.call("index")
    report_counts(renames=rounds)


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify tells of lost events")
def test_changes_whose_events_overflowed_are_still_counted(space, rng, report_counts):
    corpus = Corpus(space, rng, 30)
    # Switch off the periodic scan, so that only the kernel's overflow notice can correct the count.
    daemon = space.serve(patched(follower, SWEEP_SECONDS=1e9))
    events = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1000
    freeze(daemon.pid)
    with open(space.root / "a.bin", "wb", 0) as one, open(space.root / "b.bin", "wb", 0) as other:
        # Alternate between two files, because the kernel merges an event with an equal one before it.
        files = (one, other)
        for n in range(events):
            files[n % 2].write(b"x")
    corpus.churn(5)
    space.write({"born/unseen.md": "kiwi"})
    daemon.send_signal(signal.SIGCONT)
    wait_for_pending(space, 8)
    space.call("index")
    corpus.check(space)
    space.write({"born/later.md": "mango"})  # the event for this folder's creation was lost
    wait_for_pending(space, 1)
    report_counts(events=events)


def test_one_checkout_changes_every_file(space, rng, size, report_counts):
    count = size(1200, 10_000)
    corpus = Corpus(space, rng, count)
    space.commit().git("switch", "--create", "other")
    on_main = dict(corpus.phrases)
    for path in on_main:
        corpus.edit(path)
    space.commit().call("index")
    space.git("switch", "main")
    wait_for_pending(space, count)
    assert space.call("search", query="deploy")["results"][0]["stale"]
    assert space.call("git-pull")["changed"] == count
    corpus.retired = list(corpus.phrases.values())
    corpus.phrases = on_main
    corpus.check(space, rng.sample(sorted(on_main), 100), retired=100)
    assert (space.status()["pending"], space.status()["warnings"]) == (0, [])
    report_counts(files=count)
