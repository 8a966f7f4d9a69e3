"""No text is lost, whatever the note holds, when a disk fails, a daemon is killed or writers race."""

import errno
import itertools
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import JanitorRequest, RestoreRequest
from memoryd.client.connection import Connection, DaemonGoneError
from memoryd.janitor.restore import restore
from memoryd.janitor.run import run_janitor
from memoryd.journal import journal, swap
from memoryd.system import writes

from support import TODAY, Folder, at_once, eventually, patched, replaced

# `make stress` runs this file too. It tries every step and more races, where `make test` takes a sample.
IS_STRESS = "STRESS" in os.environ

TAGS = [
    "",
    "",
    "[P0] ",
    "[P1] ",
    "[P1|expire:2026-05-01] ",
    "【P2｜expire：2026年1月2日】",
    "[P2][2026-01-01] ",
    "[P1|expire:2099-01-01] ",
]
STARTS = ["- ", "- ", "  - ", "\t* ", "1. ", "", "  ", "## ", "### ", "> ", "- [ ] "]
LINES = st.one_of(
    st.builds("{}{}line@ 记".format, st.sampled_from(STARTS), st.sampled_from(TAGS)),
    st.builds("{}{}line@ 记".format, st.sampled_from(STARTS), st.sampled_from(TAGS)),
    st.sampled_from(["", "", "", "```", "---", "<!-- line@ -->", "| line@ |"]),
)


def archived_texts(folder):
    """Return the note's text in each archive entry, by the entry's path."""
    texts = {}
    for path, data in folder.tree().items():
        if path.startswith("memory/archive/"):
            text = data.decode()
            if path.count("/") == 3:  # an item's entry starts with a header line, unlike a whole file's
                text = text.partition("\n")[2]
            texts[path] = text
    return texts


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(line in rest for line in part)


@pytest.fixture
def no_fsync(monkeypatch):
    monkeypatch.setattr(writes, "sync", lambda descriptor: None)


