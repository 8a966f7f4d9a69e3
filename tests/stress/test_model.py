"""Run random sequences of everything that changes notes, and compare the outcome with a model.

A laptop has three daemons on one folder, and a desktop has two on a clone of it. The model is the set of
items that were acknowledged. After each sequence, and again once both machines have pulled:

- each of those items is in a note or in the archive. After the pulls, it is on both machines, unless git
  ignores it;
- no file holds only a part of an item;
- no commit holds a word of the notes that git ignores.
"""

import contextlib
import itertools
import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from memoryd.api.errors import MemorydError
from memoryd.client.connection import Connection
from memoryd.journal import journal

from stress.disks import fill, mount
from support import Folder, Space, patched

PRIVATE = "zanzibar"  # in the name of the note that git ignores, and in each of its items
NOTES = ("MEMORY.md", "memory/topics.md", f"memory/{PRIVATE}.md")
ITEM = re.compile(r"begin(\d+) [^\n]*? end\1\b")
STEPS = 15
QUICK = patched(journal, LATE_SECONDS=0.02)
# This prelude switches off the lock on the root folder. The daemons then behave as if they were on several
# machines that share the folder through a sync tool or a network disk.
NO_LOCK = """
import fcntl, os
flock = fcntl.flock
fcntl.flock = lambda file, how: None if isinstance(file, int) and os.path.isdir(file) else flock(file, how)
"""


class Machine(Folder):
    """A clone, its daemons, and the items that were acknowledged on it."""

    def __init__(self, root, remote, homes, prelude):
        super().__init__(root)
        self.git("clone", str(remote.root), ".")
        self.write({".git/info/exclude": f"/{NOTES[2]}\n", NOTES[2]: f"# {PRIVATE}\n\n"})
        self.daemons = [Space(root, home) for home in homes]
        self.prelude = prelude
        self.public = set()
        self.private = set()

    def start(self):
        self.daemons[0].run("connect", "git")
        for daemon in self.daemons:
            daemon.serve(self.prelude)

    def close(self):
        for daemon in self.daemons:
            daemon.close()

    def notes(self):
        """Return the text of the notes and the archive.

        Hidden files are left out, because no user would look for an item there.
        """
        files = self.tree().items()
        return {path: data.decode(errors="replace") for path, data in files if "/." not in f"/{path}"}


