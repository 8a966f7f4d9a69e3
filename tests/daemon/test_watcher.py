"""The watcher reports every change to a note, and spends no watch on a folder that is out of scope."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from memoryd.daemon.watch import watcher
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.watch.recursive import RecursiveEvents

from support import eventually

needs_inotify = pytest.mark.skipif(sys.platform != "linux", reason="only inotify has a watch for each folder")


@pytest.fixture
def start(folder):
    """Start watching in this process. The test takes the place of the worker."""
    started = []

    def start():
        scope = folder.workspace.scope
        pending = PendingChanges(lambda: scope)
        started.append(pending)
        pending.watcher.start()
        pending.compare_with(scope.scan())
        return pending

    yield start
    for pending in started:
        pending.watcher.stop()


def follow_until(pending, check):
    def step():
        pending.follow_hints()
        return check()

    eventually(step)


def watched(folder):
    """Return the folders of the workspace on which this process has an inotify watch."""
    inodes = set()
    for descriptor in os.listdir("/proc/self/fdinfo"):
        try:
            fields = Path("/proc/self/fdinfo", descriptor).read_text().split()
        except OSError:
            continue
        inodes.update(int(field[4:], 16) for field in fields if field.startswith("ino:") and field[4:])
    paths = (path for path in folder.root.rglob("*") if path.is_dir() and path.stat().st_ino in inodes)
    return {str(path.relative_to(folder.root)) for path in paths}


@pytest.mark.parametrize("events", [watcher.Events, RecursiveEvents], ids=["native", "watchdog"])
def test_chmod_and_touch_are_reported(folder, start, monkeypatch, events):
    monkeypatch.setattr(watcher, "Events", events)
    folder.write({"a.md": "kiwi", "docs/b.md": "fig"})
    pending = start()

    def change_and_check():  # it is repeated, because a change within the clock's tick leaves the ctime as it is
        (folder.root / "a.md").chmod(0o600)
        os.utime(folder.root / "docs/b.md")
        return pending.paths == {"a.md", "docs/b.md"}

    follow_until(pending, change_and_check)
    pending.sweep()
    assert not pending.unreported()
    assert pending.problem is None


@needs_inotify
def test_only_folders_in_scope_are_watched_as_folders_and_rules_change(folder, start):
    folder.git("init")
    folder.write(
        {".gitignore": "build/", "docs/a.md": "x", "build/x/b.md": "x", "node_modules/x/y/c.md": "x"}
    )
    pending = start()
    assert watched(folder) == {"docs"}

    folder.write({"app/node_modules/x/d.md": "x", "app/src/e.md": "x"})
    follow_until(pending, lambda: pending.paths == {"app/src/e.md"})
    assert watched(folder) == {"docs", "app", "app/src"}

    folder.write({".gitignore": "app/"})
    follow_until(pending, lambda: watched(folder) == {"docs", "build", "build/x"})
    folder.write({"build/x/f.md": "x"})
    follow_until(pending, lambda: pending.paths == {"build/x/b.md", "build/x/f.md"})


@needs_inotify
def test_a_folder_that_is_moved_or_replaced_is_watched_under_its_new_name(folder, start):
    folder.write({"old/deep/a.md": "x", "again/b.md": "x", "leaves/c.md": "x"})
    pending = start()
    (folder.root / "old").rename(folder.root / "new")
    (folder.root / "leaves").rename(folder.root / ".hidden")
    shutil.rmtree(folder.root / "again")
    (folder.root / "again").mkdir()
    follow_until(pending, lambda: watched(folder) == {"new", "new/deep", "again"})
    follow_until(pending, lambda: not pending.follow_hints())
    folder.write({"new/deep/d.md": "x", "again/e.md": "x"})
    follow_until(pending, lambda: pending.paths >= {"new/deep/d.md", "again/e.md", "leaves/c.md"})


def test_a_note_that_git_starts_to_track_is_not_a_missed_event(folder, start):
    folder.git("init")
    folder.write({".gitignore": "build/", "build/a.md": "x"})
    pending = start()
    folder.write({"build/b.md": "x"}).git("add", "--force", "build/b.md")
    pending.sweep()
    assert pending.paths == {"build/b.md"}
    assert not pending.unreported()


def test_a_hard_link_from_a_backup_is_not_a_missed_event(folder, start):
    folder.write({"a.md": "kiwi", "b.md": "fig"})
    pending = start()

    def link_and_check():  # it is repeated, because a change within the clock's tick leaves the ctime as it is
        os.link(folder.root / "a.md", backup)
        backup.unlink()
        pending.sweep()
        return "a.md" in pending.paths

    backup = folder.root.parent / "backup.md"
    eventually(link_and_check)
    os.link(folder.root / "b.md", backup)
    backup.write_text("written through the other link")
    pending.sweep()
    assert pending.paths == {"a.md", "b.md"}
    assert not pending.unreported()


def test_a_change_is_counted_while_the_worker_is_scanning_it(folder, start, monkeypatch):
    pending = start()
    folder.write({"a.md": "kiwi"})
    eventually(lambda: pending.count() == 1)
    pending.watcher.stop()  # A further event would hint at the file again, and hide the gap.
    counts = []
    monkeypatch.setattr(pending.watcher, "follow", lambda *_: counts.append(pending.count()))
    pending.follow_hints()
    assert counts == [1]
