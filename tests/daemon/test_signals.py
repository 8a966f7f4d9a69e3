"""These tests cover the gate and the watcher in a real daemon."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memoryd.daemon import main
from memoryd.daemon.watch import follower, watcher
from memoryd.index import indexer
from memoryd.system.locks import is_locked

from support import eventually, patched, replaced

QUICK_SWEEPS = patched(follower, SWEEP_SECONDS=0.2, _AUDIT_DELAY=0.2)


def wait_for_pending(space, count):
    return eventually(lambda: space.status()["pending"] == count)


def test_changes_are_counted_before_the_worker_gets_to_them(space):
    busy = patched(follower, _HINT_DELAY=600)
    space.write({"a.md": "kiwi", "b.md": "fig", "c.md": "plum"}).serve(prelude=busy)
    space.write({".hidden/d.md": "lime", "code.py": "lime", "a.md": "kiwi lime", "e.md": "lime"})
    (space.root / "site.md").mkdir()
    (space.root / "b.md").unlink()
    wait_for_pending(space, 3)
    assert space.call("search", query="plum")["pending"] == 3
    space.call("save")
    assert space.call("search", query="plum")["pending"] == 0


def test_an_edit_stays_pending_until_a_save(space):
    space.write({"a.md": "kiwi", "memoryd.toml": "watch.debounce_ms = 0"}).serve()
    generation = space.status()["generation"]
    space.write({"a.md": "kiwi mango", "b.md": "mango", "code.py": "mango", ".hidden/c.md": "mango"})
    wait_for_pending(space, 2)
    assert space.paths("mango") == []
    answer = space.call("search", query="kiwi")
    assert answer["pending"] == 2
    assert answer["results"][0]["stale"] is True
    assert space.status()["gate"] == "closed"
    assert space.status()["generation"] == generation

    saved = space.call("save")
    assert (saved["added"], saved["changed"], saved["removed"]) == (1, 1, 0)
    assert saved["generation"] == generation + 1
    assert sorted(space.paths("mango")) == ["a.md", "b.md"]
    assert space.status()["pending"] == 0


def test_a_save_finds_what_was_written_just_before_it(space):
    space.serve()
    for n in range(30):
        space.write({"a.md": f"word{n:03}"}).call("save")
        answer = space.call("search", query=f'"word{n:03}"')
        assert len(answer["results"]) == 1
        assert answer["pending"] == 0
    assert space.status()["warnings"] == []


def test_writes_that_follow_a_signal_are_indexed(space):
    space.write({"memoryd.toml": "[watch]\ndebounce_ms = 50\nsettle_seconds = 60"}).serve()
    assert space.call("git-pull")["gate"] == "open"
    space.write({"late.md": "mango"})
    eventually(lambda: space.paths("mango"))
    space.write({"memoryd.toml": "watch.settle_seconds = 0.1"}).call("save")
    eventually(lambda: space.status()["gate"] == "closed")


def test_a_conversation_allows_one_refresh_per_save_and_survives_a_restart(space):
    space.run("signal", "conversation-start", "--id", "chat")
    assert space.write({"a.md": "kiwi"}).call("save")["gate"] == "conversation"
    space.write({"b.md": "kiwi too"})
    wait_for_pending(space, 1)
    assert space.paths("kiwi") == ["a.md"]
    space.run("stop")
    assert space.status()["conversations"] == ["chat"]
    assert space.call("conversation-end")["gate"] == "conversation"
    assert space.call("conversation-end", id="chat")["gate"] == "closed"


def test_a_conversation_can_end_while_no_daemon_runs(space):
    space.run("signal", "conversation-start")
    space.run("stop")
    space.run("signal", "conversation-end")
    space.run("signal", "git-pull")
    assert space.json("stop")["stopped"] is False
    assert space.status()["gate"] == "closed"


def test_a_fresh_search_refreshes_the_index_first(space):
    space.serve()
    assert space.write({"a.md": "kiwi"}).paths("kiwi", fresh=True) == ["a.md"]


def test_pending_follows_folders_and_ignore_files(space, tmp_path):
    space.write({"a/1.md": "x", "a/2.md": "y", "b/3.md": "z"}).serve()
    shutil.move(space.root / "a", tmp_path / "away")
    wait_for_pending(space, 2)
    shutil.move(tmp_path / "away", space.root / "c")
    wait_for_pending(space, 4)
    space.write({".gitignore": "c/\n"})
    wait_for_pending(space, 2)


HOLD_HALFWAY = """
import os, time
def held(steps):
    for number, step in enumerate(steps):
        yield step
        while number == 10 and os.path.exists("hold"):
            time.sleep(0.01)
            yield step