class World:
    """Runs random steps on the two machines, and checks them against the model."""

    def __init__(self, machines, disk, rng):
        self.machines = machines
        self.disk = disk
        self.rng = rng
        self.counts = Counter()
        self.trace = []
        self._numbers = itertools.count()

    def step(self):
        machine = self.rng.choice(self.machines)
        steps = {self.requests: 8, self.edit: 4, self.stale_editor: 1, self.commit: 1, self.pull: 3}
        (step,) = self.rng.choices(list(steps), list(steps.values()))
        self._record(f"{step.__name__} on the {machine.root.name}", step.__name__)
        step(machine)

    def check(self):
        laptop, desktop = self.machines
        public = laptop.public | desktop.public
        self._require(
            public | laptop.private | desktop.private, self._items_held(laptop) | self._items_held(desktop)
        )
        for machine in self.machines * 2 + [laptop]:  # an entry that one puts back must reach the other
            self.trace.append(f"a last pull on the {machine.root.name}")
            self.pull(machine)
            self._ask(machine.daemons[0], "save")
        for machine in self.machines:
            self._require(public | machine.private, self._items_held(machine))
            leaks = [line for line in machine.history().lower().split("\n") if PRIVATE in line]
            assert not leaks, self._failure_message("leaked")
        self.trace.clear()

    def _items_held(self, machine):
        """Return the numbers of the items on this machine, and check that none is only partly written."""
        for daemon in machine.daemons:  # a run merges late writes, and checks the set-aside entries
            assert self._ask(daemon, "janitor"), self._failure_message("refused")
        text = "\n".join(machine.notes().values())
        assert not re.findall(r"begin\d+|\ufffd", ITEM.sub("", text)), self._failure_message("torn")
        return {int(number) for number in ITEM.findall(text)}

    def _require(self, wanted, held):
        assert not wanted - held, self._failure_message("lost")

    def _failure_message(self, outcome):
        return "\n".join([f"{outcome}, after:", *self.trace])

    def _ask(self, daemon, method, **params):
        """Return the result of a request.

        Return None if the daemon refused it or died, in which case it has promised nothing.
        """
        try:
            with Connection.open(daemon.state) as connection:
                result = connection.call(method, params)
        except MemorydError as error:
            self._record(f"  {method} failed: {error}", "refused or cut short")
            return None
        self.counts[method] += 1
        return result

    def _record(self, what, count=None):
        self.trace.append(what)
        self.counts[count or what] += 1

    def _new_item(self, note=""):
        """Return the number and the text of a new item.

        Some items are longer than a disk page, so that a nearly full disk has room for only a part of them.
        """
        number = next(self._numbers)
        padding = "→" * self.rng.choice([1, 1, 1, 1500])
        word = PRIVATE if PRIVATE in note else "open"
        return number, f"begin{number} {word} {padding} end{number}"

    def _new_line(self, machine, note):
        """Return a list item for an editor to write, and add it to the model."""
        number, text = self._new_item(note)
        if PRIVATE in note:
            machine.private.add(number)
        else:
            machine.public.add(number)
        expired = "[P2|expire:2020-01-01] "
        tag = self.rng.choice(["", "[P1|expire:2099-01-01] ", expired, expired, expired])
        return f"- {tag}{text}\n"

    # The requests. Each of these methods makes its random choices, and returns a function that sends one.

    def _remember(self, machine, daemon):
        number, text = self._new_item()
        core = {"priority": "P1", "because": ["reuse", "loss"]}
        place = self.rng.choice([{}, {"lesson": True}, {"state": True}, core, core])
        self.trace.append(f"  remember {number} {place}")

        def call():
            if self._ask(daemon, "remember", text=text, **place):
                machine.public.add(number)

        return call

    def _expire(self, machine, daemon):
        note = self.rng.choice([*NOTES, f"memory/{date.today()}.md"])
        lines = machine.notes().get(note, "").split("\n")
        line = self.rng.choice([n for n, text in enumerate(lines, 1) if ITEM.search(text)] or [2])
        self.trace.append(f"  expire {note}:{line}")
        return lambda: self._ask(daemon, "expire", address=f"{note}:{line}")

    def _restore(self, machine, daemon):
        # Choose among the first few entries, so that two daemons often restore the same one.
        ids = sorted(item["id"] for item in self._ask(daemon, "archive")["items"])[:3]
        entry = self.rng.choice(ids or ["000000"])
        self.trace.append(f"  restore {entry}")
        return lambda: self._ask(daemon, "restore", id=entry)

    def _janitor(self, machine, daemon):
        options = self.rng.choice([{}, {}, {"today": "2100-01-01"}])
        self.trace.append(f"  janitor {options}")
        return lambda: self._ask(daemon, "janitor", **options)

    # The steps.

    def requests(self, machine):
        """Send requests to several daemons at once. A kill, a full disk or an append may interfere."""
        rng = self.rng
        daemons = rng.sample(machine.daemons, rng.randint(1, len(machine.daemons)))
        kinds = [self._remember, self._remember, self._expire, self._restore, self._janitor]
        kinds = rng.choice([kinds, kinds, [rng.choice(kinds)]])
        calls = [rng.choice(kinds)(machine, daemon) for daemon in daemons]
        fault = rng.choice(["nothing", "an append", "a kill", "a full disk"])
        if fault == "a full disk" and not self.disk:
            fault = "nothing"
        self._record(f"  with {fault}", fault)
        if fault == "a full disk":
            fill(self.disk, leave=4096 * rng.randrange(5))
        with ThreadPoolExecutor(len(calls)) as pool:
            running = [pool.submit(call) for call in calls]
            time.sleep(rng.uniform(0, 0.03))  # so that the fault comes during the work
            if fault == "a kill":
                daemons[0].processes[-1].kill()
            elif fault == "an append":
                note = rng.choice(NOTES)
                with open(machine.root / note, "a", encoding="utf-8") as stream:
                    stream.write(self._new_line(machine, note))
        for call in running:
            call.result()
        if fault == "a full disk":
            (self.disk / "filler").unlink()
        elif fault == "a kill":
            daemons[0].processes[-1].wait()
            daemons[0].serve(machine.prelude)

    def edit(self, machine):
        """An editor adds some items, and may reword one."""
        note = self.rng.choice(NOTES)
        lines = machine.read(note).splitlines(keepends=True)
        if self.rng.random() < 0.3:
            index = self.rng.randrange(len(lines))
            lines[index] = lines[index].replace(" end", f" reworded{self.rng.randrange(100)} end")
        for _ in range(self.rng.randint(1, 4)):
            lines.insert(self.rng.randint(1, len(lines)), self._new_line(machine, note))
        self._save(machine, note, "".join(lines))

    def stale_editor(self, machine):
        """Act as an editor that opens a note before a restore, and saves it afterwards."""
        daemon = self.rng.choice(machine.daemons)
        entries = [item for item in self._ask(daemon, "archive")["items"] if item["source"] in NOTES]
        if entries:
            entry = self.rng.choice(entries)
            opened = machine.read(entry["source"])
            self._ask(daemon, "restore", id=entry["id"])
            self._save(machine, entry["source"], opened + self._new_line(machine, entry["source"]))

    def _save(self, machine, note, text):
        """Save a note as editors do: in place, or by renaming a new file over it."""
        if self.rng.random() < 0.5:
            machine.write({note: text})
        else:
            os.replace(machine.write({".saving": text}).root / ".saving", machine.root / note)

    def commit(self, machine):
        self.rng.choice(machine.daemons).run("save", "--commit")

    def pull(self, machine):
        """Commit all that git sees, pull and push."""
        way = self.rng.choice(["--rebase", "--no-rebase"])
        self.trace.append(f"  {way}")
        for _ in range(3):  # git refuses if a daemon has changed a file since the commit
            machine.commit().git("pull", way, "--no-edit", check=False)
            if machine.git("ls-files", "--unmerged"):
                self._settle_conflict(machine, "rebase" if way == "--rebase" else "merge")
            if not machine.git("rev-list", "main..origin/main"):
                break
        machine.git("push")

    def _settle_conflict(self, machine, operation):
        """Try to remember something, abort, and then merge and keep both sides."""
        self._record("  conflict", "conflict")
        self._remember(machine, machine.daemons[0])()
        machine.git(operation, "--abort")
        machine.commit().git("pull", "--no-rebase", "--no-edit", check=False)
        for path in machine.git("diff", "--name-only", "--diff-filter=U").split():
            if (machine.root / path).exists():
                machine.write({path: re.sub(r"(?m)^[<=>]{7}.*\n", "", machine.read(path))})
        machine.commit()


