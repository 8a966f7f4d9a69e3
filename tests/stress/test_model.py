"""Random sequences of everything that changes notes, held to a model.

A laptop has three daemons on one folder, and a desktop has two on a clone of it. The model is the set of
items that were acknowledged. After each sequence, and again once both machines have pulled:

- each of those items is in a note or in the archive; in the end, on both machines unless git ignores it;
- no item stands anywhere in part;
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
# Like daemons on several machines, with a folder that a sync tool or a network disk shares.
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
        self.public, self.private = set(), set()

    def start(self):
        self.daemons[0].run("connect", "git")
        for daemon in self.daemons:
            daemon.serve(self.prelude)

    def close(self):
        for daemon in self.daemons:
            daemon.close()

    def notes(self):
        """The text of the notes and the archive. Hidden files don't count: nobody would look there."""
        files = self.tree().items()
        return {path: data.decode(errors="replace") for path, data in files if "/." not in f"/{path}"}


class World:
    def __init__(self, machines, disk, rng):
        self.machines, self.disk, self.rng = machines, disk, rng
        self.counts, self.trace = Counter(), []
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
        self._require(public | laptop.private | desktop.private, self._held(laptop) | self._held(desktop))
        for machine in self.machines * 2 + [laptop]:  # an entry that one puts back must reach the other
            self.trace.append(f"a last pull on the {machine.root.name}")
            self.pull(machine)
            self._ask(machine.daemons[0], "save")
        for machine in self.machines:
            self._require(public | machine.private, self._held(machine))
            leaks = [line for line in machine.history().lower().split("\n") if PRIVATE in line]
            assert not leaks, self._story("leaked")
        self.trace.clear()

    def _held(self, machine):
        for daemon in machine.daemons:  # each merges late writes, and looks at what was set aside
            assert self._ask(daemon, "janitor"), self._story("refused")
        text = "\n".join(machine.notes().values())
        assert not re.findall(r"begin\d+|\ufffd", ITEM.sub("", text)), self._story("torn")
        return {int(number) for number in ITEM.findall(text)}

    def _require(self, wanted, held):
        assert not wanted - held, self._story("lost")

    def _story(self, outcome):
        return "\n".join([f"{outcome}, after:", *self.trace])

    def _ask(self, daemon, method, **params):
        """The result, or None if the daemon refused or died: then nothing was promised."""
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
        """Some are longer than a page of the disk, which may then have room for only a part."""
        number, padding = next(self._numbers), "→" * self.rng.choice([1, 1, 1, 1500])
        return number, f"begin{number} {PRIVATE if PRIVATE in note else 'open'} {padding} end{number}"

    def _new_line(self, machine, note):
        number, text = self._new_item(note)
        (machine.private if PRIVATE in note else machine.public).add(number)
        return (
            f"- {self.rng.choice(['', '[P1|expire:2099-01-01] ', *['[P2|expire:2020-01-01] '] * 3])}{text}\n"
        )

    # What daemons are asked. Each of these makes its choices, and returns the call.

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
        # The first few, so that two daemons often restore the same one.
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
        """Several daemons at once, perhaps with a fault or an editor in their way."""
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
            time.sleep(rng.uniform(0, 0.03))  # to land inside the work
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
        """It opens a note before a restore, and saves it afterwards."""
        daemon = self.rng.choice(machine.daemons)
        entries = [item for item in self._ask(daemon, "archive")["items"] if item["source"] in NOTES]
        if entries:
            entry = self.rng.choice(entries)
            opened = machine.read(entry["source"])
            self._ask(daemon, "restore", id=entry["id"])
            self._save(machine, entry["source"], opened + self._new_line(machine, entry["source"]))

    def _save(self, machine, note, text):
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


def test_nothing_is_lost_and_nothing_leaks(world, size, tally):
    sequences = size(3, 40)
    for _ in range(sequences):
        for _ in range(STEPS):
            world.step()
        world.check()
    items = set().union(*(machine.public | machine.private for machine in world.machines))
    assert world.counts["refused or cut short"] < world.counts["requests"]
    tally(sequences=sequences, items=len(items), **world.counts)
