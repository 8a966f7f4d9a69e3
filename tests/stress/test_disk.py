"""The disk of the state folder is full or read-only, or the folder is deleted."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from memoryd.api.errors import MemorydError
from memoryd.client.calls import is_running

from stress.corpus import Corpus, found
from stress.disks import fill, mount
from support import Space, eventually


@pytest.fixture
def disk(home, space):
    """Put the state folder on a small disk, and yield that disk's folder."""
    (folder := home / "workspaces").mkdir()
    with mount(folder, "-t", "tmpfs", "-o", "size=8m", "tmpfs"):
        yield folder
        space.close()


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_on_a_full_disk_searches_use_the_old_index_and_warn(space, disk, rng, running):
    corpus = Corpus(space, rng, 30)
    space.call("index")
    if not running:
        space.close()
    fill(disk)
    old = list(corpus.phrases)
    new = corpus.add()
    for command in (["save"], ["index", "--force"]):
        assert "No space left on device. Nothing is lost." in space.run(*command, status=1).stderr
    corpus.check(space, old)
    answer = space.json("search", "deploy")
    assert "No space left" in answer["warnings"][0]
    eventually(lambda: space.status()["pending"] == 1)
    before = space.write({"MEMORY.md": "- [P2|expire:2020-01-01] mango\n"}).tree()
    assert "No space left" in space.run("janitor", status=1).stderr
    assert space.tree() == before
    space.run("signal", "conversation-start")

    (disk / "filler").unlink()
    assert space.call("janitor")["errors"] == []
    assert space.call("save")["warnings"] == []
    assert found(space, corpus.phrases[new])
    corpus.check(space)


def test_a_disk_that_fills_at_any_point_of_a_write_loses_nothing(space, disk, rng, size, report_counts):
    corpus = Corpus(space, rng, 30)
    refused = 0
    rounds = size(6, 150)
    space.call("index")
    for _ in range(rounds):
        fill(disk, leave=4096 * rng.randrange(24))
        written = corpus.churn(2)
        try:
            space.call("index", force=rng.random() < 0.3)
        except MemorydError as error:
            refused += 1
            message = str(error)
        else:
            message = None
            corpus.check(space, written, retired=3)
        assert message is None or "No space left on device. Nothing is lost." in message
        assert space.paths("deploy")
        (disk / "filler").unlink()
        space.call("save")
        corpus.check(space, written, retired=3)
    corpus.check(space)
    report_counts(writes=rounds, refused=refused)


def test_with_no_room_for_a_first_index_the_error_says_so(space, disk, rng):
    corpus = Corpus(space, rng, 5)
    fill(disk)
    assert "space" in space.run("search", "deploy", status=1).stderr
    (disk / "filler").unlink()
    corpus.check(space)


def test_a_read_only_state_folder_is_reported_and_a_running_daemon_still_answers(space, rng):
    corpus = Corpus(space, rng, 30)
    folder = space.state.folder
    space.call("index")
    with mount(folder, "-o", "bind,ro", folder):
        old = list(corpus.phrases)
        corpus.add()
        assert "Read-only file system. Nothing is lost." in space.run("save", status=1).stderr
        corpus.check(space, old)
        assert space.call("search", query="deploy")["warnings"]
    space.call("save")
    corpus.check(space)
    with mount(folder, "-o", "bind,ro", folder):
        space.run("stop")
        assert space.log()[-1]["event"] == "stopping"
        assert "set MEMORYD_HOME" in space.run("search", "deploy", status=1).stderr
    corpus.check(space)


@pytest.mark.parametrize("home_name", ["short", "long" * 30], ids=["socket inside", "socket outside"])
def test_the_state_is_deleted_under_a_busy_daemon(
    tmp_path, home, monkeypatch, rng, size, report_counts, home_name
):
    monkeypatch.setenv("MEMORYD_HOME", str(home / home_name))
    space = Space(tmp_path / "notes")
    rounds = size(2, 25)
    corpus = Corpus(space, rng, 80)
    with contextlib.closing(space), ThreadPoolExecutor(1) as pool:
        for _ in range(rounds):
            pid = space.status()["pid"]
            written = corpus.churn(5)
            work = pool.submit(space.call, "index", force=rng.random() < 0.5)
            wait([work], rng.uniform(0, 0.1))
            shutil.rmtree(space.state.folder, ignore_errors=True)  # the daemon may be adding files
            space.call("save")
            corpus.check(space, written, retired=6)
            assert isinstance(work.exception(), MemorydError | None)  # what was under way may fail
            eventually(lambda pid=pid: not is_running(pid))
        corpus.check(space)
    report_counts(deletions=rounds)