"""
HOLD_HALFWAY += replaced(indexer, stage_changes="lambda *given: held(real(*given))")


def test_searches_go_on_during_a_rebuild(space):
    space.write({f"{n}.md": f"kiwi {n} " + "filler text. " * 300 for n in range(20)}).serve(HOLD_HALFWAY)
    hold = Path("hold")
    hold.touch()
    with ThreadPoolExecutor() as pool:
        rebuild = pool.submit(space.call, "index", force=True)
        try:
            eventually(lambda: space.status()["progress"])
            assert len(space.paths("kiwi")) == 5
            assert space.status()["progress"]
        finally:
            hold.unlink()
        while not rebuild.done():  # through the commit and the exchange of the two indexes
            assert len(space.paths("kiwi")) == 5
        rebuild.result()


@pytest.mark.parametrize(
    ("code", "remedy"), [("ENOSPC", "max_user_watches"), ("EMFILE", "max_user_instances")]
)
def test_without_a_watcher_signals_work_and_answers_carry_a_warning(space, code, remedy):
    refuse = f"import errno\ndef refuse(*_): raise OSError(errno.{code}, 'limit reached')"
    space.serve(refuse + replaced(watcher, Events="refuse"))
    space.write({"a.md": "kiwi"}).call("save")
    answer = space.call("search", query="kiwi")
    assert answer["pending"] is None
    assert len(answer["results"]) == 1
    assert remedy in answer["warnings"][0]
    assert remedy in space.run("status").stdout


def test_a_sweep_catches_a_watcher_that_died_silently(space):
    space.serve(QUICK_SWEEPS + replaced(watcher.Watcher, dispatch="lambda *_: None"))
    space.write({"a.md": "kiwi"})
    wait_for_pending(space, 1)
    eventually(lambda: "was restarted" in str(space.status()["warnings"]))
    space.write({"b.md": "kiwi"})
    wait_for_pending(space, None)
    assert "network disk" in space.status()["warnings"][0]


def test_what_changed_while_the_root_was_away_is_pending_when_it_is_back(space):
    space.write({"a.md": "kiwi", "old/b.md": "fig", "old/c.md": "plum"}).serve()
    away = space.root.rename(space.root.with_name("away"))
    (away / "d.md").write_text("mango")
    (away / "old").rename(away.with_name("elsewhere"))
    eventually(lambda: any(line.get("job") == "hints" for line in space.log()))
    away.rename(space.root)
    wait_for_pending(space, 3)


def test_a_root_that_is_replaced_is_watched_again_after_a_save(space):
    space.write({"a.md": "kiwi"}).serve()
    old = space.root.rename(space.root.with_name("old"))
    assert "is not a folder" in space.run("search", "kiwi", status=1).stderr
    shutil.copytree(old, space.root)
    assert space.status()["pending"] is None
    assert space.call("index")["removed"] == 0
    space.write({"b.md": "mango"})
    wait_for_pending(space, 1)


def test_a_config_change_applies_at_the_next_signal_and_a_broken_one_does_not(space):
    space.write({"a.md": "kiwi", "b.md": "kiwi too"}).serve()
    space.write({"memoryd.toml": 'index.exclude = ["b.md"]'})
    assert len(space.paths("kiwi")) == 2
    assert space.call("save")["removed"] == 1
    (warning,) = space.write({"memoryd.toml": "index.exclude = 3"}).call("save")["warnings"]
    assert "index.exclude must be a list" in warning
    assert space.paths("kiwi") == ["a.md"]
    assert space.write({"memoryd.toml": ""}).call("save")["warnings"] == []


def test_a_quiet_daemon_gives_up_the_index_writer_until_the_next_save(space):
    space.serve(patched(main, _RELEASE_AFTER_SECONDS=1, _TICK_SECONDS=0.02))
    for word in ("kiwi", "mango"):
        space.write({"a.md": word}).call("save")
        eventually(lambda: not is_locked(f"{space.state.index}/.tantivy-writer.lock"))
        assert space.paths(word) == ["a.md"]