@settings(max_examples=150 if IS_STRESS else 60)
@given(st.lists(LINES, min_size=3, max_size=20), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_source_and_archive_hold_every_byte(tmp_path, no_fsync, lines, newline, has_final_newline):
    text = newline.join(line.replace("@", f"{n:02}") for n, line in enumerate(lines))
    if has_final_newline:
        text += newline
    folder = Folder(tempfile.mkdtemp(dir=tmp_path)).write({"MEMORY.md": text} | NO_ABSTRACT)
    run = folder.janitor()
    original = text.splitlines(keepends=True)
    texts = [folder.read("MEMORY.md"), *archived_texts(folder).values()]
    pieces = [piece.splitlines(keepends=True) for piece in texts]
    assert Counter(itertools.chain(*pieces)) == Counter(original)
    assert all(is_subsequence(piece, original) for piece in pieces)

    assert folder.janitor()["changedPaths"] == []

    for item in run["archived"]:
        at_once(restore(RestoreRequest(item["id"]), folder.workspace, folder.journal, TODAY))
    assert archived_texts(folder) == {}
    assert sorted(re.findall(r"line\d+", folder.read("MEMORY.md"))) == re.findall(r"line\d+", text)
    assert folder.janitor()["archived"] == []


NOTES = {
    "MEMORY.md": "- [P0] item-kept\n- [P1|expire:2026-05-01] item-a\n- [P2|expire:2026-04-01] item-b\n",
    "memory/trip.md": "---\npriority: P2\nexpire: 2026-03-04\n---\nitem-c\n",
}
NO_ABSTRACT = {"memory/.abstract": b"\0\1\2"}  # the janitor skips a binary abstract, which saves time
DISK_CALLS = ["open", "write", "fsync", "link", "rename", "replace", "unlink", "mkdir", "fchmod", "rmdir"]


def assert_each_item_exists_once(folder):
    """Check that each item of NOTES is in a note or the archive, once, and that no scratch file is left."""
    not_counted = re.compile(r"\.abstract$|^\.memoryd/(?:\.gitignore|set-aside/.*)$")
    tree = {path: data for path, data in folder.tree().items() if not not_counted.search(path)}
    items = re.findall(rb"item-\w+", b"".join(tree.values()))
    assert sorted(items) == [b"item-a", b"item-b", b"item-c", b"item-kept"]
    assert not [path for path in tree if ".memoryd" in path]


def inject_disk_failure(patch, step, code, lasting):
    """Make disk call number `step` fail, and if `lasting` all later ones too. Return the call counter."""
    calls = itertools.count()

    def faulty(real):
        def call(*arguments, **options):
            number = next(calls)
            if number == step or (lasting and number > step):
                raise OSError(code, os.strerror(code))
            return real(*arguments, **options)

        return call

    for name in DISK_CALLS:
        patch.setattr(os, name, faulty(getattr(os, name)))
    patch.setattr(writes, "exchange", faulty(writes.exchange))
    return calls


def steps_to_fail(seed):
    """Yield every number, or else one from each five. The same seed gives the same choices."""
    span = 1 if IS_STRESS else 5
    rng = random.Random(seed)
    for first in itertools.count(0, span):
        yield first + rng.randrange(span)


@pytest.mark.parametrize(
    ("code", "lasting", "exchange"),
    [
        (errno.ENOSPC, True, True),
        (errno.EIO, False, True),
        (errno.EACCES, False, True),
        (errno.EIO, True, False),
    ],
)
@pytest.mark.parametrize("job", ["janitor", "restore"])
def test_a_disk_error_at_any_step_loses_no_item(
    tmp_path, monkeypatch, record_property, job, code, lasting, exchange
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    if not exchange:
        monkeypatch.setattr(writes, "exchange", lambda *_: False)
    for step in steps_to_fail(f"{job} {code} {lasting}"):
        folder = Folder(tmp_path / str(step)).write(NOTES)
        if code != errno.ENOSPC:
            folder.write(NO_ABSTRACT)
        workspace = folder.workspace
        moved = []
        if job == "restore":
            moved = folder.janitor()["archived"]
        with monkeypatch.context() as patch:
            calls = inject_disk_failure(patch, step, code, lasting)
            try:
                for item in moved[1:]:
                    at_once(restore(RestoreRequest(item["id"]), workspace, folder.journal, TODAY))
                if not moved:
                    assert folder.janitor()
            except (OSError, MemorydError):
                pass
        at_once(folder.journal.recover())
        assert_each_item_exists_once(folder)
        assert folder.janitor()["errors"] == []
        assert_each_item_exists_once(folder)
        if not moved:
            assert len(archived_texts(folder)) == 3
        if next(calls) <= step:  # the job ended before the failing call, so no step is left
            break
    assert step > 50
    record_property("faults", step)


KILL_AT_STEP = """
import os, signal
left = {step}
def fatal(real):
    def call(*arguments):
        global left
        if os.path.exists({armed!r}):
            left -= 1
            if left < 0:
                os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments)
    return call
for name in ("link", "rename", "replace"):
    setattr(os, name, fatal(getattr(os, name)))
"""
KILL_AT_STEP += replaced(writes, exchange="fatal(real)", _write_all="fatal(real)")
KILL_AT_STEP += patched(journal, LATE_SECONDS=0)


def test_a_daemon_may_be_killed_at_each_step(space, tmp_path, record_property):
    """Each daemon recovers from the last one's death, and is then killed one step further on."""
    armed = tmp_path / "armed"
    kills = 0
    for step in itertools.count():
        daemon = space.serve(KILL_AT_STEP.format(step=step, armed=str(armed)))
        if kills:
            assert_each_item_exists_once(space)
        subprocess.run(["rm", "-rf", space.root / "memory", space.state.journal], check=True)
        space.write(NOTES | NO_ABSTRACT)
        armed.touch()
        try:
            with Connection.open(space.state) as connection:
                connection.call("janitor")
            break
        except DaemonGoneError:
            daemon.wait(30)
            kills += 1
        finally:
            armed.unlink()
    assert kills > 25
    assert_each_item_exists_once(space)
    record_property("kills", kills)


WRITER = """
import os, sys, time
file, how, stop, rounds = sys.argv[1:]
n = expired = 0
while not os.path.exists(stop):
    text = f"- number {n}\\n"
    with open(file) as note:
        if note.read().count("expired") < 5:  # or a slow janitor would fall further behind with each run
            text += f"- [P2|expire:2026-01-01] expired {expired}\\n"
            expired += 1
    if how == "append":
        with open(file, "a") as note:
            note.write(text)
    else:
        with open(file) as note, open(file + "~", "w") as new:
            new.write(note.read() + text)
        os.replace(file + "~", file)
    n += 1
    os.truncate(rounds, n)
    time.sleep(0.01)
print(n, expired)
"""


@pytest.mark.parametrize("how", ["append", "replace"])
def test_a_racing_writer_loses_no_line(folder, tmp_path, no_fsync, how):
    folder.write({"MEMORY.md": "# Memory\n", "memoryd.toml": 'index.exclude = ["archive/"]'} | NO_ABSTRACT)
    rounds = tmp_path / "rounds"  # Its size is the number of writes that have ended.
    rounds.touch()

    def wait_for_a_write():
        """The journal's pause is meant to outlast a write. On a busy machine, no fixed time is sure to."""
        before = rounds.stat().st_size
        eventually(lambda: rounds.stat().st_size > before or writer.poll() is not None)

    def run():
        return at_once(
            run_janitor(JanitorRequest(), folder.workspace, folder.journal, TODAY), wait_for_a_write
        )

    command = [sys.executable, "-c", WRITER, folder.root / "MEMORY.md", how, tmp_path / "stop", rounds]
    writer = subprocess.Popen(command, stdout=subprocess.PIPE)
    try:
        eventually(lambda: "number" in folder.read("MEMORY.md"))
        runs = 0
        while runs < (60 if IS_STRESS else 20):
            if run()["archived"]:
                runs += 1
    finally:
        (tmp_path / "stop").touch()
        written, expired = map(int, writer.communicate(timeout=60)[0].split())
    run()
    run()
    kept = re.findall(r"number (\d+)", folder.read("MEMORY.md"))
    archived = re.findall(r"expired (\d+)", "".join(archived_texts(folder).values()))
    assert {int(n) for n in kept} == set(range(written))
    assert {int(n) for n in archived} == set(range(expired))


@pytest.mark.parametrize("exchange", [True, False])
def test_a_writer_that_holds_the_old_file_open_is_merged_back_at_the_next_run(folder, monkeypatch, exchange):
    if not exchange:
        monkeypatch.setattr(writes, "exchange", lambda *_: False)
    folder.write(NOTES)
    with open(folder.root / "MEMORY.md", "a") as core, open(folder.root / "memory/trip.md", "a") as trip:
        folder.janitor()
        core.write("- late\n")
        trip.write("later\n")
    at_once(folder.journal.recover())
    assert folder.read("MEMORY.md") == "- [P0] item-kept\n- late\n"
    assert folder.read("memory/trip.md").endswith("item-c\nlater\n")
    folder.write({"MEMORY.md": "- the late line was then removed\n"}).janitor()
    assert "- late" not in folder.read("MEMORY.md")


@pytest.mark.parametrize("which", ["the note", "the displaced file"])
def test_a_file_caught_truncated_causes_no_duplicates(folder, monkeypatch, which):
    monkeypatch.setattr(journal, "_WRITE_SECONDS", 3600)
    note = folder.write(NOTES).root / "MEMORY.md"
    with open(note, "r+") as old:
        folder.janitor()
        old.write(NOTES["MEMORY.md"] + "- late\n")
        old.flush()
        at_once(folder.journal.settle())
        old.write("- later\n")
        old.flush()
        with open(note, "r+") as new:
            caught = {"the note": new, "the displaced file": old}[which]
            caught.seek(0)
            text = caught.read()
            caught.truncate(0)
            at_once(folder.journal.settle())
            caught.seek(0)
            caught.write(text)
    at_once(folder.journal.settle())
    assert folder.read("MEMORY.md") == "- [P0] item-kept\n- late\n- later\n"


@pytest.mark.parametrize("name", ["write_new", "exchange"], ids=["before the check", "after the check"])
def test_an_edit_during_the_swap_survives(folder, monkeypatch, name):
    real = getattr(writes, name)

    def edit_then_call(*arguments, **options):
        monkeypatch.setattr(writes, name, real)
        folder.write({"new": "- first\n" + NOTES["MEMORY.md"].replace("[P0]", "[P0] edited")})
        os.replace(folder.root / "new", folder.root / "MEMORY.md")
        return real(*arguments, **options)

    monkeypatch.setattr(writes, name, edit_then_call)
    assert folder.write(NOTES).janitor()["errors"] == []
    assert folder.read("MEMORY.md") == "- first\n- [P0] edited item-kept\n"
    assert_each_item_exists_once(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("kept", ["- kept\n", ""])
@pytest.mark.parametrize("late", ["- late\n", "- 晚上", "- 晚上好"])  # 上 has the byte of LF in UTF-16
def test_whole_lines_added_since_the_plan_are_never_missing(folder, monkeypatch, encoding, kept, late):
    """A program that read the note without these lines might write it back that way, long after any merge."""
    before = f"\ufeff{kept}- [P2|expire:2026-01-01] old\n"
    folder.write({"MEMORY.md": before.encode(encoding)} | NO_ABSTRACT)
    note = folder.root / "MEMORY.md"
    seen = []
    write_new = writes.write_new
    exchange = writes.exchange

    def grow_then_write(file, data, like=None):
        if like == str(note) and data == f"\ufeff{kept}".encode(encoding):
            writes.append(str(note), late.encode(encoding))
        write_new(file, data, like)

    def exchange_then_read(scratch, file):
        done = exchange(scratch, file)
        seen.append(note.read_text(encoding))
        return done

    monkeypatch.setattr(writes, "write_new", grow_then_write)
    monkeypatch.setattr(writes, "exchange", exchange_then_read)
    assert folder.janitor()["errors"] == []
    if late.endswith("\n"):
        assert seen[0] == "\ufeff" + kept + late
    else:
        assert seen[0] == "\ufeff" + kept
    assert note.read_text(encoding) == "\ufeff" + kept + late


def test_with_the_state_on_another_disk_the_displaced_file_waits_unseen_by_git(folder, monkeypatch):
    rename = os.rename

    def same_disk_only(old, new):
        if new.startswith(folder.state.folder):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(old, new)

    monkeypatch.setattr(os, "rename", same_disk_only)
    folder.write(NOTES).commit().janitor()
    assert [file.read_text() for file in folder.root.glob(".memoryd-*/note")] == [NOTES["MEMORY.md"]]
    assert ".memoryd" not in folder.git("status", "--porcelain", "--untracked-files=all")
    monkeypatch.setattr(swap, "_KEEP_SECONDS", 0)
    folder.janitor()
    assert_each_item_exists_once(folder)
    assert os.listdir(folder.state.journal) == []