@pytest.fixture(params=[QUICK, QUICK + NO_LOCK], ids=["with the lock", "without it"])
def world(request, tmp_path, tmp_path_factory, rng):
    first = Folder(tmp_path / "first").write(dict.fromkeys(NOTES[:2], "# Notes\n\n")).commit()
    remote = first.add_remote()
    first.git("push", "origin", "main")
    (disk := tmp_path / "disk").mkdir()
    with contextlib.ExitStack() as stack:
        mounted = stack.enter_context(mount(disk, "-t", "tmpfs", "-o", "size=64m", "tmpfs", needed=False))
        machines = []
        for name, daemons in (("laptop", 3), ("desktop", 2)):
            homes = [tmp_path_factory.mktemp("h") for _ in range(daemons)]
            machines.append(Machine(disk / name, remote, homes, request.param))
            stack.enter_context(contextlib.closing(machines[-1])).start()
        yield World(machines, disk if mounted else None, rng)


def test_nothing_is_lost_and_nothing_leaks(world, size, report_counts):
    sequences = size(3, 40)
    for _ in range(sequences):
        for _ in range(STEPS):
            world.step()
        world.check()
    items = set().union(*(machine.public | machine.private for machine in world.machines))
    assert world.counts["refused or cut short"] < world.counts["requests"]
    report_counts(sequences=sequences, items=len(items), **world.counts)
